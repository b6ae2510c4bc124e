"""Write a Converse response or an error, and read a response, whoever made it."""

from collections.abc import Iterator

from msgspec.structs import replace

from _looptape_server.model.conversation import Part
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import ApiError, Reply, Usage
from _looptape_server.providers.bedrock.usage import family
from _looptape_server.providers.interface import RenderContext, Slot
from _looptape_server.wire.events import CutInput
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_OTHER_NAMES = {"refusal": "content_filtered", "pause_turn": "end_turn"}

_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")

_TOO_LONG = "Input is too long for requested model."
_BY_STATUS = {
    400: ("ValidationException", _TOO_LONG),
    401: ("UnrecognizedClientException", "The security token included in the request is invalid."),
    403: ("AccessDeniedException", "You don't have access to the model with the specified model ID."),
    404: ("ResourceNotFoundException", "Could not resolve the foundation model from the provided model identifier."),
    408: ("ModelTimeoutException", "Model has timed out in processing the request. Try your request again."),
    424: ("ModelErrorException", "The system encountered an unexpected error during processing."),
    429: ("ThrottlingException", "Too many tokens, please wait before trying again."),
    500: ("InternalServerException", "The server encountered an error processing your request."),
    503: ("ServiceUnavailableException", "Bedrock is unable to process your request."),
}
_OVERLOADED_ELSEWHERE = 529

ERROR_EVENT = {"serviceUnavailableException": {"message": _BY_STATUS[503][1]}}


def render(reply: Reply, context: RenderContext) -> JsonObject:
    content = [_block(part, reply, context) for part in reply.parts if _is_sent(part)]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": _OTHER_NAMES.get(reply.ending, reply.ending),
        "usage": write_usage(context.usage, context.long_lived),
        "metrics": {"latencyMs": round(reply.delay * 1000)},
    }


def _is_sent(part: Part) -> bool:
    """False for empty text, which the API would refuse to take back, and for a block of another API."""
    if part.kind == "other":
        return "type" not in part.raw
    return part.kind != "text" or part.value != ""


def _block(part: Part, reply: Reply, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text" | "refusal":
            return {"text": part.value}
        case "thinking":
            reasoning = {"text": part.value}
            if family(context.conversation.model) in ("claude", ""):
                reasoning["signature"] = context.ids.letters("Er", 182)
            return {"reasoningContent": {"reasoningText": reasoning}}
        case "tool_use":
            given = CutInput(part.object_input, part.value) if reply.is_cut(part) else part.object_input
            id = part.id or context.ids.letters("tooluse_", 22)
            return {"toolUse": {"toolUseId": id, "name": part.name, "input": given}}
    return part.raw


def redacted_thinking(ids: Ids) -> JsonObject:
    return {"reasoningContent": {"redactedContent": ids.letters("Em", 182)}}


def write_usage(counts: Usage, long_lived: int = 0) -> JsonObject:
    written: JsonObject = {
        "inputTokens": counts.input_tokens,
        "outputTokens": counts.output_tokens,
        "totalTokens": counts.total_input_tokens + counts.output_tokens,
    }
    if counts.total_input_tokens > counts.input_tokens:
        written["cacheReadInputTokens"] = counts.cache_read_input_tokens
        written["cacheWriteInputTokens"] = counts.cache_creation_input_tokens
    if counts.cache_creation_input_tokens:
        by_lifetime = {"1h": long_lived, "5m": counts.cache_creation_input_tokens - long_lived}
        written["cacheDetails"] = [{"ttl": ttl, "inputTokens": n} for ttl, n in by_lifetime.items() if n]
    return written


def blocks_of(response: JsonObject) -> list[JsonObject]:
    return objects(as_object(as_object(response.get("output")).get("message")).get("content"))


def output(response: JsonObject) -> list[JsonObject]:
    return [{"role": "assistant", "content": blocks_of(response)}]


def stop_reason(response: JsonObject) -> str:
    reason = as_text(response.get("stopReason"))
    return "refusal" if reason in ("content_filtered", "guardrail_intervened") else reason


def read_usage(response: JsonObject) -> Usage:
    counts = as_object(response.get("usage"))
    return Usage(*[as_count(counts.get(name)) for name in _COUNTS])


def hour_cache_writes(response: JsonObject) -> int:
    details = objects(as_object(response.get("usage")).get("cacheDetails"))
    return sum(as_count(one.get("inputTokens")) for one in details if one.get("ttl") == "1h")


def slots(response: JsonObject) -> Iterator[Slot]:
    for block in blocks_of(response):
        match block:
            case {"text": str()}:
                yield Slot("text", {"value": (block, "text")})
            case {"reasoningContent": {"reasoningText": {"text": str()} as reasoning}}:
                yield Slot("thinking", {"value": (reasoning, "text")})
            case {"toolUse": {"type": "server_tool_use"}}:
                continue
            case {"toolUse": {"toolUseId": str(), "name": str(), "input": dict()} as call}:
                yield Slot("tool_use", {"id": (call, "toolUseId"), "name": (call, "name"), "value": (call, "input")})


def _usual(status: int) -> tuple[str, str]:
    return _BY_STATUS.get(status, _BY_STATUS[500] if status >= 500 else ("ValidationException", "Invalid request."))


def complete_error(error: ApiError, model: str) -> ApiError:
    """Fill in the message that an error leaves out. Anthropic's status for an overload becomes Bedrock's."""
    status = 503 if error.status == _OVERLOADED_ELSEWHERE else error.status
    return replace(error, status=status, message=error.message or _usual(status)[1])


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"{_TOO_LONG} It has {tokens} tokens, and the maximum is {window}.")


def error_headers(error: ApiError) -> dict[str, str]:
    """Name the class. A `type` counts only if it is such a name, since any other is meant for another provider."""
    given = error.type or ""
    is_class = given.isascii() and given.isalnum() and given.endswith("Exception")
    return {"x-amzn-errortype": given if is_class else _usual(error.status)[0]}
