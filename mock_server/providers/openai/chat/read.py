"""Read a Chat Completions request, in one walk over its history."""

from typing import Any

from looptape.mock_server.checks.pairing import unpaired
from looptape.mock_server.model.conversation import Conversation, Part, RequestContext, Tool, Turn
from looptape.mock_server.providers.normalize import drop_noise, normalize_arguments, normalize_content
from looptape.mock_server.providers.openai.values import read_tool_choice
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text, objects

NAME = "openai-chat"

_ROLES = {"user": "user", "assistant": "assistant", "system": "system", "developer": "system", "function": "function"}


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Each message is a turn, except that a run of tool messages is one."""
    items = as_list(body.get("messages"))
    conversation = Conversation(
        NAME,
        body,
        context,
        items,
        item_paths=[("messages", i) for i in range(len(items))],
        tool_definitions=body.get("tools"),
        more_tools="functions" in body,
        tool_choice=read_tool_choice(body),
    )
    for tool in objects(body.get("tools")):
        definition = as_object(tool.get("function") or tool.get("custom"))
        strict = definition.get("strict") is True
        conversation.tools[as_text(definition.get("name"))] = Tool(definition.get("parameters"), strict)

    turn = None
    for i, message in enumerate(conversation.items):
        at = ("messages", i)
        if type(message) is not dict:
            conversation.irregular.append((at, message))
            continue
        role, content = message.get("role"), message.get("content")
        regular = type(content) is str
        if role == "tool":
            if turn is None or turn.role != "tool":
                turn = Turn("tool", i, [], [], [])
                conversation.turns.append(turn)
            id = as_text(message.get("tool_call_id"))
            result = Part("tool_result", content, message, at, id=id, key=id)
            turn.parts.append(result)
            turn.results.append(result)
            conversation.results.append(result)
            regular = regular and result.id != ""
        else:
            turn = Turn(_ROLES.get(as_text(role), ""), i, [], [], [])
            conversation.turns.append(turn)
            if regular and content:
                turn.parts.append(Part("text", content, message, at))
            elif content:
                turn.parts += [_part(one, (*at, "content", j)) for j, one in enumerate(objects(content))]
            if role == "assistant":
                regular = _read_assistant(conversation, turn, message, at) and (
                    regular or (content is None and bool(turn.calls))
                )
        if not regular or not turn.role:
            conversation.irregular.append((at, message))
    conversation.unpaired = unpaired(conversation.turns)
    return conversation


def _part(part: JsonObject, at: JsonPath) -> Part:
    return Part("text", part.get("text"), part, at) if part.get("type") == "text" else Part("other", None, part, at)


def _read_assistant(conversation: Conversation, turn: Turn, message: JsonObject, at: JsonPath) -> bool:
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
        turn.calls.append(Part("tool_use", value, call, (*at, "tool_calls", j), id=id, key=id, name=name))
        regular = regular and type(value) is str and 0 < len(id) <= 64 and name != "" and call.get("type") is not None
    turn.parts += turn.calls
    conversation.calls += turn.calls
    return regular


def normalize(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    plain = {**message, "content": normalize_content(message.get("content"))}
    if calls := objects(message.get("tool_calls")):
        plain.update(tool_calls=[_normalize_call(call) for call in calls], content=plain["content"] or None)
    return drop_noise(plain)


def _normalize_call(call: JsonObject) -> JsonObject:
    plain = drop_noise(call, "index")
    if function := as_object(call.get("function")):
        plain["function"] = drop_noise({**function, "arguments": normalize_arguments(function.get("arguments"))})
    return plain
