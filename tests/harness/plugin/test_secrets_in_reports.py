"""`redact` patterns and learned credentials hold in all that is reported of a test with a tape."""

import pytest

from _looptape_server.model.wording import clip
from looptape import Tape

PROJECT = """
import warnings, pytest
from looptape import Tape

PASSWORD, KEY = "hunter2" + "secret", "open-sesame" + "-please"

def ask(tape):
    print(PASSWORD, KEY)
    warnings.warn(f"{PASSWORD} {KEY}")
    client = tape.openai.with_options(api_key=KEY)
    client.chat.completions.create(model="m", messages=[{"role": "user", "content": f"{PASSWORD} {KEY}"}])

@pytest.mark.cassette([], redact=[r"hunter2\\w+"])
def test_refused(tape):
    ask(tape)

def test_own_tape():
    with Tape(["ok"], redact=[r"hunter2\\w+"]) as tape:
        ask(tape)
    assert PASSWORD == KEY

def test_without_a_tape():
    assert "hunter2" + "plain" == ""
"""


def test_the_terminal_and_junit(pytester):
    pytester.makepyfile(PROJECT)
    result = pytester.runpytest_subprocess("--junitxml=out.xml", "-o", "junit_logging=all", "--showlocals")
    result.assert_outcomes(failed=3)
    shown = result.stdout.str() + (pytester.path / "out.xml").read_text()
    assert "[redacted] [redacted]" in shown and "hunter2plain" in shown
    assert "hunter2secret" not in shown and "open-sesame-please" not in shown


def test_no_half_of_a_secret_is_left_at_a_cut():
    with Tape([], redact=[r"hunter2\w{30}"]):
        assert "hunter2" not in clip(" " * 310 + "hunter2" + "x" * 30)


def test_an_assertion_after_the_tape_has_stopped():
    with Tape([], redact=[r"hunter2\w+"]) as tape:
        pass
    with pytest.raises(AssertionError, match=r"\[redacted\]"):
        tape.assert_tool_called("login", input={"word": "hunter2secret"})
    assert clip("hunter2secret") == "hunter2secret"
