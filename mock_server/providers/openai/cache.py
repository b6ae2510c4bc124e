"""OpenAI's prompt cache: any prefix in steps of 128 tokens, and from gpt-5.6 on a prefix up to a breakpoint."""

import re

from looptape.mock_server.model.cache import Caching, Marker, Prompt
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.providers.normalize import drop_noise, normalize_content
from looptape.mock_server.wire.json_values import as_object, canonical, encode, objects, without

_MINIMUM = 1024
_STEP = 128
_MAX_WRITES = 4
_BREAKPOINT = "prompt_cache_breakpoint"
_NO_CACHE = re.compile(r"gpt-3|gpt-4(-|$)")
_HAS_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")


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
        cut.segments += map(canonical, conversation.items)
        return cut
    _add_items(cut, conversation)
    if as_object(body.get("prompt_cache_options")).get("mode") != "explicit":
        cut.markers.append(Marker(len(cut.segments) - 1, implicit=True))
    del cut.markers[:-_MAX_WRITES]
    return cut if cut.markers else None


def _add_items(cut: Prompt, conversation: Conversation) -> None:
    """Add a segment for each block of content, since any may have a breakpoint."""
    for path, item in zip(conversation.item_paths, map(as_object, conversation.items), strict=True):
        key = "output" if "output" in item else "content"
        rest = without(item, key)
        blocks = objects(item.get(key))
        if not blocks:
            cut.add(path, canonical((rest, item.get(key))))
        for index, block in enumerate(blocks):
            cut.add((*path, key, index), canonical((rest, normalize_content([drop_noise(block, _BREAKPOINT)]))))
            if block.get(_BREAKPOINT):
                cut.markers.append(Marker(len(cut.segments) - 1))


CACHING = Caching(
    prompt=prompt,
    how_to_enable="OpenAI caches from gpt-4o on. If `prompt_cache_options.mode` is `explicit`, add "
    '`"prompt_cache_breakpoint": {"mode": "explicit"}` to the last block that stays the same.',
)
