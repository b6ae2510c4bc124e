"""Group the cases that found something by their cause, and describe each."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from looptape.harness.drills.deep.judges import STATUSES
from looptape.harness.drills.deep.session import Result
from looptape.harness.report.transcript import transcript


class Finding(Struct, frozen=True):
    """One hole in an agent."""

    smallest: Result
    """The gravest of the cases that show it, and of those the shortest."""
    names: list[str]
    """All the cases that show it."""


def findings(results: Mapping[str, Result]) -> list[Finding]:
    """Return one finding for each fix, the gravest first."""
    by_fix: defaultdict[str, list[str]] = defaultdict(list)
    for name, result in results.items():
        if result.is_finding:
            by_fix[result.fix].append(name)
    found = [Finding(min((results[name] for name in names), key=_rank), names) for names in by_fix.values()]
    return sorted(found, key=lambda finding: _rank(finding.smallest))


def _rank(result: Result) -> tuple[int, int, int]:
    return STATUSES.index(result.verdict.status), len(result.case), len(result.run.calls) if result.run else 0


def explain(result: Result) -> str:
    """Return the transcript of a case that found something, the fix, and where the drill's behaviour was seen."""
    calls = result.run.calls if result.run else ()
    return f"{transcript(calls)}\nFix: {result.fix}\nSeen in: {result.case[-1].drill.seen}"
