"""What a cassette leaves out when it compares requests."""

import re
from typing import Any

from looptape.mock_server.cassette.node import Node
from looptape.mock_server.wire.json_values import JsonPath

Ignore = re.Pattern[str] | JsonPath
"""A regex for text anywhere, or a path in which `*` stands for any key or index."""

_PATH = re.compile(r"[^.\[\]]+(\.[^.\[\]]+|\[(\d{1,9}|\*)\])*")


def read_ignore(node: Node) -> Ignore:
    advice = "Write `{regex: ...}` or `{path: ...}`."
    fields = node.fields(("regex", "path"), advice=advice)
    if len(fields) != 1:
        node.expected("one regex or one path", advice)
    if "regex" in fields:
        return fields["regex"].regex()
    text = fields["path"].text().removeprefix("$.")
    if not _PATH.fullmatch(text):
        fields["path"].expected("a path such as `metadata.user_id` or `messages[*].content`")
    return tuple(int(step) if re.fullmatch(r"\d{1,9}", step) else step for step in re.findall(r"[^.\[\]]+", text))


def without_path(value: Any, path: JsonPath) -> Any:
    """A copy without what is at the path. A member of a list leaves a blank, so that the rest keep their places."""
    step, rest = path[0], path[1:]
    if isinstance(value, dict):
        hit = {key for key in value if step in ("*", key) or str(step) == key}
        if not rest:
            return {key: member for key, member in value.items() if key not in hit}
        kept = {key: without_path(member, rest) if key in hit else member for key, member in value.items()}
        return {key: member for key, member in kept.items() if key not in hit or member != {}}
    if isinstance(value, list):
        return [
            (without_path(member, rest) if rest else None) if step in ("*", n) else member
            for n, member in enumerate(value)
        ]
    return value
