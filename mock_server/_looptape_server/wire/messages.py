"""The codec for a WebSocket, where each event is one message."""

from msgspec.json import Encoder

from _looptape_server.wire.events import Event, encode_frames
from _looptape_server.wire.json_values import decode_or
from _looptape_server.wire.sse import DONE


class Messages:
    """Frames each event as its bare JSON. A comment has no data, and so becomes an empty frame."""

    content_type = "application/x-websocket-messages"
    garbage = b'{"type": <garbage that is not JSON'

    def encode(self, events: list[Event]) -> list[bytes]:
        return encode_frames([event for event in events if event != DONE], _frame)

    def reader(self) -> "MessageReader":
        return MessageReader()


MESSAGES = Messages()


def _frame(event: Event, encoder: Encoder) -> bytes:
    if not isinstance(event, str):
        return encoder.encode(event)
    data = [line.removeprefix("data:").removeprefix(" ") for line in event.split("\n") if line.startswith("data:")]
    return "\n".join(data).encode()


class MessageReader:
    """Reads whole messages, into the events that the same stream would have over HTTP."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def feed(self, data: bytes) -> None:
        event = decode_or(data, None)
        if isinstance(event, dict):
            event.pop("obfuscation", None)
            self.events.append(event)
        elif lines := data.decode(errors="replace").splitlines():
            self.events.append("\n".join(f"data: {line}" for line in lines))
