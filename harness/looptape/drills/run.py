"""One run of one plan. The server, the probe and the target all report here, from their own threads."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from _looptape_server.core import Core
from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpResponse
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import Reply
from looptape.drills.director import Director
from looptape.drills.faults import fixes
from looptape.drills.faults.catalog import DRILLS
from looptape.drills.faults.drill import MAX_CALLS, Drill
from looptape.drills.faults.tools import ORDERS
from looptape.drills.marks import made_up_words
from looptape.drills.plan import Plan
from looptape.drills.script import Script
from looptape.drills.trace import Crash, Happening, Interruption, Served, ToolRun, Trace, Turn

_LONG_CHAT = 12
_HOLD_SECONDS = 1.0
"""How long a reply waits for the other user's request. A program that serves one user at a time never sends it."""
_INTERRUPT_SECONDS = 0.3
"""How long a reply waits for an interrupted program to hang up."""
_SETTLE_SECONDS = 0.1
"""How long the other calls of a reply get to start. An interrupt among those would land by chance."""
_EARLY_SECONDS = 0.01
_DEADLINE_GRACE_SECONDS = 0.5

Event = dict[str, Any]


class Setup(msgspec.Struct, kw_only=True):
    """What all the runs of one program share."""

    tools: list[list[str]] = []
    """For each tool its name, its function's name, and that function's module or else an empty string."""
    plain_results: dict[str, Event] = {}
    """What each tool returned in the plain run."""
    marks_answers: bool = False
    adds_turns: bool = False
    start_up_seconds: float = 0
    """How long the program may take before its first call."""
    deadline: float | None = None


