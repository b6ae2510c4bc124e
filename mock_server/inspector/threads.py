"""Sort calls into conversations. No API says which one a request belongs to, so its history has to."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.model.tokens import estimate
from looptape.mock_server.wire.json_values import JsonObject

Spoken = tuple[str, Part]
"""A part, with the role of its turn."""


class Thread:
    """A conversation, and what it has paid for each tool result."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._paid: dict[tuple[str, int], list[int]] = {}
        """By a result's id and tokens: the first call that carried it, the last, and how many did."""

    def charge(self, conversation: Conversation, call: int) -> JsonObject | None:
        """Count the results in a call that was paid for. Returns the one that has cost most so far."""
        for result in conversation.results:
            paid = self._paid.setdefault((result.key, estimate(result.value)), [call, call, 0])
            paid[1:] = call, paid[2] + 1
        if not self._paid:
            return None
        (key, tokens), (first, last, times) = max(self._paid.items(), key=lambda one: one[0][1] * one[1][2])
        name = next((part.name for part in conversation.calls if part.key == key), "")
        return {"id": key, "name": name, "tokens": tokens, "first": first, "last": last, "times": times}


class Place(Struct, eq=False):
    """Where a call stands."""

    thread: Thread
    known: int
    """How many parts of its request earlier calls have shown."""
    history: int
    """The hash of its request's parts."""
    system: int
    new_system: bool
    keys: list[object] = []
    answered: bool = False
    continued: bool = False


def spoken(conversation: Conversation) -> list[Spoken]:
    return [(turn.role, part) for turn in conversation.turns for part in turn.parts]


def _extended(history: int, role: str, part: Part) -> int:
    """Loops drop thoughts and respell inputs, and it is still the same conversation."""
    if part.kind in ("tool_use", "tool_result"):
        return hash((history, part.kind, part.key))
    if role == "assistant" and part.kind in ("thinking", "other"):
        return history
    words = part.text.strip() if part.kind != "other" else part.kind
    return hash((history, role, words)) if words else history


class Threads:
    def __init__(self) -> None:
        self._places: defaultdict[object, list[Place]] = defaultdict(list)

    def place(self, number: int, conversation: Conversation) -> Place:
        parts, histories = spoken(conversation), [hash(conversation.api)]
        for role, part in parts:
            histories.append(_extended(histories[-1], role, part))
        before, known = self._by_history(parts, histories)
        if before is None or any(role == "assistant" for role, _ in parts[known:]) or not self._calls(before, parts):
            before, known = self._by_result(parts, known) or (before, known)
        system = hash(repr(conversation.system))
        thread = before.thread if before else Thread(number)
        place = Place(thread, known, histories[-1], system, before is None or before.system != system)
        if before:
            before.continued = True
        self._file(place, [("asked", place.history)])
        return place

    def answered(self, place: Place, reply: list[Part]) -> None:
        history = place.history
        for part in reply:
            history = _extended(history, "assistant", part)
        place.answered = True
        self._file(place, [("said", history), *(("called", part.key) for part in reply if part.kind == "tool_use")])

    def forget(self, place: Place) -> None:
        for key in place.keys:
            self._places[key].remove(place)
            if not self._places[key]:
                del self._places[key]

    def _file(self, place: Place, keys: Iterable[object]) -> None:
        for key in keys:
            place.keys.append(key)
            self._places[key].append(place)

    def _find(self, key: object) -> Place | None:
        """Visitors can have the same history, so one that nobody has continued comes first."""
        places = self._places.get(key, [])
        return next((place for place in reversed(places) if not place.continued), places[-1] if places else None)

    def _by_history(self, parts: list[Spoken], histories: list[int]) -> tuple[Place | None, int]:
        """The call that this one repeats after a failure, or else the one whose history it extends furthest."""
        for place in reversed(self._places.get(("asked", histories[-1]), [])):
            if not place.answered and not place.continued:
                return place, len(parts)
        for known in range(len(parts), 0, -1):
            if said := self._find(("said", histories[known])):
                return said, known
            # A request that merely starts alike is another conversation, unless it brings results.
            if known < len(parts) and ("asked", histories[known]) in self._places:
                if any(part.kind == "tool_result" for _, part in parts[known:]):
                    return self._find(("asked", histories[known])), known
        return None, 0

    @staticmethod
    def _calls(place: Place, parts: list[Spoken]) -> bool:
        """Whether it made the tool call that the last part answers, if that is a result."""
        return parts[-1][1].kind != "tool_result" or ("called", parts[-1][1].key) in place.keys if parts else True

    def _by_result(self, parts: list[Spoken], known: int) -> tuple[Place, int] | None:
        """The call that the last new result answers, for a history that was trimmed or rewritten."""
        results = [part for _, part in parts[known:] if part.kind == "tool_result"]
        if not results or (place := self._find(("called", results[-1].key))) is None:
            return None
        turns = (at for at in range(len(parts), known, -1) if parts[at - 1][0] == "assistant")
        calls = (at for at in turns if ("called", parts[at - 1][1].key) in place.keys)
        return place, next(calls, known)
