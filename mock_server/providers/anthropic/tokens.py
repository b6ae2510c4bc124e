"""How Claude models count tokens."""

import math
import re

from looptape.mock_server.model.estimator import Estimator, Weights
from looptape.mock_server.model.images import read_header
from looptape.mock_server.providers.anthropic.token_weights import WEIGHTS
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text

_FAMILIES = {
    "claude-4": re.compile(r"claude-(3|4-|(sonnet|opus)-4(-[01]\b|[-@]\d{8}|$))"),
    "claude-4.7": re.compile(r"claude-(\w+-(4-[7-9]|[5-9])\b|mythos)"),
}
"""They differ in their tokenizer, or in their hidden prompt for tools."""
_USUAL_FAMILY = "claude-4.5"

_PIXELS_A_TOKEN = 750
_LONGEST_SIDE = 1568
_MOST_IMAGE_TOKENS = 1600
"""A larger image is scaled down. One whose size cannot be seen is taken to be large."""


def estimator(model: str) -> Estimator:
    """Return the estimator for the model with this name."""
    family = next((family for family, names in _FAMILIES.items() if names.search(model)), _USUAL_FAMILY)
    return Estimator(family, WEIGHTS.get(family, Weights()), _image_tokens)


def _image_tokens(block: JsonObject) -> int | None:
    if block.get("type") != "image":
        return None
    image = read_header(as_text(as_object(block.get("source")).get("data")))
    if image is None:
        return _MOST_IMAGE_TOKENS
    scale = _LONGEST_SIDE / max(image.width, image.height, _LONGEST_SIDE)
    return min(math.ceil(image.width * image.height * scale**2 / _PIXELS_A_TOKEN), _MOST_IMAGE_TOKENS)
