"""An HTTP request and its answer as plain values, so that nothing but the edges needs a socket."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from msgspec import Struct

from mock_server.wire import encode

MAX_BODY = 64 * 2**20
"""The most that the server reads of any request."""


class Incoming(Struct, frozen=True):
    method: str
    path: str
    headers: Mapping[str, str]
    """Looked up by lower-case name."""
    body: bytes = b""
    query: str = ""
    oversized: bool = False
    """Whether the body was left unread because it is over the limit."""

    @property
    def target(self) -> str:
        return f"{self.path}?{self.query}" if self.query else self.path


def attempt(headers: Mapping[str, str]) -> int:
    """0 for a first attempt, and then the number of the SDK's retry."""
    given = headers.get("x-stainless-retry-count", "")
    return int(given) if given.isdecimal() and len(given) < 9 else 0


class Answer(Struct):
    status: int
    headers: dict[str, str]
    chunks: list[bytes]
    streamed: bool = False
    delay: float = 0
    """Seconds before the first byte."""
    duration: float = 0
    """Seconds over which the chunks are spread."""
    stall: float = 0
    """Seconds of silence after the first chunk of a stream."""
    cut: bool = False
    """Whether the connection is cut after the chunks."""
    drop: bool = False
    """Whether the connection is cut with nothing sent."""


def json_answer(value: Any, status: int = 200) -> Answer:
    return Answer(status, {"content-type": "application/json"}, [encode(value)])


class Witness(Protocol):
    """Is told what an upstream answers, as it arrives."""

    settled: bool
    """Whether it has the whole answer, or has been told that none will come."""

    def begin(self, status: int, headers: list[tuple[str, str]], seconds: float) -> dict[str, str]:
        """Returns the headers to pass on."""

    def feed(self, data: bytes, seconds: float) -> None: ...

    def finish(self, seconds: float) -> bytes:
        """Returns the whole body, as it is passed on if it is no stream."""

    def fail(self, why: str) -> Answer:
        """Returns what to tell a client that has been told nothing yet."""


class Relay(Struct, frozen=True):
    """A request to send upstream, in place of an answer."""

    url: str
    method: str
    headers: dict[str, str]
    body: bytes
    witness: Witness
    added_to_answer: dict[str, str] = {}
    """Headers for the client, beside the upstream's."""


Handler = Callable[[Incoming], Answer | Relay]
