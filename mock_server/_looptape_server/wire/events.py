"""A stream as a list of events, whichever way it is framed on the wire."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from msgspec import Raw
from msgspec.json import Encoder

from _looptape_server.wire.json_values import JsonObject, JsonPath, encode, replaced, walk

Event = JsonObject | str
"""The JSON of an event. One that is not a JSON object, such as `data: [DONE]`, is kept as its text."""

Piece = tuple[int, JsonPath, str]
"""The number of an event, a place in it, and the text there."""

_HOLE = b"\0"
"""Marks the place of a slice in an encoded event. No JSON text has this byte."""
_WORD = re.compile(r"\s*\S{1,16}|\s+")


class EventReader(Protocol):
    """Reads events from bytes as they arrive. The events are the same however the bytes are split."""

    events: list[Event]

    def feed(self, data: bytes) -> None: ...


class Codec(Protocol):
    """Frames an API's events as bytes, and reads them back for a recording."""

    content_type: str
    garbage: bytes
    """A frame whose content no client can parse."""

    def encode(self, events: list[Event]) -> list[bytes]:
        """Return one frame for each event. An event that holds `Slices` gives one for each slice."""

    def reader(self) -> EventReader: ...


class Slices:
    """A value that makes its event stand for a run of events, one for each slice.

    A codec can then encode what they share once, which halves the cost of a streamed reply.
    """

    def __init__(self, values: Sequence[str | int]) -> None:
        self.values = values


def slice_words(text: str) -> Slices:
    """Slice text by the word, as a model streams it."""
    return Slices(_WORD.findall(text))


def slice_json(text: str) -> Slices:
    """Slice JSON text into several pieces that ignore its structure, as a model streams a tool's input."""
    size = max(1, min(8, len(text) // 3))
    return Slices([text[start : start + size] for start in range(0, len(text), size)])


class CutInput(dict[str, Any]):
    """The input of a call that was cut off. A whole response holds what parses, and a stream spells out the text."""

    def __init__(self, parsed: JsonObject, text: str) -> None:
        super().__init__(parsed)
        self.text = text


def slice_input(given: JsonObject) -> Slices:
    """Slice a tool's input, on an API that has it as an object. An empty one has no slices."""
    if isinstance(given, CutInput):
        return slice_json(given.text)
    return slice_json(json.dumps(given, ensure_ascii=False) if given else "")


def encode_frames(events: list[Event], frame_of: Callable[[Event, Encoder], bytes]) -> list[bytes]:
    """Frame each event with the given function. One that holds `Slices` is framed once, and filled in for each."""
    frames: list[bytes] = []
    columns: list[Iterator[bytes]] = []

    def leave_a_hole(slices: Slices) -> Raw:
        columns.append(map(encode, slices.values))
        return Raw(_HOLE)

    encoder = Encoder(enc_hook=leave_a_hole)
    for event in events:
        frame = frame_of(event, encoder)
        if columns:
            template = frame.replace(b"%", b"%%").replace(_HOLE, b"%b")
            frames += [template % row for row in zip(*columns, strict=True)]
            columns.clear()
        else:
            frames.append(frame)
    return frames


def expand(events: list[Event]) -> list[Event]:
    """Replace each event that holds `Slices` with the run of events that it stands for."""
    expanded: list[Event] = []
    for event in events:
        sliced = {path: value.values for path, value in walk(event) if isinstance(value, Slices)}
        if not sliced:
            expanded.append(event)
        for row in zip(*sliced.values(), strict=True):
            for path, value in zip(sliced, row, strict=True):
                event = replaced(event, path, value)
            expanded.append(event)
    return expanded


def channels(events: list[Event]) -> list[list[Piece]]:
    """Find the texts that a stream spells out over several events.

    Strings belong together if they stand at the same place, in events of one type, under the same indexes.
    """
    found: defaultdict[tuple[Any, ...], list[Piece]] = defaultdict(list)
    for number, event in enumerate(events):
        if isinstance(event, dict):
            for path, indexes, text in _strings(event, (), (str(event.get("type")),)):
                found[path, indexes].append((number, path, text))
    return [pieces for pieces in found.values() if len(pieces) > 1]


def _strings(value: Any, path: JsonPath, indexes: tuple[Any, ...]) -> Iterator[tuple[JsonPath, tuple[Any, ...], str]]:
    if isinstance(value, str):
        yield path, indexes, value
    elif isinstance(value, dict):
        indexes += tuple(one for key, one in value.items() if type(one) is int and key.endswith(("index", "Index")))
        for key, member in value.items():
            yield from _strings(member, (*path, key), indexes)
    elif isinstance(value, list):
        for n, member in enumerate(value):
            yield from _strings(member, (*path, n), indexes)
