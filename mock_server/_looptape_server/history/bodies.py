"""Decode request bodies so that an item of history which comes again is neither decoded nor kept again.

The history is split into the bytes of its items, and looked up in a tree. Each node holds the items that one request
added to an earlier one. Only equal bytes are shared, so no change can hide.
"""

from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec import Raw, Struct

from _looptape_server.wire.json_values import JsonObject, decode

_WORTH_SHARING = 2048
"""A smaller body is decoded sooner than it is looked up."""
_SEPARATOR_BYTES = b", \t\r\n"


class _Node(Struct, eq=False, weakref=True):
    """Items that follow the first `keeps` items of the `parent`."""

    parent: "_Node | None"
    keeps: int
    raws: list[Raw]
    items: list[Any]


class _Envelope(Struct, eq=False, weakref=True):
    """All of a body but its history: the bytes before and after, and what they say."""

    head: bytes
    tail: bytes
    fields: JsonObject


class Body:
    """A request's body, decoded. `json` shares its values with other bodies, so nothing may change it."""

    def __init__(self, data: bytes, json: Any) -> None:
        self.json = json
        self.new_bytes = len(data)
        """How many of its bytes no other body had."""
        self._data = data

    def data(self) -> bytes:
        """Return the bytes as they were sent."""
        return self._data


class _SharedBody(Body):
    """A body that holds no bytes of its own, and puts them together again from the tree."""

    def __init__(self, json: JsonObject, envelope: _Envelope, separator: bytes, leaf: _Node, keeps: int) -> None:
        self.json = json
        self.new_bytes = sum(map(len, leaf.raws))
        self._envelope = envelope
        self._separator = separator
        self._leaf = leaf
        self._keeps = keeps

    def data(self) -> bytes:
        runs = []
        node: _Node | None = self._leaf
        keeps = self._keeps
        while node:
            runs.append(self._separator.join(node.raws[:keeps]))
            keeps = node.keeps
            node = node.parent
        return self._envelope.head + self._separator.join(reversed(runs)) + self._envelope.tail


class Bodies:
    """The tree of items. A node lasts as long as some body needs it."""

    def __init__(self) -> None:
        self._nodes: WeakValueDictionary[tuple[_Node | None, int, bytes], _Node] = WeakValueDictionary()
        """By the parent, how many of its items come before, and the node's first item."""
        self._envelopes: WeakValueDictionary[tuple[bytes, bytes], _Envelope] = WeakValueDictionary()

    def decode(self, data: bytes, history_key: str) -> Body:
        """Decode a body whose history is the list under `history_key`. Raises ValueError as `decode` does."""
        if len(data) >= _WORTH_SHARING:
            try:
                return self._decode_shared(data, history_key)
            except (ValueError, RecursionError, _NotShareable):
                pass  # The plain way takes any JSON, and its errors count their positions from the body's start.
        return Body(data, decode(data))

    def _decode_shared(self, data: bytes, history_key: str) -> Body:
        raws: list[Raw] = _splitter(history_key).decode(data).history
        if not raws:
            raise _NotShareable
        head, separator, tail = _frame(data, raws)
        envelope = self._envelope(head, tail)
        if envelope.fields.get(history_key) != []:  # The same bytes stand earlier in the body, under another key.
            raise _NotShareable
        leaf, keeps, items = self._add(raws)
        return _SharedBody({**envelope.fields, history_key: items}, envelope, separator, leaf, keeps)

    def _envelope(self, head: bytes, tail: bytes) -> _Envelope:
        envelope = self._envelopes.get((head, tail))
        if envelope is None:
            envelope = self._envelopes[head, tail] = _Envelope(head, tail, decode(head + tail))
        return envelope

    def _add(self, raws: list[Raw]) -> tuple[_Node, int, list[Any]]:
        """Add what is new of a history to the tree. Returns its last node, how far it goes there, and its items."""
        node: _Node | None = None
        keeps = 0
        items: list[Any] = []
        while len(items) < len(raws):
            done = len(items)
            key = (node, keeps, bytes(raws[done]))
            node = self._nodes.get(key)
            if node is None:
                node = self._nodes[key] = _new_node(key[0], keeps, raws[done:])
                keeps = len(node.raws)
            else:
                keeps = _shared_length(node.raws, raws[done : done + len(node.raws)])
            items += node.items[:keeps]
        assert node
        return node, keeps, items


class _NotShareable(Exception):
    """The body is laid out so that its bytes could not be put together again."""


@cache
def _splitter(history_key: str) -> msgspec.json.Decoder[Any]:
    """Return a decoder that cuts the history into the bytes of its items, and skips the rest."""
    return msgspec.json.Decoder(msgspec.defstruct("Split", [("history", list[Raw])], rename={"history": history_key}))


def _frame(data: bytes, raws: list[Raw]) -> tuple[bytes, bytes, bytes]:
    """Return the bytes of a body before its items, between two of them, and after them."""
    first = bytes(raws[0])
    start = data.index(first)
    separator = b""
    if len(raws) > 1:
        following = data[start + len(first) : start + len(first) + 64]
        separator = following[: len(following) - len(following.lstrip(_SEPARATOR_BYTES))]
    history = separator.join(raws)
    if not data.startswith(history, start):
        raise _NotShareable
    return data[:start], separator, data[start + len(history) :]


def _new_node(parent: _Node | None, keeps: int, raws: list[Raw]) -> _Node:
    # Two levels of brackets, as in the body, so that the limit on depth is the same.
    [items] = decode(b"[[" + b",".join(raws) + b"]]")
    return _Node(parent, keeps, [raw.copy() for raw in raws], items)  # A `Raw` that is no copy keeps its whole body.


def _shared_length(known: list[Raw], sent: list[Raw]) -> int:
    """Return how many items two lists have in common at their start."""
    if known == sent:
        return len(known)
    return next((index for index, raw in enumerate(sent) if raw != known[index]), len(sent))
