"""Read a Chat Completions request, in one walk over its history."""

from typing import Any

from looptape.mock_server.checks.pairing import unpaired
from looptape.mock_server.model.conversation import Conversation, Part, RequestContext, Tool, Turn
from looptape.mock_server.providers.normalize import drop_noise, normalize_arguments, normalize_content
from looptape.mock_server.providers.openai.values import read_tool_choice
from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text, objects

NAME = "openai-chat"

_ROLES = {
    "user": "user",
    "assistant": "assistant",
    "system": "system",
    "developer": "system",
    "function": "function",
    "tool": "tool",
}


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Read a request. Each message is a turn, except that a run of tool messages is one."""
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
    _read_messages(conversation)
    if conversation.calls or conversation.results:
        conversation.unpaired = unpaired(conversation.turns)
    return conversation


def _read_messages(conversation: Conversation) -> None:
    """Fill in the turns. A message that is no object is left out of them, for the rules to refuse."""
    turn = None
    for i, message in enumerate(conversation.items):
        if type(message) is not dict:
            continue
        at = conversation.item_paths[i]
        role = as_text(message.get("role"))
        if turn is None or role != "tool" or turn.role != "tool":
            turn = Turn(_ROLES.get(role, ""), i, [], [], [])
            conversation.turns.append(turn)
        content = message.get("content")
        if role == "tool":
            result = Part("tool_result", content, message, at)
            result.id = result.key = as_text(message.get("tool_call_id"))
            turn.parts.append(result)
            turn.results.append(result)
            conversation.results.append(result)
        elif content:
            turn.parts += _content_parts(message, at)
        if role == "assistant":
            _add_refusal_and_calls(conversation, turn, message, i)


def _content_parts(message: JsonObject, at: JsonPath) -> list[Part]:
    content = message["content"]
    if type(content) is str:
        return [Part("text", content, message, at)]
    return [_content_part(part, (*at, "content", j)) for j, part in enumerate(objects(content))]


def _content_part(part: JsonObject, at: JsonPath) -> Part:
    if part.get("type") == "text":
        return Part("text", part.get("text"), part, at)
    return Part("other", None, part, at)


def _add_refusal_and_calls(conversation: Conversation, turn: Turn, message: JsonObject, index: int) -> None:
    if refusal := message.get("refusal"):
        turn.parts.append(Part("refusal", refusal, message, ("messages", index)))
    for j, given in enumerate(as_list(message.get("tool_calls"))):
        raw = as_object(given)
        function = as_object(raw.get("function") or raw.get("custom"))
        arguments = function["arguments"] if "arguments" in function else function.get("input")
        call = Part("tool_use", arguments, raw, ("messages", index, "tool_calls", j))
        call.id = call.key = as_text(raw.get("id"))
        call.name = as_text(function.get("name"))
        turn.parts.append(call)
        turn.calls.append(call)
        conversation.calls.append(call)


def normalize(message: Any) -> Any:
    """Return a message without the differences that mean nothing, so that it can be compared."""
    if not isinstance(message, dict):
        return message
    plain = {**message, "content": normalize_content(message.get("content"))}
    if calls := objects(message.get("tool_calls")):
        plain["tool_calls"] = [_normalize_call(call) for call in calls]
        plain["content"] = plain["content"] or None
    return drop_noise(plain)


def _normalize_call(call: JsonObject) -> JsonObject:
    plain = drop_noise(call, "index")
    if function := as_object(call.get("function")):
        plain["function"] = drop_noise({**function, "arguments": normalize_arguments(function.get("arguments"))})
    return plain
