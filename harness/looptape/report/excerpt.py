"""The piece of a request around a problem, with the place marked."""

import re
from typing import Any

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.wording import clip, count
from _looptape_server.wire.json_values import JsonPath, as_object, as_text, at_path, dumps, show_path
from looptape.report.transcript import describe

_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[]+)")
_MESSAGES_BEFORE = 2
_MESSAGES_AFTER = 2
_MAX_PARTS = 5


def excerpt(conversation: Conversation, path: str) -> list[str]:
    """Return lines that show the request around `path`, which `>` marks. Empty if the request has nothing there."""
    at = _parse_path(path)
    item_paths = conversation.item_paths
    if at[:2] not in item_paths:
        return _value_lines(conversation.body, at)
    centre = item_paths.index(at[:2])
    shown = range(max(centre - _MESSAGES_BEFORE, 0), min(centre + _MESSAGES_AFTER + 1, len(item_paths)))
    parts = [part for turn in conversation.turns for part in turn.parts]
    place_width = max(len(show_path(item_paths[index])) for index in shown)
    role_width = max(len(_role(conversation.items[index])) for index in shown)

    lines = []
    if shown.start:
        lines.append(f"  ... {count(shown.start, 'message')} ...")
    for index in shown:
        item = conversation.items[index]
        place = show_path(item_paths[index])
        role = _role(item)
        item_parts = [part for part in parts if part.at[:2] == item_paths[index]]
        marked_path = at if index == centre else None
        for is_marked, text in _rows(item, item_parts, marked_path):
            mark = ">" if is_marked else " "
            lines.append(f"{mark} {place:{place_width}}  {role:{role_width}}  {text}")
            place = role = ""  # Only a message's first line has them.
    if later := len(item_paths) - shown.stop:
        lines.append(f"  ... {count(later, 'message')} ...")
    return lines


def _parse_path(path: str) -> JsonPath:
    """Turn `messages[1].content` into `("messages", 1, "content")`."""
    return tuple(int(index) if index else key for index, key in _STEP.findall(path))


def _role(item: Any) -> str:
    """Return a message's role, or its type if it has none."""
    return clip(as_text(as_object(item).get("role")) or as_text(as_object(item).get("type")), 30)


def _rows(item: Any, parts: list[Part], at: JsonPath | None) -> list[tuple[bool, str]]:
    """Return a row for each of a message's parts near `at`: whether to mark it, and its text."""
    if not parts:
        return [(at is not None, clip(dumps(item)))]
    mark = 0
    for index, part in enumerate(parts):
        if at and at[: len(part.at)] == part.at:
            mark = index
    start = max(min(mark - _MAX_PARTS // 2, len(parts) - _MAX_PARTS), 0)
    shown = parts[start : start + _MAX_PARTS]
    rows = [(at is not None and index == mark, describe(part)) for index, part in enumerate(shown, start)]
    if start:
        rows.insert(0, (False, f"... {start:,} more ..."))
    if (later := len(parts) - start - _MAX_PARTS) > 0:
        rows.append((False, f"... {later:,} more ..."))
    return rows


def _value_lines(body: Any, at: JsonPath) -> list[str]:
    """Show the value at a path outside the messages, or else the nearest one that should hold it."""
    for depth in range(len(at), 0, -1):
        try:
            return [f"> {clip(show_path(at[:depth]))}  {clip(dumps(at_path(body, at[:depth])))}"]
        except (LookupError, TypeError):
            continue
    return []
