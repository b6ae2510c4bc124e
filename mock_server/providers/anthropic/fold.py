"""Put the events of a Messages stream together again."""

from collections import defaultdict

from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.reply import CUT_SHORT
from looptape.mock_server.wire.events import Event
from looptape.mock_server.wire.json_values import (
    JsonObject,
    as_list,
    as_object,
    as_text,
    copy,
    decode_or,
    objects,
    without,
)

_Pieces = dict[str, list[str]]
"""The text that has come for one block, by the key that it goes to."""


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
