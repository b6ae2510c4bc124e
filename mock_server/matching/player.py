"""Choose the reply for a call."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from looptape.mock_server.cassette.load import Cassette
from looptape.mock_server.matching.comparison import Comparison, Fingerprint, recorded_request
from looptape.mock_server.matching.conditions import unmet_condition
from looptape.mock_server.matching.cursor import ConversationCursors, Cursor
from looptape.mock_server.matching.difference import request_changed, shared_length
from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.model.problem import Problem, Unanswerable, own_problem
from looptape.mock_server.model.reply import RecordedRequest, Reply
from looptape.mock_server.model.wording import count
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import encode

_GO_ON = "If the loop should go on, send the tool results and call again."
_NEVER_CALLED = "No reply was served: check that the code ran, that a coroutine was awaited, and the client's base URL."
_RETRIED = (
    "This is the SDK's own retry, after an error or a timeout. To let that reach your code, give its reply `times: 3`, "
    "or the client `max_retries=0`. To test recovery, add a reply."
)


class Match(Struct, frozen=True):
    """A reply that a call could take."""

    position: int
    reply: Reply
    cursor: Cursor
    matched: bool = False
    """Whether the call equals the reply's recorded request."""


def _words(asked: RecordedRequest) -> set[bytes]:
    return {b"", *re.findall(rb"[\w\x80-\xff]+", encode([asked.settings, asked.items]))}


