"""Build a Messages response from a reply."""

from typing import Any

from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.wire.events import CutInput
from looptape.mock_server.wire.json_values import JsonObject, as_list, as_object


def render(reply: Reply, context: RenderContext) -> JsonObject:
    ending = reply.ending
    # The API sends no empty text block, and would refuse to take one back.
    parts = [part for part in reply.parts if part.kind != "text" or part.value != ""]
    return {
        "model": context.conversation.model,
        "id": context.ids.letters("msg_01", 22),
        "type": "message",
        "role": "assistant",
        "content": [_block(part, reply, context) for part in parts],
        "stop_reason": ending,
        "stop_sequence": _first_stop_sequence(context.conversation.body) if ending == "stop_sequence" else None,
        "stop_details": _refusal_details(reply) if ending == "refusal" else None,
        "usage": usage(context.usage, context.long_lived),
    }


def _first_stop_sequence(request: JsonObject) -> Any:
    sequences = as_list(request.get("stop_sequences"))
    return sequences[0] if sequences else None


def _refusal_details(reply: Reply) -> JsonObject:
    explanation = next((part.text for part in reply.parts if part.kind == "refusal"), None)
    return {"type": "refusal", "category": None, "explanation": explanation}


def _block(part: Part, reply: Reply, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text" | "refusal":
            return {"type": "text", "text": part.value}
        case "thinking":
            omitted = as_object(context.conversation.body.get("thinking")).get("display") == "omitted"
            return {
                "type": "thinking",
                "thinking": "" if omitted else part.value,
                "signature": context.ids.letters("Er", 182),
            }
        case "tool_use":
            return _call(part, reply, context)
    return part.raw


def _call(call: Part, reply: Reply, context: RenderContext) -> JsonObject:
    tool = context.conversation.tool_for(call)
    block = {
        "type": "tool_use",
        "id": call.id or context.ids.letters("toolu_01", 22),
        "name": tool.name,
        "input": CutInput(call.object_input, call.value) if reply.is_cut(call) else call.object_input,
        "caller": {"type": "direct"},
    }
    if tool.namespace:
        block["toolset_name"] = tool.namespace
    return block


def usage(counts: Usage, long_lived: int = 0) -> JsonObject:
    return {
        "input_tokens": counts.input_tokens,
        "cache_creation_input_tokens": counts.cache_creation_input_tokens,
        "cache_read_input_tokens": counts.cache_read_input_tokens,
        "cache_creation": {
            "ephemeral_5m_input_tokens": counts.cache_creation_input_tokens - long_lived,
            "ephemeral_1h_input_tokens": long_lived,
        },
        "output_tokens": counts.output_tokens,
        "service_tier": "standard",
    }
