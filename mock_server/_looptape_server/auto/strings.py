"""Plausible text for a place in a schema. Whatever names a host, a file or a command is harmless."""

import re
import string
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import count
from typing import Any

from _looptape_server.wire.json_values import JsonObject, as_count, as_text

LONGEST = 100_000

_PARSER = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_CHARACTERS = string.ascii_lowercase + string.digits + string.ascii_uppercase + string.punctuation + " "
_CLASSES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_DIGIT": r"\D", "NOT_WORD": r"\W", "NOT_SPACE": r"\S"}

_UUID = "123e4567-e89b-42d3-a456-426614174000"
_BY_FORMAT = {
    "date": "2026-01-15",
    "date-time": "2026-01-15T09:30:00Z",
    "time": "09:30:00Z",
    "duration": "PT1H",
    "email": "user@example.com",
    "idn-email": "user@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "iri": "https://example.com/",
    "uuid": _UUID,
    "uuid4": _UUID,
    "json-pointer": "/example",
    "byte": "ZXhhbXBsZQ==",
    "base64": "ZXhhbXBsZQ==",
}
_BY_LAST_WORD = _BY_FORMAT | {
    "id": "1",
    "timestamp": _BY_FORMAT["date-time"],
    "time": "09:30",
    "timezone": "UTC",
    "link": _BY_FORMAT["url"],
    "host": "example.com",
    "phone": "+15555550100",
    "city": "Paris",
    "location": "Paris",
    "country": "France",
    "currency": "USD",
    "language": "en",
    "path": "example.txt",
    "file": "example.txt",
    "filename": "example.txt",
    "command": "echo example",
    "cmd": "echo example",
    "sql": "SELECT 1",
    "expression": "1 + 1",
}
_FORMAT_IN_A_DESCRIPTION = {
    r"yyyy-mm-dd[t ]hh|date.?time|timestamp|rfc.?3339": "date-time",
    r"yyyy-mm-dd|\biso\b.{0,8}date|date.{0,12}\biso\b": "date",
    r"iso.?8601(?!.{0,3}duration)": "date-time",
    r"hh:mm": "time",
}
_ENDS = {"end", "to", "out", "until", "return", "before", "due", "checkout"}
"""Words in the name of a date that ends a span, which must come after the date that starts it."""
_AN_ID = r"(?<![\w-])(?!\d\d?-\d\d?\b)([\w-]*\d[\w-]*)"
"""A word with a digit in it, unless it is a range such as 3-5."""
_IN_WHAT_WAS_SAID = {
    "id": _AN_ID,
    "number": _AN_ID,
    "city": r"\b(?:in|to|for) ([A-Z]\w+(?: [A-Z]\w+)*)",
    "location": r"\b(?:in|to|for) ([A-Z]\w+(?: [A-Z]\w+)*)",
    "question": r"\A(.{1,200})\Z",
}
_IN_A_DESCRIPTION = re.compile(
    r"""(?:e\.g\.|for example|such as|example:),? *["'`]([^"'`]{1,80})["'`]""", re.IGNORECASE
)


def words_in(name: str) -> list[str]:
    """Split a name such as `orderId` or `order_id` into its words, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def strings(schema: JsonObject, name: str, said: str) -> Iterator[str]:
    """Yield texts for a schema, the likeliest first. `said` is what the user said, which may name an id or a place."""
    if known := _BY_FORMAT.get(as_text(schema.get("format"))):
        yield from _variants(_later_if_an_end(known, name))
        return
    shortest = min(as_count(schema.get("minLength")), LONGEST)
    longest = as_count(schema.get("maxLength", LONGEST))
    word = "".join(words_in(name)[-1:])
    if word in _IN_WHAT_WAS_SAID:
        yield from re.findall(_IN_WHAT_WAS_SAID[word], said[:1000])[:1]
    yield from _IN_A_DESCRIPTION.findall(as_text(schema.get("description")))[:1]
    usual = _later_if_an_end(_usual(name, as_text(schema.get("description"))), name)
    yield usual.ljust(shortest, "x")[:longest]
    if pattern := as_text(schema.get("pattern")):
        with suppress(re.error, RecursionError, OverflowError):
            yield from _matches(pattern, shortest)
    for number in count(2):
        yield f"{usual[: max(0, longest - len(str(number)))]}{number}".ljust(shortest, "x")


def _usual(name: str, description: str) -> str:
    """Return the text that a field's description calls for, or else its name."""
    for pattern, kind in _FORMAT_IN_A_DESCRIPTION.items():
        if re.search(pattern, description[:1000], re.IGNORECASE):
            return _BY_LAST_WORD[kind]
    words = words_in(name)
    if words and words[-1] in _BY_LAST_WORD:
        return _BY_LAST_WORD[words[-1]]
    return _BY_FORMAT["date"] if "date" in words else "example"


