"""Calls, parts and problems as the page shows them: scrubbed, clipped, and without what is empty."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import asdict

from _looptape_server.history.cache_breaks import Break
from _looptape_server.history.call import Call, error_message
from _looptape_server.inspector import raw
from _looptape_server.inspector.costs import Resent, tokens_within
from _looptape_server.inspector.threads import Position, RolePart, tool_names
from _looptape_server.model.blocks import Block, blocks_of
from _looptape_server.model.conversation import Conversation, Part, text_of
from _looptape_server.model.problem import OWN_PROBLEMS, Problem
from _looptape_server.model.wording import printable, without_escapes
from _looptape_server.redaction.messages import LONGEST_SECRET
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, show_path

_WIDTH = 4000
_REPORT_WIDTH = 50_000
_MAX_QUOTED = 4
_MAX_REWRITTEN = 20
_DIRECTION_MARKS = re.compile("([\u202a-\u202c\u2066-\u2069])")
"""They order right-to-left text, and the page keeps each text apart. The two that reverse letters stay escaped."""


def without_empty(view: JsonObject) -> JsonObject:
    """Drop the keys whose value is empty, zero or false, to keep the page small."""
    return {key: value for key, value in view.items() if value}


class Views:
    """Makes the JSON that the page renders, with secrets scrubbed."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber

    def text(self, text: str, width: int = _WIDTH) -> str:
        """Scrub text and then clip it, in that order so that no part of a secret is left at the cut."""
        shown = self._scrubber.text(text[: width + LONGEST_SECRET]).replace("\r\n", "\n")
        if len(shown) > width or len(text) > width + LONGEST_SECRET:
            shown = f"{shown[:width]}… ({len(text):,} characters)"
        pieces = _DIRECTION_MARKS.split(shown)
        pieces[::2] = map(printable, pieces[::2])
        return "".join(pieces)

    def report(self, value: Any) -> Any:
        """Return what was written for a terminal as plain text. In a list or an object, that is each string."""
        if isinstance(value, str):
            return self.text(without_escapes(value), _REPORT_WIDTH)
        if isinstance(value, list):
            return [self.report(member) for member in value]
        if isinstance(value, dict):
            return {key: self.report(member) for key, member in value.items()}
        return value

    def part(self, role: str, part: Part, describe: Callable[[Part], list[Block]] = blocks_of) -> JsonObject:
        """Return the view of one part. `describe` is its API's way to read what is no plain text."""
        blocks = describe(part) if part.kind in ("other", "tool_result") else []
        if part.kind == "tool_use":
            text = self._json(part.input)
        elif blocks:
            text = "\n".join(block.text for block in blocks if block.kind == "text")
        else:
            text = part.text
        view = {
            "role": self.text(role, 200),
            "kind": part.kind,
            "text": self.text(text),
            "at": show_path(part.at),
            "id": self.text(part.id, 200),
            "name": self.text(part.name, 200),
            "blocks": [self._block(block) for block in blocks if block.kind != "text"],
            "error": part.kind == "tool_result" and part.is_error,
            "encrypted": part.kind == "thinking" and not text and bool(part.signature),
        }
        return without_empty(view)

    def _block(self, block: Block) -> JsonObject:
        facts, text = raw.describe(block)
        view = {
            "kind": self.text(block.kind, 200),
            "facts": [self.text(fact, 200) for fact in facts],
            "text": self.text(text),
            "json": block.fields and self.text(self._json(block.fields)),
        }
        return without_empty(view)

    def _json(self, value: Any) -> str:
        return json.dumps(self._scrubber.value(value), ensure_ascii=False)

    def costliest(self, result: Resent) -> JsonObject:
        """Return the view of the tool result that has cost most."""
        return asdict(result) | {"name": self.text(result.name, 200), "at": show_path(result.at)}

    def cache_break(self, broken: Break) -> JsonObject:
        """Return the view of the place where a call left the cached prefix."""
        why = broken.explain(self._scrubber.text)
        view = {"earlier": broken.earlier.number, "lost": broken.lost, "cost": broken.cost()}
        return view | {"reason": self.text(why.reason), "fix": why.fix, "texts": list(why.texts)}

    def problem(self, problem: Problem, quoted: Sequence[JsonObject] = ()) -> JsonObject:
        """Return the view of a problem. `quoted` are the parts that it is about, if its call does not show them."""
        texts = {key: self.text(getattr(problem, key), 2 * _WIDTH) for key in ("path", "message", "hint")}
        view = {"rule": problem.rule, "severity": problem.severity, "call": problem.call, **texts}
        return without_empty({**view, "quoted": quoted})

    def call(
        self,
        call: Call,
        conversation: Conversation,
        parts: list[RolePart],
        place: Position,
        problems: Sequence[Problem],
    ) -> JsonObject:
        """Return the view of a call: the parts that are new in its request, its outcome and its problems."""
        usage = call.usage
        cost = call.cost
        cache = call.details.cache
        names = tool_names(parts)

        def view_of(index: int) -> JsonObject:
            role, part = parts[index]
            view = self._part_of(call, place, role, part)
            if part.kind == "tool_result":
                view["name"] = self.text(names[index], 200)
                view["tokens"] = tokens_within(part, conversation.estimator, usage.total_input_tokens)
            return without_empty(view)

        def quoted_by(problem: Problem) -> list[JsonObject]:
            earlier = range(place.shown) if "[" in problem.path else ()
            about = [index for index in earlier if _overlap(show_path(parts[index][1].at), problem.path)]
            return [view_of(index) for index in about[:_MAX_QUOTED]]

        sent = [view_of(index) for index in range(place.shown, len(parts))]
        if place.new_system and (system := text_of(conversation.system)):
            sent.insert(0, self.part("system", Part("text", system, at=conversation.system_path)))
        if not conversation.body:
            sent = [self.part("body", Part("text", call.body[: _WIDTH + LONGEST_SECRET].decode(errors="replace")))]
        change = {
            "removed": place.change.removed,
            "added": len(place.change.added),
            "parts": [view_of(index) for index in place.change.added[:_MAX_REWRITTEN]],
        }
        view = {
            "number": call.number,
            "thread": place.thread.number,
            "api": call.api,
            "model": self.text(conversation.model, 200),
            "title": self.text(conversation.user_text, 120) if place.thread.number == call.number else "",
            "status": call.status,
            "stream": call.stream,
            "retry": call.retry,
            "history": without_empty(change),
            "sent": sent,
            "input": usage.total_input_tokens,
            "cached": usage.cache_read_input_tokens,
            "written": usage.cache_creation_input_tokens,
            "output": usage.output_tokens,
            "estimated": call.details.estimated,
            "cost": cost,
            "unpriced": cost is None,
            "cacheBroke": cache is not None and cache.broke,
            "problems": [self.problem(problem, quoted_by(problem)) for problem in problems],
        }
        return without_empty(view | self._outcome(call, place, problems))

    def _part_of(self, call: Call, place: Position, role: str, part: Part) -> JsonObject:
        view = self.part(role, part, call.details.api.blocks)
        return view | without_empty({"pair": place.thread.pair(part)})

    def _outcome(self, call: Call, place: Position, problems: Sequence[Problem]) -> JsonObject:
        details = call.details
        outcome: JsonObject = {}
        if details.served:
            outcome["reply"] = [self._part_of(call, place, "assistant", part) for part in details.served.parts]
            outcome["stop"] = self.text(details.served.stop_reason, 200)
        if details.refused or not any(map(_replaced_the_reply, problems)):
            outcome["error"] = self.text(error_message(call))
        return outcome | {"refused": details.refused, "fault": str(details.fault or "")}


def _replaced_the_reply(problem: Problem) -> bool:
    """Return whether looptape answered the call with this problem, so that the call's error would only repeat it."""
    return problem.rule in OWN_PROBLEMS and problem.severity == "error" and not problem.answered


def _overlap(one: str, other: str) -> bool:
    """Return whether two paths are the same, or one lies inside the other."""
    short, long = sorted((one, other), key=len)
    return long == short or long.startswith((f"{short}.", f"{short}["))
