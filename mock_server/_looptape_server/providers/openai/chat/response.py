"""Write a chat completion, and read one, whoever made it. Only its first choice counts."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.reply import CUT_SHORT, Reply, Usage
from _looptape_server.providers.interface import RenderContext, Slot
from _looptape_server.providers.openai.chat.request import LEGACY
from _looptape_server.providers.openai.values import arguments, logprobs_for, reasoning_tokens, service_tier, usage_of
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_MAX_CHOICES = 128
_STOPS_AFTER_A_NAMED_CALL = re.compile(r"gpt-(3\.5|4|4o)(-|$)")

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}


def render(reply: Reply, context: RenderContext) -> JsonObject:
    asked = as_count(context.conversation.body.get("n"))
    choices = min(max(asked, 1), _MAX_CHOICES)
    counts = context.usage
    if "output_tokens" not in reply.usage:
        counts = replace(counts, output_tokens=counts.output_tokens * choices)
    reasoning = min(reasoning_tokens(reply, context) * choices, counts.output_tokens)
    return {
        "id": context.ids.letters("chatcmpl-", 29),
        "object": "chat.completion",
        "created": context.now,
        "model": context.conversation.model,
        "choices": [_choice(index, reply, context) for index in range(choices)],
        "usage": write_usage(counts, reasoning),
        "service_tier": service_tier(context.conversation.body),
        "system_fingerprint": "fp_0f3a9c51d7",
    }


def _choice(index: int, reply: Reply, context: RenderContext) -> JsonObject:
    text = "".join(part.value for part in reply.parts if part.kind == "text")
    refusal = "".join(part.value for part in reply.parts if part.kind == "refusal") or None
    message: JsonObject = {"role": "assistant", "content": text}
    if not text and (reply.calls or refusal):
        message["content"] = None
    if reply.calls and context.conversation.tool_for(reply.calls[0]).kind == LEGACY:
        message["function_call"] = _function(reply.calls[0])
    elif reply.calls:
        message["tool_calls"] = [_call(call, context) for call in reply.calls]
    message.update(refusal=refusal, annotations=[])
    return {
        "index": index,
        "message": message,
        "logprobs": _logprobs(message, context.conversation.body),
        "finish_reason": _finish_reason(reply, message, context.conversation),
    }


def _logprobs(message: JsonObject, request: JsonObject) -> JsonObject | None:
    if request.get("logprobs") is not True:
        return None
    return {key: logprobs_for(message[key], request) if message[key] else None for key in ("content", "refusal")}


def _call(call: Part, context: RenderContext) -> JsonObject:
    id = call.id or context.ids.letters("call_", 24)
    if context.conversation.tool_for(call).kind == "custom":
        return {"id": id, "type": "custom", "custom": {"name": call.name, "input": arguments(call)}}
    return {"id": id, "type": "function", "function": _function(call)}


def _function(call: Part) -> JsonObject:
    return {"name": call.name, "arguments": arguments(call)}


def _finish_reason(reply: Reply, message: JsonObject, conversation: Conversation) -> str:
    ending = reply.ending
    if ending == "refusal" and not message["refusal"]:
        return "content_filter"
    if ending in CUT_SHORT:
        return "length"
    if conversation.tool_choice.name and not reply.stop_reason and _STOPS_AFTER_A_NAMED_CALL.match(conversation.model):
        return "stop"
    if ending == "tool_use":
        return "function_call" if "function_call" in message else "tool_calls"
    return "stop"


def write_usage(counts: Usage, reasoning: int = 0) -> JsonObject:
    prompt_details = {"cached_tokens": counts.cache_read_input_tokens, "audio_tokens": 0}
    if counts.cache_creation_input_tokens:
        prompt_details["cache_write_tokens"] = counts.cache_creation_input_tokens
    return {
        "prompt_tokens": counts.total_input_tokens,
        "completion_tokens": counts.output_tokens,
        "total_tokens": counts.total_input_tokens + counts.output_tokens,
        "prompt_tokens_details": prompt_details,
        "completion_tokens_details": {
            "reasoning_tokens": reasoning,
            "audio_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    }


def _first_choice(response: JsonObject) -> JsonObject:
    return next(iter(objects(response.get("choices"))), {})


def _message(response: JsonObject) -> JsonObject:
    return as_object(_first_choice(response).get("message"))


def output(response: JsonObject) -> list[JsonObject]:
    return [_message(response)]


def stop_reason(response: JsonObject) -> str:
    finish_reason = as_text(_first_choice(response).get("finish_reason"))
    if finish_reason in _STOP_REASONS:
        return _STOP_REASONS[finish_reason]
    message = _message(response)
    if message.get("refusal"):
        return "refusal"
    return "tool_use" if message.get("tool_calls") or message.get("function_call") else "end_turn"


def read_usage(response: JsonObject) -> Usage:
    return usage_of(response.get("usage"), "prompt_tokens", "completion_tokens")


def slots(response: JsonObject) -> Iterator[Slot]:
    message = _message(response)
    if isinstance(message.get("content"), str):
        yield Slot("text", {"value": (message, "content")})
    for part in objects(message.get("content")):  # Mistral's content is a list when it reasons.
        if part.get("type") == "text" and isinstance(part.get("text"), str):
            yield Slot("text", {"value": (part, "text")})
    if isinstance(message.get("refusal"), str):
        yield Slot("refusal", {"value": (message, "refusal")})
    match message.get("function_call"):
        case {"name": str(), "arguments": str()}:
            legacy = message["function_call"]
            yield Slot("tool_use", {"name": (legacy, "name"), "value": (legacy, "arguments")})
    for call in objects(message.get("tool_calls")):
        match call:
            case {"id": str(), "function": {"name": str(), "arguments": str()}}:
                function = call["function"]
                yield Slot(
                    "tool_use", {"id": (call, "id"), "name": (function, "name"), "value": (function, "arguments")}
                )
            case {"id": str(), "custom": {"name": str(), "input": str()}}:
                custom = call["custom"]
                yield Slot("tool_use", {"id": (call, "id"), "name": (custom, "name"), "value": (custom, "input")})
