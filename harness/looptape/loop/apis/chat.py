"""OpenAI Chat Completions."""

from typing import Any
from uuid import uuid4

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage
from .sdk_models import to_json as to_json

HISTORY = "messages"
_JOINED = ("content", "refusal", "reasoning_content", "reasoning_details")
"""The keys of a delta that add up to a message. DeepSeek and OpenRouter want the last two back."""
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    offered = [
        {
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema},
        }
        for tool in tools
    ]
    settings = {"max_completion_tokens": max_tokens, "tools": offered}
    history = list(prompt)
    if system:
        history.insert(0, {"role": "system", "content": system})
    return {key: value for key, value in settings.items() if value}, history


def create(client: Any, request: Json) -> Any:
    return client.chat.completions.create(**request)


def stream(client: Any, request: Json) -> Any:
    return create(client, {"stream_options": {"include_usage": True}, **request, "stream": True})


def fold(events: list[Any]) -> Json:
    message: Json = {"role": "assistant", "content": None}
    calls: list[tuple[int, Json]] = []
    finish_reason = None
    usage = None
    for chunk in events:
        if chunk.usage:
            usage = chunk.usage.to_dict()
        for choice in chunk.choices:
            if choice.index == 0:
                finish_reason = choice.finish_reason or finish_reason
                _add_delta(choice.delta, message, calls)
    if not finish_reason:
        return {}
    if calls:
        message["tool_calls"] = [call for _, call in calls]
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}


def _add_delta(delta: Any, message: Json, calls: list[tuple[int, Json]]) -> None:
    """Append one chunk's text to `message`, and its pieces of tool calls to `calls`, which have their indexes.

    Some compatible servers give every call the same index, leave out its id, or repeat its name.
    """
    for key in _JOINED:
        if (more := getattr(delta, key, None)) is not None:
            message[key] = message[key] + more if message.get(key) else more
    for piece in delta.tool_calls or ():
        call = dict(calls).get(piece.index)
        if call is None or (piece.id and piece.id != call["id"]):
            function = {"name": "", "arguments": ""}
            call = {"id": piece.id or f"call_{uuid4().hex}", "type": "function", "function": function}
            calls.append((piece.index, call))
        if signature := getattr(piece, "extra_content", None):  # Gemini refuses a call that comes back without it.
            call["extra_content"] = signature
        if piece.function:
            call["function"]["name"] = call["function"]["name"] or piece.function.name or ""
            call["function"]["arguments"] += piece.function.arguments or ""


def read(response: Json) -> Turn:
    if not response.get("choices") or not (finish_reason := response["choices"][0].get("finish_reason")):
        return Turn("cut_off")
    message = response["choices"][0]["message"]
    usage = response.get("usage") or {}
    stop_reason = _STOP_REASONS.get(finish_reason, finish_reason)
    if message.get("refusal"):
        stop_reason = "refusal"
    calls = message.get("tool_calls") or ()
    text = message.get("content") or message.get("refusal") or ""
    return Turn(
        stop_reason,
        text,
        [ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in calls],
        Usage(usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)),
        [message],
        not (text.strip() or calls or message.get("audio")),
    )


def answer(results: list[ToolResult]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": result.id, "content": result.content} for result in results]
