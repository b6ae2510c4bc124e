"""The `drills` marker, which repeats a test for the plain cassette and for each drill."""

from collections.abc import Generator
from typing import cast

import pytest

from harness.drills import Habits, chosen
from harness.plugin.cases import PARAMETER, PLAIN, drill_of, is_drilled, undrilled_name
from harness.plugin.drilled import DrilledRun
from harness.plugin.fixtures import RUN

_FAILED: pytest.StashKey[set[str]] = pytest.StashKey()
_HABITS: pytest.StashKey[dict[str, Habits | None]] = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_FAILED], config.stash[_HABITS] = set(), {}


def parametrize(metafunc: pytest.Metafunc, marker: pytest.Mark) -> None:
    try:
        if marker.kwargs:
            raise ValueError("the `drills` marker takes names of drills, and no options")
        names = [drill.name for drill in chosen(marker.args)]
    except ValueError as error:
        raise pytest.fail.Exception(f"looptape: {metafunc.definition.name}: {error}", pytrace=False) from None
    if PARAMETER not in metafunc.fixturenames:
        metafunc.fixturenames.append(PARAMETER)
    metafunc.parametrize(PARAMETER, [PLAIN, *names])


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if is_drilled(item) and _family(item) in item.config.stash[_FAILED]:
        pytest.skip("the plain cassette fails")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    name, run = drill_of(item), item.stash.get(RUN, None)
    if name is None or (run and run.unusable):
        return (yield)
    if run is None:
        pytest.fail('looptape: drills need a cassette. Add `@pytest.mark.cassette("name.yaml")`.', pytrace=False)
    if name == PLAIN:
        yield
        item.config.stash[_HABITS][_family(item)] = Habits.of(run.tape.calls)
        return None
    drilled, raised = cast(DrilledRun, run), None
    drilled.begin(item.config.stash[_HABITS].get(_family(item)))
    try:
        yield
    except pytest.exit.Exception:
        raise
    except Exception as error:  # `pytest.fail` is none, and fails any drill
        raised = error
    drilled.conclude(raised)
    return None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if drill_of(item) == PLAIN and (report.failed or (report.skipped and hasattr(report, "wasxfail"))):
        item.config.stash[_FAILED].add(_family(item))
    return report


def _family(item: pytest.Item) -> str:
    """What a plain case and its drills share."""
    return f"{item.parent.nodeid if item.parent else ''}::{undrilled_name(item)}"
