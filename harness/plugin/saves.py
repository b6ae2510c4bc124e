"""Say at the end of the run what became of each recording."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

NOTE: pytest.StashKey[str] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Saves(), "looptape-saves")


class Saves:
    """A note travels on its test's report, which xdist brings back from a worker."""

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


def shown(file: Path, config: pytest.Config) -> str:
    """From the folder in which pytest was started, if it is there."""
    start = config.invocation_params.dir
    return str(file.relative_to(start) if file.is_relative_to(start) else file)
