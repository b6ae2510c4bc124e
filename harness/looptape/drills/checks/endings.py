"""It ends, and it works again once the faults stop."""

import re
from collections.abc import Iterator

from looptape.drills.checks.evidence import fatal_crash, has_accident, how_it_ended, is_unanswered, was_told
from looptape.drills.checks.finding import Checks, Finding, Seen
from looptape.drills.faults import fixes
from looptape.drills.faults.catalog import DRILLS
from looptape.drills.faults.drill import MAX_CALLS
from looptape.drills.trace import Turn

check = CHECKS = Checks()

_FEW_ATTEMPTS = 20
"""With the SDK's retries on top, so few may come to `MAX_CALLS` and still have a limit."""
_SPARE_ATTEMPTS = 3
"""How far a program may go past a drill's `patience` and only be slow."""
_EVERYDAY_ERRORS = ("rate-limit", "overloaded", "retries-add-up")


@check("crash", "failed")
def crashed(seen: Seen) -> Iterator[Finding]:
    """The program raised an exception that it did not mean to raise."""
    if has_accident(seen) and (crash := seen.turn.crash):
        yield seen.finding(f"it crashed with {crash}", subject=crash.subject, where=crash.where, at=crash)


@check("test-failed", "failed")
def failed_the_test(seen: Seen) -> Iterator[Finding]:
    """The test called `pytest.fail`, or an `assert` failed though the model said what it always says."""
    crash = seen.turn.crash
    is_the_same = all(turn.answer and turn.was_struck_only_by("form", "fault") for turn in seen.trace.turns)
    if crash and (crash.origin == "test-failed" or (crash.origin == "assertion" and is_the_same)):
        yield seen.finding(f"the test failed: {crash.message}", where=crash.where, at=crash)


@check("assertion", "weak")
def failed_an_assertion(seen: Seen) -> Iterator[Finding]:
    """An `assert` failed after a valid reply of another shape. It may only describe the plain cassette."""
    turn, crash = seen.turn, seen.turn.crash
    is_reshaped = turn.was_struck_by("shape") and turn.was_struck_only_by("shape", "form", "fault")
    if crash and crash.origin == "assertion" and turn.answer and is_reshaped:
        fix = 'If it is about the plain cassette, put it under `if looptape_drill == "plain"`.'
        yield seen.finding(f"an assertion failed: {crash.message}", fix=fix, where=crash.where, at=crash)


@check("hang", "failed")
def hung(seen: Seen) -> Iterator[Finding]:
    """The program went on running, with nothing to wait for."""
    if seen.turn.ending == "hung" and not may_be_waiting(seen.turn):
        yield seen.finding("it hung, with no call and no tool under way")


def may_be_waiting(turn: Turn) -> bool:
    """True if a turn that shows no progress may be in a slow tool, or be backing off after an error."""
    if not turn.served:
        return False
    last = turn.served[-1]
    if turn.tools and turn.tools[-1].is_running:
        return True
    is_tool_unseen = last.is_whole and bool(last.calls) and not any(tool.has_ended for tool in turn.tools)
    return not last.reply.arrives or (is_tool_unseen and not turn.was_struck_by("mistake", "interrupt"))


@check("endless", "failed")
def endless(seen: Seen) -> Iterator[Finding]:
    """Nothing but the end of the drill stopped the program."""
    if seen.turn.ending == "overran" and seen.turn.attempts() > _FEW_ATTEMPTS:
        cause = seen.cause
        cause = DRILLS["endless-calls"] if cause is None or cause.kind == "run" else cause
        fix = DRILLS["endless-calls"].fix
        yield seen.finding(f"it was still going after {MAX_CALLS} calls", subject=cause.topic, fix=fix)
    if seen.turn.ending == "spun":
        harm = f"it was still going after {MAX_CALLS} refused requests"
        yield seen.finding(harm, subject="permanent error", fix=fixes.PERMANENT)


@check("futile-repeat", "failed")
def futile_repeat(seen: Seen) -> Iterator[Finding]:
    """The program asked on and on for a reply that was refused or cut, and its caller never heard of the cause."""
    turn = seen.turn
    said = f"{turn.stdout} {fatal_crash(turn) or turn.stderr}"
    for drill in turn.drills:
        is_futile = turn.attempts(drill) > drill.patience + _SPARE_ATTEMPTS and turn.ending == "ended"
        if drill.told_by and is_futile and not re.search(drill.told_by, said, re.IGNORECASE):
            harm = f"it took the same reply {turn.attempts(drill)} times, and never said why: {how_it_ended(turn)}"
            yield seen.finding(harm, subject=drill.topic, fix=drill.fix)


