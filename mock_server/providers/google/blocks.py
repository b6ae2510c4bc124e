"""Describe the files and the other parts in a generateContent request."""

from looptape.mock_server.model.blocks import Block
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text, dumps, objects


def blocks(part: Part) -> list[Block]:
    """A result is the tool's own JSON, whatever keys that has, and may bring files beside it."""
    if part.kind == "other":
        return [_describe(part.raw)]
    files = objects(as_object(part.raw.get("functionResponse")).get("parts"))
    text = dumps(part.value) if isinstance(part.value, list) else part.text
    return [Block("text", text=text), *map(_describe, files)]


def _describe(raw: JsonObject) -> Block:
    file = as_object(raw.get("inlineData") or raw.get("fileData"))
    if not file:
        return Block(next(iter(raw), ""), fields=raw)
    media_type = as_text(file.get("mimeType"))
    family = media_type.partition("/")[0]
    kind = family if family in ("image", "audio", "video") else "document"
    name, data, link = (as_text(file.get(key)) for key in ("displayName", "data", "fileUri"))
    return Block(kind, media_type, name, data, source=link)
