"""What a cassette leaves out when it compares requests."""

import re
from typing import Any

from _looptape_server.cassette.node import Node
from _looptape_server.wire.json_values import JsonPath

Ignore = re.Pattern[str] | JsonPath
"""A regex for text anywhere, or a path in which `*` stands for any key or index."""

_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[(\d{1,9}|\*)\])*")


def read_ignore(node: Node) -> Ignore:
    """Read one entry of `ignore`."""
    advice = "Write `{regex: ...}` or `{path: ...}`."
    fields = node.fields(("regex", "path"), advice=advice)
    if len(fields) != 1:
        node.expected("one regex or one path", advice)
    if "regex" in fields:
        return fields["regex"].regex()
    return read_path(fields["path"])


def read_path(node: Node) -> JsonPath:
    if not _PATH.fullmatch(node.text().removeprefix("$.")):
        node.expected("a path such as `metadata.user_id` or `messages[*].content`")
    return split_path(node.text())


def split_path(text: str) -> JsonPath:
    """Return the steps of a path as a person writes it."""
    steps = re.findall(r"[^.\[\]]+", text.removeprefix("$."))
    return tuple(int(step) if re.fullmatch(r"\d{1,9}", step) else step for step in steps)


def without_path(value: Any, path: JsonPath) -> Any:
    """Copy a value without what is at the path.

    A member of a list becomes None, so that the rest keep their positions. An object that is left empty is dropped.
    """
    step, rest = path[0], path[1:]
    if isinstance(value, dict):
        kept = {}
        for key, member in value.items():
            if step not in ("*", key) and str(step) != key:
                kept[key] = member
            elif rest and (remainder := without_path(member, rest)) != {}:
                kept[key] = remainder
        return kept
    if isinstance(value, list):
        members = list(value)
        for index, member in enumerate(value):
            if step in ("*", index):
                members[index] = without_path(member, rest) if rest else None
        return members
    return value