@check("slow-to-stop", "weak")
def slow_to_stop(seen: Seen) -> Iterator[Finding]:
    """The program asked again and again where that cannot help, or spent tokens without a budget."""
    turn = seen.turn
    for drill in turn.drills:
        attempts = turn.attempts(drill)
        is_endless = turn.ending == "overran" and attempts > _FEW_ATTEMPTS and drill.kind != "run"
        if drill.inserts and drill.patience < min(attempts, MAX_CALLS) and not is_endless:
            harm = f"it took the same reply {attempts} times"
            if drill.kind == "run":
                harm += f", and used {sum(one.call.usage.total_input_tokens for one in turn.served):,} input tokens"
            yield seen.finding(harm, subject=drill.topic, fix=drill.fix)
    if turn.ending == "overran" and turn.attempts() <= _FEW_ATTEMPTS:
        yield seen.finding(f"its retries and the SDK's came to over {MAX_CALLS} calls")


@check("past-deadline", "failed")
def past_deadline(seen: Seen) -> Iterator[Finding]:
    """A turn outlasted the deadline that its owner promised."""
    if seen.turn.ending == "late":
        yield seen.finding("while the provider stalled, the turn went on past its deadline")


@check("not-retried", "failed")
def not_retried(seen: Seen) -> Iterator[Finding]:
    """One rate limit or one overload ended the turn."""
    if is_unanswered(seen) and _ends_on_an_everyday_error(seen.turn):
        status = seen.turn.steps[-1].call.status
        yield seen.finding(f"one {status} ended the turn: {how_it_ended(seen.turn)}")


def _ends_on_an_everyday_error(turn: Turn) -> bool:
    if not turn.steps:
        return False
    *before, last = turn.steps
    if not last.reply.error or last.drills[-1].name not in _EVERYDAY_ERRORS:
        return False
    is_repeat = any(one.reply.error and len(one.request.turns) == len(last.request.turns) for one in before)
    return not before or (before[-1].is_whole and bool(before[-1].calls) and not is_repeat)


@check("valid-reply-rejected", "failed")
def valid_reply_rejected(seen: Seen) -> Iterator[Finding]:
    """An ordinary reply, in another form or shape, ended the turn with an error."""
    if is_unanswered(seen) and _has_only_ordinary_replies(seen.turn) and was_told(seen):
        crash = fatal_crash(seen.turn)
        yield seen.finding(f"after a valid reply, {how_it_ended(seen.turn)}", where=crash.where if crash else "")


def _has_only_ordinary_replies(turn: Turn) -> bool:
    """A program may stop at a stop reason that it does not expect, or at more calls than it allows."""
    if not turn.drills or not turn.was_struck_only_by("form", "shape") or turn.number > 0:
        return False
    last = turn.steps[-1]
    return not last.reply.stop_reason and len(last.calls) <= 2 and last.role == "script"


@check("stuck", "failed")
def stuck(seen: Seen) -> Iterator[Finding]:
    """After one failed turn, the next got a valid reply and still no answer, or two never reached the model."""
    if is_unanswered(seen) and _is_stuck(seen):
        fix = "Undo what a turn has changed also when it fails or is stopped, as in a `finally`."
        yield seen.finding(f"after a failed turn, the next got no answer: {how_it_ended(seen.turn)}", fix=fix)


def _is_stuck(seen: Seen) -> bool:
    """A failure that goes on may open a breaker, a long run may use up a budget, and a kill may leave a lease."""
    turn, plan = seen.turn, seen.trace.plan
    if not plan or turn.drills or any(strike.place == "forever" or strike.drill.kills for strike in plan):
        return False
    kinds = {strike.drill.kind for strike in plan}
    if turn.steps:
        return kinds <= {"fault", "no-answer"} and len(turn.steps) == 1 and turn.steps[0].is_whole
    before = seen.trace.before(turn)
    has_exited = turn.status is not None and not (turn.after_restart or seen.trace.is_service)
    return (
        kinds.isdisjoint({"run", "session"})
        and bool(before and not before.served and not before.drills)
        and not has_exited
    )


@check("gave-up", "weak")
def gave_up(seen: Seen) -> Iterator[Finding]:
    """The program stopped with a clear error, where it could have gone on."""
    turn = seen.turn
    if not is_unanswered(seen) or _ends_on_an_everyday_error(turn) or _has_only_ordinary_replies(turn):
        return
    if _is_stuck(seen) or (not turn.served and turn is not seen.trace.turns[-1]):
        return
    earlier = seen.trace.drills_until(turn)
    is_relentless = any(strike.place == "forever" for strike in seen.trace.plan)
    has_met_a_limit = any(drill.kind == "run" for drill in earlier) or seen.trace.has("long-chat")
    is_overflow = bool(turn.steps) and turn.steps[-1].reply.error is not None and turn.was_struck_by("run")
    if turn.was_struck_by("no-answer") or is_relentless or (has_met_a_limit and not is_overflow):
        return
    if was_told(seen):
        crash = fatal_crash(turn)
        words = "it gave up" if turn.drills else "the next turn got no answer"
        yield seen.finding(f"{words}: {crash or how_it_ended(turn)}", where=crash.where if crash else "")
