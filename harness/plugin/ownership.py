"""Which recordings no test owns. In doubt, one is owned."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from looptape.harness.plugin import settings
from looptape.harness.plugin.flags import is_recording
from looptape.harness.plugin.naming import default_name, module_folder

SUFFIXES = (".yaml", ".yml")

_watchers: dict[object, set[str]] = {}


def watch(files: set[str]) -> Callable[[], None]:
    """Adds the `identity` of each to `files`. Returns what ends that."""
    _install()
    token = object()
    _watchers[token] = files

    def stop() -> None:
        _watchers.pop(token, None)

    return stop


def identity(file: str | Path) -> str:
    """The same for every name that a file may go by."""
    return os.path.realpath(file).casefold()


@cache
def _install() -> None:
    """Once, because an audit hook cannot be removed."""
    sys.addaudithook(_heard)


def _heard(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watchers:
        with suppress(OSError, TypeError, ValueError):  # A descriptor, or a name that `open` will refuse.
            if (name := os.fsdecode(arguments[0])).lower().endswith(SUFFIXES):
                for files in list(_watchers.values()):
                    files.add(identity(name))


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
    for module in {*sources(config.rootpath, config), *map(Path, claims.modules)}:
        source = _source(module)
        left = [file for file in left if not _is_named(file.name, source)]
        silent = str(module) not in claims.modules and is_test_module(module, config)
        if silent:
            own = folder / module_folder(module, config.rootpath)
            left = [file for file in left if file.parent != own]
        if silent or str(module) in claims.unfinished:
            # Which cases a parametrised test has may depend on where it runs.
            left = [file for file in left if not _is_named(file.stem, source) and not _is_case_of(file.stem, source)]
    return [file for file in left if is_recording(file)]


def delete(file: Path) -> None:
    """With its side files, unless a cassette that differs only in its suffix shares them."""
    from looptape.mock_server.for_harness import remove_side_files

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


def sources(top: Path, config: pytest.Config) -> Iterator[Path]:
    """The Python files in the folders that pytest would enter."""
    if top.is_file():
        yield top
    shunned = [*config.getini("norecursedirs"), "__pycache__"]
    for folder, folders, names in os.walk(top):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not any(map(Path(folder, name).match, shunned))]
        yield from (Path(folder, name) for name in names if name.endswith(".py"))


def is_test_module(file: Path, config: pytest.Config) -> bool:
    return any(map(file.match, config.getini("python_files")))
