"""How the models on Bedrock count tokens."""

import math

from looptape.mock_server.model.estimator import Estimator
from looptape.mock_server.model.images import read_header
from looptape.mock_server.providers.bedrock.models import family
from looptape.mock_server.providers.bedrock.token_weights import WEIGHTS
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text

_PIXELS_A_TOKEN = 750
_MOST_TOKENS = 1600
"""Of an image. An attachment whose size cannot be seen counts as many."""


def estimator(model: str) -> Estimator:
    name = f"bedrock {family(model)}"
    if name not in WEIGHTS:
        name = "bedrock"
    return Estimator(name, WEIGHTS[name], _attachment_tokens)


def _attachment_tokens(block: JsonObject) -> int | None:
    if "cachePoint" in block:
        return 0
    if block.keys().isdisjoint(("image", "document", "video", "audio")):
        return None
    image = read_header(as_text(as_object(as_object(block.get("image")).get("source")).get("bytes")))
    return min(math.ceil(image.width * image.height / _PIXELS_A_TOKEN), _MOST_TOKENS) if image else _MOST_TOKENS
