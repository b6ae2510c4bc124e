"""A request in terms that no provider owns. Every part remembers where in the JSON it came from."""

from __future__ import annotations

import math
import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from operator import is_
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from msgspec import Struct

from _looptape_server.model.demands import OutputFormat, Tool, ToolChoice
from _looptape_server.model.estimator import Estimator
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, as_text, decode_or, dumps, without

if TYPE_CHECKING:
    from _looptape_server.model.memory import Memory
    from _looptape_server.model.references import Reference

T = TypeVar("T")

PartKind = Literal["text", "thinking", "refusal", "tool_use", "tool_result", "other"]

_OPEN_REPLIES = 2
"""How many of the model's last turns stay unsettled. A loop moves its cache markers among those."""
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


class StoredHistory(Struct, frozen=True):
    """History that the server holds, and that a request continues by naming it."""

    items: list[Any]
    settings: JsonObject = {}
    """What the request inherits besides."""
    upstream: bool = False
    """Whether the upstream of a recording holds it too."""
    last_call: int | None = None
    """The number of the call whose reply it ends with."""


class RequestContext(Struct, frozen=True):
    """What bears on a request, apart from its body."""

    headers: Mapping[str, str]
    memory: Memory
    stored_history: StoredHistory | None = None
    retry: int = 0
    """0 for a first attempt, and then the number of the SDK's retry."""
    in_batch: bool = False
    earlier: Callable[[list[Any]], Conversation | None] = lambda items: None
    """Finds an earlier reading that has settled the start of these items."""
    over_socket: bool = False
    held: Collection[str] = ()
    """The ids of the responses that its WebSocket remembers, whether or not they are stored."""


class Mark(NamedTuple):
    """A point between two turns of a conversation, as how much of each kind comes before it."""

    items: int = 0
    turns: int = 0
    calls: int = 0
    results: int = 0
    thoughts: int = 0
    blocks: int = 0


_START = Mark()
_END = Mark(*[sys.maxsize] * len(Mark._fields))


class Stretch(Struct, frozen=True):
    """Some consecutive turns of a conversation."""

    start: int
    """The index of its first item."""
    items: list[Any]
    turns: list[Turn]
    calls: list[Part]
    results: list[Part]
    thoughts: list[Part]
    blocks: list[Part]

    @property
    def numbered_items(self) -> Iterator[tuple[int, Any]]:
        """Each item, after its index in the whole history."""
        return enumerate(self.items, self.start)


