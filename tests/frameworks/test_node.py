"""The page's own command lines, with the npm SDKs that `make test-frameworks` puts in its environment."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from _looptape_server.cassette.load import load
from looptape import Tape
from tests.frameworks.isolated import MODULES
from tests.support.docs import blocks
from tests.support.examples import PAGE

LINES = [line for _, language, _, body in blocks(PAGE) if language == "sh" for line in body.splitlines()]
COMMANDS = [line + option for line in LINES for option in ("", " --stream")]


def run(*command):
    """Run a program that must succeed, and return the lines of its stderr."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "Oslo is colder.\n"), done.stderr
    return done.stderr.splitlines()


def check(tape):
    tape.assert_call_count(2)
    tape.assert_tool_ids()
    tape.assert_replay_order()
    tape.assert_tool_called("get_weather", input={"city": "Oslo"}, result="3°C")


def test_every_program_has_a_command():
    assert {shlex.split(command)[5] for command in COMMANDS} == {"anthropic.mjs", "openai.mjs", "vercel.mjs"}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.partition(" node ")[2])
def test_scripted_recorded_and_replayed(examples, command):
    assert MODULES.is_dir(), "run `make test-frameworks`"
    (examples / "node_modules").symlink_to(MODULES)
    name, verb, script, dashes, *program = shlex.split(command)
    looptape = (Path(sys.executable).with_name(name), verb)

    [cost] = run(*looptape, script, dashes, *program)  # A warning would be another line.
    assert cost.startswith("looptape: 2 calls, ")

    with Tape(script) as upstream:
        said = run(*looptape, "new.yaml", "--record=all", f"--upstream={upstream.url}", dashes, *program)
        check(upstream)
        assert all(call.stream == ("--stream" in program) for call in upstream.calls)
    assert said[1:] == ["Saved 2 calls to new.yaml."]
    assert load(examples / "new.yaml").is_recording

    assert run(*looptape, "new.yaml", dashes, *program) == said[:1]
    with Tape("new.yaml") as tape:
        run(*program)
        check(tape)
