"""Drill a command, and print and write what was found."""

import json
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from _looptape_server import MockServer
from _looptape_server.model.next_steps import ON_OTHER_COMMANDS
from _looptape_server.model.wording import count
from _looptape_server.redaction.messages import remembering_secrets, without_secrets
from looptape.cli.child import exiting_on_signals, fail_to_start
from looptape.cli.drill_page import write_drill_page
from looptape.cli.outputs import write_new
from looptape.cli.terminal import ERRORS, UNUSABLE, fail, failing_on_bad_cassette, say
from looptape.drills.baseline import Baseline, entries_of
from looptape.drills.checks.evidence import how_it_ended
from looptape.drills.output import screen
from looptape.drills.output.causes import Cause, Sighting, by_check_and_subject, causes_of, sightings_in
from looptape.drills.output.saving import as_yaml, saved_cases
from looptape.drills.plan import case_names, expanded
from looptape.drills.run import Setup
from looptape.drills.runner import PlainFails, Result, Runner, with_tools
from looptape.drills.targets.command import CommandTarget
from looptape.drills.targets.processes import CannotStart
from looptape.drills.targets.program import Program, Unusable
from looptape.drills.targets.stderr import last_lines
from looptape.drills.trace import Trace
from looptape.report.failure import report, with_fixes_for_a_command


class Drilling(Struct, frozen=True, kw_only=True):
    """What `looptape drill` was asked to do. Its help explains each."""

    cassette: str
    command: Sequence[str]
    texts: Sequence[str]
    service: Sequence[str]
    reset: Sequence[str]
    tool: list[list[str]]
    only: Sequence[str]
    skip: Sequence[str]
    deep: bool
    seed: int
    runs: int | None
    jobs: int
    timeout: float
    deadline: float | None
    cold: bool
    fail_on: str
    baseline: Path | None
    update_baseline: bool
    save: Path | None
    report: Path | None
    as_json: bool
    flags: Sequence[str]
    """Those that the line which reruns a case repeats."""
    server_options: Mapping[str, Any]

    def server(self) -> MockServer:
        options = dict(self.server_options)
        allowed = options.pop("allow")
        server = MockServer(self.cassette, **options)
        server.core.settings = server.core.settings.allowing(*allowed)
        server.core.word_hints(ON_OTHER_COMMANDS)
        return server

    def rerun(self, case: str) -> str:
        return shlex.join(["looptape", "drill", self.cassette, "--only", case, *self.flags, "--", *self.command])


@contextmanager
def driving() -> Iterator[None]:
    """Exit with a message if the user's program cannot be driven."""
    try:
        with exiting_on_signals():
            yield
    except CannotStart as failure:
        fail_to_start(failure.program, failure.error)
    except Unusable as reason:
        fail(without_secrets(str(reason)))


def run_drills(asked: Drilling) -> int:
    """Return the exit status."""
    try:
        names = _cases(asked)
        baseline = Baseline(asked.baseline, may_be_missing=asked.update_baseline)
    except ValueError as error:
        fail(str(error))
    with failing_on_bad_cassette(), remembering_secrets(), driving():
        cassette = asked.server().core.cassette
        scripted = [call.name for reply in cassette.replies for call in reply.calls]
        setup = Setup(tools=with_tools(asked.tool, scripted), deadline=asked.deadline)
        program = Program(
            command=asked.command, texts=asked.texts, service=asked.service, reset=asked.reset, timeout=asked.timeout
        )
        say(f"Drilling {count(len(names), 'case')}. Your real tools will run, many times.", stderr=asked.as_json)
        with closing(CommandTarget(program, asked.server, _notify, cold=asked.cold)) as target:
            skipped = [case for name in asked.skip for case in expanded(name)]
            runner = Runner(target, setup, seed=asked.seed, skip=skipped)
            try:
                runner.learn()
            except PlainFails as failure:
                return _report_plain(asked, failure.trace)
            results = _run_cases(runner, target, names, asked.jobs)
        return _report(asked, runner.first, results, baseline)


def _cases(asked: Drilling) -> list[str]:
    """Return the cases to run, with those that were saved first."""
    saved = []
    if asked.save and not asked.only:
        for case in saved_cases(asked.save):
            with suppress(ValueError):  # Its heading has been edited.
                saved += case_names([case], asked.skip, deep=True, runs=0)
    return list(dict.fromkeys(saved + case_names(asked.only, asked.skip, deep=asked.deep, runs=asked.runs)))


def _notify(text: str) -> None:
    say(without_secrets(f"looptape: {text}"), style="dim", stderr=True)


def _run_cases(runner: Runner, target: CommandTarget, names: list[str], jobs: int) -> dict[str, Result]:
    results = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for name, result in zip(names, pool.map(runner.result, names), strict=True):
                results[name] = result
                print("F" if result.verdict == "failed" else ".", end="", file=sys.stderr, flush=True)
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            target.stop()
            raise
        finally:
            say(stderr=True)
    return results


