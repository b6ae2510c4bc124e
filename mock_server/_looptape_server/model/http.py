"""HTTP requests and responses as plain values, so that only `net` needs a socket."""

from collections.abc import Callable, Mapping
from email.parser import BytesParser
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from _looptape_server.model import real_time
from _looptape_server.model.websocket import SocketMessage, Upgrade
from _looptape_server.wire.events import Event
from _looptape_server.wire.json_values import decode_or, encode

MAX_BODY = 64 * 2**20
"""The most that the server reads of any request."""


class FormPart(NamedTuple):
    name: str
    filename: str
    content: bytes
    content_type: str


class Progress(Struct):
    """How far a response has come. The listener keeps it up to date."""

    ended: float | None = None
    """When its last byte was sent, or the client left, in seconds since the epoch."""
    hung_up: bool = False
    """Whether the client closed the connection before the end."""
    catch_up: Callable[[], None] | None = None
    """Waits until the listener has seen what has already happened on its sockets."""

    def end(self, *, hung_up: bool = False) -> None:
        """Note that the response has ended, unless that is known already."""
        if self.ended is None:
            self.hung_up = hung_up
            self.ended = real_time.now()


class HttpRequest(Struct, frozen=True):
    method: str
    path: str
    headers: Mapping[str, str]
    """Looked up by lower-case name."""
    body: bytes = b""
    query: str = ""
    oversized: bool = False
    """Whether the body was left unread because it is over the limit."""
    received: float = 0
    """When it arrived, in seconds since the epoch."""
    progress: Progress = field(default_factory=Progress)
    raw_path: str = ""
    """The path as it came over the wire, where `%2F` is not yet a slash."""
    socket: SocketMessage | None = None
    """None unless it was made from a message on a WebSocket."""

    @property
    def is_handshake(self) -> bool:
        """Whether it asks for a WebSocket."""
        return self.headers.get("upgrade", "").lower() == "websocket"

    def without_upgrade(self) -> "HttpRequest":
        """Return a handshake without the headers that make it one."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        own = ("connection", "upgrade", "sec-websocket-")
        return replace(self, headers={name: value for name, value in headers.items() if not name.startswith(own)})

    @property
    def target(self) -> str:
        """The path with the query."""
        return f"{self.path}?{self.query}" if self.query else self.path

    def moved_to(self, path: str, **defaults: Any) -> "HttpRequest":
        """Return this request for another path, with `defaults` for the keys that its JSON body lacks."""
        body = decode_or(self.body, None) if defaults else None
        if not isinstance(body, dict):
            return replace(self, path=path)
        missing = {key: value for key, value in defaults.items() if body.get(key) is None}
        return replace(self, path=path, body=encode(defaults | body | missing))

    def form_parts(self) -> list[FormPart]:
        """Parse a multipart body."""
        header = f"content-type: {self.headers.get('content-type', '')}\r\n\r\n".encode(errors="replace")
        message: Any = BytesParser().parsebytes(header + self.body)
        parts = []
        for part in message.walk():
            if not part.is_multipart():
                name = str(part.get_param("name", "", "content-disposition"))
                parts.append(
                    FormPart(name, part.get_filename(""), part.get_payload(decode=True), part.get_content_type())
                )
        return parts


class HttpResponse(Struct):
    """A response, with the timing and the faults that `net.delivery` gives it."""

    status: int
    headers: dict[str, str]
    chunks: list[bytes]
    streamed: bool = False
    delay: float = 0
    """Seconds before the first byte."""
    duration: float = 0
    """Seconds over which the chunks are spread."""
    stall: float = 0
    """Seconds of silence within a stream."""
    stall_at: int = 1
    """How many chunks come before that."""
    in_stall: Callable[[], None] | None = None
    """Is called halfway through it."""
    cut: bool = False
    """Whether the connection is cut after the chunks."""
    drop: bool = False
    """Whether the connection is cut with nothing sent."""
    upgrade: Upgrade | None = None
    """Set if the connection becomes a WebSocket."""

    def json(self) -> Any:
        """Parse the body. None if it is a stream, or not JSON."""
        return None if self.streamed else decode_or(self.chunks[0], None)


def json_response(value: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(status, {"content-type": "application/json"}, [encode(value)])


def is_retried(status: int) -> bool:
    """True if the SDKs send a request again after this status."""
    return status in (408, 409, 429) or status >= 500


class UpstreamResponse(Struct):
    """The whole response of the server that is being recorded."""

    status: int = 0
    content_type: str = ""
    headers: dict[str, str] = {}
    """Those that a cassette keeps."""
    body: bytes = b""
    events: list[Event] | None = None
    """None unless it is a stream."""
    seconds: tuple[float, float] = (0, 0)
    """Until the first byte, and from then until the last."""


class UpstreamObserver(Protocol):
    """Is told what an upstream responds, as it arrives. `seconds` count from when the request was sent."""

    finished: bool
    """Whether it has the whole response, or has been told that none will come."""
    streamed: bool
    """Whether the body should be passed on as it arrives. Known after `begin`."""

    def begin(self, status: int, headers: list[tuple[str, str]], seconds: float) -> dict[str, str]:
        """Take the head of the response, and return the headers to pass on."""

    def feed(self, data: bytes, seconds: float) -> None:
        """Take a piece of the body."""

    def finish(self, seconds: float) -> bytes:
        """Note that the body has ended, and return it as it should be passed on."""

    def fail(self, why: str) -> HttpResponse:
        """Note that no whole response will come, and return what to tell the client."""


class Relay(Struct, frozen=True):
    """A request to send upstream, in place of a response."""

    url: str
    method: str
    headers: dict[str, str]
    body: bytes
    observer: UpstreamObserver
    added_headers: dict[str, str] = {}
    """Headers for the client, beside the upstream's."""


Handler = Callable[[HttpRequest], HttpResponse | Relay]
