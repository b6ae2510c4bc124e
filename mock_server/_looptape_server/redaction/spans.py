"""Replace the stretches of a text that are secret."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from _looptape_server.redaction.patterns import TAKEN, Span

REDACTED = "[redacted]"

_EXAMPLE_ACCOUNT = "123456789012"
_COLON = "(?::|%3[Aa])"
_ARN = re.compile(rf"(arn{_COLON}aws[a-z-]{{0,20}}(?:{_COLON}[a-z0-9-]{{0,40}}){{2}}{_COLON})[0-9]{{12}}(?![0-9])")


class Rewritten:
    """A text with some stretches replaced, which can say where a stretch of the new text stood in the original."""

    def __init__(self, text: str, replacements: list[tuple[int, int, str]]) -> None:
        pieces = []
        self._ends = [0]
        self._shifts = [0]
        position = 0
        for start, end, new in replacements:
            pieces += [text[position:start], new]
            self._shifts.append(self._shifts[-1] + end - start - len(new))
            self._ends.append(end - self._shifts[-1])
            position = end
        self.text = "".join(pieces) + text[position:]

    def in_original(self, spans: Iterable[Span]) -> list[Span]:
        return [(self._original(start), self._original(end), kind) for start, end, kind in spans]

    def _original(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._ends, position) - 1]


def merged(spans: Iterable[Span]) -> list[Span]:
    """Put spans in order, and join those that overlap."""
    joined: list[Span] = []
    for start, end, kind in sorted(spans):
        if joined and start < joined[-1][1]:
            first, last, kind = joined.pop()
            start, end = first, max(end, last)
        joined.append((start, end, kind))
    return joined


def marks(text: str) -> list[Span]:
    """Find where the text has been scrubbed before."""
    found = []
    start = -1
    while (start := text.find(REDACTED, start + 1)) >= 0:
        found.append((start, start + len(REDACTED), ""))
    return found


def redacted(text: str, spans: list[Span]) -> str:
    """Replace each of these merged spans with the mark."""
    return REDACTED.join(_between(text, spans)) if spans else text


def blanked(text: str, spans: list[Span]) -> str:
    """Fill each of these merged spans with `TAKEN`, so that the rest of the text keeps its place."""
    fillers = [TAKEN * (end - start) for start, end, _ in spans]
    return "".join(kept + filler for kept, filler in zip(_between(text, spans), [*fillers, ""], strict=True))


def redacted_pieces(pieces: list[str], spans: list[Span]) -> Iterator[str]:
    """Scrub a text that comes in pieces. The mark goes into the piece in which a secret starts."""
    offset = 0
    current = 0
    for piece in pieces:
        kept = []
        position = 0
        while current < len(spans) and spans[current][0] < offset + len(piece):
            start, end, _ = spans[current]
            if start >= offset:
                kept += [piece[position : start - offset], REDACTED]
            position = end - offset
            if position > len(piece):
                break
            current += 1
        yield "".join(kept) + piece[position:]
        offset += len(piece)


def _between(text: str, spans: list[Span]) -> Iterator[str]:
    position = 0
    for start, end, _ in spans:
        yield text[position:start]
        position = end
    yield text[position:]


def without_accounts(text: str) -> str:
    """Give every ARN the account of AWS's own examples. The text keeps its length.

    An account id is no credential, but it says whose account was used.
    """
    return _ARN.sub(rf"\g<1>{_EXAMPLE_ACCOUNT}", text) if "arn" in text else text


def pieces_without_accounts(pieces: list[str]) -> list[str]:
    """The same for a text that comes in pieces."""
    whole = without_accounts("".join(pieces))
    return [whole[start:end] for start, end in pairwise(accumulate(map(len, pieces), initial=0))]
