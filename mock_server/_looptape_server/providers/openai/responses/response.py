"""Write a Responses response, also while it runs in the background, and read one, whoever made it."""

import re
from collections.abc import Iterator

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import CUT_SHORT, Reply, Usage, implied_stop_reason
from _looptape_server.providers.interface import Background, RenderContext, Slot
from _looptape_server.providers.openai.responses.request import conversation_id
from _looptape_server.providers.openai.responses.tools import CALLS, input_key, is_hosted, write_call
from _looptape_server.providers.openai.values import logprobs_for, reasoning_tokens, service_tier, usage_of
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, objects

_HAS_PHASES = re.compile(r"gpt-(5\.([4-9]|\d\d)|[6-9])")  # from gpt-5.4 on

# What a response repeats of its request, with the value that it has if the request is silent.
ECHOED: JsonObject = {
    "background": False,
    "instructions": None,
    "max_output_tokens": None,
    "max_tool_calls": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "prompt_cache_key": None,
    "reasoning": {"effort": None, "summary": None},
    "safety_identifier": None,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}, "verbosity": "medium"},
    "tool_choice": "auto",
    "tools": [],
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "disabled",
    "user": None,
}


def render(reply: Reply, context: RenderContext) -> JsonObject:
    request = context.conversation.body
    reason = _incomplete_reason(reply)
    response = {
        "id": context.ids.hex("resp_", 50),
        "object": "response",
        "created_at": context.now,
        "status": "incomplete" if reason else "completed",
        "error": None,
        "incomplete_details": {"reason": reason} if reason else None,
        "model": context.conversation.model,
        "output": _output(reply, context),
        "previous_response_id": request.get("previous_response_id"),
        "service_tier": service_tier(request),
        "usage": write_usage(context.usage, reasoning_tokens(reply, context), context.long_lived),
        **ECHOED,
    }
    response.update((key, request[key]) for key in request if key in ECHOED and request[key] is not None)
    if "tools" in request:
        response["tools"] = [_tool(tool) for tool in objects(request["tools"])]
    if "text" in request:
        response["text"] = {**ECHOED["text"], **as_object(request["text"])}
    if "conversation" in request and conversation_id(request):
        response["conversation"] = {"id": conversation_id(request)}
    if reason and response["output"] and "status" in response["output"][-1]:
        response["output"][-1] = {**response["output"][-1], "status": "incomplete"}
    return response


def failed(response: JsonObject) -> JsonObject:
    """Return a response as it is if the model fails after its output so far."""
    error = {"code": "server_error", "message": "The model failed to generate a response."}
    return {**response, "status": "failed", "error": error, "incomplete_details": None, "usage": None}


def commentary(conversation: Conversation, ids: Ids) -> JsonObject | None:
    """Return a message that comes before the final answer. None on a model that has no phases."""
    if not _HAS_PHASES.match(conversation.model):
        return None
    content = {"type": "output_text", "annotations": [], "logprobs": [], "text": "I have what I need."}
    return {**_message(content, ids), "phase": "commentary"}


def _incomplete_reason(reply: Reply) -> str | None:
    if reply.ending in CUT_SHORT:
        return "max_output_tokens"
    if reply.ending == "refusal" and all(part.kind != "refusal" for part in reply.parts):
        return "content_filter"
    return None


def _tool(tool: JsonObject) -> JsonObject:
    """Return a tool as the response repeats it: a function gets its defaults."""
    if tool.get("type") != "function":
        return tool
    return {"description": None, "parameters": None, "strict": False, **tool}


def _output(reply: Reply, context: RenderContext) -> list[JsonObject]:
    """Return the items. On a model that has phases, a message is commentary if a tool call is still to come."""
    items = [_item(part, context) for part in reply.parts]
    if _HAS_PHASES.match(context.conversation.model):
        before_call = bool(reply.calls)
        for part, item in zip(reversed(reply.parts), reversed(items), strict=True):
            if part.kind in ("text", "refusal"):
                item["phase"] = "commentary" if before_call else "final_answer"
            before_call |= str(item.get("type")).endswith("_call")
    return [_as_written(part, item) for part, item in zip(reply.parts, items, strict=True)]


def _as_written(part: Part, item: JsonObject) -> JsonObject:
    """Add the other keys of an item, or of its text, that the script has in this API's own form."""
    if part.kind == "text" and part.raw.get("type") == "output_text":
        return item | {"content": [item["content"][0] | part.raw]}
    return item | part.raw if part.raw.get("type") == item.get("type") else item


