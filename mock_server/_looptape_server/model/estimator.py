"""What a provider's models charge for each thing in a request. `tokens` does the counting."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct

from _looptape_server.wire.json_values import JsonObject


class Weights(NamedTuple):
    """The tokens that one of each thing takes. The defaults are for a model of which nothing is known."""

    # In text
    characters: float = 0.04
    words: float = 0.9
    """Runs of ASCII letters."""
    long_letters: float = 0.15
    """The letters of a word from its eighth on."""
    digits: float = 0.6
    marks: float = 0.6
    """Punctuation and line breaks."""
    extra_bytes: float = 0.4
    """What UTF-8 takes beyond one byte a character."""

    # Around it
    request: float = 3
    turns: float = 4
    calls: float = 15
    thinking: float = 0
    """The hidden prompt of a request that turns thinking on."""

    # Tools, and a schema for the output
    tool_prompt: float = 20
    """The hidden prompt of a request with tools."""
    forced_tool: float = 0
    tools: float = 0
    tool_size: float = 1
    """For each token of the definitions as JSON text. A provider shows them to the model in a form of its own."""
    schema_prompt: float = 0
    schema_size: float = 1


class Estimator(Struct, frozen=True):
    """How one family of models counts tokens."""

    family: str = ""
    weights: Weights = Weights()
    image_tokens: Callable[[JsonObject], int | None] = lambda block: None
    """The tokens of a content block that is an image. None for any other block."""
    shown_tools: Callable[[Any], Any] = lambda tools: tools
    """What the model reads of a request's tools."""
    unseen_tokens: Callable[[Any], int] = lambda conversation: 0
    """The tokens of what a conversation brings beside its content, such as thoughts that a signature holds."""
