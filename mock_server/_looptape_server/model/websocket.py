"""A WebSocket as plain values. Each message becomes a request, which is answered as any other is."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from _looptape_server.model.problem import Problem
from _looptape_server.wire.json_values import JsonObject

if TYPE_CHECKING:
    from _looptape_server.model.http import HttpRequest, HttpResponse

NO_CALL = "MESSAGE"
"""The method of a request that was made from a message which calls no model."""


class Rejection(Struct, frozen=True):
    """Why a message is not served, and the event that says so."""

    problem: Problem
    event: JsonObject
    status: int = 400


class SocketMessage(Struct, frozen=True):
    """What is known of a request because it came over a WebSocket."""

    lane: str | None = ""
    """The requests of one lane are answered in turn, and lanes run side by side. None waits for no other."""
    held: Collection[str] = ()
    """The ids of the responses that the connection remembers, whether or not they are stored."""
    continues: str = ""
    """The id of the response that it goes on from."""
    is_warm_up: bool = False
    """Whether it only hands over history for a later request to go on from."""
    rejection: Rejection | None = None


class UpstreamMessage(Struct, frozen=True):
    """A message from the upstream of a recording, as a piece of an HTTP response."""

    lane: str
    body: bytes
    is_last: bool = False
    status: int = 200
    headers: dict[str, str] = {}
    """These and the status count only where the message is the first of its response."""


class Dialect(Protocol):
    """Translates between an API's messages and HTTP, and keeps the state of one connection."""

    max_running: int
    """How many responses may be under way at once."""

    def read(self, message: HttpRequest) -> HttpRequest:
        """Return the request that a message stands for, given the handshake with the message as its body."""

    def begin(self, request: HttpRequest) -> HttpRequest:
        """Return a request whose turn has come, with what the connection holds by now."""

    def write(self, request: HttpRequest, response: HttpResponse) -> list[bytes]:
        """Return the messages that carry a response. An empty one stands for a ping."""

    def end(self, request: HttpRequest, last: bytes) -> bool:
        """Note the last message of a response. False if the connection cannot go on, as after half a response."""

    def write_upstream(self, request: HttpRequest, body: bytes) -> bytes:
        """Return the message that relays a request, with this body in place of its own."""

    def read_upstream(self, message: bytes) -> UpstreamMessage: ...


class Probe(Struct, frozen=True):
    """An upstream to connect to before a handshake is accepted, so that a client can still fall back to HTTP."""

    url: str
    headers: dict[str, str]
    refuse: Callable[[], HttpResponse]
    """Returns the response to the handshake, if that upstream has no WebSocket."""


class Upgrade(Struct, frozen=True):
    """The acceptance of a handshake."""

    dialect: Dialect
    probe: Probe | None = None


class SocketApi(Struct, frozen=True):
    """How an API is called over a WebSocket at its own path."""

    connect: Callable[[], Dialect]
    not_for_warm_ups: frozenset[str]
    """The rules that a warm-up may break, since the request that follows completes it."""
    not_held_rule: str
    """The rule of a request that goes on from a response which the connection does not hold."""
