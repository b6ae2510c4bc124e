"""Anthropic Messages."""

from typing import Any

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage
from .sdk_models import to_json as to_json

HISTORY = "messages"
_INPUT_TOKEN_KEYS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    offered = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in tools]
    settings = {"max_tokens": max_tokens, "system": system, "tools": offered}
    return {key: value for key, value in settings.items() if value}, prompt


def create(client: Any, request: Json) -> Any:
    return client.messages.create(**request)


def stream(client: Any, request: Json) -> Any:
    return client.messages.stream(**request)


def fold(events: list[Any]) -> Json:
    for event in events:
        if event.type == "message_stop":
            message: Json = event.message.to_dict(mode="json", warnings=False)
            for block in message["content"]:
                block.pop("parsed_output", None)  # The SDK's own addition, which the API refuses.
            return message
    return {}


def read(response: Json) -> Turn:
    if not response.get("stop_reason"):
        return Turn("cut_off")
    blocks = response["content"]
    usage = response["usage"]
    return Turn(
        response["stop_reason"],
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        [ToolCall(block["id"], block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"],
        Usage(sum(usage.get(key) or 0 for key in _INPUT_TOKEN_KEYS), usage["output_tokens"]),
        [{"role": "assistant", "content": blocks}] if blocks else [],
        all(map(_says_nothing, blocks)),
    )


def _says_nothing(block: Json) -> bool:
    if block["type"] == "text":
        return not block["text"].strip()
    return block["type"] in ("thinking", "redacted_thinking")


def answer(results: list[ToolResult]) -> list[Json]:
    blocks = [
        {"type": "tool_result", "tool_use_id": result.id, "content": result.content, "is_error": result.is_error}
        for result in results
    ]
    return [{"role": "user", "content": blocks}]
