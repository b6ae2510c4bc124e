"""Keep a closed tape's variables out of later tests.

`monkeypatch` and `mock.patch.dict` put back what they found. If they found a tape's URL and key, and are undone after
the tape has closed, those would stay. So the environment is checked when a test, a class, a module or the session ends.
"""

import os
import sys
from functools import partial

import pytest

_Scope = pytest.Item | pytest.Collector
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
        scope.addfinalizer(partial(_check, scope, os.environ.copy()))


def _check(scope: _Scope, at_start: dict[str, str]) -> None:
    del scope.stash[_WATCHED]
    if intercept := sys.modules.get("looptape.harness.intercept"):  # Without it, there has been no tape.
        intercept.INTERCEPTOR.environment.remove_leftovers(at_start)
