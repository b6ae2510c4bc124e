"""A request's raw JSON for the page: each item stored once, and attachments described in place of their base64."""

import json
from base64 import b64decode
from typing import Any

from _looptape_server.history.call import Call
from _looptape_server.model.blocks import Block
from _looptape_server.model.images import read_header
from _looptape_server.model.wording import count
from _looptape_server.redaction.labels import label_of
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, decode_or, encode

_URL_SAFE = str.maketrans("-_", "+/", "\r\n=")


def describe(block: Block) -> tuple[list[str], str]:
    """Return the facts of a block, such as `image/png` and `640 by 480`, and its text if it has any."""
    digits = block.data.translate(_URL_SAFE)
    data = digits + "=" * (-len(digits) % 4)
    facts = [block.name, block.media_type]
    if image := read_header(data):
        facts = [block.name, image.media_type, f"{image.width} \N{MULTIPLICATION SIGN} {image.height}"]
    if digits:
        facts.append(_size(len(digits) * 3 // 4))
    text = block.text
    if not text and (block.media_type.startswith("text/") or block.media_type == "application/json"):
        text = _decoded(data)
    return [fact for fact in (*facts, block.source) if fact], text


def _size(size: int) -> str:
    if size < 1000:
        return count(size, "byte")
    if size < 1_000_000:
        return f"{size / 1000:.0f} kB"
    return f"{size / 1_000_000:.1f} MB"


def _decoded(data: str) -> str:
    try:
        return b64decode(data, validate=True).decode()
    except ValueError:
        return ""


class Store:
    """Holds each distinct JSON value once, and hands out references that the page resolves.

    A list is a chain of cells, each with the cell before it and a value. Lists that start alike share cells.
    A reference is `["value", n]`, `["list", last cell]`, or `["object", [[key, reference], ...]]`.
    """

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._values: list[str] = []
        self._numbers: dict[bytes, int] = {}
        self._cells: dict[tuple[int, int], int] = {}

    def call(self, call: Call) -> JsonObject:
        """Store a call's request, response and headers, and return a reference to each."""
        request = decode_or(call.body, None)  # `call.request` would keep every history parsed
        if request is None:
            request = call.body.decode(errors="replace")
        return {
            "Request": self.put(request),
            "Response": self.put(call.response),
            "Headers": self.put({call.method: call.path, **call.headers}, whole=True),
        }

    def put(self, value: Any, *, whole: bool = False) -> list[Any]:
        """Store a value and return its reference. An object is stored key by key, unless `whole` is set."""
        if whole or not isinstance(value, dict):
            return ["value", self._value(value)]
        value = self._scrubber.without_credentials(value)
        value = value | self._scrubber.value({key: member for key, member in value.items() if label_of(key)})
        return ["object", [[self._scrubber.text(key), self._member(member)] for key, member in value.items()]]

    def tables(self) -> JsonObject:
        """Return the values and the cells that references point into."""
        return {"values": self._values, "cells": list(self._cells)}

    def _member(self, value: Any) -> list[Any]:
        if not isinstance(value, list):
            return ["value", self._value(value)]
        cell = -1
        for member in value:
            cell = self._cells.setdefault((cell, self._value(member)), len(self._cells))
        return ["list", cell]

    def _value(self, value: Any) -> int:
        """Store a value as text, which keeps large integers exact in the browser, and return its number."""
        number = self._numbers.setdefault(encode(value), len(self._values))
        if number == len(self._values):
            self._values.append(json.dumps(self._scrubber.value(value), ensure_ascii=False, separators=(",", ":")))
        return number
