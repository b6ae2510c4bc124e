"""What a drill is, and what it is told of a run."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.load import Cassette
from _looptape_server.history.call import Call
from _looptape_server.matching.conditions import unmet_condition
from _looptape_server.model.conversation import Tool, ToolChoice
from _looptape_server.model.problem import Problem
from _looptape_server.model.wording import clip, without_escapes
from _looptape_server.providers.interface import Api
from looptape.drills.script import Script, scripted, target
from looptape.drills.side_calls import is_side_call, split


class AgentTraits(Struct, frozen=True):
    """How an agent calls the model."""

    api: Api
    streams: bool
    tool_choice: ToolChoice
    tools: dict[str, Tool]
    may_pause: bool = False
    calls: Sequence[Call] = ()
    """The run that the traits were read from."""

    @classmethod
    def of(cls, calls: Sequence[Call]) -> "AgentTraits | None":
        """Read the traits from the first call that got a tool call or a fault, or else from the first call."""
        if not calls:
            return None
        call = next((call for call in calls if call.tool_calls or call.details.fault), calls[0])
        api = call.details.api
        conversation = call.details.conversation()
        may_pause = api.capabilities.may_pause(conversation.body)
        return cls(api, call.stream, conversation.tool_choice, conversation.tools, may_pause, calls)


class Outcome(Struct, frozen=True):
    """One run of an agent."""

    calls: Sequence[Call]
    problems: Sequence[Problem]
    crash: str = ""
    """How it ended, if not cleanly: `raised KeyError: 'x'`, or `exited 1: ...`."""
    hung: bool = False
    status: int | None = None
    """A command's `returncode`. None if it hung, or if the agent is no command."""
    stdout: str = ""
    """What a command printed, up to the last megabyte."""
    stderr: str = ""
    plain_calls: Sequence[Call] = ()
    """The calls of the same agent on the plain cassette, if they are known."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


class Verdict(Struct, frozen=True):
    """How a drill went."""

    status: Literal["passed", "failed", "skipped"]
    reason: str
    """What happened, on one line."""


Limit = Callable[[Script, AgentTraits | None], str | None]
"""Returns why a drill does not apply, if that can be told yet. The traits are None until the agent has run."""


class Drill(Struct, frozen=True):
    """One way to vary a cassette, with where it applies, how a run is judged, and the fix for a failure."""

    name: str
    derive: Callable[[Script], Script]
    limits: tuple[Limit, ...]
    judge: Callable[[Script, Outcome], Verdict]
    """Decides a run, given the plain script and the outcome."""
    fix: str

    def skipped(self, plain: Cassette, traits: AgentTraits | None) -> Verdict | None:
        """Return a verdict of `skipped` if the drill does not apply to this cassette or this agent."""
        script = scripted(plain)
        for limit in self.limits:
            if reason := limit(script, traits):
                return Verdict("skipped", reason)
        return None

    def cassette(self, plain: Cassette, traits: AgentTraits | None = None) -> Cassette:
        """Derive the drill's variant of a cassette. Call this only if the drill is not skipped."""
        script, side_replies = split(plain, traits.calls if traits else ())
        replies = tuple(replace(reply, derived=True) for reply in [*side_replies, *self.derive(script)])
        return replace(plain, replies=replies, match="order")

    def verdict(self, plain: Cassette, outcome: Outcome, traits: AgentTraits | None = None) -> Verdict:
        """Judge a run against the variant. The run may show that the drill did not apply after all."""
        plain_calls = traits.calls if traits else ()
        script, _ = split(plain, plain_calls)
        drilled_calls = [call for call in outcome.calls if not is_side_call(call)]
        outcome = replace(outcome, calls=drilled_calls or outcome.calls, plain_calls=plain_calls)
        if _missed_target(script, outcome):
            return Verdict("skipped", "no call fits the `when` of the reply that the drill changes")
        return self.skipped(plain, AgentTraits.of(outcome.calls)) or self.judge(script, outcome)


def _missed_target(script: Script, outcome: Outcome) -> bool:
    """True if no call met the `when` of the reply that the drill changes.

    A cassette that several agents share may keep its first tool call for another one.
    """
    when = script[target(script)].when
    if not when or not outcome.calls:
        return False
    return all(unmet_condition(when, call.details.conversation()) for call in outcome.calls)


def crash_of(raised: BaseException | None) -> str:
    """Return the `crash` of an outcome in which the agent raised this. Empty if it raised nothing."""
    if not raised:
        return ""
    return f"raised {type(raised).__name__}: {clip(without_escapes(str(raised)), 160)}".removesuffix(": ")
