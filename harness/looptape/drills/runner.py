"""Learn a program from its plain runs, and then give each case its verdict."""

import time
from collections.abc import Collection, Iterable
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.wording import count
from _looptape_server.wire.json_values import decode_or, walk
from looptape.drills.checks import findings_in
from looptape.drills.checks.endings import may_be_waiting
from looptape.drills.checks.evidence import how_it_ended, shows_answer, was_told
from looptape.drills.checks.finding import Finding, Seen
from looptape.drills.checks.sessions import ONE_HISTORY
from looptape.drills.faults.site import Abilities
from looptape.drills.plan import Plan, Strike, draw, is_drawn, parse
from looptape.drills.run import Run, Setup
from looptape.drills.script import Script
from looptape.drills.targets.program import Unusable
from looptape.drills.trace import Trace

Verdict = Literal["failed", "weak", "flaky", "passed", "skipped"]

_KEEPS_STATE = (
    "the second plain run began with more history than the first, so the program keeps its conversation between runs. "
    "Clear that with `--reset COMMAND`, or name each conversation with `{session}`."
)


class Target(Protocol):
    abilities: Abilities

    def play(self, run: Run) -> None:
        """Take the program through a run, and finish that."""

    def cool_down(self) -> bool:
        """Give up any shortcut in starting the program. False if there is none."""


class PlainFails(Exception):
    """The program does not pass its own cassette."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace


class Result(Struct, frozen=True):
    plan: Plan
    """The fewest strikes that show its gravest finding."""
    verdict: Verdict
    reason: str
    findings: list[Finding] = []
    trace: Trace | None = None


class Runner:
    """Drills one program. After `learn`, `result` may be called from several threads."""

    def __init__(self, target: Target, setup: Setup, *, seed: int = 0, skip: Collection[str] = ()) -> None:
        self._target = target
        self._setup = setup
        self._seed = seed
        self._skip = skip
        """The cases that no combination may hold."""
        self._results: dict[Plan, Result] = {}
        self._confirmed: set[tuple[str, str]] = set()
        self._has_one_history = False
        """Whether a session with a new name began with the history of an earlier one."""

    # The plain runs

    def learn(self) -> None:
        """Run the cassette as it is, and then as the director plays it. Raises PlainFails or Unusable."""
        first = Run((), None, self._setup)
        started = time.time()
        self._target.play(first)
        self.first = first.trace
        if not _passes(self.first) or not self.first.calls:
            raise PlainFails(self.first)
        abilities = self._target.abilities
        abilities.deadline = self._setup.deadline
        self._script = Script.of(first.calls_by_turn(), first.written_replies, abilities)
        self._setup.start_up_seconds = self.first.calls[0].started - started
        offered = {name for call in self.first.calls for name in call.details.conversation().tools}
        self._setup.tools = with_tools(self._setup.tools, offered)
        self.plain = self._calibrate()
        self._learn_tools(abilities)
        self._usual = {finding.key for finding in findings_in(self.plain, self.plain)}

    def _calibrate(self) -> Trace:
        """Return a plain run with marks and an added turn, or without whichever of them the program cannot take."""
        abilities = self._target.abilities
        for adds_turns in (False,) if abilities.why_no_turns else (True, False):
            for marks_answers in (True, False):
                self._setup.adds_turns, self._setup.marks_answers = adds_turns, marks_answers
                trace = self._play(())
                if trace.calls and _history_length(trace) > _history_length(self.first):
                    if not trace.names_sessions:
                        raise Unusable(_KEEPS_STATE)
                    self._has_one_history = True
                    return trace
                if self._is_like_the_first(trace):
                    if not adds_turns and not abilities.why_no_turns:
                        abilities.why_no_turns = "the program takes only the turns that it was given"
                    return trace
        if self._target.cool_down():
            return self._calibrate()
        ending = how_it_ended(trace.turns[-1]) if trace.turns else "it did not run"
        raise Unusable(
            f"the program passed its cassette once, and then went otherwise: after {count(len(trace.calls), 'call')}, "
            f"{ending}. If a run leaves something behind, clear that with `--reset COMMAND`."
        )

    def _is_like_the_first(self, trace: Trace) -> bool:
        given = trace.turns[: len(self.first.turns)]
        if len(given) < len(self.first.turns):
            return False
        if any(crash.origin in ("assertion", "test-failed") for crash in trace.turns[-1].crashes[-1:]):
            return False
        for turn, strands in zip(given, self._script.turns, strict=True):
            if not turn.has_ended_well or (strands[0] and not turn.answer):
                return False
        return True

    def _learn_tools(self, abilities: Abilities) -> None:
        scripted = {call.name for served in self.plain.served for call in served.calls}
        abilities.tools_found = (self.first.tools_found | self.plain.tools_found) - scripted
        sent = " ".join(result.content for call in self.plain.calls for result in call.tool_results)
        for run in (run for turn in self.plain.turns for run in turn.tools if run.name in scripted):
            abilities.tools_seen.add(run.name)
            self._setup.plain_results[run.name] = run.result
            text = next((value for _, value in walk(run.result) if isinstance(value, str)), "")
            if text and text[:40] in sent and not isinstance(decode_or(text, None), dict | list):
                abilities.tools_with_text.add(run.name)

    # The cases

    def result(self, name: str) -> Result:
        plan = draw(name, self._seed, self._is_usable) if is_drawn(name) else parse(name)
        if self._has_one_history:
            return self._result_with_one_history(plan)
        result = self._result(plan)
        return self._shrunk(result) if result.findings else result

    def _result_with_one_history(self, plan: Plan) -> Result:
        """That is a finding of the drills on sessions. Any other case would meet what the ones before it left."""
        if not any(strike.drill.kind == "session" for strike in plan):
            return Result(plan, "skipped", "each new session begins with the history of the others")
        finding = replace(ONE_HISTORY, at=self.plain.calls[0], where=self.plain.asks_at)
        return Result(plan, "failed", finding.harm, [finding], self.plain)

    def _is_usable(self, strike: Strike) -> bool:
        return str(strike) not in self._skip and not self._script.why_not(strike)

    def _result(self, plan: Plan) -> Result:
        """Judge a plan. Two that come to the same with this cassette share one run."""
        if reason := next(filter(None, map(self._script.why_not, plan)), None if plan else "no drill applies"):
            return Result(plan, "skipped", reason)
        same = tuple(self._script.twin(strike) or strike for strike in plan)
        if same not in self._results:
            self._results[same] = self._judged(same)
        return replace(self._results[same], plan=plan)

    def _judged(self, plan: Plan) -> Result:
        trace, findings = self._examined(plan)
        if any(finding.key not in self._confirmed for finding in findings):
            self._confirmed.update(finding.key for finding in self._examined(plan)[1] if finding.key in _keys(findings))
            findings = [one if one.key in self._confirmed else replace(one, severity="flaky") for one in findings]
            findings.sort(key=lambda finding: finding.severity == "flaky")
        if findings:
            return Result(plan, findings[0].severity, findings[0].harm, findings, trace)
        if reason := _why_unjudged(trace, self.plain):
            return Result(plan, "skipped", reason, trace=trace)
        return Result(plan, "passed", f"after {count(len(trace.calls), 'call')}, {_ending(trace)}", trace=trace)

    def _examined(self, plan: Plan) -> tuple[Trace, list[Finding]]:
        """Run a plan, and return what it finds that a run without it does not."""
        if [strike.name for strike in plan] == ["next-turn"]:
            trace = self._play(plan)
            return trace, findings_in(trace, self.plain)
        beside = parse(plan[0].drill.beside) if len(plan) == 1 and plan[0].drill.beside else ()
        control = self._result(beside)
        trace = self._play(plan + beside if control.trace else plan)
        trace.control = control.trace
        known = self._usual | _keys(control.findings)
        return trace, [finding for finding in findings_in(trace, self.plain) if finding.key not in known]

    def _shrunk(self, result: Result) -> Result:
        """Drop each strike without which the gravest finding stays."""
        check, severity = result.findings[0].check, result.findings[0].severity
        for strike in result.plan:
            smaller = self._result(tuple(one for one in result.plan if one != strike))
            if any((finding.check, finding.severity) == (check, severity) for finding in smaller.findings):
                result = smaller
        return result

    def _play(self, plan: Plan) -> Trace:
        run = Run(plan, self._script, self._setup)
        self._target.play(run)
        return run.trace


def with_tools(known: list[list[str]], names: Iterable[str]) -> list[list[str]]:
    """Add the tools that are not known yet, each as a function of its own name in any module."""
    return known + [[name, name, ""] for name in sorted(set(names) - {tool for tool, _, _ in known})]


def _keys(findings: Iterable[Finding]) -> set[tuple[str, str]]:
    return {finding.key for finding in findings}


def _passes(trace: Trace) -> bool:
    has_errors = any(problem.severity == "error" for problem in trace.problems)
    return bool(trace.turns) and all(turn.has_ended_well for turn in trace.turns) and not has_errors


def _history_length(trace: Trace) -> int:
    """Return how many of the model's turns the first request holds."""
    return sum(turn.role == "assistant" for turn in trace.calls[0].details.conversation().turns)


