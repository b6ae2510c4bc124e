"""Keep a run offline: a model call that finds no tape is stopped, and fails whatever made it."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import ExitStack

import pytest

from _looptape_server import Problem
from looptape.intercept import INTERCEPTOR
from looptape.intercept.offline_run import RunningTest
from looptape.plugin.marker import asks_for_tape
from looptape.report.failure import origin


class Offline:
    """Holds the offline run open, and fails whichever phase made a stray call: one that found no tape."""

    def __init__(self, config: pytest.Config, environment: dict[str, str], *, holds_environment: bool) -> None:
        """`environment` is what pytest was started with. With `holds_environment`, it is pointed at the run's URL.

        Without, it is left alone outside tapes, so that vcrpy and respx see the URLs that they expect.
        """
        self._strays: list[Problem] = []
        self._cleanup = ExitStack()
        config.add_cleanup(self._cleanup.close)
        self._run = self._cleanup.enter_context(INTERCEPTOR.offline_run(self._strays.append, environment))
        if holds_environment:
            self._run.holds_environment = True
            self._cleanup.enter_context(INTERCEPTOR.environment.pointing_at(self._run.url))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Close the controller's URL, so that workers inherit the real environment and open their own."""
        self._cleanup.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Say what the test has asked for, from its first fixture to its last."""
        with ExitStack() as during_test:
            during_test.callback(setattr, self._run, "test", RunningTest.NOTHING)
            if item.get_closest_marker("live"):
                self._run.test = RunningTest.LIVE
                if self._run.holds_environment:
                    during_test.enter_context(INTERCEPTOR.environment.as_the_user_set_it())
            elif asks_for_tape(item):
                self._run.test = RunningTest.TAPE
            if item.config.getoption("forked", False) or item.get_closest_marker("forked"):
                self._run.pause()  # The test's tape will be in the child, so that has to answer.
                during_test.callback(self._run.resume)
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        """Answer at the run's URL in the process that runs the test."""
        self._run.resume()
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        before = self._run.in_wide_fixture
        self._run.in_wide_fixture = before or fixturedef.scope != "function"
        try:
            return (yield)
        finally:
            self._run.in_wide_fixture = before

    def pytest_runtest_logreport(self) -> None:
        """Take the run's URL back from a child that has ended, before the parent tears its own fixtures down."""
        self._run.resume()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Fail the collection if there was a stray call during it, or before it."""
        early = self._take_report("while pytest was starting, as in a conftest.py")
        report = yield
        if text := "\n\n".join(filter(None, [early, self._take_report("at import")])):
            if report.failed:
                text = f"{report.longrepr}\n\n{text}"
            report.longrepr = text
            report.outcome = "failed"
            report.result = []
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Fail a test's phase for a stray call. If an assertion has failed it already, only add a section."""
        if text := self._take_report("outside any tape"):
            raised = call.excinfo.value if call.excinfo else None
            if isinstance(raised, AssertionError | pytest.fail.Exception):
                item.add_report_section(call.when, "looptape", text)
            else:
                if isinstance(raised, Exception):
                    text += f"\n\n{origin(raised)}"
                call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(text, pytrace=False), call.when).excinfo
        return (yield)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Fail the run for a stray call that came after the last test's report, as from a thread."""
        if text := self._take_report("after the last test"):
            print(f"\n{text}")
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED

    def _take_report(self, when: str) -> str | None:
        """Return a report on the stray calls so far, if there are any, and forget them."""
        strays = self._strays[:]
        del self._strays[: len(strays)]
        if not strays:
            return None
        messages = list(dict.fromkeys(stray.message for stray in strays))[:5]
        return "\n".join([f"looptape: a call was made {when} (no-cassette)", "", *messages, f"Fix: {strays[0].hint}"])
