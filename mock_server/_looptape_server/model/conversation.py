"""A request in terms that no provider owns. Every part remembers where in the JSON it came from."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from _looptape_server.model.estimator import Estimator
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, as_text, decode_or, dumps

if TYPE_CHECKING:
    from _looptape_server.model.memory import Memory
    from _looptape_server.model.references import Reference

PartKind = Literal["text", "thinking", "refusal", "tool_use", "tool_result", "other"]

_READS_AS_ERROR = re.compile(r'\s*(error\b|\{\s*"error"\s*:(?!\s*(null|false|"")))', re.IGNORECASE)


def text_of(content: Any) -> str:
    """Return the text in a string or a list of blocks. A block that has none is named in brackets."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(block, dict) and "type" in block for block in content):
        return "\n".join(as_text(block["text"]) if "text" in block else f"[{block['type']}]" for block in content)
    return dumps(content)


class Part(Struct, gc=False):
    """A piece of a turn: one that a request holds, or one that a reply will say."""

    kind: PartKind
    value: Any = None
    """The text, a call's input, or a result's content, in whichever form the API gives it."""
    raw: JsonObject = {}
    """The JSON that it was read from."""
    at: JsonPath = ()
    id: str = ""
    """The id of a tool call, or of the call that a result answers. Empty on an API that has none."""
    key: str = ""
    """What pairs a call with its result, and with the same call in later requests.

    It is the id, where there is one. An API without ids makes a key from the call's name and input.
    """
    name: str = ""
    signature: str = ""
    """What the provider knows a thinking block by."""
    error_flag: bool | None = None
    """Whether a result is marked as an error. None on an API that has no such mark."""
    provisional: bool = False
    """Whether a result says that its tool is still running, so that the call may be answered again."""
    free_text: bool = False
    """Whether a call's input is text, even if it looks like JSON."""
    references: tuple[Reference, ...] = ()
    """The places in a scripted input or `json` value that are still to be filled from tool results."""

    @property
    def text(self) -> str:
        return text_of(self.value)

    @property
    def input(self) -> Any:
        """A call's input, parsed. Arguments that are not JSON stay a string."""
        if isinstance(self.value, str) and not self.free_text:
            return decode_or(self.value, self.value)
        return self.value

    @property
    def object_input(self) -> JsonObject:
        """A call's input, where it can only be an object. Of text that was cut off, it is what parses."""
        if not isinstance(self.value, str):
            return dict(self.value)
        return as_object(decode_or(self.value, None) or decode_or(self.value + "}", None))

    @property
    def is_error(self) -> bool:
        """Whether a result is an error: by its flag, or where the API has none, by how its text begins."""
        if self.error_flag is None:
            return _READS_AS_ERROR.match(self.text) is not None
        return self.error_flag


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


class Tool(Struct, frozen=True):
    """A tool that a request offers."""

    schema: Any = None
    strict: bool = False
    """Whether the provider holds the model to the schema."""
    name: str = ""
    namespace: str = ""
    """The group of tools that it was offered in, if any."""
    kind: str = ""
    """Its type in the API's own words, if the API calls tools in several ways."""
    takes: Literal["arguments", "text", "action"] = "arguments"
    """Its input: JSON arguments, free text, or an action whose form the provider fixes."""


class ToolChoice(Struct, frozen=True):
    """What a request demands of the model's tool calls."""

    forced: bool = False
    """Whether it must call a tool."""
    forbidden: bool = False
    """Whether it may call none."""
    name: str = ""
    """The tool that it must call, if the request names one."""
    parallel: bool = True
    """Whether it may call several at once."""


class StoredHistory(Struct, frozen=True):
    """History that the server holds, and that a request continues by naming it."""

    items: list[Any]
    settings: JsonObject = {}
    """What the request inherits besides."""
    upstream: bool = False
    """Whether the upstream of a recording holds it too."""


class RequestContext(Struct, frozen=True):
    """What bears on a request, apart from its body."""

    headers: Mapping[str, str]
    memory: Memory
    stored_history: StoredHistory | None = None
    retry: int = 0
    """0 for a first attempt, and then the number of the SDK's retry."""


class Conversation(Struct):
    """A request as its API has read it, with stored history expanded."""

    api: str
    body: JsonObject
    """The request's JSON, with what it inherits and what its URL says."""
    context: RequestContext
    items: list[Any]
    """The whole history in the API's own form."""
    item_paths: Sequence[JsonPath] = ()
    """Where each item stands in the request."""
    system: Any = None
    """The system prompt, if it stands outside the history."""
    system_path: JsonPath = ("system",)
    partial: bool = False
    """Whether some history is held where this server cannot see it."""
    stored: bool = True
    """Whether the provider would keep the reply, for a later request to name."""
    conversation_id: str = ""
    """The stored conversation that the request and its reply join."""
    tools: dict[str, Tool] = {}
    """By the names that a cassette may call them."""
    tool_definitions: Any = None
    """The tools in the API's own form."""
    more_tools: bool = False
    """Whether tools may also come from somewhere else, such as an MCP server."""
    tool_choice: ToolChoice = ToolChoice()
    max_output_tokens: int = 0
    """0 if the request sets no limit."""
    stop_sequences: list[Any] = []
    output_schema: Any = None
    """The JSON schema that the reply must fit, if any."""
    thinking: bool = False
    """Whether the request turns thinking on, where that adds to the prompt."""
    estimator: Estimator = Estimator()
    """How its model counts tokens."""
    turns: list[Turn] = []
    calls: list[Part] = []
    results: list[Part] = []
    thoughts: list[Part] = []
    blocks: list[Part] = []
    """A part for every content block that is an object. Only an API whose messages consist of blocks fills it in."""
    unpaired: list[tuple[list[Part], Turn]] = []
    """Each turn's calls with the next turn, unless that opens with their results, in order, and has no other result.

    Results that follow no calls are listed with an empty list, and calls that end the history with an empty turn.
    Only an API whose results must follow their calls at once fills it in.
    """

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
        for turn in reversed(self.turns):
            if turn.role == "user" and turn.text:
                return turn.text
        return ""

    def offer(self, tool: Tool) -> None:
        """Add a tool. One in a namespace goes by `namespace.name`, and by its bare name if no other tool has that."""
        if tool.namespace:
            self.tools.setdefault(tool.name, tool)
            self.tools[f"{tool.namespace}.{tool.name}"] = tool
        else:
            self.tools[tool.name] = tool

    def tool_for(self, call: Part) -> Tool:
        """Return the tool that a scripted call names. If none is offered, make up one like those that are."""
        if call.name in self.tools:
            return self.tools[call.name]
        is_text = isinstance(call.input, str)
        alike = [tool for tool in self.tools.values() if tool.takes == ("text" if is_text else "arguments")]
        return Tool(name=call.name, kind=alike[0].kind if alike else "")

    def last_turn(self, role: str) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if turn.role == role), None)

    def new_results(self) -> list[Part]:
        """Return the results that answer the model's latest reply."""
        count = 0
        for turn in reversed(self.turns):
            if turn.role == "assistant":
                break
            count += len(turn.results)
        if not count:
            return []
        # A loop may put each of several parallel calls right before its own result.
        if served := self.context.memory.get(self.results[-1].key):
            siblings = {call.key for call in served.calls} - {result.key for result in self.results[-count:]}
            while count < len(self.results) and self.results[-count - 1].key in siblings:
                count += 1
                siblings.remove(self.results[-count].key)
        return self.results[-count:]
