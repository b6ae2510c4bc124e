"""The differences between a served turn and its echo that SDKs and frameworks make, and that mean nothing."""

from typing import Any

from _looptape_server.wire.json_values import JsonObject, canonical, decode_or

_ADDED_BY_SDKS = frozenset({"parsed", "parsed_arguments", "parsed_output"})
_MEANINGLESS_IF_EMPTY = frozenset({"annotations", "logprobs", "citations"})
_TEXT_TYPES = ("text", "input_text", "output_text")


def drop_noise(fields: JsonObject, *also: str) -> JsonObject:
    """Copy `fields`, dropping nulls, the keys that the SDKs add, and the keys in `also`.

    The values are left alone, since one may be a tool's input.
    """
    return {
        key: value
        for key, value in fields.items()
        if value is not None
        and key not in _ADDED_BY_SDKS
        and key not in also
        and (value or key not in _MEANINGLESS_IF_EMPTY)
    }


def normalize_content(content: Any) -> Any:
    """Drop the noise from each block of a list. A single plain text block becomes its string."""
    if not isinstance(content, list):
        return content
    blocks = [drop_noise(block) if isinstance(block, dict) else block for block in content]
    match blocks:
        case [{"type": kind, "text": str(text)} as block] if kind in _TEXT_TYPES and len(block) == 2:
            return text
    return blocks


def normalize_arguments(arguments: Any) -> Any:
    """Rewrite a call's JSON text with sorted keys and no spaces. Anything else is returned as it is."""
    if not isinstance(arguments, str):
        return arguments
    parsed = decode_or(arguments, None)
    return arguments if parsed is None else canonical(parsed).decode()
