"""Gemini's Interactions, through google-genai, with the history held by the client."""

import json
from typing import Any

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage

HISTORY = "input"
_STOP_REASONS = {
    **dict.fromkeys(("completed", "requires_action", "malformed_function_call"), "end_turn"),
    **dict.fromkeys(("safety", "recitation", "language", "prohibited_content", "spii", "blocklist"), "refusal"),
    **dict.fromkeys(("api_error", "service_unavailable"), "cut_off"),
    "incomplete": "max_tokens",
}
"""By the code of an interaction's error, or else by its status."""


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    offered = [
        {"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema}
        for tool in tools
    ]
    settings = {"generation_config": {"max_output_tokens": max_tokens}, "system_instruction": system, "tools": offered}
    history = [
        {"type": "user_input", "content": [{"type": "text", "text": one["content"]}]}
        if one.get("role") == "user"
        else one
        for one in prompt
    ]
    return {key: value for key, value in settings.items() if value}, history


def create(client: Any, request: Json) -> Any:
    return client.interactions.create(**request)


def to_json(response: Any) -> Json:
    fields: Json = response.model_dump(mode="json", by_alias=True, exclude_none=True)
    return fields


def stream(client: Any, request: Json) -> Any:
    return create(client, {**request, "stream": True})


def fold(events: list[Any]) -> Json:
    steps: dict[int, Json] = {}
    arguments: dict[int, str] = {}
    errors = []
    for event in map(to_json, events):
        match event:
            case {"event_type": "step.start", "index": index, "step": step}:
                steps[index] = step
            case {"index": index, "delta": {"type": "arguments_delta", "arguments": text}}:
                arguments[index] = arguments.get(index, "") + text
            case {"index": index, "delta": delta}:
                _add(steps[index], delta)
            case {"event_type": "error", "error": error}:
                errors.append(error)
            case {"event_type": "interaction.completed", "interaction": interaction}:
                if interaction["status"] in ("completed", "requires_action"):  # Otherwise they may be cut.
                    for index, text in arguments.items():
                        steps[index]["arguments"] = json.loads(text or "{}")
                return {**interaction, "steps": list(steps.values()), "errors": errors}
    return {}


def _add(step: Json, delta: Json) -> None:
    if delta["type"] == "thought_summary":
        step.setdefault("summary", []).append(delta["content"])
    elif step["type"] != "model_output":
        step.update({key: value for key, value in delta.items() if key != "type"})
    elif delta["type"] == "text" and "text" in (step.get("content") or [{}])[-1]:
        step["content"][-1]["text"] += delta["text"]
    elif delta["type"] != "text_annotation_delta":
        step.setdefault("content", []).append(delta)


def read(response: Json) -> Turn:
    if not response.get("status"):
        return Turn("cut_off")
    steps, usage = response.get("steps", []), response.get("usage", {})
    ending = next((error["code"] for error in response.get("errors", []) if "code" in error), response["status"])
    text = "".join(block.get("text", "") for step in steps for block in step.get("content", []))
    calls = [step for step in steps if step["type"] == "function_call"]
    written = usage.get("total_output_tokens", 0) + usage.get("total_thought_tokens", 0)
    return Turn(
        _STOP_REASONS.get(ending, ending),
        text,
        [ToolCall(call["id"], call["name"], call["arguments"]) for call in calls],
        Usage(usage.get("total_input_tokens", 0) + usage.get("total_tool_use_tokens", 0), written),
        steps,
        not text.strip() and all(step["type"] in ("thought", "model_output") for step in steps),
    )


def answer(results: list[ToolResult]) -> list[Json]:
    return [
        {"type": "function_result", "call_id": one.id, "name": one.name, "result": one.content}
        | ({"is_error": True} if one.is_error else {})
        for one in results
    ]
