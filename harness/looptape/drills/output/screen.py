"""The end of a drill run, on one screen."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from _looptape_server.model.wording import count
from looptape.drills.output.advice import fix_of
from looptape.drills.output.causes import Cause, harm_of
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
    shown = _merged(causes)
    for cause in shown:
        finding = cause.finding
        others = f" and {count(len(cause.cases) - 1, 'other case')}" if len(cause.cases) > 1 else ""
        label = "FAILED" if finding.severity == "failed" else finding.severity
        fails = finding.severity in ("failed", fail_on)
        yield f"{label:<7}{harm_of(finding)} ({cause.case}{others})", _STYLES[finding.severity]
        if fails or len(shown) <= _FEW_CAUSES:
            yield f"       Fix: {fix_of(finding, cause.result)}", ""
        if fails:
            yield f"       See: {rerun(cause.case)}", "dim"
    if len(shown) > _FEW_CAUSES and shown[-1].finding.severity not in ("failed", fail_on):
        yield "       Run a weak case with --only for its fix.", "dim"


def _merged(causes: Sequence[Cause]) -> list[Cause]:
    """Show as one the findings that have one fix, and also one case or one harm."""
    merged: list[Cause] = []
    for cause in causes:
        twin = next((one for one in merged if _are_twins(one, cause)), None)
        if twin is None:
            merged.append(Cause(cause.finding, cause.result, list(cause.cases)))
        else:
            twin.cases += [case for case in cause.cases if case not in twin.cases]
    return merged


def _are_twins(one: Cause, other: Cause) -> bool:
    ours, theirs = one.finding, other.finding
    return (ours.severity, ours.fix) == (theirs.severity, theirs.fix) and (
        one.case == other.case or ours.harm == theirs.harm
    )


def counts(results: Mapping[str, Result]) -> Iterator[Line]:
    """Yield the count of each verdict. Of a few cases, say why any was skipped."""
    if len(results) <= _FEW_CASES:
        for name, result in results.items():
            if result.verdict == "skipped":
                yield f"{name} was skipped: {result.reason}.", "dim"
    verdicts: Counter[str] = Counter(result.verdict for result in results.values())
    order = ("passed", "failed", "weak", "flaky", "skipped")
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
