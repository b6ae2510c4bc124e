"""Embed a text as its words, so that texts which share words are near each other."""

import math
import re
import struct
from collections import Counter
from hashlib import shake_128
from typing import Any

from _looptape_server.wire.json_values import encode

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Chinese and Japanese have no spaces, so each character counts as a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_PLACES = 16
"""How many dimensions each word adds to. With several, two words seldom collide in all."""
_NOISE = 0.1
"""The weight of the exact input, beside 1 for a word. It tells apart texts that have the same words, or none."""


def unit_vector(given: Any, size: int) -> bytes:
    """Return the vector of a text or a list of tokens, as packed float32."""
    noise = [n + 0.5 for n in struct.unpack(f"<{size}h", shake_128(encode(given)).digest(2 * size))]
    scale = _NOISE * math.sqrt(_PLACES) / math.hypot(*noise)
    numbers = [n * scale for n in noise]
    for word, count in Counter(_words(given)).items():
        weight = math.sqrt(count)
        for drawn in struct.unpack(f"<{_PLACES}i", shake_128(encode(word)).digest(4 * _PLACES)):
            numbers[drawn % size] += math.copysign(weight, drawn)
    length = math.hypot(*numbers)
    return struct.pack(f"<{size}f", *[n / length for n in numbers])


def _words(given: Any) -> list[str]:
    if isinstance(given, list):
        return [str(token) for token in given]
    return _WORD.findall(str(given).casefold())
