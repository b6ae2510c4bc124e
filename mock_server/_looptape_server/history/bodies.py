"""Decode request bodies so that an item of history which comes again is neither decoded nor kept again.

The history is split into the bytes of its items, and looked up in a tree. Each node holds the items that one request
added to an earlier one. Only equal bytes are shared, so no change can hide.
"""

from collections import deque
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec
from msgspec import Raw, Struct

from _looptape_server.wire.json_values import JsonObject, decode, decode_each

_WORTH_SHARING = 2048
"""A smaller body is decoded sooner than it is looked up."""
_LATEST = 4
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


class _End(NamedTuple):
    """Where a history ends in the tree: after the first `keeps` items of a node."""

    node: _Node | None = None
    keeps: int = 0


class _SharedBody(Body):
    """A body that holds no bytes of its own, and puts them together again from the tree."""

    def __init__(self, json: JsonObject, envelope: _Envelope, separator: bytes, end: _End) -> None:
        self.json = json
        self.new_bytes = sum(map(len, end.node.raws)) if end.node else 0
        self.envelope = envelope
        self.separator = separator
        self.end = end

    def data(self) -> bytes:
        runs = []
        node, keeps = self.end
        while node:
            runs.append(self.separator.join(node.raws[:keeps]))
            keeps = node.keeps
            node = node.parent
        return self.envelope.head + self.separator.join(reversed(runs)) + self.envelope.tail


class Bodies:
    """The tree of items. A node lasts as long as some body needs it."""

    def __init__(self) -> None:
        self._nodes: WeakValueDictionary[tuple[_End, bytes], _Node] = WeakValueDictionary()
        """By where a node goes on from, and its first item."""
        self._envelopes: WeakValueDictionary[tuple[bytes, bytes], _Envelope] = WeakValueDictionary()
        self._latest: deque[tuple[memoryview, _SharedBody]] = deque(maxlen=_LATEST)
        """Each with its bytes up to the end of its last item."""

    def decode(self, data: bytes, history_key: str) -> Body:
        """Decode a body whose history is the list under `history_key`. Raises ValueError as `decode` does."""
        if len(data) >= _WORTH_SHARING:
            # Failing that, the plain way takes any JSON, and its errors count their positions from the body's start.
            with suppress(ValueError, RecursionError, _NotShareable):
                body = self._continuing_latest(data, history_key) or self._decode_shared(data, history_key)
                self._latest.appendleft((memoryview(data)[: len(data) - len(body.envelope.tail)], body))
                return body
        return Body(data, decode(data))

    def _continuing_latest(self, data: bytes, history_key: str) -> _SharedBody | None:
        """Decode a body that starts as a recent one did and adds items. What it repeats is compared, and not parsed."""
        for start, earlier in self._latest:
            separator = earlier.separator
            if separator and data.startswith(start) and data.startswith(separator, len(start)):
                only_new = earlier.envelope.head + data[len(start) + len(separator) :]
                return self._decode_shared(only_new, history_key, earlier)
        return None

    def _decode_shared(self, data: bytes, history_key: str, after: _SharedBody | None = None) -> _SharedBody:
        """Decode a body. With `after`, its items come after the history of that one."""
        raws: list[Raw] = _splitter(history_key).decode(data).history
        if not raws:
            raise _NotShareable
        head, separator, tail = _frame(data, raws)
        envelope = self._envelope(head, tail)
        if envelope.fields.get(history_key) != []:  # The same bytes stand earlier in the body, under another key.
            raise _NotShareable
        if after is None:
            end, items = self._add(_End(), raws)
        elif head == after.envelope.head and separator in (after.separator, b"") and history_key in after.json:
            separator = after.separator
            end, new_items = self._add(after.end, raws)
            items = after.json[history_key] + new_items
        else:
            raise _NotShareable
        return _SharedBody({**envelope.fields, history_key: items}, envelope, separator, end)

    def _envelope(self, head: bytes, tail: bytes) -> _Envelope:
        envelope = self._envelopes.get((head, tail))
        if envelope is None:
            envelope = self._envelopes[head, tail] = _Envelope(head, tail, decode(head + tail))
        return envelope

    def _add(self, end: _End, raws: list[Raw]) -> tuple[_End, list[Any]]:
        """Follow these items through the tree from a place, adding those that are new. Returns their end and values."""
        items: list[Any] = []
        while len(items) < len(raws):
            done = len(items)
            key = (end, bytes(raws[done]))
            node = self._nodes.get(key)
            if node is None:
                node = self._nodes[key] = _new_node(end, raws[done:])
                keeps = len(node.raws)
            else:
                keeps = _shared_length(node.raws, raws[done : done + len(node.raws)])
            items += node.items[:keeps]
            end = _End(node, keeps)
        return end, items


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


def _new_node(after: _End, raws: list[Raw]) -> _Node:
    items = decode_each(raws, depth=2)
    copies = [raw.copy() for raw in raws]  # A `Raw` that is no copy keeps its whole body.
    return _Node(after.node, after.keeps, copies, items)


def _shared_length(known: list[Raw], sent: list[Raw]) -> int:
    """Return how many items two lists have in common at their start."""
    if known == sent:
        return len(known)
    return next((index for index, raw in enumerate(sent) if raw != known[index]), len(sent))
