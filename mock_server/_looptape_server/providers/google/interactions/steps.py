"""Steps, which make up both the input of an interaction and its output."""

from itertools import dropwhile
from typing import Any

from _looptape_server.model.blocks import Block, plain_block
from _looptape_server.providers.google.normalize import plain_signature
from _looptape_server.providers.normalize import drop_noise, normalize_content
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, objects

MEDIA = ("image", "audio", "video", "document")
CONTENT = ("text", *MEDIA)
"""The types of the blocks inside a step."""

_BUILT_IN_TOOLS = ("google_search", "google_maps", "url_context", "code_execution", "file_search", "mcp_server_tool")
BUILT_IN_STEPS = tuple(f"{tool}_{side}" for tool in _BUILT_IN_TOOLS for side in ("call", "result"))

_FROM_CLIENT = ("user_input", "system_input", "function_result")


def input_steps(body: JsonObject) -> list[Any]:
    """Return a request's own steps. A string, a block or a list of blocks is one step of the user's."""
    given = body.get("input")
    if given and isinstance(given, str):
        given = {"type": "text", "text": given}
    items = [given] if isinstance(given, dict) else as_list(given)
    if items and all(as_object(item).get("type") in CONTENT for item in items):
        return [{"type": "user_input", "content": items}]
    return items


def output(response: JsonObject) -> list[JsonObject]:
    """Return the model's steps. An interaction that is fetched may have its input before them."""
    return list(dropwhile(lambda step: step.get("type") in _FROM_CLIENT, objects(response.get("steps"))))


def describe(block: JsonObject) -> Block:
    if block.get("type") not in MEDIA:
        return plain_block(block)
    media_type, data, link = (as_text(block.get(key)) for key in ("mime_type", "data", "uri"))
    return Block(block["type"], media_type, data=data, source=link)


def normalize(step: Any) -> Any:
    """Return a step without the differences that mean nothing, so that it can be compared."""
    if not isinstance(step, dict):
        return step
    plain = drop_noise(step)
    for key in ("signature", "summary", "content", "is_error"):
        if not plain.get(key):
            plain.pop(key, None)
    for key in plain.keys() & {"content", "summary", "result"}:
        plain[key] = normalize_content(plain[key])
    if isinstance(plain.get("signature"), str):
        plain["signature"] = plain_signature(plain["signature"])
    return plain
