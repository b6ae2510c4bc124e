"""Find the recordings that no test owns. In doubt, a recording counts as owned."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from looptape.harness.plugin import settings
from looptape.harness.plugin.naming import default_name, module_folder
from looptape.harness.plugin.pruning.opened_files import SUFFIXES, identity
from looptape.harness.plugin.pruning.selection import is_test_module, python_files


@dataclass
class Claims:
    """The files and the modules that one process has seen the run use."""

    files: set[str] = field(default_factory=set)
    """The `identity` of each file that a marker names, or that was opened."""
    modules: set[str] = field(default_factory=set)
    """The modules in which tests were found."""
    unfinished: set[str] = field(default_factory=set)
    """The modules with a test that did not pass, and so may not have loaded all that it needs."""

    def add(self, item: pytest.Item) -> None:
        """Claim a test's module, and the cassettes that its markers name."""
        self.modules.add(str(item.path))
        folder = settings.cassette_folder(item.config)
        for marker in item.iter_markers("cassette"):
            name = marker.args[0] if marker.args else marker.kwargs.get("name")
            with suppress(OSError, ValueError):  # The test itself reports a bad name.
                if name is None:
                    name = default_name(item)
                if isinstance(name, str | os.PathLike):
                    self.files.add(identity(folder / name))


def unclaimed(config: pytest.Config, claims: Claims, since: float) -> list[Path]:
    """Return the YAML files in the cassette folder that nothing claims, and that are older than `since`."""
    files = sorted(settings.cassette_folder(config).rglob("*.y*ml"))
    files = [file for file in files if file.suffix in SUFFIXES and identity(file) not in claims.files]
    return [file for file in files if file.is_file() and not file.is_symlink() and file.stat().st_mtime < since]


def unused(files: Iterable[Path], config: pytest.Config, claims: Claims) -> list[Path]:
    """Return the recordings among `files` that no source names, and that no skipped or failed test may need."""
    candidates = [file for file in files if _has_version_line(file)]
    if not candidates:
        return []
    folder = settings.cassette_folder(config)
    for module in {*python_files(config.rootpath, config), *map(Path, claims.modules)}:
        source = _read_source(module)
        candidates = [file for file in candidates if not _is_named(file.name, source)]
        gave_no_tests = str(module) not in claims.modules and is_test_module(module, config)
        if gave_no_tests:
            own_folder = folder / module_folder(module, config.rootpath)
            candidates = [file for file in candidates if file.parent != own_folder]
        if gave_no_tests or str(module) in claims.unfinished:
            # Which cases a parametrised test has may depend on where it runs.
            candidates = [
                file for file in candidates if not _is_named(file.stem, source) and not _is_case_of(file.stem, source)
            ]
    return [file for file in candidates if _is_recording(file)]


def delete(file: Path) -> None:
    """Delete a recording and its side files. Those stay if a cassette that differs only in its suffix shares them."""
    from looptape.mock_server.for_harness import remove_side_files

    file.unlink()
    if not any(file.with_suffix(suffix).exists() for suffix in SUFFIXES):
        remove_side_files(file, keep=set())


def _has_version_line(file: Path) -> bool:
    """True if the file has a `looptape:` line, as every recording does. Avoids importing the YAML loader."""
    try:
        return re.search(rb"(?m)^looptape:", file.read_bytes()) is not None
    except OSError:
        return False


def _is_recording(file: Path) -> bool:
    """True if the cassette was recorded, and not written by hand. Imports the server, so it is asked last."""
    from looptape.mock_server.for_harness import is_recording

    return is_recording(file)


def _read_source(module: Path) -> str:
    try:
        return module.read_text("utf-8", errors="replace")
    except OSError:
        return ""


def _is_case_of(stem: str, source: str) -> bool:
    """True if `stem` is the default name of a parametrised case of a function that `source` defines."""
    function, dash, _ = stem.partition("-")
    return bool(dash) and f"def {function.rpartition('.')[2]}(" in source


def _is_named(name: str, source: str) -> bool:
    """True if `source` holds `name` as a whole word."""
    return name in source and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source) is not None
