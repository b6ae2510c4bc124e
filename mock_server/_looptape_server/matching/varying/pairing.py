"""Walk a recorded value beside today's, and pair what may vary in them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.matching.difference import shared_length
from _looptape_server.matching.varying.bindings import Bindings, Pair, occurrences, without_overlaps
from _looptape_server.matching.varying.clock import Times
from _looptape_server.matching.varying.kinds import Kind, Matches, Secrets, Uuids
from _looptape_server.matching.varying.labels import is_amount
from _looptape_server.wire.json_values import JsonPath, as_number, canonical, dumps

_GAP = "\0" * 50
"""Stands between texts that are searched as one. It is wider than the context that any built-in kind reads."""


class ValuePlace(Struct, frozen=True):
    """What is known of where a value stands."""

    tool: str = ""
    """The tool whose result it is part of."""
    is_echo: bool = False
    """Whether it is part of a reply that comes back, and so may hold recorded values that were served as they were."""
    key: str = ""
    """The key that it stands under in JSON."""


class Mismatch(Struct, frozen=True):
    """Where the walk stopped. The offsets are those of the first difference, if both values are text."""

    recorded: Any
    sent: Any
    place: ValuePlace
    recorded_offset: int = 0
    sent_offset: int = 0
    wrong_id: Pair | None = None
    """The pair that would have given an id a second partner."""
    rule: str = ""
    """Why today's value is no variation, if the recorded one may vary."""


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind | None
    """None for a value that is known only because it has been paired elsewhere."""


PlaceOf = Callable[[JsonPath], ValuePlace]


