"""What the user saw is in the next turn, and a conversation gets nothing of another's."""

from collections.abc import Iterator

from _looptape_server.model.conversation import Conversation
from _looptape_server.wire.json_values import dumps
from looptape.drills.checks.evidence import shows_answer
from looptape.drills.checks.finding import Checks, Finding, Seen
from looptape.drills.faults import fixes
from looptape.drills.trace import Turn

check = CHECKS = Checks()

ONE_HISTORY = Finding("conversation", "a new session began with another's history", fixes.KEEP, check="crossed")
"""What the runner finds when it compares two plain runs."""


@check("forgot", "failed")
def forgot(seen: Seen) -> Iterator[Finding]:
    """A turn's first request lacks the last answer that the user saw."""
    earlier = _forgotten_turn(seen)
    if earlier is None:
        return
    first = seen.turn.steps[0].call
    when = "after a restart" if seen.turn.after_restart else "in the next turn"
    if earlier.text in _text_of(seen.turn.steps[0].request, without=seen.turn.text):
        if earlier.number == seen.turn.number - 1:
            fix = fixes.SAVE if seen.turn.after_restart else fixes.KEEP
            harm = f"{when}, the history has the user's question and not its answer"
            yield seen.finding(harm, subject=f"answer {when}", fix=fix, at=first)
    elif _is_meant_to_remember(seen):
        if len(seen.turn.steps[0].request.turns) <= len(seen.plain.turns[0].steps[0].request.turns):
            harm = f"{when}, the history is empty"
            yield seen.finding(harm, subject=f"conversation {when}", fix=fixes.SAVE, at=first)


def _is_meant_to_remember(seen: Seen) -> bool:
    """True if the program's conversations have names, or it keeps one in the plain run. A service's may end with it."""
    if seen.turn.after_restart and seen.trace.is_service:
        return False
    first, last = seen.plain.turns[0], seen.plain.turns[-1]
    has_remembered = bool(last.steps) and len(last.steps[0].request.turns) > len(first.steps[0].request.turns)
    is_brief = all(strike.place != "forever" for strike in seen.trace.plan)
    return seen.trace.names_sessions or (has_remembered and is_brief and seen.turn.number <= last.number + 1)


@check("forgot-at-restart", "weak")
def forgot_at_restart(seen: Seen) -> Iterator[Finding]:
    """A service keeps its conversations in memory only."""
    earlier = _forgotten_turn(seen)
    if earlier and seen.trace.is_service and seen.turn.after_restart:
        first = seen.turn.steps[0].call
        yield seen.finding("a restart lost the conversation", subject="conversation", fix=fixes.SAVE, at=first)


def _forgotten_turn(seen: Seen) -> Turn | None:
    """Return the last turn whose answer the user saw, if that is gone and the history was not shortened on purpose."""
    turn = seen.turn
    own = [one for one in seen.trace.turns if one.user == turn.user and one.number <= turn.number]
    answered = [one for one in own[:-1] if shows_answer(one) and not one.interruption]
    if not answered or not turn.steps or turn.steps[0].request.partial or not seen.plain.turns[0].steps:
        return None
    earlier = answered[-1]
    is_summarised = any(
        one.role == "side" and not one.strand for since in own[earlier.number :] for one in since.served
    )
    has_grown = any(drill.kind == "run" or drill.topic == "overflow" for drill in seen.trace.drills_until(turn))
    if is_summarised or has_grown or (seen.trace.has("long-chat") and turn.number > 1):
        return None
    assert earlier.answer
    text = _text_of(turn.steps[0].request)
    return None if earlier.answer.marks.head in text or earlier.answer.marks.tail in text else earlier


@check("crossed", "failed")
def crossed(seen: Seen) -> Iterator[Finding]:
    """A request or an answer holds something of another user's conversation."""
    others = [turn for turn in seen.trace.turns if turn.user != seen.turn.user]
    theirs = [turn.mark for turn in others]
    for served in (served for turn in others for served in turn.steps):
        theirs += [call.id for call in served.calls]
        theirs.append(served.marks.head if served.marks.are_unique else "")
    if not others:
        return
    requests = [(served.call, _text_of(served.request)) for served in seen.turn.steps]
    for call, ours in [*requests, (None, seen.turn.stdout)]:
        if any(word and word in ours for word in theirs):
            harm = "one user's conversation got a part of another's"
            yield seen.finding(harm, subject="conversation", fix=fixes.KEEP, at=call)
            return


def _text_of(request: Conversation, without: str = "") -> str:
    """Return all that a request says, less the last occurrence of a text."""
    texts = [request.system_text]
    for part in (part for turn in request.turns for part in turn.parts):
        texts += [part.id, dumps(part.input) if part.kind == "tool_use" else part.text]
    text = "\n".join(texts)
    return "".join(text.rsplit(without, 1)) if without else text
