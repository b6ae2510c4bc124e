"""Find the recorded request that a call stands for: an equal one, or one that differs only in what may vary."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from msgspec import Struct

from _looptape_server.cassette.ignore import split_path
from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.vary import VaryPattern
from _looptape_server.matching.alignment import align
from _looptape_server.matching.comparison import (
    SETTINGS_POSITION,
    Comparison,
    Fingerprint,
    masked,
    recorded_request,
)
from _looptape_server.matching.varying.bindings import Bindings
from _looptape_server.matching.varying.kinds import UUID, Matches, kinds_of
from _looptape_server.matching.varying.learn import learn_pattern
from _looptape_server.matching.varying.pairing import Mismatch, Pairing, PlaceOf, ValuePlace
from _looptape_server.matching.varying.reconcile import Reconciler
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import RecordedRequest
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, JsonPath, dumps

_MAX_NEW_PATTERNS = 50
_NO_RECORDING: Fingerprint = ()


class Identified(Struct, frozen=True):
    """A recorded request, with the pairs that make a call equal to it."""

    fingerprint: Fingerprint = _NO_RECORDING
    pairing: Pairing | None = None
    learned: tuple[VaryPattern, ...] = ()
    accepted: RecordedRequest | None = None
    """The recorded request with today's changes, if the call is taken for it despite those."""


class Sent:
    """A call in the forms that are compared."""

    def __init__(self, conversation: Conversation, comparison: Comparison) -> None:
        self.conversation = conversation
        self.request = recorded_request(conversation)
        self.fingerprint = comparison.fingerprint(self.request)

    def place(self, position: int, at: JsonPath) -> ValuePlace:
        """Say where a path within the item at this position, or within the settings, stands."""
        tools, echoes = self._layout
        tool = tools.get((position,)) or tools.get((position, *at[:2])) or ""
        return ValuePlace(tool, is_echo=position in echoes)

    @cached_property
    def _layout(self) -> tuple[dict[JsonPath, str], set[int]]:
        """The tool of each result, by its item's position and its path there; and the positions of the replies."""
        conversation = self.conversation
        positions = {path: position for position, path in enumerate(conversation.item_paths)}
        names = {call.key: call.name for call in conversation.calls}
        tools = {
            (positions[result.at[:2]], *result.at[2:4]): names.get(result.key, "") for result in conversation.results
        }
        replies = [turn for turn in conversation.turns if turn.role == "assistant"]
        return tools, {positions[part.at[:2]] for turn in replies for part in turn.parts}


