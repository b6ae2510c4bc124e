"""Gather what the drills found, from any worker of xdist, and write or check the baselines."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pytest
from _pytest.terminal import TerminalReporter

FINDINGS = "looptape_findings"
"""The attribute of a case's report that has its `baseline`, and its `entries`."""


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Baselines())


class _Baselines:
    def __init__(self) -> None:
        self._cases: defaultdict[str, dict[str, list[Any]]] = defaultdict(dict)
        """For each file, the entries of each case that ran."""
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if facts := getattr(report, FINDINGS, None):
            self._cases[facts["baseline"]][report.nodeid] = facts["entries"]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        for file, cases in self._cases.items():
            from _looptape_server.model.wording import count
            from looptape.drills.baseline import Baseline, Entry

            baseline = Baseline(Path(file), may_be_missing=True)
            found = [Entry(case=case, **entry) for case in sorted(cases) for entry in cases[case]]
            if session.config.getoption("tape_update_baseline"):
                self._lines.append(f"{file} now has {count(baseline.update(found, cases), 'known finding')}")
            else:
                gone = baseline.gone(found, cases)
                self._lines += [f"no longer occurs, and can leave {file}: {one.check}, {one.subject}" for one in gone]

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("looptape baseline")
            for line in self._lines:
                terminalreporter.line(line)
