"""Check that the turns which this server served came back as they were. The APIs accept many that did not."""

from collections.abc import Iterator

from _looptape_server.checks.owed_results import agent_of, is_owed
from _looptape_server.model.conversation import Conversation, Part, Turn
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.problem import Problem, as_warning, how_to_allow, own_problem
from _looptape_server.model.wording import clip
from _looptape_server.wire.json_values import dumps, show_path

_HINT = "Append the model's reply as it came, whole and in order, and do not rebuild it. The model reads it again."
_LOST_HINT = (
    "Append the model's reply whole, and send a result for every call in it, also for one that you decline to run."
    f"\nIf the code is meant to do this, use {how_to_allow('turn-altered')}."
)


def check_replayed_turns(conversation: Conversation) -> list[Problem]:
    """Return a problem for each served turn with tool calls that came back changed.

    It is an error if a call or its result is lost to the model. A correct program may make any other change.
    """
    recent = _recent_calls(conversation)
    if len(recent) < len(conversation.calls) and not any(_problems(conversation, recent)):
        return []
    return list(_problems(conversation, conversation.calls))


def _recent_calls(conversation: Conversation) -> list[Part]:
    """Return the calls that have not been checked, after all those of the last served reply that has."""
    calls, memory = conversation.calls, conversation.context.memory
    start = conversation.checked.calls
    if start:
        served = memory.get(calls[start - 1].key)
        start -= 1
        while served and start and memory.get(calls[start - 1].key) is served:
            start -= 1
    return calls[start:]


def _problems(conversation: Conversation, calls: list[Part]) -> Iterator[Problem]:
    replayed: dict[ServedReply, list[Part]] = {}
    for call in calls:
        served = conversation.context.memory.get(call.key)
        if served and not served.reissued:
            replayed.setdefault(served, []).append(call)

    latest_call = 0
    for position, (served, calls) in enumerate(replayed.items(), 1):
        is_latest = position == len(replayed)
        loss = _dropped_call(conversation, served, calls)
        if not loss and is_latest:
            loss = _result_before_call(conversation, calls)
        change = _change_in_calls(served, calls)
        if not change and served.call < latest_call:
            change = "it stands after a later turn"
        if not change and is_latest:  # Dropping older text and thinking is a sound way to save tokens.
            change = _change_in_text(conversation, served, calls)
        if loss:
            yield _altered(served, calls, loss, _LOST_HINT)
        elif change:
            yield as_warning(_altered(served, calls, change, _HINT))
        latest_call = max(latest_call, served.call)


def _altered(served: ServedReply, calls: list[Part], change: str, hint: str) -> Problem:
    message = f"the turn served in call {served.call} came back changed: {change}"
    return own_problem("turn-altered", message, hint, show_path(calls[0].at))


def _dropped_call(conversation: Conversation, served: ServedReply, calls: list[Part]) -> str | None:
    """Find a call that left the turn without ever having had a result."""
    if len(calls) >= len(served.calls):
        return None
    kept = {call.key for call in calls}
    dropped = [call for call in served.calls if call.key not in kept and is_owed(served, call)]
    if not dropped or served.agent != agent_of(conversation):  # At a handoff, another agent may get that call.
        return None
    # A call that was given another id, or on an API without ids another input, is still there.
    later_calls = [call for turn in _turns_from(conversation, calls[0]) for call in turn.calls]
    if sum(not conversation.context.memory.get(call.key) for call in later_calls) >= len(dropped):
        return None
    return f"the call to {dropped[0].name} ({dropped[0].id or 'no id'}) is missing, and was never answered"


def _change_in_calls(served: ServedReply, calls: list[Part]) -> str | None:
    by_key = {call.key: call for call in calls}
    for original in served.calls:
        call = by_key.get(original.key)
        if call is None:
            return f"the call to {original.name} ({original.id or 'no id'}) is missing"
        if call.name != original.name:
            return f"the call to {original.name} is now to {call.name}"
        if call.value != original.value and call.input != original.input and not isinstance(original.input, str):
            return f"the input of {original.name} was {clip(dumps(original.input))} and is {clip(dumps(call.input))}"
        if call.signature and original.signature and call.signature != original.signature:
            return f"the call to {original.name} has another signature"
    if len(by_key) > 1 and list(by_key) != [original.key for original in served.calls]:
        return "its calls are in another order"
    return None


def _change_in_text(conversation: Conversation, served: ServedReply, calls: list[Part]) -> str | None:
    if len(served.parts) == len(served.calls):
        return None
    parts = [part for turn in _turns_from(conversation, calls[0]) for part in turn.parts]
    text = _without_spaces("".join(part.text for part in parts if part.kind == "text"))
    has_thinking = any(part.kind == "thinking" for part in parts)
    signatures = {part.signature for part in parts if part.kind == "thinking" and served.api == conversation.api} - {""}
    for original in served.parts:
        if original.kind == "text" and _without_spaces(original.text) not in text:
            return f"its text {clip(original.text, 50)!r} is {'changed' if text else 'missing'}"
        is_signed_thinking = original.kind == "thinking" and original.signature  # The model never reads any other.
        if is_signed_thinking and not has_thinking and served.api == conversation.api:
            return "its thinking is missing"
        if is_signed_thinking and signatures and not signatures & {part.signature for part in served.parts}:
            return "its thinking has another signature"
    return None


def _turns_from(conversation: Conversation, first_call: Part) -> list[Turn]:
    """Return the model's turns from the run that holds this call on. A framework may split one reply into several."""
    turns: list[Turn] = []
    reached = False
    for turn in reversed(conversation.turns):
        if turn.role == "assistant":
            turns.append(turn)
            reached = reached or any(call is first_call for call in turn.calls)
        elif reached:
            break
    return turns[::-1]


def _result_before_call(conversation: Conversation, calls: list[Part]) -> str | None:
    """Find a result that stands before its call. Only some APIs let a request with one get this far."""
    places = {result.key: result.at[:2] for result in conversation.results[-len(calls) :]}
    for call in calls:
        place = places.pop(call.key, None)  # Of a call that is replayed twice, only the first counts.
        if place is not None and place < call.at[:2]:
            return f"the result of {call.name} stands before its call"
    return None


def _without_spaces(text: str) -> str:
    return "".join(text.split())
