"""The hooks that follow a run, and list or prune the unused recordings at its end."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from looptape.plugin import settings
from looptape.plugin.naming import display_path
from looptape.plugin.pruning import removal, selection
from looptape.plugin.pruning.ownership import Claims, Owners, identity, is_recording, load_counts

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_WORKER_OUTPUT_KEY = "looptape-pruning"


class Pruning:
    """Gathers the run's claims, and acts on them at its end.

    Under xdist, each worker hands its claims to the controller, which alone decides.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._folder = settings.cassette_folder(config)
        self._started = time.time()
        self._claims = Claims()
        self._owners = Owners(config, self._claims)
        self._items: list[pytest.Item] = []
        self._collected = 0
        self._ran: set[str] = set()
        self._breakdown: str | None = None
        self._summary_lines: list[str] = []
        self._earlier_loads = load_counts()

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.Module):
            self._claims.modules.add(str(collector.path))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    def pytest_collection_finish(self) -> None:
        self._collected = len({item.nodeid for item in self._items})
        if self._folder.is_dir():
            for item in self._items:
                self._claims.add(item)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._breakdown = "there was an error in collection"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._ran.add(nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        """Merge the claims of an xdist worker."""
        output = getattr(node, "workeroutput", {}).get(_WORKER_OUTPUT_KEY)
        if error or output is None:
            self._breakdown = "a worker crashed"
            return
        self._collected = max(self._collected, output["collected"])
        for name, values in output["claims"].items():
            getattr(self._claims, name).update(values)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._claims.files.update(map(identity, load_counts() - self._earlier_loads))
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            claims = {name: sorted(values) for name, values in vars(self._claims).items()}
            output[_WORKER_OUTPUT_KEY] = {"collected": self._collected, "claims": claims}
        elif self._config.getoption("tape_prune"):
            self._summary_lines = self._prune(session, exitstatus)
        else:
            self._summary_lines = self._list_unused(session, exitstatus)

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._summary_lines:
            terminalreporter.section("looptape unused recordings")
            for line in self._summary_lines:
                terminalreporter.line(line)

    def _is_in_use(self) -> bool:
        """True if the run claims any file in the cassette folder."""
        folder = identity(self._folder)
        return any(Path(file).is_relative_to(folder) for file in list(self._claims.files))

    def _why_incomplete(self, session: pytest.Session, status: int) -> str | None:
        """Return why the run did not cover every test, or None if it did."""
        if reason := self._breakdown or selection.why_narrowed(self._config):
            return reason
        if status == pytest.ExitCode.NO_TESTS_COLLECTED:
            return "no tests ran"
        if session.shouldstop or session.shouldfail or status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            return "it stopped early"
        if len(self._ran) < self._collected:
            return "some tests did not run"
        return None

    def _list_unused(self, session: pytest.Session, status: int) -> list[str]:
        """Return the summary's lines for a run without `--tape-prune`. The cheapest checks come first."""
        if not self._is_in_use():
            return []
        unclaimed = self._owners.unclaimed(self._started)
        if not unclaimed or self._why_incomplete(session, status):
            return []
        files = [file for file in unclaimed if not self._owners.why_kept(file) and is_recording(file)]
        if not files:
            return []
        return [*self._listed(files), "Remove them with --tape-prune."]

    def _prune(self, session: pytest.Session, status: int) -> list[str]:
        """Move the unused recordings away if the run was complete and passed. Returns the summary's lines."""
        if reason := self._why_incomplete(session, status):
            return [f"--tape-prune deleted nothing, because the run was not complete: {reason}."]
        unused, kept = [], []
        for file in filter(is_recording, self._owners.unclaimed(self._started)):
            if reason := self._owners.why_kept(file):
                kept.append(f"kept {self._show(file)}: {reason}")
            else:
                unused.append(file)
        if status != pytest.ExitCode.OK:
            return [*kept, *self._listed(unused), "--tape-prune deleted nothing, because the run did not pass."]
        if not unused:
            return [*kept, "--tape-prune found nothing to delete."]
        try:
            destination = removal.new_destination(self._config.rootpath)
        except OSError as error:
            return [*kept, *self._listed(unused), f"--tape-prune deleted nothing, having nowhere to move it: {error}"]
        moved = [self._move(file, destination) for file in unused]
        return [*kept, *moved, f"What was pruned is now in {self._show(destination)}"]

    def _listed(self, files: list[Path]) -> list[str]:
        return [f"unused {self._show(file)}" for file in files]

    def _move(self, file: Path, destination: Path) -> str:
        """Move a recording, and remove its folder if that leaves it empty. Returns a line for the summary."""
        try:
            removal.move(file, destination / file.relative_to(self._folder))
        except OSError as error:
            return f"could not prune {self._show(file)}: {error}"
        with suppress(OSError):  # It is not empty.
            if file.parent != self._folder:
                file.parent.rmdir()
        return f"pruned {self._show(file)}"

    def _show(self, file: Path) -> str:
        return display_path(file, self._config)
