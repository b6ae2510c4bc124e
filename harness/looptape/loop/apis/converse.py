"""Bedrock's Converse, through boto3."""

import json
from contextlib import closing
from typing import Any

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage

HISTORY = "messages"
_INPUT_TOKEN_KEYS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_STOP_REASONS = {"content_filtered": "refusal", "guardrail_intervened": "refusal"}


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    specs = [
        {"toolSpec": {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.schema}}}
        for tool in tools
    ]
    settings: Json = {"inferenceConfig": {"maxTokens": max_tokens}}
    if system:
        settings["system"] = [{"text": system}]
    if tools:
        settings["toolConfig"] = {"tools": specs}
    history = [
        {**one, "content": [{"text": one["content"]}]} if isinstance(one["content"], str) else one for one in prompt
    ]
    return settings, history


def _arguments(request: Json) -> Json:
    arguments = dict(request)
    arguments["modelId"] = arguments.pop("model")
    return arguments


def create(client: Any, request: Json) -> Any:
    return client.converse(**_arguments(request))


def to_json(response: Json) -> Json:
    return response


def stream(client: Any, request: Json) -> Any:
    return closing(client.converse_stream(**_arguments(request))["stream"])


def fold(events: list[Any]) -> Json:
    blocks: dict[int, Json] = {}
    ending: Json = {}
    for event in events:
        if start := event.get("contentBlockStart"):
            blocks[start["contentBlockIndex"]] = start["start"]
        elif piece := event.get("contentBlockDelta"):
            _add_delta(blocks.setdefault(piece["contentBlockIndex"], {}), piece["delta"])
        else:
            ending |= event.get("messageStop") or event.get("metadata") or {}
    if "stopReason" not in ending:
        return {}
    for block in blocks.values():
        if "toolUse" in block:
            block["toolUse"]["input"] = _parsed(block["toolUse"].get("input", ""))
    return {"output": {"message": {"role": "assistant", "content": list(blocks.values())}}, **ending}


def _add_delta(block: Json, delta: Json) -> None:
    match delta:
        case {"text": text}:
            block["text"] = block.get("text", "") + text
        case {"toolUse": {"input": text}}:
            block["toolUse"]["input"] = block["toolUse"].get("input", "") + text
        case {"toolResult": content}:
            block["toolResult"].setdefault("content", []).extend(content)
        case {"reasoningContent": {"redactedContent": _}}:
            block.update(delta)
        case {"reasoningContent": pieces}:
            reasoning = block.setdefault("reasoningContent", {"reasoningText": {"text": ""}})["reasoningText"]
            for key, text in pieces.items():
                reasoning[key] = reasoning.get(key, "") + text


def _parsed(arguments: str) -> Any:
    """Parse a call's input. One that was cut off stays text, and the stop reason keeps it from being run."""
    try:
        return json.loads(arguments or "{}")
    except ValueError:
        return arguments


def read(response: Json) -> Turn:
    if "stopReason" not in response:
        return Turn("cut_off")
    stop_reason: str = response["stopReason"]
    message = response["output"]["message"]
    blocks = message["content"]
    calls = [block["toolUse"] for block in blocks if "toolUse" in block]
    usage = response.get("usage", {})
    return Turn(
        _STOP_REASONS.get(stop_reason, stop_reason),
        "".join(block.get("text", "") for block in blocks),
        [
            ToolCall(one["toolUseId"], one["name"], one["input"])
            for one in calls
            if one.get("type") != "server_tool_use"
        ],
        Usage(sum(usage.get(key, 0) for key in _INPUT_TOKEN_KEYS), usage.get("outputTokens", 0)),
        [message],
        all(map(_says_nothing, blocks)),
    )


def _says_nothing(block: Json) -> bool:
    return not block["text"].strip() if "text" in block else "reasoningContent" in block


def answer(results: list[ToolResult]) -> list[Json]:
    blocks = []
    for result in results:
        block = {"toolUseId": result.id, "content": [{"text": result.content or "(no output)"}]}
        if result.is_error:
            block["status"] = "error"
        blocks.append({"toolResult": block})
    return [{"role": "user", "content": blocks}]
