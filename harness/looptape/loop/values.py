"""What the loop works with, in terms that no provider owns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """Includes cached tokens."""
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str | Json
    """OpenAI sends JSON text, which may be broken."""


@dataclass(frozen=True)
class ToolResult:
    id: str
    name: str
    content: str
    is_error: bool = False


@dataclass(frozen=True)
class Turn:
    """One reply of the model."""

    stop_reason: str
    """In Anthropic's words, or `cut_off` if the reply gave none."""
    text: str = ""
    calls: Sequence[ToolCall] = ()
    usage: Usage = Usage()
    messages: Sequence[Json] = ()
    """The reply as it goes into the history: unchanged."""
    is_empty: bool = False
    """Whether it holds nothing but thinking and blank text."""
    error: Exception | None = None
    """What the SDK raised, if the stream broke after it had begun."""


@dataclass(frozen=True)
class Result:
    """How a run of the loop ended."""

    text: str
    """The text of the last reply."""
    stop_reason: str
    """The model's (`end_turn`, `refusal`, ...), or `cut_off`, `empty`, `max_steps` or `max_input_tokens`."""
    steps: int
    """The number of replies."""
    usage: Usage
    """Summed over the steps."""
    messages: list[Json]
    """The history in the API's own form. It holds no call without its result, so it can be sent again."""
