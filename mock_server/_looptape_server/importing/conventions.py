"""Read a call's messages from a span's attributes, under each convention that names them.

OpenTelemetry's GenAI conventions hold a list of messages as JSON in one attribute. Their older form and OpenInference
have an attribute for each field, with the message's index in its name.
"""

import re
from collections import defaultdict
from typing import Any

from msgspec import Struct

from _looptape_server.importing.files import parse_nested
from _looptape_server.importing.messages import read_items
from _looptape_server.importing.otlp import Span
from _looptape_server.importing.transcript import Message
from _looptape_server.model.conversation import Part
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, objects

_HIDDEN = "__REDACTED__"
"""What OpenInference writes in place of content that it is told to hide."""
_ROLES = {"model": "assistant", "ai": "assistant", "thinking": "assistant", "human": "user"}
_THINKING = ("reasoning", "thinking")
_BLOCK_TYPES = ("text", "input_text", "output_text", "thinking", "tool_use", "tool_result", "image", "image_url")
_INDEXED = re.compile(r"(?P<index>[0-9]{1,9})\.(?P<field>.+)")


class Content(Struct, frozen=True):
    """The messages of one call. A side that was not captured is empty."""

    sent: list[Message]
    received: list[Message]
    is_cut: bool = False
    """Whether the reply is there, as JSON that does not parse."""


def read_content(span: Span) -> Content:
    """Read a span's messages under whichever convention has its reply."""
    attributes = span.attributes
    sent = parse_nested(attributes.get("gen_ai.input.messages"))
    received = parse_nested(attributes.get("gen_ai.output.messages"))
    first_choice = _through_first_ending(objects(received))
    if first_choice and not _is_withheld(first_choice):
        return Content(_genai_messages(objects(sent), "user"), _genai_messages(first_choice, "assistant"))
    for inputs, outputs in ("llm.input_messages", "llm.output_messages"), ("gen_ai.prompt", "gen_ai.completion"):
        replies = _through_first_ending(_indexed(attributes, outputs))
        received = [_flat_message(fields, is_reply=True) for fields in replies]
        if any(message.parts for message in received):
            return Content([_flat_message(fields, is_reply=False) for fields in _indexed(attributes, inputs)], received)
    output = span.text("gen_ai.output.messages")
    return Content([], [], is_cut=bool(output) and parse_nested(output) is None)


def finish_reason(span: Span) -> str:
    """Return why a span's reply ended, where that stands beside its messages."""
    reasons = as_list(span.attributes.get("gen_ai.response.finish_reasons"))
    return span.text("llm.finish_reason") or as_text(next(iter(reasons), ""))


def offered_tools(span: Span) -> set[str]:
    """Return the names of the tools that a call offered. Empty if the span does not name them all."""
    definitions = objects(parse_nested(span.attributes.get("gen_ai.tool.definitions")))
    definitions += _indexed(span.attributes, "llm.request.functions")
    for fields in _indexed(span.attributes, "llm.tools"):
        definitions.append(as_object(parse_nested(fields.get("tool.json_schema"))))
    names = {as_text(as_object(tool.get("function", tool)).get("name")) for tool in definitions}
    return set() if "" in names else names


def _through_first_ending(messages: list[JsonObject]) -> list[JsonObject]:
    """Return the messages of the first choice. The next begins after one that has said something and ended."""
    for index, message in enumerate(messages):
        if message.get("finish_reason") and message.get("role") != "thinking":
            return messages[: index + 1]
    return messages


def _role(given: Any, default: str) -> str:
    role = as_text(given).lower() or default
    return _ROLES.get(role, role)


def _is_withheld(messages: list[JsonObject]) -> bool:
    """True if messages have only the outline of their parts, as pydantic-ai writes them with capture off."""
    parts = [part for message in messages for part in objects(message.get("parts"))]
    if not parts:
        return not any("parts" in message for message in messages)
    return all(part.keys() <= {"type", "id", "name"} for part in parts)


