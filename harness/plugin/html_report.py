"""`--tape-report`: the inspector as one file, with every test that used a tape."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from looptape.harness.plugin.fixtures import RUN
from looptape.harness.plugin.naming import display_path

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

    from looptape.harness.tape import Tape


def register(config: pytest.Config, name: str) -> None:
    """Check the report's file name, and register the hooks. Under xdist, only the controller writes."""
    file = config.invocation_params.dir / os.path.expanduser(name)  # noqa: PTH111  (it never raises)
    if file.is_dir() or file.suffix == ".py":
        raise pytest.UsageError(f"--tape-report needs the name of a file to write, such as tapes.html, not {name!r}")
    config.pluginmanager.register(Collector(), "looptape-report-collector")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Writer(file, config), "looptape-report-writer")


class _RunningTest(NamedTuple):
    tape: Tape
    reports: list[pytest.TestReport]


class Collector:
    """Puts a test's calls on its last report, which xdist brings back from a worker."""

    def __init__(self) -> None:
        self._running: dict[str, _RunningTest] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        run = item.stash.get(RUN, None)
        test = self._running.get(item.nodeid)
        if run and (test is None or test.tape is not run.tape):
            self._running[item.nodeid] = _RunningTest(run.tape, reports=[])
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test = self._running.get(report.nodeid)
        if test is None:
            return
        test.reports.append(report)
        if report.when == "teardown":
            del self._running[report.nodeid]
            vars(report)["looptape_session"] = json.dumps(_session(test.tape, test.reports))


class Writer:
    """Gathers what `Collector` put on the reports, and writes the page at the end of the run."""

    def __init__(self, file: Path, config: pytest.Config) -> None:
        self._file = file
        self._name = display_path(file, config)
        self._sessions: list[dict[str, Any]] = []
        self._summary_line = ""

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if session := vars(report).pop("looptape_session", None):
            self._sessions.append(json.loads(session))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from looptape.mock_server.for_harness import tests_page

        self._sessions.sort(key=lambda test: (test["outcome"] != "failed", test["name"]))
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_bytes(tests_page(self._sessions))
            self._summary_line = f"looptape report: {self._name}"
        except OSError as error:
            self._summary_line = f"looptape: cannot write the report {self._name}: {error.strerror}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        terminalreporter.write_line(self._summary_line)


def _session(tape: Tape, reports: list[pytest.TestReport]) -> dict[str, Any]:
    """Return what the page shows of one test."""
    from looptape.harness.tape import excused_rules
    from looptape.mock_server.for_harness import core_of, server_session

    failed = [report for report in reports if report.failed]
    failure = "\n\n".join(report.longreprtext for report in failed)
    session = server_session(core_of(tape).state, name=reports[-1].nodeid, failure=failure)
    headlines = [report.longreprtext.partition("\n")[0] for report in failed]
    if not any(line.endswith("(unused-replies)") for line in headlines):
        # Unused replies did not fail this test, so the page lists them but does not call them a problem.
        problems = session["overview"]["problems"]
        problems[:] = [problem for problem in problems if problem["rule"] != "unused-replies"]
    return session | {"outcome": _outcome(reports), "allowed": sorted(excused_rules(tape))}


def _outcome(reports: list[pytest.TestReport]) -> str:
    """Sum up the reports of a test's phases in one word."""
    if any(report.failed for report in reports):
        return "failed"
    for report in reports:
        if report.skipped:
            return "xfailed" if hasattr(report, "wasxfail") else "skipped"
    return "passed"
