"""Which of today's values each recorded one has been paired with."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

# The letters that may touch a value: JSON's escapes, the `T` between a date and a time, and a duration's unit.
_MAY_PRECEDE = re.compile(r"\\[nrt]|\dT")
_MAY_FOLLOW = re.compile(r"T\d|(?<=\d)m?s\b")


class Pair(NamedTuple):
    recorded: str
    today: str
    source: str = ""
    """The tool and the context that it was found in, which say what it is the id of."""


class Bindings:
    """The pairs of one run. An id has one partner for good; a clock or a duration may have several."""

    def __init__(self) -> None:
        self.pairs: dict[str, list[Pair]] = {}
        """By the recorded value, oldest first."""
        self.equal_items: set[tuple[bytes, bytes]] = set()
        """The digests of a recorded item and of today's, where the two have been paired."""
        self._today_of_id: dict[tuple[str, str], str] = {}
        self._recorded_of_id: dict[tuple[str, str], str] = {}
        self._ids: set[str] = set()
        self.searched: set[str] = set()
        """The recorded values that have changed, and that are known elsewhere only by their text."""
        self.served_secrets: set[str] = set()
        """Those that were put into a reply, and so come back whatever they look like."""

    def copy(self) -> "Bindings":
        """Return a copy to try a candidate on."""
        other = Bindings()
        vars(other).update({name: value.copy() for name, value in vars(self).items()})
        return other

    def add(self, pair: Pair, *, is_id: bool) -> bool:
        """Note a pair. False if it would give an id a second partner.

        A short id such as a row's number may be another thing's too, so it has one partner only within its source.
        """
        if is_id:
            scope = pair.source if is_short(pair.recorded) else ""
            if self._today_of_id.get((scope, pair.recorded), pair.today) != pair.today:
                return False
            if self._recorded_of_id.setdefault((scope, pair.today), pair.recorded) != pair.recorded:
                return False
            self._today_of_id[scope, pair.recorded] = pair.today
            self._ids.add(pair.recorded)
        known = self.pairs.get(pair.recorded, [])
        if pair not in known:
            self.pairs[pair.recorded] = [*known, pair]
        return True

    def partners(self, recorded: str) -> list[str]:
        """Return today's values for a recorded one, the newest first."""
        return list(dict.fromkeys(pair.today for pair in reversed(self.pairs.get(recorded, []))))

    def changed(self) -> dict[str, list[Pair]]:
        """Return the pairs to carry into a reply: those of ids that changed, and of other values with one partner."""
        changed = {}
        for recorded, pairs in self.pairs.items():
            partners = {pair.today for pair in pairs}
            if partners != {recorded} and (len(partners) == 1 or recorded in self._ids):
                changed[recorded] = pairs
        return changed


def is_short(value: str) -> bool:
    """True for a value that could turn up anywhere by chance."""
    return len(value) < 4 or (len(value) == 4 and value.isdecimal())


def occurrences(text: str, values: Iterable[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each place where one of the values stands whole."""
    for value in values:
        start = text.find(value)
        while start >= 0:
            end = start + len(value)
            if _stands_whole(text, start, end):
                yield start, end
            start = text.find(value, end)


def _stands_whole(text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    starts_within_a_word = before[-1:].isalnum() and not _MAY_PRECEDE.fullmatch(before)
    ends_within_a_word = after[:1].isalnum() and not _MAY_FOLLOW.match(text, end)
    if starts_within_a_word or ends_within_a_word:
        return False
    if text[start] == "/":
        return after[:1] not in ("-", "_")
    within_a_number = re.fullmatch(r"\d[.,:/-]", before) or re.fullmatch(r"[.,:/-]\d", after)
    return not (within_a_number and is_short(text[start:end]))


Located = TypeVar("Located", bound=tuple[Any, ...])


def without_overlaps(spans: Iterable[Located]) -> list[Located]:
    """Keep the leftmost and longest of spans that overlap, and of equal ones the first. Each starts `(start, end)`."""
    kept: list[Located] = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or span[0] >= kept[-1][1]:
            kept.append(span)
    return kept