def _genai_messages(messages: list[JsonObject], default_role: str) -> list[Message]:
    read = []
    for message in messages:
        parts = [_genai_part(part) for part in objects(message.get("parts"))]
        read.append(Message(_role(message.get("role"), default_role), parts, as_text(message.get("finish_reason"))))
    return read


def _genai_part(part: JsonObject) -> Part:
    kind = as_text(part.get("type"))
    id = as_text(part.get("id"))
    if kind == "text":
        return Part("text", part.get("content"))
    if kind == "refusal":
        return Part("refusal", part.get("content"))
    if kind in _THINKING:
        return Part("thinking", _blocks_in(part.get("content"), ("summary_text",)) or part.get("content"))
    if part.get("builtin"):  # The provider ran this tool itself.
        return Part("other", name=f"server_{kind}")
    if kind == "tool_call":
        return Part("tool_use", part.get("arguments"), id=id, name=as_text(part.get("name")))
    if kind == "tool_call_response":
        return Part("tool_result", part.get("response", part.get("result")), id=id)
    return Part("other", name=as_text(part.get("modality")) or kind)


def _indexed(attributes: JsonObject, prefix: str) -> list[JsonObject]:
    """Gather the attributes `PREFIX.N.FIELD` into the fields of each N, in order."""
    members: defaultdict[int, JsonObject] = defaultdict(dict)
    start = f"{prefix}."
    for key, value in attributes.items():
        if key.startswith(start) and value != _HIDDEN and (found := _INDEXED.fullmatch(key, len(start))):
            members[int(found["index"])][found["field"].removeprefix("message.")] = value
    return [members[index] for index in sorted(members)]


def _flat_message(fields: JsonObject, *, is_reply: bool) -> Message:
    """Read a message from indexed attributes. The two conventions differ only in the names of a few fields."""
    role = _role(fields.get("role"), "assistant" if is_reply else "user")
    content = fields.get("content")
    parts = []
    if role == "tool" or fields.get("tool_call_id"):
        value = content or "\n".join(_flat_part(one).text for one in _indexed(fields, "contents"))
        return Message("tool", [Part("tool_result", value, id=as_text(fields.get("tool_call_id")))])
    if fields.get("role") == "thinking":
        parts.append(Part("thinking", content))
    elif not is_reply and (blocks := _blocks_in(content, _BLOCK_TYPES)):
        for message in read_items([{"role": role, "content": blocks}]):
            parts += message.parts
    elif content:
        parts.append(Part("text", content))
    for one in _indexed(fields, "contents"):
        is_call = one.get("message_content.type") == "tool_use"  # It stands in `tool_calls` too.
        part = _flat_part(one)
        if not is_call and (part.kind != "text" or (part.value and not content)):
            parts.append(part)
    if fields.get("refusal"):
        parts.append(Part("refusal", fields["refusal"]))
    if not any(part.kind == "tool_use" for part in parts):
        parts += [_flat_call(call) for call in _indexed(fields, "tool_calls")]
    return Message(role, parts, as_text(fields.get("finish_reason")))


def _flat_part(fields: JsonObject) -> Part:
    kind = as_text(fields.get("message_content.type")) or "text"
    if kind == "text":
        return Part("text", fields.get("message_content.text"))
    if kind in _THINKING:
        return Part("thinking", fields.get("message_content.text"))
    return Part("other", name=kind)


def _flat_call(given: JsonObject) -> Part:
    fields = {key.removeprefix("tool_call.").removeprefix("function."): value for key, value in given.items()}
    return Part("tool_use", fields.get("arguments"), id=as_text(fields.get("id")), name=as_text(fields.get("name")))


def _blocks_in(content: Any, types: tuple[str, ...]) -> list[JsonObject]:
    """Return the provider's own blocks, if content is a list of those as JSON text."""
    blocks = objects(parse_nested(content))
    if any(block.get("type") in types for block in blocks):
        return blocks
    return []
