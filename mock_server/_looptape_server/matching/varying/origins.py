"""Work out which place in a request held each secret of its reply."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from _looptape_server.matching.alignment import align
from _looptape_server.matching.comparison import SETTINGS_POSITION
from _looptape_server.matching.difference import shared_length
from _looptape_server.matching.varying.marks import (
    hidden_value,
    marks_in,
    marks_in_reply,
    request_part,
    spoken,
    text_at,
    unescaped,
    words_before_marks,
)
from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import Mark, RecordedRequest, SecretOrigin
from _looptape_server.redaction.scrubber import Scrubber


def secrets_in_reply(parts: Sequence[Part], clear_parts: Sequence[Part]) -> dict[Mark, str]:
    """Return the secret behind each mark of a scrubbed reply, where that is known."""
    if len(parts) != len(clear_parts):
        return {}
    scrubbed, clear = spoken(parts), spoken(clear_parts)
    found = {mark: hidden_value(mark, scrubbed[mark.position], clear[mark.position]) for mark in marks_in_reply(parts)}
    return {mark: secret for mark, secret in found.items() if secret}


def secrets_in_request(request: RecordedRequest, scrubber: Scrubber) -> Iterator[tuple[Mark, str]]:
    """Yield each secret in a request that has not been scrubbed, with the mark that it will get. The latest first."""
    for position in reversed(range(SETTINGS_POSITION, len(request.items))):
        clear = request_part(request, position)
        scrubbed = scrubber.value(clear)
        for mark in reversed(list(marks_in(scrubbed, position))):
            if secret := hidden_value(mark, scrubbed, clear):
                yield mark, secret


def find_origins(secrets: dict[Mark, str], request: RecordedRequest, scrubber: Scrubber) -> list[SecretOrigin]:
    """Return the latest place in the request that held each of a reply's secrets. One that was made up has none."""
    origins: dict[Mark, SecretOrigin] = {}
    for source, held in secrets_in_request(request, scrubber):
        for target, secret in secrets.items():
            if secret in (held, unescaped(held)):
                origins.setdefault(target, SecretOrigin(target, source, is_escaped=secret != held))
        if len(origins) == len(secrets):
            break
    return [origins[target] for target in secrets if target in origins]


def moved_origins(
    origins: Sequence[SecretOrigin], old: RecordedRequest, new: RecordedRequest, scrubber: Scrubber
) -> tuple[SecretOrigin, ...]:
    """Follow origins from a recorded request into a changed one. One whose new place is in doubt is dropped."""
    if not origins or old == new:
        return tuple(origins)
    aligned: Sequence[int | None] = range(len(new.items))
    if len(old.items) != len(new.items):
        aligned = align(old.items, new.items)
    positions = {SETTINGS_POSITION: SETTINGS_POSITION} | {was: now for now, was in enumerate(aligned)}
    moved = []
    for origin in origins:
        was = origin.source.position
        if was in positions:
            before = _leads(scrubber.value(request_part(old, was)), was)
            after = _leads(scrubber.value(request_part(new, positions[was])), positions[was])
            if source := _counterpart(origin.source, before, after):
                moved.append(replace(origin, source=source))
    return tuple(moved)


def _leads(part: Any, position: int) -> dict[Mark, list[str]]:
    """Return the keys and words that lead up to each mark, the nearest first."""
    leads = {}
    for mark in marks_in(part, position):
        keys = [step for step in mark.path if isinstance(step, str)]
        words = words_before_marks(text_at(part, mark.path))[mark.number - 1]
        leads[mark] = [*keys, *words][::-1]
    return leads


def _counterpart(mark: Mark, before: dict[Mark, list[str]], after: dict[Mark, list[str]]) -> Mark | None:
    if mark not in before:
        return None
    if list(before.values()) == list(after.values()):
        return list(after)[list(before).index(mark)]
    best = _most_alike(before[mark], after)
    return best if best and _most_alike(after[best], before) == mark else None


def _most_alike(lead: list[str], leads: dict[Mark, list[str]]) -> Mark | None:
    """Return the one mark whose lead starts most like this one. None if none does, or several do."""
    shared = {mark: shared_length(lead, other) for mark, other in leads.items()}
    most = max(shared.values(), default=0)
    best = [mark for mark in shared if shared[mark] == most]
    return best[0] if most and len(best) == 1 else None
