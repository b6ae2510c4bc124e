"""Build a chat completion from a reply."""

from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.providers.openai.values import CUT_SHORT, arguments
from looptape.mock_server.wire.json_values import JsonObject, as_count

_MAX_CHOICES = 128


def render(reply: Reply, context: RenderContext) -> JsonObject:
    asked = as_count(context.conversation.body.get("n"))
    choices = range(min(max(asked, 1), _MAX_CHOICES))
    return {
        "id": context.ids.letters("chatcmpl-", 29),
        "object": "chat.completion",
        "created": context.now,
        "model": context.conversation.model,
        "choices": [_choice(index, reply, context) for index in choices],
        "usage": usage(context.usage),
        "service_tier": "default",
        "system_fingerprint": "fp_0f3a9c51d7",
    }


def _choice(index: int, reply: Reply, context: RenderContext) -> JsonObject:
    text = "".join(part.value for part in reply.parts if part.kind == "text")
    refusal = "".join(part.value for part in reply.parts if part.kind == "refusal") or None
    calls = [
        {
            "id": call.id or context.ids.letters("call_", 24),
            "type": "function",
            "function": {"name": call.name, "arguments": arguments(call)},
        }
        for call in reply.calls
    ]
    message: JsonObject = {"role": "assistant", "content": text}
    if not text and (calls or refusal):
        message["content"] = None
    if calls:
        message["tool_calls"] = calls
    message.update(refusal=refusal, annotations=[])
    finish_reason = _finish_reason(reply.ending, refusal)
    return {"index": index, "message": message, "logprobs": None, "finish_reason": finish_reason}


def _finish_reason(ending: str, refusal: str | None) -> str:
    if ending == "refusal" and not refusal:
        return "content_filter"
    if ending in CUT_SHORT:
        return "length"
    if ending == "tool_use":
        return "tool_calls"
    return "stop"


def usage(counts: Usage) -> JsonObject:
    prompt_details = {"cached_tokens": counts.cache_read_input_tokens, "audio_tokens": 0}
    if counts.cache_creation_input_tokens:
        prompt_details["cache_write_tokens"] = counts.cache_creation_input_tokens
    return {
        "prompt_tokens": counts.total_input_tokens,
        "completion_tokens": counts.output_tokens,
        "total_tokens": counts.total_input_tokens + counts.output_tokens,
        "prompt_tokens_details": prompt_details,
        "completion_tokens_details": {
            "reasoning_tokens": 0,
            "audio_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    }
