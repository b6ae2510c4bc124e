"""How Gemini counts tokens, and its implicit cache: any prefix of an earlier prompt, from a minimum length on."""

import math

from _looptape_server.model.cache import Caching, Prompt
from _looptape_server.model.conversation import Conversation, Stretch
from _looptape_server.model.estimator import Estimator
from _looptape_server.model.images import read_header
from _looptape_server.providers.google.models import facts
from _looptape_server.providers.google.normalize import normalize
from _looptape_server.providers.google.token_weights import WEIGHTS
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, canonical, encode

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


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request into segments. None if the model has no implicit cache."""
    minimum = facts(conversation.model).cache_minimum
    if minimum is None:
        return None
    cut = Prompt(minimum=minimum)
    cut.add_setting(("model",), encode(conversation.model))
    if conversation.system:
        cut.add(conversation.system_path, encode(conversation.system))
    for index, tool in enumerate(as_list(conversation.tool_definitions)):
        cut.add(("tools", index), encode(tool))
    cut.paths += conversation.item_paths
    cut.segments += conversation.gather(_segments)
    return cut


def _segments(stretch: Stretch) -> list[bytes]:
    return [canonical(normalize(content)) for content in stretch.items]


CACHING = Caching(prompt=prompt, how_to_enable="Gemini caches unasked from version 2.5 on.")
