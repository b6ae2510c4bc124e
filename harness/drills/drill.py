"""What a drill is, and what it is told of a run."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.drills.script import Script, scripted, target
from mock_server.call import Call, notes
from mock_server.cassette.conditions import misfit
from mock_server.cassette.load import Cassette
from mock_server.problem import Problem
from mock_server.wire import Object, as_object, as_text, objects


class Habits(Struct, frozen=True):
    """How an agent calls the model."""

    api: str
    streams: bool
    allows_parallel: bool
    forces_a_call: bool
    names_the_tool: bool
    strict_tools: frozenset[str]

    @classmethod
    def of(cls, calls: Sequence[Call]) -> "Habits | None":
        """Taken from the call that got the first tool call, where there is one."""
        if not calls:
            return None
        call = next((call for call in calls if call.tool_calls or notes(call).fault), calls[0])
        request = as_object(call.request)
        choice, tools = as_object(request.get("tool_choice")), map(_definition, objects(request.get("tools")))
        serial = choice.get("disable_parallel_tool_use") or request.get("parallel_tool_calls") is False
        return cls(
            call.api,
            call.stream,
            allows_parallel=not serial,
            forces_a_call=notes(call).forced,
            names_the_tool="name" in _definition(choice),
            strict_tools=frozenset(as_text(tool.get("name")) for tool in tools if tool.get("strict") is True),
        )


def _definition(tool: Object) -> Object:
    """Chat Completions has it one level down."""
    return as_object(tool.get("function", tool))


class Outcome(Struct, frozen=True):
    """One run of an agent."""

    calls: Sequence[Call]
    problems: Sequence[Problem]
    crash: str = ""
    """How it ended, if not cleanly: `raised KeyError: 'x'`, or `exited 1: ...`."""
    hung: bool = False

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


class Verdict(Struct, frozen=True):
    status: Literal["passed", "failed", "skipped"]
    reason: str
    """What happened, on one line."""


Limit = Callable[[Script, Habits | None], str | None]
"""Why a drill does not apply, if that can be told yet."""


class Drill(Struct, frozen=True):
    name: str
    derive: Callable[[Script], Script]
    limits: tuple[Limit, ...]
    judge: Callable[[Script, Outcome], Verdict]
    """It is given the plain script."""
    fix: str

    def skipped(self, plain: Cassette, habits: Habits | None) -> Verdict | None:
        script = scripted(plain)
        reason = next(filter(None, (limit(script, habits) for limit in self.limits)), None)
        return Verdict("skipped", reason) if reason else None

    def cassette(self, plain: Cassette) -> Cassette:
        """Only for a drill that is not skipped."""
        return replace(plain, replies=tuple(self.derive(scripted(plain))), match="order")

    def verdict(self, plain: Cassette, outcome: Outcome) -> Verdict:
        script = scripted(plain)
        if _missed(script, outcome):
            return Verdict("skipped", "no call fits the `when` of the reply that the drill changes")
        return self.skipped(plain, Habits.of(outcome.calls)) or self.judge(script, outcome)


def _missed(script: Script, outcome: Outcome) -> bool:
    """A cassette that several agents share may keep its first tool call for another one."""
    when = script[target(script)].when
    return bool(when and outcome.calls) and all(misfit(when, notes(call).conversation()) for call in outcome.calls)
