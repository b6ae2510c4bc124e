"""`@pytest.mark.drills(deep=True)`, which repeats a test for each deep case.

A case is judged against other runs of the same test. Those are rehearsals: pytest runs the case's own item with
another cassette, and reports nothing. So a case can run alone, or on any worker of xdist.
"""

from collections.abc import Generator, Sequence
from functools import partial
from typing import cast

import pytest
from _pytest.runner import runtestprotocol

from _looptape_server.cassette.load import Cassette
from _looptape_server.inspector.sessions import for_page
from _looptape_server.redaction.messages import without_secrets
from looptape.drills.deep.cases import RUNS, Case, case_names, control_of, name_of
from looptape.drills.deep.findings import explain
from looptape.drills.deep.page import describe_case
from looptape.drills.deep.session import Result, Session
from looptape.drills.drill import Outcome, crash_of
from looptape.drills.runner import add_variant, variant_options
from looptape.plugin import settings
from looptape.plugin.drill_cases import PARAMETER, PLAIN, drill_of, is_deep, undrilled_id
from looptape.plugin.fixtures import RUN
from looptape.plugin.html_report.collector import add_facts
from looptape.plugin.run import Run
from looptape.plugin.tapes import tape_in
from looptape.report.failure import origin

_SESSIONS: pytest.StashKey[dict[str, Session]] = pytest.StashKey()
"""The runs of the test whose cases are running."""
_CASE: pytest.StashKey[tuple[Session, Case]] = pytest.StashKey()
"""What an item runs, once its rehearsals are over."""
_CASSETTE: pytest.StashKey[Cassette] = pytest.StashKey()
_OUTCOME: pytest.StashKey[Outcome] = pytest.StashKey()
_RESULT: pytest.StashKey[Result] = pytest.StashKey()


class DeepRun(Run):
    """One test's tape under a deep case, or in a rehearsal."""

    def __init__(self, item: pytest.Item) -> None:
        super().__init__(item)
        if cassette := item.stash.get(_CASSETTE, None):
            options = variant_options(self.tape.plugin.options)
            self.tape = tape_in(settings.cassette_folder(item.config), **options)
            self.tape.plugin.drilled = True
            add_variant(self.tape, cassette)

    def judge(self, phase: str, raised: BaseException | None) -> BaseException | None:
        """Judge the setup as for any test. The rest is left to the deep judges."""
        if phase == "setup":
            return super().judge(phase, raised)
        return None

    def outcome(self, raised: BaseException | None) -> Outcome:
        crash = crash_of(raised)
        observed = "".join(f"{text}\n" for text in self.tape.plugin.observed)
        return Outcome(self.tape.calls, self.tape.counted_problems(), crash, stdout=observed)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_SESSIONS] = {}


def names_for(marker: pytest.Mark, skip: Sequence[str]) -> list[str]:
    """Return the cases that a marker chooses. Raises ValueError if it is malformed."""
    runs = marker.kwargs.get("runs", RUNS)
    if type(runs) is not int or runs < 0:
        raise ValueError(f"`runs` is a number of combinations, not {runs!r}")
    return case_names([str(name) for name in marker.args], [str(name) for name in skip], runs)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> None:
    """Rehearse what a case is compared with, and then set the item up for the case itself."""
    if not is_deep(item) or (session := _session_for(item)) is None:
        return
    case = session.case(str(drill_of(item)))
    if not session.why_not(case):
        if control_of(case) != case:
            session.run(control_of(case))
        item.stash[_CASSETTE] = session.cassette(case)
    item.stash[_CASE] = session, case


def _session_for(item: pytest.Item) -> Session | None:
    """Return the session of an item's test, ready to rehearse with this item. None if its cassette cannot be used."""
    sessions = item.config.stash[_SESSIONS]
    test_id = undrilled_id(item)
    if test_id not in sessions:
        run = Run(item)
        if run.unusable:
            return None
        options = cast(pytest.Mark, item.get_closest_marker("drills")).kwargs
        plain = run.tape.core.cassette
        sessions.clear()
        sessions[test_id] = Session(
            plain, partial(_rehearse, item), seed=options.get("seed", 0), skip=options.get("skip", ())
        )
    sessions[test_id].play = partial(_rehearse, item)
    return sessions[test_id]


def _rehearse(item: pytest.Item, cassette: Cassette) -> Outcome:
    item.stash[_CASSETTE] = cassette
    item.stash[_OUTCOME] = Outcome((), ())
    # With its parent as the next item, only the test's own fixtures are torn down.
    runtestprotocol(item, log=False, nextitem=cast(pytest.Item, item.parent))
    outcome = item.stash[_OUTCOME]
    del item.stash[_CASSETTE], item.stash[_OUTCOME]
    return outcome


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Let the deep judges decide a case. A weak one is reported as an expected failure."""
    __tracebackhide__ = True
    run = item.stash.get(RUN, None)
    if not isinstance(run, DeepRun) or run.unusable:
        return (yield)
    session, case = item.stash.get(_CASE, (None, ()))
    if session and (reason := session.why_not(case)):
        pytest.skip(reason)
    raised = None
    try:
        yield
    except pytest.exit.Exception:
        raise
    except Exception as error:  # `pytest.fail` raises no `Exception`, so it fails any case.
        raised = error
    if session is None:
        item.stash[_OUTCOME] = run.outcome(raised)
        return None

    result = item.stash[_RESULT] = session.judge(case, run.outcome(raised))
    reason = without_secrets(result.verdict.reason)
    if result.verdict.status == "skipped":
        pytest.skip(reason)
    if result.verdict.status == "weak":
        pytest.xfail(f"weak: {reason}. Fix: {result.fix}")
    if result.verdict.status == "failed":
        blocks = [f"looptape: drill {name_of(case)} failed: {reason}", explain(result)]
        if raised:
            blocks.append(origin(raised))
        raise pytest.fail.Exception(without_secrets("\n\n".join(blocks)), pytrace=False) from None
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Tell `--tape-report` which plain case a deep one belongs to, and what it found."""
    report = yield
    if report.when == "teardown" or not is_deep(item) or item.config.getoption("tape_report") is None:
        return report
    start, _, end = item.nodeid.rpartition(f"{drill_of(item)}]")
    plain = f"{start}{PLAIN}]{end}"
    case = {"plain": plain}
    if result := item.stash.get(_RESULT, None):
        del item.stash[_RESULT]
        case = describe_case(result, plain, cast(pytest.Function, item).callspec.indices[PARAMETER])
    if run := item.stash.get(RUN, None):
        case = for_page(case, run.tape.core.state.player.scrubber)
    add_facts(report, {"drill": case})
    return report
