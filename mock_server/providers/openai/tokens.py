"""How OpenAI's models count tokens."""

import math
import re
from functools import partial

from looptape.mock_server.model.estimator import Estimator, Weights
from looptape.mock_server.model.images import read_header
from looptape.mock_server.providers.openai.token_weights import WEIGHTS
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text

_REASONING = re.compile(r"\b(gpt-[5-9]|o\d)")
_IN_PATCHES = re.compile(r"gpt-(4\.1|5)-(mini|nano)|o4-mini|gpt-5\.[2-9]|gpt-[6-9]")
"""The models that cut an image into patches. The others cut it into tiles."""

_USUAL_SIZE = (1024, 1024)
"""For an image whose size cannot be seen."""
_PATCH = 32
_MOST_PATCHES = 1536
_TOKENS_A_PATCH = 1.2
_TILE = 512
_LONG_SIDE = 2048
_SHORT_SIDE = 768


def estimator(api: str, model: str) -> Estimator:
    """Return the estimator for the model with this name. The two APIs have different hidden prompts."""
    family = f"{api} {'gpt-5' if _REASONING.search(model) else 'gpt-4'}"
    return Estimator(family, WEIGHTS.get(family, Weights()), partial(_image_tokens, model))


def _image_tokens(model: str, block: JsonObject) -> int | None:
    if block.get("type") not in ("image_url", "input_image", "computer_screenshot"):
        return None
    source = as_object(block.get("image_url")) or block
    url = as_text(source.get("url") or source.get("image_url"))
    image = read_header(url.partition(";base64,")[2])
    width, height = (image.width, image.height) if image else _USUAL_SIZE
    if _IN_PATCHES.search(model):
        patches = math.ceil(width / _PATCH) * math.ceil(height / _PATCH)
        return math.ceil(min(patches, _MOST_PATCHES) * _TOKENS_A_PATCH)
    base, each = (2833, 5667) if "gpt-4o-mini" in model else (85, 170)
    return base if source.get("detail") == "low" else base + each * _tiles(width, height)


def _tiles(width: int, height: int) -> int:
    """Count the tiles that cover an image, once it is scaled down to the limits of both its sides."""
    shrink = max(1, max(width, height) / _LONG_SIDE, min(width, height) / _SHORT_SIDE)
    return math.ceil(round(width / shrink) / _TILE) * math.ceil(round(height / shrink) / _TILE)
