"""Read the `$from` references in a script's tool inputs and `json` values."""

import re
from collections.abc import Iterator
from typing import Any

from _looptape_server.cassette.node import Node
from _looptape_server.model.references import Reference
from _looptape_server.wire.json_values import JsonPath

_SHAPE = "Write `{$from: TOOL, path: a.b}` or `{$from: TOOL, regex: '...(group)'}`."
_KEY = r"[^.\[\]]+"
_INDEX = r"\[(-?[0-9]{1,9})\]"
_PATH = re.compile(rf"({_KEY}|{_INDEX})(\.{_KEY}|{_INDEX})*")
_STEP = re.compile(rf"({_KEY})|{_INDEX}")


def read_references(node: Node) -> tuple[Reference, ...]:
    """Return the references at any depth of a JSON value. A `$from` with no `path` or `regex` beside it is data."""
    return tuple(_references(node, (), node.json()))


def _references(root: Node, at: JsonPath, value: Any) -> Iterator[Reference]:
    if isinstance(value, list):
        for index, member in enumerate(value):
            yield from _references(root, (*at, index), member)
    elif isinstance(value, dict) and "$from" in value and ("path" in value or "regex" in value):
        yield _reference(Node(root.document, (*root.at, *at), value), at)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _references(root, (*at, key), member)


def _reference(node: Node, at: JsonPath) -> Reference:
    fields = node.fields(("$from", "path", "regex"), advice=_SHAPE)
    if "path" in fields and "regex" in fields:
        fields["regex"].fail(f"`regex` cannot stand beside `path`. {_SHAPE}")
    if not (tool := fields["$from"].text()):
        fields["$from"].expected("the name of a tool", _SHAPE)
    selector = _path(fields["path"]) if "path" in fields else fields["regex"].regex()
    return Reference(at, tool, selector, node.document.short_place(node.at))


def _path(node: Node) -> JsonPath:
    text = node.text()
    if not _PATH.fullmatch(text):
        node.expected("keys and indexes, such as `orders[0].id`")
    return tuple(key or int(index) for key, index in _STEP.findall(text))
