"""Slice a message into its events, and put them together again."""

from collections import defaultdict

from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import CUT_SHORT
from _looptape_server.wire import forms
from _looptape_server.wire.events import Event, slice_input, slice_words
from _looptape_server.wire.json_values import (
    JsonObject,
    as_list,
    as_object,
    as_text,
    copy,
    decode_or,
    objects,
    without,
)

PING = {"type": "ping"}

_KNOWN_AT_THE_END = ("stop_reason", "stop_sequence", "stop_details", "container")
_ONLY_AT_THE_START = ("cache_creation", "service_tier", "inference_geo", "speed")

_Pieces = dict[str, list[str]]
"""The text that has come for one block, by the key that it goes to."""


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


def ends_stream(event: Event) -> bool:
    return isinstance(event, dict) and event.get("type") in ("message_stop", "error")


def fold(events: list[Event]) -> JsonObject | None:
    """Return the message that the events spell out. None if the stream is unfinished or broken."""
    message: JsonObject = {}
    blocks: dict[int, JsonObject] = {}
    pieces: defaultdict[int, _Pieces] = defaultdict(dict)
    for event in objects(copy(events)):
        match event:
            case {"type": "message_start", "message": dict(message)}:
                blocks = dict(enumerate(objects(message.get("content"))))
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                blocks[index] = block
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)} if index in blocks:
                _apply_delta(delta, blocks[index], pieces[index])
            case {"type": "message_delta", "delta": dict(delta)}:
                counts = {key: value for key, value in as_object(event.get("usage")).items() if value is not None}
                message.update(delta, usage={**as_object(message.get("usage")), **counts})
                message.update(without(event, "type", "delta", "usage"))
            case {"type": "message_stop"} if message:
                return _finish(message, blocks, pieces)
    return None


def _apply_delta(delta: JsonObject, block: JsonObject, pieces: _Pieces) -> None:
    match delta:
        case {"type": "text_delta", "text": str(piece)}:
            pieces.setdefault("text", []).append(piece)
        case {"type": "thinking_delta", "thinking": str(piece)}:
            pieces.setdefault("thinking", []).append(piece)
        case {"type": "input_json_delta", "partial_json": str(piece)}:
            pieces.setdefault("input", []).append(piece)
        case {"type": "citations_delta", "citation": citation}:
            block["citations"] = [*as_list(block.get("citations")), citation]
        case _:
            block.update(without(delta, "type"))


def _finish(message: JsonObject, blocks: dict[int, JsonObject], pieces: dict[int, _Pieces]) -> JsonObject | None:
    """Join each block's pieces into it. None if a block is gone, or a whole call's input is not JSON."""
    for index, by_key in pieces.items():
        for key, texts in by_key.items():
            if index not in blocks:
                return None
            block = blocks[index]
            text = "".join(texts)
            if key != "input":
                block[key] = as_text(block.get(key)) + text
            elif text and message.get("stop_reason") in CUT_SHORT:
                block[key] = Part("tool_use", text).object_input
            elif text:
                block[key] = decode_or(text, None)
                if block[key] is None:
                    return None
    return {**message, "content": list(blocks.values())}
