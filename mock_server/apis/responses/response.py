"""Read a Responses response, whoever made it."""

from collections.abc import Iterator

from mock_server.apis.api import Slot
from mock_server.apis.openai.values import read_usage
from mock_server.reply import Usage
from mock_server.wire import Object, as_object, objects


def output(response: Object) -> list[Object]:
    return objects(response.get("output"))


def stop_reason(response: Object) -> str:
    if reason := as_object(response.get("incomplete_details")).get("reason"):
        return "refusal" if reason == "content_filter" else "max_tokens"
    kinds = [slot.kind for slot in slots(response)]
    return "refusal" if "refusal" in kinds else "tool_use" if "tool_use" in kinds else "end_turn"


def usage(response: Object) -> Usage:
    return read_usage(response.get("usage"), "input_tokens", "output_tokens")


def slots(response: Object) -> Iterator[Slot]:
    for item in output(response):
        match item:
            case {"type": "function_call", "call_id": str(), "name": str(), "arguments": str()}:
                yield Slot("tool_use", {"id": (item, "call_id"), "name": (item, "name"), "value": (item, "arguments")})
            case {"type": "reasoning", "summary": parts} | {"type": "message", "content": parts}:
                for part in objects(parts):
                    match part:
                        case {"type": "summary_text", "text": str()}:
                            yield Slot("thinking", {"value": (part, "text")})
                        case {"type": "output_text", "text": str()}:
                            yield Slot("text", {"value": (part, "text")})
                        case {"type": "refusal", "refusal": str()}:
                            yield Slot("refusal", {"value": (part, "refusal")})
