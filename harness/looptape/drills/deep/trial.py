"""What a judge is given, and what it returns."""

import math
from typing import Literal

from msgspec import Struct

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.reply import CUT_SHORT, Reply
from _looptape_server.model.wording import count
from _looptape_server.wire.json_values import as_object
from looptape.drills.deep.baseline import Baseline
from looptape.drills.deep.cases import INSERTED, Case
from looptape.drills.drill import Outcome

Status = Literal["failed", "weak", "skipped", "passed"]
STATUSES: tuple[Status, ...] = ("failed", "weak", "skipped", "passed")
"""The gravest first."""


class DeepVerdict(Struct, frozen=True):
    """How a case went."""

    status: Status
    reason: str
    fix: str = ""
    """Empty where the fix is the drill's own."""
    call: int | None = None
    """The number of the call that shows it, if one does."""


class Trial(Struct, frozen=True):
    """A case's run, with the runs that it is compared with."""

    case: Case
    run: Outcome
    control: Outcome
    """The run of the case with the same meaning in the plainest form."""
    baseline: Baseline

    @property
    def struck(self) -> list[Call]:
        """The calls that got a reply which a drill put in."""
        return [call for call in self.run.calls if reply_of(call).place == INSERTED]

    @property
    def ending(self) -> str:
        return f"after {count(len(self.run.calls), 'call')}, the agent {self.run.crash or 'stopped'}"

    @property
    def next_turn(self) -> float:
        """The number of the first call after the strike that has other words of the user's from the plain run."""
        if not (struck := self.struck):
            return math.inf
        other_words = {site.request.user_text for site in self.baseline.sites} - {_user_text(struck[0])}
        later = (call for call in self.run.calls if call.number > struck[0].number)
        return next((call.number for call in later if _user_text(call) in other_words), math.inf)

    def has(self, *kinds: str) -> bool:
        return any(mutation.drill.kind in kinds for mutation in self.case)

    @property
    def is_relentless(self) -> bool:
        return any(mutation.place == "forever" for mutation in self.case)


def failed_assertion(run: Outcome) -> bool:
    """True if a test's own assertion ended it. That may describe the plain script, so it says little of the agent."""
    return run.crash.startswith("raised AssertionError")


def _user_text(call: Call) -> str:
    return call.details.conversation().user_text


def reply_of(call: Call) -> Reply:
    return call.details.reply or Reply()


def reply_text(call: Call) -> str:
    return "".join(part.text for part in reply_of(call).parts if part.kind in ("text", "refusal")).strip()


def is_cut(call: Call) -> bool:
    """True if a drill broke off the call's reply after it had begun."""
    reply = reply_of(call)
    is_stopped = reply.stop_reason in (*CUT_SHORT, "refusal")
    return reply.place == INSERTED and bool(reply.parts) and (is_stopped or not reply.arrives)


def same_turn(one: Conversation, other: Conversation) -> bool:
    """True if two requests offer the same tools, and the user's last words are the same."""
    return one.tools.keys() == other.tools.keys() and one.user_text.split("\n")[-1] == other.user_text.split("\n")[-1]


def tool_calls_of(call: Call) -> list[Part]:
    """Return the tool calls in a call's response, whether or not it arrived whole."""
    api = call.details.api
    parts = api.parts(api.output(as_object(call.response))) if call.status == 200 else []
    return [part for part in parts if part.kind == "tool_use"]


def served_calls(run: Outcome) -> list[Call]:
    """Return the calls whose replies arrived whole."""
    return [call for call in run.calls if call.details.served]
