"""Describe the images and documents in a Messages request."""

from looptape.mock_server.model.blocks import Block, blocks_of, plain_block
from looptape.mock_server.model.conversation import Part, text_of
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text


def blocks(part: Part) -> list[Block]:
    return blocks_of(part, _describe)


def _describe(raw: JsonObject) -> Block:
    kind, name = as_text(raw.get("type")), as_text(raw.get("title"))
    if kind == "search_result":
        return Block("search result", name=name, text=text_of(raw.get("content")), source=as_text(raw.get("source")))
    if kind not in ("image", "document"):
        return plain_block(raw)
    source = as_object(raw.get("source"))
    media_type = as_text(source.get("media_type"))
    if source.get("type") in ("text", "content"):
        return Block(kind, media_type, name, text=text_of(source.get("data") or source.get("content")))
    link = as_text(source.get("url") or source.get("file_id"))
    return Block(kind, media_type, name, as_text(source.get("data")), source=link)
