"""List the saved recordings in pytest's summary."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

NOTE: pytest.StashKey[str] = pytest.StashKey()
"""What became of a test's recording. Its `Run` sets this."""


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(SaveSummary(), "looptape-saves")


class SaveSummary:
    """Collects each test's note and prints them all.

    A note travels on a report, which xdist brings back from a worker.
    """

    def __init__(self) -> None:
        self._notes: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if note := item.stash.get(NOTE, None):
            del item.stash[NOTE]
            vars(report)["looptape_note"] = note
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, "looptape_note", None):
            self._notes.append(note)

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._notes:
            terminalreporter.section("looptape recordings")
            for note in sorted(self._notes):
                terminalreporter.line(note)
