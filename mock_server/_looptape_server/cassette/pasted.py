"""Read a block that is written in a provider's own form, as its docs show it."""

from collections.abc import Mapping
from typing import Any

from _looptape_server.model.conversation import Part
from _looptape_server.wire.json_values import JsonObject, as_text, without

_UNTYPED_CALLS = ("functionCall", "toolUse")


def is_block(keys: Mapping[str, Any]) -> bool:
    return any(key in keys for key in ("type", *_UNTYPED_CALLS))


def read_block(block: JsonObject) -> Part:
    """Return text, thinking or a call as such, so that every API can say it. Any other block stays as it is.

    The part's `raw` has the block's other keys, such as its citations, which its own API sends too.
    """
    match block:
        case {"type": "text" | "output_text", "text": str(text)}:
            return Part("text", text, without(block, "text"))
        case {"type": "message", "content": [{"type": "output_text", "text": str(text)}]}:
            return Part("text", text, block)
        case {"type": "thinking", "thinking": str(text)}:
            return Part("thinking", text, without(block, "thinking"))
        case {"type": "model_output", "content": [{"type": "text", "text": str(text)}]}:
            return Part("text", text)
        case {"type": "thought", "summary": [{"type": "text", "text": str(text)}]}:
            return Part("thinking", text)
        case {"type": "function_call", "name": str(name), "arguments": dict(given)} if "call_id" not in block:
            return _call(name, given, block.get("id"), {})
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            return _call(name, given, block.get("id"), without(block, "name", "input", "id"))
        case {"type": "function_call", "name": str(name), "arguments": str() | dict() as given}:
            return _call(name, given, block.get("call_id"), without(block, "name", "arguments", "call_id"))
        case {"type": "function", "function": {"name": str(name), "arguments": str() | dict() as given}}:
            return _call(name, given, block.get("id"), {})
        case {"functionCall": {"name": str(name), **rest}} if isinstance(rest.get("args", {}), dict):
            return _call(name, rest.get("args", {}), rest.get("id"), {})
        case {"toolUse": {"name": str(name), "input": dict(given), **rest}}:
            return _call(name, given, rest.get("toolUseId"), {})
    return Part("other", raw=block)


def _call(name: str, given: Any, call_id: Any, other_keys: JsonObject) -> Part:
    return Part("tool_use", given, other_keys, id=as_text(call_id), name=name)
