"""Read a Chat Completions request, in one walk over its history."""

from typing import Any

from mock_server.apis.essence import arguments_essence, content_essence, trimmed
from mock_server.apis.openai.values import forces_a_tool
from mock_server.apis.pairing import unpaired
from mock_server.conversation import Context, Conversation, Part, Turn
from mock_server.wire import Object, Path, as_list, as_object, as_text, objects

NAME = "openai-chat"

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system", "function": "function"}


def read(body: Object, context: Context) -> Conversation:
    """Each message is a turn, except that a run of tool messages is one."""
    c = Conversation(NAME, body, context, as_list(body.get("messages")), forced=forces_a_tool(body.get("tool_choice")))
    c.more_tools = "functions" in body
    for tool in objects(body.get("tools")):
        definition = as_object(tool.get("function") or tool.get("custom"))
        c.tools[as_text(definition.get("name"))] = definition.get("parameters")

    turn = None
    for i, message in enumerate(c.items):
        at = ("messages", i)
        if type(message) is not dict:
            c.irregular.append((at, message))
            continue
        role, content = message.get("role"), message.get("content")
        regular = type(content) is str
        if role == "tool":
            if turn is None or turn.role != "tool":
                turn = Turn("tool", i, [], [], [])
                c.turns.append(turn)
            result = Part("tool_result", content, message, at, as_text(message.get("tool_call_id")))
            turn.parts.append(result)
            turn.results.append(result)
            c.results.append(result)
            regular = regular and result.id != ""
        else:
            turn = Turn(_ROLES.get(as_text(role), ""), i, [], [], [])
            c.turns.append(turn)
            if regular and content:
                turn.parts.append(Part("text", content, message, at))
            elif content:
                turn.parts += [_part(one, (*at, "content", j)) for j, one in enumerate(objects(content))]
            if role == "assistant":
                regular = _read_assistant(c, turn, message, at) and (regular or (content is None and bool(turn.calls)))
        if not regular or not turn.role:
            c.irregular.append((at, message))
    c.unpaired = unpaired(c.turns)
    return c


def _part(part: Object, at: Path) -> Part:
    return Part("text", part.get("text"), part, at) if part.get("type") == "text" else Part("other", None, part, at)


def _read_assistant(c: Conversation, turn: Turn, message: Object, at: Path) -> bool:
    """Add its refusal and calls, and say whether they are of the plainest shape."""
    if refusal := message.get("refusal"):
        turn.parts.append(Part("refusal", refusal, message, at))
    calls = message.get("tool_calls")
    regular = calls != []
    for j, call in enumerate(as_list(calls)):
        call = as_object(call)
        function = as_object(call.get("function") or call.get("custom"))
        value = function.get("arguments", function.get("input"))
        id, name = as_text(call.get("id")), as_text(function.get("name"))
        turn.calls.append(Part("tool_use", value, call, (*at, "tool_calls", j), id, name))
        regular = regular and type(value) is str and 0 < len(id) <= 64 and name != "" and call.get("type") is not None
    turn.parts += turn.calls
    c.calls += turn.calls
    return regular


def essence(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    plain = {**message, "content": content_essence(message.get("content"))}
    if calls := objects(message.get("tool_calls")):
        plain.update(tool_calls=[_call_essence(call) for call in calls], content=plain["content"] or None)
    return trimmed(plain)


def _call_essence(call: Object) -> Object:
    plain = trimmed(call, "index")
    if function := as_object(call.get("function")):
        plain["function"] = trimmed({**function, "arguments": arguments_essence(function.get("arguments"))})
    return plain
