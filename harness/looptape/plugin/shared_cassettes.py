"""Let only one of the tests that name the same cassette record it. The others replay it, as they will from then on."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from looptape.plugin import settings
from looptape.plugin.drill_cases import is_drilled

_TESTS_BY_FILE: pytest.StashKey[dict[str, list[pytest.Item]]] = pytest.StashKey()


class Turn(NamedTuple):
    """A test's turn at a cassette that others name too."""

    claim: Path
    """The file that holds the id of the test which has recorded it in this run."""

    @property
    def recorded_by(self) -> str:
        return self.claim.read_text("utf-8") if self.claim.exists() else ""

    def note_recorded(self, item: pytest.Item) -> None:
        self.claim.write_text(item.nodeid, "utf-8")


def pytest_itemcollected(item: pytest.Item) -> None:
    if (file := _named_file(item)) and not is_drilled(item):
        item.config.stash.setdefault(_TESTS_BY_FILE, {}).setdefault(file, []).append(item)


def other_users(item: pytest.Item) -> list[pytest.Item]:
    """Return the other tests whose marker names this test's cassette."""
    tests = item.config.stash.setdefault(_TESTS_BY_FILE, {}).get(_named_file(item), [])
    return [test for test in tests if test is not item]


@contextmanager
def turn_of(item: pytest.Item, temporary_folder: Path) -> Iterator[Turn]:
    """Wait until no other xdist worker is using the test's cassette, and keep them from it meanwhile."""
    from _looptape_server.recording.saving import locked

    if hasattr(item.config, "workerinput"):
        temporary_folder = temporary_folder.parent  # The run's, which all its workers share.
    folder = temporary_folder / f"looptape-{hashlib.sha256(os.fsencode(_named_file(item))).hexdigest()[:16]}"
    folder.mkdir(exist_ok=True)
    with locked(folder):
        yield Turn(folder / "recorded-by")


def _named_file(item: pytest.Item) -> str:
    """Return the path of the cassette that a test's marker names. Empty if it names none."""
    marker = item.get_closest_marker("cassette")
    if marker is None:
        return ""
    name = marker.args[0] if marker.args else marker.kwargs.get("name")
    if not isinstance(name, str | os.PathLike):
        return ""
    return os.path.abspath(settings.cassette_folder(item.config) / name)  # noqa: PTH100 (it never raises)
