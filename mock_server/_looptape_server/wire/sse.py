"""The codec for server-sent events."""

import re

from msgspec.json import Encoder

from _looptape_server.wire.events import Event, encode_frames
from _looptape_server.wire.json_values import as_text, decode_or

DONE = "data: [DONE]"

_LINE_END = re.compile(rb"\r\n|\r|\n")


class ServerSentEvents:
    """Frames events as SSE. With `named`, each gets an `event:` line that repeats its `name_key`."""

    content_type = "text/event-stream; charset=utf-8"
    garbage = b'event: message_start\ndata: {"id": <garbage that is not JSON\n\n'

    def __init__(self, *, named: bool, end: bytes = b"\n\n", name_key: str = "type") -> None:
        self._name_key = name_key
        self._named = named
        self._end = end

    def encode(self, events: list[Event]) -> list[bytes]:
        return encode_frames(events, self._frame)

    def reader(self) -> "SseReader":
        return SseReader(self._name_key)

    def _frame(self, event: Event, encoder: Encoder) -> bytes:
        if isinstance(event, str):
            return event.encode() + self._end
        name = as_text(event.get(self._name_key))
        if self._named and name and name.isprintable():
            return b"event: %b\ndata: %b%b" % (name.encode(), encoder.encode(event), self._end)
        return b"data: %b%b" % (encoder.encode(event), self._end)


SSE = ServerSentEvents(named=True)


class SseReader:
    """Reads server-sent events as their bytes arrive. Comments, pings and padding are left out."""

    def __init__(self, name_key: str = "type") -> None:
        self._name_key = name_key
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
                self._end_event()
            elif not line.startswith(":"):
                self._lines.append(line)
        self._line += rest

    def _end_event(self) -> None:
        lines, self._lines = self._lines, []
        fields = [(name, value.removeprefix(" ")) for name, _, value in (line.partition(":") for line in lines)]
        text = "\n".join(value for name, value in fields if name == "data")
        name = dict(fields).get("event")
        if not text or name == "ping":
            return
        data = decode_or(text, None)
        if text == "[DONE]":
            self.events.append(DONE)
        elif not isinstance(data, dict) or name not in (None, data.get(self._name_key)):
            self.events.append("\n".join(lines))
        elif data.get("type") != "ping":
            data.pop("obfuscation", None)
            self.events.append(data)
