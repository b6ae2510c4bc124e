"""Choose the reply for a call."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from looptape.mock_server.cassette.load import Cassette
from looptape.mock_server.cassette.secrets import teach
from looptape.mock_server.matching import misses
from looptape.mock_server.matching.comparison import Comparison, Fingerprint, recorded_request
from looptape.mock_server.matching.conditions import unmet_condition
from looptape.mock_server.matching.cursor import ConversationCursors, Cursor
from looptape.mock_server.matching.difference import shared_length
from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.model.next_steps import IN_CODE
from looptape.mock_server.model.problem import Problem, Unanswerable
from looptape.mock_server.model.reply import RecordedRequest, Reply
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import encode


class Match(Struct, frozen=True):
    """A reply that a call could take."""

    position: int
    reply: Reply
    cursor: Cursor
    matched: bool = False
    """Whether the call equals the reply's recorded request."""


def _words(request: RecordedRequest) -> set[bytes]:
    """Return the words in a request. The empty word is always one, so that no two sets have an empty union."""
    return {b"", *re.findall(rb"[\w\x80-\xff]+", encode([request.settings, request.items]))}


class Player:
    """Plays a cassette: `find` chooses a call's reply, `take` uses it up, and `served` notes the outcome."""

    def __init__(self, cassette: Cassette, scrubber: Scrubber) -> None:
        self.cassette = cassette
        self.scrubber = scrubber
        self.comparison = Comparison(cassette.ignore, scrubber)
        self.taken: defaultdict[int, int] = defaultdict(int)
        """How often each reply has been served, by its position, over all cursors."""
        self.next_steps = IN_CODE
        """How hints word what the user can do about a miss."""
        self.default_play = "once"
        """How to play a cassette that does not say."""
        self.has_functions = any(reply.function for reply in cassette.replies)
        self._earlier_uses = 0
        self._cursor = Cursor()
        """The cursor that all calls share, unless the cassette plays per conversation."""
        self._conversations = ConversationCursors()
        self._index: dict[Fingerprint, list[int]] | None = None
        self._fingerprints: dict[int, Fingerprint] = {}
        """The fingerprint of each recorded request, by its position. Built by `_indexed`."""
        self._scripted: list[int] = []
        """The positions of the replies that belong to no recorded request. Built by `_indexed`."""

    def extend(self, more: Cassette) -> None:
        """Add another cassette's replies and settings to those that are playing."""
        self.cassette = self.cassette.extended(more)
        self.has_functions |= any(reply.function for reply in more.replies)
        teach(self.scrubber, more)
        self._compare_afresh()

    def _compare_afresh(self) -> None:
        self.comparison = Comparison(self.cassette.ignore, self.scrubber)
        self._index = None

    def switch(self, cassette: Cassette) -> None:
        """Start on another cassette. Ids stay unique, since conversations may go on."""
        self._earlier_uses += sum(self.taken.values())
        self.cassette = Cassette()
        self._cursor = Cursor()
        self._conversations = ConversationCursors()
        self.taken.clear()
        self.extend(cassette)

    @property
    def play(self) -> str:
        return self.cassette.play or self.default_play

    @property
    def by_request(self) -> bool:
        """Whether calls are compared with recorded requests, rather than given replies in order."""
        return self.cassette.match != "order" and bool(self._indexed())

    def find(self, conversation: Conversation) -> Match | None:
        """Return the reply that a call should get, without using it up. None if no reply fits."""
        cursor = self._cursor
        if self.play == "per-conversation":
            cursor = self._conversations.resume(conversation)
        sent = self._identify(recorded_request(conversation)) if self.by_request else None
        match = self._first_fit(cursor, conversation, sent)
        if match is None and (self.play == "repeat" or (self.play == "per-conversation" and sent)):
            match = self._first_fit(Cursor(), conversation, sent)  # Start again from the top.
        return match

    def _identify(self, request: RecordedRequest) -> Fingerprint:
        """Return the fingerprint of the recorded request that this one stands for, or else its own."""
        sent = self.comparison.fingerprint(request)
        if sent not in self._indexed() and self.comparison.is_stale:
            self._compare_afresh()
            sent = self.comparison.fingerprint(request)
        if sent in self._indexed():
            return sent
        view = self.comparison.view(request)
        for position, fingerprint in self._fingerprints.items():
            recorded = self.cassette.replies[position].request
            if recorded and recorded.api == request.api and len(fingerprint) == len(sent):
                if self.comparison.equal_but_for_secrets(self.comparison.view(recorded), view):
                    return fingerprint
        return sent

    def pass_over_recording(self) -> int | None:
        """Give up the next recorded reply, because a live call takes its place. Returns its position."""
        self._indexed()
        for position in self._fingerprints:
            if not self._used_up(self._cursor, position):
                self._cursor.used[position] = self.cassette.replies[position].times
                return position
        return None

    def find_nearest(self, conversation: Conversation) -> Match | None:
        """Return the reply that a call would get if it equalled the unused recording most like it."""
        nearest = self._nearest(recorded_request(conversation), unused=True)
        if nearest is None or not nearest.reply.request or nearest.reply.request.api != conversation.api:
            return None
        return self._first_fit(self._cursor, conversation, self._fingerprints[nearest.position])

    def _nearest(self, request: RecordedRequest, *, unused: bool) -> Match | None:
        """Return the recording whose request is most like this one.

        One that is not used up comes first, and with `unused` no other will do. Next come the fewest differing items,
        the longest shared start of history, and the most words in common.
        """
        sent = self.comparison.fingerprint(request)

        def distance(position: int) -> tuple[bool, int, int]:
            recorded = self._fingerprints[position]
            changed = sum(old != new for old, new in zip(recorded, sent, strict=False))
            added_or_removed = abs(len(recorded) - len(sent))
            shared_history = shared_length(recorded[1:], sent[1:])
            return self._used_up(self._cursor, position), changed + 2 * added_or_removed, -shared_history

        self._indexed()
        distances = {position: distance(position) for position in self._fingerprints}
        if not distances:
            return None
        least = min(distances.values())
        all_used_up = least[0]
        if unused and all_used_up:
            return None
        words = _words(request)

        def likeness(position: int) -> float:
            recorded = _words(self.cassette.replies[position].request or request)
            return len(words & recorded) / len(words | recorded)

        position = max((position for position in distances if distances[position] == least), key=likeness)
        return Match(position, self.cassette.replies[position], self._cursor)

    def take(self, match: Match) -> int:
        """Use a reply once. Returns a number for this use, counted from 0, from which its ids are seeded."""
        match.cursor.used[match.position] = match.cursor.used.get(match.position, 0) + 1
        if self.play != "per-conversation":
            self._cursor = match.cursor
        self.taken[match.position] += 1
        return self._earlier_uses + self.taken[match.position] - 1

    def served(self, match: Match, conversation: Conversation, parts: list[Part] | None) -> None:
        """Note the outcome of a taken reply: the parts that were sent, or None if it failed."""
        if self.play == "per-conversation":
            self._conversations.suspend(match.cursor, conversation, parts)

    def unused(self) -> list[Reply]:
        """Return the replies that were served fewer than their `times`. A `forever` reply is never one."""
        replies = enumerate(self.cassette.replies)
        return [reply for position, reply in replies if self.taken[position] < reply.times < math.inf]

    def unused_problem(self) -> Problem | None:
        """Return the problem to report if the run ends now with replies unused."""
        unused = self.unused()
        if not unused:
            return None
        return misses.unused_replies(unused, any_served=any(self.taken.values()))

    def miss(self, conversation: Conversation) -> Unanswerable:
        """Return the error that explains why `find` found no reply for a call."""
        replies = self.cassette.replies
        if not replies and not self.cassette.name:
            return misses.no_cassette(self.next_steps)
        if self.by_request:
            request = recorded_request(conversation)
            nearest = self._nearest(request, unused=self.play == "once")
            if nearest and nearest.reply.request and self.comparison.fingerprint(request) not in self._indexed():
                return misses.not_recorded(
                    request, nearest.reply.request, nearest.reply.place, self.comparison, self.next_steps
                )
        conditional = [
            reply for position, reply in enumerate(replies) if reply.when and not self._used_up(self._cursor, position)
        ]
        if conditional:
            return misses.no_condition_fits(conditional, conversation)
        return misses.ran_out(len(replies), conversation, self.next_steps, by_request=self.by_request)

    def _used_up(self, cursor: Cursor, position: int) -> bool:
        return cursor.used.get(position, 0) >= self.cassette.replies[position].times

    def _first_fit(self, cursor: Cursor, conversation: Conversation, sent: Fingerprint | None) -> Match | None:
        """Return the first reply that is left and fits. `sent` is None unless requests are compared."""
        replies = self.cassette.replies
        while cursor.start < len(replies) and self._used_up(cursor, cursor.start):
            cursor.start += 1
        candidates: Iterable[int] = range(cursor.start, len(replies))
        if sent is not None:
            candidates = sorted([*self._indexed().get(sent, ()), *self._scripted_due(cursor)])
        for position in candidates:
            reply = replies[position]
            if not self._used_up(cursor, position) and not (reply.when and unmet_condition(reply.when, conversation)):
                return Match(position, reply, cursor, matched=sent is not None and reply.request is not None)
        return None

    def _scripted_due(self, cursor: Cursor) -> list[int]:
        """Return the positions of the scripted replies that may be served now, in a cassette that has recordings.

        One with a `when` may be served at any time. Any other waits until the recordings before it are used up.
        """
        if not self._scripted:
            return []
        next_recording = next((at for at in self._fingerprints if not self._used_up(cursor, at)), math.inf)
        return [at for at in self._scripted if at < next_recording or self.cassette.replies[at].when]

    def _indexed(self) -> dict[Fingerprint, list[int]]:
        """Return the positions of the replies for each recorded request, building the index on first use.

        An error or a fault that was written in by hand belongs to the request of the next recording.
        """
        if self._index is not None:
            return self._index
        self._index = {}
        self._fingerprints = {}
        self._scripted = []
        item_digests: dict[int, bytes] = {}
        failures: list[int] = []
        for position, reply in enumerate(self.cassette.replies):
            if reply.request:
                fingerprint = self.comparison.fingerprint(reply.request, item_digests)
                self._fingerprints[position] = fingerprint
                self._index.setdefault(fingerprint, []).extend([*failures, position])
                failures = []
            elif (reply.error or reply.fault) and not reply.when:
                failures.append(position)
            else:
                self._scripted.append(position)
        self._scripted += failures
        return self._index
