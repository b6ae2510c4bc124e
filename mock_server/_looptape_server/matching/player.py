"""Choose the reply for a call."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.secrets import teach
from _looptape_server.cassette.vary import VaryPattern
from _looptape_server.history.places import Place
from _looptape_server.matching import misses
from _looptape_server.matching.comparison import Fingerprint
from _looptape_server.matching.conditions import unmet_condition
from _looptape_server.matching.cursor import ConversationCursors, Cursor
from _looptape_server.matching.recordings import Identified, Recordings, Sent
from _looptape_server.matching.varying.carry import carry
from _looptape_server.matching.varying.marks import marks_in_reply
from _looptape_server.matching.varying.pairing import Pairing
from _looptape_server.matching.varying.secrets import TodaysSecrets, with_secrets
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.next_steps import IN_CODE
from _looptape_server.model.problem import Problem, Unanswerable
from _looptape_server.model.reply import RecordedRequest, Reply
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import encode


class Match(Struct, frozen=True):
    """A reply that a call could take."""

    position: int
    reply: Reply
    """With today's values in it."""
    cursor: Cursor
    matched: bool = False
    """Whether the call stands for the reply's recorded request."""
    pairing: Pairing | None = None
    """The values that this has paired."""
    learned: tuple[VaryPattern, ...] = ()
    """The new patterns that it took."""
    accepted: RecordedRequest | None = None
    """The recorded request with today's changes, if it took those."""


def _words(request: RecordedRequest) -> set[bytes]:
    """Return the words in a request. The empty word is always one, so that no two sets have an empty union."""
    return {b"", *re.findall(rb"[\w\x80-\xff]+", encode([request.settings, request.items]))}


def _opens_a_turn(conversation: Conversation) -> bool:
    """True if the user has spoken since the model last did, and no tool has."""
    sides = [turn.role for turn in conversation.turns[-3:] if turn.role != "system"]
    return sides[-1:] == ["user"] and not conversation.new_results()