def _ending(trace: Trace) -> str:
    turn = next((turn for turn in trace.turns if turn.drills), trace.turns[-1])
    return "it finished" if turn.answer and turn.has_ended_well else how_it_ended(turn)


def _why_unjudged(trace: Trace, plain: Trace) -> str | None:
    """Say why a run with no finding shows nothing."""
    if trace.is_out_of_step:
        return "it was idle for so long within a turn that the next was sent too early"
    struck = [turn for turn in trace.turns if turn.drills]
    if any(turn.ending == "hung" and may_be_waiting(turn) for turn in trace.turns):
        return "it ran out of time in a tool, or while it waited to retry. Raise `--timeout`"
    if any(strike.drill.kind == "session" for strike in trace.plan):
        return None if any(turn.mark and turn.served for turn in trace.turns) else "no added turn reached the model"
    if not struck:
        return "the program never came to where the drill strikes"
    for turn in struck:
        seen = Seen(turn, plain.counterpart(turn), trace, plain)
        last = turn.steps[-1] if turn.steps else None
        is_answer_in_doubt = last and last.reply.parts and last.reply.parts[-1].kind == "text" and not last.is_whole
        if is_answer_in_doubt and not was_told(seen) and not shows_answer(seen.usual):
            return "the answer is not in the program's output. Print it, or in a test give it to `tape.observe`"
    return None
