"""Verdicts by JSON Schema. jsonschema is slow, so it is imported on need and its verdicts are cached."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from _looptape_server.wire.json_values import JsonObject, as_list, as_object, decode, encode, show_path

SchemaPath = tuple[str, ...]

_SAYS_ITS_TYPE = ("type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const")


def subschemas(schema: Any, path: SchemaPath = ()) -> Iterator[tuple[SchemaPath, JsonObject]]:
    """Yield a schema and each one inside it, with its path."""
    if type(schema) is not dict:
        return
    yield path, schema
    for keyword in ("properties", "$defs", "definitions"):
        for name, inner in as_object(schema.get(keyword)).items():
            yield from subschemas(inner, (*path, keyword, name))
    for keyword in ("anyOf", "oneOf", "allOf"):
        for n, inner in enumerate(as_list(schema.get(keyword))):
            yield from subschemas(inner, (*path, keyword, str(n)))
    yield from subschemas(schema.get("items"), (*path, "items"))


def is_untyped(schema: JsonObject) -> bool:
    """True if a schema names no type, and has no reference, union or list of values in its place."""
    return schema.keys().isdisjoint(_SAYS_ITS_TYPE)


def schema_fault(schema: Any) -> str | None:
    """Say how a schema breaks the 2020-12 metaschema. None if it does not."""
    return _schema_fault(encode(schema))


def input_fault(schema: Any, value: Any) -> str | None:
    """Say how a value breaks a schema. None if it does not, or if the schema cannot be applied."""
    return _input_fault(encode(schema), encode(value))


@lru_cache(maxsize=512)
def _schema_fault(schema: bytes) -> str | None:
    from jsonschema import Draft202012Validator as Validator

    return _describe_first(Validator(Validator.META_SCHEMA).iter_errors(decode(schema)))


@lru_cache(maxsize=512)
def _input_fault(schema: bytes, value: bytes) -> str | None:
    from jsonschema import Draft202012Validator as Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    if _schema_fault(schema):
        return None
    try:  # With an empty registry, a `$ref` to a URL is never fetched.
        return _describe_first(Validator(decode(schema), registry=Registry()).iter_errors(decode(value)))
    except (Unresolvable, RecursionError, ValueError, ArithmeticError, re.error):
        return None


def _describe_first(errors: Iterator[Any]) -> str | None:
    error = next(errors, None)
    if error is None:
        return None
    place = show_path(tuple(error.absolute_path))
    return f"{place}: {error.message}" if place else str(error.message)
