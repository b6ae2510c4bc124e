"""Content that is no plain text, such as an image or a document, in terms that no provider owns."""

from collections.abc import Callable

from msgspec import Struct

from _looptape_server.model.conversation import Part
from _looptape_server.wire.json_values import JsonObject, as_text, objects


class Block(Struct, frozen=True):
    """One piece of content, described for a reader."""

    kind: str
    """`text`, `image`, `document`, `audio`, `video`, or else the API's own word for it."""
    media_type: str = ""
    name: str = ""
    data: str = ""
    """Its bytes in base64, if it carries them."""
    text: str = ""
    source: str = ""
    """The URL or the file id that stands in for its bytes."""
    fields: JsonObject | None = None
    """Its JSON, if it is of no kind that looptape knows."""


def plain_block(raw: JsonObject) -> Block:
    """Describe a block by its `type` alone."""
    if isinstance(raw.get("text"), str):
        return Block("text", text=raw["text"])
    return Block(as_text(raw.get("type")), fields=raw)


def blocks_of(part: Part, describe: Callable[[JsonObject], Block] = plain_block) -> list[Block]:
    """Describe a part of the kind `other`, or the content of a result that is a list of typed blocks."""
    if part.kind == "other":
        return [describe(part.raw)]
    members = objects(part.value)
    if all("type" in member for member in members):
        return [describe(member) for member in members]
    return []
