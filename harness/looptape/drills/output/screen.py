"""The end of a drill run, on one screen."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from _looptape_server.model.wording import count
from looptape.drills.baseline import Baseline
from looptape.drills.output.causes import Cause
from looptape.drills.runner import Result
from looptape.drills.targets.stderr import last_lines
from looptape.report.transcript import transcript

Line = tuple[str, str]
"""A text, and its style."""

_STYLES = {"failed": "red", "weak": "yellow", "flaky": "yellow"}
_FEW_CASES = 5
_FEW_CAUSES = 7


def findings(causes: Sequence[Cause], rerun: Callable[[str], str], fail_on: str) -> Iterator[Line]:
    """Yield three lines for each cause that fails the run. Any other gets two, or one if the screen would be full."""
    for cause in causes:
        finding = cause.first
        others = f" and {count(len(cause.cases) - 1, 'other case')}" if len(cause.cases) > 1 else ""
        label = "FAILED" if finding.severity == "failed" else finding.severity
        fails = finding.severity in ("failed", fail_on)
        yield f"{label:<7}{finding.headline} ({finding.case}{others})", _STYLES[finding.severity]
        if fails or len(causes) <= _FEW_CAUSES:
            yield f"       Fix: {finding.fix}", ""
        if fails:
            yield f"       See: {rerun(finding.case)}", "dim"
    if len(causes) > _FEW_CAUSES and causes[-1].first.severity not in ("failed", fail_on):
        yield "       Run a weak case with --only for its fix.", "dim"


def counts(results: Mapping[str, Result], baseline: Baseline) -> Iterator[Line]:
    """Yield the count of each verdict. Of a few cases, say why any was skipped."""
    if len(results) <= _FEW_CASES:
        for name, result in results.items():
            if result.verdict == "skipped":
                yield f"{name} was skipped: {result.reason}.", "dim"
    verdicts: Counter[str] = Counter()
    for result in results.values():
        is_known = result.findings and all(map(baseline.knows, result.findings))
        verdicts["known" if is_known else result.verdict] += 1
    order = ("passed", "failed", "weak", "flaky", "known", "skipped")
    yield ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in order if verdicts[verdict]), "bold"


def in_full(result: Result) -> str:
    """Return a case's calls, and then the tools and the output of each turn."""
    assert result.trace
    lines = [transcript(result.trace.calls)]
    for turn in result.trace.turns:
        if turn.text:
            restart = ", after a restart" if turn.after_restart else ""
            lines.append(f"User {turn.user + 1}, turn {turn.number + 1}{restart}: {turn.text}")
        lines += [f"  tool: {tool.name} {tool.arguments[:100]}" for tool in turn.tools[:5]]
        lines += [f"  stdout: {line[:200]}" for line in last_lines(turn.stdout)]
        lines += [f"  stderr: {line[:200]}" for line in last_lines(turn.stderr)]
    return "\n".join(lines)