class Recordings:
    """The recorded requests of a cassette, by their fingerprints, and the values that have been paired so far."""

    def __init__(self, cassette: Cassette, scrubber: Scrubber, bindings: Bindings | None = None) -> None:
        self.cassette = cassette
        self._scrubber = scrubber
        self._ignored = [one for one in cassette.ignore if isinstance(one, re.Pattern)]
        if cassette.vary:  # What a regex ignores is paired, so it must stay to be seen.
            paths = [one for one in cassette.ignore if isinstance(one, tuple)]
            self.comparison = Comparison([*paths, *map(split_path, cassette.vary.fields)], scrubber)
        else:
            self.comparison = Comparison(cassette.ignore, scrubber)
        self.pairing = Pairing(kinds_of(cassette.vary, self._ignored), bindings or Bindings(), lambda: self._uuids)
        self.fingerprints: dict[int, Fingerprint] = {}
        """By the position of the reply."""
        self.positions: dict[Fingerprint, list[int]] = {}
        """Of the replies for each request. An error or a fault that was written by hand joins the next recording."""
        self.scripted: list[int] = []
        """The positions of the replies that belong to no recorded request."""
        self._requests: dict[Fingerprint, RecordedRequest] = {}
        self._by_shape: defaultdict[tuple[str, int], list[Fingerprint]] = defaultdict(list)
        self._reconciled: dict[tuple[bytes, bytes], Any] = {}
        self._index()

    def identify(self, sent: Sent, is_left: Callable[[Fingerprint], bool], *, may_start_over: bool) -> Identified:
        """Find the recording for a call. With `may_start_over`, it may belong to a new run, with new values."""
        starts = [self.pairing]
        if may_start_over and self.pairing.bindings.pairs:
            starts.append(self.pairing.afresh())
        for start in starts:
            for fingerprint in self._candidates(sent, is_left):
                pairing = start.copy()
                if self._mismatch(fingerprint, sent, pairing) is None:
                    return Identified(fingerprint, pairing)
        return Identified()

    def learn(self, sent: Sent, is_left: Callable[[Fingerprint], bool]) -> Identified:
        """Find the recording that a call equals with the fewest new patterns."""
        left = filter(is_left, self._candidates(sent, is_left))
        found = filter(None, (self._learn_against(fingerprint, sent) for fingerprint in left))
        return min(found, key=lambda identified: len(identified.learned), default=Identified())

    def commit(self, pairing: Pairing) -> None:
        """Keep the pairs of a call that has been answered."""
        self.pairing = pairing
        for secret in (*pairing.secrets, *pairing.bindings.served_secrets):
            self._scrubber.learn_value(secret)

    def equal(self, recorded: JsonObject, sent: JsonObject) -> bool:
        """True if two requests to another endpoint differ only in what may vary."""
        return self._pair(recorded, sent, self.pairing.copy(), lambda at: ValuePlace()) is None

    def distance(self, fingerprint: Fingerprint, sent: Sent) -> tuple[int, int]:
        """Return how far a call is from a recording: the items that differ, and then how soon the first does."""
        equal = self.pairing.bindings.equal_items
        same = [old == new or (old, new) in equal for old, new in zip(fingerprint, sent.fingerprint, strict=False)]
        added_or_removed = abs(len(fingerprint) - len(sent.fingerprint))
        return same.count(False) + 2 * added_or_removed, -[*same[1:], False].index(False)

    def first_mismatch(self, fingerprint: Fingerprint, sent: Sent) -> Mismatch | None:
        """Return the first thing that keeps a call from equalling a recording with as many items."""
        if len(fingerprint) != len(sent.fingerprint):
            return None
        return self._mismatch(fingerprint, sent, self.pairing.copy())

    def reconcile(self, fingerprint: Fingerprint, sent: Sent) -> tuple[RecordedRequest, Pairing]:
        """Return the call's request with everything as it was recorded, except what has really changed."""
        recorded, today = self._requests[fingerprint], sent.request
        pairing = self.pairing.copy()
        reconciler = Reconciler(pairing)
        old_view, new_view = (self.comparison.part(request, SETTINGS_POSITION) for request in (recorded, today))
        settings = {}
        for key in {**recorded.settings, **today.settings}:
            if self._pairs_whole(old_view.get(key), new_view.get(key), pairing, lambda at: ValuePlace()):
                if key in recorded.settings:
                    settings[key] = recorded.settings[key]
            elif key in today.settings:
                value = self._scrubber.value({key: today.settings[key]})[key]
                settings[key] = reconciler.value(recorded.settings.get(key), value, lambda at: ValuePlace())

        items = []
        for position, old in enumerate(self._aligned(recorded, fingerprint, sent)):
            digests = (b"" if old is None else fingerprint[old + 1], sent.fingerprint[position + 1])
            place_of = partial(sent.place, position)
            if digests in self._reconciled:
                items.append(self._reconciled[digests])
            elif old is not None and (
                digests in pairing.bindings.equal_items
                or self._pairs_whole(
                    self.comparison.part(recorded, old), self.comparison.part(today, position), pairing, place_of
                )
            ):
                pairing.bindings.equal_items.add(digests)
                items.append(recorded.items[old])
            else:
                before = None if old is None else recorded.items[old]
                item = reconciler.value(before, self._scrubber.value(today.items[position]), place_of)
                items.append(self._reconciled.setdefault(digests, item))
        return RecordedRequest(today.api, settings, items), pairing

    def _aligned(self, recorded: RecordedRequest, fingerprint: Fingerprint, sent: Sent) -> list[int | None]:
        """Return for each item of the call the position of the recorded item that it stands for."""
        if len(fingerprint) == len(sent.fingerprint):
            return list(range(len(recorded.items)))
        old, new = ([self.comparison.part(one, n) for n in range(len(one.items))] for one in (recorded, sent.request))
        return align(old, new)

    def _candidates(self, sent: Sent, is_left: Callable[[Fingerprint], bool]) -> Iterator[Fingerprint]:
        """Yield the recordings that a call could stand for: an equal one first, and those that are used up last."""
        alike = self._by_shape.get((sent.request.api, len(sent.fingerprint)), [])
        for wanted in (True, False):
            if sent.fingerprint in self.positions and is_left(sent.fingerprint) == wanted:
                yield sent.fingerprint
            yield from (one for one in alike if is_left(one) == wanted and one != sent.fingerprint)

    def _mismatch(self, fingerprint: Fingerprint, sent: Sent, pairing: Pairing) -> Mismatch | None:
        """Pair the settings and each item that is not known to pair yet. Equal ones too, for the ids in them."""
        recorded = self._requests[fingerprint]
        paired = pairing.bindings.equal_items
        for position, digests in enumerate(zip(fingerprint, sent.fingerprint, strict=True), SETTINGS_POSITION):
            if digests in paired:
                continue
            is_equal = digests[0] == digests[1]
            if is_equal and not self.cassette.vary:
                continue
            old = self.comparison.part(recorded, position)
            if not is_equal or pairing.may_vary(old):
                new = old if is_equal else self.comparison.part(sent.request, position)
                if mismatch := self._pair(old, new, pairing, partial(sent.place, position)):
                    return mismatch
            paired.add(digests)
        return None

    def _pair(self, recorded: Any, sent: Any, pairing: Pairing, place_of: PlaceOf) -> Mismatch | None:
        """Pair two values. What `ignore` hides is never a mismatch, however its regexes overlap."""
        mismatch = pairing.pair(recorded, sent, place_of)
        if mismatch and self._ignored and recorded != sent:
            if masked(recorded, self._ignored) == masked(sent, self._ignored):
                return None
        return mismatch

    def _pairs_whole(self, recorded: Any, sent: Any, pairing: Pairing, place_of: PlaceOf) -> bool:
        """Pair two values if they pair whole. A try that fails binds nothing."""
        trial = pairing.copy()
        if self._pair(recorded, sent, trial, place_of):
            return False
        pairing.bindings = trial.bindings
        return True

    def _learn_against(self, fingerprint: Fingerprint, sent: Sent) -> Identified | None:
        if self._requests[fingerprint].settings.get("model") != sent.request.settings.get("model"):
            return None  # A model's name may end in a date, but it is never generated.
        learned: list[VaryPattern] = []
        while len(learned) <= _MAX_NEW_PATTERNS:
            pairing = self.pairing.copy()
            pairing.kinds += map(Matches, learned)
            mismatch = self._mismatch(fingerprint, sent, pairing)
            if mismatch is None:
                return Identified(fingerprint, pairing, tuple(learned))
            pattern = learn_pattern(mismatch)
            if pattern is None or pattern in learned:
                return None
            learned.append(pattern)
        return None

    @cached_property
    def _uuids(self) -> set[str]:
        """Every uuid in the recorded requests."""
        values = {id(value): value for one in self._requests.values() for value in (*one.settings.values(), *one.items)}
        return set(UUID.findall(dumps(list(values.values()))))

    def _index(self) -> None:
        failures: list[int] = []
        for position, reply in enumerate(self.cassette.replies):
            if reply.request:
                fingerprint = self.fingerprints[position] = self.comparison.fingerprint(reply.request)
                if fingerprint not in self.positions:
                    self._requests[fingerprint] = reply.request
                    self._by_shape[reply.request.api, len(fingerprint)].append(fingerprint)
                self.positions.setdefault(fingerprint, []).extend([*failures, position])
                failures = []
            elif (reply.error or reply.fault) and not reply.when:
                failures.append(position)
            else:
                self.scripted.append(position)
        self.scripted += failures
