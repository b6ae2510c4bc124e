"""Make `--pdb` stop where the user's code got an error, and not in the hook that reports it."""

import sys
import traceback
from types import FrameType, TracebackType

import pytest

from looptape.intercept import INTERCEPTOR
from looptape.plugin.fixtures import RUN
from looptape.report.failure import is_user_code

_Stack = list[tuple[FrameType, int]]
"""Frames with their line numbers, outermost first."""


class Debugger:
    """Gives a tape's failure the user's frames, after its report is written and before the debugger starts.

    Code may catch the SDK's exception, so the stack of each request is noted until the tape has an error.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._item: pytest.Item | None = None
        self._request: _Stack = []
        INTERCEPTOR.request_observers.append(self._note_request)
        config.add_cleanup(lambda: INTERCEPTOR.request_observers.remove(self._note_request))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._item = item
        self._request = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, call: pytest.CallInfo[object]) -> None:
        failure = call.excinfo.value if call.excinfo else None
        if not isinstance(failure, pytest.fail.Exception) or _stack_of(failure):
            return
        raised = failure.__context__
        if hasattr(raised, "status_code") or not self._has_error():
            stack = _stack_of(raised) or self._request
        else:
            stack = self._request or _stack_of(raised)
        if stack:
            call.excinfo = pytest.ExceptionInfo.from_exception(failure.with_traceback(_as_traceback(stack)))

    def _note_request(self) -> None:
        if not self._has_error():
            stack = list(traceback.walk_stack(sys._getframe()))
            self._request = _down_to_user_code(stack[::-1])

    def _has_error(self) -> bool:
        """True if one of the running test's requests has failed it."""
        run = self._item.stash.get(RUN, None) if self._item else None
        if run is None:
            return False
        return any(one.severity == "error" and one.rule != "unused-replies" for one in run.tape.counted_problems())


def _stack_of(error: BaseException | None) -> _Stack:
    if error is None:
        return []
    return _down_to_user_code(list(traceback.walk_tb(error.__traceback__)))


def _down_to_user_code(stack: _Stack) -> _Stack:
    """Drop the frames of libraries from the inner end."""
    while stack and not is_user_code(stack[-1][0].f_code.co_filename):
        stack.pop()
    return stack


def _as_traceback(stack: _Stack) -> TracebackType | None:
    inner = None
    for frame, line in reversed(stack):
        inner = TracebackType(inner, frame, frame.f_lasti, line)
    return inner
