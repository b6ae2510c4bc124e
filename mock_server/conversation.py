"""A request in terms that no provider owns. Every part remembers where in the JSON it came from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from mock_server.wire import Object, Path, as_text, decode_or, dumps

if TYPE_CHECKING:
    from mock_server.memory import Memory

Kind = Literal["text", "thinking", "refusal", "tool_use", "tool_result", "other"]

# OpenAI has no error flag on a result, so there it is read from how the text begins.
_READS_AS_ERROR = re.compile(r'\s*(error\b|\{\s*"error"\s*:(?!\s*(null|false|"")))', re.IGNORECASE)


def text_of(content: Any) -> str:
    """The text in a string or a list of blocks. A block that has none is named in brackets."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(block, dict) and "type" in block for block in content):
        return "\n".join(as_text(block["text"]) if "text" in block else f"[{block['type']}]" for block in content)
    return dumps(content)


class Part(Struct, gc=False):
    """A piece of a turn: one that a request holds, or one that a reply will say."""

    kind: Kind
    value: Any = None
    """The text, a call's input, or a result's content, in whichever form the API gives it."""
    raw: Object = {}
    at: Path = ()
    id: str = ""
    """The id of a tool call, or the signature of a thought."""
    name: str = ""

    @property
    def text(self) -> str:
        return text_of(self.value)

    @property
    def input(self) -> Any:
        """A call's input, parsed. Arguments that are not JSON stay a string."""
        return decode_or(self.value, self.value) if isinstance(self.value, str) else self.value

    @property
    def is_error(self) -> bool:
        if "tool_use_id" in self.raw:
            return self.raw.get("is_error") is True
        return _READS_AS_ERROR.match(self.text) is not None


class Turn(Struct, gc=False):
    """Consecutive messages that the API reads as one."""

    role: str
    start: int
    """The index of its first message in the history."""
    parts: list[Part]
    calls: list[Part]
    results: list[Part]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.kind == "text")


class Held(Struct, frozen=True):
    """History that the server holds, and that a request continues by naming it."""

    items: list[Any]
    settings: Object = {}
    """What the request inherits besides."""
    upstream: bool = False
    """Whether the upstream of a recording holds it too."""


class Context(Struct, frozen=True):
    """What bears on a request, apart from its body."""

    headers: Mapping[str, str]
    memory: Memory
    held: Held | None = None


class Conversation(Struct):
    """A request with its server-held history expanded."""

    api: str
    body: Object
    """The request, with what it inherits."""
    context: Context
    items: list[Any]
    """The whole history in the API's own form."""
    system: Any = None
    partial: bool = False
    """Whether some history is held where this server cannot see it."""
    kept_in: str = ""
    """The id of the stored conversation that the request and its reply join."""
    forced: bool = False
    """Whether `tool_choice` demands a tool call."""
    tools: dict[str, Any] = {}
    """The input schema of each tool offered, by name."""
    more_tools: bool = False
    """Whether tools may also come from somewhere else, such as an MCP server."""
    turns: list[Turn] = []
    calls: list[Part] = []
    results: list[Part] = []
    thoughts: list[Part] = []
    irregular: list[tuple[Path, Any]] = []
    """The messages and blocks that are not of the plainest shape. Only these can break a rule on shape."""
    unpaired: list[tuple[list[Part], Turn]] = []
    """Where results must follow at once: the calls and the turn after them that are not plainly a pair."""

    @property
    def model(self) -> str:
        return as_text(self.body.get("model"))

    @property
    def stream(self) -> bool:
        return self.body.get("stream") is True

    @property
    def system_text(self) -> str:
        texts = [text_of(self.system), *(turn.text for turn in self.turns if turn.role == "system")]
        return "\n".join(filter(None, texts))

    @property
    def user_text(self) -> str:
        """What the user said last."""
        return next((text for turn in reversed(self.turns) if turn.role == "user" and (text := turn.text)), "")

    def last_turn(self, role: str) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if turn.role == role), None)

    def new_results(self) -> list[Part]:
        """The results that answer the model's latest reply."""
        new = 0
        for turn in reversed(self.turns):
            if turn.role == "assistant":
                break
            new += len(turn.results)
        # A loop may put each of several parallel calls right before its own result.
        if new and (served := self.context.memory.get(self.results[-1].id)):
            siblings = {call.id for call in served.calls} - {result.id for result in self.results[-new:]}
            while new < len(self.results) and self.results[-new - 1].id in siblings:
                new += 1
                siblings.remove(self.results[-new].id)
        return self.results[-new:] if new else []
