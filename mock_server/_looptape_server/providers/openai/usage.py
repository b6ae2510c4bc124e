"""How OpenAI's models count tokens, and what they cache: any prefix, or from gpt-5.6 on a prefix up to a breakpoint."""

import math
import re
from base64 import b64decode
from functools import partial

from msgspec.structs import replace

from _looptape_server.model.cache import Caching, Marker, Prompt
from _looptape_server.model.conversation import Conversation, Stretch
from _looptape_server.model.estimator import Estimator, Weights
from _looptape_server.model.images import read_header
from _looptape_server.model.reply import Reply
from _looptape_server.providers.normalize import drop_noise, normalize_content
from _looptape_server.providers.openai.models import facts
from _looptape_server.providers.openai.token_weights import WEIGHTS
from _looptape_server.providers.openai.values import service_tier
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
_PDF = "data:application/pdf;base64,"
_PDF_PAGE = re.compile(rb"/Type\s*/Page\b")
_TOKENS_A_PAGE = {"openai-chat gpt-4": 220, "openai-chat gpt-5": 950}
_USUAL_PAGE = 500
"""Rough figures from 24 recorded requests, whose pages took from about 10 to about 1,000 tokens."""

_MINIMUM = 1024
_STEP = 128
_LONG_STEP = 2048
_HAS_LONG_STEPS = re.compile(r"gpt-5\.5")
_MAX_WRITES = 4
_BREAKPOINT = "prompt_cache_breakpoint"
_NO_CACHE = re.compile(r"gpt-3|gpt-4(-|$)")
_HAS_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


def estimator(api: str, model: str) -> Estimator:
    """Return the estimator for the model with this name. The two APIs have different hidden prompts."""
    family = f"{api} {'gpt-5' if _REASONING.search(model) else 'gpt-4'}"
    page = _TOKENS_A_PAGE.get(family, _USUAL_PAGE)
    return Estimator(family, WEIGHTS.get(family, Weights()), partial(_image_tokens, model, page))


def _image_tokens(model: str, page_tokens: int, block: JsonObject) -> int | None:
    if block.get("type") in ("file", "input_file"):
        return _pdf_tokens(as_text(as_object(block.get("file", block)).get("file_data")), page_tokens)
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


def _pdf_tokens(url: str, page_tokens: int) -> int | None:
    """Estimate a PDF by its pages. None for another file, and where the pages are compressed out of sight."""
    if not url.startswith(_PDF):
        return None
    try:
        return len(_PDF_PAGE.findall(b64decode(url.removeprefix(_PDF)))) * page_tokens or None
    except ValueError:
        return None


def _tiles(width: int, height: int) -> int:
    """Count the tiles that cover an image, once it is scaled down to the limits of both its sides."""
    shrink = max(1, max(width, height) / _LONG_SIDE, min(width, height) / _SHORT_SIDE)
    return math.ceil(round(width / shrink) / _TILE) * math.ceil(round(height / shrink) / _TILE)


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request of either API into segments. None if the model or the request has no use for the cache."""
    if _NO_CACHE.match(conversation.model):
        return None
    body = conversation.body
    step = _LONG_STEP if _HAS_LONG_STEPS.match(conversation.model) else _STEP
    cut = Prompt(minimum=max(_MINIMUM, step), step=step)
    _add_settings(cut, conversation)
    for index, tool in enumerate(objects(conversation.tool_definitions)):
        if not tool.get("defer_loading"):
            cut.add(("tools", index), encode(tool))
    for path in (("response_format",), ("text", "format")):
        if (schema := _setting(body, path)) and schema != {"type": "text"}:
            cut.add_setting(path, encode(schema))
    if conversation.system:
        cut.add(conversation.system_path, encode(conversation.system))

    if not _HAS_BREAKPOINTS.match(conversation.model):
        cut.paths += conversation.item_paths
        cut.segments += conversation.gather(_item_segments)
        return cut
    _add_items(cut, conversation)
    options = as_object(body.get("prompt_cache_options"))
    if options.get("mode") != "explicit":
        cut.markers.append(Marker(len(cut.segments) - 1, implicit=True))
    cut.markers = [replace(one, long_lived=options.get("ttl") == "12h") for one in cut.markers[-_MAX_WRITES:]]
    return cut if cut.markers else None


def _add_settings(cut: Prompt, conversation: Conversation) -> None:
    """Add what invalidates the whole prompt. A default that is spelled out is no change."""
    body = conversation.body
    is_chat = "messages" in body
    defaults: dict[JsonPath, object] = {
        ("model",): conversation.model,
        ("prompt_cache_key",): None,
        ("reasoning_effort",) if is_chat else ("reasoning", "effort"): facts(conversation.model).default_effort,
        ("verbosity",) if is_chat else ("text", "verbosity"): "medium",
    }
    for path, default in defaults.items():
        cut.add_setting(path, encode(_setting(body, path) or default))
    cut.add_setting(("service_tier",), encode(service_tier(body)))
    is_serial = bool(conversation.tools) and not conversation.tool_choice.parallel
    cut.add_setting(("parallel_tool_calls",), encode(not is_serial))


def _setting(body: JsonObject, path: JsonPath) -> object:
    value: object = body
    for key in path:
        value = as_object(value).get(str(key))
    return value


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


def _prewarm(request: JsonObject) -> Reply | None:
    if "messages" in request or as_object(request.get("prompt_cache_options")).get("prewarm") is not True:
        return None
    return Reply(usage={"output_tokens": 0})


CACHING = Caching(
    prompt=prompt,
    prewarm=_prewarm,
    how_to_enable="OpenAI caches from gpt-4o on. If `prompt_cache_options.mode` is `explicit`, add "
    '`"prompt_cache_breakpoint": {"mode": "explicit"}` to the last block that stays the same.',
)
