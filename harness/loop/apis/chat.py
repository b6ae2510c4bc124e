"""OpenAI Chat Completions."""

from typing import Any

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage

HISTORY = "messages"
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    offered = [
        {"type": "function", "function": {"name": one.name, "description": one.description, "parameters": one.schema}}
        for one in tools
    ]
    settings = {"max_completion_tokens": max_tokens, "tools": offered}
    first = [{"role": "system", "content": system}] if system else []
    return {key: value for key, value in settings.items() if value}, first + prompt


def create(client: Any, request: Json) -> Any:
    return client.chat.completions.create(**request)


def stream(client: Any, request: Json) -> Any:
    return create(client, {"stream_options": {"include_usage": True}, **request, "stream": True})


def fold(events: list[Any]) -> Json:
    message: Json = {"role": "assistant", "content": None}
    calls: dict[int, Json] = {}
    finish_reason = usage = None
    for chunk in events:
        usage = chunk.usage.to_dict() if chunk.usage else usage
        for choice in (choice for choice in chunk.choices if choice.index == 0):
            finish_reason = choice.finish_reason or finish_reason
            for key in ("content", "refusal"):
                if (text := getattr(choice.delta, key)) is not None:
                    message[key] = (message.get(key) or "") + text
            for piece in choice.delta.tool_calls or ():
                empty = {"id": piece.id, "type": "function", "function": {"name": "", "arguments": ""}}
                function = calls.setdefault(piece.index, empty)["function"]
                for key in function:
                    function[key] += getattr(piece.function, key, None) or ""
    if calls:
        message["tool_calls"] = list(calls.values())
    return {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage} if finish_reason else {}


def read(response: Json) -> Turn:
    if not response.get("choices") or not (finish_reason := response["choices"][0].get("finish_reason")):
        return Turn("cut_off")
    message, usage = response["choices"][0]["message"], response.get("usage") or {}
    calls = message.get("tool_calls") or ()
    return Turn(
        "refusal" if message.get("refusal") else _STOP_REASONS.get(finish_reason, finish_reason),
        message.get("content") or message.get("refusal") or "",
        [ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in calls],
        Usage(usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0)),
        [message],
    )


def answer(results: list[ToolResult]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": result.id, "content": result.content} for result in results]
