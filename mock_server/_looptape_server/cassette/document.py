"""YAML as looptape reads it: JSON's scalars, no repeated keys, bounded size, and a line for every complaint."""

from __future__ import annotations

import base64
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import yaml
from msgspec import Struct

from _looptape_server.cassette import typos
from _looptape_server.model.wording import clip, printable
from _looptape_server.wire.json_values import JsonPath, decode, decode_or, show_path

MAX_BYTES = 64 * 2**20
MAX_VALUES = 2_000_000
MAX_NESTING = 160
MAX_ALIASED = 16 * 2**20
"""How much all aliases may expand to, in characters. Each value counts eight more."""

HOME = "<looptape-home>"
"""Stands in a recording for the home folder of whoever reads it."""
SIDE_FILE = "<looptape-file "

_LOCATED_DEPTH = 6
"""Values down to this depth have their line noted. A deeper one is reported at the line of an ancestor."""
_WORDS = {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
} | {"": None, "~": None}
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99}|(?=\.[0-9]))(\.[0-9]*)?([eE][-+]?[0-9]{1,3})?")
_SURROGATES = re.compile(rb"\\u[dD][89abAB]\w\w\\u\w{4}")
_ESCAPES = re.compile(rb"(%b)|\\." % _SURROGATES.pattern)
_RECORDERS_KEY = re.compile(r"^[ -]*(request|recorded|exchanges|interactions):", re.MULTILINE)
_NO_KEY = object()
_MERGE = object()
_TEXT_TAG = "tag:yaml.org,2002:str"
_BINARY_TAG = "tag:yaml.org,2002:binary"


class CassetteError(ValueError):
    """A cassette that cannot be used. The message gives the file, the line and what to do."""


class MissingCassette(CassetteError, FileNotFoundError):
    """There is no file at the cassette's path."""


class Document(Struct):
    """A parsed cassette, with what is needed to say where each of its values came from."""

    value: Any
    name: str = "replies"
    file: Path | None = None
    lines: dict[JsonPath, int] = {}
    typed: dict[JsonPath, str] = {}
    """Numbers and booleans as they were typed, for the keys that want text."""
    single: bool = False
    """Whether it is one reply given in code, which its name locates well enough."""
    refers: bool = False
    """Whether some text refers to a side file."""
    has_home: bool = False
    """Whether some text has the placeholder of the home folder."""
    odd_spaced: dict[JsonPath, str] = {}
    """The word at the start of each unquoted text that has a colon and an odd space after it. It may be a key."""

    def place(self, at: JsonPath) -> str:
        """Return where a value is: its file and line, or its path if it was given in code."""
        for depth in range(len(at), -1, -1):
            if line := self.lines.get(at[:depth]):
                return f"{self.name}:{line}"
        if self.single or self.file:
            return self.name
        if at and isinstance(at[0], str):
            return show_path(at)
        return show_path((self.name, *at))

    def short_place(self, at: JsonPath) -> str:
        """Return `place` as the problems of a run give it: from the working folder, if the file is inside."""
        try:
            return self.place(at).removeprefix(f"{Path.cwd()}{os.sep}")
        except FileNotFoundError:  # A test has deleted the working folder.
            return self.place(at)

    def fail(self, at: JsonPath, message: str) -> NoReturn:
        """Raise a CassetteError about the value at a path."""
        raise CassetteError(printable(f"{self.place(at)}: {message}".strip()))


def read_bytes(file: Path) -> bytes:
    """Read a file, stopping one byte past `MAX_BYTES` so that the caller can tell if it is too large."""
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise MissingCassette(f"there is no cassette at {file.absolute()}") from None
    except OSError as error:
        raise CassetteError(f"{file}: cannot be read: {error.strerror}") from None


def read_document(file: Path) -> Document:
    return parse_document(read_bytes(file), str(file), file)


def parse_document(data: bytes, name: str, file: Path | None = None, *, binary: bool = False) -> Document:
    """Parse YAML or JSON, or raise CassetteError. `binary` allows the tag of vcrpy's compressed bodies."""
    document = Document(None, name, file)
    if len(data) > MAX_BYTES:
        document.fail((), f"a cassette may have at most {MAX_BYTES // 2**20} MiB. Split it.")
    if not hasattr(yaml, "CSafeLoader"):
        document.fail(
            (),
            "it cannot be read, because this PyYAML was built without libyaml. "
            "Install its wheel: `pip install --force-reinstall --only-binary :all: PyYAML`.",
        )
    if _SURROGATES.search(data) and decode_or(data, None):
        data = _ESCAPES.sub(_as_yaml, data)
    try:
        builder = _Builder(document, binary, data.decode("utf-8-sig", "replace"))
        document.value = builder.build(yaml.parse(data, yaml.CSafeLoader))
    except (yaml.MarkedYAMLError, yaml.reader.ReaderError) as error:
        line, why = typos.explain(error, data)
        raise CassetteError(f"{name}:{line}: {why}") from None
    return document


