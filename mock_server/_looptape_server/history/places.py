"""Decide where each call stands. No API says which conversation a request belongs to, so its history has to tell.

A call follows the call whose reply is the last that its history holds. Tool calls have keys that say which that is.
A text may have been served to many, so among those the whole history decides, and then who has yet to be followed.
"""

from bisect import bisect_left
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from _looptape_server.checks.owed_results import agent_of
from _looptape_server.model.conversation import Conversation, Part, Stretch
from _looptape_server.wire.json_values import encode

_REMEMBERED_KEYS = 80_000
_PLACES_A_KEY = 256
_RECENT_REPLIES = 16
_SHORTEST_SUMMARY = 20


class Place(Struct, eq=False, gc=False):
    """Where a call stands."""

    call: int
    conversation: int
    """The number of its first call."""
    turn: int = 1
    """Rises each time that the user speaks."""
    step: int = 1
    """Rises with each reply within a turn."""
    attempt: int = 1
    """Rises each time that a step is asked for again."""
    follows: int | None = None
    """The call whose reply it goes on from."""
    repeats: int | None = None
    """The attempt before it."""
    is_guess: bool = False
    """Whether it follows a call only by opening with the same words, since it holds none of this server's replies."""
    first_new_turn: int = 0
    """The index of the first turn of its history that comes after that reply."""
    opening: int = 0
    """A hash of what the user said first, as far as its history still tells."""
    retry: int = 0
    length: int = 0
    """How many turns its history has."""
    has_reply: bool = False
    calls_tools: bool = False
    is_continued: bool = False


class _Reply(NamedTuple):
    """A recent reply, with what tells whether a summary is of its conversation."""

    place: Place
    agent: int
    opening: str
    text: str


class Places:
    """An index of the latest calls, by what a later request may show of them."""

    def __init__(self) -> None:
        self._index: OrderedDict[int, list[Place]] = OrderedDict()
        self._recent_replies: deque[_Reply] = deque(maxlen=_RECENT_REPLIES)

    def place(self, call: int, conversation: Conversation) -> Place:
        """Place a call that has just arrived."""
        request_key = _request_key(conversation)
        before, first_new_turn = self._followed(conversation)
        if earlier_attempt := self._repeated(request_key, conversation.context.retry, before):
            place = _again(call, earlier_attempt)
        elif before:
            place = _after(call, before, conversation, first_new_turn)
        elif before := self._summarized(conversation):
            place = _after(call, before, conversation, 0)
        elif before := self._same_opening(conversation):
            place = _after(call, before, conversation, min(before.length, len(conversation.turns)))
            place.is_guess = True
        else:
            place = Place(call, call)
        place.retry = conversation.context.retry
        place.length = len(conversation.turns)
        self._add(request_key, place)
        place.opening = _opening_key(conversation)
        self._add(place.opening, place)
        return place

    def note_reply(self, place: Place, conversation: Conversation, parts: list[Part]) -> None:
        """Note the reply that a call got, so that the call which sends it back can be placed."""
        keys = [hash(part.key) for part in parts if part.kind == "tool_use"]
        place.has_reply = True
        place.calls_tools = bool(keys)
        reply = _model_hash(parts)
        for key in {*keys, reply, hash((*conversation.gather(_trail), reply))}:
            self._add(key, place)
        self._add(_number_key(place.call), place)
        text = _text_of(parts).strip()
        self._recent_replies.append(_Reply(place, agent_of(conversation), _opening(conversation), text))

    def _followed(self, conversation: Conversation) -> tuple[Place | None, int]:
        """Return the call whose reply is the last in a history, and the index of the turn after it."""
        turns, stored = conversation.turns, conversation.context.stored_history
        if stored and (named := self._index.get(_number_key(stored.last_call))):
            return named[-1], bisect_left(turns, len(stored.items), key=attrgetter("start"))
        is_last_reply = True
        for index in reversed(range(conversation.taken_over.turns, len(turns))):
            turn = turns[index]
            if turn.role != "assistant":
                continue
            if is_last_reply and (place := self._by_last_reply(conversation, index)):
                return place, index + 1
            for call in turn.calls:  # An older text would match by chance.
                if hash(call.key) in self._index:
                    return self._best(hash(call.key), index), index + 1
            is_last_reply = False
        # A loop may have dropped the reply, and kept its results.
        if conversation.results and (place := self._best(hash(conversation.results[-1].key), len(turns))):
            return place, min(place.length, len(turns) - 1)
        return None, 0

    def _by_last_reply(self, conversation: Conversation, index: int) -> Place | None:
        trail = conversation.gather(_trail)
        whole_history = hash(tuple(trail[: index + 1]))
        return self._best(whole_history, index) or self._best(trail[index], index)

    def _best(self, key: int, length: int) -> Place | None:
        """Return the likeliest call under a key: one with a history of this length, and that nothing follows yet."""
        places = self._index.get(key)
        if not places:
            return None
        return max(reversed(places), key=lambda place: (place.length == length, not place.is_continued))

    def _repeated(self, request_key: int, retry: int, before: Place | None) -> Place | None:
        """Return the earlier attempt at the same request. Another user who says the same is no such attempt."""
        earlier = self._index.get(request_key, [])[::-1]
        if retry:  # The SDK says so itself.
            attempts = [place for place in earlier if place.retry == retry - 1]
            if attempts:
                return min(attempts, key=lambda place: (place.has_reply, place.is_continued))
        for place in earlier:
            if not place.has_reply and not place.is_continued:
                return place
        if before and before.is_continued:  # It got a reply, and is asking for another.
            return next((place for place in earlier if place.follows == before.call), None)
        return None

    def _summarized(self, conversation: Conversation) -> Place | None:
        """Return the last call of the conversation that this one continues, with a summary in place of its history.

        The agent is the same. The summary was asked for within that conversation, or else in the middle of a turn by
        a side call that quotes how the conversation opened.
        """
        opening = _opening(conversation)
        for summary in reversed(self._recent_replies):
            if summary.place.calls_tools or len(summary.text) < _SHORTEST_SUMMARY or summary.text not in opening:
                continue
            agent = agent_of(conversation)
            for latest in reversed(self._recent_replies):
                if latest.agent != agent:
                    continue
                is_within = (
                    summary.place.follows is not None and summary.place.conversation == latest.place.conversation
                )
                is_beside = latest.place.calls_tools and not latest.place.is_continued
                if is_within or (is_beside and latest.opening in summary.opening):
                    return latest.place
        return None

    def _same_opening(self, conversation: Conversation) -> Place | None:
        """Return the latest call that opened alike and is shorter, for a loop that rewrites the model's turns."""
        if conversation.results or conversation.last_turn("assistant"):
            for place in reversed(self._index.get(_opening_key(conversation), [])):
                if place.length < len(conversation.turns):
                    return place
        return None

    def _add(self, key: int, place: Place) -> None:
        places = self._index.setdefault(key, [])
        places.append(place)
        del places[:-_PLACES_A_KEY]
        self._index.move_to_end(key)
        if len(self._index) > _REMEMBERED_KEYS:
            self._index.popitem(last=False)


