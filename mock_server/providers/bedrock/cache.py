"""Bedrock's prompt cache: tools, then the system prompt, then messages, each up to a `cachePoint`."""

from typing import Any

from looptape.mock_server.model.cache import Caching, Marker, Prompt
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.providers.claude import facts
from looptape.mock_server.wire.json_values import JsonPath, as_list, as_object, encode

_LOOK_BACK = 20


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
