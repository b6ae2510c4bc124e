"""List the unused recordings after a complete run, and delete them for `--tape-prune`."""

from __future__ import annotations

import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from looptape.harness.plugin import ownership, settings
from looptape.harness.plugin.saves import shown

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter

_NAME = "looptape-pruning"
_NARROWING = {
    "keyword": "-k",
    "markexpr": "-m",
    "lf": "--lf",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
    "stepwise": "--stepwise",
    "collectonly": "--collect-only",
    "setupplan": "--setup-plan",
    "setuponly": "--setup-only",
}


class Pruning:
    """Under xdist, each worker hands its claims to the controller, which alone decides."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._folder = settings.cassette_folder(config)
        self._started = time.time()
        self._claims = ownership.Claims()
        self._items: list[pytest.Item] = []
        self._collected = 0
        self._ran: set[str] = set()
        self._gap: str | None = None
        self._lines: list[str] = []
        self._watching = self._folder.is_dir()
        if self._watching:
            config.add_cleanup(ownership.watch(self._claims.files))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    def pytest_collection_finish(self) -> None:
        self._collected = len({item.nodeid for item in self._items})
        for item in self._items if self._watching else ():
            self._claims.add(item)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._gap = "there was an error in collection"

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if not report.passed:
            self._claims.unfinished.add(str(item.path))
        return report

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._ran.add(nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        output = getattr(node, "workeroutput", {}).get(_NAME)
        if error or output is None:
            self._gap = "a worker crashed"
            return
        self._collected = max(self._collected, output["collected"])
        for name, values in output["claims"].items():
            getattr(self._claims, name).update(values)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            claims = {name: sorted(values) for name, values in vars(self._claims).items()}
            output[_NAME] = {"collected": self._collected, "claims": claims}
        elif self._config.getoption("tape_prune"):
            self._lines = self._prune(session, exitstatus)
        elif self._is_in_use() and (files := self._unclaimed()) and not self._incomplete(session, exitstatus):
            if files := ownership.unused(files, self._config, self._claims):
                self._lines = [*self._listed(files), "Delete them with --tape-prune."]

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self._lines:
            terminalreporter.section("looptape unused recordings")
            for line in self._lines:
                terminalreporter.line(line)

    def _is_in_use(self) -> bool:
        inside = ownership.identity(self._folder)
        return any(Path(file).is_relative_to(inside) for file in list(self._claims.files))

    def _unclaimed(self) -> list[Path]:
        return ownership.unclaimed(self._config, self._claims, self._started) if self._watching else []

    def _incomplete(self, session: pytest.Session, status: int) -> str | None:
        if reason := self._gap or _narrowed(self._config):
            return reason
        if status == pytest.ExitCode.NO_TESTS_COLLECTED:
            return "no tests ran"
        if session.shouldstop or session.shouldfail or status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            return "it stopped early"
        return "some tests did not run" if len(self._ran) < self._collected else None

    def _prune(self, session: pytest.Session, status: int) -> list[str]:
        if reason := self._incomplete(session, status):
            return [f"--tape-prune deleted nothing, because the run was not complete: {reason}."]
        files = ownership.unused(self._unclaimed(), self._config, self._claims)
        if status != pytest.ExitCode.OK:
            return [*self._listed(files), "--tape-prune deleted nothing, because the run did not pass."]
        return [self._delete(file) for file in files] or ["--tape-prune found nothing to delete."]

    def _listed(self, files: list[Path]) -> list[str]:
        return [f"unused {shown(file, self._config)}" for file in files]

    def _delete(self, file: Path) -> str:
        try:
            ownership.delete(file)
        except OSError as error:
            return f"could not delete {shown(file, self._config)}: {error.strerror}"
        with suppress(OSError):  # It is not empty.
            if file.parent != self._folder:
                file.parent.rmdir()
        return f"deleted {shown(file, self._config)}"


def _narrowed(config: pytest.Config) -> str | None:
    """What left tests out, if anything on the command line did."""
    for option, flag in _NARROWING.items():
        if config.getoption(option, None):
            return f"{flag} was given"
    if any("::" in argument for argument in config.args):
        return "tests were selected by name"
    if config.args_source == pytest.Config.ArgsSource.TESTPATHS:
        return None
    chosen = [(config.invocation_params.dir / argument).resolve() for argument in config.args]
    for top in _test_paths(config):
        if not _within(top, chosen):
            for file in ownership.sources(top, config):
                if ownership.is_test_module(file, config) and not _within(file, chosen):
                    return f"the paths given leave out {file.name}"
    return None


def _test_paths(config: pytest.Config) -> list[Path]:
    root = config.rootpath
    found: list[Path] = []
    for entry in map(Path, config.getini("testpaths")):
        found += [root / entry] if entry.is_absolute() or (root / entry).exists() else root.glob(str(entry))
    return found or [root]


def _within(path: Path, places: list[Path]) -> bool:
    return any(map(path.resolve().is_relative_to, places))
