"""Gather the reports of a run, and write the page."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from looptape.fake_files import real_files
from looptape.plugin import settings
from looptape.plugin.html_report.collector import FACTS, Collector
from looptape.plugin.html_report.outcomes import CRASHED, Report, ending, skip_reason
from looptape.plugin.naming import display_path

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_FIRST = {"failed": 0, "interrupted": 1, "weak": 2}
_MAX_NAMED = 10
_UNFINISHED = "This run has not finished: pytest is still running, or its process has died."


class _Test:
    """What has been reported of one test so far."""

    def __init__(self, nodeid: str) -> None:
        self.nodeid = nodeid
        self.reports: list[Report] = []
        self.facts: dict[str, Any] = {}
        """Empty if it asks for no tape."""


class Writer:
    """Makes a session of each test's reports, and notes whatever else kept the run from passing."""

    def __init__(self, file: Path, config: pytest.Config, collector: Collector) -> None:
        self._file = file
        self._name = display_path(file, config)
        self._config = config
        self._collector = collector
        self._running: dict[tuple[object, str], _Test] = {}
        """By worker and node id."""
        self._started: set[str] = set()
        self._sessions: list[dict[str, Any]] = []
        self._failed_without_tape: list[str] = []
        self._skipped_files: list[str] = []
        self._summary_line = ""

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        """List a file that cannot be collected, since it may hold tests with tapes."""
        if report.failed:
            self._add({"name": report.nodeid or "(collection)"}, ending([report], self._config))
        elif report.skipped:
            self._skipped_files.append(f"{report.nodeid} ({skip_reason(report)})")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """Replace the last run's page, which would pass for this one's if pytest died."""
        if not self._started:
            with suppress(OSError):  # It is reported at the end.
                self._write([], [_UNFINISHED])
        self._started.add(nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        key = getattr(report, "node", None), report.nodeid
        if report.when == "setup" or key not in self._running:  # A rerun starts afresh.
            self._running[key] = _Test(report.nodeid)
        test = self._running[key]
        test.reports.append(report)
        test.facts |= json.loads(vars(report).pop(FACTS, "{}"))
        if report.when in ("teardown", CRASHED):
            with real_files():
                self._finish(self._running.pop(key))

    def _finish(self, test: _Test) -> None:
        if any(str(report.outcome) == "rerun" for report in test.reports):
            return
        may_have_tape = test.reports[0].when == CRASHED
        if test.facts or may_have_tape:
            self._add(
                {"name": test.nodeid} | test.facts, ending(test.reports, self._config, test.facts.get("reported", ()))
            )
        elif any(report.failed for report in test.reports):
            self._failed_without_tape.append(test.nodeid)

    def _add(self, facts: dict[str, Any], ended: dict[str, Any]) -> None:
        patterns = facts.pop("redact", ())
        reported = facts.pop("reported", {})
        texts = {key: facts[key] for key in ("name", "drill") if key in facts}
        session = facts | self._scrubbed(texts | ended, patterns)
        if session["outcome"] == "xfailed" and "drill" in session:
            from looptape.drills.output.page import outcome_of

            session["outcome"] = outcome_of(session["drill"], "xfailed")
        if "overview" in session and not any("unused-replies" in rules for rules in reported.values()):
            # Unused replies did not fail this test, so the page lists them but does not call them a problem.
            problems = session["overview"]["problems"]
            problems[:] = [problem for problem in problems if problem["rule"] != "unused-replies"]
        self._sessions.append(session)

    def _scrubbed(self, texts: Any, patterns: Sequence[str] = ()) -> Any:
        """Scrub by the settings and a marker's `patterns`. What pytest reports while a tape is open is scrubbed too."""
        from _looptape_server.cassette.load import Cassette
        from _looptape_server.cassette.secrets import scrubber_for
        from _looptape_server.inspector.sessions import for_page

        scrubber = scrubber_for(Cassette())
        for pattern in [*settings.redact_patterns(self._config), *patterns]:
            with suppress(re.error):  # A malformed marker has failed its test.
                scrubber.add([re.compile(pattern)])
        return for_page(texts, scrubber)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus == pytest.ExitCode.USAGE_ERROR and not self._started and not self._sessions:
            return
        for test in self._running.values():
            if facts := test.facts | self._collector.take_session(test.nodeid):
                ended = ending(test.reports, self._config, facts.get("reported", ()))
                if ended["outcome"] != "failed":
                    ended = {"outcome": "interrupted", "reason": "The run was stopped during this test."}
                self._add({"name": test.nodeid} | facts, ended)
        if any("drill" in one for one in self._sessions):
            from looptape.drills.output.page import group_cases

            group_cases(self._sessions)
        self._sessions.sort(key=lambda test: (_FIRST.get(test["outcome"], len(_FIRST)), test["name"]))
        try:
            copy = self._write(self._sessions, self._scrubbed(self._notes(session)))
            self._summary_line = f"looptape report: {self._name}"
            if copy:
                self._summary_line += f"\nA copy of the file that it replaced is at {copy}"
        except OSError as error:
            self._summary_line = f"looptape: cannot write the report {self._name}: {error.strerror}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def _notes(self, session: pytest.Session) -> list[str]:
        """Say what befell the run that no listed test shows."""
        from _looptape_server.model.wording import count

        notes = []
        if failed := self._failed_without_tape:
            notes.append(f"{count(len(failed), 'test')} without a tape failed: {_listed(failed)}")
        if (left := session.testscollected - len(self._started)) > 0:
            notes.append(f"The run stopped early: {count(left, 'test')} of {session.testscollected:,} did not run.")
        if session.exitstatus and not notes and not any(one["outcome"] == "failed" for one in self._sessions):
            notes.append(f"The run did not pass: pytest's exit status is {int(session.exitstatus)}.")
        if self._skipped_files:
            notes.append(f"Skipped in collection: {_listed(self._skipped_files)}")
        return notes

    def _write(self, sessions: Sequence[dict[str, Any]], notes: Sequence[str]) -> Path | None:
        from _looptape_server.inspector.page import PAGE_MARK
        from _looptape_server.inspector.sessions import tests_page
        from _looptape_server.recording.saving import write_report

        return write_report(self._file, tests_page(sessions, notes), PAGE_MARK)

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._summary_line:
            terminalreporter.write_line(self._summary_line)


def _listed(names: Sequence[str]) -> str:
    listed = ", ".join(sorted(names)[:_MAX_NAMED])
    if len(names) > _MAX_NAMED:
        listed += f", and {len(names) - _MAX_NAMED:,} more"
    return listed
