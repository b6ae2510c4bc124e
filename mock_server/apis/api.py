"""What the pipeline needs to know of an API: a few pure functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from mock_server.conversation import Context, Conversation, Held, Kind, Part
from mock_server.ids import Ids
from mock_server.memory import Memory
from mock_server.reply import ApiError, Reply, Usage
from mock_server.rules import Rules
from mock_server.sse import Event
from mock_server.wire import Object


@dataclass(frozen=True)
class Provider:
    name: str
    origin: str
    key_variable: str
    request_id_header: str
    request_id: Callable[[Ids], str]
    error_body: Callable[[ApiError, str], Object]
    """From a complete error and the request's id."""
    invalid_json: Callable[[str], str]
    """The provider's words for a body that it cannot parse, from the parser's."""


class Slot(Struct):
    """A place in a response that a readable key of a recorded reply fills."""

    kind: Kind
    fields: dict[str, tuple[Object, str]]
    """For `value`, and for a tool call `id` and `name`: the object that holds it, and its key there."""


class Occasion(Struct, frozen=True):
    """What a response depends on, apart from the reply."""

    conversation: Conversation
    usage: Usage
    ids: Ids
    now: int


@dataclass(frozen=True)
class Api:
    name: str
    provider: Provider
    path: str
    history_key: str
    rules: Rules

    # Requests
    recall: Callable[[Object, Memory], Held | None]
    """The server-held history that a request names, if this server holds it."""
    read: Callable[[Object, Context], Conversation]
    detach: Callable[[Conversation], Object]
    """The same request with its history spelled out, for a server that does not hold it."""
    essence: Callable[[Any], Any]
    """An item of history without the differences that carry no meaning."""

    # Responses
    render: Callable[[Reply, Occasion], Object]
    stream: Callable[[Object, Object], list[Event]]
    """Slice a response, for the request given second."""
    fold: Callable[[list[Event]], Object | None]
    """Undo `stream`, from the events as a client reads them. None if the events are unfinished."""
    ends_stream: Callable[[Event], bool]
    output: Callable[[Object], list[Object]]
    """A response as the items of history that replay it."""
    slots: Callable[[Object], Iterator[Slot]]
    stop_reason: Callable[[Object], str]
    read_usage: Callable[[Object], Usage]
    write_usage: Callable[[Usage], Object]

    # Errors
    complete_error: Callable[[ApiError, str], ApiError]
    """Fill in the provider's own words for a status, given the model's name."""
    error_event: Event

    max_body: int | None = None
    """The provider's own limit in bytes, where it is known."""
    names_events: bool = True
    echoed: tuple[str, ...] = ()
    """The keys of a response that repeat the request."""

    def parts(self, output: list[Object]) -> list[Part]:
        conversation = self.read({self.history_key: output}, NO_CONTEXT)
        return [part for turn in conversation.turns for part in turn.parts]


NO_CONTEXT = Context({}, Memory())