def _item(part: Part, context: RenderContext) -> JsonObject:
    ids = context.ids
    match part.kind:
        case "text":
            request = context.conversation.body
            wanted = "message.output_text.logprobs" in as_list(request.get("include"))
            logprobs = logprobs_for(part.value, request) if wanted else []
            return _message({"type": "output_text", "annotations": [], "logprobs": logprobs, "text": part.value}, ids)
        case "refusal":
            return _message({"type": "refusal", "refusal": part.value}, ids)
        case "thinking":
            return {
                "id": ids.hex("rs_", 50),
                "type": "reasoning",
                "encrypted_content": ids.letters("gAAAAAB", 177),
                "summary": [{"type": "summary_text", "text": part.value}] if part.value else [],
            }
        case "tool_use":
            return write_call(part, context.conversation.tool_for(part), ids)
    return part.raw


def _message(content: JsonObject, ids: Ids) -> JsonObject:
    return {
        "id": ids.hex("msg_", 50),
        "type": "message",
        "status": "completed",
        "content": [content],
        "role": "assistant",
    }


def write_usage(counts: Usage, reasoning: int = 0, long_lived: int = 0) -> JsonObject:
    written = counts.cache_creation_input_tokens
    details: JsonObject = {"cached_tokens": counts.cache_read_input_tokens, "cache_write_tokens": written}
    if long_lived:
        details["cache_write_tokens_details"] = {"ttl_30m_tokens": written - long_lived, "ttl_12h_tokens": long_lived}
    return {
        "input_tokens": counts.total_input_tokens,
        "input_tokens_details": details,
        "output_tokens": counts.output_tokens,
        "output_tokens_details": {"reasoning_tokens": reasoning},
        "total_tokens": counts.total_input_tokens + counts.output_tokens,
    }


def output(response: JsonObject) -> list[JsonObject]:
    return objects(response.get("output"))


def ids(response: JsonObject) -> list[str]:
    """Return the id of the response and of each item in it, and encrypted reasoning, which names an item as well."""
    items = output(response)
    encrypted = [as_text(item["encrypted_content"]) for item in items if "encrypted_content" in item]
    return [as_text(holder.get("id")) for holder in (response, *items)] + encrypted


def stop_reason(response: JsonObject) -> str:
    if reason := as_object(response.get("incomplete_details")).get("reason"):
        return "refusal" if reason == "content_filter" else "max_tokens"
    return implied_stop_reason([slot.kind for slot in slots(response)])


def read_usage(response: JsonObject) -> Usage:
    return usage_of(response.get("usage"), "input_tokens", "output_tokens")


def slots(response: JsonObject) -> Iterator[Slot]:
    for item in output(response):
        match item:
            case {"type": str(kind), "call_id": str()} if kind in CALLS and not is_hosted(item):
                yield from _call_slot(item)
            case {"type": "reasoning", "summary": parts} | {"type": "message", "content": parts}:
                for part in objects(parts):
                    match part:
                        case {"type": "summary_text", "text": str()}:
                            yield Slot("thinking", {"value": (part, "text")})
                        case {"type": "output_text", "text": str()}:
                            yield Slot("text", {"value": (part, "text")})
                        case {"type": "refusal", "refusal": str()}:
                            yield Slot("refusal", {"value": (part, "refusal")})


def _call_slot(item: JsonObject) -> Iterator[Slot]:
    """Yield the slot of a call, unless the call is malformed."""
    key = input_key(item)
    fields = {"id": (item, "call_id"), "value": (item, key)}
    if name := CALLS[item["type"]].built_in:
        if isinstance(item.get(key), list if key == "actions" else dict):
            yield Slot("tool_use", fields, name)
    elif isinstance(item.get("name"), str) and isinstance(item.get(key), str):
        yield Slot("tool_use", {**fields, "name": (item, "name")})


def without_result(response: JsonObject, status: str) -> JsonObject:
    """Return a response as it looks while it has no output."""
    return {**response, "status": status, "output": [], "usage": None, "incomplete_details": None}


BACKGROUND = Background(
    is_asked_for=lambda request: request.get("background") is True,
    queued=lambda response: without_result(response, "queued"),
    is_running=lambda response: response.get("status") in ("queued", "in_progress"),
    has_ended=lambda response: response.get("status") in ("completed", "incomplete", "failed", "cancelled"),
)
