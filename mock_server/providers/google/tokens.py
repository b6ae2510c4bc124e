"""How Gemini models count tokens."""

import math

from looptape.mock_server.model.estimator import Estimator
from looptape.mock_server.model.images import read_header
from looptape.mock_server.providers.google.models import facts
from looptape.mock_server.providers.google.token_weights import WEIGHTS
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text

_TILE = 768
_TOKENS_A_TILE = 258
_TOKENS_AN_IMAGE = 1120
"""From Gemini 3 on, whatever the image's size."""


def estimator(model: str) -> Estimator:
    if (facts(model).generation or 3) < 3:
        return Estimator("gemini-2", WEIGHTS["gemini-2"], _tiled)
    return Estimator("gemini-3", WEIGHTS["gemini-3"], _flat)


def _flat(part: JsonObject) -> int | None:
    """Count an attachment. One that is no image counts as one, since its length cannot be seen."""
    return _TOKENS_AN_IMAGE if "inlineData" in part or "fileData" in part else None


def _tiled(part: JsonObject) -> int | None:
    if _flat(part) is None:
        return None
    data = as_text(as_object(part.get("inlineData")).get("data"))
    image = read_header(data.replace("-", "+").replace("_", "/"))
    tiles = math.ceil(image.width / _TILE) * math.ceil(image.height / _TILE) if image else 1
    return tiles * _TOKENS_A_TILE
