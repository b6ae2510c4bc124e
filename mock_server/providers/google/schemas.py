"""The API's own kind of schema, which a function gives under `parameters`. It is a subset of OpenAPI's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from looptape.mock_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text


class Subschema(NamedTuple):
    """A schema inside a function's `parameters`. The API has two ways to name its place."""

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
    """Translate the types, properties and choices of a schema, so that a scripted input can be checked against it."""
    fields = as_object(schema)
    plain: JsonObject = {}
    kind = as_text(fields.get("type")).lower()
    if kind in ("string", "number", "integer", "boolean", "array", "object"):
        plain["type"] = [kind, "null"] if fields.get("nullable") else kind
    if plain.get("type") == "string" and "enum" in fields:
        plain["enum"] = fields["enum"]
    if "items" in fields:
        plain["items"] = as_json_schema(fields["items"])
    if "properties" in fields:
        plain["properties"] = {name: as_json_schema(inner) for name, inner in as_object(fields["properties"]).items()}
    if "required" in fields:
        plain["required"] = fields["required"]
    return plain
