"""What this server has issued. Rules judge a request only by this, and accept what they do not find here."""

from collections import deque

from msgspec import Struct

from _looptape_server.model.conversation import Part, StoredHistory
from _looptape_server.wire.json_values import JsonObject

_MAX_WARM_UPS = 256


class ServedReply(Struct, eq=False, kw_only=True):
    """A reply that reached a client, and enough of its request to continue from it."""

    call: int
    api: str
    response: JsonObject
    stop_reason: str
    ids: list[str]
    """Those of the response, and of its items."""
    output: list[JsonObject]
    """The reply as it would stand in the history of the next request."""
    parts: list[Part]
    calls: list[Part]
    request: JsonObject
    stored_history: StoredHistory | None
    stored: bool
    """Whether the provider would have kept it."""
    conversation_id: str
    upstream: bool
    """Whether it came from the upstream of a recording."""
    agent: int = 0
    """The `agent_of` its request."""
    forced: bool = False
    """Whether its request forced a tool call."""
    answered: set[str] = set()
    """The keys of its calls whose results have come."""
    reissued: bool = False
    """Whether one of its calls has the key of a call in another reply, as when a script spells out an id."""
    result: JsonObject | None = None
    """The scripted response of a background call, until a poll delivers it."""
    polled: bool = False
    """Whether it arrived by polling."""

    def keys(self) -> list[str]:
        """Return everything that a later request may know this reply by."""
        keys = [*self.ids, *(part.key or part.signature for part in self.parts)]
        keys += [thought_key(part) for part in self.parts if part.kind == "thinking" and part.value]
        if self.parts and self.stop_reason == "pause_turn":
            keys.append(pause_key(self.parts[-1]))
        return [key for key in keys if key]


def thought_key(thought: Part) -> str:
    """Return the key that finds a served thinking block by its text, for when its signature has been changed."""
    return f"thinking {thought.text}"


def pause_key(last: Part) -> str:
    """Return the key that finds a paused turn by its last part."""
    return f"paused {last.text}"


class Memory:
    """The replies that were served, by each of their keys."""

    def __init__(self) -> None:
        self._served: dict[str, ServedReply] = {}
        self._warm_ups: deque[ServedReply] = deque()
        self.conversations: dict[str, StoredHistory] = {}
        """The items of each stored conversation, by its id."""
        self.has_polled = False
        """Whether any reply has arrived by polling."""
        self.broken_off: deque[str] = deque(maxlen=1000)
        """The latest signatures in streams that did not end. A client may have got them, and they are valid."""
        self.lost: deque[str] = deque(maxlen=1000)
        """The ids of the latest such responses that were not to be stored. Nothing can go on from those."""

    def __bool__(self) -> bool:
        return bool(self._served)

    def get(self, key: str) -> ServedReply | None:
        return self._served.get(key)

    def remember(self, served: ServedReply) -> None:
        for call in served.calls:
            if earlier := self._served.get(call.key):
                earlier.reissued = served.reissued = True
        self._served.update(dict.fromkeys(served.keys(), served))

    def remember_warm_up(self, served: ServedReply) -> None:
        """Remember a response that belongs to no call. The log never drops those, so only the latest are kept."""
        self.remember(served)
        self._warm_ups.append(served)
        if len(self._warm_ups) > _MAX_WARM_UPS:
            self.forget(self._warm_ups.popleft())

    def forget(self, served: ServedReply) -> None:
        """Drop a reply, and the stored conversation that ends with it."""
        for key in served.keys():  # noqa: SIM118 (it is no dict)
            if self._served.get(key) is served:
                del self._served[key]
        conversation = self.conversations.get(served.conversation_id)
        if conversation and conversation.items[-1:] == served.output[-1:]:
            del self.conversations[served.conversation_id]
