"""Write a Converse response or an error, and read a response, whoever made it."""

from collections.abc import Iterator

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import ApiError, Reply, Usage
from _looptape_server.providers import aws
from _looptape_server.providers.bedrock.models import Model, model_of
from _looptape_server.providers.bedrock.service_model import SHAPES
from _looptape_server.providers.bedrock.usage import has_cache_point
from _looptape_server.providers.interface import RenderContext, Slot
from _looptape_server.wire.events import CutInput
from _looptape_server.wire.json_values import JsonObject, as_count, as_list, as_object, as_text, objects

STOP_REASONS = {
    "guardrail_intervened": "refusal",
    "content_filtered": "refusal",
    "malformed_model_output": "end_turn",
    "malformed_tool_use": "end_turn",
}
"""Those that only Converse has, each with what it becomes on the other APIs."""

_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_ECHOED = ("performanceConfig", "serviceTier")


def render(reply: Reply, context: RenderContext) -> JsonObject:
    conversation = context.conversation
    model = model_of(conversation.model)
    content = [_block(part, reply, context) for part in reply.parts if _is_sent(part, model)]
    usage = write_usage(context.usage, context.long_lived)
    if _reports_cache(conversation, model):
        usage |= {key: usage.get(key, 0) for key in _COUNTS}
    response: JsonObject = {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": _write_stop_reason(reply),
        "usage": usage,
        "metrics": {"latencyMs": round(reply.delay * 1000)},
    }
    if fields := _requested_fields(reply, conversation, model):
        response["additionalModelResponseFields"] = fields
    return response | {key: conversation.body[key] for key in _ECHOED if conversation.body.get(key)}


def _write_stop_reason(reply: Reply) -> str:
    if reply.own_stop_reason in STOP_REASONS:
        return reply.own_stop_reason
    if reply.ending == "refusal":
        return "content_filtered"
    return reply.ending if reply.ending in SHAPES["StopReason"].enum else "end_turn"


def _reports_cache(conversation: Conversation, model: Model) -> bool:
    """True if the counts of the cache are sent even when they are 0. Unasked, Claude does so, but not in a stream."""
    is_recent_claude = model.is_claude and model.thinks != "never"  # From 3.7 on.
    return (is_recent_claude and not conversation.stream) or has_cache_point(conversation)


def _requested_fields(reply: Reply, conversation: Conversation, model: Model) -> JsonObject:
    """Return what the request asks for of Claude's own response. A path that leads nowhere is ignored."""
    paths = as_list(conversation.body.get("additionalModelResponseFieldPaths"))
    if not paths or not model.may_be_claude:
        return {}
    sequence = next(iter(conversation.stop_sequences), None) if reply.ending == "stop_sequence" else None
    own = {"type": "message", "role": "assistant", "stop_reason": reply.ending, "stop_sequence": sequence}
    return {key: value for key, value in own.items() if f"/{key}" in paths}


def _is_sent(part: Part, model: Model) -> bool:
    """False for what the API would refuse to take back: empty text, another API's block, or impossible thinking."""
    if part.kind == "other":
        return "type" not in part.raw
    if part.kind == "thinking":
        return model.thinks != "never"
    return part.kind != "text" or part.value != ""


def _block(part: Part, reply: Reply, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text" | "refusal":
            return {"text": part.value}
        case "thinking":
            reasoning = {"text": part.value}
            if model_of(context.conversation.model).may_be_claude:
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


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"{aws.TOO_LONG} It has {tokens} tokens, and the maximum is {window}.")
