"""Read a generateContent response, whoever made it. Only its first candidate counts."""

from collections.abc import Iterator

from looptape.mock_server.model.reply import Usage
from looptape.mock_server.providers.interface import Slot
from looptape.mock_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_BLOCKED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "IMAGE_SAFETY")


def parts_of(candidate: JsonObject) -> list[JsonObject]:
    return objects(as_object(candidate.get("content")).get("parts"))


def _first(response: JsonObject) -> JsonObject:
    return next(iter(objects(response.get("candidates"))), {})


def is_blocked(response: JsonObject) -> bool:
    """True if the prompt itself was blocked, so that there is no candidate."""
    return bool(as_object(response.get("promptFeedback")).get("blockReason"))


def output(response: JsonObject) -> list[JsonObject]:
    parts = parts_of(_first(response))
    return [{"parts": parts, "role": "model"}] if parts else []


def stop_reason(response: JsonObject) -> str:
    candidate = _first(response)
    reason = as_text(candidate.get("finishReason"))
    if reason in _BLOCKED or is_blocked(response):
        return "refusal"
    if reason == "STOP":
        return "tool_use" if any("functionCall" in part for part in parts_of(candidate)) else "end_turn"
    return reason.lower()


def usage(response: JsonObject) -> Usage:
    counts = as_object(response.get("usageMetadata"))
    cached = as_count(counts.get("cachedContentTokenCount"))
    read = as_count(counts.get("promptTokenCount")) + as_count(counts.get("toolUsePromptTokenCount"))
    written = as_count(counts.get("candidatesTokenCount")) + as_count(counts.get("thoughtsTokenCount"))
    return Usage(read - cached, written, cached)


def slots(response: JsonObject) -> Iterator[Slot]:
    for part in parts_of(_first(response)):
        match part:
            case {"text": str()}:
                yield Slot("thinking" if part.get("thought") else "text", {"value": (part, "text")})
            case {"functionCall": {"name": str(), "args": dict()} as call}:
                fields = {"name": (call, "name"), "value": (call, "args")}
                if isinstance(call.get("id"), str):
                    fields["id"] = (call, "id")
                yield Slot("tool_use", fields)
