"""How far a conversation has come through a cassette."""

from collections import OrderedDict

from msgspec import Struct

from _looptape_server.history.places import Place

_REMEMBERED = 20_000


class Cursor(Struct):
    """Which replies have been used in one playing of a cassette."""

    used: dict[int, float] = {}
    """How often each reply has been served, by its position."""
    start: int = 0
    """Every reply before this position is used up."""

    def copy(self) -> "Cursor":
        return Cursor(dict(self.used), self.start)


class ConversationCursors:
    """The cursor that each call has left, for the call that follows it.

    A stored cursor never changes, so clients whose histories are the same can share one without affecting each other.
    """

    def __init__(self) -> None:
        self._after_reply: OrderedDict[int | None, Cursor] = OrderedDict()
        self._after_failure: OrderedDict[int | None, Cursor] = OrderedDict()

    def resume(self, place: Place, *, starts_anew: bool) -> Cursor:
        """Return a copy of the cursor at which a call's conversation left off, or a new one. A retry always goes on."""
        cursor = self._after_failure.get(place.repeats)
        if cursor is None and not place.is_guess and not starts_anew:
            cursor = self._after_reply.get(place.follows)
        return cursor.copy() if cursor else Cursor()

    def suspend(self, cursor: Cursor, place: Place) -> None:
        """Store a cursor for the conversation's next call, or for the next attempt if this one got no reply."""
        cursors = self._after_reply if place.has_reply else self._after_failure
        cursors[place.call] = cursor
        if len(cursors) > _REMEMBERED:
            cursors.popitem(last=False)