def _again(call: int, earlier: Place) -> Place:
    earlier.is_continued = True
    place = Place(call, earlier.conversation, earlier.turn, earlier.step, earlier.attempt + 1, earlier.follows)
    place.repeats = earlier.call
    place.is_guess = earlier.is_guess
    place.first_new_turn = earlier.first_new_turn
    return place


def _after(call: int, before: Place, conversation: Conversation, first_new_turn: int) -> Place:
    before.is_continued = True
    place = Place(call, before.conversation, before.turn, before.step + 1, follows=before.call)
    place.first_new_turn = first_new_turn
    new_turns = conversation.turns[first_new_turn:]
    user_spoke = any(turn.role == "user" and turn.text for turn in new_turns)
    if user_spoke and first_new_turn and not any(turn.results for turn in new_turns):
        place.turn, place.step = before.turn + 1, 1
    return place


def _request_key(conversation: Conversation) -> int:
    """Return a key that two attempts at a request share. Its two ends are enough to tell a history from others.

    A guardrail is often sent the very same history as its agent, but offers other tools or asks for another output.
    """
    items, output = conversation.items, conversation.output
    asks_for = frozenset(conversation.tools), output and tuple(output.names)
    return hash((conversation.api, asks_for, len(items), encode([items[:1], items[-2:]])))


def _number_key(call: int | None) -> int:
    return hash(("call", call))


def _opening(conversation: Conversation) -> str:
    """Return what the user said first."""
    return next((turn.text for turn in conversation.turns if turn.role == "user"), "")


def _opening_key(conversation: Conversation) -> int:
    return hash((conversation.api, conversation.model, _opening(conversation)))


def _trail(stretch: Stretch) -> Sequence[int]:
    """Return a number for each turn. Only what a sound loop sends back unchanged counts."""
    trail = []
    for turn in stretch.turns:
        if turn.role == "assistant":
            trail.append(hash(turn.calls[0].key) if turn.calls else _model_hash(turn.parts))
        elif turn.role == "user" and not turn.results:
            trail.append(hash(turn.text))
        else:
            trail.append(0)
    return trail


def _model_hash(parts: list[Part]) -> int:
    """Identify a turn of the model by the key of its first tool call, or else by its text without white space."""
    for part in parts:
        if part.kind == "tool_use":
            return hash(part.key)
    return hash(("said", "".join(_text_of(parts).split())))


def _text_of(parts: Iterable[Part]) -> str:
    return "".join(part.text for part in parts if part.kind in ("text", "refusal"))
