"""How the models on Bedrock count tokens, and what they cache up to each cache point."""

import math
import re
from typing import Any

from _looptape_server.model.cache import Caching, Marker, Prompt
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.estimator import Estimator
from _looptape_server.model.images import read_header
from _looptape_server.providers.bedrock.token_weights import WEIGHTS
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text, encode

_FAMILY = re.compile(
    r"(?:[a-z-]+\.)?(?:anthropic\.(claude)|amazon\.(nova)|meta\.(llama)|mistral\.(pixtral)|(cohere|ai21|writer|deepseek)\.)"
)

_PIXELS_A_TOKEN = 750
_MOST_TOKENS = 1600
"""Of an image. An attachment whose size cannot be seen counts as many."""

_LOOK_BACK = 20


def family(model: str) -> str:
    """Return a name such as `claude`, `nova` or `llama`. Empty if it is not known."""
    found = _FAMILY.match(model.rpartition("/")[2])  # An ARN may end in the model's name.
    return found[found.lastindex or 0] if found else ""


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


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request into a segment for each tool and block. None if it has no cache point."""
    body = conversation.body
    tools = as_list(as_object(body.get("toolConfig")).get("tools"))
    blocks: list[tuple[JsonPath, Any]] = [(("toolConfig", "tools", n), tool) for n, tool in enumerate(tools)]
    blocks += [(("system", n), block) for n, block in enumerate(as_list(body.get("system")))]
    blocks += [(part.at, part.raw) for part in conversation.blocks]
    if not any("cachePoint" in as_object(block) for _, block in blocks):
        return None

    cut = Prompt(minimum=facts(conversation.model).cache_minimum)
    cut.add_setting(("model",), encode(conversation.model))
    for at, block in blocks:
        if "cachePoint" in as_object(block):
            last = len(cut.segments) - 1
            long_lived = as_object(block["cachePoint"]).get("ttl") == "1h"
            cut.markers.append(Marker(last, max(last + 1 - _LOOK_BACK, 0), long_lived=long_lived))
        else:
            cut.add(at, encode(block))
    return cut


CACHING = Caching(
    prompt=prompt,
    how_to_enable='Bedrock caches only up to a cache point. Add the block `{"cachePoint": {"type": "default"}}` '
    "after the last one that stays the same.",
)
