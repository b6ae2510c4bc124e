"""Build a Messages response from a reply."""

from typing import Any

from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.wire.json_values import JsonObject, as_list, as_object, decode_or


def render(reply: Reply, context: RenderContext) -> JsonObject:
    ending, request = reply.ending, context.conversation.body
    refusal = next((part.text for part in reply.parts if part.kind == "refusal"), None)
    return {
        "model": context.conversation.model,
        "id": context.ids.letters("msg_01", 22),
        "type": "message",
        "role": "assistant",
        # The API sends no empty text block, and would refuse to take one back.
        "content": [_block(part, context.ids) for part in reply.parts if part.value != "" or part.kind != "text"],
        "stop_reason": ending,
        "stop_sequence": next(iter(as_list(request.get("stop_sequences"))), None)
        if ending == "stop_sequence"
        else None,
        "stop_details": {"type": "refusal", "category": None, "explanation": refusal} if ending == "refusal" else None,
        "usage": usage(context.usage),
    }


def _block(part: Part, ids: Ids) -> JsonObject:
    match part.kind:
        case "text" | "refusal":
            return {"type": "text", "text": part.value}
        case "thinking":
            return {"type": "thinking", "thinking": part.value, "signature": ids.letters("Er", 182)}
        case "tool_use":
            return {
                "type": "tool_use",
                "id": part.id or ids.letters("toolu_01", 22),
                "name": part.name,
                "input": _input(part.value),
                "caller": {"type": "direct"},
            }
    return part.raw


def _input(value: Any) -> JsonObject:
    """This API always gives an object. Of arguments that were cut off, it gives what can be read."""
    return as_object(decode_or(value, None) or decode_or(value + "}", None)) if isinstance(value, str) else dict(value)


def usage(counts: Usage) -> JsonObject:
    return {
        "input_tokens": counts.input_tokens,
        "cache_creation_input_tokens": counts.cache_creation_input_tokens,
        "cache_read_input_tokens": counts.cache_read_input_tokens,
        "cache_creation": {
            "ephemeral_5m_input_tokens": counts.cache_creation_input_tokens,
            "ephemeral_1h_input_tokens": 0,
        },
        "output_tokens": counts.output_tokens,
        "service_tier": "standard",
    }
