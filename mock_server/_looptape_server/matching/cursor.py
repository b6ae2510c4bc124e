"""How far a conversation has come through a cassette."""

from collections import OrderedDict
from collections.abc import Iterable

from msgspec import Struct

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.wire.json_values import encode

_REMEMBERED = 20_000


class Cursor(Struct):
    """Which replies have been used in one playing of a cassette."""

    used: dict[int, float] = {}
    """How often each reply has been served, by its position."""
    start: int = 0
    """Every reply before this position is used up."""

    def copy(self) -> "Cursor":
        return Cursor(dict(self.used), self.start)


def _turn_hash(parts: Iterable[Part]) -> int:
    """Identify a turn of the model by the key of its first tool call, or else by its text without white space."""
    parts = list(parts)
    if call_key := next((part.key for part in parts if part.kind == "tool_use"), None):
        return hash(call_key)
    text = "".join(part.text for part in parts if part.kind in ("text", "refusal"))
    return hash("".join(text.split()))


class ConversationCursors:
    """Finds a conversation's cursor by the turns that the model has had in it.

    A stored cursor never changes, so clients whose histories are the same can share one without affecting each other.
    """

    def __init__(self) -> None:
        self._cursors: OrderedDict[object, Cursor] = OrderedDict()
        self._expected_repeats: dict[int, int] = {}
        """How many clients may repeat a request that failed, by that request."""

    def resume(self, conversation: Conversation) -> Cursor:
        """Return a copy of the cursor at which a conversation left off, or a new one.

        The repeat of a failed request is looked for first, then the model's whole history, then its last turn alone.
        """
        retry = conversation.context.retry
        keys: list[object] = []
        if self._expected_repeats and (request := hash(encode(conversation.items))) in self._expected_repeats:
            if retry or self._expected_repeats[request]:
                keys += [("failed", request, retry), ("failed", request)]
                self._expected_repeats[request] = max(0, self._expected_repeats[request] - 1)
        if turns := self._turn_hashes(conversation):
            keys += [hash(turns), turns[-1]]
        for key in keys:
            if key in self._cursors:
                return self._cursors[key].copy()
        return Cursor()

    def suspend(self, cursor: Cursor, conversation: Conversation, parts: list[Part] | None) -> None:
        """Store a cursor for the conversation's next call. `parts` is the reply, or None if it failed."""
        keys: list[object]
        if parts is None:
            request = hash(encode(conversation.items))
            keys = [("failed", request, conversation.context.retry + 1), ("failed", request)]
            self._expected_repeats[request] = self._expected_repeats.get(request, 0) + 1
            if len(self._expected_repeats) > _REMEMBERED:
                del self._expected_repeats[next(iter(self._expected_repeats))]
        else:
            turn = _turn_hash(parts)
            keys = [hash((*self._turn_hashes(conversation), turn)), turn]
        for key in keys:
            self._cursors[key] = cursor
            self._cursors.move_to_end(key)
        while len(self._cursors) > _REMEMBERED:
            self._cursors.popitem(last=False)

    @staticmethod
    def _turn_hashes(conversation: Conversation) -> tuple[int, ...]:
        return tuple(_turn_hash(turn.parts) for turn in conversation.turns if turn.role == "assistant")
