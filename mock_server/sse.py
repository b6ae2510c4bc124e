"""Server-sent events: slicing text into deltas, writing events, and reading them from bytes as they arrive."""

import re

from mock_server.wire import Object, as_text, decode_or, encode

Event = Object | str
"""The data of an event; or, for one that is no JSON object named after its type, the lines as they stand."""

DONE = "data: [DONE]"

_WORD = re.compile(r"\s*\S{1,16}|\s+")
_LINE_END = re.compile(rb"\r\n|\r|\n")


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def pieces(arguments: str) -> list[str]:
    """JSON text in several pieces that ignore its structure, as a model's do."""
    size = max(1, min(8, len(arguments) // 3))
    return [arguments[start : start + size] for start in range(0, len(arguments), size)]


def frames(events: list[Event], *, named: bool) -> list[bytes]:
    written, name, opening = [], None, b"data: "
    for event in events:
        if isinstance(event, str):
            written.append(f"{event}\n\n".encode())
            continue
        if named and event.get("type") != name:  # Most events have the name of the one before.
            name = event.get("type")
            opening = f"event: {name}\ndata: ".encode() if as_text(name) and str(name).isprintable() else b"data: "
        written.append(opening + encode(event) + b"\n\n")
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
