"""Pair tool calls with their results, and say in the user's terms why one found no partner."""

from collections.abc import Sequence

from looptape.mock_server.model.conversation import Conversation, Part, Turn

AS_JSON = "Send a tool's value as text: `json.dumps(value)`."
ANSWER_EVERY_CALL = "Send one result for every call in the reply, also for parallel calls and for tools that fail"

NESTED_LIST = "A list of messages was appended as one. Add them with `messages += ...`."
_NO_TURN = Turn("", 0, [], [], [])


def unpaired(turns: list[Turn]) -> list[tuple[list[Part], Turn]]:
    """The calls of each turn with the turn that follows, unless that plainly answers a single call."""
    found: list[tuple[list[Part], Turn]] = []
    calls: list[Part] = []
    for turn in turns:
        results = turn.results
        if (calls or results) and not (len(calls) == 1 == len(results) and turn.parts[0].id == calls[0].id):
            found.append((calls, turn))
        calls = turn.calls
    return [*found, (calls, _NO_TURN)] if calls else found


def lacking_results(calls: Sequence[Part], results: Sequence[Part]) -> list[Part]:
    answered = {result.id for result in results}
    return [call for call in calls if call.id not in answered]


def unanswered_hint(conversation: Conversation, call: Part) -> str:
    """Empty unless the call has a result somewhere else."""
    if sum(other.id == call.id for other in conversation.calls) > 1:
        return "Append the assistant reply once, and not once for each of its calls. Then append all the results."
    if any(result.id == call.id for result in conversation.results):
        return "The result comes too late. Put all the results directly after the turn that made the calls."
    if any(turn.role == "function" for turn in conversation.turns):
        return "Send a result with the role `tool` and its `tool_call_id`: the role `function` answers no tool call."
    if any(
        part.raw.get("type") == "tool_result"
        for turn in conversation.turns
        for part in turn.parts
        if part.kind == "other"
    ):
        return "`tool_result` is Anthropic's shape. Send `{'role': 'tool', 'tool_call_id': ..., 'content': ...}`."
    return ""


def stray_result_hint(
    conversation: Conversation, result: Part, unanswered: Sequence[Part], *, append: str, id_key: str
) -> str:
    """`append` is the code that replays a turn, and `id_key` says where a result's id comes from."""
    if any(call.id == result.id for call in conversation.calls):
        return "This result is not directly after the turn that made its call. Send it there, once, and nowhere else."
    served = conversation.context.memory.get(result.id)
    if unanswered and not (served and any(call.id == result.id for call in served.calls)):
        ids = ", ".join(call.id for call in unanswered)
        return f"The id is wrong: expected {ids}. Copy it from the call: {id_key}."
    if served and conversation.context.stored_history:
        return "The request continues from an older reply than the one that made this call. Name the latest reply."
    if (
        next(part for turn in conversation.turns if turn.role != "system" or turn.results for part in turn.parts)
        is result
    ):
        return (
            f"The history starts after the call that this result answers. Keep the question and the reply: {append}. "
            "If you trim the history, drop a call and its result together."
        )
    return (
        f"Append the assistant reply before its results: {append}. "
        "If you trim the history, drop a call and its result together."
    )
