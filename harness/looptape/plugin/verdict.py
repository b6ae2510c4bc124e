"""The hooks that let a tape's errors fail its test, in the phase in which they happened."""

from collections.abc import Generator

import pytest

from looptape.plugin.fixtures import RUN

_OUTCOMES = (Exception, pytest.fail.Exception, pytest.skip.Exception)


def __tracebackhide__(caught: pytest.ExceptionInfo[BaseException] | None) -> bool:
    """Hide this module's frames, except from a failure that prints no traceback.

    pytest would add a remark to such a failure if all its frames were hidden.
    """
    return caught is None or bool(getattr(caught.value, "pytrace", True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    try:
        return (yield)
    except (Exception, pytest.fail.Exception) as error:
        run = item.stash.get(RUN, None)
        if run and (failure := run.unusable or run.judge("setup", error)):
            raise failure from None
        raise


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    if (run := item.stash.get(RUN, None)) and run.unusable:
        raise run.unusable
    try:
        yield
    except _OUTCOMES as error:
        _judge_call(item, error)
        raise
    _judge_call(item, None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Tell the run of any report but a pass. Only a report shows a failed subtest, or a strict `xfail` that passed."""
    report = yield
    if not report.passed and (run := item.stash.get(RUN, None)):
        run.had_bad_report = True
    return report


def _judge_call(item: pytest.Item, raised: BaseException | None) -> None:
    """Raise the tape's failure, if it has one, in place of the test's own outcome."""
    run = item.stash.get(RUN, None)
    if run is None or isinstance(raised, pytest.exit.Exception):
        return
    # A unittest case raises nothing. pytest keeps its outcomes here, and prefers the first to whatever is raised.
    unittest_outcomes = getattr(item, "_excinfo", None) or []
    if unittest_outcomes:
        raised = unittest_outcomes[0].value
    if failure := run.judge("call", raised):
        del unittest_outcomes[:1]
        raise failure from None
