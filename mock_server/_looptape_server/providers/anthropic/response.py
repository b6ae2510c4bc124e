"""Write a Messages response or an error, and read a response, whoever made it."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.reply import ApiError, Reply, Usage
from _looptape_server.providers.interface import RenderContext, Slot
from _looptape_server.wire.events import CutInput
from _looptape_server.wire.json_values import JsonObject, as_count, as_list, as_object, as_text, objects

_BY_STATUS = {
    400: ("invalid_request_error", "prompt is too long: 200251 tokens > 200000 maximum"),
    401: ("authentication_error", "invalid x-api-key"),
    402: ("billing_error", "There is an issue with your billing or payment information."),
    403: ("permission_error", "Your API key does not have permission to use the specified resource."),
    404: ("not_found_error", "model: {model}"),
    408: ("timeout_error", "Request timed out"),
    413: ("request_too_large", "Request exceeds the maximum size"),
    429: ("rate_limit_error", "This request would exceed your account's rate limit. Please try again later."),
    500: ("api_error", "Internal server error"),
    504: ("timeout_error", "Request timed out"),
    529: ("overloaded_error", "Overloaded"),
}

ERROR_EVENT = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def render(reply: Reply, context: RenderContext) -> JsonObject:
    ending = reply.ending
    # The API sends no empty text block, and would refuse to take one back.
    parts = [part for part in reply.parts if part.kind != "text" or part.value != ""]
    return {
        "model": context.conversation.model,
        "id": context.ids.letters("msg_01", 22),
        "type": "message",
        "role": "assistant",
        "content": [_as_written(part, _block(part, reply, context)) for part in parts],
        "stop_reason": ending,
        "stop_sequence": _first_stop_sequence(context.conversation.body) if ending == "stop_sequence" else None,
        "stop_details": _refusal_details(reply) if ending == "refusal" else None,
        "usage": write_usage(context.usage, context.long_lived) | _billed_for(reply, context.conversation),
    }


def _billed_for(reply: Reply, conversation: Conversation) -> JsonObject:
    """Return the keys of usage that bear on a call's price, apart from its tokens."""
    keys = {key: conversation.body[key] for key in ("speed", "inference_geo") if conversation.body.get(key)}
    if conversation.context.in_batch:
        keys["service_tier"] = "batch"
    if used := [part.raw.get("name") for part in reply.parts if part.raw.get("type") == "server_tool_use"]:
        keys["server_tool_use"] = {f"{tool}_requests": used.count(tool) for tool in ("web_search", "web_fetch")}
    return keys


def _first_stop_sequence(request: JsonObject) -> Any:
    sequences = as_list(request.get("stop_sequences"))
    return sequences[0] if sequences else None


def _refusal_details(reply: Reply) -> JsonObject:
    explanation = next((part.text for part in reply.parts if part.kind == "refusal"), None)
    return {"type": "refusal", "category": None, "explanation": explanation}


def _as_written(part: Part, block: JsonObject) -> JsonObject:
    """Add the other keys of a block that the script has in this API's own form."""
    return block | part.raw if part.raw.get("type") == block.get("type") else block


def _block(part: Part, reply: Reply, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text" | "refusal":
            return {"type": "text", "text": part.value}
        case "thinking":
            omitted = as_object(context.conversation.body.get("thinking")).get("display") == "omitted"
            return {
                "type": "thinking",
                "thinking": "" if omitted else part.value,
                "signature": context.ids.letters("Er", 182),
            }
        case "tool_use":
            return _call(part, reply, context)
    return part.raw


def _call(call: Part, reply: Reply, context: RenderContext) -> JsonObject:
    tool = context.conversation.tool_for(call)
    block = {
        "type": "tool_use",
        "id": call.id or context.ids.letters("toolu_01", 22),
        "name": tool.name,
        "input": CutInput(call.object_input, call.value) if reply.is_cut(call) else call.object_input,
        "caller": {"type": "direct"},
    }
    if tool.namespace:
        block["toolset_name"] = tool.namespace
    return block


def write_usage(counts: Usage, long_lived: int = 0) -> JsonObject:
    return {
        "input_tokens": counts.input_tokens,
        "cache_creation_input_tokens": counts.cache_creation_input_tokens,
        "cache_read_input_tokens": counts.cache_read_input_tokens,
        "cache_creation": {
            "ephemeral_5m_input_tokens": counts.cache_creation_input_tokens - long_lived,
            "ephemeral_1h_input_tokens": long_lived,
        },
        "output_tokens": counts.output_tokens,
        "service_tier": "standard",
    }


def output(response: JsonObject) -> list[JsonObject]:
    return [{"role": "assistant", "content": as_list(response.get("content"))}]


def stop_reason(response: JsonObject) -> str:
    return as_text(response.get("stop_reason"))


def read_usage(response: JsonObject) -> Usage:
    counts = as_object(response.get("usage"))
    return Usage(*[as_count(counts.get(name)) for name in Usage.__struct_fields__])


def hour_cache_writes(response: JsonObject) -> int:
    by_lifetime = as_object(as_object(response.get("usage")).get("cache_creation"))
    return as_count(by_lifetime.get("ephemeral_1h_input_tokens"))


def slots(response: JsonObject) -> Iterator[Slot]:
    for block in objects(response.get("content")):
        match block:
            case {"type": "text", "text": str()}:
                yield Slot("text", {"value": (block, "text")})
            case {"type": "thinking", "thinking": str()}:
                yield Slot("thinking", {"value": (block, "thinking")})
            case {"type": "tool_use", "id": str(), "name": str(), "input": dict()}:
                yield Slot("tool_use", {"id": (block, "id"), "name": (block, "name"), "value": (block, "input")})


def complete_error(error: ApiError, model: str) -> ApiError:
    """Fill in the type and message that an error leaves out, with those usual for its status."""
    other = _BY_STATUS[500] if error.status >= 500 else ("invalid_request_error", "Invalid request")
    kind, message = _BY_STATUS.get(error.status, other)
    return replace(error, type=error.type or kind, message=error.message or message.format(model=model))


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"prompt is too long: {tokens} tokens > {window} maximum")


def error_body(error: ApiError, request_id: str) -> JsonObject:
    usual_type = "not_found_error" if error.status == 404 else "invalid_request_error"
    inner: JsonObject = {"type": error.type or usual_type, "message": error.message}
    if error.code:
        inner["details"] = {"error_code": error.code}
    if error.details:
        inner["details"] = inner.get("details", {}) | error.details
    return {"type": "error", "error": inner, "request_id": request_id}
