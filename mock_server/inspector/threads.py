"""Sort calls into conversations. No API says which one a request belongs to, so that is inferred from its history."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.model.tokens import part_tokens
from looptape.mock_server.wire.json_values import JsonObject

RolePart = tuple[str, Part]
"""A part, with the role of its turn."""


def tokens_within(part: Part, conversation: Conversation, input_tokens: int) -> int:
    """Estimate a part of a request. If the request's own count is known, the part is no larger."""
    tokens = part_tokens(part, conversation.estimator)
    return min(tokens, input_tokens) if input_tokens else tokens


class _Resent(Struct):
    """The calls that carried one tool result: the first, the last, and how many."""

    tokens: int
    first: int
    last: int
    times: int = 0


class Thread:
    """A conversation, and what it has paid for each tool result."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._results: dict[tuple[str, int], _Resent] = {}
        """Keyed by a result's id and the length of its text."""

    def charge(self, conversation: Conversation, call: int, input_tokens: int) -> JsonObject | None:
        """Count the tool results in a call that was paid for, and return the one that has cost most so far."""
        for result in conversation.results:
            identity = (result.key, len(result.text))
            if (resent := self._results.get(identity)) is None:
                tokens = part_tokens(result, conversation.estimator)
                resent = self._results[identity] = _Resent(tokens, first=call, last=call)
            resent.tokens = min(resent.tokens, input_tokens)
            resent.last = call
            resent.times += 1
        if not self._results:
            return None
        (key, _), resent = max(self._results.items(), key=_total_tokens)
        name = next((part.name for part in conversation.calls if part.key == key), "")
        return {
            "id": key,
            "name": name,
            "tokens": resent.tokens,
            "first": resent.first,
            "last": resent.last,
            "times": resent.times,
        }


def _total_tokens(result: tuple[tuple[str, int], _Resent]) -> int:
    _, resent = result
    return resent.tokens * resent.times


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
    keys: list[object] = []
    """The keys under which `Threads` has indexed it."""
    answered: bool = False
    continued: bool = False


def parts_with_roles(conversation: Conversation) -> list[RolePart]:
    """Return all the parts of a conversation in order, each with the role of its turn."""
    return [(turn.role, part) for turn in conversation.turns for part in turn.parts]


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
    its reply, and `("called", key)` for each tool call in its reply.
    """

    def __init__(self) -> None:
        self._places: defaultdict[object, list[Place]] = defaultdict(list)

    def place(self, number: int, conversation: Conversation) -> Place:
        """Put a new call in the thread of the call that it continues, or in a new thread."""
        parts = parts_with_roles(conversation)
        histories = [hash(conversation.api)]  # The hash of each start of `parts`, by its length.
        for role, part in parts:
            histories.append(_hash_with(histories[-1], role, part))
        before, shown = self._by_history(parts, histories)
        has_unseen_reply = any(role == "assistant" for role, _ in parts[shown:])
        if before is None or has_unseen_reply or not self._made_last_call(before, parts):
            before, shown = self._by_result(parts, shown) or (before, shown)
        system = hash(repr(conversation.system))
        if before:
            before.continued = True
            place = Place(before.thread, shown, histories[-1], system, new_system=before.system != system)
        else:
            place = Place(Thread(number), shown, histories[-1], system, new_system=True)
        self._index(place, [("request", place.history)])
        return place

    def answered(self, place: Place, reply: list[Part]) -> None:
        """Note a call's reply, so that the call which sends it back can be placed."""
        history = place.history
        for part in reply:
            history = _hash_with(history, "assistant", part)
        place.answered = True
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
