"""`looptape_offline`: the environment points at looptape for the whole run, and a call outside any tape fails."""

from collections.abc import Generator
from contextlib import ExitStack

import pytest

from looptape.harness.intercept import INTERCEPTOR
from looptape.harness.report.failure import origin
from looptape.mock_server import Problem


class Offline:
    def __init__(self, config: pytest.Config) -> None:
        self._strays: list[Problem] = []
        self._shared_url = ExitStack()
        config.add_cleanup(self._shared_url.close)
        self._shared_url.enter_context(INTERCEPTOR.shared_url(self._strays.append))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """The controller runs no test. Its workers inherit the real environment, and open shared URLs of their own."""
        self._shared_url.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        early = self._take("while pytest was starting, as in a conftest.py")
        report = yield
        if text := "\n\n".join(filter(None, [early, self._take("at import")])):
            report.longrepr = f"{report.longrepr}\n\n{text}" if report.failed else text
            report.outcome, report.result = "failed", []
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if text := self._take("outside any tape"):
            raised = call.excinfo.value if call.excinfo else None
            if isinstance(raised, AssertionError | pytest.fail.Exception):
                item.add_report_section(call.when, "looptape", text)
            else:
                told = f"{text}\n\n{origin(raised)}" if isinstance(raised, Exception) else text
                call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(told, pytrace=False), call.when).excinfo
        return (yield)

    def _take(self, when: str) -> str | None:
        """The report on the calls that found no tape since the last one."""
        strays = self._strays[:]
        del self._strays[: len(strays)]
        if not strays:
            return None
        messages = list(dict.fromkeys(stray.message for stray in strays))[:5]
        return "\n".join([f"looptape: a call was made {when} (no-cassette)", "", *messages, f"Fix: {strays[0].hint}"])
