"""Tell which recordings are unused: those that are named after a test which is gone.

No run can show that a name of the user's choice is unused, since a skipped test or another process may load it. So
only a default name, which says whose recording it is, is ever judged.
"""

import os
import re
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

import pytest

from looptape.plugin import settings
from looptape.plugin.naming import default_name, display_path, may_have_module, module_folder
from looptape.plugin.pruning.removal import PRUNED_FOLDER
from looptape.plugin.pruning.selection import is_test_module


@dataclass
class Claims:
    """What one process has seen. Each is a set of strings, which an xdist worker can send to its controller."""

    files: set[str] = field(default_factory=set)
    """The `identity` of each file that a marker names, or that was loaded."""
    tests: set[str] = field(default_factory=set)
    """The `_test_of` each default name."""
    modules: set[str] = field(default_factory=set)
    """The modules that pytest tried to collect."""
    modules_with_tests: set[str] = field(default_factory=set)

    def add(self, item: pytest.Item) -> None:
        """Claim a test's module, and the cassettes that its markers name."""
        self.modules_with_tests.add(str(item.path))
        folder = settings.cassette_folder(item.config)
        for marker in item.iter_markers("cassette"):
            name = marker.args[0] if marker.args else marker.kwargs.get("name")
            with suppress(OSError, ValueError):  # The test itself reports a bad name.
                if name is None:
                    name = default_name(item)
                    self.tests.add(_test_of(name))
                if isinstance(name, str | os.PathLike):
                    self.files.add(identity(folder / name))


class Owners:
    """Finds the owners of the files in the cassette folder, from the claims of a complete run."""

    def __init__(self, config: pytest.Config, claims: Claims) -> None:
        self._config = config
        self._claims = claims
        self._folder = settings.cassette_folder(config)

    def unclaimed(self, since: float) -> list[Path]:
        """Return the YAML files that nothing claims or links to, and that are older than `since`."""
        files = sorted([*self._folder.rglob("*.yaml"), *self._folder.rglob("*.yml")])
        claimed = self._claims.files | {identity(file) for file in files if file.is_symlink()}
        files = [file for file in files if file.is_file() and PRUNED_FOLDER not in file.parts]
        return [file for file in files if identity(file) not in claimed and file.stat().st_mtime < since]

    def why_kept(self, file: Path) -> str | None:
        """Return why another run may need an unclaimed file, or None if its test is gone."""
        name = file.relative_to(self._folder)
        if not self._is_default_name(name):
            return "it is not named after a test, so any code may load it"
        if _test_of(name) in self._claims.tests:
            return "its test may have this case elsewhere"
        if module := self._modules_by_folder.get(name.parent):
            # A test that is defined under an `if` is not collected everywhere.
            words = set(re.findall(r"\w+", _read(module)))
            if words.issuperset(Path(_test_of(name)).name.split(".")):
                return f"{display_path(module, self._config)} may still have its test"
        elif may_have_module(name.parent, self._config):
            return "its module gave no tests in this run"
        for module, text in self._module_texts.items():
            if name.name in text:
                return f"{display_path(module, self._config)} names it"
        return None

    def _is_default_name(self, name: Path) -> bool:
        function = Path(_test_of(name)).name.rpartition(".")[2]
        is_test = any(fnmatch(function, f"{start}*") for start in self._config.getini("python_functions"))
        is_module = name.parent in self._modules_by_folder or is_test_module(Path(f"{name.parent}.py"), self._config)
        return is_test and is_module and name.suffix == ".yaml"

    @cached_property
    def _modules_by_folder(self) -> dict[Path, Path]:
        modules = map(Path, self._claims.modules_with_tests)
        return {module_folder(module, self._config): module for module in modules}

    @cached_property
    def _module_texts(self) -> dict[Path, str]:
        return {module: _read(module) for module in map(Path, sorted(self._claims.modules))}


def identity(file: str | Path) -> str:
    """Return a key that is the same for every name that a file may go by."""
    return os.path.realpath(file).casefold()


def load_counts() -> Counter[str]:
    """Return how often looptape has loaded each file so far, without importing the server to ask."""
    if "_looptape_server.cassette.load" not in sys.modules:
        return Counter()
    from _looptape_server.cassette.load import LOAD_COUNTS

    return LOAD_COUNTS.copy()


def is_recording(file: Path) -> bool:
    """True if the cassette was recorded, and not written by hand. Imports the server, so it is asked last."""
    from _looptape_server.cassette import load

    return load.is_recording(file)


def _test_of(name: Path) -> str:
    """Return the part of a default name that all the cases of a test share."""
    return str(name.parent / name.stem.partition("-")[0])


def _read(module: Path) -> str:
    try:
        return module.read_text("utf-8", errors="replace")
    except FileNotFoundError:
        return ""