def _as_yaml(escape: re.Match[bytes]) -> bytes:
    """Respell a surrogate pair as one escape. JSON may spell an emoji so, and YAML refuses that."""
    surrogates = escape[1]
    if not surrogates:
        return escape[0]
    return b"\\U%08x" % ord(decode(b'"%b"' % surrogates))


def scalar(text: str) -> Any:
    """Return the value of unquoted text: None, a boolean, a finite number, or else the same string object."""
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        has_fraction_or_exponent = number[2] or number[3]
        value = float(text) if has_fraction_or_exponent else int(text)
        if math.isfinite(value):
            return value
    return text


class _OpenCollection(Struct):
    """A list or mapping whose end has not been read yet."""

    value: Any
    at: JsonPath
    anchor: str | None
    weight_before: int
    in_braces: bool = False
    key: Any = _NO_KEY
    depth: int = 0
    """The depth of the deepest value in it, with aliases expanded."""


class _Builder:
    """Builds values from parser events with no recursion, so that the limits hold before anything is expanded."""

    def __init__(self, document: Document, binary: bool, source: str) -> None:
        self._document = document
        self._source = source
        self._checks_spaces = not source.isascii() and not _RECORDERS_KEY.search(source)
        """A recording has its odd spaces from the traffic, and may hold them without quotes."""
        self._tags = {None, "!", _TEXT_TAG}
        if binary:
            self._tags.add(_BINARY_TAG)
        self._stack = [_OpenCollection([], (), None, 0)]
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """The value, the weight and the depth of each anchor."""
        self._weight = 0
        """The size of all values so far, counted as for `MAX_ALIASED`."""
        self._aliased = 0
        """The part of that size which came from aliases."""

    def build(self, events: Iterator[Any]) -> Any:
        for number, event in enumerate(events):
            if number > MAX_VALUES:
                self._fail(event, f"a cassette may have at most {MAX_VALUES:,} keys, values and brackets. Split it.")
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._check_depth(event, 1)
                value: Any = {} if kind is yaml.MappingStartEvent else []
                in_braces = kind is yaml.MappingStartEvent and event.flow_style
                self._stack.append(_OpenCollection(value, self._locate(event), event.anchor, self._weight, in_braces))
                self._weight += 8
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._close(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)
        return next((root for root in self._stack[0].value if root is not None), None)

    def _fail(self, event: Any, message: str) -> NoReturn:
        raise CassetteError(f"{self._document.name}:{event.start_mark.line + 1}: {message}")

    def _check_depth(self, event: Any, more: int) -> None:
        if len(self._stack) - 1 + more > MAX_NESTING:
            self._fail(event, f"values are nested deeper than {MAX_NESTING} levels.")

    def _locate(self, event: Any) -> JsonPath:
        """Return the path of the value that starts with this event, and note its line."""
        parent = self._stack[-1]
        if len(self._stack) == 1:
            if any(root is not None for root in parent.value) and getattr(event, "value", None) != "":
                self._fail(event, "a cassette is one YAML document. Remove the `---` before this line.")
            at: JsonPath = ()
        elif type(parent.value) is list:
            at = (*parent.at, len(parent.value))
        elif parent.key is _NO_KEY:
            self._fail(event, "a key must be text. If this is text with braces or brackets, put it in quotes.")
        else:
            at = (*parent.at, parent.key)
        if len(at) <= _LOCATED_DEPTH:
            self._document.lines.setdefault(at, event.start_mark.line + 1)
        return at

    def _scalar(self, event: Any) -> None:
        """Take a scalar as the next key of the open mapping, or else as a value."""
        parent = self._stack[-1]
        text = event.value
        self._weight += len(text) + 8
        if event.tag not in self._tags:
            advice = "If this is text, put it in quotes."
            if event.tag == _BINARY_TAG:
                advice = "If this is a vcrpy cassette, convert it with `looptape import`."
            self._fail(event, f"the tag {clip(event.tag)} is not supported. {advice}")
        if parent.key is _NO_KEY and type(parent.value) is dict:
            if text in parent.value:
                self._fail(event, f"the key {clip(text)!r} is repeated. Remove one, or start a new reply with `- `.")
            if self._checks_spaces and not event.style and typos.key_has_odd_space(text):
                self._fail(event, typos.NO_BREAK_SPACE)
            parent.key = _MERGE if text == "<<" and not event.style else text
            if len(parent.at) < _LOCATED_DEPTH:
                self._document.lines[(*parent.at, text)] = event.start_mark.line + 1
            return
        value = text if event.style or event.tag else scalar(text)
        at = self._locate(event)
        if not event.style:
            self._check_not_cut_short(event, value, at)
            if self._checks_spaces and typos.ODD_SPACE.search(text):
                self._check_odd_spaces(event, at)
        if value is not text and value is not None and len(at) <= _LOCATED_DEPTH:
            self._document.typed[at] = text
        if event.tag == _BINARY_TAG:
            value = self._bytes(event)
        if SIDE_FILE in text:
            self._document.refers = True
        if HOME in text:
            self._document.has_home = True
        if event.anchor:
            self._anchors[event.anchor] = value, len(text) + 8, 0
        self._add(value, 0)

    def _check_not_cut_short(self, event: Any, value: Any, at: JsonPath) -> None:
        """Fail if a comma, a colon or a `#` ended unquoted text sooner than its writer meant."""
        parent = self._stack[-1]
        if parent.in_braces and not event.value:
            advice = "Put a space after each colon, and text that has a comma in quotes. For no value, write `null`."
            self._fail(event, f"{clip(str(parent.key))!r} has no value. {advice}")
        end = event.end_mark.index
        loses_ending = type(value) is str and typos.NUMBER_AFTER_A_HASH.match(self._source, end)
        loses_all = not event.value and typos.is_in_data(at) and typos.VALUE_AFTER_A_HASH.match(self._source, end)
        if loses_ending or loses_all:
            self._fail(event, "YAML would drop the text from ` #` on. Put it in quotes, or start a comment with `# `.")

    def _check_odd_spaces(self, event: Any, at: JsonPath) -> None:
        """Fail if an odd space made text of what was meant as a list, a mapping or a number."""
        text = event.value
        start = event.start_mark
        starts_line = not self._source[start.index - start.column : start.index].strip()
        hides_value = typos.is_in_data(at) and not isinstance(scalar(text.strip() or text), str)
        if hides_value or typos.value_has_odd_space(text, at, starts_line=starts_line):
            self._fail(event, f"{typos.NO_BREAK_SPACE} If it belongs to the text, put that in quotes.")
        if found := typos.ODD_SPACE_AFTER_A_KEY.match(text):
            self._document.odd_spaced[at] = found[1]

    def _bytes(self, event: Any) -> bytes:
        try:
            return base64.b64decode(event.value)
        except ValueError as error:
            self._fail(event, f"this is not base64: {error}.")

    def _close(self, event: Any) -> None:
        """Finish the innermost list or mapping, apply its `<<` merges, and add it to its parent."""
        done = self._stack.pop()
        if type(done.value) is dict and _MERGE in done.value:
            merged = done.value.pop(_MERGE)
            if not isinstance(merged, list):
                merged = [merged]
            for other in merged:
                if not isinstance(other, dict):
                    self._fail(event, "`<<` merges mappings only.")
                done.value = other | done.value
        if done.anchor:
            self._anchors[done.anchor] = done.value, self._weight - done.weight_before, done.depth + 1
        self._add(done.value, done.depth + 1)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            self._fail(event, f"no anchor &{clip(event.anchor)} ends before this. If this is text, put it in quotes.")
        value, weight, depth = self._anchors[event.anchor]
        self._weight += weight
        self._aliased += weight
        if self._aliased > MAX_ALIASED:
            self._fail(event, f"aliases expand to more than {MAX_ALIASED // 2**20} MiB. Use `times` to repeat a reply.")
        self._check_depth(event, depth)
        self._locate(event)
        self._add(value, depth)

    def _add(self, value: Any, depth: int) -> None:
        parent = self._stack[-1]
        if depth > parent.depth:
            parent.depth = depth
        if type(parent.value) is list:
            parent.value.append(value)
        else:
            parent.value[parent.key] = value
            parent.key = _NO_KEY
