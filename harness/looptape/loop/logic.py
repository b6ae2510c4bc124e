"""The loop itself. It does no I/O: it yields what it needs done, and a driver sends back the outcome."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from .apis import Api
from .values import Json, Result, ToolCall, ToolResult, Turn, Usage

Steps = Generator[Json | list[ToolCall], Any, Result]
"""Yields a request and takes its `Turn` or the SDK's error, or yields calls and takes their `ToolResult`s."""

# After any other stop reason, a call may look whole and still have lost some of its arguments.
_COMPLETE_STOP_REASONS = ("tool_use", "end_turn", "pause_turn")
_NOT_RETRIED_BY_THE_SDK = (
    {"TransportError"},
    {"ServerError"},  # It may open a stream.
    {"APIConnectionError", "GeminiNextGenAPIClientError"},
    {"ModelTimeoutException"},
)
"""The passing failures that google-genai and boto3 raise at once, each by the names of classes that it is of."""
_TOO_LONG = ("prompt is too long", "Input is too long", "exceeds the maximum number of tokens")


def converse(
    api: Api,
    request: Json,
    history: Sequence[Json],
    max_steps: int,
    max_input_tokens: int | None,
    max_result_chars: int | None,
    retries: int,
) -> Steps:
    """Ask the model and answer its tool calls, until it has finished or a limit is reached."""
    rounds: list[list[Json]] = []  # Each is a reply with its results, which stay or go together.
    usage = Usage()
    steps = failures = 0
    paused = False
    while True:
        messages = [*history, *chain.from_iterable(rounds)]
        try:
            turn = yield from _ask({**request, api.HISTORY: messages}, retries)
        except Exception as error:
            if failures >= retries or len(rounds) < 2 or not _is_overflow(error):
                raise
            failures += 1
            rounds = [list(map(_without_thinking, one)) for one in rounds[len(rounds) // 2 :]]
            continue
        usage += turn.usage
        steps += 1

        unanswered = retries > 0 and turn.is_empty and turn.stop_reason == "end_turn"
        wants_more = bool(turn.calls) or turn.stop_reason == "pause_turn" or unanswered
        if turn.stop_reason not in _COMPLETE_STOP_REASONS or not wants_more:
            stop_reason = turn.stop_reason
        elif unanswered and failures >= retries:
            stop_reason = "empty"
        elif steps >= max_steps:
            stop_reason = "max_steps"
        elif max_input_tokens is not None and usage.input_tokens >= max_input_tokens:
            stop_reason = "max_input_tokens"
        elif unanswered:
            failures += 1
            continue
        else:
            failures = 0
            rounds.append([*(rounds.pop() if paused else ()), *turn.messages])
            paused = not turn.calls
            if turn.calls:
                results = yield list(turn.calls)
                rounds[-1] += api.answer([_shorten(result, max_result_chars) for result in results])
            continue

        if not (turn.calls or turn.is_empty):  # With either, the history might not be accepted again.
            messages += turn.messages
        return Result(turn.text, stop_reason, steps, usage, messages)


def _without_thinking(message: Json) -> Json:
    """Take Claude's thinking out of a message. Its signature is bound to all that came before it."""
    if not isinstance(message.get("content"), list):
        return message
    kept = [block for block in message["content"] if block.get("type") not in ("thinking", "redacted_thinking")]
    return {**message, "content": kept}


def _ask(request: Json, retries: int) -> Generator[Json, Turn, Turn]:
    """Send a request, and again after each failure in transit that the SDK does not retry."""
    for _ in range(retries):
        try:
            turn = yield request
        except Exception as error:
            classes = {kind.__name__ for kind in type(error).__mro__}
            if not any(names <= classes for names in _NOT_RETRIED_BY_THE_SDK):
                raise
        else:
            if turn.stop_reason != "cut_off":
                return turn
    turn = yield request
    if turn.error:
        raise turn.error
    return turn


def _is_overflow(error: Exception) -> bool:
    """True for an SDK's error that a shorter history would mend."""
    if getattr(error, "status_code", None) == 413:
        return True
    return getattr(error, "code", None) == "context_length_exceeded" or any(words in str(error) for words in _TOO_LONG)


def _shorten(result: ToolResult, limit: int | None) -> ToolResult:
    """Cut a result to `limit` characters, and tell the model so. An error keeps its `Error: `."""
    if limit is None:
        return result
    kept = max(limit, len("Error: ")) if result.is_error else limit
    if len(result.content) <= kept:
        return result
    return replace(result, content=f"{result.content[:kept]}\n[{len(result.content) - kept:,} more characters cut]")
