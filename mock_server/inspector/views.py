"""Calls, parts and problems as the page shows them: scrubbed, clipped, and without what is empty."""

import json
from collections.abc import Sequence

from looptape.mock_server.inspector.threads import Place, spoken
from looptape.mock_server.model.call import Call, details_of, error_message
from looptape.mock_server.model.conversation import Conversation, Part, text_of
from looptape.mock_server.model.problem import Problem
from looptape.mock_server.model.tokens import estimate
from looptape.mock_server.model.wording import printable
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import JsonObject, as_text, show_path

_WIDTH = 4000
_LONGEST_SECRET = 9000
_MAX_QUOTED = 4


def filled(view: JsonObject) -> JsonObject:
    return {key: value for key, value in view.items() if value}


class Views:
    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber

    def text(self, text: str, width: int = _WIDTH) -> str:
        """Scrubbed before it is clipped, so that no part of a secret is left at the cut."""
        shown = self._scrubber.text(text[: width + _LONGEST_SECRET]).replace("\r\n", "\n")
        if len(shown) > width or len(text) > width + _LONGEST_SECRET:
            shown = f"{shown[:width]}… ({len(text):,} characters)"
        return printable(shown)

    def part(self, role: str, part: Part, name: str = "") -> JsonObject:
        if part.kind == "tool_use":
            text = json.dumps(self._scrubber.value(part.input), ensure_ascii=False)
        else:
            text = as_text(part.raw.get("type")) if part.kind == "other" else part.text
        view: JsonObject = {"role": role, "kind": part.kind, "text": self.text(text), "at": show_path(part.at)}
        if part.kind in ("tool_use", "tool_result"):
            view |= {"id": self.text(part.id, 200), "name": self.text(part.name or name, 200)}
        if part.kind == "tool_result":
            view |= {"error": part.is_error, "tokens": estimate(part.value)}
        return filled(view)

    def problem(self, problem: Problem, conversation: Conversation | None = None, known: int = 0) -> JsonObject:
        """It quotes the parts that it is about, if they are among the `known` ones that its call does not show."""
        texts = {key: self.text(getattr(problem, key), 2 * _WIDTH) for key in ("path", "message", "hint")}
        earlier = spoken(conversation)[:known] if conversation and "[" in problem.path else []
        quoted = [self.part(*one) for one in earlier if _overlap(show_path(one[1].at), problem.path)][:_MAX_QUOTED]
        return filled(
            {"rule": problem.rule, "severity": problem.severity, "call": problem.call, **texts, "quoted": quoted}
        )

    def call(self, call: Call, conversation: Conversation, place: Place, problems: Sequence[Problem]) -> JsonObject:
        known, usage = details_of(call), call.usage
        names = {part.key: part.name for part in conversation.calls}
        sent = [self.part(role, part, names.get(part.key, "")) for role, part in spoken(conversation)[place.known :]]
        if place.new_system and (system := text_of(conversation.system)):
            sent.insert(0, self.part("system", Part("text", system, at=conversation.system_path)))
        if not conversation.body:
            sent = [self.part("body", Part("text", call.body[: _WIDTH + _LONGEST_SECRET].decode(errors="replace")))]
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
            "output": usage.output_tokens,
            "estimated": known.estimated,
            "problems": [self.problem(problem, conversation, place.known) for problem in problems],
        }
        return filled(view | self._outcome(call))

    def _outcome(self, call: Call) -> JsonObject:
        known = details_of(call)
        error = error_message(call)
        return {
            "reply": [self.part("assistant", part) for part in known.served.parts] if known.served else [],
            "stop": self.text(known.served.stop_reason, 200) if known.served else "",
            "error": "" if error.startswith("looptape:") else self.text(error),
            "refused": known.refused,
            "fault": str(known.fault or ""),
        }


def _overlap(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return long == short or long.startswith((f"{short}.", f"{short}["))
