"""AWS's binary event stream. An event is an object with one key, its type, as boto3 shows it."""

import struct
import zlib
from collections.abc import Callable

from _looptape_server.wire.events import Event, expand
from _looptape_server.wire.json_values import JsonObject, as_object, decode_or, encode, without

_PRELUDE = struct.Struct(">III")
"""The length of a frame, the length of its headers, and a checksum of the two."""
_CHECKSUM_SIZE = 4
_STRING = 7
_PADDING = "p"


def frame(kind: str, payload: bytes) -> bytes:
    """Frame one event. A type that ends in `Exception` is sent as an error."""
    message_type = "exception" if kind.endswith("Exception") else "event"
    named = {f":{message_type}-type": kind, ":content-type": "application/json", ":message-type": message_type}
    headers = b"".join(_header(name.encode(), value.encode()) for name, value in named.items())
    lengths = struct.pack(">II", _PRELUDE.size + len(headers) + len(payload) + _CHECKSUM_SIZE, len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + payload)


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name)]) + name + struct.pack(">BH", _STRING, len(value)) + value


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))


class AwsEvents:
    """Frames events as AWS does."""

    content_type = "application/vnd.amazon.eventstream"
    garbage = frame("messageStart", b'{"role": <garbage that is not JSON')

    def encode(self, events: list[Event]) -> list[bytes]:
        return [frame(kind, encode(payload)) for event in expand(events) for kind, payload in as_object(event).items()]

    def reader(self) -> "AwsEventReader":
        return AwsEventReader()


class AwsEventReader:
    """Reads events as their bytes arrive, without their padding. Raises ValueError for a damaged frame."""

    def __init__(self, to_event: Callable[[str, JsonObject], Event] = lambda kind, payload: {kind: payload}) -> None:
        self.events: list[Event] = []
        self._to_event = to_event
        self._unread = bytearray()

    def feed(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= _PRELUDE.size:
            size, headers_size, _ = _PRELUDE.unpack_from(self._unread)
            _check(self._unread[: _PRELUDE.size])
            if len(self._unread) < size:
                return
            whole = bytes(self._unread[:size])
            _check(whole)
            del self._unread[:size]
            payload_start = _PRELUDE.size + headers_size
            headers = _read_headers(whole[_PRELUDE.size : payload_start])
            kind = headers.get(":event-type") or headers.get(":exception-type", "")
            payload = as_object(decode_or(whole[payload_start:-_CHECKSUM_SIZE], None))
            self.events.append(self._to_event(kind, without(payload, _PADDING)))


def _check(data: bytes | bytearray) -> None:
    if _with_checksum(bytes(data[:-_CHECKSUM_SIZE])) != data:
        raise ValueError("a frame of the event stream has a wrong checksum")


def _read_headers(data: bytes) -> dict[str, str]:
    """Read a frame's headers. Bedrock sends only strings."""
    headers = {}
    while data:
        name, rest = data[1 : 1 + data[0]], data[1 + data[0] :]
        if rest[:1] != bytes([_STRING]):
            raise ValueError("a header of the event stream is no string")
        end = 3 + int.from_bytes(rest[1:3], "big")
        headers[name.decode()] = rest[3:end].decode()
        data = rest[end:]
    return headers
