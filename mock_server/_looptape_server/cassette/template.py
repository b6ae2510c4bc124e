"""Split a provider's response into readable keys and a template, and put the two together again.

The template is the response with an empty value in each slot: each place that holds text, a tool's name, and so on.
"""

import zlib
from itertools import groupby
from typing import Any

import msgspec

from _looptape_server.cassette.replies import PART_KEYS, STOP_REASONS
from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import Reply, Usage
from _looptape_server.providers.interface import Api, Slot
from _looptape_server.wire.json_values import JsonObject, canonical, copy, decode_or, dumps


def checksum(response: Any) -> str:
    """Return a short digest of a response, which shows later whether it has been edited."""
    return f"{zlib.crc32(canonical(response)):08x}"


def split(api: Api, response: JsonObject) -> tuple[JsonObject, JsonObject]:
    """Return the readable keys of a reply, and the template that they fill."""
    template = copy(response)
    parts = []
    for slot in list(api.slots(template)):
        taken = {name: holder[key] for name, (holder, key) in slot.fields.items()}
        part = Part(slot.kind, **{"name": slot.name, **taken})
        if isinstance(part.value, list):  # A cassette gives an input as a mapping.
            part.value = {slot.fields["value"][1]: part.value}
        for holder, key in slot.fields.values():
            holder[key] = type(holder[key])()  # the empty value of its type
        if slot.kind == "tool_use" and isinstance(part.value, str) and isinstance(part.input, dict):
            if dumps(part.input) != part.value:  # keep the provider's own spacing
                holder, key = slot.fields["value"]
                holder[key] = part.value
            part.value = part.input
        parts.append(part)

    readable = _readable(parts)
    if (reason := api.stop_reason(response)) in STOP_REASONS and reason != Reply(tuple(parts)).ending:
        readable["stop_reason"] = reason
    if (usage := api.read_usage(response)) != Usage() and min(msgspec.structs.astuple(usage)) >= 0:
        readable["usage"] = msgspec.to_builtins(usage)
    return readable, template


def _readable(parts: list[Part]) -> JsonObject:
    """Return parts as the keys of a reply, or as a `content` list if keys would lose their order."""
    entries: list[JsonObject] = []
    for is_call, run in groupby(parts, lambda part: part.kind == "tool_use"):
        if is_call:
            calls = [_readable_call(call) for call in run]
            entries.append({"tool_use": calls if len(calls) > 1 else calls[0]})
        else:
            entries += [{part.kind: part.value} for part in run]
    keys = [key for entry in entries for key in entry]
    in_usual_order = keys == [key for key in PART_KEYS if key in keys]
    if not in_usual_order:
        return {"content": entries}
    return {key: value for entry in entries for key, value in entry.items()}


def _readable_call(call: Part) -> JsonObject:
    keys = {"name": call.name, "input": call.value}
    if call.id:
        keys["id"] = call.id
    return keys


def fill(api: Api, reply: Reply, template: JsonObject) -> JsonObject | None:
    """Return the response that a reply and its template make. None if the reply was edited and no longer fits."""
    response = copy(template)
    every_slot = list(api.slots(response))
    slots = every_slot
    if len(slots) > len(reply.parts):
        slots = [slot for slot in every_slot if not _holds_a_call(slot) and not _holds_a_text(slot)]
    if [slot.kind for slot in slots] != [part.kind for part in reply.parts]:
        return None
    for slot, part in zip(slots, reply.parts, strict=True):
        if not _fill_slot(slot, part):
            return None
    reason = api.stop_reason(response)
    if len(slots) < len(every_slot) and (reason, reply.ending) == ("tool_use", "end_turn"):
        reason = "end_turn"  # The readable keys know nothing of the calls that the template holds.
    if reason != reply.ending and (reason in STOP_REASONS or reply.stop_reason):
        return None
    usage = api.read_usage(response)
    if (edited := msgspec.structs.replace(usage, **reply.usage)) != usage:
        response[api.usage_key] = api.write_usage(edited)
    return dict(response)


def _holds_a_call(slot: Slot) -> bool:
    """True if the template has a whole call here. Older recordings gave readable keys to plain function calls only."""
    return any(holder[key] for name, (holder, key) in slot.fields.items() if name != "value")


def _holds_a_text(slot: Slot) -> bool:
    """True if the template has a text here. Older recordings gave no readable key to a chat's list of content."""
    holder, key = slot.fields["value"]
    return slot.kind == "text" and bool(holder[key])


def _fill_slot(slot: Slot, part: Part) -> bool:
    """Write a part into its slot. False if it does not fit."""
    if slot.name and slot.name != part.name:
        return False
    holder, key = slot.fields["value"]
    if isinstance(holder[key], list):
        if not isinstance(part.value, dict) or part.value.keys() != {key}:
            return False
        holder[key] = part.value[key]
    elif isinstance(holder[key], str) == isinstance(part.value, str):
        holder[key] = part.value
    elif isinstance(part.value, str):
        return False
    elif canonical(decode_or(holder[key], None)) != canonical(part.value):
        holder[key] = dumps(part.value)
    for name, value in (("id", part.id), ("name", part.name)):
        if name in slot.fields:
            holder, key = slot.fields[name]
            holder[key] = value
    return True
