"""The messages for a call that gets no reply, and for replies that get no call."""

from collections.abc import Sequence

from _looptape_server.auto.writing import reply_to_paste
from _looptape_server.cassette.vary import VaryPattern
from _looptape_server.matching.conditions import unmet_condition
from _looptape_server.matching.difference import request_changed
from _looptape_server.matching.recordings import Recordings, Sent
from _looptape_server.matching.varying.bindings import Pair
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.next_steps import NextSteps
from _looptape_server.model.problem import Problem, Unanswerable, own_problem
from _looptape_server.model.reply import Reply
from _looptape_server.model.wording import clip, count

_SHOWN = 5
_GO_ON = "If the loop should go on, send the tool results and call again."
_NEVER_CALLED = "No reply was served: check that the code ran, that a coroutine was awaited, and the client's base URL."
_RETRIED = (
    "This is the SDK's own retry, after an error or a timeout. To let that reach your code, give its reply `times: 3`, "
    "or the client `max_retries=0`. To test recovery, add a reply."
)


def no_cassette(conversation: Conversation, steps: NextSteps) -> Unanswerable:
    """Explain that a call came before any cassette or reply was given."""
    return Unanswerable(
        "no-cassette", "there is no cassette to answer this call", _teach(steps.add_cassette, conversation)
    )


def not_recorded(
    sent: Sent, recordings: Recordings, position: int, learnable: Sequence[VaryPattern], steps: NextSteps
) -> Unanswerable:
    """Explain how a call differs from the nearest recording. `learnable` are patterns that would make it equal one."""
    reply, fingerprint = recordings.cassette.replies[position], recordings.fingerprints[position]
    assert reply.request
    if reply.request.api != sent.request.api:
        message = (
            f"this call is to {sent.request.api}, and the nearest recording, {reply.place}, to {reply.request.api}"
        )
        return Unanswerable("request-changed", message, f"Record it again with {steps.record_changed}.")
    mismatch = recordings.first_mismatch(fingerprint, sent)
    if mismatch and (pair := mismatch.wrong_id):
        return _wrong_id(pair, recordings.pairing.bindings.partners(pair.recorded), reply.place, steps)
    reconciled, _ = recordings.reconcile(fingerprint, sent)
    view = recordings.comparison.view
    rule = mismatch.rule if mismatch else ""
    return request_changed(
        view(reply.request), view(reconciled), reply.place, steps, looks_generated=bool(learnable), rule=rule
    )


def not_acceptable(why: str, steps: NextSteps) -> Unanswerable:
    """Explain why a recorded reply cannot be kept for a changed request."""
    hint = f"If the change is meant, the model has to answer it: record again with {steps.record_changed}."
    return Unanswerable("accept-refused", f"this change cannot be accepted: {why}", hint)


def _wrong_id(pair: Pair, partners: Sequence[str], place: str, steps: NextSteps) -> Unanswerable:
    """Explain that an id is not the one that the recorded id has stood for in this run."""
    if partners:
        why = f"which in this run has been {clip(partners[0])}"
    else:
        why = "and today's id already stands for another one"
    message = f"this request has the id {clip(pair.today)} where {place} has {clip(pair.recorded)}, {why}"
    hint = f"Check which id the code sends here. If the change is meant, record again with {steps.record_changed}."
    return Unanswerable("request-changed", message, hint)


def no_condition_fits(replies: Sequence[Reply], conversation: Conversation) -> Unanswerable:
    """Explain why the `when` of each of these replies turned a call away."""
    lines = ["no reply that is left fits this call:"]
    for reply in replies[:_SHOWN]:
        reason = unmet_condition(reply.when, conversation) or "fits, but too early"
        lines.append(f"  {reply.place}: `when` {reason}")
    hint = _teach("Change the `when`, or add a reply for this call.", conversation)
    return Unanswerable("no-reply-left", "\n".join(lines), hint)


def ran_out(total: int, conversation: Conversation, steps: NextSteps, *, by_request: bool) -> Unanswerable:
    """Explain that a cassette of `total` replies has none left for a call."""
    message = f"no reply is left for this call: the cassette has only {count(total, 'reply', 'replies')}"
    if conversation.context.retry:
        return Unanswerable("no-reply-left", message, _RETRIED)
    hint = "If the loop should have ended, check how it handles the last reply's stop reason. If the call is right,"
    if by_request:
        return Unanswerable("no-reply-left", message, f"{hint} record it with {steps.record_changed}.")
    return Unanswerable("no-reply-left", message, _teach(f"{hint} add a reply for it.", conversation))


def _teach(hint: str, conversation: Conversation) -> str:
    return f"{hint}\n{reply_to_paste(conversation)}"


def unused_replies(unused: Sequence[Reply], *, any_served: bool) -> Problem:
    """Report the replies that a run did not use up."""
    lines = [f"the code stopped with {count(len(unused), 'reply', 'replies')} not used up:"]
    lines += [f"  {reply.place}: {reply.summary()}" for reply in unused[:_SHOWN]]
    if len(unused) > _SHOWN:
        lines.append("  and more")
    advice = _GO_ON if any_served else _NEVER_CALLED
    hint = f"{advice} If the code is right, remove the reply, or give it `times: forever` so that it may go unused."
    return own_problem("unused-replies", "\n".join(lines), hint)
