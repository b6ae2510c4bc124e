"""Put the events of a Messages stream together again."""

from collections import defaultdict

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


def ends_stream(event: Event) -> bool:
    return isinstance(event, dict) and event.get("type") in ("message_stop", "error")


def fold(events: list[Event]) -> JsonObject | None:
    message: JsonObject = {}
    blocks: dict[int, JsonObject] = {}
    texts: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in objects(copy(events)):
        match event:
            case {"type": "message_start", "message": dict(message)}:
                blocks = dict(enumerate(objects(message.get("content"))))
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                blocks[index] = block
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)} if index in blocks:
                match delta:
                    case {"type": "text_delta", "text": str(piece)}:
                        texts[index, "text"].append(piece)
                    case {"type": "thinking_delta", "thinking": str(piece)}:
                        texts[index, "thinking"].append(piece)
                    case {"type": "input_json_delta", "partial_json": str(piece)}:
                        texts[index, "input"].append(piece)
                    case {"type": "citations_delta", "citation": citation}:
                        blocks[index]["citations"] = [*as_list(blocks[index].get("citations")), citation]
                    case _:
                        blocks[index].update(without(delta, "type"))
            case {"type": "message_delta", "delta": dict(delta)}:
                counts = {key: value for key, value in as_object(event.get("usage")).items() if value is not None}
                message.update(delta, usage={**as_object(message.get("usage")), **counts})
                message.update(without(event, "type", "delta", "usage"))
            case {"type": "message_stop"} if message:
                return _finish(message, blocks, texts)
    return None


def _finish(
    message: JsonObject, blocks: dict[int, JsonObject], texts: dict[tuple[int, str], list[str]]
) -> JsonObject | None:
    for (index, key), parts in texts.items():
        if index not in blocks:
            return None
        block, text = blocks[index], "".join(parts)
        if key != "input":
            block[key] = as_text(block.get(key)) + text
        elif text:
            block[key] = decode_or(text, None)
            if block[key] is None:
                return None
    return {**message, "content": list(blocks.values())}
