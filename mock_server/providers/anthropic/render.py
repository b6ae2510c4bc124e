"""Build a Messages response from a reply."""

from typing import Any

from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.wire.json_values import JsonObject, as_list, as_object, decode_or


def render(reply: Reply, context: RenderContext) -> JsonObject:
    ending = reply.ending
    # The API sends no empty text block, and would refuse to take one back.
    parts = [part for part in reply.parts if part.kind != "text" or part.value != ""]
    return {
        "model": context.conversation.model,
        "id": context.ids.letters("msg_01", 22),
        "type": "message",
        "role": "assistant",
        "content": [_block(part, context.ids) for part in parts],
        "stop_reason": ending,
        "stop_sequence": _first_stop_sequence(context.conversation.body) if ending == "stop_sequence" else None,
        "stop_details": _refusal_details(reply) if ending == "refusal" else None,
        "usage": usage(context.usage),
    }


def _first_stop_sequence(request: JsonObject) -> Any:
    sequences = as_list(request.get("stop_sequences"))
    return sequences[0] if sequences else None


def _refusal_details(reply: Reply) -> JsonObject:
    explanation = next((part.text for part in reply.parts if part.kind == "refusal"), None)
    return {"type": "refusal", "category": None, "explanation": explanation}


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
    """Return a call's input as an object, as this API always gives it. Of text that was cut off, keep what parses."""
    if not isinstance(value, str):
        return dict(value)
    return as_object(decode_or(value, None) or decode_or(value + "}", None))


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
