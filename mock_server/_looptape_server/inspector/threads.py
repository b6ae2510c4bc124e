"""What the page shows of a call within its conversation: which parts are new, and how it rewrote the rest."""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from msgspec import Struct

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part, Turn
from _looptape_server.providers.interface import Api

RolePart = tuple[str, Part]
"""A part, with the role of its turn."""


def parts_with_roles(api: Api, turns: list[Turn]) -> list[RolePart]:
    """Return the parts of these turns in order, without those that say nothing, such as a cache marker."""
    parts = ((turn.role, part) for turn in turns for part in turn.parts)
    return [(role, part) for role, part in parts if part.kind != "other" or api.blocks(part)]


def tool_names(parts: Sequence[RolePart]) -> list[str]:
    """Return the tool's name for each part. A key may be used again, so a result takes that of the call it answers."""
    waiting: defaultdict[str, deque[str]] = defaultdict(deque)
    names = []
    for _, part in parts:
        name = part.name
        if part.kind == "tool_use":
            waiting[part.key].append(name)
        elif part.kind == "tool_result" and waiting[part.key]:
            name = waiting[part.key].popleft()
        names.append(name)
    return names


def fingerprints(parts: Iterable[RolePart]) -> Sequence[int]:
    """Return a number for each part, by which a later request is seen to repeat it. 0 for one that does not count."""
    return array("q", (_fingerprint(role, part) for role, part in parts))


def _fingerprint(role: str, part: Part) -> int:
    """Thoughts and tool inputs do not count, since sound loops drop the first and reformat the second."""
    if part.kind == "tool_use":
        return hash((part.kind, part.key))
    if role == "assistant" and part.kind in ("thinking", "other"):
        return 0
    text = part.kind if part.kind == "other" else part.text.strip()
    return hash((role, part.key, text)) if text or part.key else 0


class Change(Struct, frozen=True):
    """How a request has rewritten the history that earlier calls have shown."""

    removed: int = 0
    """How many parts of the request before are gone."""
    added: Sequence[int] = ()
    """The indexes of the parts that have been put in."""


def change(request: Sequence[int], reply: Sequence[int], sent: Sequence[int], shown: int) -> Change:
    """Compare the fingerprints of the `request` before and its `reply` with those `sent` now.

    Those after the first `shown` are the call's own news, and so are no change.
    """
    if sent[: len(request)] == request and not any(set(sent[len(request) : shown]) - set(reply)):
        return Change()
    gone = Counter(filter(None, request)) - Counter(sent)
    known = Counter(request) + Counter(reply)
    added = []
    for index, fingerprint in enumerate(sent[:shown]):
        known[fingerprint] -= 1
        if fingerprint and known[fingerprint] < 0:
            added.append(index)
    return Change(gone.total(), added)


class Thread:
    """A conversation on the page."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._pairs: dict[int, int] = {}

    def pair(self, part: Part) -> int:
        """Return the number that a tool call shares with its result, or 0. The key itself may hold a secret."""
        return self._pairs.setdefault(hash(part.key), len(self._pairs) + 1) if part.key else 0


class Position(Struct, eq=False):
    """How a call continues the one that is shown before it."""

    call: Call
    thread: Thread
    shown: int
    """How many parts of its request earlier calls have shown."""
    system: int
    """The hash of its system prompt."""
    new_system: bool
    request: Sequence[int]
    """The fingerprints of its request's parts."""
    change: Change = Change()


def position_of(call: Call, conversation: Conversation, parts: list[RolePart], before: Position | None) -> Position:
    """Compare a call with the one that it repeats or follows. `before` is None if the log does not have that."""
    system = hash(repr(conversation.system))
    sent = fingerprints(parts)
    if before is None:
        return Position(call, Thread(call.number), 0, system, True, sent)
    place = call.details.place
    shown = len(parts)
    if place.repeats is None:
        shown -= len(parts_with_roles(call.details.api, conversation.turns[place.first_new_turn :]))
    position = Position(call, before.thread, shown, system, before.system != system, sent)
    if not conversation.partial:
        served = before.call.details.served
        reply = fingerprints(("assistant", part) for part in served.parts) if served else ()
        position.change = change(before.request, reply, sent, shown)
    return position
