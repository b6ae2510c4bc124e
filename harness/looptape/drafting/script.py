"""Turn what a program asked for into a short, commented script."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from _looptape_server.auto.answers import call_of, callable_tools, is_output_tool
from _looptape_server.auto.writing import reply_keys
from _looptape_server.cassette.yaml_writer import yaml_member
from _looptape_server.matching.conditions import unmet_condition
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import Condition
from _looptape_server.model.wording import clip, printable
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject
from looptape.drafting.drafter import Asked

_MOST_ROUNDS = 3
"""More tools than this share replies, so that the script stays under a loop's cap on steps."""
_HANDOFF = re.compile(r"(transfer|handoff|hand_off)(_to_\w+)?")
_STEADY_WORDS = re.compile(r"[^\W\d][^\d\n]{8,40}\b")
"""Some words of a prompt. Those with a digit may be a date or an id, which the next run would not have."""


class Entry(Struct, frozen=True):
    """A reply of the script, a comment, or a reply under a comment."""

    keys: JsonObject = {}
    comment: str = ""


class Script:
    """The replies for the side calls, each with a `when`, and then those of the main conversation, in order."""

    def __init__(self, asked: Sequence[Asked]) -> None:
        self.tools: list[str] = []
        """Those that will run when it is played."""
        self._entries: list[Entry] = []
        self._offered: set[str] = set()
        main = next((one for one in asked if _own_tools(one.request)), asked[-1])
        in_order = []
        for one in asked:
            others = [other.request for other in asked if _kind(other.request) != _kind(one.request)]
            is_side = _kind(one.request) != _kind(main.request) and not _own_tools(one.request)
            if is_side and (condition := _telling_apart(one.request, others)):
                self._add_side_call(one, condition)
            else:
                in_order.append(one)
        for one in in_order:
            self._add_turn(one)

    def save(self, file: Path, scrubber: Scrubber) -> None:
        """Write the script to a new file. Raises OSError, also if the file exists."""
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(self._as_yaml(scrubber))

    def tools_that_run(self) -> str:
        if not self.tools:
            return "It calls none of your tools."
        return f"When it is played, these tools really run, with made-up values: {', '.join(map(clip, self.tools))}."

    def _as_yaml(self, scrubber: Scrubber) -> str:
        heading = "A draft, made from what the program asked for. No model said any of it, so edit it freely."
        pieces = [_comment(heading), _comment(scrubber.value(self.tools_that_run())), "replies:\n"]
        for entry in self._entries:
            pieces.append(_comment(scrubber.value(entry.comment), "  "))
            if entry.keys:
                pieces.append(yaml_member(scrubber.value(entry.keys)))
        return "".join(pieces)

    def _add_side_call(self, asked: Asked, condition: Condition) -> None:
        when = {condition.subject: condition.wanted}
        if not any(entry.keys.get("when") == when for entry in self._entries):
            keys = {"when": when, **reply_keys([asked.answer], asked.request), "times": "forever"}
            self._entries.append(Entry(keys, "A side call, such as a guardrail, a router or a title."))

    def _add_turn(self, asked: Asked) -> None:
        """Add a call of each tool that is new in this request, and then its answer."""
        request = asked.request
        names = [name for name in _own_tools(request) if name not in self._offered and name != asked.answer.name]
        self._offered.update(names)
        if request.tool_choice.name:
            names = []
        handoffs = list(filter(_HANDOFF.fullmatch, names))
        calls = list(self._calls([name for name in names if name not in handoffs], request))
        size = -(-len(calls) // _MOST_ROUNDS) if request.tool_choice.parallel else 1
        for start in range(0, len(calls), max(1, size)):
            self._add_calls(calls[start : start + size], request)

        if handoffs:
            self._add_handoff(handoffs, request)
        elif not asked.is_served:
            self._add_calls([asked.answer], request, "The request forces a call, so the draft saw no further.")
            self._entries.append(Entry({"auto": True, "times": "forever"}, "Whatever the program asks after that."))
        else:
            said = f"The answer to: {clip(request.user_text)}" if request.user_text else "The answer."
            self._entries.append(Entry(reply_keys([asked.answer], request), said))

    def _add_handoff(self, names: list[str], request: Conversation) -> None:
        others = f" The others are {', '.join(map(clip, names[1:]))}." if names[1:] else ""
        for call in self._calls(names[:1], request):
            self._add_calls([call], request, f"A handoff.{others}")
        self._entries.append(Entry({"auto": True}, "The answer, in whatever form the next agent asks for."))

    def _add_calls(self, calls: list[Part], request: Conversation, comment: str = "") -> None:
        self.tools += [call.name for call in calls if call.name not in self.tools]
        self._entries.append(Entry(reply_keys(calls, request), comment))

    def _calls(self, names: list[str], request: Conversation) -> Iterator[Part]:
        for name in names:
            try:
                yield call_of(name, request)
            except Unanswerable as error:
                self._entries.append(Entry(comment=f"A call is left out: {error}."))


def _own_tools(request: Conversation) -> list[str]:
    return [name for name in callable_tools(request) if not is_output_tool(name)]


def _kind(request: Conversation) -> tuple[object, ...]:
    """Return what the requests of one agent share."""
    return request.model, list(request.tools), request.output, _STEADY_WORDS.findall(request.system_text)[:1]


def _telling_apart(request: Conversation, others: list[Conversation]) -> Condition | None:
    """Return a condition that a request meets, and none of the others does."""
    output = request.structured_output
    conditions = [Condition("output", name) for name in (output.names if output else ())]
    conditions += [Condition("system", words.strip()) for words in _STEADY_WORDS.findall(request.system_text)[:3]]
    conditions.append(Condition("model", request.model))
    for condition in conditions:
        if all(unmet_condition([condition], other) for other in others):
            return condition
    return None


def _comment(text: str, indent: str = "") -> str:
    return "".join(f"{indent}# {line}\n" for line in textwrap.wrap(printable(" ".join(text.split())), 110))
