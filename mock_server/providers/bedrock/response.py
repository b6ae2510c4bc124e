"""Read a Converse response, whoever made it."""

from collections.abc import Iterator

from looptape.mock_server.model.reply import Usage
from looptape.mock_server.providers.interface import Slot
from looptape.mock_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")


def blocks_of(response: JsonObject) -> list[JsonObject]:
    return objects(as_object(as_object(response.get("output")).get("message")).get("content"))


def output(response: JsonObject) -> list[JsonObject]:
    return [{"role": "assistant", "content": blocks_of(response)}]


def stop_reason(response: JsonObject) -> str:
    reason = as_text(response.get("stopReason"))
    return "refusal" if reason in ("content_filtered", "guardrail_intervened") else reason


def usage(response: JsonObject) -> Usage:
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