class Conversation(Struct, dict=True):
    """A request as its API has read it, with stored history expanded.

    The next request will repeat most of it. So all but its last few turns are *settled*: the next reading takes those
    over as they are, with whatever has been gathered from them, and the rules skip them if they were found sound.
    """

    api: str
    body: JsonObject
    """The request's JSON, with what it inherits and what its URL says."""
    context: RequestContext
    items: list[Any]
    """The whole history in the API's own form."""
    item_paths: list[JsonPath] = []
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
    output: OutputFormat | None = None
    output_definition: Any = None
    """Its schema in the API's own form."""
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

    input_tokens: int | None = None
    """The estimate, once it has been made."""
    taken_over: Mark = _START
    """How much comes from an earlier reading."""
    checked: Mark = _START
    """How much of that broke no rule, under the same settings."""
    settled: Mark = _START
    """How much a later reading may take over."""
    is_sound: bool = False
    """Whether it has been checked, and nothing was found."""
    settles_before: float = math.inf
    """The index of the first item whose reading depends on more than its own bytes, or changes more than its turn."""
    gathered: dict[Callable[[Stretch], Sequence[Any]], tuple[Mark, list[Any]]] = {}
    """What each function has gathered from the turns up to a mark."""
    settings: JsonObject = {}
    """The body without its history, and without what names stored history."""

    def take_over(self, path_of: Callable[[int], JsonPath], *history_keys: str) -> int:
        """Take over what an earlier reading has settled, and fill in `item_paths`. Returns the first item to read.

        `history_keys` are those of the body that hold or name history.
        """
        self.settings = without(self.body, *history_keys)
        earlier = self.context.earlier(self.items)
        if earlier and self._repeats_settled(earlier, path_of):
            mark = self.taken_over = earlier.settled
            self.item_paths = earlier.item_paths[: mark.items]
            self.turns = earlier.turns[: mark.turns]
            self.calls = earlier.calls[: mark.calls]
            self.results = earlier.results[: mark.results]
            self.thoughts = earlier.thoughts[: mark.thoughts]
            self.blocks = earlier.blocks[: mark.blocks]
            self.gathered = dict(earlier.gathered)
            if earlier.is_sound and earlier.settings == self.settings:
                self.checked = mark
        start = self.taken_over.items
        self.item_paths += map(path_of, range(start, len(self.items)))
        return start

    def _repeats_settled(self, earlier: Conversation, path_of: Callable[[int], JsonPath]) -> bool:
        """True if the items that another reading has settled, and the one after, are the very same here."""
        end = earlier.settled.items
        if (earlier.api, earlier.model) != (self.api, self.model) or end >= len(self.items):
            return False
        is_same_place = earlier.item_paths[end - 1] == path_of(end - 1)
        return is_same_place and all(map(is_, earlier.items[: end + 1], self.items))

    def never_settle(self, index: int) -> None:
        """Have every later request read this item, and those after it, anew."""
        self.settles_before = min(self.settles_before, index)

    def settle(self) -> None:
        """Mark what a later reading may take over. It ends before a turn of the model, so no call loses its result."""
        self.settled = self.taken_over
        if self.unpaired:
            return
        calls, results, replies = len(self.calls), len(self.results), 0
        for index in range(len(self.turns) - 1, self.taken_over.turns, -1):
            turn = self.turns[index]
            calls -= len(turn.calls)
            results -= len(turn.results)
            if turn.role != "assistant" or turn.results or self.turns[index - 1].role == "assistant":
                continue
            replies += 1
            if replies >= _OPEN_REPLIES and turn.start < self.settles_before:
                unsettled = [part for later in self.turns[index:] for part in later.parts]
                thoughts = len(self.thoughts) - sum(part.kind == "thinking" for part in unsettled)
                blocks = bisect_left(self.blocks, turn.start, key=lambda block: int(block.at[1]))
                self.settled = Mark(turn.start, index, calls, results, thoughts, blocks)
                return

    def stretch(self, start: Mark, end: Mark = _END) -> Stretch:
        """Return the turns between two marks, or from one to the end."""
        return Stretch(
            start.items,
            self.items[start.items : end.items],
            self.turns[start.turns : end.turns],
            self.calls[start.calls : end.calls],
            self.results[start.results : end.results],
            self.thoughts[start.thoughts : end.thoughts],
            self.blocks[start.blocks : end.blocks],
        )

    @cached_property
    def fresh(self) -> Stretch:
        """The turns that were read for this request, and not taken over."""
        return self.stretch(self.taken_over)

    @cached_property
    def unchecked(self) -> Stretch:
        """The turns that a rule has to look at, if it judges each by itself and by the request's settings."""
        return self.fresh if self.checked == self.taken_over else self.stretch(self.checked)

    @cached_property
    def unsettled(self) -> Stretch:
        return self.stretch(self.settled)

    def gather(self, find: Callable[[Stretch], Sequence[T]]) -> list[T]:
        """Return what a function finds in the whole history. It sees each settled turn once, over all the requests."""
        mark, found = self.gathered.get(find, (_START, []))
        if mark != self.settled:
            found = [*found, *find(self.stretch(mark, self.settled))]
            self.gathered[find] = (self.settled, found)
        return [*found, *find(self.unsettled)]

    @property
    def model(self) -> str:
        return as_text(self.body.get("model"))

    @property
    def stream(self) -> bool:
        return self.body.get("stream") is True

    @property
    def system_text(self) -> str:
        texts = [text_of(self.system), *self.gather(_system_texts)]
        return "\n".join(filter(None, texts))

    @property
    def user_text(self) -> str:
        """What the user said last."""
        for turn in reversed(self.turns):
            if turn.role == "user" and turn.text:
                return turn.text
        return ""

    @property
    def structured_output(self) -> OutputFormat | None:
        """The JSON that is wanted: as the answer's text, or as the input of the one tool that has to be called."""
        names = [self.tool_choice.name] if self.tool_choice.name else self.tool_choice.among or list(self.tools)
        if self.tool_choice.forced and len(names) == 1 and names[0] in self.tools:
            return OutputFormat(self.tools[names[0]].schema, names[0])
        return self.output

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


def _system_texts(stretch: Stretch) -> list[str]:
    return [turn.text for turn in stretch.turns if turn.role == "system"]
