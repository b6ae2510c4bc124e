"""The `drills` marker, which repeats a test for the plain cassette and for each case.

A case takes several runs of its test: the plain ones, its own, and those that confirm and shrink a finding. They are
rehearsals, in which pytest runs the case's item and reports nothing. The item then runs once more, only to give the
verdict. So a case can run alone, or on any worker of xdist.
"""

import shlex
from collections.abc import Generator
from functools import partial
from typing import cast

import pytest
from _pytest.runner import runtestprotocol

from _looptape_server.inspector.sessions import for_page
from _looptape_server.redaction.messages import without_secrets
from _looptape_server.wire.json_values import JsonObject
from looptape.drills.baseline import Baseline
from looptape.drills.faults.site import Abilities
from looptape.drills.output.advice import fix_of
from looptape.drills.output.causes import harm_of, sightings_in
from looptape.drills.output.page import describe_case
from looptape.drills.output.screen import in_full
from looptape.drills.plan import expanded, name_of
from looptape.drills.run import Run as DrillRun
from looptape.drills.run import Setup
from looptape.drills.runner import PlainFails, Result, Runner
from looptape.drills.targets.function import Caller, Probes
from looptape.drills.targets.program import Unusable
from looptape.plugin.drill_baselines import FINDINGS
from looptape.plugin.drill_cases import PARAMETER, PLAIN, drill_of, is_drilled, undrilled_id
from looptape.plugin.drill_marker import Asked
from looptape.plugin.fixtures import RUN
from looptape.plugin.html_report.collector import add_facts
from looptape.plugin.naming import display_path
from looptape.plugin.run import Run
from looptape.tape import Tape

_NO_CHAT = "the test takes no turns. Give them with `tape.chat`"
_IN_ONE_PROCESS = "a test has one process and one user. Drill the program as a command, with `{session}`"


class _Test:
    """One test as a target for the drills."""

    def __init__(self, item: pytest.Item) -> None:
        self.item = item
        """The case that is running, whose fixtures the rehearsals use."""
        self.asked = Asked.by(cast(pytest.Mark, item.get_closest_marker("drills")), item.config)
        self.abilities = Abilities(
            why_no_turns=_NO_CHAT,
            why_no_interrupt=_NO_CHAT,
            why_no_restart=_IN_ONE_PROCESS,
            why_no_second_user=_IN_ONE_PROCESS,
        )
        self.probes = Probes()
        self.rehearsal: DrillRun | None = None
        self.tapes: dict[int, Tape] = {}
        """By the id of their traces."""
        setup = Setup(tools=self.asked.tool_functions(), deadline=self.asked.deadline)
        skipped = [case for name in self.asked.skip for case in expanded(name)]
        self.runner = Runner(self, setup, seed=self.asked.seed, skip=skipped)
        self.obstacle: PlainFails | Unusable | None = None

    def learn(self) -> None:
        try:
            self.runner.learn()
        except (PlainFails, Unusable) as obstacle:
            self.obstacle = obstacle

    def play(self, run: DrillRun) -> None:
        self.rehearsal = run
        try:
            # With its parent as the next item, only the test's own fixtures are torn down.
            runtestprotocol(self.item, log=False, nextitem=cast(pytest.Item, self.item.parent))
        finally:
            self.rehearsal = None

    def cool_down(self) -> bool:
        return False


_TEST: pytest.StashKey[_Test] = pytest.StashKey()
"""On the config, the test whose cases are running."""
_RESULT: pytest.StashKey[Result] = pytest.StashKey()
_BASELINE: pytest.StashKey[Baseline] = pytest.StashKey()
"""On a case, the baseline that it was judged by."""


class DrilledRun(Run):
    """A tape in a rehearsal. When the verdict is given, it is the one that the case was played on."""

    def __init__(self, item: pytest.Item) -> None:
        super().__init__(item)
        test = item.config.stash[_TEST]
        if rehearsal := test.rehearsal:
            rehearsal.attach(self.tape.core)
            test.tapes[id(rehearsal.trace)] = self.tape
        elif result := item.stash.get(_RESULT, None):
            self.tape = test.tapes.get(id(result.trace), self.tape)
        self.tape.plugin.drilled = rehearsal is None or self.tape.core.state.director is not None

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """Leave the verdict to the checks."""
        return None


