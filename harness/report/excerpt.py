"""The piece of a request around a problem, with the place marked."""

import re
from typing import Any

from looptape.harness.report.transcript import describe
from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.model.wording import clip, count
from looptape.mock_server.wire.json_values import JsonPath, as_object, as_text, at_path, dumps, show_path

_STEP = re.compile(r"\[(\d{1,9})\]|([^.\[]+)")
_BEFORE, _AFTER = 2, 2
_MAX_PARTS = 5


def excerpt(conversation: Conversation, path: str) -> list[str]:
    """Empty if the request has nothing at the path."""
    at: JsonPath = tuple(int(index) if index else key for index, key in _STEP.findall(path))
    places = conversation.item_paths
    if at[:2] not in places:
        return _value(conversation.body, at)
    centre = places.index(at[:2])
    shown = range(max(centre - _BEFORE, 0), min(centre + _AFTER + 1, len(places)))
    parts = [part for turn in conversation.turns for part in turn.parts]
    heads = {i: (show_path(places[i]), _role(conversation.items[i])) for i in shown}
    place_width, role_width = (max(map(len, column)) for column in zip(*heads.values(), strict=True))

    lines = [f"  ... {count(shown.start, 'message')} ..."] if shown.start else []
    for i in shown:
        place, role = heads[i]
        own = [part for part in parts if part.at[:2] == places[i]]
        for marked, text in _rows(conversation.items[i], own, at if i == centre else None):
            lines.append(f"{'>' if marked else ' '} {place:{place_width}}  {role:{role_width}}  {text}")
            place = role = ""
    if later := len(places) - shown.stop:
        lines.append(f"  ... {count(later, 'message')} ...")
    return lines


def _role(item: Any) -> str:
    return clip(as_text(as_object(item).get("role")) or as_text(as_object(item).get("type")), 30)


def _rows(item: Any, parts: list[Part], at: JsonPath | None) -> list[tuple[bool, str]]:
    """One message: a line for each part, and whether it is the place."""
    if not parts:
        return [(at is not None, clip(dumps(item)))]
    hits = [n for n, part in enumerate(parts) if at and at[: len(part.at)] == part.at]
    mark = hits[-1] if hits else 0
    start = max(min(mark - _MAX_PARTS // 2, len(parts) - _MAX_PARTS), 0)
    rows = [(at is not None and n == mark, describe(part)) for n, part in enumerate(parts[start:][:_MAX_PARTS], start)]
    if start:
        rows.insert(0, (False, f"... {start:,} more ..."))
    if (later := len(parts) - start - _MAX_PARTS) > 0:
        rows.append((False, f"... {later:,} more ..."))
    return rows


def _value(body: Any, at: JsonPath) -> list[str]:
    """The value at the path, or else the nearest one that should hold it."""
    for depth in range(len(at), 0, -1):
        try:
            return [f"> {clip(show_path(at[:depth]))}  {clip(dumps(at_path(body, at[:depth])))}"]
        except (LookupError, TypeError):
            continue
    return []
