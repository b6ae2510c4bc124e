"""Rules on images, and on blocks that belong to another API."""

from collections.abc import Iterator

from msgspec import Struct

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.images import ImageHeader, read_header
from _looptape_server.providers.anthropic.rules.places import at_place
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, as_text, objects

rules: RuleTable = RuleTable()

_MEDIA_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_MANY_IMAGES = 20


class _Image(Struct):
    """An image block, with its place."""

    at: JsonPath
    """The place of the block, or of the tool result that holds it."""
    inside: str
    """How the provider's path goes on from there."""
    source: JsonObject

    @property
    def header(self) -> ImageHeader | None:
        return read_header(as_text(self.source.get("data")))

    def finding(self, key: str, message: str, hint: str = "") -> Finding:
        return at_place(self.at, message, hint, inside=f"{self.inside}.source.{key}")


def _images(conversation: Conversation) -> Iterator[_Image]:
    for block in conversation.blocks:
        if block.kind == "other" and block.raw.get("type") == "image":
            yield _Image(block.at, "image", as_object(block.raw.get("source")))
        elif type(block.value) is list and block.kind == "tool_result":
            for k, inner in enumerate(objects(block.value)):
                if inner.get("type") == "image":
                    yield _Image(block.at, f"tool_result.content.{k}.image", as_object(inner.get("source")))


@rules.reject(
    "anthropic-openai-image-shape",
    THIN,
    "That is OpenAI's shape. Send `{'type': 'image', 'source': {...}}`.",
    needs=(Trait.RICH_BLOCKS,),
)
def openai_image_shape(conversation: Conversation) -> Findings:
    """A block has the type `image_url`."""
    for block in conversation.unchecked.blocks:
        if block.kind == "other" and block.raw.get("type") == "image_url":
            tags = "'document', 'image', 'text', 'thinking', 'tool_result', 'tool_use'"
            message = f"Input tag 'image_url' found using 'type' does not match any of the expected tags: {tags}"
            yield at_place(block.at, message)


@rules.reject(
    "anthropic-image-media-type",
    STRONG,
    "Send a JPEG, PNG, GIF or WebP image, and name its type as `image/jpeg` and so on.",
    needs=(Trait.RICH_BLOCKS,),
)
def image_media_type(conversation: Conversation) -> Findings:
    """A base64 image's `media_type` is not supported, or is not the one in its header."""
    for image in _images(conversation):
        if image.source.get("type") != "base64":
            continue
        declared = image.source.get("media_type")
        if declared is None:
            yield image.finding("base64.media_type", "Field required")
        elif declared not in _MEDIA_TYPES:
            message = "Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'"
            yield image.finding("base64.media_type", message)
        elif (header := image.header) and header.media_type != declared:
            yield image.finding(
                "base64",
                f"The image was specified using the {declared} media type, but the image appears to be a "
                f"{header.media_type} image",
                "Take the media type from the image's bytes, and not from its name.",
            )


@rules.reject("anthropic-image-dimensions", STRONG, "Scale the image down.", needs=(Trait.RICH_BLOCKS,))
def image_dimensions(conversation: Conversation) -> Findings:
    """A base64 image is over 8000 pixels on a side, or over 2000 in a request with more than 20 images."""
    images = list(_images(conversation))
    limit = 8000
    size = "size"
    if len(images) > _MANY_IMAGES:
        limit = 2000
        size = "size for many-image requests"
    for image in images:
        if (header := image.header) and max(header.width, header.height) > limit:
            message = f"At least one of the image dimensions exceed max allowed {size}: {limit} pixels"
            hint = f"The image is {header.width} by {header.height}. Scale it to at most {limit} on a side."
            yield image.finding("base64.data", message, hint)