def parametrize(metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
    """Give a test one case for the plain cassette, and one for each that its marker chooses."""
    try:
        names = Asked.by(marker, metafunc.config).cases(marker.args)
    except ValueError as error:
        raise pytest.fail.Exception(f"looptape: {metafunc.definition.name}: {error}", pytrace=False) from None
    if PARAMETER not in metafunc.fixturenames:
        metafunc.fixturenames.append(PARAMETER)
    metafunc.parametrize(PARAMETER, [PLAIN, *names])


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """Rehearse a case, and have its item give the verdict in place of running the test."""
    if not is_drilled(item):
        return (yield)
    test = item.config.stash.get(_TEST, None)
    if test is None or undrilled_id(test.item) != undrilled_id(item):
        test = item.config.stash[_TEST] = _Test(item)
        test.learn()
    test.item = item
    if test.obstacle is None:
        item.stash[_RESULT] = test.runner.result(str(drill_of(item)))
    item._report_sections.clear()
    vars(item)["runtest"] = partial(_give_verdict, item, test)
    try:
        return (yield)
    finally:
        del vars(item)["runtest"]
        if _RESULT in item.stash:
            del item.stash[_RESULT]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """In a rehearsal, watch the test's tools, and note how it ends."""
    __tracebackhide__ = True
    run = item.stash.get(RUN, None)
    if drill_of(item) and run is None:
        pytest.fail('looptape: drills need a cassette. Add `@pytest.mark.cassette("name.yaml")`.', pytrace=False)
    if not isinstance(run, DrilledRun) or run.unusable or not item.config.stash[_TEST].rehearsal:
        return (yield)
    test = item.config.stash[_TEST]
    rehearsal = cast(DrillRun, test.rehearsal)
    if not rehearsal.trace.plan:
        cast(pytest.Function, item).funcargs[PARAMETER] = PLAIN
    caller = run.tape.plugin.caller = Caller(rehearsal)
    raised: BaseException | None = None
    try:
        with test.probes.reporting_to(rehearsal):
            yield
    except pytest.exit.Exception:
        raise
    except (Exception, SystemExit, pytest.fail.Exception) as error:
        raised = error
    caller.end(raised, fails_the_test=isinstance(raised, pytest.fail.Exception))
    rehearsal.finish()
    if caller.has_chatted and test.abilities.why_no_turns == _NO_CHAT:
        test.abilities.why_no_turns = None
        test.abilities.why_no_interrupt = None if caller.can_interrupt() else "only the main thread can be interrupted"
    return None


def _give_verdict(item: pytest.Item, test: _Test) -> None:
    """Pass, skip or fail. A finding that does not fail the run is reported as an expected failure."""
    __tracebackhide__ = True
    if isinstance(test.obstacle, PlainFails):
        pytest.skip("the plain cassette fails")
    try:
        if test.obstacle:
            raise test.obstacle
        is_updating = item.config.getoption("tape_update_baseline")
        baseline = Baseline(test.asked.baseline_file(item.config), may_be_missing=is_updating)
    except (Unusable, ValueError) as error:
        raise pytest.fail.Exception(without_secrets(f"looptape: {error}"), pytrace=False) from None
    result = item.stash[_RESULT]
    item.stash[_BASELINE] = baseline
    if result.verdict == "skipped":
        pytest.skip(without_secrets(result.reason))
    item.user_properties += [
        ("looptape_finding", f"{one.severity} {one.check}: {one.subject}") for one in result.findings
    ]
    failing = [finding for finding in result.findings if baseline.fails(finding, test.asked.fail_on)]
    if failing and not is_updating:
        texts = [f"{harm_of(finding)}\nFix: {fix_of(finding, result)}" for finding in failing]
        text = f"looptape: drill {name_of(result.plan)} failed: " + "\n\n".join([*texts, in_full(result)])
        pytest.fail(without_secrets(text), pytrace=False)
    for finding in result.findings[:1]:
        label = "known" if is_updating or baseline.knows(finding) else finding.severity
        pytest.xfail(without_secrets(f"{label}: {harm_of(finding)}. Fix: {fix_of(finding, result)}"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Put a case's findings on its report, for the baseline and for `--tape-report`."""
    report = yield
    if report.when == "teardown" or not is_drilled(item):
        return report
    result = item.stash.get(_RESULT, None) if report.when == "call" else None
    file = item.config.stash[_TEST].asked.baseline_file(item.config)
    if result and file and result.verdict != "skipped":
        entries = [{"check": one.check, "subject": one.subject, "severity": one.severity} for one in result.findings]
        setattr(report, FINDINGS, {"baseline": str(file), "entries": entries})
    if item.config.getoption("tape_report") is not None:
        add_facts(report, {"drill": _described(item, result)})
    return report


def _described(item: pytest.Item, result: Result | None) -> JsonObject:
    """Return a case as the page shows it."""
    name = str(drill_of(item))
    start, _, end = item.nodeid.rpartition(f"{name}]")
    rerun = shlex.join(["pytest", f"{display_path(item.path, item.config)}::{item.nodeid.partition('::')[2]}"])
    case: JsonObject = {"name": name, "plain": f"{start}{PLAIN}]{end}", "test": undrilled_id(item), "rerun": rerun}
    if (run := item.stash.get(RUN, None)) is None:
        return case
    scrubber = run.tape.core.state.player.scrubber
    if result:
        position = cast(pytest.Function, item).callspec.indices[PARAMETER]
        sightings = sightings_in(name, result, position, item.stash.get(_BASELINE, Baseline(None)))
        case |= describe_case(result, sightings, scrubber)
    return dict(for_page(case, scrubber))