class Player:
    def __init__(self, cassette: Cassette, scrubber: Scrubber) -> None:
        self.cassette = cassette
        self.scrubber = scrubber
        self.comparison = Comparison(cassette.ignore, scrubber)
        self.taken: defaultdict[int, int] = defaultdict(int)
        """How often each reply has been served, over all passes."""
        self.default_play = "once"
        """How to play a cassette that does not say."""
        self._earlier_uses = 0
        self._pass = Cursor()
        self._conversations = ConversationCursors()
        self._index: dict[Fingerprint, list[int]] | None = None
        self._prints: dict[int, Fingerprint] = {}
        self._scripted: list[int] = []

    def extend(self, more: Cassette) -> None:
        self.cassette = self.cassette.extended(more)
        self.scrubber.add(more.redact)
        self.comparison = Comparison(self.cassette.ignore, self.scrubber)
        self._index = None

    def switch(self, cassette: Cassette) -> None:
        """Start on another cassette. Ids stay unique, since conversations may go on."""
        self._earlier_uses += sum(self.taken.values())
        self.cassette, self._pass, self._conversations = Cassette(), Cursor(), ConversationCursors()
        self.taken.clear()
        self.extend(cassette)

    @property
    def play(self) -> str:
        return self.cassette.play or self.default_play

    @property
    def by_request(self) -> bool:
        return self.cassette.match != "order" and bool(self._indexed())

    def find(self, conversation: Conversation) -> Match | None:
        """Uses nothing up."""
        play = self.play
        current = self._conversations.resume(conversation) if play == "per-conversation" else self._pass
        sent = self.comparison.fingerprint(recorded_request(conversation)) if self.by_request else None
        match = self._first(current, conversation, sent)
        if match is None and (play == "repeat" or (play == "per-conversation" and sent)):
            match = self._first(Cursor(), conversation, sent)
        return match

    def find_nearest(self, conversation: Conversation) -> Match | None:
        """As if the call were the unused recording that is most like it."""
        near = self._nearest(recorded_request(conversation), unused=True)
        if near is None or not near.reply.request or near.reply.request.api != conversation.api:
            return None
        return self._first(self._pass, conversation, self._prints[near.position])

    def _nearest(self, asked: RecordedRequest, *, unused: bool) -> Match | None:
        """The recording whose request is most like this one. An unused one comes before a used one."""
        sent = self.comparison.fingerprint(asked)

        def distance(position: int) -> tuple[bool, int, int]:
            recorded = self._prints[position]
            apart = sum(a != b for a, b in zip(recorded, sent, strict=False)) + 2 * abs(len(recorded) - len(sent))
            return self._used_up(self._pass, position), apart, -shared_length(recorded[1:], sent[1:])

        self._indexed()
        distances = {position: distance(position) for position in self._prints}
        least = min(distances.values(), default=None)
        if least is None or (unused and least[0]):
            return None
        words = _words(asked)

        def likeness(position: int) -> float:
            recorded = _words(self.cassette.replies[position].request or asked)
            return len(words & recorded) / len(words | recorded)

        position = max((position for position in distances if distances[position] == least), key=likeness)
        return Match(position, self.cassette.replies[position], self._pass)

    def take(self, match: Match) -> int:
        """Use a reply up once. Returns a number that is new for this reply, and 0 if it has never been served."""
        match.cursor.used[match.position] = match.cursor.used.get(match.position, 0) + 1
        if self.play != "per-conversation":
            self._pass = match.cursor
        self.taken[match.position] += 1
        return self._earlier_uses + self.taken[match.position] - 1

    def served(self, match: Match, conversation: Conversation, parts: list[Part] | None) -> None:
        """Note what a taken reply came to: these parts, or None if it failed."""
        if self.play == "per-conversation":
            self._conversations.suspend(match.cursor, conversation, parts)

    def unused(self) -> list[Reply]:
        replies = enumerate(self.cassette.replies)
        return [reply for position, reply in replies if self.taken[position] < reply.times < math.inf]

    def unused_problem(self) -> Problem | None:
        if not (unused := self.unused()):
            return None
        lines = [f"  {reply.place}: {reply.summary()}" for reply in unused[:5]] + ["  and more"] * (len(unused) > 5)
        return own_problem(
            "unused-replies",
            "\n".join([f"the code stopped with {count(len(unused), 'reply', 'replies')} not used up:", *lines]),
            f"{_GO_ON if any(self.taken.values()) else _NEVER_CALLED} If the code is right, remove the reply, "
            "or give it `times: forever` so that it may go unused.",
        )

    def miss(self, conversation: Conversation) -> Unanswerable:
        """Why `find` found nothing."""
        replies, asked = self.cassette.replies, recorded_request(conversation)
        if not replies and not self.cassette.name:
            hint = 'Mark the test with `@pytest.mark.cassette("name.yaml")`, or add a reply with `tape.reply(...)`.'
            return Unanswerable("no-cassette", "there is no cassette to answer this call", hint)
        match = self._nearest(asked, unused=self.play == "once") if self.by_request else None
        if match and match.reply.request and self.comparison.fingerprint(asked) not in self._indexed():
            recorded, view = match.reply.request, self.comparison.view
            if recorded.api == asked.api:
                return request_changed(view(recorded), view(asked), match.reply.place)
            message = f"this call is to {asked.api}, and the nearest recording, {match.reply.place}, to {recorded.api}"
            return Unanswerable("request-changed", message, "With `match: order`, a recording plays on any API.")
        left = [
            reply for position, reply in enumerate(replies) if reply.when and not self._used_up(self._pass, position)
        ]
        if left:
            lines = [
                f"  {reply.place}: `when` {unmet_condition(reply.when, conversation) or 'fits, but too early'}"
                for reply in left[:5]
            ]
            message = "\n".join(["no reply that is left fits this call:", *lines])
            return Unanswerable("no-reply-left", message, "Change the `when`, or add a reply for this call.")
        message = f"no reply is left for this call: the cassette has only {count(len(replies), 'reply', 'replies')}"
        if conversation.context.retry:
            return Unanswerable("no-reply-left", message, _RETRIED)
        return Unanswerable(
            "no-reply-left",
            message,
            "If the loop should have ended, check how it handles the last reply's stop reason. If the call is right, "
            + ("record it with `--tape-record=changed`." if self.by_request else "add a reply for it."),
        )

    def _used_up(self, current: Cursor, position: int) -> bool:
        return current.used.get(position, 0) >= self.cassette.replies[position].times

    def _first(self, current: Cursor, conversation: Conversation, sent: Fingerprint | None) -> Match | None:
        replies = self.cassette.replies
        while current.start < len(replies) and self._used_up(current, current.start):
            current.start += 1
        candidates: Iterable[int] = range(current.start, len(replies))
        if sent is not None:
            candidates = sorted([*self._indexed().get(sent, ()), *self._scripted_due(current)])
        for position in candidates:
            reply = replies[position]
            if not self._used_up(current, position) and not (reply.when and unmet_condition(reply.when, conversation)):
                return Match(position, reply, current, matched=sent is not None and reply.request is not None)
        return None

    def _scripted_due(self, current: Cursor) -> Iterator[int]:
        """Among recordings, a scripted reply waits for its `when`, or else for the recordings before it."""
        waiting = next((at for at in self._prints if not self._used_up(current, at)), math.inf) if self._scripted else 0
        return (at for at in self._scripted if at < waiting or self.cassette.replies[at].when)

    def _indexed(self) -> dict[Fingerprint, list[int]]:
        """Positions by request. An error or a fault that is spliced in belongs to the request of the next recording."""
        if self._index is None:
            self._index, self._prints, self._scripted = {}, {}, []
            known: dict[int, bytes] = {}
            spliced: list[int] = []
            for position, reply in enumerate(self.cassette.replies):
                if reply.request:
                    self._prints[position] = self.comparison.fingerprint(reply.request, known)
                    self._index.setdefault(self._prints[position], []).extend([*spliced, position])
                    spliced = []
                else:
                    (spliced if (reply.error or reply.fault) and not reply.when else self._scripted).append(position)
            self._scripted += spliced
        return self._index
