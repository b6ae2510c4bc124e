"""What the log keeps of a request. It keeps bytes, and parses them when someone looks."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from msgspec import Struct

from mock_server.apis.api import Api
from mock_server.cassette.secrets import Scrubber
from mock_server.conversation import Context, Conversation
from mock_server.memory import Served
from mock_server.messages import Incoming, attempt
from mock_server.problem import Problem
from mock_server.reply import Fault, Usage
from mock_server.wire import as_object, decode_or
from mock_server.wording import printable


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    input: Any


class ToolResult(Struct, frozen=True):
    id: str
    name: str
    """Of the call that it answers; empty if there is none."""
    content: str
    is_error: bool


class Request:
    """Any request to the server."""

    status = 0
    """0 while there is no answer, and where the connection was dropped."""
    response: Any = None
    """The whole answer as JSON, also when it was streamed."""

    def __init__(self, incoming: Incoming) -> None:
        self.method = incoming.method
        self.path = incoming.path
        self.body = incoming.body
        self._headers = incoming.headers

    @cached_property
    def request(self) -> Any:
        """The JSON as it was sent. None if the body is not JSON."""
        return decode_or(self.body, None)

    @property
    def headers(self) -> dict[str, str]:
        """By lower-case name, without secrets."""
        return {name: printable(value) for name, value in Scrubber().headers(self._headers).items()}

    def __repr__(self) -> str:
        return f"<{self.method} {self.path} {self.status}>"


class Notes(Struct):
    """What looptape knows of a call beyond its public members."""

    api: Api
    context: Context
    body: bytes
    """In the API's own form, which a cloud client's is not."""
    new_results: int = 0
    forced: bool = False
    refused: bool = False
    estimated: bool = False
    """Whether its input tokens are an estimate."""
    fault: Fault | None = None
    served: Served | None = None
    alterations: tuple[Problem, ...] = ()

    def conversation(self) -> Conversation:
        return self.api.read(as_object(decode_or(self.body, None)), self.context)


class Call(Request):
    """A request to a model."""

    stream = False

    def __init__(self, incoming: Incoming, number: int, notes: Notes) -> None:
        super().__init__(incoming)
        self.number = number
        """Counted from 1."""
        self.api = notes.api.name
        self._notes = notes

    @property
    def retry(self) -> int:
        """0 for a first attempt, and then the number of the SDK's retry."""
        return attempt(self._headers)

    @property
    def usage(self) -> Usage:
        return self._notes.api.read_usage(as_object(self.response))

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Those that were served."""
        served = self._notes.served
        return [ToolCall(call.id, call.name, call.input) for call in served.calls] if served else []

    @cached_property
    def tool_results(self) -> list[ToolResult]:
        """Those that are new in this request."""
        if not self._notes.new_results:
            return []
        conversation = self._notes.conversation()
        names = {call.id: call.name for call in conversation.calls}
        new = conversation.results[-self._notes.new_results :]
        return [ToolResult(result.id, names.get(result.id, ""), result.text, result.is_error) for result in new]

    def __repr__(self) -> str:
        return f"<call {self.number} {self.api} {self.status}>"


def notes(call: Call) -> Notes:
    """For looptape's own reports and assertions."""
    return call._notes
