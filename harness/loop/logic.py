"""The loop itself. It does no I/O: it yields what it needs done, and a driver sends back the outcome."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

from .apis import Api
from .values import Json, Result, ToolCall, ToolResult, Usage

Steps = Generator[Json | list[ToolCall], Any, Result]
"""Yields a request and takes its `Turn`, or yields calls and takes their `ToolResult`s."""

# After any other stop reason, a call may look whole and still have lost some of its arguments.
_COMPLETE_STOP_REASONS = ("tool_use", "end_turn", "pause_turn")


def converse(
    api: Api,
    request: Json,
    history: Sequence[Json],
    max_steps: int,
    max_input_tokens: int | None,
    max_result_chars: int | None,
) -> Steps:
    """Ask the model and answer its tool calls, until it has finished or a limit is reached."""
    messages = list(history)
    usage = Usage()
    steps = 0
    while True:
        turn = yield {**request, api.HISTORY: messages}
        usage += turn.usage
        steps += 1

        wants_more = bool(turn.calls) or turn.stop_reason == "pause_turn"
        if turn.stop_reason not in _COMPLETE_STOP_REASONS or not wants_more:
            stop_reason = turn.stop_reason
        elif steps >= max_steps:
            stop_reason = "max_steps"
        elif max_input_tokens is not None and usage.input_tokens >= max_input_tokens:
            stop_reason = "max_input_tokens"
        else:
            messages += turn.messages
            if turn.calls:
                results = yield list(turn.calls)
                messages += api.answer([_shorten(result, max_result_chars) for result in results])
            continue

        if not turn.calls:  # A history with unanswered calls could not be sent again.
            messages += turn.messages
        return Result(turn.text, stop_reason, steps, usage, messages)


def _shorten(result: ToolResult, limit: int | None) -> ToolResult:
    """Cut a result to `limit` characters, and tell the model so. An error keeps its `Error: `."""
    if limit is None:
        return result
    kept = max(limit, len("Error: ")) if result.is_error else limit
    if len(result.content) <= kept:
        return result
    return replace(result, content=f"{result.content[:kept]}\n[{len(result.content) - kept:,} more characters cut]")
