"""Take today's request, but keep the recorded form of whatever has not really changed."""

from collections.abc import Iterator, Sequence
from typing import Any

from _looptape_server.matching.alignment import align
from _looptape_server.matching.varying.bindings import is_short, occurrences, without_overlaps
from _looptape_server.matching.varying.pairing import Pairing, PlaceOf, ValuePlace
from _looptape_server.wire.json_values import JsonPath, map_text


class Reconciler:
    """Makes a value that means the same as today's, and is as near to the recorded one as it can be."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing

    def value(self, recorded: Any, sent: Any, place_of: PlaceOf, at: JsonPath = ()) -> Any:
        if self._pairs(recorded, sent, place_of, at):
            return recorded
        if isinstance(recorded, dict) and isinstance(sent, dict):
            keys = [*(key for key in recorded if key in sent), *(key for key in sent if key not in recorded)]
            return {key: self.value(recorded.get(key), sent[key], place_of, (*at, key)) for key in keys}
        if isinstance(recorded, list) and isinstance(sent, list):
            aligned = _aligned_members(recorded, sent)
            return [self.value(old, new, place_of, (*at, index)) for index, (old, new) in enumerate(aligned)]
        if isinstance(recorded, str) and isinstance(sent, str):
            lines = _aligned_members(recorded.splitlines(keepends=True), sent.splitlines(keepends=True))
            return "".join(self._line(old or "", new, place_of(at)) for old, new in lines)
        return map_text(sent, self.with_recorded_values)

    def with_recorded_values(self, text: str) -> str:
        """Return new text with the recorded values in place of today's, so that it fits the rest of the recording."""
        changed = self._pairing.bindings.changed()
        recorded = {pair.today: pair.recorded for pairs in changed.values() for pair in pairs}
        found = without_overlaps(occurrences(text, [today for today in recorded if not is_short(today)]))
        for start, end in reversed(found):
            text = text[:start] + recorded[text[start:end]] + text[end:]
        return text

    def _pairs(self, recorded: Any, sent: Any, place_of: PlaceOf, at: JsonPath) -> bool:
        """Pair two values if they pair whole. A try that fails binds nothing."""
        trial = self._pairing.copy()
        if trial.pair(recorded, sent, place_of, at):
            return False
        self._pairing.bindings = trial.bindings
        return True

    def _line(self, recorded: str, sent: str, place: ValuePlace) -> str:
        """Reconcile one line. Its values pair in order, each with the next that follows the same few characters."""
        if recorded == sent or self._pairs(recorded, sent, lambda at: place, ()):
            return recorded
        pieces = []
        done = 0
        for span in self._pairing.spans(recorded, place):
            value, lead = recorded[span.start : span.end], recorded[max(0, span.start - 3) : span.start]
            for start in _starts_after(lead, sent, done):
                today = next(iter(self._pairing.options(span.kind, value, sent, start)), None)
                if today and self._pairing.bind(span.kind, value, today, place):
                    pieces += [self.with_recorded_values(sent[done:start]), value]
                    done = start + len(today)
                    break
        return "".join([*pieces, self.with_recorded_values(sent[done:])])


def _aligned_members(recorded: Sequence[Any], sent: Sequence[Any]) -> list[tuple[Any, Any]]:
    indexes = align(recorded, sent)
    return [(None if index is None else recorded[index], member) for index, member in zip(indexes, sent, strict=True)]


def _starts_after(lead: str, text: str, offset: int) -> Iterator[int]:
    """Yield each offset, from this one on, that comes right after `lead`. An empty one leads only the text's start."""
    if not lead:
        if offset == 0:
            yield 0
        return
    found = text.find(lead, max(0, offset - len(lead)))
    while found >= 0:
        yield found + len(lead)
        found = text.find(lead, found + 1)
