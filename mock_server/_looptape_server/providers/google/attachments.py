"""The tokens of a part that is no text: an image, a document, a recording, or a step of a built-in tool."""

import math
import re

from _looptape_server.model.images import read_header
from _looptape_server.providers.google.models import Model
from _looptape_server.providers.google.normalize import decoded
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_object, as_text

_TILE = 768
_TOKENS_A_TILE = 258
"""Before Gemini 3, a page counts as one tile."""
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


def attachment_tokens(model: Model, part: JsonObject) -> int | None:
    """Count a part, or return None if it is read as text. A video, or a file of no known type, counts as an image."""
    if "toolCall" in part or "toolResponse" in part:  # Their tokens are reported apart from the prompt's.
        return 0
    file = as_object(part.get("inlineData") or part.get("fileData"))
    if not file:
        return None
    media_type, data = as_text(file.get("mimeType")), as_text(file.get("data"))
    is_tiled = (model.generation or 3) < 3
    if media_type == "application/pdf":
        pages = len(_PAGE.findall(decoded(data) or b"")) or 1
        return pages * (_TOKENS_A_TILE if is_tiled else _TOKENS_A_PAGE)
    if data and media_type.startswith("text/"):
        return tokens.estimate((decoded(data) or b"").decode(errors="replace"))
    if media_type.startswith("audio/"):
        return math.ceil(_seconds(data) * (_OLDER_TOKENS_A_SECOND if is_tiled else _TOKENS_A_SECOND))
    if not is_tiled:
        return _TOKENS_AN_IMAGE
    image = read_header(data.replace("-", "+").replace("_", "/"))
    tiles = math.ceil(image.width / _TILE) * math.ceil(image.height / _TILE) if image else 1
    return tiles * _TOKENS_A_TILE


def _seconds(data: str) -> float:
    if not data:
        return _SECONDS_A_LINK
    header = decoded(data[:44]) or b""
    rate = int.from_bytes(header[28:32], "little") if header.startswith(b"RIFF") else 0
    return len(data) * 3 / 4 / (rate or _AUDIO_BYTES_A_SECOND)
