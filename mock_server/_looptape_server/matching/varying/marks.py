"""Find the marks that stand for secrets in a scrubbed request or reply, and the values that they hide."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from _looptape_server.cassette.vary import home_folder, without_home
from _looptape_server.matching.comparison import SETTINGS_POSITION
from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import Mark, RecordedRequest
from _looptape_server.providers.registry import APIS
from _looptape_server.redaction.spans import REDACTED, without_accounts
from _looptape_server.wire.json_values import JsonPath, as_text, at_path, decode_or, walk


def request_part(request: RecordedRequest, position: int) -> Any:
    """Return the item at a position, or the settings, in the API's normal form. None if there is no such item."""
    api = APIS[request.api]
    if position == SETTINGS_POSITION:
        return api.normalize_settings({key: value for key, value in request.settings.items() if value is not None})
    return api.normalize(request.items[position]) if 0 <= position < len(request.items) else None


def spoken(parts: Sequence[Part]) -> list[Any]:
    """Return the value of each part of a reply. Thinking is signed, so it has None."""
    return [None if part.kind == "thinking" else part.value for part in parts]


def text_at(value: Any, path: JsonPath) -> str:
    """Return the text at a path. Empty if there is none."""
    try:
        return as_text(at_path(value, path))
    except (LookupError, TypeError):
        return ""


def marks_in(scrubbed: Any, position: int) -> Iterator[Mark]:
    """Yield the marks in the item of a request, or the part of a reply, that stands at this position."""
    for path, text in walk(scrubbed):
        if isinstance(text, str) and REDACTED in text:
            leads = words_before_marks(text)
            for index, words in enumerate(leads):
                yield Mark(position, path, index + 1, len(leads), words[-1] if words else "")


def marks_in_reply(parts: Sequence[Part]) -> list[Mark]:
    return [mark for position, value in enumerate(spoken(parts)) for mark in marks_in(value, position)]


def words_before_marks(text: str) -> list[list[str]]:
    """Return for each mark the words between it and the mark before."""
    leads = without_home(text, home_folder()).split(REDACTED)[:-1]
    return [re.findall(r"[A-Za-z_]+", lead) for lead in leads]


def hidden_values(scrubbed: str, clear: str) -> list[str]:
    """Return what each mark in a text stands for. Empty if the two texts fit together in no way, or in several."""
    literals = scrubbed.split(REDACTED)
    comparable = without_accounts(clear)
    earliest = _gaps(literals, comparable)
    mirrored = _gaps([literal[::-1] for literal in reversed(literals)], comparable[::-1])
    latest = [(len(clear) - end, len(clear) - start) for start, end in reversed(mirrored)]
    return [clear[start:end] for start, end in earliest] if earliest == latest else []


def hidden_value(mark: Mark, scrubbed: Any, clear: Any) -> str | None:
    """Return the secret that a mark stands for. None if that is not known."""
    values = hidden_values(text_at(scrubbed, mark.path), text_at(clear, mark.path))
    if len(values) != mark.of or values[mark.number - 1] == REDACTED:
        return None
    return values[mark.number - 1]


def unescaped(secret: str) -> str:
    """Return a secret that stood in JSON text as the JSON means it."""
    return str(decode_or(f'"{secret}"', secret))


def _gaps(literals: list[str], text: str) -> list[tuple[int, int]]:
    """Place each literal as early in a text as it can stand, and return the stretches between them."""
    if len(literals) < 2 or not (text.startswith(literals[0]) and text.endswith(literals[-1])):
        return []
    gaps = []
    start = len(literals[0])
    for literal in literals[1:-1]:
        end = text.find(literal, start + 1)
        if end < 0:
            return []
        gaps.append((start, end))
        start = end + len(literal)
    end = len(text) - len(literals[-1])
    return [*gaps, (start, end)] if start < end else []
