"""Read a Chat Completions request, in one walk over its history."""

from typing import Any

from _looptape_server.checks.pairing import unpaired
from _looptape_server.model.conversation import Conversation, Part, RequestContext, Turn
from _looptape_server.model.demands import ToolChoice
from _looptape_server.providers.normalize import drop_noise, normalize_arguments, normalize_content
from _looptape_server.providers.openai import usage
from _looptape_server.providers.openai.values import named_tool, read_output_format, read_tool_choice
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_count,
    as_list,
    as_object,
    as_text,
    canonical,
    objects,
)

NAME = "openai-chat"
LEGACY = "legacy"
"""The kind of a tool that is offered in `functions`. Its calls come one at a time, and have no ids."""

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
        tool_definitions=body.get("tools") or body.get("functions"),
        max_output_tokens=as_count(body.get("max_completion_tokens") or body.get("max_tokens")),
        stop_sequences=as_list(body.get("stop")) or [body.get("stop")],
        output=read_output_format(as_object(body.get("response_format"))),
        output_definition=as_object(body.get("response_format")).get("json_schema"),
        estimator=usage.estimator(NAME, as_text(body.get("model"))),
        tool_choice=_legacy_choice(body) if body.get("functions") and not body.get("tools") else read_tool_choice(body),
    )
    for function in objects(body.get("functions")):
        conversation.offer(named_tool(function, LEGACY))
    for tool in objects(body.get("tools")):
        kind = "custom" if tool.get("custom") else "function"
        conversation.offer(named_tool(as_object(tool.get(kind)), kind))
    _read_messages(conversation)
    fresh = conversation.fresh
    turns = fresh.turns
    if not all(part.id for part in fresh.calls + fresh.results):
        turns = [_without_legacy(turn) for turn in turns]
    conversation.unpaired = unpaired(turns)
    conversation.settle()
    return conversation


def _legacy_choice(body: JsonObject) -> ToolChoice:
    choice = body.get("function_call")
    name = as_text(as_object(choice).get("name"))
    return ToolChoice(forced=bool(name), forbidden=choice == "none", name=name, parallel=False)


def is_legacy(part: Part) -> bool:
    """True for a `function_call`, and for the `function` message that answers one."""
    return part.at[-1] == "function_call" or part.raw.get("role") == "function"


def _without_legacy(turn: Turn) -> Turn:
    """Leave out the legacy calls and results, which the API does not pair."""
    if turn.role == "function" or (turn.calls and is_legacy(turn.calls[0])):
        return Turn(turn.role, turn.start, turn.parts, [call for call in turn.calls if not is_legacy(call)], [])
    return turn


def _read_messages(conversation: Conversation) -> None:
    """Fill in the turns. A message that is no object is left out of them, for the rules to refuse."""
    turn = None
    start = conversation.take_over(lambda i: ("messages", i), "messages")
    for i, message in enumerate(conversation.items[start:], start):
        if type(message) is not dict:
            continue
        at = conversation.item_paths[i]
        role = as_text(message.get("role"))
        if turn is None or role != "tool" or turn.role != "tool":
            turn = Turn(_ROLES.get(role, ""), i, [], [], [])
            conversation.turns.append(turn)
        content = message.get("content")
        if role in ("tool", "function"):
            result = Part("tool_result", content, message, at)
            if role == "tool":
                result.id = result.key = as_text(message.get("tool_call_id"))
            else:
                result.key = _legacy_key(conversation, as_text(message.get("name")))
            turn.parts.append(result)
            turn.results.append(result)
            conversation.results.append(result)
        elif content:
            turn.parts += _content_parts(message, at)
        if role == "assistant":
            _add_refusal_and_calls(conversation, turn, message, i)


def _legacy_key(conversation: Conversation, name: str) -> str:
    """Return the key of the call that a `function` message answers: the latest with its name."""
    return next((call.key for call in reversed(conversation.calls) if call.name == name and is_legacy(call)), "")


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
    if legacy := as_object(message.get("function_call")):
        call = Part("tool_use", legacy.get("arguments"), legacy, ("messages", index, "function_call"))
        call.name = as_text(legacy.get("name"))
        call.key = f"{call.name} {canonical(call.input).decode()}"
        turn.calls.append(call)
    for j, given in enumerate(as_list(message.get("tool_calls"))):
        raw = as_object(given)
        function = as_object(raw.get("function") or raw.get("custom"))
        arguments = function["arguments"] if "arguments" in function else function.get("input")
        call = Part("tool_use", arguments, raw, ("messages", index, "tool_calls", j))
        call.id = call.key = as_text(raw.get("id"))
        call.name = as_text(function.get("name"))
        call.free_text = raw.get("type") == "custom"
        turn.calls.append(call)
    turn.parts += turn.calls
    conversation.calls += turn.calls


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
