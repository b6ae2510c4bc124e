"""How OpenAI's models count tokens, and what they cache: any prefix, or from gpt-5.6 on a prefix up to a breakpoint."""

import math
import re
from functools import partial

from _looptape_server.model.cache import Caching, Marker, Prompt
from _looptape_server.model.conversation import Conversation, Stretch
from _looptape_server.model.estimator import Estimator, Weights
from _looptape_server.model.images import read_header
from _looptape_server.providers.normalize import drop_noise, normalize_content
from _looptape_server.providers.openai.token_weights import WEIGHTS
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_object,
    as_text,
    canonical,
    encode,
    objects,
    without,
)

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

_MINIMUM = 1024
_STEP = 128
_MAX_WRITES = 4
_BREAKPOINT = "prompt_cache_breakpoint"
_NO_CACHE = re.compile(r"gpt-3|gpt-4(-|$)")
_HAS_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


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


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request of either API into segments. None if the model or the request has no use for the cache."""
    if _NO_CACHE.match(conversation.model):
        return None
    body = conversation.body
    cut = Prompt(minimum=_MINIMUM, step=_STEP)
    cut.add_setting(("model",), encode(conversation.model))
    cut.add_setting(("prompt_cache_key",), encode(body.get("prompt_cache_key")))
    for index, tool in enumerate(objects(conversation.tool_definitions)):
        if not tool.get("defer_loading"):
            cut.add(("tools", index), encode(tool))
    if schema := body.get("response_format"):
        cut.add_setting(("response_format",), encode(schema))
    if schema := as_object(body.get("text")).get("format"):
        cut.add_setting(("text", "format"), encode(schema))
    if conversation.system:
        cut.add(conversation.system_path, encode(conversation.system))

    if not _HAS_BREAKPOINTS.match(conversation.model):
        cut.paths += conversation.item_paths
        cut.segments += conversation.gather(_item_segments)
        return cut
    _add_items(cut, conversation)
    if as_object(body.get("prompt_cache_options")).get("mode") != "explicit":
        cut.markers.append(Marker(len(cut.segments) - 1, implicit=True))
    del cut.markers[:-_MAX_WRITES]
    return cut if cut.markers else None


def _item_segments(stretch: Stretch) -> list[bytes]:
    return list(map(canonical, stretch.items))


def _add_items(cut: Prompt, conversation: Conversation) -> None:
    """Add a segment for each block of content, since any may have a breakpoint."""
    for index, inside, segment, is_marked in conversation.gather(_block_segments):
        cut.add((*conversation.item_paths[index], *inside), segment)
        if is_marked:
            cut.markers.append(Marker(len(cut.segments) - 1))


def _block_segments(stretch: Stretch) -> list[tuple[int, JsonPath, bytes, bool]]:
    """Return for each block its item's index, its path in that item, its segment, and whether it has a breakpoint."""
    segments: list[tuple[int, JsonPath, bytes, bool]] = []
    for index, item in enumerate(map(as_object, stretch.items), stretch.start):
        key = "output" if "output" in item else "content"
        rest = without(item, key)
        blocks = objects(item.get(key))
        if not blocks:
            segments.append((index, (), canonical((rest, item.get(key))), False))
        for position, block in enumerate(blocks):
            segment = canonical((rest, normalize_content([drop_noise(block, _BREAKPOINT)])))
            segments.append((index, (key, position), segment, bool(block.get(_BREAKPOINT))))
    return segments


CACHING = Caching(
    prompt=prompt,
    how_to_enable="OpenAI caches from gpt-4o on. If `prompt_cache_options.mode` is `explicit`, add "
    '`"prompt_cache_breakpoint": {"mode": "explicit"}` to the last block that stays the same.',
)
