"""Store a stream without repeating what its response says.

In a packed event, `{"$": PATH}` stands for the value at that path in the response. With `"cuts"`, a list of offsets,
it stands for slices of that value's text, and the event is repeated once for each slice. With `"but"`, it stands for
that object with some keys changed, and those in `"less"` left out. A `sequence_number` of `"$"` is the event's
position.
"""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Any

from _looptape_server.wire.events import Event, channels
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_text,
    at_path,
    canonical,
    replaced,
    walk,
    without,
)

_WORTH_A_REFERENCE = 24
_TEXT_KEYS = ("text", "thinking", "delta", "content", "refusal")
_MAX_EVENTS = 1_000_000


def pack(events: list[Event], response: JsonObject) -> list[Any] | None:
    """Replace what events repeat of the response with references. None if `unpack` would not undo that exactly."""
    slices = _slices(events, response)
    packed: list[Any] = []
    run: tuple[Any, list[int]] | None = None  # The shape and the cuts of consecutive deltas that pack as one event.
    for number, event in enumerate(events):
        if isinstance(event, dict) and event.get("sequence_number") == number:
            event = {**event, "sequence_number": "$"}
        if number not in slices:
            packed.append(event)
            run = None
            continue
        place, source, start, end = slices[number]
        shape = replaced(event, place, list(source))
        if run and run[0] == shape and run[1][-1] == start:
            run[1].append(end)
        else:
            run = shape, [start, end]
            packed.append(replaced(event, place, {"$": list(source), "cuts": run[1]}))
    referrer = _Referrer(response)
    packed = [event if isinstance(event, str) else referrer.refer(event) for event in packed]
    with suppress(ValueError):
        if canonical(unpack(packed, response)) == canonical(events):
            return packed
    return None


def unpack(packed: list[Any], response: JsonObject) -> list[Event]:
    """Return the events that were packed. Raises ValueError if they do not fit the response."""
    events: list[Event] = []
    try:
        for event in packed:
            if isinstance(event, str):
                events.append(event)
                continue
            for expanded in _expand(event, response):
                if expanded.get("sequence_number") == "$":
                    expanded = {**expanded, "sequence_number": len(events)}
                events.append(expanded)
            if len(events) > _MAX_EVENTS:
                raise ValueError("too many events")
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"a packed event does not fit the response: {error!r}") from None
    return events


def _expand(packed: Any, response: JsonObject) -> list[Any]:
    """Return the events that one packed event stands for: one for each slice if it has `cuts`, and otherwise one."""
    runs: list[tuple[JsonPath, list[str]]] = []
    event = _resolve(packed, (), response, runs)
    if not runs:
        return [event]
    place, pieces = runs[0]
    return [replaced(event, place, piece) for piece in pieces]


def _text_form(value: Any) -> str:
    """Return the text that a stream slices to send this value."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _slices(events: list[Event], response: JsonObject) -> dict[int, tuple[JsonPath, JsonPath, int, int]]:
    """Find the deltas that are slices of a text in the response.

    Returns, by the number of the event: the delta's path in it, the text's path in the response, and the two offsets.
    """
    texts = {_text_form(value): path for path, value in walk(response) if path[-1:] == ("input",) or type(value) is str}
    slices: dict[int, tuple[JsonPath, JsonPath, int, int]] = {}
    for pieces in channels(events):
        whole = "".join(text for _, _, text in pieces)
        if not whole or whole not in texts:
            continue
        start = 0
        for number, place, text in pieces:
            slices.setdefault(number, (place, texts[whole], start, start + len(text)))
            start += len(text)
    return slices


class _Referrer:
    """Replaces values that are also in the response with references to them."""

    def __init__(self, response: JsonObject) -> None:
        places = list(walk(response))[::-1]  # so that the first place of a value wins
        self._values = {canonical(value): path for path, value in places}
        self._by_id = {
            value["id"]: (path, value) for path, value in places if type(value) is dict and as_text(value.get("id"))
        }

    def refer(self, value: Any, key: str = "") -> Any:
        """Return a value with references wherever they are worthwhile. `key` is its key in its parent."""
        if isinstance(value, dict) and "cuts" in value:
            return value
        encoded = canonical(value)
        if encoded in self._values and (len(encoded) >= _WORTH_A_REFERENCE or (key in _TEXT_KEYS and value)):
            return {"$": list(self._values[encoded])}
        if isinstance(value, list):
            return [self.refer(member) for member in value]
        if not isinstance(value, dict):
            return value
        in_full = {key: self.refer(member, key) for key, member in value.items()}
        if as_text(value.get("id")) not in self._by_id:
            return in_full
        path, final = self._by_id[value["id"]]  # the same thing, at an earlier stage
        changed = {key: one for key, one in in_full.items() if key not in final or value[key] != final[key]}
        less = [key for key in final if key not in value]
        derived = {"$": list(path), "but": changed}
        if less:
            derived["less"] = less
        return min(in_full, derived, key=lambda form: len(canonical(form)))


def _resolve(value: Any, place: JsonPath, response: JsonObject, runs: list[tuple[JsonPath, list[str]]]) -> Any:
    """Replace references with their targets. For one with `cuts`, also add its path and its slices to `runs`."""
    if isinstance(value, list):
        return [_resolve(member, (*place, n), response, runs) for n, member in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: _resolve(member, (*place, key), response, runs) for key, member in value.items()}
    target = at_path(response, value["$"])
    if "cuts" in value:
        text = _text_form(target)
        if value["cuts"] != sorted(value["cuts"]):
            raise ValueError("cuts must rise")
        runs.append((place, [text[start:end] for start, end in pairwise(value["cuts"])]))
    if "but" not in value:
        return target
    return {**without(target, *value.get("less", ())), **_resolve(value["but"], place, response, runs)}
