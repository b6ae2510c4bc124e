"""Keep a closed tape's variables out of later tests.

`monkeypatch` and `mock.patch.dict` put back what they found. If they found a tape's URL and key, and are undone after
the tape has closed, those would stay. So the environment is checked when a test, a class, a module or the session ends.
"""

import os
import sys
from functools import partial

import pytest

_Scope = pytest.Item | pytest.Collector
_INTERCEPT = "looptape.intercept"
"""Until this module is loaded, there has been no tape."""
_WATCHED: pytest.StashKey[bool] = pytest.StashKey()


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> None:
    _watch(request.node)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    _watch(item)


def _watch(scope: _Scope) -> None:
    """Note the environment before a scope's first fixture, and check it after the last has been torn down."""
    if _WATCHED not in scope.stash:
        scope.stash[_WATCHED] = True
        at_start = os.environ.copy() if _expects_tape(scope) else None
        scope.addfinalizer(partial(_check, scope, at_start))


def _expects_tape(scope: _Scope) -> bool:
    """False for a test with no sign of a tape, which is spared the copy. Wider scopes are too few to matter."""
    return _INTERCEPT in sys.modules or not isinstance(scope, pytest.Function) or "tape" in scope.fixturenames


def _check(scope: _Scope, at_start: dict[str, str] | None) -> None:
    del scope.stash[_WATCHED]
    if intercept := sys.modules.get(_INTERCEPT):
        intercept.INTERCEPTOR.environment.remove_leftovers(at_start)
