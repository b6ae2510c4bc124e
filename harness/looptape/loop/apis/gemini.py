"""Gemini's generateContent, through google-genai. Every keyword but the model and the history goes into `config`."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from itertools import chain, islice
from typing import Any

from ..tools import Tool
from ..values import Json, ToolCall, ToolResult, Turn, Usage

HISTORY = "contents"
_RETRIES = {"attempts": 3, "initial_delay": 0.5, "jitter": 0.25}
"""Unlike the other SDKs, this one retries nothing unless it is asked to."""
_BLOCKED = (
    "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION PUP_LIMITED_DISABLED MODEL_ARMOR "
    "IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION"
).split()
_STOP_REASONS = {
    "STOP": "end_turn",
    "MALFORMED_FUNCTION_CALL": "end_turn",
    "UNEXPECTED_TOOL_CALL": "end_turn",  # The call comes with it, and gets an error as any unknown tool's does.
    **dict.fromkeys(_BLOCKED, "refusal"),
}


def begin(prompt: list[Json], system: str | None, tools: list[Tool], max_tokens: int) -> tuple[Json, list[Json]]:
    declarations = [
        {"name": tool.name, "description": tool.description, "parameters_json_schema": tool.schema} for tool in tools
    ]
    settings = {
        "max_output_tokens": max_tokens,
        "system_instruction": system,
        "tools": [{"function_declarations": declarations}] if tools else None,
        "automatic_function_calling": {"disable": True},
        "http_options": {"retry_options": _RETRIES},
    }
    history = [
        {"role": one["role"], "parts": [{"text": one["content"]}]} if "content" in one else one for one in prompt
    ]
    return {key: value for key, value in settings.items() if value}, history


def _arguments(request: Json) -> Json:
    config = dict(request)
    return {"model": config.pop("model"), "contents": config.pop(HISTORY), "config": config}


def create(client: Any, request: Json) -> Any:
    return client.models.generate_content(**_arguments(request))


def to_json(response: Any) -> Json:
    fields: Json = response.model_dump(exclude_none=True)
    return fields


def stream(client: Any, request: Json) -> Any:
    """The SDK sends the request only when the first chunk is read, so that is read on entering."""
    chunks = client.models.generate_content_stream(**_arguments(request))
    return _begun_async(chunks) if hasattr(client, "__aenter__") else _begun(chunks)


@contextmanager
def _begun(chunks: Any) -> Iterator[Iterator[Any]]:
    with closing(chunks):
        yield chain(list(islice(chunks, 1)), chunks)


@asynccontextmanager
async def _begun_async(opening: Any) -> AsyncIterator[AsyncIterator[Any]]:
    chunks = await opening
    first = await anext(chunks, None)

    async def from_the_start() -> AsyncIterator[Any]:
        if first is not None:
            yield first
        async for chunk in chunks:
            yield chunk

    yield from_the_start()


def fold(events: list[Any]) -> Json:
    response: Json = {}
    parts: list[Json] = []
    finish_reason = None
    for chunk in map(to_json, events):
        response |= chunk
        for candidate in chunk.get("candidates", ()):
            if not candidate.get("index"):
                finish_reason = candidate.get("finish_reason", finish_reason)
                for part in candidate.get("content", {}).get("parts", ()):
                    _add_part(parts, part)
    if not finish_reason:
        return response if "prompt_feedback" in response else {}
    return {**response, "candidates": [{"content": {"role": "model", "parts": parts}, "finish_reason": finish_reason}]}


def _add_part(parts: list[Json], part: Json) -> None:
    """Join a piece of text to the text before it. A signature ends a text."""
    last = parts[-1] if parts else {}
    if (
        "text" in part
        and "text" in last
        and "thought_signature" not in last
        and last.get("thought") == part.get("thought")
    ):
        parts[-1] = {**part, "text": last["text"] + part["text"]}
    elif part != {"text": ""}:
        parts.append(part)


def read(response: Json) -> Turn:
    if "block_reason" in response.get("prompt_feedback", {}):
        return Turn("refusal", is_empty=True)
    if not response.get("candidates") or not (finish_reason := response["candidates"][0].get("finish_reason")):
        return Turn("cut_off")
    content = response["candidates"][0].get("content", {})
    parts = [part for part in content.get("parts", ()) if not part.get("thought")]
    if finish_reason.value == "MALFORMED_FUNCTION_CALL":  # What led up to the call is no answer, so the reply is empty.
        parts = []
    calls = [part["function_call"] for part in parts if "function_call" in part]
    usage = response.get("usage_metadata", {})
    prompt = usage.get("prompt_token_count", 0) + usage.get("tool_use_prompt_token_count", 0)
    written = usage.get("candidates_token_count", 0) + usage.get("thoughts_token_count", 0)
    return Turn(
        _STOP_REASONS.get(finish_reason.value, finish_reason.value.lower()),
        "".join(part.get("text", "") for part in parts),
        [ToolCall(call.get("id", ""), call["name"], call.get("args", {})) for call in calls],
        Usage(prompt, written),
        [content],
        all("text" in part and not part["text"].strip() for part in parts),
    )


def answer(results: list[ToolResult]) -> list[Json]:
    parts = []
    for result in results:
        response = {"error" if result.is_error else "result": result.content}
        parts.append({"function_response": {"id": result.id or None, "name": result.name, "response": response}})
    return [{"role": "user", "parts": parts}]
