"""Find the texts that a stream spells out over many events, without knowing whose stream it is."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from mock_server.sse import Event
from mock_server.wire import Path

Piece = tuple[int, Path, str]
"""The number of an event, a place in it, and the text there."""


def channels(events: list[Event]) -> list[list[Piece]]:
    """Strings belong together if they stand at the same place, in events of one type, under the same indexes."""
    found: defaultdict[tuple[Any, ...], list[Piece]] = defaultdict(list)
    for number, event in enumerate(events):
        if isinstance(event, dict):
            for path, indexes, text in _strings(event, (), (str(event.get("type")),)):
                found[path, indexes].append((number, path, text))
    return [pieces for pieces in found.values() if len(pieces) > 1]


def _strings(value: Any, path: Path, indexes: tuple[Any, ...]) -> Iterator[tuple[Path, tuple[Any, ...], str]]:
    if isinstance(value, str):
        yield path, indexes, value
    elif isinstance(value, dict):
        indexes += tuple(member for key, member in value.items() if key.endswith("index") and type(member) is int)
        for key, member in value.items():
            yield from _strings(member, (*path, key), indexes)
    elif isinstance(value, list):
        for n, member in enumerate(value):
            yield from _strings(member, (*path, n), indexes)
