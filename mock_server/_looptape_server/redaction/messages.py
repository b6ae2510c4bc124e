"""Keep secrets out of the messages that people read.

Messages are put together in many places and on several threads, far from the server whose secrets they may quote. So
each running server lists its scrubber here, and every message is scrubbed by all of them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.redaction.spans import merged, redacted

LONGEST_SECRET = 9000
"""How far past a cut a text is searched, so that a secret which the cut would halve is found."""

_Source = Callable[[], Scrubber]
_BUILT_IN = Scrubber()
_sources: list[_Source] = []
_remembered: dict[object, list[_Source]] = {}


@contextmanager
def hiding(source: _Source) -> Iterator[None]:
    """Scrub every message with the scrubber that `source` returns, until the block ends."""
    _sources.append(source)
    try:
        yield
    finally:
        for sources in list(_remembered.values()):
            sources.append(source)
        _sources.remove(source)


@contextmanager
def remembering_secrets() -> Iterator[None]:
    """Go on hiding the secrets of each server that stops within this block, for a report that is written after it."""
    key = object()
    _remembered[key] = []
    try:
        yield
    finally:
        del _remembered[key]


def without_secrets(text: str, limit: int | None = None) -> str:
    """Scrub a message, or only its first `limit` characters."""
    sources = _sources + [source for kept in list(_remembered.values()) for source in kept]
    scrubbers = {source() for source in sources} or {_BUILT_IN}
    shown = text[:limit]
    searched = text[: len(shown) + LONGEST_SECRET]
    spans = merged(span for scrubber in scrubbers for span in scrubber.find(searched) if span[0] < len(shown))
    return redacted(shown, spans)
