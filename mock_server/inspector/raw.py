"""Raw JSON, stored so that a history which every call repeats takes its room once."""

import json
from typing import Any

from looptape.mock_server.model.call import Call
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import JsonObject, decode_or, encode


class Store:
    """A list is a chain of cells, each with the cell before it and a value. Lists that start alike share cells.

    A reference is `["value", n]`, `["list", last cell]`, or `["object", [[key, reference], ...]]`.
    """

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._values: list[str] = []
        self._known: dict[bytes, int] = {}
        self._cells: dict[tuple[int, int], int] = {}

    def call(self, call: Call) -> JsonObject:
        request = decode_or(call.body, None)  # `call.request` would keep every history parsed
        return {
            "Request": self.put(call.body.decode(errors="replace") if request is None else request),
            "Response": self.put(call.response),
            "Headers": self.put({call.method: call.path, **call.headers}, whole=True),
        }

    def put(self, value: Any, *, whole: bool = False) -> list[Any]:
        if whole or not isinstance(value, dict):
            return ["value", self._value(value)]
        return ["object", [[self._scrubber.text(key), self._member(member)] for key, member in value.items()]]

    def tables(self) -> JsonObject:
        return {"values": self._values, "cells": list(self._cells)}

    def _member(self, value: Any) -> list[Any]:
        if not isinstance(value, list):
            return ["value", self._value(value)]
        cell = -1
        for member in value:
            cell = self._cells.setdefault((cell, self._value(member)), len(self._cells))
        return ["list", cell]

    def _value(self, value: Any) -> int:
        """Values stay text until someone looks, which also keeps large integers exact."""
        number = self._known.setdefault(encode(value), len(self._values))
        if number == len(self._values):
            self._values.append(json.dumps(self._scrubber.value(value), ensure_ascii=False, separators=(",", ":")))
        return number
