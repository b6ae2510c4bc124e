"""Other forms of a stream that mean the same. An API's capabilities say which it can take."""

import re
from collections.abc import Callable
from itertools import pairwise

from _looptape_server.wire.events import Event, Slices
from _looptape_server.wire.json_values import replaced, walk

Form = Callable[[list[Event]], list[Event]]
"""Rewrites the events of a whole stream, which may still hold `Slices`."""

SPLIT_BYTES = "split-bytes"
SSE_FORMS: dict[str, Callable[[bytes], bytes]] = {
    "no-spaces": lambda frame: re.sub(rb"(?m)^(event|data): ", rb"\1:", frame),
    "crlf": lambda frame: re.sub(rb"\r?\n", b"\r\n", frame),
}
"""Other spellings of a server-sent event, on any API that sends those."""
FORMS = (
    *("one-delta", "tiny-deltas", "whole-calls", "interleaved"),
    *("repeated-names", "blank-names", "no-call-ids", "calls-in-one-chunk", "same-index"),
    *("early-call", "early-finish", "finish-twice", "empty-fields"),
    *("usage-once", "usage-repeated", "empty-first-chunk", "unknown-event", "keep-alives", *SSE_FORMS, SPLIT_BYTES),
)
"""The values of a reply's `stream`, in the order in which they are applied."""

COMMENT = ": keep-alive"
_CONTINUATION_BYTES = range(0x80, 0xC0)


def one_delta(events: list[Event]) -> list[Event]:
    """Send each text in one piece."""
    return _slice_again(events, lambda text: [text])


def tiny_deltas(events: list[Event]) -> list[Event]:
    """Send each text a character at a time."""
    return _slice_again(events, list)


def _slice_again(events: list[Event], cut: Callable[[str], list[str]]) -> list[Event]:
    result = []
    for event in events:
        for path, value in list(walk(event)):
            if isinstance(value, Slices) and value.values and isinstance(value.values[0], str):
                event = replaced(event, path, Slices(cut("".join(map(str, value.values)))))
        result.append(event)
    return result


def keep_alives(keep_alive: Event) -> Form:
    """Return the form that has this event before each of the others."""
    return lambda events: [one for event in events for one in (keep_alive, event)]


def split_bytes(frames: list[bytes]) -> list[bytes]:
    """Cut each frame in its middle, before its last byte, and inside its first character of several bytes."""
    pieces = []
    for frame in frames:
        inside = next((at for at, byte in enumerate(frame) if byte in _CONTINUATION_BYTES), 0)
        cuts = sorted({0, inside, len(frame) // 2, len(frame) - 1, len(frame)})
        pieces += [frame[start:end] for start, end in pairwise(cuts)]
    return pieces
