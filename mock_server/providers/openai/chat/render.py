"""Build a chat completion from a reply."""

from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.providers.openai.values import CUT_SHORT, arguments
from looptape.mock_server.wire.json_values import JsonObject, as_count

_MAX_CHOICES = 128


def render(reply: Reply, context: RenderContext) -> JsonObject:
    ids, request = context.ids, context.conversation.body
    choices = range(min(max(as_count(request.get("n")), 1), _MAX_CHOICES))
    return {
        "id": ids.letters("chatcmpl-", 29),
        "object": "chat.completion",
        "created": context.now,
        "model": context.conversation.model,
        "choices": [_choice(index, reply, context) for index in choices],
        "usage": usage(context.usage),
        "service_tier": "default",
        "system_fingerprint": "fp_0f3a9c51d7",
    }


def _choice(index: int, reply: Reply, context: RenderContext) -> JsonObject:
    texts = [part.value for part in reply.parts if part.kind == "text"]
    refusal = "".join(part.value for part in reply.parts if part.kind == "refusal") or None
    calls = [
        {
            "id": call.id or context.ids.letters("call_", 24),
            "type": "function",
            "function": {"name": call.name, "arguments": arguments(call)},
        }
        for call in reply.calls
    ]
    message = {
        "role": "assistant",
        "content": "".join(texts) or (None if calls or refusal else ""),
        **({"tool_calls": calls} if calls else {}),
        "refusal": refusal,
        "annotations": [],
    }
    return {"index": index, "message": message, "logprobs": None, "finish_reason": _finish(reply.ending, refusal)}


def _finish(ending: str, refusal: str | None) -> str:
    if ending == "refusal" and not refusal:
        return "content_filter"
    return "length" if ending in CUT_SHORT else "tool_calls" if ending == "tool_use" else "stop"


def usage(counts: Usage) -> JsonObject:
    written = {"cache_write_tokens": counts.cache_creation_input_tokens} if counts.cache_creation_input_tokens else {}
    return {
        "prompt_tokens": counts.total_input_tokens,
        "completion_tokens": counts.output_tokens,
        "total_tokens": counts.total_input_tokens + counts.output_tokens,
        "prompt_tokens_details": {"cached_tokens": counts.cache_read_input_tokens, "audio_tokens": 0, **written},
        "completion_tokens_details": {
            "reasoning_tokens": 0,
            "audio_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    }
