"""What happened in one run, as data. The checks read this and nothing else."""

from typing import Any, Literal

from msgspec import Struct

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.problem import Problem
from _looptape_server.model.reply import CUT_SHORT, Reply
from looptape.drills.faults.drill import Drill
from looptape.drills.marks import Marks
from looptape.drills.plan import Plan

_NOT_WHOLE = (*CUT_SHORT, "refusal", "server_timeout", "schema_enforcement_failed")


class Crash(Struct, kw_only=True):
    """An exception, and where it came from."""

    type: str
    message: str = ""
    origin: Literal["accident", "meant", "let-through", "assertion", "test-failed"]
    """`let-through` is the provider's or a tool's own error. `test-failed` is `pytest.fail`."""
    function: str = ""
    where: str = ""
    """The innermost file and line of the program's own."""
    is_caught: bool = False
    """Whether the program went on, with a handler for any exception or a line in its log."""
    after_call: int = 0

    @property
    def subject(self) -> str:
        return f"{self.type} in {self.function}" if self.function else self.type

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


class ToolRun(Struct, kw_only=True):
    """One run of a tool's function."""

    name: str
    arguments: str
    """As JSON, with the `repr` of what is no JSON."""
    after_call: int
    where: str = ""
    may_return_none: bool = False
    drill: Drill | None = None
    """What was done to it."""
    stand_in: str = ""
    """The text that it returned in place of its own, within its result."""
    is_guess: bool = False
    """Whether the real tool may never return such a thing."""
    result: dict[str, Any] = {}
    """Its result under `value`, if that is plain JSON."""
    has_ended: bool = False
    raised: bool = False
    is_after_cancel: bool = False
    """Whether it began when an interrupt had already stopped another run of its turn."""

    @property
    def was_cancelled(self) -> bool:
        return self.raised and self.drill is not None and self.drill.kind == "interrupt"

    @property
    def is_running(self) -> bool:
        """False also for one that was interrupted, which may never report its end."""
        return not self.has_ended and not (self.drill and self.drill.kind == "interrupt")


class Served(Struct, kw_only=True, eq=False):
    """A call, and the reply that was chosen for it."""

    call: Call
    request: Conversation
    reply: Reply
    role: Literal["script", "drill", "spare", "side"]
    """`spare` answers a program that goes on past the script's end. `side` is for a title, a summary or a sub-agent."""
    step: int = 0
    """The index of the script's reply that it is, or that it comes before."""
    strand: int = 0
    """Which of the turn's conversations it is in. 0 is the main one."""
    drills: tuple[Drill, ...] = ()
    """Those that made it or changed it."""
    marks: Marks = Marks()
    is_last: bool = False
    """Whether the turn is over with it."""
    output_so_far: int = 0
    """How many bytes of output the turn had when the call came."""

    @property
    def is_whole(self) -> bool:
        """Whether it reached the program, and was not cut or refused."""
        served = self.call.details.served
        return served is not None and served.stop_reason not in _NOT_WHOLE

    @property
    def calls(self) -> list[Part]:
        """Its tool calls, whole or not, as far as they were sent."""
        api, response = self.call.details.api, self.call.response
        if served := self.call.details.served:
            return served.calls
        if self.call.status == 200 and isinstance(response, dict):
            return [part for part in api.parts(api.output(response)) if part.kind == "tool_use"]
        return []


class Interruption(Struct, frozen=True):
    """How far a turn had come when it was interrupted."""

    after_call: int
    output_so_far: int


Ending = Literal["ended", "hung", "overran", "spun", "killed", "late"]
"""`overran` is stopped for too many calls, `spun` for refused ones, `killed` by a drill, and `late` at the deadline."""


