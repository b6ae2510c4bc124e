"""A real trace and real sessions become tests, which pass with a sound loop and fail with a broken one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from _looptape_server.cassette.load import load
from tests import ROOT
from tests.frameworks import isolated

PROGRAMS = Path(__file__).with_name("traced.py")
SOURCES = os.pathsep.join([str(ROOT / "harness"), str(ROOT / "mock_server")])


class Machine:
    """A folder to work in, with a home of its own."""

    def __init__(self, root):
        self.home = root / "home"
        self.folder = root / "project"
        self.home.mkdir(parents=True)
        self.folder.mkdir()

    def looptape(self, *arguments):
        command = ["env", f"PYTHONPATH={SOURCES}", sys.executable, "-m", "looptape", *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return isolated.run(command, home=self.home, cwd=self.folder, timeout=300, **pipes)

    def run(self, cassette, *arguments):
        """Run a program of traced.py against a cassette."""
        return self.looptape("run", cassette, "--", sys.executable, PROGRAMS, *arguments)


def import_a_run(root, replies, program, questions, written):
    """Have a program talk to these replies, and return the cassette that comes of the file that it has `written`."""
    machine = Machine(root / "first")
    (machine.folder / "notes.txt").write_text("Buy milk.")
    (root / "model.yaml").write_text(json.dumps(replies))
    done = machine.run(root / "model.yaml", program, *questions)
    assert done.returncode == 0, done.stderr
    [file] = machine.home.glob(written)
    cassette = root / "imported.yaml"
    done = machine.looptape("import", file, "-o", cassette)
    assert done.returncode == 0 and "Left out" not in done.stdout, done.stdout + done.stderr
    lines = cassette.read_text().splitlines()
    assert [line for line in lines if "# User: " in line] == [f"  # User: {question}" for question in questions]
    read_back = [dict(reply.source) for reply in load(cassette).replies]
    assert read_back[1].pop("expect") == {"tool_result": ""}
    assert read_back == replies
    return cassette


@pytest.fixture(scope="module")
def from_trace(tmp_path_factory):
    calls = [{"name": "get_weather", "input": {"city": city}} for city in ("Oslo", "Lima")]
    replies = [{"thinking": "Two cities.", "text": "Looking.", "tool_use": calls}, {"text": "Oslo."}, {"text": "Bye."}]
    return import_a_run(tmp_path_factory.mktemp("trace"), replies, "pydantic-ai", ["Colder?", "Thanks"], "spans.jsonl")


def test_a_trace_passes_with_other_prompts_and_results(from_trace, tmp_path):
    done = Machine(tmp_path).run(from_trace, "pydantic-ai", "Which city is colder?", "Good")
    assert (done.returncode, done.stdout) == (0, "Oslo.\nBye.\n"), done.stderr


@pytest.mark.parametrize(
    ("hole", "rule"),
    [("forgets", "expectation-failed"), ("stops-early", "unused-replies"), ("no-tool", "tool-not-offered")],
)
def test_a_trace_fails_with_a_broken_loop(from_trace, tmp_path, hole, rule):
    done = Machine(tmp_path).run(from_trace, "pydantic-ai", f"--hole={hole}", "Colder?", "Thanks")
    assert done.returncode == 1 and rule in done.stderr, done.stderr


CODING_AGENTS = {
    "claude-code": ({"name": "Bash", "input": {"command": "cat notes.txt"}}, ".claude/projects/*/*.jsonl"),
    "codex": (
        {"name": "exec", "input": 'text((await tools.exec_command({cmd: "cat notes.txt"})).output);'},
        ".codex/sessions/**/*.jsonl",
    ),
}


@pytest.fixture(scope="module", params=CODING_AGENTS)
def from_session(request, tmp_path_factory):
    call, written = CODING_AGENTS[request.param]
    replies = [{"thinking": "Read them.", "text": "Looking.", "tool_use": call}, {"text": "Milk."}, {"text": "Bye."}]
    root = tmp_path_factory.mktemp("session")
    return request.param, import_a_run(root, replies, request.param, ["What do the notes say?", "Thanks"], written)


def test_a_session_passes_in_another_folder_with_other_prompts_and_results(from_session, tmp_path):
    program, cassette = from_session
    machine = Machine(tmp_path)
    (machine.folder / "notes.txt").write_text("Buy bread.")
    done = machine.run(cassette, program, "Read my notes.", "Good")
    assert (done.returncode, done.stdout) == (0, "Milk.\nBye.\n"), done.stderr


def test_a_session_fails_when_its_driver_loses_a_turn(from_session, tmp_path):
    program, cassette = from_session
    done = Machine(tmp_path).run(cassette, program, "--hole=loses-a-turn", "What do the notes say?", "Thanks")
    assert done.returncode == 1 and "unused-replies" in done.stderr, done.stderr


@pytest.mark.parametrize("from_session", ["claude-code"], indirect=True)
def test_a_session_fails_when_the_loop_stops_at_its_first_tool(from_session, tmp_path):
    program, cassette = from_session
    done = Machine(tmp_path).run(cassette, program, "--hole=stops-early", "What do the notes say?", "Thanks")
    assert done.returncode == 1 and "unused-replies" in done.stderr, done.stderr
