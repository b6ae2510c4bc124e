"""Read a chat completion, whoever made it. Only its first choice counts as the reply."""

from collections.abc import Iterator

from looptape.mock_server.model.reply import Usage
from looptape.mock_server.providers.interface import Slot
from looptape.mock_server.providers.openai.values import read_usage
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text, objects

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}


def _choice(response: JsonObject) -> JsonObject:
    return next(iter(objects(response.get("choices"))), {})


def _message(response: JsonObject) -> JsonObject:
    return as_object(_choice(response).get("message"))


def output(response: JsonObject) -> list[JsonObject]:
    return [_message(response)]


def stop_reason(response: JsonObject) -> str:
    finish_reason = as_text(_choice(response).get("finish_reason"))
    if finish_reason in _STOP_REASONS:
        return _STOP_REASONS[finish_reason]
    message = _message(response)
    if message.get("refusal"):
        return "refusal"
    return "tool_use" if message.get("tool_calls") or message.get("function_call") else "end_turn"


def usage(response: JsonObject) -> Usage:
    return read_usage(response.get("usage"), "prompt_tokens", "completion_tokens")


def slots(response: JsonObject) -> Iterator[Slot]:
    message = _message(response)
    if isinstance(message.get("content"), str):
        yield Slot("text", {"value": (message, "content")})
    if isinstance(message.get("refusal"), str):
        yield Slot("refusal", {"value": (message, "refusal")})
    match message.get("function_call"):
        case {"name": str(), "arguments": str()}:
            legacy = message["function_call"]
            yield Slot("tool_use", {"name": (legacy, "name"), "value": (legacy, "arguments")})
    for call in objects(message.get("tool_calls")):
        match call:
            case {"id": str(), "function": {"name": str(), "arguments": str()}}:
                function = call["function"]
                yield Slot(
                    "tool_use", {"id": (call, "id"), "name": (function, "name"), "value": (function, "arguments")}
                )
            case {"id": str(), "custom": {"name": str(), "input": str()}}:
                custom = call["custom"]
                yield Slot("tool_use", {"id": (call, "id"), "name": (custom, "name"), "value": (custom, "input")})
