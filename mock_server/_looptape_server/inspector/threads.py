"""Sort calls into conversations. No API says which one a request belongs to, so that is inferred from its history."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from _looptape_server.inspector.costs import ResultCosts
from _looptape_server.inspector.history import Change, RolePart, change, fingerprints
from _looptape_server.model.conversation import Conversation, Part


class Thread:
    """A conversation."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.costs = ResultCosts()
        self._pairs: dict[int, int] = {}

    def pair(self, part: Part) -> int:
        """Return the number that a tool call shares with its result, or 0. The key itself may hold a secret."""
        return self._pairs.setdefault(hash(part.key), len(self._pairs) + 1) if part.key else 0


class Place(Struct, eq=False):
    """Where a call stands in its conversation."""

    thread: Thread
    shown: int
    """How many parts of its request earlier calls have shown."""
    history: int
    """The hash of its request's parts."""
    system: int
    """The hash of its system prompt."""
    new_system: bool
    request: Sequence[int]
    """The fingerprints of its request's parts."""
    reply: Sequence[int] = ()
    """The same of its reply."""
    change: Change = Change()
    keys: list[object] = []
    """The keys under which `Threads` has indexed it."""
    answered: bool = False
    continued: bool = False


def _hash_with(history: int, role: str, part: Part) -> int:
    """Return the hash of a history with one more part.

    Thoughts and tool inputs do not count, since loops drop the first and reformat the second.
    """
    if part.kind in ("tool_use", "tool_result"):
        return hash((history, part.kind, part.key))
    if role == "assistant" and part.kind in ("thinking", "other"):
        return history
    text = part.kind if part.kind == "other" else part.text.strip()
    if not text:
        return history
    return hash((history, role, text))


class Threads:
    """Finds the earlier call that each call continues.

    A call is indexed under `("request", hash)` for the history that it sent, `("reply", hash)` for that history with
    its reply, `("called", key)` for each tool call in its reply, and `("said", hash)` for the reply's last text.
    """

    def __init__(self) -> None:
        self._places: defaultdict[object, list[Place]] = defaultdict(list)

    def place(self, number: int, conversation: Conversation, parts: list[RolePart]) -> Place:
        """Put a new call in the thread of the call that it continues, or in a new thread."""
        histories = [hash(conversation.api)]  # The hash of each start of `parts`, by its length.
        for role, part in parts:
            histories.append(_hash_with(histories[-1], role, part))
        before, shown = self._by_history(parts, histories)
        has_unseen_reply = any(role == "assistant" for role, _ in parts[shown:])
        if before is None or has_unseen_reply or not self._made_last_call(before, parts):
            before, shown = self._by_result(parts, shown) or self._by_last_words(parts, shown) or (before, shown)
        system = hash(repr(conversation.system))
        thread = before.thread if before else Thread(number)
        place = Place(thread, shown, histories[-1], system, not before or before.system != system, fingerprints(parts))
        if before:
            before.continued = True
            if not conversation.partial:
                place.change = change(before.request, before.reply, place.request, shown)
        self._index(place, [("request", place.history)])
        return place

    def answered(self, place: Place, reply: list[Part]) -> None:
        """Note a call's reply, so that the call which sends it back can be placed."""
        history = place.history
        for part in reply:
            history = _hash_with(history, "assistant", part)
        place.answered = True
        place.reply = fingerprints(("assistant", part) for part in reply)
        if texts := [part.text.strip() for part in reply if part.kind == "text"]:
            self._index(place, [("said", hash(texts[-1]))])
        self._index(place, [("reply", history), *(("called", part.key) for part in reply if part.kind == "tool_use")])

    def forget(self, place: Place) -> None:
        """Remove a call that the log has dropped."""
        for key in place.keys:
            self._places[key].remove(place)
            if not self._places[key]:
                del self._places[key]

    def _index(self, place: Place, keys: Iterable[object]) -> None:
        for key in keys:
            place.keys.append(key)
            self._places[key].append(place)

    def _find(self, key: object) -> Place | None:
        """Return the latest call under a key. Clients can have equal histories, so prefer one not yet continued."""
        places = self._places.get(key)
        if not places:
            return None
        return next((place for place in reversed(places) if not place.continued), places[-1])

    def _by_history(self, parts: list[RolePart], histories: list[int]) -> tuple[Place | None, int]:
        """Return the call that this one repeats after a failure, or else the one that it extends furthest.

        The number is how many of `parts` that call accounts for.
        """
        for place in reversed(self._places.get(("request", histories[-1]), [])):
            if not place.answered and not place.continued:
                return place, len(parts)
        for shown in range(len(parts), 0, -1):
            if replied := self._find(("reply", histories[shown])):
                return replied, shown
            # A request that merely starts alike is another conversation, unless it brings results.
            if shown < len(parts) and ("request", histories[shown]) in self._places:
                if any(part.kind == "tool_result" for _, part in parts[shown:]):
                    return self._find(("request", histories[shown])), shown
        return None, 0

    @staticmethod
    def _made_last_call(place: Place, parts: list[RolePart]) -> bool:
        """Return False if `parts` end with the result of a tool call that was not made at this place."""
        if not parts:
            return True
        _, last = parts[-1]
        return last.kind != "tool_result" or ("called", last.key) in place.keys

    def _by_result(self, parts: list[RolePart], shown: int) -> tuple[Place, int] | None:
        """Return the call that the last new result answers, for a history that was trimmed or rewritten."""
        results = [part for _, part in parts[shown:] if part.kind == "tool_result"]
        if not results or (place := self._find(("called", results[-1].key))) is None:
            return None
        for index in reversed(range(shown, len(parts))):
            role, part = parts[index]
            if role == "assistant" and ("called", part.key) in place.keys:
                return place, index + 1
        return place, shown

    def _by_last_words(self, parts: list[RolePart], shown: int) -> tuple[Place, int] | None:
        """Return the call whose reply the history ends with, for a chat that keeps only its latest turns."""
        for index in reversed(range(shown, len(parts))):
            role, part = parts[index]
            if role == "assistant":
                place = self._find(("said", hash(part.text.strip()))) if part.kind == "text" else None
                return (place, index + 1) if place and not place.continued else None
        return None
