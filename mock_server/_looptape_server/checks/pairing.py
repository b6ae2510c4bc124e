"""Pair tool calls with their results, and say in the user's terms why one found no partner."""

from collections.abc import Sequence

from _looptape_server.model.conversation import Conversation, Part, Stretch, Turn

AS_JSON = "Send a tool's value as text: `json.dumps(value)`."
ANSWER_EVERY_CALL = "Send one result for every call in the reply, also for parallel calls and for tools that fail"
NESTED_LIST = "A list of messages was appended as one. Add them with `messages += ...`."

_TRIM_IN_PAIRS = "If you trim the history, drop a call and its result together."
_NO_TURN = Turn("", 0, [], [], [])


def unpaired(turns: list[Turn]) -> list[tuple[list[Part], Turn]]:
    """Return each turn's calls with the next turn, unless that answers exactly them. See `Conversation.unpaired`."""
    found = []
    calls: list[Part] = []
    for turn in turns:
        if (calls or turn.results) and not _answers_exactly(turn, calls):
            found.append((calls, turn))
        calls = turn.calls
    if calls:
        found.append((calls, _NO_TURN))
    return found


def _answers_exactly(turn: Turn, calls: list[Part]) -> bool:
    """True if the turn opens with a result for each call, in their order, and has no other result."""
    if len(turn.results) != len(calls):
        return False
    for position, call in enumerate(calls):
        part = turn.parts[position]
        if part.kind != "tool_result" or part.key != call.key:
            return False
    return True


def lacking_results(calls: Sequence[Part], results: Sequence[Part]) -> list[Part]:
    """Return the calls that none of the results answers."""
    answered = {result.key for result in results}
    return [call for call in calls if call.key not in answered]


def unanswered_hint(conversation: Conversation, call: Part) -> str:
    """Say why a call has no result after it. Empty if the history shows no cause."""
    if sum(other.key == call.key for other in conversation.calls) > 1:
        return "Append the assistant reply once, and not once for each of its calls. Then append all the results."
    if any(result.key == call.key for result in conversation.results):
        return "The result comes too late. Put all the results directly after the turn that made the calls."
    if any(turn.role == "function" for turn in conversation.turns):
        return "Send a result with the role `tool` and its `tool_call_id`: the role `function` answers no tool call."
    if any(part.raw.get("type") == "tool_result" for part in other_parts(conversation)):
        return "`tool_result` is Anthropic's shape. Send `{'role': 'tool', 'tool_call_id': ..., 'content': ...}`."
    return ""


def stray_result_hint(
    conversation: Conversation, result: Part, unanswered: Sequence[Part], *, append: str, id_key: str
) -> str:
    """Say why a result has no call before it.

    `append` is the code that replays a turn, and `id_key` says where a result's id comes from.
    """
    if any(call.key == result.key for call in conversation.calls):
        return "This result is not directly after the turn that made its call. Send it there, once, and nowhere else."
    served = conversation.context.memory.get(result.key)
    answers_served_call = served is not None and any(call.key == result.key for call in served.calls)
    if unanswered and not answers_served_call:
        ids = ", ".join(call.id for call in unanswered)
        return f"The id is wrong: expected {ids}. Copy it from the call: {id_key}."
    if served and conversation.context.stored_history:
        return "The request continues from an older reply than the one that made this call. Name the latest reply."
    if _opens_history(conversation, result):
        return (
            "The history starts after the call that this result answers. "
            f"Keep the question and the reply: {append}. {_TRIM_IN_PAIRS}"
        )
    return f"Append the assistant reply before its results: {append}. {_TRIM_IN_PAIRS}"


def other_parts(conversation: Conversation) -> list[Part]:
    """Return the parts that the API's reader knows no kind for."""
    return conversation.gather(_other_parts)


def _other_parts(stretch: Stretch) -> list[Part]:
    return [part for turn in stretch.turns for part in turn.parts if part.kind == "other"]


def _opens_history(conversation: Conversation, result: Part) -> bool:
    """True if nothing but system prompts comes before the result."""
    for turn in conversation.turns:
        is_system_prompt = turn.role == "system" and not turn.results
        if turn.parts and not is_system_prompt:
            return turn.parts[0] is result
    return False
