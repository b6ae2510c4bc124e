"""Write a long prompt or a list of tools only once, however many conversations use it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from _looptape_server.cassette.document import MAX_ALIASED
from _looptape_server.cassette.recorded import LONG_VALUE
from _looptape_server.cassette.yaml_writer import Shared
from _looptape_server.wire.json_values import JsonObject, encode


def share_long_values(entries: list[JsonObject]) -> list[JsonObject]:
    """Copy the entries of a cassette with each long value that their requests repeat marked as `Shared`."""
    counts: Counter[bytes] = Counter()
    anchors: dict[bytes, str] = {}
    budget = MAX_ALIASED // 4  # The loader counts more than a value's bytes.

    def count(value: Any, depth: int) -> Any:
        if key := _key_of(value, depth):
            counts[key] += 1
            if counts[key] > 1:
                return value
        return _map_members(value, count, depth)

    def mark(value: Any, depth: int) -> Any:
        nonlocal budget
        key = _key_of(value, depth)
        if key and key in anchors and len(key) <= budget:
            budget -= len(key)
            return Shared(anchors[key], value, is_first=False)
        if key and counts[key] > 1 and key not in anchors:
            anchor = anchors[key] = f"shared{len(anchors) + 1}"
            return Shared(anchor, _map_members(value, mark, depth), is_first=True)
        return _map_members(value, mark, depth)

    for entry in entries:
        _map_requests(entry, count)
    return [_map_requests(entry, mark) for entry in entries]


Rewrite = Callable[[Any, int], Any]


def _map_requests(entry: JsonObject, change: Rewrite) -> JsonObject:
    """Change the parts of an entry that hold its request."""
    entry = dict(entry)
    for key, inner in (("request", "body"), ("recorded", "echo")):
        if inner in entry.get(key, ()):
            entry[key] = {**entry[key], inner: change(entry[key][inner], 0)}
    return entry


def _map_members(value: Any, change: Rewrite, depth: int) -> Any:
    if isinstance(value, dict):
        return {key: change(member, depth + 1) for key, member in value.items()}
    return [change(member, depth + 1) for member in value] if isinstance(value, list) else value


def _key_of(value: Any, depth: int) -> bytes | None:
    """Return what to know a value by, if it is worth sharing: a long text, or a long list of the request's own."""
    if isinstance(value, str) or (isinstance(value, list) and depth == 1):
        encoded = encode(value)
        return encoded if len(encoded) >= LONG_VALUE else None
    return None
