"""Which recordings no test owns. In doubt, one is owned."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.plugin import settings, suite
from harness.plugin.flags import is_recording
from harness.plugin.naming import default_name, module_folder
from harness.plugin.opened import SUFFIXES, identity


@dataclass
class Claims:
    """What one process has seen of the run."""

    files: set[str] = field(default_factory=set)
    """The `identity` of each file that a marker names, or that was opened."""
    modules: set[str] = field(default_factory=set)
    """The modules in which tests were found."""
    unfinished: set[str] = field(default_factory=set)
    """Those with a test that did not pass, and so may not have loaded all that it needs."""

    def add(self, item: pytest.Item) -> None:
        self.modules.add(str(item.path))
        folder = settings.cassette_folder(item.config)
        for marker in item.iter_markers("cassette"):
            name = marker.args[0] if marker.args else marker.kwargs.get("name")
            if isinstance(name, str | os.PathLike | None):
                with suppress(OSError, ValueError):  # The test itself reports a bad name.
                    self.files.add(identity(folder / (default_name(item) if name is None else name)))


def unclaimed(config: pytest.Config, claims: Claims, since: float) -> list[Path]:
    """Files that were written after `since` belong to the run."""
    files = sorted(settings.cassette_folder(config).rglob("*.y*ml"))
    files = [file for file in files if file.suffix in SUFFIXES and identity(file) not in claims.files]
    return [file for file in files if file.is_file() and not file.is_symlink() and file.stat().st_mtime < since]


def unused(files: Iterable[Path], config: pytest.Config, claims: Claims) -> list[Path]:
    """The recordings among `files` that no source names, and that no skipped or failed test may need."""
    left = [file for file in files if _is_versioned(file)]
    if not left:
        return []
    folder = settings.cassette_folder(config)
    for module in {*suite.sources(config.rootpath, config), *map(Path, claims.modules)}:
        source = _source(module)
        left = [file for file in left if not _is_named(file.name, source)]
        silent = str(module) not in claims.modules and suite.is_test_module(module, config)
        if silent:
            own = folder / module_folder(module, config.rootpath)
            left = [file for file in left if file.parent != own]
        if silent or str(module) in claims.unfinished:
            # Which cases a parametrised test has may depend on where it runs.
            left = [file for file in left if not _is_named(file.stem, source) and not _is_case_of(file.stem, source)]
    return [file for file in left if is_recording(file)]


def delete(file: Path) -> None:
    """With its side files, unless a cassette that differs only in its suffix shares them."""
    from mock_server.recording.saving import remove_side_files

    file.unlink()
    if not any(file.with_suffix(suffix).exists() for suffix in SUFFIXES):
        remove_side_files(file, keep=set())


def _is_versioned(file: Path) -> bool:
    """Every recording is, and this test needs no server."""
    try:
        return re.search(rb"(?m)^looptape:", file.read_bytes()) is not None
    except OSError:
        return False


def _source(module: Path) -> str:
    try:
        return module.read_text("utf-8", errors="replace")
    except OSError:
        return ""


def _is_case_of(stem: str, source: str) -> bool:
    function, dash, _ = stem.partition("-")
    return bool(dash) and f"def {function.rpartition('.')[2]}(" in source


def _is_named(name: str, source: str) -> bool:
    return name in source and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source) is not None
