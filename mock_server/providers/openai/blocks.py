"""Describe the images, files and audio in a request to either of OpenAI's APIs."""

from looptape.mock_server.model.blocks import Block, blocks_of, plain_block
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text


def blocks(part: Part) -> list[Block]:
    if as_object(part.value).get("type") == "computer_screenshot":
        return [_describe(part.value)]
    return blocks_of(part, _describe)


def _describe(raw: JsonObject) -> Block:
    match raw.get("type"):
        case "image_url" | "input_image" | "computer_screenshot":
            image = as_object(raw.get("image_url")) or raw
            return _at_url("image", as_text(image.get("url") or image.get("image_url") or image.get("file_id")))
        case "file" | "input_file":
            file = as_object(raw.get("file")) or raw
            name, data = as_text(file.get("filename")), as_text(file.get("file_data"))
            if data and not data.startswith("data:"):
                return Block("document", name=name, data=data)
            return _at_url("document", data or as_text(file.get("file_url") or file.get("file_id")), name)
        case "input_audio":
            audio = as_object(raw.get("input_audio"))
            return Block("audio", as_text(audio.get("format")), data=as_text(audio.get("data")))
        case "image_generation_call":
            return Block("image", data=as_text(raw.get("result")))
    return plain_block(raw)


def _at_url(kind: str, url: str, name: str = "") -> Block:
    """Describe content that a URL or an id names, or that a data URL holds."""
    head, comma, data = url.partition(";base64,")
    if comma and head.startswith("data:"):
        return Block(kind, head.removeprefix("data:"), name, data)
    return Block(kind, name=name, source=url)
