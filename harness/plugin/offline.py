"""`looptape_offline`: the environment points at looptape for the whole run, and a call outside any tape fails."""

from collections.abc import Generator
from contextlib import ExitStack

import pytest

from looptape.harness.intercept import INTERCEPTOR
from looptape.harness.report.failure import origin
from looptape.mock_server import Problem


class Offline:
    """Holds the shared URL open, and fails whichever phase of the run made a stray call: one that found no tape."""

    def __init__(self, config: pytest.Config) -> None:
        self._strays: list[Problem] = []
        self._cleanup = ExitStack()
        config.add_cleanup(self._cleanup.close)
        self._shared_url = self._cleanup.enter_context(INTERCEPTOR.shared_url(self._strays.append))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Close the controller's shared URL, so that workers inherit the real environment and open their own."""
        self._cleanup.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Leave the shared URL to the child if pytest-forked runs this test, since the test's tape will be there."""
        if item.config.getoption("forked", False) or item.get_closest_marker("forked"):
            self._shared_url.pause()
        try:
            return (yield)
        finally:
            self._shared_url.resume()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        """Answer at the shared URL in the process that runs the test."""
        self._shared_url.resume()
        return (yield)

    def pytest_runtest_logreport(self) -> None:
        """Take the shared URL back from a child that has ended, before the parent tears its own fixtures down."""
        self._shared_url.resume()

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

    def _take_report(self, when: str) -> str | None:
        """Return a report on the stray calls so far, if there are any, and forget them."""
        strays = self._strays[:]
        del self._strays[: len(strays)]
        if not strays:
            return None
        messages = list(dict.fromkeys(stray.message for stray in strays))[:5]
        return "\n".join([f"looptape: a call was made {when} (no-cassette)", "", *messages, f"Fix: {strays[0].hint}"])
