"""Server-sent events: slicing text into deltas, writing events, and reading them from bytes as they arrive."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Raw
from msgspec.json import Encoder

from mock_server.wire import Object, as_text, decode_or, encode

Event = Object | str
"""The data of an event; or, for one that is no JSON object named after its type, the lines as they stand."""

DONE = "data: [DONE]"

_HOLE = b"\0"
"""No encoded JSON has it."""
_WORD = re.compile(r"\s*\S{1,16}|\s+")
_LINE_END = re.compile(rb"\r\n|\r|\n")


class Slices:
    """An event that holds this stands for one event a slice. What they share is then encoded only once."""

    def __init__(self, values: Sequence[str | int]) -> None:
        self.values = values


def words(text: str) -> Slices:
    return Slices(_WORD.findall(text))


def pieces(arguments: str) -> Slices:
    """JSON text in several pieces that ignore its structure, as a model's do."""
    size = max(1, min(8, len(arguments) // 3))
    return Slices([arguments[start : start + size] for start in range(0, len(arguments), size)])


def frames(events: list[Event], *, named: bool) -> list[bytes]:
    written: list[bytes] = []
    columns: list[Iterator[bytes]] = []

    def leave_a_hole(slices: Slices) -> Raw:
        columns.append(map(encode, slices.values))
        return Raw(_HOLE)

    with_holes = Encoder(enc_hook=leave_a_hole).encode
    for event in events:
        if isinstance(event, str):
            frame = f"{event}\n\n".encode()
        elif named and (name := as_text(event.get("type"))) and name.isprintable():
            frame = b"event: %b\ndata: %b\n\n" % (name.encode(), with_holes(event))
        else:
            frame = b"data: %b\n\n" % with_holes(event)
        if columns:
            template = frame.replace(b"%", b"%%").replace(_HOLE, b"%b")
            written += map(template.__mod__, zip(*columns, strict=True))
            columns.clear()
        else:
            written.append(frame)
    return written


class EventReader:
    """Gives the same events however the bytes are split. Comments, pings and padding are left out."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._line = bytearray()
        self._lines: list[str] = []
        self._after_cr = False

    def feed(self, data: bytes) -> None:
        if not data:
            return
        *ended, rest = _LINE_END.split(data.removeprefix(b"\n") if self._after_cr else data)
        self._after_cr = data.endswith(b"\r")
        for tail in ended:
            line = (self._line + tail).decode(errors="replace")
            self._line.clear()
            if not line:
                self._dispatch()
            elif not line.startswith(":"):
                self._lines.append(line)
        self._line += rest

    def _dispatch(self) -> None:
        lines, self._lines = self._lines, []
        fields = [(name, value.removeprefix(" ")) for name, _, value in (line.partition(":") for line in lines)]
        text = "\n".join(value for name, value in fields if name == "data")
        event = dict(fields).get("event")
        data = decode_or(text, None)
        if not text or event == "ping":
            return
        if not isinstance(data, dict) or event not in (None, data.get("type")):
            self.events.append(DONE if text == "[DONE]" else "\n".join(lines))
        elif data.get("type") != "ping":
            data.pop("obfuscation", None)
            self.events.append(data)
