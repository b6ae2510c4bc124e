"""The other forms that a stream of chunks takes, on Azure and on compatible servers."""

from collections import defaultdict
from itertools import zip_longest

from looptape.mock_server.wire import forms
from looptape.mock_server.wire.events import Event, expand
from looptape.mock_server.wire.json_values import JsonObject, as_object, objects


def _whole_calls(events: list[Event]) -> list[Event]:
    """Send each tool call in the chunk that opens it."""
    result: list[Event] = []
    opened: JsonObject = {}
    for event in expand(events):
        piece = _call_piece(event)
        if "id" in piece:
            opened = as_object(piece.get("function"))
        elif "function" in piece:
            opened["arguments"] += piece["function"]["arguments"]
            continue
        result.append(event)
    return result


def _interleaved(events: list[Event]) -> list[Event]:
    """Send the pieces of a choice's tool calls in turns."""
    result: list[Event] = []
    calls: defaultdict[int, list[Event]] = defaultdict(list)
    for event in expand(events):
        if piece := _call_piece(event):
            calls[piece["index"]].append(event)
            continue
        result += [one for turn in zip_longest(*calls.values()) for one in turn if one]
        result.append(event)
        calls.clear()
    return result


def _usage_repeated(events: list[Event]) -> list[Event]:
    """Put the usage so far in every chunk, if the stream has usage."""
    usage = next((chunk["usage"] for chunk in objects(events) if chunk.get("usage")), None)
    if usage is None:
        return events
    prompt = usage["prompt_tokens"]
    so_far = {"prompt_tokens": prompt, "completion_tokens": 0, "total_tokens": prompt}
    return [{**event, "usage": event["usage"] or so_far} if isinstance(event, dict) else event for event in events]


def _empty_first_chunk(events: list[Event]) -> list[Event]:
    """Open with a chunk that has no choices."""
    return [{**as_object(events[0]), "choices": []}, *events]


def _call_piece(event: Event) -> JsonObject:
    """Return the piece of a tool call that an event holds. Empty if it holds none."""
    match event:
        case {"choices": [{"delta": {"tool_calls": [dict(piece)]}}]}:
            return piece
    return {}


FORMS: dict[str, forms.Form] = {
    "one-delta": forms.one_delta,
    "tiny-deltas": forms.tiny_deltas,
    "whole-calls": _whole_calls,
    "interleaved": _interleaved,
    "usage-repeated": _usage_repeated,
    "empty-first-chunk": _empty_first_chunk,
    "keep-alives": forms.keep_alives(forms.COMMENT),
}
