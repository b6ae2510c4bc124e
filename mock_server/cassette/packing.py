"""Store a stream without repeating what its response says.

In a packed event, `{"$": PATH}` stands for the value at that path in the response. With `"cuts"`, a list of offsets,
it stands for slices of that value's text, and the event is repeated once for each slice. With `"but"`, it stands for
that object with some keys changed. A `sequence_number` of `"$"` is the event's position.
"""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from mock_server.cassette.deltas import channels
from mock_server.sse import Event
from mock_server.wire import Object, Path, at_path, canonical, replaced

_WORTH_A_REFERENCE = 24
_MAX_EVENTS = 1_000_000


def pack(events: list[Event], response: Object) -> list[Any] | None:
    """None if `unpack` would not give exactly these events back."""
    values = {canonical(value): path for path, value in reversed(list(_walk(response, ())))}
    slices = _slices(events, response)
    packed: list[Any] = []
    run: tuple[Any, list[int]] | None = None
    for number, event in enumerate(events):
        if isinstance(event, dict) and event.get("sequence_number") == number:
            event = {**event, "sequence_number": "$"}
        if number not in slices:
            packed.append(event if isinstance(event, str) else _refer(event, response, values))
            run = None
            continue
        place, source, start, end = slices[number]
        shape = replaced(event, place, list(source))
        if run and run[0] == shape and run[1][-1] == start:
            run[1].append(end)
        else:
            run = shape, [start, end]
            packed.append(replaced(event, place, {"$": list(source), "cuts": run[1]}))
    try:
        return packed if canonical(unpack(packed, response)) == canonical(events) else None
    except ValueError:
        return None


def unpack(packed: list[Any], response: Object) -> list[Event]:
    """Raises ValueError if the events do not fit the response."""
    events: list[Event] = []
    try:
        for event in packed:
            if isinstance(event, str):
                events.append(event)
                continue
            runs: list[tuple[Path, list[str]]] = []
            whole = _resolve(event, (), response, runs)
            for one in [replaced(whole, runs[0][0], piece) for piece in runs[0][1]] if runs else [whole]:
                events.append({**one, "sequence_number": len(events)} if one.get("sequence_number") == "$" else one)
            if len(events) > _MAX_EVENTS:
                raise ValueError("too many events")
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"a packed event does not fit the response: {error!r}") from None
    return events


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    yield path, value
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        yield from _walk(member, (*path, key))


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _slices(events: list[Event], response: Object) -> dict[int, tuple[Path, Path, int, int]]:
    """For each delta: its place in its event, the path of the text that it is from, and its offsets there."""
    texts = {
        _spelled(value): path for path, value in _walk(response, ()) if path[-1:] == ("input",) or type(value) is str
    }
    slices: dict[int, tuple[Path, Path, int, int]] = {}
    for pieces in channels(events):
        whole, start = "".join(text for _, _, text in pieces), 0
        for number, place, text in pieces if whole and whole in texts else ():
            slices.setdefault(number, (place, texts[whole], start, start + len(text)))
            start += len(text)
    return slices


def _refer(value: Any, response: Object, values: dict[bytes, Path]) -> Any:
    encoded = canonical(value)
    if len(encoded) < _WORTH_A_REFERENCE:
        return value
    if encoded in values:
        return {"$": list(values[encoded])}
    if isinstance(value, list):
        return [_refer(member, response, values) for member in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == response.keys() and value.get("id") == response.get("id"):  # the response, at an earlier stage
        changed = {key: member for key, member in value.items() if canonical(member) != canonical(response[key])}
        return {"$": [], "but": {key: _refer(member, response, values) for key, member in changed.items()}}
    return {key: _refer(member, response, values) for key, member in value.items()}


def _resolve(value: Any, place: Path, response: Object, runs: list[tuple[Path, list[str]]]) -> Any:
    if isinstance(value, list):
        return [_resolve(member, (*place, n), response, runs) for n, member in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: _resolve(member, (*place, key), response, runs) for key, member in value.items()}
    target = at_path(response, value["$"])
    if "cuts" in value:
        text = _spelled(target)
        if value["cuts"] != sorted(value["cuts"]):
            raise ValueError("cuts must rise")
        runs.append((place, [text[start:end] for start, end in pairwise(value["cuts"])]))
    return {**target, **_resolve(value["but"], place, response, runs)} if "but" in value else target
