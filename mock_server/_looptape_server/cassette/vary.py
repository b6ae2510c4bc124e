"""The `vary` key of a recording: which values may be different on another run."""

import os
import re
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

from _looptape_server.cassette.document import HOME
from _looptape_server.cassette.ignore import read_path
from _looptape_server.cassette.node import Node, members_of
from _looptape_server.wire.json_values import JsonObject, map_text

FOLDERS = ("cwd", "temp")
_KEYS = ("uuids", "clock", "folders", "fields", "patterns")
_PATTERN_SHAPE = "Write `{id: REGEX}` or `{any: REGEX}`, with the part that varies in a group."


class Period(NamedTuple):
    """When a recording was made, in the time zone of its machine."""

    start: datetime
    end: datetime

    def __str__(self) -> str:
        return "/".join(moment.isoformat(timespec="seconds") for moment in self)


class VaryPattern(Struct, frozen=True):
    """Text that varies. The regex's first group is the value, and the rest is its context."""

    regex: re.Pattern[str]
    is_id: bool
    """Whether its values pair one to one."""
    tool: str = ""
    """If given, it holds only in the results of this tool."""

    def document(self) -> JsonObject:
        keys = {"id" if self.is_id else "any": self.regex.pattern}
        return {**keys, "tool": self.tool} if self.tool else keys


class Vary(Struct, frozen=True):
    uuids: bool = False
    clock: tuple[Period, ...] = ()
    folders: tuple[tuple[str, str], ...] = ()
    """Each of `FOLDERS`, with a path that it had while recording."""
    fields: tuple[str, ...] = ()
    """Paths in a request that are not compared."""
    patterns: tuple[VaryPattern, ...] = ()

    def __or__(self, other: "Vary") -> "Vary":
        """Return what may vary by either."""
        return Vary(
            self.uuids or other.uuids,
            tuple(dict.fromkeys(self.clock + other.clock)),
            tuple(dict.fromkeys(self.folders + other.folders)),
            tuple(dict.fromkeys(self.fields + other.fields)),
            tuple(dict.fromkeys(self.patterns + other.patterns)),
        )

    def document(self) -> JsonObject:
        """Return the key's value as it is written."""
        keys = {
            "uuids": self.uuids,
            "clock": [str(period) for period in self.clock],
            "folders": [{name: path} for name, path in self.folders],
            "fields": list(self.fields),
            "patterns": [pattern.document() for pattern in self.patterns],
        }
        return {key: value for key, value in keys.items() if value}


def read_vary(node: Node) -> Vary:
    fields = node.fields(_KEYS)
    if "uuids" in fields and not isinstance(fields["uuids"].value, bool):
        fields["uuids"].expected("true or false")
    for path in members_of(fields, "fields"):
        read_path(path)
    return Vary(
        uuids="uuids" in fields and fields["uuids"].value,
        clock=tuple(map(_period, members_of(fields, "clock"))),
        folders=tuple(
            (name, path.text()) for one in members_of(fields, "folders") for name, path in one.fields(FOLDERS).items()
        ),
        fields=tuple(path.text() for path in members_of(fields, "fields")),
        patterns=tuple(map(_pattern, members_of(fields, "patterns"))),
    )


def _period(node: Node) -> Period:
    expected = "a start and an end, such as 2026-01-31T09:00:00+01:00/2026-01-31T09:00:20+01:00"
    text = node.text()
    try:
        start, end = map(datetime.fromisoformat, text.split("/"))
    except ValueError:
        node.expected(expected)
    if not (start.tzinfo and end.tzinfo and 1000 < start.year <= end.year < 9000):
        node.expected(expected)
    return Period(start, end)


def _pattern(node: Node) -> VaryPattern:
    fields = node.fields(("id", "any", "tool"), advice=_PATTERN_SHAPE)
    if ("id" in fields) == ("any" in fields):
        node.expected("one `id` or one `any`", _PATTERN_SHAPE)
    regex = fields["id" if "id" in fields else "any"].regex()
    return VaryPattern(regex, "id" in fields, fields["tool"].text() if "tool" in fields else "")


def folder_regex(*paths: str) -> str:
    """Return a regex for these folders where they stand whole, and not within a longer name or a URL."""
    longest_first = "|".join(map(re.escape, sorted(paths, key=len, reverse=True)))
    return rf"(?:(?<![\w.~-])|(?<=\\[nrt]))(?:{longest_first})(?![\w-]|\.\w)"


def home_folder() -> str:
    """Return this process's home folder. Empty if it has none but the root."""
    return os.path.expanduser("~").rstrip("/\\").removeprefix("~")  # noqa: PTH111 (it never raises)


def without_home(value: Any, home: str) -> Any:
    """Copy a value with `HOME` in place of this folder."""
    if not home:
        return value
    regex = re.compile(folder_regex(home))
    return map_text(value, lambda text: regex.sub(HOME, text) if home in text else text)


def with_home(value: Any) -> Any:
    """Copy a value with this process's home folder in place of `HOME`."""
    home = home_folder().replace("\\", "/") or "/root"  # A backslash would break the texts that hold JSON.
    return map_text(value, lambda text: text.replace(HOME, home))
