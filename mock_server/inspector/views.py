"""Calls, parts and problems as the page shows them: scrubbed, clipped, and without what is empty."""

import json
from collections.abc import Sequence

from looptape.mock_server.inspector.threads import Place, parts_with_roles, tokens_within
from looptape.mock_server.model.call import Call, details_of, error_message
from looptape.mock_server.model.conversation import Conversation, Part, text_of
from looptape.mock_server.model.problem import Problem
from looptape.mock_server.model.wording import printable
from looptape.mock_server.redaction.messages import LONGEST_SECRET
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import JsonObject, as_text, show_path

_WIDTH = 4000
_MAX_QUOTED = 4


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
        return printable(shown)

    def part(self, role: str, part: Part, name: str = "", tokens: int = 0) -> JsonObject:
        """Return the view of one part. For a result, `name` is the tool's and `tokens` is its size."""
        if part.kind == "tool_use":
            text = json.dumps(self._scrubber.value(part.input), ensure_ascii=False)
        elif part.kind == "other":
            text = as_text(part.raw.get("type"))
        else:
            text = part.text
        view: JsonObject = {"role": role, "kind": part.kind, "text": self.text(text), "at": show_path(part.at)}
        if part.kind in ("tool_use", "tool_result"):
            view |= {"id": self.text(part.id, 200), "name": self.text(part.name or name, 200)}
        if part.kind == "tool_result":
            view |= {"error": part.is_error, "tokens": tokens}
        return without_empty(view)

    def problem(self, problem: Problem, conversation: Conversation | None = None, shown: int = 0) -> JsonObject:
        """Return the view of a problem.

        It quotes the parts that it is about if they are among the first `shown`, which its own call does not repeat.
        """
        texts = {key: self.text(getattr(problem, key), 2 * _WIDTH) for key in ("path", "message", "hint")}
        quoted = []
        if conversation and "[" in problem.path:
            earlier = parts_with_roles(conversation)[:shown]
            quoted = [self.part(role, part) for role, part in earlier if _overlap(show_path(part.at), problem.path)]
        view = {"rule": problem.rule, "severity": problem.severity, "call": problem.call, **texts}
        return without_empty({**view, "quoted": quoted[:_MAX_QUOTED]})

    def call(self, call: Call, conversation: Conversation, place: Place, problems: Sequence[Problem]) -> JsonObject:
        """Return the view of a call: the parts that are new in its request, its outcome and its problems."""
        usage = call.usage
        cost = call.cost
        cache = details_of(call).cache
        names = {part.key: part.name for part in conversation.calls}
        new_parts = parts_with_roles(conversation)[place.shown :]
        sent = [
            self.part(role, part, names.get(part.key, ""), tokens_within(part, conversation, usage.total_input_tokens))
            for role, part in new_parts
        ]
        if place.new_system and (system := text_of(conversation.system)):
            sent.insert(0, self.part("system", Part("text", system, at=conversation.system_path)))
        if not conversation.body:
            sent = [self.part("body", Part("text", call.body[: _WIDTH + LONGEST_SECRET].decode(errors="replace")))]
        view = {
            "number": call.number,
            "thread": place.thread.number,
            "api": call.api,
            "model": self.text(conversation.model, 200),
            "title": self.text(conversation.user_text, 120) if place.thread.number == call.number else "",
            "status": call.status,
            "stream": call.stream,
            "retry": call.retry,
            "sent": sent,
            "input": usage.total_input_tokens,
            "cached": usage.cache_read_input_tokens,
            "written": usage.cache_creation_input_tokens,
            "output": usage.output_tokens,
            "estimated": details_of(call).estimated,
            "cost": cost,
            "unpriced": cost is None,
            "cacheBroke": cache is not None and cache.broke,
            "problems": [self.problem(problem, conversation, place.shown) for problem in problems],
        }
        return without_empty(view | self._outcome(call))

    def _outcome(self, call: Call) -> JsonObject:
        details = details_of(call)
        outcome: JsonObject = {}
        if details.served:
            outcome["reply"] = [self.part("assistant", part) for part in details.served.parts]
            outcome["stop"] = self.text(details.served.stop_reason, 200)
        error = error_message(call)
        if not error.startswith("looptape:"):  # Those are shown as problems.
            outcome["error"] = self.text(error)
        return outcome | {"refused": details.refused, "fault": str(details.fault or "")}


def _overlap(one: str, other: str) -> bool:
    """Return whether two paths are the same, or one lies inside the other."""
    short, long = sorted((one, other), key=len)
    return long == short or long.startswith((f"{short}.", f"{short}["))
