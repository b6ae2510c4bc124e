"""Slice a Messages response into its events."""

from looptape.mock_server.wire import forms
from looptape.mock_server.wire.events import Event, slice_input, slice_words
from looptape.mock_server.wire.json_values import JsonObject, as_list, as_object, objects, without

PING = {"type": "ping"}

_KNOWN_AT_THE_END = ("stop_reason", "stop_sequence", "stop_details", "container")
_ONLY_AT_THE_START = ("cache_creation", "service_tier", "inference_geo", "speed")


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    usage = as_object(response.get("usage"))
    ending = {key: response[key] for key in _KNOWN_AT_THE_END if key in response}
    start = {**response, **dict.fromkeys(ending), "content": [], "usage": {**usage, "output_tokens": 1}}
    events: list[Event] = [{"type": "message_start", "message": start}]
    for index, block in enumerate(objects(response.get("content"))):
        opening, deltas = _slice(block)
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        if index == 0:
            events.append(PING)
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": ending, "usage": without(usage, *_ONLY_AT_THE_START)})
    events.append({"type": "message_stop"})
    return events


def _slice(block: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """Return a block as it is opened, and the deltas that complete it."""
    match block:
        case {"type": "text", "text": str(text)}:
            cited = [{"type": "citations_delta", "citation": one} for one in as_list(block.get("citations"))]
            opening = {**block, "text": ""}
            if cited:
                opening["citations"] = []
            return opening, [*cited, {"type": "text_delta", "text": slice_words(text)}]
        case {"type": "thinking", "thinking": str(text), "signature": signature}:
            thought = {"type": "thinking_delta", "thinking": slice_words(text)}
            signed = {"type": "signature_delta", "signature": signature}
            return {**block, "thinking": "", "signature": ""}, [thought, signed]
        case {"type": "tool_use" | "server_tool_use" | "mcp_tool_use", "input": dict(given)}:
            parts = ["", slice_input(given)]
            return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]
    return block, []


def _usage_once(events: list[Event]) -> list[Event]:
    """Give the input tokens only at the start."""
    result: list[Event] = []
    for event in events:
        if isinstance(event, dict) and event["type"] == "message_delta":
            event = {**event, "usage": {"output_tokens": event["usage"].get("output_tokens", 0)}}
        result.append(event)
    return result


FORMS: dict[str, forms.Form] = {
    "one-delta": forms.one_delta,
    "tiny-deltas": forms.tiny_deltas,
    "usage-once": _usage_once,
    "keep-alives": forms.keep_alives(PING),
}
