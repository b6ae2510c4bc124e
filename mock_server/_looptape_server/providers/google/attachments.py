"""The tokens of a part that is no text: an image, a document, a recording, or a step of a built-in tool."""

import math
import re

from _looptape_server.model.images import read_header
from _looptape_server.providers.google.models import Model
from _looptape_server.providers.google.normalize import decoded
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_object, as_text

_SMALL_SIDE = 384
_TOKENS_A_TILE = 258
"""Before Gemini 3, a page or a whole image counts as one tile."""
_TOKENS_AN_IMAGE = 1100
"""From Gemini 3 on, whatever the image's size."""
_TOKENS_A_PAGE = 525
_PAGE = re.compile(rb"/Type\s*/Page\b")
_TOKENS_A_SECOND = 25
_OLDER_TOKENS_A_SECOND = 32
_SECONDS_A_LINK = 4
"""For linked audio, whose length cannot be seen. Tests use short clips."""
_AUDIO_BYTES_A_SECOND = 16_000
"""At 128 kbit/s. Only a WAV file is asked for its own rate."""


def attachment_tokens(model: Model, part: JsonObject, *, as_image: bool = False) -> int | None:
    """Count a part, or return None if it is read as text. A video, or a file of no known type, counts as an image.

    With `as_image`, so does each page of a document.
    """
    if "toolCall" in part or "toolResponse" in part:  # Their tokens are reported apart from the prompt's.
        return 0
    file = as_object(part.get("inlineData") or part.get("fileData"))
    if not file:
        return None
    media_type, data = as_text(file.get("mimeType")), as_text(file.get("data"))
    is_tiled = (model.generation or 3) < 3
    if media_type == "application/pdf":
        pages = len(_PAGE.findall(decoded(data) or b"")) or 1
        return pages * (_TOKENS_A_TILE if is_tiled else _TOKENS_AN_IMAGE if as_image else _TOKENS_A_PAGE)
    if data and media_type.startswith("text/"):
        return tokens.estimate((decoded(data) or b"").decode(errors="replace"))
    if media_type.startswith("audio/"):
        return math.ceil(_seconds(data) * (_OLDER_TOKENS_A_SECOND if is_tiled else _TOKENS_A_SECOND))
    if not is_tiled:
        return _TOKENS_AN_IMAGE
    return _TOKENS_A_TILE * (1 + (_crops(data) if model.crops_images else 0))


def _crops(data: str) -> int:
    """Return how many square tiles an image is cut into. Their side is two thirds of its shorter one, within limits."""
    image = read_header(data.replace("-", "+").replace("_", "/"))
    if not image or max(image.width, image.height) <= _SMALL_SIDE:
        return 0
    side = min(max(min(image.width, image.height) / 1.5, _SMALL_SIDE / 2), 2 * _SMALL_SIDE)
    return math.ceil(image.width / side) * math.ceil(image.height / side)


def _seconds(data: str) -> float:
    if not data:
        return _SECONDS_A_LINK
    header = decoded(data[:44]) or b""
    rate = int.from_bytes(header[28:32], "little") if header.startswith(b"RIFF") else 0
    return len(data) * 3 / 4 / (rate or _AUDIO_BYTES_A_SECOND)
