"""Follow content by marks: made-up words in what the model and the user say, which a check then looks for.

That reads JSON, a token a line and noisy logs alike. Where a program needs the cassette's exact text, the text's own
first and last words serve, and show less.
"""

import re
from collections.abc import Iterator
from itertools import product

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.reply import Reply
from _looptape_server.model.wording import without_escapes
from _looptape_server.wire.json_values import decode_or, walk

SPELLINGS_OF_NOTHING = {"none", "null", "nil", "undefined"}

_SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprstvz", "aeiou")]
_WORD = re.compile(r"(?<![\w-])[^\W\d_]{2,}(?![\w-]*\d)")
"""A word with a digit in it or attached to it is an id, a time or a count, which differs from run to run."""
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]")


class Marks(Struct, frozen=True):
    """A word at the start of an answer, and one at its end. Both are empty for a reply that is no answer."""

    head: str = ""
    tail: str = ""
    are_unique: bool = False


def made_up_words() -> Iterator[str]:
    """Yield words that are in no language, and the same ones on every run."""
    for first, second, third in product(_SYLLABLES, repeat=3):
        yield f"q{third}{second}{first}x"


def is_prose(text: str) -> bool:
    """False for what a program may parse, such as a label or JSON, so that nothing can be added to it."""
    return len(text.split()) > 2 and text.endswith((".", "!", "?"))


def marked(reply: Reply, words: Iterator[str] | None) -> tuple[Reply, Marks]:
    """Return an answer with its marks. Without `words`, or if it is no prose, it stays as it is."""
    texts = [index for index, part in enumerate(reply.parts) if part.kind == "text"]
    if words is None or not texts or reply.calls or not is_prose(reply.parts[texts[-1]].text):
        return reply, _own_words(reply)
    marks = Marks(next(words), next(words), are_unique=True)
    parts = list(reply.parts)
    parts[texts[0]] = replace(parts[texts[0]], value=f"{marks.head} {parts[texts[0]].text}")
    parts[texts[-1]] = replace(parts[texts[-1]], value=f"{parts[texts[-1]].text} {marks.tail}.")
    return replace(reply, parts=tuple(parts)), marks


def _own_words(reply: Reply) -> Marks:
    """Return the first and the last word of a reply's text, or of the strings in its JSON."""
    values = [part.input for part in reply.calls]
    values = values or [decode_or(part.text, part.text) for part in reply.parts if part.kind == "text"]
    found = re.findall(r"\w{2,}", " ".join(value for _, value in walk(values) if isinstance(value, str)))
    return Marks(found[0], found[-1]) if found else Marks()


def words_of(text: str) -> set[str]:
    """Return the words of an output that would be the same on another run, in lower case."""
    return set(_WORD.findall(_ESCAPE.sub(" ", without_escapes(text)).lower()))


def is_spelled_in(mark: str, text: str) -> bool:
    """True if the letters of a mark come in order and near each other, as when each is printed as its own event."""
    position = 0
    while (position := text.find(mark[0], position) + 1) > 0:
        at = position
        for letter in mark[1:]:
            at = text.find(letter, at, at + 200) + 1
            if not at:
                break
        else:
            return True
    return False
