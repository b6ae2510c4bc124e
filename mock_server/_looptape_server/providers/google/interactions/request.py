"""Read a request to create an interaction."""

from functools import partial
from typing import Any

from _looptape_server.model.conversation import Conversation, Part, RequestContext, StoredHistory, Turn, text_of
from _looptape_server.model.demands import OutputFormat, Tool, ToolChoice
from _looptape_server.model.memory import Memory, ServedReply
from _looptape_server.providers.google.interactions import usage
from _looptape_server.providers.google.interactions.steps import CONTENT, input_steps, output
from _looptape_server.providers.google.models import model_of
from _looptape_server.providers.google.normalize import plain_signature
from _looptape_server.providers.google.request import unwrapped
from _looptape_server.providers.google.urls import VERTEX
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_count,
    as_list,
    as_object,
    as_text,
    objects,
    without,
)

NAME = "google-interactions"
PREVIOUS = "previous_interaction_id"
RUNNING = ("queued", "in_progress")

_ROLES = {"user_input": "user", "system_input": "system", "function_result": "tool"}
_TURN_ROLES = {"user": "user", "model": "assistant"}
_BRING_FUNCTIONS = ("computer_use", "mcp_server")


def served_interaction(memory: Memory, id: str) -> ServedReply | None:
    """Return the interaction that this server served with the id, whether or not it is still stored."""
    served = memory.get(id)
    return served if served and served.api == NAME and served.response.get("id") == id else None


def stored_history(body: JsonObject, memory: Memory) -> StoredHistory | None:
    """Return the steps of the interaction that a request continues, if this server has seen them all."""
    served = served_interaction(memory, as_text(body.get(PREVIOUS)))
    if served is None or (served.request.get(PREVIOUS) and not served.stored_history):
        return None
    response = served.result or served.response
    if response.get("status") in RUNNING:
        return None
    earlier = served.stored_history.items if served.stored_history else []
    items = [*earlier, *input_steps(served.request), *output(response)]
    return StoredHistory(items, upstream=served.upstream, last_call=served.call)


def stored_count(conversation: Conversation) -> int:
    """Return how many steps at the start of the history the server holds."""
    stored = conversation.context.stored_history
    return len(stored.items) if stored else 0


