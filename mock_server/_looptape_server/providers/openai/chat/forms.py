"""The other forms that a stream of chunks takes, on Azure and on compatible servers."""

from collections import defaultdict
from collections.abc import Callable
from itertools import zip_longest

from _looptape_server.wire import forms
from _looptape_server.wire.events import Event, expand
from _looptape_server.wire.json_values import JsonObject, as_object, objects, replaced

_CHOICE = ("choices", 0)
_DELTA = (*_CHOICE, "delta")


def _whole_calls(events: list[Event]) -> list[Event]:
    """Send each tool call in the chunk that opens it."""
    result: list[Event] = []
    opened: dict[int, JsonObject] = {}
    for event in expand(events):
        piece = _call_piece(event)
        if "name" in as_object(piece.get("function")) and piece["index"] not in opened:
            opened[piece["index"]] = piece["function"]
        elif "function" in piece:
            opened[piece["index"]]["arguments"] += piece["function"]["arguments"]
            continue
        elif _choice(event).get("finish_reason"):
            opened.clear()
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


def _each_piece(change: Callable[[JsonObject, JsonObject], JsonObject]) -> forms.Form:
    """Return the form that changes each piece of a tool call, given that and the piece which opened the call."""

    def form(events: list[Event]) -> list[Event]:
        result = []
        opened: dict[int, JsonObject] = {}
        for event in expand(events):
            if "function" in (piece := _call_piece(event)):
                opening = opened.setdefault(piece["index"], piece)
                event = replaced(event, (*_DELTA, "tool_calls", 0), change(piece, opening))
            result.append(event)
        return result

    return form


def _repeat_name(piece: JsonObject, opening: JsonObject) -> JsonObject:
    return {**opening, "function": {**opening["function"], **piece["function"]}}


def _blank_name(piece: JsonObject, opening: JsonObject) -> JsonObject:
    return {"id": "", "type": "function", **piece, "function": {"name": "", **piece["function"]}}


def _same_index(events: list[Event]) -> list[Event]:
    """Send each call whole, and all of them with the index 0."""
    return _each_piece(lambda piece, opening: {**piece, "index": 0})(_whole_calls(events))


def _no_call_ids(events: list[Event]) -> list[Event]:
    return _each_piece(lambda piece, opening: {**piece, "id": ""} if "id" in piece else piece)(events)


def _calls_in_one_chunk(events: list[Event]) -> list[Event]:
    """Send all the calls of a choice whole, in one chunk."""
    result: list[Event] = []
    for event in _whole_calls(events):
        if (piece := _call_piece(event)) and "tool_calls" in _delta(result[-1]):
            _delta(result[-1])["tool_calls"].append(piece)
        else:
            result.append(event)
    return result


def _early_call(events: list[Event]) -> list[Event]:
    """Open the first call in the chunk that gives the role, if no text comes between."""
    first, second, *rest = expand(events)
    if not _call_piece(second):
        return events
    return [replaced(first, _DELTA, {**_delta(first), **_delta(second)}), *rest]


def _early_finish(events: list[Event]) -> list[Event]:
    """Give the finish reason in the chunk that has the last of the content."""
    result: list[Event] = []
    for event in expand(events):
        if _choice(event).get("finish_reason") and _delta(result[-1]):
            event = replaced(event, _DELTA, _delta(result.pop()))
        result.append(event)
    return result


def _finish_twice(events: list[Event]) -> list[Event]:
    """Give the finish reason again in a last chunk, which has the usage if the stream does."""
    *chunks, done = events
    finish = next((_choice(chunk) for chunk in reversed(chunks) if _choice(chunk).get("finish_reason")), None)
    if finish is None:
        return events
    last = chunks[-1] if _choice(chunks[-1]) else chunks.pop()
    return [*chunks, {**as_object(last), "choices": [{**finish, "delta": {}}]}, done]


def _empty_fields(events: list[Event]) -> list[Event]:
    """Give every delta both text and a list of calls, empty where it has none."""
    result = []
    for event in events:
        if _choice(event):
            delta = _delta(event)
            event = replaced(event, _DELTA, {"tool_calls": [], **delta, "content": delta.get("content") or ""})
        result.append(event)
    return result


def _usage_repeated(events: list[Event]) -> list[Event]:
    """Put the usage so far in every chunk, if the stream has usage."""
    usage = next((chunk["usage"] for chunk in objects(events) if chunk.get("usage")), None)
    if usage is None:
        return events
    prompt = usage["prompt_tokens"]
    so_far = {"prompt_tokens": prompt, "completion_tokens": 0, "total_tokens": prompt}
    return [{**event, "usage": event.get("usage") or so_far} if isinstance(event, dict) else event for event in events]


def _empty_first_chunk(events: list[Event]) -> list[Event]:
    """Open with a chunk that has no choices."""
    return [{**as_object(events[0]), "choices": []}, *events]


def _choice(event: Event) -> JsonObject:
    return next(iter(objects(as_object(event).get("choices"))), {})


def _delta(event: Event) -> JsonObject:
    return as_object(_choice(event).get("delta"))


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
    "repeated-names": _each_piece(_repeat_name),
    "blank-names": _each_piece(_blank_name),
    "no-call-ids": _no_call_ids,
    "calls-in-one-chunk": _calls_in_one_chunk,
    "same-index": _same_index,
    "early-call": _early_call,
    "early-finish": _early_finish,
    "finish-twice": _finish_twice,
    "empty-fields": _empty_fields,
    "usage-repeated": _usage_repeated,
    "empty-first-chunk": _empty_first_chunk,
    "keep-alives": forms.keep_alives(forms.COMMENT),
}
