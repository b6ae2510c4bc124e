"""JSON Schema verdicts on tools. jsonschema is slow, so it is imported on need and its verdicts are cached."""

import re
from functools import lru_cache
from typing import Any

from looptape.mock_server.wire.json_values import decode, encode, show_path


def schema_fault(schema: Any) -> str | None:
    """How a schema breaks the 2020-12 metaschema, if it does."""
    return _schema_fault(encode(schema))


def input_fault(schema: Any, value: Any) -> str | None:
    """How a value breaks a schema. None also where the schema cannot be applied."""
    return _input_fault(encode(schema), encode(value))


@lru_cache(maxsize=512)
def _schema_fault(schema: bytes) -> str | None:
    from jsonschema import Draft202012Validator as Validator

    return _describe(Validator(Validator.META_SCHEMA).iter_errors(decode(schema)))


@lru_cache(maxsize=512)
def _input_fault(schema: bytes, value: bytes) -> str | None:
    from jsonschema import Draft202012Validator as Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    if _schema_fault(schema):
        return None
    try:  # With an empty registry, a `$ref` to a URL is never fetched.
        return _describe(Validator(decode(schema), registry=Registry()).iter_errors(decode(value)))
    except (Unresolvable, RecursionError, ValueError, ArithmeticError, re.error):
        return None


def _describe(errors: Any) -> str | None:
    error = next(errors, None)
    if error is None:
        return None
    place = show_path(tuple(error.absolute_path))
    return f"{place}: {error.message}" if place else str(error.message)
