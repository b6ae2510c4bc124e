"""Protect the recordings that fixtures and tests open themselves, with `Tape` or `MockServer`.

pytest ends a fixture in the same way whatever has happened, so its `with` block cannot know that a test failed, that
the run was cut short, or that only some of its tests were selected. These hooks tell its recorder.
"""

from __future__ import annotations

import sys
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from _looptape_server.recording.recorder import Recorder

_SKIPPED: pytest.StashKey[bool] = pytest.StashKey()


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, Any, Any]:
    """Keep the unused replies of a recording that spans tests, if this process may not run them all."""
    if fixturedef.scope == "function":
        return (yield)
    before = _open_recorders()
    value = yield
    for recorder in _open_recorders() - before:
        from looptape.plugin.pruning.selection import why_narrowed

        if (
            hasattr(request.config, "workerinput")
            or request.session.stash.get(_SKIPPED, False)
            or why_narrowed(request.config)
        ):
            recorder.partial = True
    return value


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed:
        _give_up_recordings()
    elif report.skipped:
        item.session.stash[_SKIPPED] = True
        for recorder in _open_recorders():
            recorder.partial = True
    return report


def pytest_keyboard_interrupt() -> None:
    _give_up_recordings()


def _give_up_recordings() -> None:
    for recorder in _open_recorders():
        recorder.broken = True


def _open_recorders() -> set[Recorder]:
    if "_looptape_server" not in sys.modules:
        return set()
    from _looptape_server.core import open_recorders

    return open_recorders()
