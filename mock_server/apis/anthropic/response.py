"""Read a Messages response, whoever made it."""

from collections.abc import Iterator

from mock_server.apis.api import Slot
from mock_server.reply import Usage
from mock_server.wire import Object, as_count, as_list, as_object, as_text, objects


def output(response: Object) -> list[Object]:
    return [{"role": "assistant", "content": as_list(response.get("content"))}]


def stop_reason(response: Object) -> str:
    return as_text(response.get("stop_reason"))


def usage(response: Object) -> Usage:
    counts = as_object(response.get("usage"))
    return Usage(*[as_count(counts.get(name)) for name in Usage.__struct_fields__])


def slots(response: Object) -> Iterator[Slot]:
    for block in objects(response.get("content")):
        match block:
            case {"type": "text", "text": str()}:
                yield Slot("text", {"value": (block, "text")})
            case {"type": "thinking", "thinking": str()}:
                yield Slot("thinking", {"value": (block, "thinking")})
            case {"type": "tool_use", "id": str(), "name": str(), "input": dict()}:
                yield Slot("tool_use", {"id": (block, "id"), "name": (block, "name"), "value": (block, "input")})