class Pairing:
    """Pairs values into `bindings`. `constants` are the recording's own uuids: one that comes again has not varied."""

    def __init__(self, kinds: Sequence[Kind], bindings: Bindings, constants: Callable[[], Collection[str]]) -> None:
        self.kinds = list(kinds)
        self.bindings = bindings
        self.secrets: list[str] = []
        """What stands today where the recording is redacted."""
        self._constants = constants

    def copy(self) -> "Pairing":
        return Pairing(self.kinds, self.bindings.copy(), self._constants)

    def afresh(self) -> "Pairing":
        """Return a pairing of the same kinds, for a new run."""
        return Pairing(self.kinds, Bindings(), self._constants)

    def pair(self, recorded: Any, sent: Any, place_of: PlaceOf, at: JsonPath = ()) -> Mismatch | None:
        """Pair two JSON values. Returns the first difference that nothing accounts for."""
        members: Iterable[tuple[Any, Any, Any]]
        if isinstance(recorded, dict) and isinstance(sent, dict) and recorded.keys() == sent.keys():
            members = ((key, member, sent[key]) for key, member in recorded.items())
        elif isinstance(recorded, list) and isinstance(sent, list) and len(recorded) == len(sent):
            members = ((index, member, sent[index]) for index, member in enumerate(recorded))
        elif isinstance(recorded, str) and isinstance(sent, str):
            return self.pair_text(recorded, sent, _keyed(place_of, at))
        elif canonical(recorded) == canonical(sent) or self._pairs_as_number(recorded, sent, _keyed(place_of, at)):
            return None
        else:
            return Mismatch(recorded, sent, place_of(at))
        for step, old, new in members:
            if mismatch := self.pair(old, new, place_of, (*at, step)):
                return mismatch
        return None

    def may_vary(self, recorded: Any) -> bool:
        """False if a recorded value has nothing to pair, wherever it stands. This is far quicker than `pair`."""
        texts = list(_texts_in(recorded))
        joined = _GAP.join(texts)
        for kind in self.kinds:
            if isinstance(kind, Matches):  # A user's regex may be anchored to the ends of a text.
                if any(map(kind.pattern.regex.search, texts)):
                    return True
            elif any(kind.spans(joined, "")):
                return True
        return False

    def pair_text(self, recorded: str, sent: str, place: ValuePlace) -> Mismatch | None:
        """Pair two texts. A value that is paired in them may stand there again with no context, so it tries again."""
        while True:
            known = len(self.bindings.searched)
            mismatch = self._walk(recorded, sent, place)
            if mismatch is None or len(self.bindings.searched) == known:
                return mismatch

    def secrets_in(self, recorded: str, sent: str, place: ValuePlace) -> list[str]:
        """Return what stands in today's text for each mark in the recorded one. Empty if the two do not pair."""
        trial = self.copy()
        if trial.pair_text(recorded, sent, place):
            return []
        trial = trial.copy()  # The first walk may have started over, and so have met a secret twice.
        trial.pair_text(recorded, sent, place)
        return trial.secrets

    def spans(self, text: str, place: ValuePlace) -> list[Span]:
        """Return the values in a recorded text, in order."""
        kinds = self.kinds
        if place.key and is_amount(place.key):
            kinds = [kind for kind in kinds if not isinstance(kind, Times)]
        spans = [Span(start, end, kind) for kind in kinds for start, end in kind.spans(text, place.tool)]
        spans += [Span(start, end, None) for start, end in occurrences(text, self.bindings.searched)]
        return without_overlaps(spans)

    def bind(self, kind: Kind | None, recorded: str, today: str, place: ValuePlace) -> bool:
        """Note that a value of this kind stands for today's. False if it may not."""
        if isinstance(kind, Secrets):
            self.secrets.append(today)
            return True
        if kind is None or (place.is_echo and today == recorded):
            return True
        if isinstance(kind, Uuids) and today != recorded and today in self._constants():
            return False
        source = f"{place.tool} {kind.context}" if isinstance(kind, Matches) else ""
        if not self.bindings.add(Pair(recorded, today, source), is_id=kind.is_id):
            return False
        if isinstance(kind, Matches) and today != recorded:
            self.bindings.searched.add(recorded)
        return True

    def _pairs_as_number(self, recorded: Any, sent: Any, place: ValuePlace) -> bool:
        are_numbers = as_number(recorded) is not None and as_number(sent) is not None
        return are_numbers and self.pair_text(dumps(recorded), dumps(sent), place) is None

    def _walk(self, recorded: str, sent: str, place: ValuePlace) -> Mismatch | None:
        spans = self.spans(recorded, place)
        literals = [recorded[before.end : after.start] for before, after in pairwise(spans)]
        literals.append(recorded[spans[-1].end :] if spans else "")
        head = recorded[: spans[0].start] if spans else recorded

        def differ(recorded_offset: int, sent_offset: int) -> Mismatch:
            same = shared_length(recorded[recorded_offset:], sent[sent_offset:])
            return Mismatch(recorded, sent, place, recorded_offset + same, sent_offset + same)

        if not sent.startswith(head):
            return differ(0, 0)
        done, offset = len(head), len(head)
        for span, literal in zip(spans, literals, strict=False):
            value = recorded[span.start : span.end]
            options = self.options(span.kind, value, sent, offset)
            is_last = span is spans[-1]
            today = next((one for one in options if _is_followed_by(sent, offset + len(one), literal, is_last)), None)
            if today is None:
                whole = [one for one in options if not sent[offset + len(one) :][:1].isalnum()]
                if whole:
                    return differ(span.end, offset + len(whole[0]))
                return replace(differ(span.start, offset), rule=span.kind.rule if span.kind else "")
            if not self.bind(span.kind, value, today, place):
                return Mismatch(recorded, sent, place, span.start, offset, Pair(value, today))
            done = span.end + len(literal)
            offset += len(today) + len(literal)
        return None if offset == len(sent) else differ(done, offset)

    def options(self, kind: Kind | None, value: str, sent: str, offset: int) -> list[str]:
        """Return what may be today's value at this offset."""
        served = sorted(self.bindings.served_secrets) if isinstance(kind, Secrets) else []
        known = [one for one in (*self.bindings.partners(value), value, *served) if sent.startswith(one, offset)]
        return [*known, *kind.values_at(sent, offset, value)] if kind else known


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for member in value.values():
            yield from _texts_in(member)
    elif isinstance(value, list):
        for member in value:
            yield from _texts_in(member)


def _keyed(place_of: PlaceOf, at: JsonPath) -> ValuePlace:
    return replace(place_of(at), key=next((step for step in reversed(at) if isinstance(step, str)), ""))


def _is_followed_by(text: str, offset: int, literal: str, is_last: bool) -> bool:
    return text.startswith(literal, offset) and (not is_last or offset + len(literal) == len(text))