def _report_plain(asked: Drilling, trace: Trace) -> int:
    turn = next((turn for turn in trace.turns if not turn.has_ended_well), trace.turns[-1])
    errors = [problem for problem in trace.problems if problem.severity == "error"]
    ending = f"it hung for {asked.timeout:g} s" if turn.ending == "hung" else how_it_ended(turn)
    reason = f"after {count(len(trace.calls), 'call')}, {ending}"
    if errors and (turn.has_ended_well or errors[0].rule != "unused-replies"):
        reason = f"{errors[0].rule}: {errors[0].message}"
    reason = without_secrets(reason)
    if asked.as_json:
        say(json.dumps({"plain": {"passed": False, "verdict": "failed", "reason": reason, "findings": []}}))
    else:
        say(f"The plain cassette fails, so no drill ran: {reason.splitlines()[0].rstrip(':')}", style="red")
        if errors:
            errors = with_fixes_for_a_command(errors, has_failed=not turn.has_ended_well, has_called=bool(trace.calls))
            say(report(errors, trace.calls, asked.cassette))
        for line in last_lines(turn.stderr):
            say(without_secrets(f"  stderr: {line}"))
    if asked.report:
        write_drill_page(asked.report, asked.server(), trace, {}, [], asked.rerun, failure=reason)
    return ERRORS


def _report(asked: Drilling, plain: Trace, results: dict[str, Result], baseline: Baseline) -> int:
    sightings = [one for at, name in enumerate(results) for one in sightings_in(name, results[name], at, baseline)]
    causes = causes_of(sightings)
    ran = [name for name, result in results.items() if result.verdict != "skipped"]
    found = [entry for name in ran for entry in entries_of(name, results[name].findings)]
    if asked.as_json:
        cases = {name: _as_json(result, baseline, asked.fail_on) for name, result in results.items()}
        for number, cause in enumerate(causes, 1):
            for name in cause.cases:
                cases[name].setdefault("causes", []).append(_cause_as_json(asked, number, cause.first))
        say(json.dumps(cases, indent=1))
    else:
        _print(asked, results, causes, baseline)
    if asked.save:
        _save(asked, asked.save, results, sightings)
    if asked.report:
        write_drill_page(asked.report, asked.server(), plain, results, sightings, asked.rerun)
    if not ran:
        say("looptape: no case ran, so nothing was shown.", style="red", stderr=True)
        return UNUSABLE
    if asked.update_baseline:
        try:
            written = baseline.update(found, ran)
        except OSError as error:
            fail(f"cannot write {baseline.file}: {error.strerror}")
        say(f"Wrote {count(written, 'finding')} to {baseline.file}.", stderr=asked.as_json)
        return 0
    for entry in baseline.gone(found, ran):
        say(f"No longer occurs, and can leave {baseline.file}: {entry.check}, {entry.subject}", stderr=asked.as_json)
    findings = [results[one.first.name].findings[one.first.index] for one in by_check_and_subject(sightings)]
    return ERRORS if any(baseline.fails(finding, asked.fail_on) for finding in findings) else 0


def _as_json(result: Result, baseline: Baseline, fail_on: str) -> dict[str, Any]:
    reason = f"skipped: {result.reason}" if result.verdict == "skipped" else result.reason
    return {
        "passed": not any(baseline.fails(finding, fail_on) for finding in result.findings),
        "verdict": result.verdict,
        "reason": without_secrets(reason),
        "findings": [{"check": finding.check, "subject": finding.subject} for finding in result.findings],
    }


def _cause_as_json(asked: Drilling, number: int, first: Sighting) -> dict[str, Any]:
    texts = {"case": first.case, "harm": first.headline, "fix": first.fix, "rerun": asked.rerun(first.case)}
    facts = {"number": number, "severity": first.severity, "known": first.known}
    return facts | {key: without_secrets(text) for key, text in texts.items()}


def _print(asked: Drilling, results: dict[str, Result], causes: list[Cause], baseline: Baseline) -> None:
    new = [cause for cause in causes if not cause.first.known]
    if len(results) == 1 and new:
        say(without_secrets(screen.in_full(results[new[0].first.name])))
    for text, style in (*screen.findings(new, asked.rerun, asked.fail_on), *screen.counts(results, baseline)):
        say(without_secrets(text), style=style)
    if known := [cause.first.case for cause in causes if cause.first.known]:
        say(f"Known to {baseline.file}, and so not failing the run: {', '.join(dict.fromkeys(known))}")


def _save(asked: Drilling, folder: Path, results: dict[str, Result], sightings: list[Sighting]) -> None:
    for case, first in {one.first.case: one.first for one in reversed(by_check_and_subject(sightings))}.items():
        trace = results[first.name].trace
        assert trace
        remarks = [f"{first.severity}: {first.harm}", f"Fix: {first.fix}"]
        text = as_yaml(trace, case, [*remarks, f"For the verdict, run: {asked.rerun(case)}"])
        file = write_new(folder / f"{case}.yaml", without_secrets(text).encode())
        say(f"Saved {file}", stderr=True)
