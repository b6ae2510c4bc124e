"""A value in a cassette that knows where it stands, so that a wrong one can say so."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn, TypeVar

from msgspec import Struct

from _looptape_server.cassette.document import Document, scalar
from _looptape_server.cassette.typos import NO_BREAK_SPACE, ODD_SPACE
from _looptape_server.model.wording import clip, suggest
from _looptape_server.wire.json_values import JsonObject, JsonPath, copy

T = TypeVar("T")
D = TypeVar("D")


class Node(Struct, frozen=True):
    """A value and its path. Each reading method returns it as one type, or raises a CassetteError that locates it."""

    document: Document
    at: JsonPath
    value: Any

    def fail(self, message: str) -> NoReturn:
        self.document.fail(self.at, message)

    def expected(self, what: str, advice: str = "") -> NoReturn:
        """Fail with a message that gives the key, `what` its value must be, and what it is."""
        name = next((f"`{step}`" for step in reversed(self.at) if isinstance(step, str) and step != "replies"), "this")
        found = "nothing" if self.value is None else clip(repr(self.value), 50)
        self.fail(f"{name} must be {what}, but is {found}. {advice}")

    def fields(self, known: Collection[str], required: Collection[str] = (), advice: str = "") -> dict[str, Node]:
        """Return the values of a mapping by key. Fails on a key that is not `known`, or a missing `required` one."""
        if not isinstance(self.value, Mapping):
            self.expected("a mapping", advice)
        fields = {key: Node(self.document, (*self.at, key), value) for key, value in self.value.items()}
        for key, field in fields.items():
            if key not in known:
                field.fail(f"unknown key {clip(str(key))!r}. {_advice_for_unknown_key(str(key), known, advice)}")
        for key in required:
            if key not in fields:
                self.fail(f"`{key}` is missing. {advice}")
        return fields

    def members(self) -> list[Node]:
        """Return the members of a list. Any other value counts as a list of one."""
        if not isinstance(self.value, list | tuple):
            return [self]
        return [Node(self.document, (*self.at, n), member) for n, member in enumerate(self.value)]

    def text(self) -> str:
        """Return the value as text. An unquoted number or boolean gives the characters that were typed."""
        if self.at in self.document.typed:
            return self.document.typed[self.at]
        if not isinstance(self.value, str):
            self.expected("text", "Put it in quotes.")
        return str(self.json())

    def choice(self, choices: Collection[str]) -> str:
        if (text := self.text()) not in choices:
            self.fail(f"unknown value {clip(text)!r}. {suggest(text, choices)}")
        return text

    def unquoted(self) -> Any:
        """Return the value as if it had no quotes, so that `"3"` will do where a number belongs."""
        if isinstance(self.value, str):
            return scalar(self.value)
        return self.value

    def whole(self, least: int = 0, most: int = 10**12, advice: str = "") -> int:
        """Return the value as a whole number from `least` to `most`."""
        value = self.unquoted()
        if type(value) is not int or not least <= value <= most:
            limits = ""
            if most < 10**12:
                limits = f" from {least} to {most}"
            elif least >= 0:
                limits = f", {least} or more"
            self.expected(f"a whole number{limits}", advice)
        return value

    def number(self, *, positive: bool = False) -> float:
        """Return the value as a number that is 0 or more, or above 0 if `positive`."""
        value = self.unquoted()
        if type(value) not in (int, float) or not 0 <= value <= 10**9 or (positive and not value) or math.isnan(value):
            self.expected("a number above 0" if positive else "a number, 0 or more")
        return float(value)

    def regex(self) -> re.Pattern[str]:
        try:
            return re.compile(self.text())
        except (re.error, RecursionError, OverflowError) as error:
            self.fail(f"not a valid regex: {error}.")

    def json(self) -> Any:
        """Return the value as plain JSON, whatever Python types it was given in."""
        try:
            return copy(self.value)
        except (TypeError, ValueError, RecursionError) as error:
            self.fail(f"this cannot be sent as JSON: {error}.")

    def object(self) -> JsonObject:
        if not isinstance(self.value, Mapping):
            self.expected("a mapping")
        return dict(self.json())


def optional(fields: Mapping[str, Node], key: str, read: Callable[[Node], T], default: D) -> T | D:
    """Read the value of an optional key, or return `default` if the key is absent."""
    if key not in fields:
        return default
    return read(fields[key])


def members_of(fields: Mapping[str, Node], key: str) -> list[Node]:
    """Return the members of an optional list: none if the key is absent."""
    if key not in fields:
        return []
    return fields[key].members()


def _advice_for_unknown_key(key: str, known: Collection[str], advice: str) -> str:
    if ODD_SPACE.search(key):
        return NO_BREAK_SPACE
    suggestion = suggest(key, known)
    if suggestion.startswith("Did you mean") and " " not in key:
        return suggestion
    return f"{suggestion} {advice} If it belongs to the key above it, indent it further."
