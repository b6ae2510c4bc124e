"""`--tape-report`: the inspector as one file, with every test that used a tape."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from looptape.harness.plugin.fixtures import RUN
from looptape.harness.plugin.saves import shown

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

    from looptape.harness.tape import Tape


def register(config: pytest.Config, name: str) -> None:
    file = config.invocation_params.dir / os.path.expanduser(name)  # noqa: PTH111  (it never raises)
    if file.is_dir() or file.suffix == ".py":
        raise pytest.UsageError(f"--tape-report needs the name of a file to write, such as tapes.html, not {name!r}")
    config.pluginmanager.register(Collector(), "looptape-report-collector")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Writer(file, config), "looptape-report-writer")


class Collector:
    """Puts a test's calls on its last report, which xdist brings back from a worker."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[Tape, list[pytest.TestReport]]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        run, known = item.stash.get(RUN, None), self._open.get(item.nodeid)
        if run and (known is None or known[0] is not run.tape):
            self._open[item.nodeid] = run.tape, []
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid in self._open:
            self._open[report.nodeid][1].append(report)
            if report.when == "teardown":
                vars(report)["looptape_session"] = json.dumps(_session(*self._open.pop(report.nodeid)))


class Writer:
    def __init__(self, file: Path, config: pytest.Config) -> None:
        self._file, self._name = file, shown(file, config)
        self._sessions: list[dict[str, Any]] = []
        self._said = ""

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if session := vars(report).pop("looptape_session", None):
            self._sessions.append(json.loads(session))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from looptape.mock_server.for_harness import tests_page

        self._sessions.sort(key=lambda one: (one["outcome"] != "failed", one["name"]))
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_bytes(tests_page(self._sessions))
            self._said = f"looptape report: {self._name}"
        except OSError as error:
            self._said = f"looptape: cannot write the report {self._name}: {error.strerror}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        terminalreporter.write_line(self._said)


def _session(tape: Tape, reports: list[pytest.TestReport]) -> dict[str, Any]:
    """Return what the page shows of one test."""
    from looptape.harness.tape import excused_rules
    from looptape.mock_server.for_harness import core_of, server_session

    failed = [report for report in reports if report.failed]
    failure = "\n\n".join(report.longreprtext for report in failed)
    session = server_session(core_of(tape).state, name=reports[-1].nodeid, failure=failure)
    skipped = ["xfailed" if hasattr(report, "wasxfail") else "skipped" for report in reports if report.skipped]
    headlines = [report.longreprtext.partition("\n")[0] for report in failed]
    if not any(line.endswith("(unused-replies)") for line in headlines):  # They are no cause, so they are only listed.
        problems = session["overview"]["problems"]
        problems[:] = [problem for problem in problems if problem["rule"] != "unused-replies"]
    outcome = "failed" if failed else next(iter(skipped), "passed")
    return session | {"outcome": outcome, "allowed": sorted(excused_rules(tape))}
