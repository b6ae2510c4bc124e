"""How far a conversation has come through a cassette."""

from collections import OrderedDict
from collections.abc import Iterable

from msgspec import Struct

from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.wire.json_values import encode

_REMEMBERED = 20_000


class Cursor(Struct):
    used: dict[int, int] = {}
    """How often each reply has been served, by its position."""
    start: int = 0
    """Every reply before this position is used up."""

    def copy(self) -> "Cursor":
        return Cursor(dict(self.used), self.start)


def _mark(parts: Iterable[Part]) -> int:
    """What a turn of the model is known by: its first call's id, or else its words."""
    parts = list(parts)
    call = next((part.key for part in parts if part.kind == "tool_use"), None)
    return hash(call or "".join("".join(part.text for part in parts if part.kind in ("text", "refusal")).split()))


class ConversationCursors:
    """Finds a conversation's pass by the turns that the model has had in it.

    A stored pass never changes, so visitors whose histories are the same can share one without meeting.
    """

    def __init__(self) -> None:
        self._after: OrderedDict[object, Cursor] = OrderedDict()
        self._owed: dict[int, int] = {}
        """How many clients may repeat a request that failed, by that request."""

    def resume(self, conversation: Conversation) -> Cursor:
        marks, retry = self._marks(conversation), conversation.context.retry
        keys: list[object] = []
        if self._owed and (request := hash(encode(conversation.items))) in self._owed:
            if retry or self._owed[request]:
                keys += [("failed", request, retry), ("failed", request)]
                self._owed[request] = max(0, self._owed[request] - 1)
        keys += [hash(marks), marks[-1]] if marks else []
        return next((self._after[key].copy() for key in keys if key in self._after), Cursor())

    def suspend(self, current: Cursor, conversation: Conversation, parts: list[Part] | None) -> None:
        keys: list[object]
        if parts is None:
            request = hash(encode(conversation.items))
            keys = [("failed", request, conversation.context.retry + 1), ("failed", request)]
            self._owed[request] = self._owed.get(request, 0) + 1
            if len(self._owed) > _REMEMBERED:
                del self._owed[next(iter(self._owed))]
        else:
            keys = [hash((*self._marks(conversation), _mark(parts))), _mark(parts)]
        for key in keys:
            self._after[key] = current
            self._after.move_to_end(key)
        while len(self._after) > _REMEMBERED:
            self._after.popitem(last=False)

    @staticmethod
    def _marks(conversation: Conversation) -> tuple[int, ...]:
        return tuple(_mark(turn.parts) for turn in conversation.turns if turn.role == "assistant")
