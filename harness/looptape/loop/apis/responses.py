"""OpenAI Responses, with the history held by the client."""

from typing import Any

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage
from .sdk_models import to_json as to_json

HISTORY = "input"
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_STOP_REASONS = {"completed": "end_turn", "max_output_tokens": "max_tokens", "content_filter": "refusal"}


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    offered = [  # Strict mode would make every optional argument a required tool.
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": False,
        }
        for tool in tools
    ]
    settings = {"max_output_tokens": max_tokens, "instructions": system, "tools": offered}
    return {key: value for key, value in settings.items() if value}, prompt


def create(client: Any, request: Json) -> Any:
    return client.responses.create(**request)


def stream(client: Any, request: Json) -> Any:
    return create(client, {**request, "stream": True})


def fold(events: list[Any]) -> Json:
    return next((event.response.to_dict(mode="json") for event in events if event.type in _LAST_EVENTS), {})


def read(response: Json) -> Turn:
    if not response.get("status"):
        return Turn("cut_off")
    items = response["output"]
    usage = response.get("usage") or {}
    messages = [item for item in items if item["type"] == "message"]
    answers = [message for message in messages if message.get("phase") != "commentary"] or messages
    parts = [part for message in answers for part in message["content"]]
    ending = (response.get("incomplete_details") or {}).get("reason") or response["status"]
    stop_reason = _STOP_REASONS.get(ending, ending)
    if any(part["type"] == "refusal" for part in parts):
        stop_reason = "refusal"
    calls = [item for item in items if item["type"] == "function_call"]
    text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
    return Turn(
        stop_reason,
        text,
        [ToolCall(call["call_id"], call["name"], call["arguments"]) for call in calls],
        Usage(usage.get("input_tokens", 0), usage.get("output_tokens", 0)),
        items,
        not text.strip() and all(item["type"] in ("message", "reasoning") for item in items),
    )


def answer(results: list[ToolResult]) -> list[Json]:
    return [{"type": "function_call_output", "call_id": result.id, "output": result.content} for result in results]