class Run:
    """Carries a plan out, and keeps its trace. Without a `script`, the server's cassette plays."""

    def __init__(self, plan: Plan, script: Script | None, setup: Setup) -> None:
        self.trace = Trace(plan=plan)
        self.setup = setup
        self.interrupt: Callable[[Turn], None] = lambda turn: None
        self.kill: Callable[[Turn], None] = lambda turn: None
        self.output_size: Callable[[Turn], int] = lambda turn: 0
        self._script = script
        self._words = made_up_words()
        self._director = Director(script, plan, self._words if setup.marks_answers else None) if script else None
        self._changed = threading.Condition()
        self._held: Turn | None = None
        self._interleaves = self.has("two-users")
        self._armed: dict[Turn, Drill] = {}
        """What is to be done to the next tool that each turn runs."""
        self._in_stream: dict[Call, Callable[[], None]] = {}
        """What is to be done while the stream that answers a call is held."""
        self._tool_runs: dict[str, ToolRun] = {}
        self._first_calls: list[int] = []
        self._core: Core | None = None

    def attach(self, core: Core) -> None:
        """Have a server take its replies from this run."""
        self._core = core
        if self._director:
            core.state.director, core.state.pacing = self._reply_to, self._hold_stream

    @property
    def written_replies(self) -> Sequence[Reply]:
        assert self._core
        return self._core.cassette.replies

    def has(self, drill: str) -> bool:
        return self.trace.has(drill)

    # Turns

    def turns(self, texts: Sequence[str], user: int = 0) -> Iterator[Turn]:
        """Yield a user's turns: the given ones, and then those that show whether the conversation goes on."""
        for number, text in enumerate(texts):
            yield Turn(number=number, text=text, user=user)
        end = len(texts) + self._added_turns()
        for number in range(len(texts), end):
            turn = self._added_turn(number, user)
            yield turn
        # One turn that reaches no model may have been taken as the answer to a question, such as "Try again?".
        if end > len(texts) and self.trace.plan and not turn.served and not self.has("two-users"):
            yield self._added_turn(end, user)

    def _added_turn(self, number: int, user: int) -> Turn:
        mark = next(self._words)
        return Turn(number=number, text=f"Please do that once more, for {mark}.", user=user, mark=mark)

    def _added_turns(self) -> int:
        if not self.setup.adds_turns:
            return 0
        if self.has("long-chat"):
            return _LONG_CHAT
        return 2 if any(strike.place == "later" for strike in self.trace.plan) else 1

    def begin(self, turn: Turn) -> None:
        with self._changed:
            self.trace.turns.append(turn)
            self._first_calls.append(self._call_count() + 1)
            self.trace.happenings.append(Happening(self._call_count(), turn, "began"))

    def end(self, turn: Turn) -> None:
        with self._changed:
            turn.ending = turn.ending or ("late" if self._is_late(turn) else "ended")
            self.trace.happenings.append(Happening(self._call_count(), turn, "ended"))
            self._changed.notify_all()

    def wait_for_call(self, turn: Turn) -> None:
        """Wait until a turn has made a call, or is over."""
        with self._changed:
            self._changed.wait_for(lambda: turn.served or turn.ending)

    def on_heard(self, turn: Turn) -> None:
        """Strike a turn whose text the program has just taken, if the plan says so."""
        if self._script and turn.number == len(self._script.turns) and self.has("interrupt-early"):
            time.sleep(_EARLY_SECONDS)
            self._act(DRILLS["interrupt-early"], turn)

    def finish(self) -> Trace:
        """Return the trace, with the server's calls and problems."""
        assert self._core
        log = self._core.state.log
        if self._director is None:
            self._core.report_unused()
        self.trace.calls = log.calls
        self.trace.problems = self._core.settings.counted(list(log.problems))
        return self.trace

    def calls_by_turn(self) -> list[list[Call]]:
        ends = [*self._first_calls[1:], len(self.trace.calls) + 1]
        return [self.trace.calls[first - 1 : end - 1] for first, end in zip(self._first_calls, ends, strict=True)]

    def is_waiting(self, turn: Turn) -> bool:
        """True while a turn has a tool running, or a call is being answered."""
        assert self._core
        last_call = self._core.state.log.call(self._call_count())
        return any(tool.is_running for tool in turn.tools) or (last_call is not None and last_call.ended is None)

    def stop_if_overrun(self, turn: Turn) -> None:
        """End a turn that goes on sending what the server refuses. The director never sees such calls."""
        first_call = self._first_calls[self.trace.turns.index(turn)]
        served = sum(one.call.number >= first_call for one in self.trace.served)
        if self._director and self._call_count() - first_call - served >= MAX_CALLS:
            turn.ending = turn.ending or "spun"

    def progress(self) -> tuple[int, int]:
        """Return what rises while the program is at work."""
        return self._call_count(), len(self._tool_runs) + sum(tool.has_ended for tool in list(self._tool_runs.values()))

    def _call_count(self) -> int:
        return self._core.state.log.call_count if self._core else 0

    # What the server asks

    def _reply_to(self, call: Call, request: Conversation) -> Reply:
        assert self._director
        with self._changed:
            turn = self._turn_of(call, request)
            if self._is_overrun(turn):
                turn.ending = turn.ending or "overran"
            if self._is_late(turn):
                turn.ending = turn.ending or "late"
            if turn.ending in ("overran", "late"):
                raise Unanswerable("no-reply-left", "the drill is over, and the program has not stopped", "")
            served = self._director.serve(turn, call, request)
            served.output_so_far = self.output_size(turn)
            turn.served.append(served)
            if turn.ending == "ended" and not turn.interruption and served.role == "script":
                self.trace.is_out_of_step = self.trace.is_out_of_step or turn is not self.trace.turns[-1]
            turn.drills += [drill for drill in served.drills if drill not in turn.drills]
            action = self._arm(turn, served)
            self._changed.notify_all()
            if self._interleaves:
                self._take_turns(turn)
        if action:
            self._act(action, turn)
            deadline = time.monotonic() + _INTERRUPT_SECONDS
            while not call.hung_up and time.monotonic() < deadline:
                time.sleep(0.005)
        return served.reply

    def _turn_of(self, call: Call, request: Conversation) -> Turn:
        """Return the turn that a call belongs to. Two users may be in one each, and a call may come after its end."""
        place, turns = call.details.place, self.trace.turns[::-1]
        going = [turn for turn in turns if turn.ending is None]
        for turn in going:
            if any(served.call.number == place.follows for served in turn.served):
                return turn
        text = request.user_text
        named = [turn for turn in turns if (turn.mark or turn.text) in text]
        waiting = [turn for turn in going if not turn.served]
        preferred = [turn for turn in named if turn in waiting] or [turn for turn in named if turn is not self._held]
        return (preferred or named or waiting or going or turns)[0]

    def _is_overrun(self, turn: Turn) -> bool:
        assert self._script
        return len(turn.served) >= MAX_CALLS + sum(map(len, self._script.strands(turn.number)))

    def _is_late(self, turn: Turn) -> bool:
        """Only a stall is judged by the clock, and from the first call, so that a busy machine changes no verdict."""
        has_stalled = any(drill.fix == fixes.DEADLINE for drill in turn.drills)
        if not (self.setup.deadline and has_stalled):
            return False
        return time.time() - turn.served[0].call.started > self.setup.deadline + _DEADLINE_GRACE_SECONDS

    def _arm(self, turn: Turn, served: Served) -> Drill | None:
        """Note what is to be done to the tool that this reply calls. Returns what is to be done now, if anything."""
        assert self._director and self._script
        if served.role == "drill" and served.drills[-1].stands_in:
            self._armed[turn] = served.drills[-1]
        if served.role != "script":
            return None
        now = None
        for strike in self._director.strikes_at(turn, self._script.strands(turn.number)[0][served.step]):
            drill = strike.drill
            if drill in turn.drills and strike.place != "every":
                continue
            if drill.moment == "tool":
                self._armed[turn] = drill
            elif drill.moment == "stream":
                self._in_stream[served.call] = partial(self._act, drill, turn)
            elif drill.moment == "reply":
                now = drill
        return now

    def _hold_stream(self, response: HttpResponse, reply: Reply, call: Call) -> None:
        """Hold a stream before the last piece of what it says, if a drill is to act there."""
        if action := self._in_stream.pop(call, None):
            closing_events = call.details.api.capabilities.closing_events(call.details.json)
            response.stall_at = max(0, len(response.chunks) - closing_events - 1)
            response.stall, response.in_stall = 2 * _INTERRUPT_SECONDS, action

    def _act(self, drill: Drill, turn: Turn) -> None:
        turn.drills.append(drill)
        turn.interruption = Interruption(self._call_count(), self.output_size(turn))
        self.trace.happenings.append(Happening(self._call_count(), turn, drill))
        if drill.kills:
            turn.ending = "killed"
            self.kill(turn)
        else:
            self.interrupt(turn)

    def _take_turns(self, turn: Turn) -> None:
        """Hold this reply, and let the other user's go, so that two conversations alternate at every step."""
        self._held = turn

        def may_go() -> bool:
            others = [one for one in self.trace.turns if one.number == turn.number and one is not turn]
            return self._held is not turn or any(other.ending for other in others)

        self._interleaves = self._changed.wait_for(may_go, _HOLD_SECONDS + self.setup.start_up_seconds)

    # What the probe reports

    def tell(self, event: Event) -> Event:
        """Take an event from the probe, and return its order."""
        kind = event.pop("event")
        if kind == "module":
            return {"tools": self.setup.tools}
        if kind == "tools-found":
            self.trace.tools_found.update(event["names"])
        elif kind == "connect":
            if self._core and self._core.url.endswith(f":{event['port']}"):
                self.trace.asks_at = self.trace.asks_at or event["where"]
        elif not self.trace.turns:
            pass  # The program is still starting.
        elif kind == "exception":
            self.note_crash(msgspec.convert(event, Crash))
        elif kind == "tool-start":
            return self._start_tool(event.pop("run"), event)
        elif tool := self._tool_runs.get(event["run"]):
            tool.has_ended, tool.raised, tool.result = True, event["raised"], event["result"]
        return {}

    def note_crash(self, crash: Crash) -> None:
        crash.after_call = self._call_count()
        turn = self._working_turn()
        turn.crashes.append(crash)
        self.trace.happenings.append(Happening(crash.after_call, turn, crash))

    def _start_tool(self, run_id: str, event: Event) -> Event:
        with self._changed:
            turn = self._working_turn()
            tool = ToolRun(after_call=self._call_count(), **event)
            tool.is_after_cancel = any(one.was_cancelled for one in turn.tools)
            turn.tools.append(tool)
            self.trace.happenings.append(Happening(tool.after_call, turn, tool))
            self._tool_runs[run_id] = tool
            is_called = any(call.name == tool.name for served in turn.steps[-1:] for call in served.reply.calls)
            if is_called:
                tool.after_call = turn.steps[-1].call.number  # A side call may have come since.
                tool.drill = self._drill_for(turn, tool)
            if tool.drill is None:
                return {}
            order = ORDERS[tool.drill.name](tool, self.setup.plain_results.get(tool.name, {}), next(self._words))
        if tool.drill.kind == "interrupt":
            time.sleep(_SETTLE_SECONDS)
            self._act(tool.drill, turn)
        elif tool.drill not in turn.drills:
            turn.drills.append(tool.drill)
        return order

    def _drill_for(self, turn: Turn, tool: ToolRun) -> Drill | None:
        """Return the armed drill if it strikes this run. One that stands in does so while its own replies last."""
        drill = self._armed.get(turn)
        if drill is None or (drill.stands_in and turn.served[-1].role == "drill"):
            return drill
        if sum(one.after_call == tool.after_call for one in turn.tools) <= drill.runs_spared:
            return None
        del self._armed[turn]
        return None if drill.stands_in else drill

    def _working_turn(self) -> Turn:
        """Return the turn that the program is at work on: the last to get a reply, unless a new one has begun."""
        turns = [turn for turn in self.trace.turns if turn is not self._held or not self._interleaves]
        turns = turns or self.trace.turns
        if not turns[-1].served:
            return turns[-1]
        return max((turn for turn in turns if turn.served), key=lambda turn: turn.served[-1].call.number)
