"""The stock sentences of OpenAI's request validation."""

from typing import Any

from _looptape_server.checks.rules import Finding
from _looptape_server.wire.json_values import JsonPath, show_path

STRING_OR_PARTS = "one of a string or array of objects"
ARGUMENTS_AS_SERVED = "Pass `arguments` back as the JSON text that was served, and not parsed."

_KINDS: dict[type, str] = {
    dict: "an object",
    list: "an array",
    str: "a string",
    int: "an integer",
    float: "a decimal number",
    bool: "a boolean",
    type(None): "null",
}


def missing(at: JsonPath, hint: str = "") -> Finding:
    param = show_path(at)
    return Finding(at, f"Missing required parameter: '{param}'.", param, "missing_required_parameter", hint)


def unknown(at: JsonPath, hint: str, *, doubtful: bool = False) -> Finding:
    param = show_path(at)
    return Finding(at, f"Unknown parameter: '{param}'.", param, "unknown_parameter", hint, doubtful)


def wrong_type(at: JsonPath, expected: str, value: Any, hint: str = "") -> Finding:
    message = f"Invalid type for '{show_path(at)}': expected {expected}, but got {_KINDS[type(value)]} instead."
    return Finding(at, message, show_path(at), "invalid_type", hint)


def invalid(at: JsonPath, why: str, code: str) -> Finding:
    return Finding(at, f"Invalid '{show_path(at)}': {why}", show_path(at), code)


def too_long(at: JsonPath, text: str, limit: int) -> Finding:
    why = f"Expected a string with maximum length {limit}, but got a string with length {len(text)} instead."
    return invalid(at, f"string too long. {why}", "string_above_max_length")


def empty_array(at: JsonPath) -> Finding:
    why = "empty array. Expected an array with minimum length 1, but got an empty array instead."
    return invalid(at, why, "empty_array")


def empty_string(at: JsonPath) -> Finding:
    why = "empty string. Expected a string with minimum length 1, but got an empty string instead."
    return invalid(at, why, "empty_string")


def too_many(at: JsonPath, number: int, limit: int) -> Finding:
    why = f"Expected an array with maximum length {limit}, but got an array with length {number} instead."
    return invalid(at, f"array too long. {why}", "array_above_max_length")


def unsupported(at: JsonPath, instead: str = "", hint: str = "") -> Finding:
    param = show_path(at)
    message = f"Unsupported parameter: '{param}' is not supported with this model. {instead}"
    return Finding(at, message.rstrip(), param, "unsupported_parameter", hint or instead)


def unsupported_value(at: JsonPath, why: str, supported: tuple[str, ...]) -> Finding:
    message = f"Unsupported value: {why}. Supported values are: {_listed(supported)}."
    return Finding(at, message, show_path(at), "unsupported_value", f"Pass one of {', '.join(supported)}.")


def not_among(at: JsonPath, value: Any, supported: tuple[str, ...], hint: str = "") -> Finding:
    message = f"Invalid value: '{value}'. Supported values are: {_listed(supported)}."
    return Finding(at, message, show_path(at), "invalid_value", hint)


def _listed(values: tuple[str, ...]) -> str:
    *first, last = [f"'{value}'" for value in values]
    conjunction = ", and " if len(first) > 1 else " and "
    return f"{', '.join(first)}{conjunction}{last}" if first else last
