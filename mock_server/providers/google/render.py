"""Build a generateContent response from a reply."""

import base64

from looptape.mock_server.model import tokens
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.reply import CUT_SHORT, Reply, Usage
from looptape.mock_server.providers.google.models import facts
from looptape.mock_server.providers.google.read import generation_config, shows_thoughts
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.wire.json_values import JsonObject, as_count

_MAX_CANDIDATES = 8


def render(reply: Reply, context: RenderContext) -> JsonObject:
    conversation = context.conversation
    asked = as_count(generation_config(conversation.body).get("candidateCount"))
    thoughts = [part for part in reply.parts if part.kind == "thinking"]
    thought_tokens = tokens.output_tokens(thoughts, conversation.estimator) if thoughts else 0
    return {
        "candidates": [_candidate(index, reply, context) for index in range(min(max(asked, 1), _MAX_CANDIDATES))],
        "usageMetadata": usage(context.usage, min(thought_tokens, context.usage.output_tokens)),
        "modelVersion": conversation.model,
        "responseId": context.ids.letters("", 23),
    }


def _candidate(index: int, reply: Reply, context: RenderContext) -> JsonObject:
    """Build a candidate. One that was blocked has no content, and an empty one has no parts."""
    reason = _finish_reason(reply)
    candidate: JsonObject = {"finishReason": reason, "index": index}
    parts = [_part(part, context) for part in reply.parts if _is_sent(part, context)]
    if not parts:
        return candidate if reason == "SAFETY" else {"content": {"role": "model"}, **candidate}
    if facts(context.conversation.model).signs or any(part.kind == "thinking" for part in reply.parts):
        signed = next((part for part in parts if "functionCall" in part), parts[-1])
        # With the two characters in which the alphabets of base64 differ, as nearly every real signature has them.
        signed["thoughtSignature"] = "Ep+/" + base64.b64encode(bytes.fromhex(context.ids.hex("", 188))).decode()
    return {"content": {"parts": parts, "role": "model"}, **candidate}


def _is_sent(part: Part, context: RenderContext) -> bool:
    match part.kind:
        case "text":
            return bool(part.value)
        case "thinking":
            return shows_thoughts(context.conversation)
        case "tool_use":  # A call arrives whole or not at all.
            return isinstance(part.input, dict) or part.input == ""
        case "other":  # Only the other APIs' blocks have a type.
            return "type" not in part.raw
    return False


def _finish_reason(reply: Reply) -> str:
    if reply.ending == "refusal":
        return "SAFETY"
    if reply.ending in CUT_SHORT:
        return "MAX_TOKENS"
    if any(call.input and not isinstance(call.input, dict) for call in reply.calls):
        return "MALFORMED_FUNCTION_CALL"
    return "STOP"


def _part(part: Part, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text":
            return {"text": part.value}
        case "thinking":
            return {"text": part.value, "thought": True}
        case "tool_use":
            call = {"name": part.name, "args": part.object_input}
            if part.id or facts(context.conversation.model).call_ids:
                call["id"] = part.id or context.ids.letters("", 8).lower()
            return {"functionCall": call}
    return dict(part.raw)


def usage(counts: Usage, thoughts: int = 0) -> JsonObject:
    written: JsonObject = {
        "promptTokenCount": counts.total_input_tokens,
        "candidatesTokenCount": counts.output_tokens - thoughts,
        "totalTokenCount": counts.total_input_tokens + counts.output_tokens,
    }
    if counts.cache_read_input_tokens:
        written["cachedContentTokenCount"] = counts.cache_read_input_tokens
    if thoughts:
        written["thoughtsTokenCount"] = thoughts
    return written
