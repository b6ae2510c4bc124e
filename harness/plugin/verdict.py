"""The hooks that let a tape's errors fail its test, in the phase in which they happened."""

from collections.abc import Generator

import pytest

from looptape.harness.plugin.fixtures import RUN

_OUTCOMES = (Exception, pytest.fail.Exception, pytest.skip.Exception)


def __tracebackhide__(caught: pytest.ExceptionInfo[BaseException] | None) -> bool:
    """A report prints no frames anyway, and pytest adds a remark to it if they are all hidden."""
    return caught is None or bool(getattr(caught.value, "pytrace", True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    try:
        return (yield)
    except (Exception, pytest.fail.Exception) as error:
        if (run := item.stash.get(RUN, None)) and (failure := run.unusable or run.judge("setup", error)):
            raise failure from None
        raise


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    if (run := item.stash.get(RUN, None)) and run.unusable:
        raise run.unusable
    try:
        yield
    except _OUTCOMES as error:
        _judge(item, error)
        raise
    _judge(item, None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Only a report shows a failed subtest, or a pass that a strict `xfail` turns into a failure."""
    report = yield
    if not report.passed and (run := item.stash.get(RUN, None)):
        run.spoiled = True
    return report


def _judge(item: pytest.Item, raised: BaseException | None) -> None:
    run = item.stash.get(RUN, None)
    if run is None or isinstance(raised, pytest.exit.Exception):
        return
    # A unittest case raises nothing. pytest keeps its outcomes here, and prefers the first to whatever is raised.
    kept = getattr(item, "_excinfo", None) or []
    if failure := run.judge("call", kept[0].value if kept else raised):
        del kept[:1]
        raise failure from None
