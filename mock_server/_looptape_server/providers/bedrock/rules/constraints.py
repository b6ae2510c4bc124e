"""Check a value against a shape of Bedrock's service model."""

import re
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from _looptape_server.checks.rules import Finding, Findings
from _looptape_server.model.wording import clip
from _looptape_server.providers.bedrock.rules.places import as_member, dotted
from _looptape_server.providers.bedrock.service_model import SHAPES, Shape
from _looptape_server.wire.json_values import JsonObject, JsonPath

_NOT_ENFORCED = ("VideoFormat",)
"""Bedrock has been recorded to accept `video/mp4`, so these only warn."""


def check(name: str, at: JsonPath, value: Any, skip: Collection[str] = ()) -> Findings:
    """Yield what breaks the named shape in a value, at any depth, leaving out the shapes in `skip`."""
    if name in skip:
        return
    shape = SHAPES[name]
    if demand := _unmet_demand(shape, value):
        yield replace(_violation(at, demand, value), doubtful=name in _NOT_ENFORCED)
    if type(value) is list and shape.member:
        for index, item in enumerate(value):
            yield from check(shape.member, (*at, index), item, skip)
    elif type(value) is dict and shape.key:
        for key, item in value.items():
            yield from check(shape.key, at, key, skip)
            yield from check(shape.value, (*at, key), item, skip)
    elif type(value) is dict and shape.members:
        yield from _check_members(name, at, value, skip)


def _check_members(name: str, at: JsonPath, value: JsonObject, skip: Collection[str]) -> Findings:
    shape = SHAPES[name]
    given = [key for key in value if key in shape.members and value[key] is not None]
    for key in shape.required:
        if key not in given and shape.members[key] not in skip:
            yield _violation((*at, key), "not be null", None)
    # A lone key that is not known may be newer than the table.
    if shape.union and len(given) != 1 and len(value) != 1:
        keys = ", ".join(shape.members)
        yield Finding(at, f"{name} object at {dotted(at)} must set one of the following keys: {keys}.")
    for key in given:
        yield from check(shape.members[key], (*at, key), value[key], skip)


def _unmet_demand(shape: Shape, value: Any) -> str:
    """Return the first constraint that a value breaks, in Bedrock's words. Empty if there is none."""
    if shape.enum and value not in shape.enum:
        return f"satisfy enum value set: [{', '.join(shape.enum)}]"
    if shape.pattern and type(value) is str and not re.fullmatch(shape.pattern, value):
        return f"satisfy regular expression pattern: {shape.pattern}"
    measure, size = ("length", len(value)) if isinstance(value, str | list | dict) else ("value", value)
    if size is None:
        return ""
    if shape.min is not None and size < shape.min:
        return f"have {measure} greater than or equal to {shape.min}"
    if shape.max is not None and size > shape.max:
        return f"have {measure} less than or equal to {shape.max}"
    return ""


def _violation(at: JsonPath, demand: str, value: Any) -> Finding:
    """Return the finding for a constraint. Bedrock does not echo the content of a message."""
    is_echoed = isinstance(value, str | int | float) and ("content" not in at or "enum" in demand)
    echo = f"'{clip(str(value))}' " if is_echoed else ""
    failure = f"Value {echo}at '{as_member(at)}' failed to satisfy constraint: Member must {demand}"
    return Finding(at, f"1 validation error detected: {failure}")
