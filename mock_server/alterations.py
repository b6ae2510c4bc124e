"""Did the turns that this server served come back as they were? The APIs accept many that did not."""

from collections.abc import Iterator

from mock_server.conversation import Conversation, Part, Turn
from mock_server.memory import Served
from mock_server.problem import Problem, own_problem
from mock_server.wire import dumps, show_path
from mock_server.wording import clip

_HINT = "Append the model's reply as it came, whole and in order, and do not rebuild it. The model reads it again."


def alterations(c: Conversation) -> Iterator[Problem]:
    """One problem for each served turn with tool calls that came back changed."""
    memory = c.context.memory
    back: dict[Served, list[Part]] = {}
    for call in c.calls:
        if (served := memory.get(call.id)) and not served.reissued:
            back.setdefault(served, []).append(call)
    latest = 0
    for n, (served, calls) in enumerate(back.items(), 1):
        change = _in_calls(served, calls) or ("it stands after a later turn" if served.call < latest else None)
        if not change and n == len(back):  # Dropping old words and thoughts is a common way to save tokens.
            change = _in_words(c, served, calls) or _result_too_early(c, calls)
        if change:
            message = f"the turn served in call {served.call} came back changed: {change}"
            yield own_problem("turn-altered", message, _HINT, show_path(calls[0].at))
        latest = max(latest, served.call)


def _in_calls(served: Served, calls: list[Part]) -> str | None:
    back = {call.id: call for call in calls}
    for given in served.calls:
        call = back.get(given.id)
        if call is None:
            return f"the call to {given.name} ({given.id}) is missing"
        if call.name != given.name:
            return f"the call to {given.name} is now to {call.name}"
        if call.value != given.value and call.input != given.input and not isinstance(given.input, str):
            return f"the input of {given.name} was {clip(dumps(given.input))} and is {clip(dumps(call.input))}"
    if len(back) > 1 and list(back) != [given.id for given in served.calls]:
        return "its calls are in another order"
    return None


def _in_words(c: Conversation, served: Served, calls: list[Part]) -> str | None:
    if len(served.parts) == len(served.calls):
        return None
    parts = [part for turn in _turns_with(c, calls) for part in turn.parts]
    said = _squeezed("".join(part.text for part in parts if part.kind == "text"))
    for part in served.parts:
        if part.kind == "text" and _squeezed(part.text) not in said:
            return f"its text {clip(part.text, 50)!r} is {'changed' if said else 'missing'}"
        if part.kind == "thinking" and all(one.kind != "thinking" for one in parts) and served.api == c.api:
            return "its thinking is missing"
    return None


def _turns_with(c: Conversation, calls: list[Part]) -> list[Turn]:
    """The model's turns from the one before these calls on, since a framework may split a reply."""
    turns: list[Turn] = []
    reached = False
    for turn in reversed(c.turns):
        if turn.role == "assistant":
            turns.append(turn)
            reached = reached or any(call is calls[0] for call in turn.calls)
        elif reached:
            break
    return turns[::-1]


def _result_too_early(c: Conversation, calls: list[Part]) -> str | None:
    if c.api != "openai-responses":  # the other APIs refuse it
        return None
    results = {result.id: result.at for result in c.results[-len(calls) :]}
    early = next((call for call in calls if results.get(call.id, call.at) < call.at), None)
    return f"the result of {early.name} stands before its call" if early else None


def _squeezed(text: str) -> str:
    return "".join(text.split())
