"""`--tape-usage`: each test's calls, tokens, cache hit rate and cost, as JSON."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pytest

from _looptape_server.model.wording import count, printable
from _looptape_server.recording.saving import write_report
from _looptape_server.redaction.spans import REDACTED
from _looptape_server.usage.cost import dollars, total_cost
from looptape.fake_files import real_files
from looptape.plugin.fixtures import RUN
from looptape.plugin.naming import display_path
from looptape.plugin.parameters import secrets_in_id
from looptape.report.usage_file import Spending, encode_usage, spending_of
from looptape.tape import Tape

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_TAPE: pytest.StashKey[Tape] = pytest.StashKey()


def register(config: pytest.Config, name: str) -> None:
    """Check the file's name, and register the hooks. Under xdist, only the controller writes."""
    file = config.invocation_params.dir / os.path.expanduser(name)  # noqa: PTH111  (it never raises)
    if file.is_dir() or file.suffix != ".json":
        raise pytest.UsageError(f"--tape-usage needs a file whose name ends in .json, such as usage.json, not {name!r}")
    config.pluginmanager.register(Collector(), "looptape-usage-collector")
    if not hasattr(config, "workerinput") and not config.getoption("collectonly"):
        config.pluginmanager.register(Writer(file, config), "looptape-usage-writer")


class Collector:
    """Puts a test's spending on its last report, which xdist brings back from a worker. Drills are left out."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if run := item.stash.get(RUN, None):  # It is gone by the last report.
            item.stash[_TAPE] = run.tape
        report = yield
        if report.when == "teardown" and (tape := item.stash.get(_TAPE, None)):
            del item.stash[_TAPE]
            if not tape.plugin.drilled:
                name = item.nodeid
                for secret in secrets_in_id(item):
                    name = name.replace(secret, REDACTED)
                name = printable(tape.core.state.player.scrubber.text(name))
                with real_files():
                    vars(report)["looptape_usage"] = [name, msgspec.to_builtins(spending_of(tape.calls))]
        return report


class Writer:
    """Gathers what `Collector` put on the reports, and writes the file at the end of the run."""

    def __init__(self, file: Path, config: pytest.Config) -> None:
        self._file = file
        self._name = display_path(file, config)
        self._by_node: dict[str, tuple[str, Spending]] = {}
        self._summary_line = ""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if usage := getattr(report, "looptape_usage", None):
            self._by_node[report.nodeid] = msgspec.convert(usage, tuple[str, Spending])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        tests = self._by_name()
        try:
            copy = write_report(self._file, encode_usage(tests), mark=b'"format": 1,\n  "tests": {')
        except OSError as error:
            self._summary_line = f"looptape: cannot write the usage to {self._name}: {error.strerror}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
            return
        total = total_cost(test.cost for test in tests.values())
        cost = "cost not known" if total is None else dollars(total)
        self._summary_line = f"looptape usage: {self._name} ({count(len(tests), 'test')}, {cost})"
        if copy:
            self._summary_line += f"\nA copy of the file that it replaced is at {copy}"

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        terminalreporter.write_line(self._summary_line)

    def _by_name(self) -> dict[str, Spending]:
        """Return the tests by name. Names that differed only in a secret are numbered."""
        tests: dict[str, Spending] = {}
        seen: Counter[str] = Counter()
        for _, (name, spending) in sorted(self._by_node.items()):
            seen[name] += 1
            tests[name if seen[name] == 1 else f"{name} ({seen[name]})"] = spending
        return tests
