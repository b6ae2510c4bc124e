"""Group the cases that found something by their cause, and describe each."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from _looptape_server.history.call import Call
from _looptape_server.model.reply import CUT_SHORT
from _looptape_server.model.wording import clip
from looptape.drills.deep.session import Result
from looptape.drills.deep.trial import STATUSES, is_cut, reply_of
from looptape.report.transcript import transcript

_BREAKS = {
    "end_after": "the stream ended without its closing events",
    "cut_after": "the connection was cut",
    "error_after": "the stream sent an error",
    "fail": "the response failed",
}


class Finding(Struct, frozen=True):
    """One hole in an agent."""

    smallest: Result
    """The gravest of the cases that show it, and of those the shortest."""
    results: dict[str, Result]
    """All the cases that show it, by name."""

    @property
    def names(self) -> list[str]:
        return list(self.results)

    def other_drills(self, status: str) -> list[str]:
        """Return the other drills that show it with this verdict. A combination counts as what it was shrunk to."""
        cases = [result.case for result in self.results.values() if result.verdict.status == status]
        shown = self.smallest.case[-1].name if status == self.smallest.verdict.status else None
        return [name for name in dict.fromkeys(case[-1].name for case in cases) if name != shown]


def findings(results: Mapping[str, Result]) -> list[Finding]:
    """Return one finding for each fix, the gravest first."""
    by_fix: defaultdict[str, dict[str, Result]] = defaultdict(dict)
    for name, result in results.items():
        if result.is_finding:
            by_fix[result.fix][name] = result
    found = [Finding(min(group.values(), key=rank), group) for group in by_fix.values()]
    return sorted(found, key=lambda finding: rank(finding.smallest))


def rank(result: Result) -> tuple[int, int, int, int]:
    """Order results by gravity, and then by size. Of two equally long runs, one with ordinary replies comes first."""
    has_odd_replies = any(mutation.drill.kind != "run" for mutation in result.case)
    return STATUSES.index(result.verdict.status), len(result.case), len(_calls_shown(result)), has_odd_replies


def explain(result: Result) -> str:
    """Return the transcript of a case that found something, the fix, and where the drill's behaviour was seen."""
    marked = [result.verdict.call] if result.verdict.call else []
    lines = [transcript(_calls_shown(result), marked=marked), *remarks(result), f"Fix: {result.fix}"]
    return "\n".join([*lines, *background(result)])


def remarks(result: Result) -> list[str]:
    """Return what a drill did to the replies that the calls do not show."""
    calls = _calls_shown(result)
    lines = []
    if cut := next(filter(_hides_its_cut, calls), None):
        lines.append(_describe_cut(cut))
    if odd := next(filter(_hides_its_stop_reason, calls), None):
        lines.append(f"In call {odd.number}, the stop reason is {reply_of(odd).stop_reason}.")
    return lines


def background(result: Result) -> list[str]:
    """Return what the drill asks of a loop, unless the fix says that, and where its behaviour was seen."""
    drill = result.case[-1].drill
    lines = []
    if drill.kind in ("shape", "form") and drill.fix != result.fix:  # The first fix may be for a symptom.
        lines.append(f"What {drill.name} asks of a loop: {drill.fix}")
    return [*lines, f"Seen in: {drill.seen}"]


def _hides_its_stop_reason(call: Call) -> bool:
    """True if a reply has one of the two ordinary stop reasons, which a transcript leaves out, but the wrong one."""
    reply = reply_of(call)
    return reply.stop_reason == ("end_turn" if reply.calls else "tool_use")


def _calls_shown(result: Result) -> list[Call]:
    """Return the calls up to the one that shows the finding."""
    calls = result.run.calls if result.run else ()
    return [call for call in calls if result.verdict.call is None or call.number <= result.verdict.call]


def _hides_its_cut(call: Call) -> bool:
    """True if a transcript may not show where a reply broke off: it has no broken reply, and completes arguments."""
    reply = reply_of(call)
    return is_cut(call) and (not reply.arrives or (bool(reply.calls) and reply.ending in CUT_SHORT))


def _describe_cut(call: Call) -> str:
    reply = reply_of(call)
    last = reply.parts[-1]
    said = clip(f"{last.name}({last.text}" if last.kind == "tool_use" else last.text)
    how = _BREAKS.get(reply.fault.kind, str(reply.fault)) if reply.fault else "the model was stopped"
    return f"In call {call.number}, {how} after: {said}"
