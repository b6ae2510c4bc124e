"""How Claude counts tokens, and what it caches: tools, then the system prompt, then messages, each up to a marker."""

import math
import re
from bisect import bisect_left, bisect_right
from typing import Any

from _looptape_server.checks.pairing import other_parts
from _looptape_server.model.cache import Caching, Marker, Prompt
from _looptape_server.model.conversation import Conversation, Part, StoredHistory, Stretch
from _looptape_server.model.estimator import Estimator, Weights
from _looptape_server.model.images import read_header
from _looptape_server.model.reply import Reply
from _looptape_server.providers.anthropic.token_weights import WEIGHTS
from _looptape_server.providers.claude import facts
from _looptape_server.providers.normalize import drop_noise, normalize_content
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

_LOOK_BACK = 20
"""How many positions the API tries from a marker, its own among them."""
_BILLING_HEADER = "x-anthropic-billing-header:"
"""Opens a system block that Claude Code changes on every call, and that is no part of the prompt."""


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


def cache_markers(conversation: Conversation) -> list[tuple[JsonPath, JsonObject]]:
    """Return each `cache_control` with the place of its block, in the order in which the API reads them.

    What a thread holds is left out: its markers were for the turns that sent them.
    """
    stored = conversation.context.stored_history or StoredHistory([])
    markers = []
    for key in ("tools", "system"):
        if key in conversation.body and conversation.body[key] is not stored.settings.get(key):
            markers += _markers_in((key,), conversation.body[key])
    in_messages = conversation.gather(_markers_in_messages)
    first_sent = bisect_left(in_messages, len(stored.items), key=lambda marker: int(marker[0][1]))
    return markers + in_messages[first_sent:]


def _markers_in_messages(stretch: Stretch) -> list[tuple[JsonPath, JsonObject]]:
    markers = []
    for block in stretch.blocks:
        if type(block.value) is list and block.kind == "tool_result":
            markers += _markers_in((*block.at, "content"), block.value)
        if "cache_control" in block.raw and type(block.raw["cache_control"]) is dict:
            markers.append((block.at, block.raw["cache_control"]))
    return markers


def _markers_in(at: JsonPath, members: object) -> list[tuple[JsonPath, JsonObject]]:
    return [
        ((*at, k), member["cache_control"])
        for k, member in enumerate(objects(members))
        if type(member.get("cache_control")) is dict
    ]


def prompt(conversation: Conversation) -> Prompt | None:
    """Cut a request into a segment for each tool, block and setting. None if it has no marker."""
    controls = cache_markers(conversation)
    automatic = as_object(conversation.body.get("cache_control"))
    if not controls and not automatic:
        return None
    cut = Prompt(minimum=facts(conversation.model).cache_minimum)
    cut.add_setting(("model",), encode(conversation.model))
    _add_tools_and_system(cut, conversation)
    _add_message_settings(cut, conversation)
    positions = list(range(len(cut.segments)))
    _add_messages(cut, conversation, positions)

    indexes = {path: index for index, path in enumerate(cut.paths)}
    # A marker inside a tool result counts for the whole result.
    marked = {indexes[at[:4]]: control for at, control in controls if at[:4] in indexes}
    if automatic:
        marked.setdefault(len(cut.segments) - 1, automatic)
    for index, control in sorted(marked.items()):
        reach = bisect_right(positions, positions[index] - _LOOK_BACK)
        cut.markers.append(Marker(index, reach, long_lived=control.get("ttl") == "1h"))
    return cut if cut.markers else None


def _add_tools_and_system(cut: Prompt, conversation: Conversation) -> None:
    """Add the first two levels. Web search, citations and speed change the system prompt, and leave the tools alone."""
    tools = [tool for tool in enumerate(objects(conversation.tool_definitions)) if not tool[1].get("defer_loading")]
    for index, tool in sorted(tools, key=lambda tool: as_text(tool[1].get("type")).startswith("web_search")):
        cut.add(("tools", index), encode(dict(sorted(drop_noise(tool, "cache_control").items()))))
    cites = any(as_object(block.raw.get("citations")).get("enabled") for block in other_parts(conversation))
    cut.add_setting(("citations",), encode(cites))
    cut.add_setting(("speed",), encode(conversation.body.get("speed") or "standard"))
    if isinstance(conversation.system, str):
        cut.add(("system",), encode(conversation.system))
    for index, block in enumerate(objects(conversation.system)):
        if not as_text(block.get("text")).startswith(_BILLING_HEADER):
            cut.add(("system", index), encode(block.get("text")))


def _add_message_settings(cut: Prompt, conversation: Conversation) -> None:
    """Add what invalidates only the messages. A default that is spelled out is no change."""
    body = conversation.body
    output = as_object(body.get("output_config"))
    thinking = without(as_object(body.get("thinking")), "display")
    has_images = any(block.raw.get("type") == "image" for block in other_parts(conversation))
    cut.add_setting(("tool_choice",), canonical(body.get("tool_choice") or {"type": "auto"}))
    cut.add_setting(("thinking",), canonical(thinking or {"type": _default_thinking(conversation.model)}))
    cut.add_setting(("output_config", "effort"), encode(output.get("effort") or "high"))
    cut.add_setting(("output_config", "format"), encode(output.get("format")))
    cut.add_setting(("messages",), encode("with images" if has_images else "without images"))


def _default_thinking(model: str) -> str:
    return "adaptive" if facts(model).thinks_by_default else "disabled"


def _add_messages(cut: Prompt, conversation: Conversation, positions: list[int]) -> None:
    """Add each block, and its position for the look-back, in which a run of calls or of results counts once."""
    thinking_from = _first_turn_with_thinking(conversation)
    segments = iter(conversation.gather(_segments))
    for number, turn in enumerate(conversation.turns):
        last_kind = ""
        for part, segment in zip(turn.parts, segments, strict=False):
            if part.kind == "thinking" and number < thinking_from:
                continue
            cut.add(part.at, segment)
            in_run = part.kind == last_kind and part.kind in ("tool_use", "tool_result")
            positions.append(positions[-1] if in_run else positions[-1] + 1)
            last_kind = part.kind


def _segments(stretch: Stretch) -> list[bytes]:
    return [encode((turn.role, _content(part))) for turn in stretch.turns for part in turn.parts]


def _first_turn_with_thinking(conversation: Conversation) -> int:
    """Older models drop the thinking before the user's last turn that is more than tool results."""
    if not conversation.thoughts or facts(conversation.model).keeps_thinking:
        return 0
    turns = enumerate(conversation.turns)
    return max((i for i, turn in turns if turn.role == "user" and len(turn.parts) > len(turn.results)), default=0)


def _content(part: Part) -> Any:
    """Return what the model reads of a block. The order of keys in a tool's input matters."""
    if part.kind == "text":
        return part.value
    if part.kind == "tool_use":
        return part.id, part.name, part.value
    if part.kind == "tool_result":
        content = part.value
        if type(content) is list:
            content = normalize_content([without(block, "cache_control") for block in objects(content)])
        return part.id, part.error_flag, content
    return dict(sorted(drop_noise(part.raw, "cache_control").items()))


def _prewarm(request: JsonObject) -> Reply | None:
    return Reply(stop_reason="max_tokens", usage={"output_tokens": 0}) if request.get("max_tokens") == 0 else None


CACHING = Caching(
    prompt=prompt,
    prewarm=_prewarm,
    how_to_enable='Anthropic caches only up to a marker. Add `"cache_control": {"type": "ephemeral"}` to the last '
    "block that stays the same, or to the request itself for a marker that follows the conversation.",
)
