"""Read a Messages response, whoever made it."""

from collections.abc import Iterator

from looptape.mock_server.model.reply import Usage
from looptape.mock_server.providers.interface import Slot
from looptape.mock_server.wire.json_values import JsonObject, as_count, as_list, as_object, as_text, objects


def output(response: JsonObject) -> list[JsonObject]:
    return [{"role": "assistant", "content": as_list(response.get("content"))}]


def stop_reason(response: JsonObject) -> str:
    return as_text(response.get("stop_reason"))


def usage(response: JsonObject) -> Usage:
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