def _later_if_an_end(text: str, name: str) -> str:
    return text if _ENDS.isdisjoint(words_in(name)) else text.replace("2026-01-15", "2026-01-17")


def _variants(text: str) -> Iterator[str]:
    """Yield a text in some format, and then others of that format, for a list whose members must differ."""
    yield text
    for number in range(2, 10):
        if "example" in text:
            yield text.replace("example.com", f"www{number}.example.com")
        else:
            yield re.sub(r"\d(?=\D*$)", str(number), text)


def _matches(pattern: str, shortest: int) -> Iterator[str]:
    """Yield texts that a regex should match, with its repeats taken more and more often."""
    parsed = _PARSER.parse(pattern)
    for variant in range(len(_CHARACTERS)):
        spelling = _Spelling(variant, shortest - parsed.getwidth()[0])
        yield spelling.of(parsed)


class _Spelling:
    """Spells one text for a parsed regex. A lookaround is passed over, so the text still has to be checked."""

    def __init__(self, variant: int, missing: int) -> None:
        self._variant = variant
        self._missing = missing
        """How many characters the shortest match lacks."""
        self._length = 0
        self._groups: dict[int, str] = {}

    def of(self, parsed: Any) -> str:
        return "".join(self._of_node(str(kind), value) for kind, value in parsed)

    def _of_node(self, kind: str, value: Any) -> str:
        self._length += 1
        if self._length > 2 * LONGEST:
            raise OverflowError
        if kind == "LITERAL":
            return chr(value)
        if kind in ("IN", "ANY", "NOT_LITERAL"):
            choices = _allowed_by(kind, value)
            return choices[self._variant * self._length % len(choices)] if choices else ""
        if kind == "BRANCH":
            return self.of(value[1][self._variant % len(value[1])])
        if kind == "SUBPATTERN":
            self._groups[value[0]] = self.of(value[3])
            return self._groups[value[0]]
        if kind.endswith("_REPEAT"):
            return self._of_repeat(*value)
        return self._groups.get(value, "") if kind == "GROUPREF" else ""

    def _of_repeat(self, least: int, most: int, inner: Any) -> str:
        if least > LONGEST:
            raise OverflowError
        width = max(1, inner.getwidth()[0])
        more = min(most - least, max(0, -(-self._missing // width)))
        self._missing -= more * width
        return "".join(self.of(inner) for _ in range(least + more))


def _allowed_by(kind: str, value: Any) -> list[str]:
    """Return characters that a set, a dot or a negated character allows."""
    if kind != "IN":
        return [character for character in _CHARACTERS if ord(character) != value]
    listed: list[str] = []
    for member, given in value:
        if str(member) == "LITERAL":
            listed.append(chr(given))
        elif str(member) == "RANGE":
            listed += map(chr, range(given[0], min(given[1], given[0] + 200) + 1))
        elif str(member) == "CATEGORY":
            listed += re.findall(_CLASSES[str(given).removeprefix("CATEGORY_")], _CHARACTERS)
    if str(value[0][0]) == "NEGATE":
        return [character for character in _CHARACTERS if character not in listed]
    return listed