class Turn(Struct, kw_only=True, eq=False):
    """What a user said, and all that came of it. A program that takes no turns has one, with no text."""

    number: int
    """Counted from 0, for each user."""
    text: str = ""
    user: int = 0
    mark: str = ""
    """A word in its text that no other turn has. Only a turn that the drills add has one."""
    after_restart: bool = False
    served: list[Served] = []
    tools: list[ToolRun] = []
    crashes: list[Crash] = []
    drills: list[Drill] = []
    """Those that have struck in it, in order."""
    interruption: Interruption | None = None
    ending: Ending | None = None
    """None until it is over."""
    status: int | None = None
    """The exit status, if a process ended with it."""
    stdout: str = ""
    stderr: str = ""

    @property
    def steps(self) -> list[Served]:
        """What was served to the main conversation."""
        return [served for served in self.served if served.role != "side"]

    @property
    def results(self) -> list[Part]:
        """The tool results that its requests bring."""
        return [result for served in self.served for result in served.request.new_results()]

    def calls_of(self, tool: str) -> int:
        return sum(call.name == tool for served in self.served for call in served.calls)

    def runs_of(self, tool: str) -> int:
        return sum(run.name == tool for run in self.tools)

    def steps_after(self, call: int) -> list[Served]:
        return [served for served in self.steps if served.call.number > call]

    def attempts(self, struck_by: Drill | None = None) -> int:
        """Count the calls, or those that a drill struck, without the SDK's own retries."""
        own = [served for served in self.served if not served.call.retry]
        return sum(struck_by is None or struck_by in served.drills for served in own)

    @property
    def answer(self) -> Served | None:
        """The reply that finished the turn, if the program got that far."""
        return next((served for served in reversed(self.steps) if served.is_last and served.is_whole), None)

    @property
    def output(self) -> str:
        return f"{self.stdout}\n{self.stderr}"

    @property
    def crash(self) -> Crash | None:
        """The exception that ended the turn: the last, if no call came after it."""
        last_call = self.served[-1].call.number if self.served else 0
        if self.crashes and self.crashes[-1].after_call >= last_call:
            return self.crashes[-1]
        return None

    @property
    def has_ended_well(self) -> bool:
        return self.ending == "ended" and not self.status and all(crash.is_caught for crash in self.crashes)

    def was_struck_only_by(self, *kinds: str) -> bool:
        return all(drill.kind in kinds for drill in self.drills)

    def was_struck_by(self, *kinds: str) -> bool:
        return any(drill.kind in kinds for drill in self.drills)


class Happening(Struct, frozen=True):
    """Something other than a call, with its place among the calls. No clock orders them, since a test may stop it."""

    after_call: int
    turn: Turn
    what: Literal["began", "ended"] | ToolRun | Crash | Drill
    """A drill is one that interrupted or killed the program."""


Moment = Call | ToolRun | Crash | Turn
"""Where a law was broken. A turn stands for its end."""


class Trace(Struct, kw_only=True):
    plan: Plan
    turns: list[Turn] = []
    calls: list[Call] = []
    """All of them, also those that were refused."""
    happenings: list[Happening] = []
    """In order."""
    problems: list[Problem] = []
    """Without those that are allowed."""
    tools_found: set[str] = set()
    """The tools whose functions have the probe in them."""
    asks_at: str = ""
    """The file and line at which the program calls the model."""
    names_sessions: bool = False
    """Whether the program was given a name for each conversation, and so is meant to keep it."""
    is_service: bool = False
    is_out_of_step: bool = False
    """Whether a turn was taken for over while the program still worked on it."""
    control: "Trace | None" = None
    """The run of the plan's `beside` alone."""

    @property
    def served(self) -> list[Served]:
        return sorted((one for turn in self.turns for one in turn.served), key=lambda one: one.call.number)

    def has(self, drill: str) -> bool:
        return any(strike.name == drill for strike in self.plan)

    def drills_until(self, turn: Turn) -> list[Drill]:
        """Return the drills that have struck in a turn, or before it."""
        return [drill for one in self.turns[: self.turns.index(turn) + 1] for drill in one.drills]

    def before(self, turn: Turn) -> Turn | None:
        """Return the same user's previous turn."""
        return next((one for one in self.turns if (one.user, one.number) == (turn.user, turn.number - 1)), None)

    def counterpart(self, turn: Turn) -> Turn:
        """Return the turn of this plain run that another run's turn is like."""
        return self.turns[min(turn.number, len(self.turns) - 1)]
