"""What a run was seen to use, and what it may have hidden."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from looptape.plugin import settings
from looptape.plugin.drill_cases import undrilled_name
from looptape.plugin.naming import default_name
from looptape.plugin.pruning.opened_files import identity


@dataclass
class Claims:
    """One process's observations. Each is a set of strings, which an xdist worker can send to its controller."""

    files: set[str] = field(default_factory=set)
    """The `identity` of each file that a marker names, or that was read."""
    tests: set[str] = field(default_factory=set)
    """The `test_of` each default name."""
    modules: set[str] = field(default_factory=set)
    """The modules in which tests were found."""
    unfinished: set[str] = field(default_factory=set)
    """The modules with a test that did not pass, and so may not have loaded all that it needs."""
    gaps: set[str] = field(default_factory=set)
    """The reasons why the run may not show every file that the tests can load."""

    def add(self, item: pytest.Item) -> None:
        """Claim a test's module, and the cassettes that its markers name."""
        self.modules.add(str(item.path))
        if undrilled_name(item).endswith("]"):
            self.gaps.add("tests may have other parameters elsewhere")
        folder = settings.cassette_folder(item.config)
        for marker in item.iter_markers("cassette"):
            name = marker.args[0] if marker.args else marker.kwargs.get("name")
            with suppress(OSError, ValueError):  # The test itself reports a bad name.
                if name is None:
                    name = default_name(item)
                    self.tests.add(test_of(folder / name))
                if isinstance(name, str | os.PathLike):
                    self.files.add(identity(folder / name))


def test_of(cassette: Path) -> str:
    """Return the part of a default name that all the cases of a test share."""
    return str(cassette.with_name(cassette.stem.partition("-")[0] or cassette.name))
