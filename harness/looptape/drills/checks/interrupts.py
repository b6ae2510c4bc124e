"""It stops when it is told to, and neither an interrupt nor a kill undoes what was finished."""

from collections.abc import Iterator
from itertools import pairwise

from _looptape_server.model.wording import clip
from looptape.drills.checks.evidence import runs_once_a_call
from looptape.drills.checks.finding import Checks, Finding, Seen
from looptape.drills.faults import fixes
from looptape.drills.marks import words_of
from looptape.drills.trace import ToolRun, Trace, Turn

check = CHECKS = Checks()


@check("ignored-interrupt", "failed")
def ignored_interrupt(seen: Seen) -> Iterator[Finding]:
    """The program answered an interrupt, and its loop went on all the same."""
    turn, interruption = seen.turn, seen.turn.interruption
    if not interruption or not turn.text or seen.trace.is_service:
        return
    later = turn.steps_after(interruption.after_call)
    is_acknowledged = bool(later) and later[0].output_so_far > interruption.output_so_far
    if len(later) > 1 and is_acknowledged and all(served.role == "script" for served in later) and turn.answer:
        if not _is_usual_output(seen, interruption.output_so_far, later[0].output_so_far):
            yield seen.finding(f"after it had answered an interrupt, it made {len(later)} more calls", at=later[0].call)


def _is_usual_output(seen: Seen, start: int, end: int) -> bool:
    said = seen.turn.stdout.encode()[start:end].decode(errors="replace")
    return words_of(said) <= words_of(f"{seen.usual.stdout} {seen.turn.text}")


@check("ran-after-cancel", "failed")
def ran_after_cancel(seen: Seen) -> Iterator[Finding]:
    """An interrupt stopped a tool and ended the turn, and the reply's other calls were started all the same."""
    turn = seen.turn
    if turn.interruption and not turn.steps_after(turn.interruption.after_call):
        for run in turn.tools:
            if run.is_after_cancel and runs_once_a_call(seen.plain, run.name):
                harm = f"`{run.name}` was started after the user had stopped the turn"
                yield seen.finding(harm, subject=run.name, where=run.where, at=run)


@check("cancelled-tool-ran", "failed")
def cancelled_tool_ran(seen: Seen) -> Iterator[Finding]:
    """A tool that the user had stopped ran again, with no new call. After a restart, to take it up is a choice."""
    turn, before = seen.turn, seen.trace.before(seen.turn)
    again = []
    if before and turn.served and not turn.after_restart:
        cancelled = [(run.name, run.arguments) for run in before.tools if run.was_cancelled]
        early = [run for run in turn.tools if run.after_call < turn.served[0].call.number]
        again += [run for run in early if (run.name, run.arguments) in cancelled]
    again += [run for run in turn.tools if run.is_after_cancel and turn.runs_of(run.name) > turn.calls_of(run.name)]
    for run in again:
        if runs_once_a_call(seen.plain, run.name):
            harm = f"the user had stopped `{run.name}`, and it ran again though the model had not asked"
            yield seen.finding(harm, subject=run.name, where=run.where, at=run)


@check("finished-tool-ran", "failed")
def finished_tool_ran(seen: Seen) -> Iterator[Finding]:
    """After an interrupt or a kill, the next turn began by running a tool again whose result had been sent."""
    turn, before = seen.turn, seen.trace.before(seen.turn)
    if not (before and before.interruption and turn.served):
        return
    finished = [(run.name, run.arguments) for run in _finished_runs(before) if runs_once_a_call(seen.plain, run.name)]
    for run in turn.tools:
        if run.after_call < turn.served[0].call.number and (run.name, run.arguments) in finished:
            harm = f"`{run.name}` had finished, and ran again when the conversation went on"
            yield seen.finding(harm, subject=run.name, fix=fixes.SAVE, where=run.where, at=run)


def _finished_runs(turn: Turn) -> list[ToolRun]:
    """Return the tool runs that ended well, and after which the model was called."""
    return [run for run in turn.tools if run.has_ended and not run.raised and turn.steps_after(run.after_call)]


@check("result-forgotten", "failed")
def result_forgotten(seen: Seen) -> Iterator[Finding]:
    """After an interrupt or a kill, the history says of a tool that had finished that it did not."""
    for name, result in _lost_results(seen):
        if result is not None:
            harm = f"`{name}` had finished, and the next turn has another result for it: {clip(result)}"
            yield seen.finding(harm, subject=name, fix=fixes.SAVE, at=seen.turn.steps[0].call)


@check("work-forgotten", "weak")
def work_forgotten(seen: Seen) -> Iterator[Finding]:
    """After a kill, the history has no trace of a tool that had finished, so the model may ask for it again."""
    for name, result in _lost_results(seen):
        if result is None and seen.turn.after_restart:
            harm = f"`{name}` had finished, and a restart lost that"
            yield seen.finding(harm, subject=name, fix=fixes.SAVE, at=seen.turn.steps[0].call)


def _lost_results(seen: Seen) -> Iterator[tuple[str, str | None]]:
    """Yield each tool whose result an interrupted turn had sent and the next lacks, with what stands in its place."""
    before = seen.trace.before(seen.turn)
    if not (before and before.interruption and seen.turn.steps) or seen.turn.steps[0].request.partial:
        return
    has_grown = any(strike.drill.kind in ("run", "session", "tool") for strike in seen.trace.plan)
    if not has_grown and _keeps_results(seen.plain):
        yield from _changed_results(before, seen.turn)


def _keeps_results(plain: Trace) -> bool:
    pairs = [(before, turn) for before, turn in pairwise(plain.turns) if turn.steps]
    return bool(pairs) and not any(any(_changed_results(before, turn)) for before, turn in pairs)


def _changed_results(before: Turn, turn: Turn) -> Iterator[tuple[str, str | None]]:
    kept = {result.id: result.text for result in turn.steps[0].request.results}
    for served in before.steps[1:]:
        for result in served.call.tool_results:
            if result.id and not result.is_error and kept.get(result.id) != result.content:
                yield result.name, kept.get(result.id)
