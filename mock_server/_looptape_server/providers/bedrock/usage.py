"""How the models on Bedrock count tokens, and what they cache up to each cache point."""

import base64
import math
from contextlib import suppress

from _looptape_server.model.cache import Caching, Prompt
from _looptape_server.model.conversation import Conversation, Stretch
from _looptape_server.model.estimator import Estimator
from _looptape_server.model.images import read_header
from _looptape_server.providers.anthropic import usage as claudes_usage
from _looptape_server.providers.bedrock import as_messages
from _looptape_server.providers.bedrock.models import model_of
from _looptape_server.providers.bedrock.token_weights import WEIGHTS
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects

_FITTED_ON_ANTHROPIC = ("claude-4", "claude-4.7")
"""Bedrock's traffic has too little of these, so they keep the weights that they have on Messages."""

_TEXT_FORMATS = ("txt", "md", "csv", "html")
_PIXELS_A_TOKEN = 750
_MOST_TOKENS = 1600
"""Of an image. An attachment whose size cannot be seen counts as many."""


def estimator(model: str) -> Estimator:
    claudes = claudes_usage.estimator(model)
    if claudes.family in _FITTED_ON_ANTHROPIC:
        return Estimator(claudes.family, claudes.weights, _attachment_tokens)
    known = model_of(model)
    name = f"bedrock {known.family}"
    if name not in WEIGHTS:
        name = "bedrock"
    weights = WEIGHTS[name]
    return Estimator(name, weights._replace(request=weights.request + known.hidden_prompt), _attachment_tokens)


def tokens_without_old_thinking(conversation: Conversation) -> int:
    """Estimate a request whose model drops the reasoning from before the user's last question."""
    asked = max((turn.start for turn in conversation.turns if turn.role == "user" and not turn.results), default=0)
    dropped = "".join(thought.text for thought in conversation.thoughts if int(thought.at[1]) < asked)
    return max(tokens.input_tokens(conversation) - tokens.estimate(dropped, conversation.estimator), 1)


def _attachment_tokens(block: JsonObject) -> int | None:
    if "cachePoint" in block:
        return 0
    if block.keys().isdisjoint(("image", "document", "video", "audio")):
        return None
    if text := _document_text(as_object(block.get("document"))):
        return tokens.estimate(text)
    image = read_header(as_text(as_object(as_object(block.get("image")).get("source")).get("bytes")))
    return min(math.ceil(image.width * image.height / _PIXELS_A_TOKEN), _MOST_TOKENS) if image else _MOST_TOKENS


def _document_text(document: JsonObject) -> str:
    """Return what a document in one of the formats of plain text says. Empty for any other."""
    source = as_object(document.get("source"))
    if document.get("format") in _TEXT_FORMATS and "bytes" in source:
        with suppress(ValueError):
            return base64.b64decode(as_text(source["bytes"])).decode(errors="replace")
    return as_text(source.get("text"))


def has_cache_point(conversation: Conversation) -> bool:
    body = conversation.body
    blocks = [*objects(as_object(body.get("toolConfig")).get("tools")), *objects(body.get("system"))]
    return any("cachePoint" in block for block in blocks) or bool(conversation.gather(_cache_points))


def _cache_points(stretch: Stretch) -> list[JsonObject]:
    return [part.raw for part in stretch.blocks if "cachePoint" in part.raw]


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request into segments as Claude does, the only model whose cache is described. None if it has no point."""
    translation = as_messages.translation_of(conversation)
    cut = claudes_usage.prompt(translation) if translation else None
    if translation and cut:
        own = [part.at for part in conversation.blocks if "cachePoint" not in part.raw]
        places = dict(zip([part.at for part in translation.blocks], own, strict=True))  # Faster, for the many blocks.
        cut.paths = [places.get(at) or as_messages.place_in_converse(conversation.body, at) for at in cut.paths]
        cut.settings = [as_messages.place_in_converse(conversation.body, at) for at in cut.settings]
    return cut


CACHING = Caching(
    prompt=prompt,
    how_to_enable="Bedrock caches only up to a cache point. On a model that has a cache, such as Claude, add the "
    'block `{"cachePoint": {"type": "default"}}` after the last one that stays the same.',
)
