"""Describe the files and the other blocks in a Converse request."""

from looptape.mock_server.model.blocks import Block, blocks_of, plain_block
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text, objects

_TEXT_FORMATS = {"txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html"}
_MEDIA_TYPES = {"pdf": "application/pdf", **_TEXT_FORMATS}


def blocks(part: Part) -> list[Block]:
    if "cachePoint" in part.raw:
        return []
    return blocks_of(part, _describe)


def _describe(raw: JsonObject) -> Block:
    if "text" in raw:
        return plain_block(raw)
    kind = next(iter(raw), "")
    if kind not in ("image", "document", "video", "audio"):
        return Block(kind, fields=raw)
    file = as_object(raw[kind])
    source, form = as_object(file.get("source")), as_text(file.get("format"))
    texts = [as_text(piece.get("text")) for piece in [source, *objects(source.get("content"))]]
    return Block(
        kind,
        _MEDIA_TYPES.get(form, form),
        as_text(file.get("name")),
        as_text(source.get("bytes")),
        text="\n".join(filter(None, texts)),
        source=as_text(as_object(source.get("s3Location")).get("uri")),
    )
