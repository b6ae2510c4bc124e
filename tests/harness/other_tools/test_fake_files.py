"""pyfakefs hides the real disk, and unloads whatever is imported while it is on."""

import pytest

from tests.support.project import live, put

SOURCE = """
import os, pytest
pytestmark = pytest.mark.usefixtures("{fixture}")

def ask(tape, text="Hi"):
    messages = [{{"role": "user", "content": text}}]
    return tape.anthropic.messages.create(model="m", max_tokens=9, messages=messages).content[0].text

@pytest.mark.cassette("written.yaml")
def test_replay(tape):
    assert ask(tape, "word " * 20_000) == "Written"  # So long that its model's window is looked up.
    assert tape.cost is None  # The prices were searched.
    assert not os.path.exists(__file__)

@pytest.mark.cassette("new.yaml", record="all", upstream="{upstream}")
def test_record(tape):
    assert ask(tape) == "Live"

def test_own_tape():
    from looptape import Tape
    with Tape(["Own"]) as tape:
        assert ask(tape) == "Own"
"""


@pytest.mark.parametrize("fixture", ["fs", "fs_module"])
def test_the_markers_cassette_is_on_the_real_disk(pytester, fixture):
    put(pytester, "replies: [Written]", "written.yaml")
    with live() as upstream:
        pytester.makepyfile(SOURCE.format(fixture=fixture, upstream=upstream.url))
        pytester.runpytest_subprocess("--tb=short", timeout=90).assert_outcomes(passed=3)
    assert "Live" in (pytester.path / "cassettes" / "new.yaml").read_text()
