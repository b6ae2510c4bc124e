"""One adapter for each API. An adapter is a module that translates, and decides nothing."""

from typing import Any, Protocol

from ..tools import Tool
from ..values import Json, ToolResult, Turn
from . import chat, converse, gemini, interactions, messages, responses


class Api(Protocol):
    """What each adapter module defines."""

    HISTORY: str
    """The request's key for the history."""

    def begin(
        self, prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int
    ) -> tuple[Json, list[Json]]:
        """Return the settings that every request holds, and the first history."""

    def create(self, client: Any, request: Json) -> Any:
        """Send a request, and return the SDK's response."""

    def to_json(self, response: Any) -> Json:
        """Turn the SDK's response into plain values."""

    def stream(self, client: Any, request: Json) -> Any:
        """Send a request, and return a context manager that gives the SDK's events."""

    def fold(self, events: list[Any]) -> Json:
        """Put a stream's events together as a response. It is empty if the stream ended early."""

    def read(self, response: Json) -> Turn:
        """Translate a response into a turn."""

    def answer(self, results: list[ToolResult]) -> list[Json]:
        """Return the messages that carry all the results of one turn."""


APIS: dict[str, Api] = {
    "anthropic-messages": messages,
    "openai-chat": chat,
    "openai-responses": responses,
    "google-gemini": gemini,
    "google-interactions": interactions,
    "bedrock-converse": converse,
}
_BY_ATTRIBUTE = {
    "chat": ["openai-chat", "openai-responses"],
    "chats": ["google-gemini", "google-interactions"],
    "converse": ["bedrock-converse"],
}
"""The APIs of a client that has this attribute, its default first."""


def choose(client: Any, name: str | None) -> Api:
    """Return the adapter called `name`, or the client's default. Raises ValueError if the client cannot use it."""
    known = (names for attribute, names in _BY_ATTRIBUTE.items() if hasattr(client, attribute))
    fitting = next(known, ["anthropic-messages"])
    if name is not None and name not in fitting:
        raise ValueError(f"with {type(client).__name__}, `api` must be {' or '.join(fitting)}, but is {name!r}")
    return APIS[name or fitting[0]]