class Player:
    """Plays a cassette: `find` chooses a call's reply, `take` uses it up, and `served` notes the outcome."""

    def __init__(self, cassette: Cassette, scrubber: Scrubber) -> None:
        self.cassette = cassette
        self.scrubber = scrubber
        self.taken: defaultdict[int, int] = defaultdict(int)
        """How often each reply has been served, by its position, over all cursors."""
        self.next_steps = IN_CODE
        """How hints word what the user can do about a miss."""
        self.default_play = "once"
        """How to play a cassette that does not say."""
        self.has_functions = any(reply.function for reply in cassette.replies)
        self._earlier_uses = 0
        self._cursor = Cursor()
        """The cursor that all calls share, unless the cassette plays per conversation or per turn."""
        self._conversations = ConversationCursors()
        self._recordings: Recordings | None = None

    @property
    def play(self) -> str:
        return self.cassette.play or self.default_play

    @property
    def _plays_apart(self) -> bool:
        """Whether each conversation has a cursor of its own."""
        return self.play in ("per-conversation", "per-turn")

    @property
    def recordings(self) -> Recordings:
        """The index of the cassette as it is now. It is built on first use, and keeps the pairs of the one before."""
        if self._recordings is None or self._recordings.cassette is not self.cassette:
            bindings = self._recordings.pairing.bindings if self._recordings else None
            self._recordings = Recordings(self.cassette, self.scrubber, bindings)
        return self._recordings

    @property
    def by_request(self) -> bool:
        """Whether calls are compared with recorded requests, rather than given replies in order."""
        return self.cassette.match != "order" and bool(self.recordings.fingerprints)

    def extend(self, more: Cassette) -> None:
        """Add another cassette's replies and settings to those that are playing."""
        self.cassette = self.cassette.extended(more)
        self.has_functions |= any(reply.function for reply in more.replies)
        teach(self.scrubber, more)

    def switch(self, cassette: Cassette) -> None:
        """Start on another cassette. Ids stay unique, since conversations may go on."""
        self._earlier_uses += sum(self.taken.values())
        self.cassette = Cassette()
        self._cursor = Cursor()
        self._conversations = ConversationCursors()
        self._recordings = None
        self.taken.clear()
        self.extend(cassette)

    def find(self, conversation: Conversation, place: Place) -> Match | None:
        """Return the reply that a call should get, without using it up. None if no reply fits."""
        cursor = self._cursor
        if self._plays_apart:
            starts_anew = self.play == "per-turn" and _opens_a_turn(conversation)
            cursor = self._conversations.resume(place, starts_anew=starts_anew)
        identified = self._identify(conversation, cursor) if self.by_request else None
        match = self._first_fit(cursor, conversation, identified)
        if match is None and (self.play == "repeat" or (self._plays_apart and identified)):
            match = self._first_fit(Cursor(), conversation, identified)  # Start again from the top.
        return match

    def find_by_learning(self, conversation: Conversation) -> Match | None:
        """Return the reply that a call would get if the differences that look generated were allowed to vary."""
        sent = Sent(conversation, self.recordings.comparison)
        return self._first_fit(self._cursor, conversation, self.recordings.learn(sent, self._is_left_in(self._cursor)))

    def find_by_accepting(self, conversation: Conversation) -> Match | None:
        """Return the reply that a call would get if it equalled the unused recording most like it."""
        sent = Sent(conversation, self.recordings.comparison)
        position = self._nearest(sent, unused=True)
        recorded = None if position is None else self.cassette.replies[position].request
        if position is None or recorded is None or recorded.api != conversation.api:
            return None
        fingerprint = self.recordings.fingerprints[position]
        accepted, pairing = self.recordings.reconcile(fingerprint, sent)
        return self._first_fit(self._cursor, conversation, Identified(fingerprint, pairing, accepted=accepted))

    def take(self, match: Match) -> int:
        """Use a reply once. Returns a number for this use, counted from 0, from which its ids are seeded."""
        match.cursor.used[match.position] = match.cursor.used.get(match.position, 0) + 1
        if not self._plays_apart:
            self._cursor = match.cursor
        if match.pairing:
            self.recordings.commit(match.pairing)
        self.taken[match.position] += 1
        return self._earlier_uses + self.taken[match.position] - 1

    def pass_over_recording(self) -> int | None:
        """Give up the next recorded reply, because a live call takes its place. Returns its position."""
        for position in self.recordings.fingerprints:
            if not self._used_up(self._cursor, position):
                self._cursor.used[position] = self.cassette.replies[position].times
                return position
        return None

    def served(self, match: Match, place: Place) -> None:
        """Note that the call at this place, which took a reply, has been answered or has failed."""
        if self._plays_apart:
            self._conversations.suspend(match.cursor, place)

    def unused(self) -> list[Reply]:
        """Return the replies that were served fewer than their `times`. A `forever` reply is never one."""
        replies = enumerate(self.cassette.replies)
        return [reply for position, reply in replies if self.taken[position] < reply.times < math.inf]

    def waiting_for(self, conversation: Conversation) -> Reply | None:
        """Return the first unused reply that has a `when` which this call fits."""
        fitting = (reply for reply in self.unused() if reply.when and not unmet_condition(reply.when, conversation))
        return next(fitting, None)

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
            return misses.no_cassette(conversation, self.next_steps)
        if self.by_request and not self._identify(conversation, self._cursor).fingerprint:
            sent = Sent(conversation, self.recordings.comparison)
            position = self._nearest(sent, unused=self.play == "once")
            if position is not None:
                learnable = self.recordings.learn(sent, self._is_left_in(self._cursor)).learned
                return misses.not_recorded(sent, self.recordings, position, learnable, self.next_steps)
        conditional = [
            reply for position, reply in enumerate(replies) if reply.when and not self._used_up(self._cursor, position)
        ]
        if conditional:
            return misses.no_condition_fits(conditional, conversation)
        return misses.ran_out(len(replies), conversation, self.next_steps, by_request=self.by_request)

    def _identify(self, conversation: Conversation, cursor: Cursor) -> Identified:
        """Find the recorded request that a call stands for."""
        sent = Sent(conversation, self.recordings.comparison)
        return self.recordings.identify(sent, self._is_left_in(cursor), may_start_over=self.play != "once")

    def _nearest(self, sent: Sent, *, unused: bool) -> int | None:
        """Return the position of the recording whose request is most like this one.

        One that is not used up comes first, and with `unused` no other will do. Next come the fewest differing items,
        the longest shared start of history, and the most words in common.
        """
        distances = {
            position: (self._used_up(self._cursor, position), self.recordings.distance(fingerprint, sent))
            for position, fingerprint in self.recordings.fingerprints.items()
        }
        least = min(distances.values(), default=None)
        if least is None or (unused and least[0]):
            return None
        words = _words(sent.request)

        def likeness(position: int) -> float:
            recorded = _words(self.cassette.replies[position].request or sent.request)
            return len(words & recorded) / len(words | recorded)

        return max((position for position in distances if distances[position] == least), key=likeness)

    def _used_up(self, cursor: Cursor, position: int) -> bool:
        return cursor.used.get(position, 0) >= self.cassette.replies[position].times

    def _is_left_in(self, cursor: Cursor) -> Callable[[Fingerprint], bool]:
        """Return a test for whether a recorded request still has a reply."""
        positions = self.recordings.positions
        return lambda fingerprint: not all(self._used_up(cursor, position) for position in positions[fingerprint])

    def _first_fit(self, cursor: Cursor, conversation: Conversation, identified: Identified | None) -> Match | None:
        """Return the first reply that is left and fits. `identified` is None unless requests are compared."""
        replies = self.cassette.replies
        while cursor.start < len(replies) and self._used_up(cursor, cursor.start):
            cursor.start += 1
        candidates: Iterable[int] = range(cursor.start, len(replies))
        if identified:
            recorded = self.recordings.positions.get(identified.fingerprint, ())
            candidates = sorted([*recorded, *self._scripted_due(cursor)])
        for position in candidates:
            reply = replies[position]
            if self._used_up(cursor, position) or (reply.when and unmet_condition(reply.when, conversation)):
                continue
            if identified and identified.pairing and reply.request:
                pairing, accepted = identified.pairing, identified.accepted
                reply = self._with_todays_values(reply, accepted or reply.request, conversation, pairing)
                return Match(position, reply, cursor, True, pairing, identified.learned, accepted)
            return Match(position, reply, cursor)
        return None

    def _with_todays_values(
        self, reply: Reply, recorded: RecordedRequest, conversation: Conversation, pairing: Pairing
    ) -> Reply:
        """Return a recorded reply with today's ids, clocks, folders and secrets."""
        secrets = {}
        if marks_in_reply(reply.parts):
            sent = Sent(conversation, self.recordings.comparison)
            secrets = TodaysSecrets(recorded, sent.request, sent.place, pairing, self.scrubber).for_reply(reply)
            pairing.bindings.served_secrets.update(secrets.values())
        if self.cassette.vary:
            reply = carry(reply, pairing.bindings, conversation)
        return with_secrets(reply, secrets)

    def _scripted_due(self, cursor: Cursor) -> list[int]:
        """Return the positions of the scripted replies that may be served now, in a cassette that has recordings.

        One with a `when` may be served at any time. Any other waits until the recordings before it are used up.
        """
        scripted = self.recordings.scripted
        if not scripted:
            return []
        next_recording = next((at for at in self.recordings.fingerprints if not self._used_up(cursor, at)), math.inf)
        return [at for at in scripted if at < next_recording or self.cassette.replies[at].when]
