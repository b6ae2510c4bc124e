"""Google's own form of a schema, which is a subset of OpenAPI's."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text

_SAME_IN_JSON_SCHEMA = (
    "title",
    "description",
    "default",
    "example",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "required",
)
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


class Subschema(NamedTuple):
    """A schema, or one inside it. The API has two ways to name its place."""

    fields: JsonObject
    at: JsonPath
    by_position: str
    by_name: str


def subschemas(schema: Any, at: JsonPath, by_position: str = "", by_name: str = "") -> Iterator[Subschema]:
    """Yield a schema and each one inside it."""
    if type(schema) is not dict:
        return
    yield Subschema(schema, at, by_position, by_name)
    for n, (name, inner) in enumerate(as_object(schema.get("properties")).items()):
        places = f"{by_position}.properties[{n}].value", f"{by_name}.properties[{name}]"
        yield from subschemas(inner, (*at, "properties", name), *places)
    yield from subschemas(schema.get("items"), (*at, "items"), f"{by_position}.items", f"{by_name}.items")
    for key in ("anyOf", "any_of"):
        for n, inner in enumerate(as_list(schema.get(key))):
            yield from subschemas(inner, (*at, key, n), f"{by_position}.any_of[{n}]", f"{by_name}.any_of[{n}]")


def as_json_schema(schema: Any) -> JsonObject:
    """Translate Google's form of a schema into JSON Schema."""
    fields = as_object(schema)
    plain = {key: fields[key] for key in _SAME_IN_JSON_SCHEMA if key in fields}
    for key in _COUNTS:  # These may come as text, as any 64-bit integer of Google's.
        if re.fullmatch(r"[0-9]{1,18}", count := str(fields.get(key))):
            plain[key] = int(count)
    if "anyOf" in fields:
        plain["anyOf"] = [as_json_schema(inner) for inner in as_list(fields["anyOf"])]
        plain["anyOf"] += [{"type": "null"}] if fields.get("nullable") else []
    kind = as_text(fields.get("type")).lower()
    if kind in ("string", "number", "integer", "boolean", "array", "object"):
        plain["type"] = [kind, "null"] if fields.get("nullable") else kind
    if plain.get("type") == "string" and "enum" in fields:
        plain["enum"] = fields["enum"]
    if "items" in fields:
        plain["items"] = as_json_schema(fields["items"])
    if "properties" in fields:
        plain["properties"] = {name: as_json_schema(inner) for name, inner in as_object(fields["properties"]).items()}
    return plain
