"""List the saved recordings in pytest's summary, with what was accepted and learned."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

    from _looptape_server.recording.summary import Update

NOTE: pytest.StashKey[str] = pytest.StashKey()
"""What became of a test's recording. Its `Run` sets this."""
UPDATE: pytest.StashKey[Update] = pytest.StashKey()
"""What `accept` or `learn` did to a test's cassette."""


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(SaveSummary(), "looptape-saves")


class SaveSummary:
    """Collects each test's note and update, and prints them all.

    They travel on a report, which xdist brings back from a worker.
    """

    def __init__(self) -> None:
        self._notes: list[str] = []
        self._updates: list[Update] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if note := item.stash.get(NOTE, None):
            del item.stash[NOTE]
            vars(report)["looptape_note"] = note
        if update := item.stash.get(UPDATE, None):
            del item.stash[UPDATE]
            vars(report)["looptape_update"] = update
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, "looptape_note", None):
            self._notes.append(note)
        if update := getattr(report, "looptape_update", None):
            self._updates.append(update)

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        lines = sorted(self._notes)
        if self._updates:
            from _looptape_server.recording.summary import summarize

            lines += summarize(self._updates)
        if lines:
            terminalreporter.section("looptape recordings")
            for line in lines:
                terminalreporter.line(line)
