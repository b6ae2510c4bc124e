"""The small pieces that messages are made of."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from _looptape_server.redaction.messages import without_secrets

# Control characters and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_TERMINAL_ESCAPE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # A colour, or a move of the cursor.
    r"|\x1b[]PX^_][^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)"  # A string, such as a link or a window's title.
    r"|\x1b[ -/]*[0-~]"  # A short one, such as a choice of character set.
)


def without_escapes(text: str) -> str:
    """Remove the colours and the other escape sequences from text that was written for a terminal."""
    return _TERMINAL_ESCAPE.sub("", text)


def printable(text: str) -> str:
    """Escape the characters that a terminal would obey rather than show."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def clip(text: str, width: int = 80) -> str:
    """Shorten text to one printable line of about this width, with no secret in it."""
    line = " ".join(without_secrets(text, width * 4).split())
    if len(line) > width or len(text) > width * 4:
        line = f"{line[:width]}... ({len(text):,} characters)"
    return printable(line)


def count(number: int, one: str, many: str = "") -> str:
    """Return a number with its noun, as in `1 call` or `2 calls`. `many` is for a plural that does not just add s."""
    noun = one if number == 1 else (many or f"{one}s")
    return f"{number:,} {noun}"


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or else all of them if they are few."""
    choices = list(known)
    if near := get_close_matches(word[:100], choices, n=1):
        return f"Did you mean {near[0]!r}?"
    if 0 < len(choices) <= 20:
        return f"Choose from: {', '.join(choices)}."
    return ""
