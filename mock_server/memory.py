"""What this server has issued. Rules judge a request only by this, and accept what they do not find here."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from mock_server.conversation import Held, Part
from mock_server.wire import Object, as_object, as_text


class Served(Struct, eq=False):
    """A reply that reached a client, and enough of its request to continue from it."""

    call: int
    api: str
    response: Object
    output: list[Object]
    """The reply as it would stand in the history of the next request."""
    parts: list[Part]
    calls: list[Part]
    request: bytes
    held: Held | None
    stored: bool
    upstream: bool
    reissued: bool = False
    """Whether an id of its calls had been served before, as one that a script spells out can be."""

    def names(self) -> Iterator[str]:
        """Everything that a later request may know this reply by."""
        yield as_text(self.response.get("id"))
        for item in self.output:
            yield as_text(item.get("id"))
        for part in self.parts:
            yield part.id
            if part.kind == "thinking" and part.value:
                yield thought_key(part)
        if self.parts and self.response.get("stop_reason") == "pause_turn":
            yield pause_key(self.parts[-1])


def thought_key(thought: Part) -> str:
    return f"thinking {thought.text}"


def pause_key(last: Part) -> str:
    return f"paused {last.text}"


class Memory:
    def __init__(self) -> None:
        self._served: dict[str, Served] = {}
        self.get = self._served.get
        self.conversations: dict[str, Held] = {}
        """The items of each OpenAI conversation, by its id."""

    def __bool__(self) -> bool:
        return bool(self._served)

    def remember(self, served: Served) -> None:
        served.reissued = any(call.id in self._served for call in served.calls)
        for key in served.names():
            if key:
                self._served[key] = served

    def forget(self, served: Served) -> None:
        for key in served.names():
            if self._served.get(key) is served:
                del self._served[key]
        id = as_text(as_object(served.response.get("conversation")).get("id"))
        if id in self.conversations and self.conversations[id].items[-1:] == served.output[-1:]:
            del self.conversations[id]
