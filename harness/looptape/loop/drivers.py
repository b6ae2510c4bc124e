"""Run the loop against a client: `run` for a sync one, `arun` for an async one."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .apis import Api, choose
from .logic import Steps, converse
from .tools import Toolbox
from .values import Json, Result, ToolCall, Turn


def run(
    client: Any,
    prompt: str | Sequence[Json],
    *,
    model: str,
    tools: Iterable[Callable[..., Any]] = (),
    api: str | None = None,
    system: str | None = None,
    stream: bool = False,
    retries: int = 2,
    max_steps: int = 20,
    max_input_tokens: int | None = 1_000_000,
    max_result_chars: int | None = 400_000,
    max_tokens: int = 1024,
    **request: Any,
) -> Result:
    """Ask the model and run the tools that it calls, until it has answered or a limit is reached.

    `prompt` is text, or messages in the API's own form. `tools` are functions with type hints.
    `api` follows from the client. With OpenAI's it is `openai-chat`, unless you give `openai-responses`.
    With Google's it is `google-gemini`, unless you give `google-interactions`.
    `max_input_tokens` is summed over the calls, and None lifts it.
    `retries` is how often to ask again where the SDK does not: after a broken stream, an empty reply, or an overflow
    of the context window, for which the older half of this run's rounds is dropped.
    Other keywords go into every request. The SDK's errors are raised.
    """
    adapter = choose(client, api)
    toolbox = Toolbox(tools)
    if _is_async(client) or any(inspect.iscoroutinefunction(tool.function) for tool in toolbox.tools):
        raise TypeError("an async client or an async tool needs `await arun(...)`")
    settings, history = adapter.begin(_messages(prompt), system, toolbox.tools, max_tokens)
    request = {"model": model, **settings, **request}
    steps = converse(adapter, request, history, max_steps, max_input_tokens, max_result_chars, retries)
    outcome: Any = None
    while True:
        try:
            need = _resume(steps, outcome)
        except StopIteration as done:
            result: Result = done.value
            return result
        if isinstance(need, list):
            outcome = [toolbox.run(call) for call in need]
            continue
        try:
            outcome = _ask(client, adapter, need, stream)
        except Exception as error:
            outcome = error


async def arun(
    client: Any,
    prompt: str | Sequence[Json],
    *,
    model: str,
    tools: Iterable[Callable[..., Any]] = (),
    api: str | None = None,
    system: str | None = None,
    stream: bool = False,
    retries: int = 2,
    max_steps: int = 20,
    max_input_tokens: int | None = 1_000_000,
    max_result_chars: int | None = 400_000,
    max_tokens: int = 1024,
    **request: Any,
) -> Result:
    """As `run`. Tools may be async, and those of one turn then run at once."""
    if hasattr(client, "chats"):  # google-genai has one client for both forms.
        client = getattr(client, "aio", client)
    adapter = choose(client, api)
    toolbox = Toolbox(tools)
    if not _is_async(client):
        raise TypeError("`arun` needs an async client. With this one, call `run(...)`")
    settings, history = adapter.begin(_messages(prompt), system, toolbox.tools, max_tokens)
    request = {"model": model, **settings, **request}
    steps = converse(adapter, request, history, max_steps, max_input_tokens, max_result_chars, retries)
    outcome: Any = None
    while True:
        try:
            need = _resume(steps, outcome)
        except StopIteration as done:
            result: Result = done.value
            return result
        if isinstance(need, list):
            outcome = await asyncio.gather(*map(toolbox.arun, need))
            continue
        try:
            outcome = await _ask_async(client, adapter, need, stream)
        except Exception as error:
            outcome = error


def _resume(steps: Steps, outcome: Any) -> Json | list[ToolCall]:
    return steps.throw(outcome) if isinstance(outcome, Exception) else steps.send(outcome)


def _ask(client: Any, api: Api, request: Json, stream: bool) -> Turn:
    """Send one request, and read the model's turn. An error in a stream that has begun is returned in the turn."""
    if not stream:
        return api.read(api.to_json(api.create(client, request)))
    with api.stream(client, request) as events:
        try:
            return api.read(api.fold(list(events)))
        except Exception as error:
            return Turn("cut_off", error=error)


async def _ask_async(client: Any, api: Api, request: Json, stream: bool) -> Turn:
    if not stream:
        return api.read(api.to_json(await api.create(client, request)))
    async with await _open_stream(client, api, request) as events:
        try:
            return api.read(api.fold([event async for event in events]))
        except Exception as error:
            return Turn("cut_off", error=error)


async def _open_stream(client: Any, api: Api, request: Json) -> Any:
    manager = api.stream(client, request)
    if inspect.isawaitable(manager):  # OpenAI's must be awaited first, and Anthropic's must not.
        return await manager
    return manager


def _messages(prompt: str | Sequence[Json]) -> list[Json]:
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    return list(prompt)


def _is_async(client: Any) -> bool:
    return hasattr(client, "__aenter__")
