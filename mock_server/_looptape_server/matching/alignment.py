"""Find which member of a recorded list each of today's members stands for."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from _looptape_server.wire.json_values import canonical

_MAX_COMPARED = 200


class Counterparts(NamedTuple):
    """The indexes of one member in two lists. A side that lacks it has None."""

    recorded: int | None
    sent: int | None
    moved: bool = False

    @property
    def position(self) -> int:
        """Where it stands today, or else where it stood."""
        return (self.recorded or 0) if self.sent is None else self.sent


def counterparts(recorded: Sequence[Any], sent: Sequence[Any], *, exact: bool = False) -> list[Counterparts]:
    """Account for every member of two lists, as kept, moved, added or removed. If `exact`, only equal ones pair."""
    old, new = list(map(canonical, recorded)), list(map(canonical, sent))
    aligned = {now: was for now, was in enumerate(align(recorded, sent)) if was is not None}
    found = {now: Counterparts(was, now) for now, was in aligned.items() if old[was] == new[now]}
    taken = {one.recorded for one in found.values()}

    spare: dict[bytes, list[int]] = {}
    for was, member in enumerate(old):
        if was not in taken:
            spare.setdefault(member, []).append(was)
    for now, member in enumerate(new):
        if now not in found and spare.get(member):
            found[now] = Counterparts(spare[member].pop(0), now, moved=True)
            taken.add(found[now].recorded)

    for now, was in aligned.items():
        if not exact and now not in found and was not in taken:
            found[now] = Counterparts(was, now)
            taken.add(was)

    removed = [Counterparts(was, None) for was in range(len(old)) if was not in taken]
    today = [found.get(now, Counterparts(None, now)) for now in range(len(new))]
    return sorted(removed + today, key=lambda one: one.position)


def align(recorded: Sequence[Any], sent: Sequence[Any]) -> list[int | None]:
    """Return for each of today's members the index of the recorded one that it stands for, or None if it is new."""
    matcher = SequenceMatcher(None, list(map(canonical, recorded)), list(map(canonical, sent)))
    aligned: list[int | None] = []
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if old_end - old_start == new_end - new_start:
            aligned += range(old_start, old_end)
            continue
        # Some were added or removed here, so each takes the one that has the most words in common with it.
        left = {index: _words(recorded[index]) for index in range(old_start, min(old_end, old_start + _MAX_COMPARED))}
        for member in sent[new_start:new_end]:
            words = _words(member)
            likeness = {index: len(words & other) / len(words | other) for index, other in left.items()}
            best = max(likeness, key=likeness.__getitem__, default=None)
            if best is not None and likeness[best] > 0.5:
                left = {index: other for index, other in left.items() if index > best}
                aligned.append(best)
            else:
                aligned.append(None)
    return aligned


def _words(value: Any) -> set[bytes]:
    return {b"", *re.findall(rb"\b[A-Za-z_]+\b", canonical(value))}
