"""Tell the recordings that are proved unused from those that a test may use in another run."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pytest

from looptape.plugin import settings
from looptape.plugin.naming import display_path, module_folder
from looptape.plugin.pruning.claims import Claims, test_of
from looptape.plugin.pruning.opened_files import SUFFIXES, identity
from looptape.plugin.pruning.removal import PRUNED_FOLDER
from looptape.plugin.pruning.selection import is_test_module, project_files
from looptape.plugin.pruning.sources import Name, Source

_SOURCE_ENDINGS = (".py", ".sh", ".js", ".mjs", ".ts", ".toml", ".ini", ".cfg", ".md", ".rst", "Makefile", "justfile")


class Findings(NamedTuple):
    unused: list[Path]
    doubtful: dict[Path, str]
    """The recordings that this run did not use, each with the reason why another might."""


def unclaimed(config: pytest.Config, claims: Claims, since: float) -> list[Path]:
    """Return the YAML files in the cassette folder that nothing claims or links to, and that are older than `since`."""
    files = sorted(settings.cassette_folder(config).rglob("*.y*ml"))
    claimed = claims.files | {identity(file) for file in files if file.is_symlink()}
    files = [file for file in files if file.suffix in SUFFIXES and PRUNED_FOLDER not in file.parts]
    return [file for file in files if identity(file) not in claimed and file.is_file() and file.stat().st_mtime < since]


def examine(files: list[Path], config: pytest.Config, claims: Claims) -> Findings:
    """Sort the recordings among the unclaimed files."""
    project = _Project(config, claims)
    findings = Findings([], {})
    for file in filter(_has_version_line, files):
        doubt = next(project.doubts(file), None)
        if doubt and not config.getoption("tape_prune"):
            continue  # A plain run does not list it, so it need not be loaded.
        if not _is_recording(file):
            continue
        if doubt:
            findings.doubtful[file] = doubt
        else:
            findings.unused.append(file)
    return findings


class _Project:
    """The project's files beside what the run claimed. They are read when the first recording is in question."""

    def __init__(self, config: pytest.Config, claims: Claims) -> None:
        self._config = config
        self._claims = claims
        self._folder = settings.cassette_folder(config)

    def doubts(self, file: Path) -> Iterator[str]:
        """Yield the reasons why a test might use a recording."""
        if test_of(file) in self._claims.tests:
            yield "its test may have this case elsewhere"
        if module := self._modules_by_folder.get(file.parent):
            if str(module.path) not in self._claims.modules:
                yield f"{self._show(module)} gave no tests in this run"
            if self._may_define(module, Path(test_of(file)).name):
                yield f"{self._show(module)} may still have its test"
        for source in self._sources:
            if source.has_word(file.name) or (self._is_unfinished(source) and source.has_word(file.stem)):
                yield f"{self._show(source)} names it"
        for source in self._sources:
            for name in source.names:
                if name.matches(file) and (gap := self._why_unseen(source, name)):
                    yield f"{self._show(source)}:{name.line} may compute its name, and {gap}"

    def _may_define(self, module: Source, test: str) -> bool:
        """True if a module names a test function, or names its class, which may inherit the function."""
        *classes, function = test.split(".")
        if module.has_word(function):
            return True
        if not classes or not module.has_word(classes[0]):
            return False
        return any(f"def {function}(" in source.text for source in self._sources)

    def _why_unseen(self, source: Source, name: Name) -> str | None:
        """Return why the run may not show every file that a name stands for, or None if it does."""
        if "*" not in name.pattern:
            return "that line was not seen to read it"
        if not name.for_looptape and not self._config.getoption("tape_prune"):
            return "only --tape-prune watches what other code opens"
        if self._gaps:
            return self._gaps[0]
        if source.reads_environment:
            return "that file depends on its environment"
        return None

    @cached_property
    def _gaps(self) -> list[str]:
        gaps = sorted(self._claims.gaps)
        for source in self._sources:
            if self._is_unfinished(source):
                gaps.insert(0, f"not every test in {self._show(source)} ran to its end")
            elif source.starts_processes:
                gaps.append(f"{self._show(source)} may start another process")
        return gaps

    @cached_property
    def _sources(self) -> list[Source]:
        files = {*project_files(self._config.rootpath, self._config, _SOURCE_ENDINGS), *map(Path, self._claims.modules)}
        return [Source(file, self._folder) for file in sorted(files)]

    @cached_property
    def _modules_by_folder(self) -> dict[Path, Source]:
        """Each test module, by the folder of its default names."""
        modules = [source for source in self._sources if self._is_test_module(source)]
        return {self._folder / module_folder(module.path, self._config): module for module in modules}

    def _is_test_module(self, source: Source) -> bool:
        return str(source.path) in self._claims.modules or is_test_module(source.path, self._config)

    def _is_unfinished(self, source: Source) -> bool:
        """True for a test module that gave no tests, or has one that did not pass."""
        return source in self._unfinished

    @cached_property
    def _unfinished(self) -> set[Source]:
        finished = self._claims.modules - self._claims.unfinished
        return {source for source in self._sources if self._is_test_module(source) and str(source.path) not in finished}

    def _show(self, source: Source) -> str:
        return display_path(source.path, self._config)


def _has_version_line(file: Path) -> bool:
    """True if the file has a `looptape:` line, as every recording does. Avoids importing the YAML loader."""
    try:
        return re.search(rb"(?m)^looptape:", file.read_bytes()) is not None
    except OSError:
        return False


def _is_recording(file: Path) -> bool:
    """True if the cassette was recorded, and not written by hand. Imports the server, so it is asked last."""
    from _looptape_server.cassette.load import is_recording

    return is_recording(file)