def detach(conversation: Conversation) -> JsonObject:
    """Return the request with its stored history spelled out, for a server that does not have it."""
    return {**without(conversation.body, PREVIOUS, VERTEX), "input": conversation.items}


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Read a request. Consecutive steps from the same side are one turn."""
    stored = context.stored_history.items if context.stored_history else []
    config = generation_config(body)
    conversation = Conversation(
        NAME,
        body,
        context,
        stored + input_steps(body),
        system=body.get("system_instruction"),
        system_path=("system_instruction",),
        partial=bool(body.get(PREVIOUS)) and not context.stored_history,
        stored=body.get("store") is not False,
        tool_definitions=body.get("tools"),
        more_tools=_has_unlisted_tools(body),
        tool_choice=_tool_choice(body),
        max_output_tokens=as_count(config.get("max_output_tokens")),
        stop_sequences=as_list(config.get("stop_sequences")),
        output=_output_format(body),
    )
    conversation.estimator = usage.estimator(model_of(conversation))
    _offer(conversation, body.get("tools"))
    start = conversation.take_over(partial(_path_of, len(stored)), "input", PREVIOUS)
    for index, step in enumerate(conversation.items[start:], start):
        _add_step(conversation, as_object(step), index)
    if stored:  # The request's own steps will have other paths, once they are stored too.
        conversation.never_settle(len(stored))
    conversation.settle()
    return conversation


def generation_config(body: JsonObject) -> JsonObject:
    return as_object(body.get("generation_config"))


def calling_mode(body: JsonObject) -> str:
    """Return the mode of `tool_choice`, which is given by itself or inside `allowed_tools`."""
    return as_text(generation_config(body).get("tool_choice")) or as_text(_allowed_tools(body).get("mode"))


def thinks(conversation: Conversation) -> bool:
    """True if the model may think before it answers this request."""
    habit = model_of(conversation).thinks
    return "thinking_level" in generation_config(conversation.body) if habit == "if asked" else habit != "never"


def shows_thoughts(conversation: Conversation) -> bool:
    """True if the model may think, and the request asks for summaries of its thoughts."""
    config = as_object(conversation.body.get("agent_config")) or generation_config(conversation.body)
    return config.get("thinking_summaries") == "auto" and thinks(conversation)


def _has_unlisted_tools(body: JsonObject) -> bool:
    """True if the model may call functions that the request does not declare. On Vertex AI, a chain keeps its tools."""
    if "agent" in body or "cached_content" in body or (body.get(PREVIOUS) and body.get(VERTEX)):
        return True
    return any(tool.get("type") in _BRING_FUNCTIONS for tool in objects(body.get("tools")))


def _allowed_tools(body: JsonObject) -> JsonObject:
    return as_object(as_object(generation_config(body).get("tool_choice")).get("allowed_tools"))


def _tool_choice(body: JsonObject) -> ToolChoice:
    mode = calling_mode(body).lower()
    allowed = tuple(map(as_text, as_list(_allowed_tools(body).get("tools"))))
    name = allowed[0] if mode == "any" and len(allowed) == 1 else ""
    return ToolChoice(forced=mode == "any", forbidden=mode == "none", name=name, among=allowed)


def _output_format(body: JsonObject) -> OutputFormat | None:
    """Find the JSON that is wanted. `response_format` is one format, a list of them, or a bare schema."""
    given = body.get("response_format")
    for one in objects(given if isinstance(given, list) else [given]):
        if one.get("type") == "text":
            if one.get("schema") or one.get("mime_type") == "application/json":
                return OutputFormat(one.get("schema"))
        elif one and one.get("type") not in CONTENT:
            return OutputFormat(one)
    return OutputFormat(None) if body.get("response_mime_type") == "application/json" else None


def _offer(conversation: Conversation, tools: Any) -> None:
    is_strict = calling_mode(conversation.body) == "validated"
    for tool in objects(tools):
        if tool.get("type") == "function":
            conversation.offer(Tool(tool.get("parameters"), is_strict, name=as_text(tool.get("name"))))


def _path_of(stored: int, index: int) -> JsonPath:
    return ("history", index) if index < stored else ("input", index - stored)


def _add_step(conversation: Conversation, step: JsonObject, index: int) -> None:
    if step.get("type") == "system_input":
        for tool in objects(step.get("removed_tools")):
            conversation.tools.pop(as_text(tool.get("name")), None)
        _offer(conversation, step.get("added_tools"))
        conversation.never_settle(index)
    role, turns = _role_of(step), conversation.turns
    if not turns or turns[-1].role != role:
        turns.append(Turn(role, index, [], [], []))
    for part in _parts_of(step, conversation.item_paths[index]):
        turns[-1].parts.append(part)
        if part.kind == "tool_use":
            turns[-1].calls.append(part)
            conversation.calls.append(part)
        elif part.kind == "tool_result":
            turns[-1].results.append(part)
            conversation.results.append(part)
        elif part.kind == "thinking":
            conversation.thoughts.append(part)


def _role_of(step: JsonObject) -> str:
    """Say whose a step is. Those of a built-in tool are the model's."""
    kind = as_text(step.get("type"))
    if not kind:
        return _TURN_ROLES.get(as_text(step.get("role")), "")
    return "user" if kind in CONTENT else _ROLES.get(kind, "assistant")


def _parts_of(step: JsonObject, at: JsonPath) -> list[Part]:
    name, signature = as_text(step.get("name")), plain_signature(as_text(step.get("signature")))
    match step.get("type"):
        case "function_call":
            id = as_text(step.get("id"))
            return [Part("tool_use", step.get("arguments", {}), step, at, id, id, name, signature)]
        case "function_result":
            id, is_error = as_text(step.get("call_id")), step.get("is_error") is True
            return [Part("tool_result", unwrapped(step.get("result")), step, at, id, id, name, error_flag=is_error)]
        case "thought":
            return [Part("thinking", text_of(step.get("summary")), step, at, signature=signature)]
        case "user_input" | "system_input" | "model_output" | None:
            content = step.get("content")
            if type(content) is str:
                return [Part("text", content, step, at)]
            return [_block(as_object(block), (*at, "content", j)) for j, block in enumerate(as_list(content))]
    return [_block(step, at)]


def _block(block: JsonObject, at: JsonPath) -> Part:
    return Part("text", block.get("text"), block, at) if block.get("type") == "text" else Part("other", None, block, at)
