"""One adapter for each API. An adapter is a module that translates, and decides nothing."""

from typing import Any, Protocol

from ..tools import Tool
from ..values import Json, ToolResult, Turn
from . import chat, messages, responses


class Api(Protocol):
    HISTORY: str
    """The request's key for the history."""

    def begin(
        self, prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int
    ) -> tuple[Json, list[Json]]:
        """What every request holds, and the first history."""

    def create(self, client: Any, request: Json) -> Any: ...

    def stream(self, client: Any, request: Json) -> Any: ...

    def fold(self, events: list[Any]) -> Json:
        """The response that a stream spells. Empty if the stream ended early."""

    def read(self, response: Json) -> Turn: ...

    def answer(self, results: list[ToolResult]) -> list[Json]:
        """The messages that carry all the results of one turn."""


APIS: dict[str, Api] = {"anthropic-messages": messages, "openai-chat": chat, "openai-responses": responses}


def choose(client: Any, name: str | None) -> Api:
    fitting = ["openai-chat", "openai-responses"] if hasattr(client, "chat") else ["anthropic-messages"]
    if name is not None and name not in fitting:
        raise ValueError(f"with {type(client).__name__}, `api` must be {' or '.join(fitting)}, but is {name!r}")
    return APIS[name or fitting[0]]
