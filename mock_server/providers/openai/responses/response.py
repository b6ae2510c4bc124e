"""Read a Responses response, whoever made it."""

from collections.abc import Iterator

from looptape.mock_server.model.reply import Usage, implied_stop_reason
from looptape.mock_server.providers.interface import Slot
from looptape.mock_server.providers.openai.responses.tools import CALLS, input_key, is_hosted
from looptape.mock_server.providers.openai.values import read_usage
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text, objects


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


def usage(response: JsonObject) -> Usage:
    return read_usage(response.get("usage"), "input_tokens", "output_tokens")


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
