"""The environment after a test in which a tape and another patch overlap."""

import pytest

from tests.support.project import run

PROJECT = """
from contextlib import ExitStack
from unittest import mock
from looptape import Tape

AT_START = dict(os.environ)

@pytest.fixture(autouse=True, scope="class")
def same_as_at_the_start():
    assert {**os.environ, "PYTEST_CURRENT_TEST": ""} == {**AT_START, "PYTEST_CURRENT_TEST": ""}

@pytest.fixture
def later():
    with ExitStack() as stack:
        yield stack

@pytest.fixture
def early(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "early")
    monkeypatch.setenv("OPENAI_API_KEY", "early")

def change(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", os.environ["ANTHROPIC_BASE_URL"])
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1")
    monkeypatch.delenv("ANTHROPIC_API_KEY")

def test_patch_first(monkeypatch, tape): change(monkeypatch)
def test_tape_first(tape, monkeypatch): change(monkeypatch)
def test_patched_before_too(early, monkeypatch, tape): change(monkeypatch)
def test_undone_inside(early, monkeypatch, tape): monkeypatch.undo()
def test_patch_dict(later, tape): later.enter_context(mock.patch.dict(os.environ, OTHER="1"))
def test_cleared(later, tape): later.enter_context(mock.patch.dict(os.environ, clear=True))

@pytest.mark.cassette([])
def test_marker(monkeypatch): change(monkeypatch)

def test_nested(monkeypatch):
    with Tape(), Tape(): change(monkeypatch)

@pytest.fixture(scope="class")
def wide():
    with pytest.MonkeyPatch.context() as patch, Tape() as tape:
        change(patch)
        yield tape

class TestWide:
    def test_inner(self, wide, monkeypatch, tape): change(monkeypatch)
    def test_after_inner(self, wide): assert os.environ["OPENAI_BASE_URL"] == "http://127.0.0.1:1"

def test_last(): pass
"""


@pytest.mark.parametrize("offline", ["false", "true"])
def test_each_test_starts_with_the_same_environment(pytester, monkeypatch, offline):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-users-own")
    run(pytester, PROJECT, "-o", f"looptape_offline={offline}", passed=11)


FIRST_TAPE = """
import os
import pytest

@pytest.fixture
def early(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1")

def test_fixture(early, monkeypatch, tape):
    monkeypatch.undo()

def test_late_import(monkeypatch):
    from looptape import Tape
    with Tape():
        monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1")

def test_last():
    assert "OPENAI_BASE_URL" not in os.environ
"""


@pytest.mark.parametrize("first", ["test_fixture", "test_late_import"])
def test_the_first_tape_of_a_process_leaves_nothing(pytester, monkeypatch, first):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    pytester.makepyfile(FIRST_TAPE)
    pytester.runpytest_subprocess("-k", f"{first} or test_last").assert_outcomes(passed=2)


def test_a_run_with_no_tape_does_not_copy_the_environment(pytester):
    pytester.makeconftest("import os; from unittest import mock; os.environ.copy = mock.Mock(wraps=os.environ.copy)")
    pytester.makepyfile("import os\ndef test_it(monkeypatch): os.environ.copy.assert_not_called()")
    pytester.runpytest_subprocess("-p", "no:anyio", "-p", "no:hypothesispytest").assert_outcomes(passed=1)
