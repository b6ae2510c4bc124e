"""Codex and the Agents SDK over a WebSocket: scripted, recorded and drilled."""

import json
import os
import subprocess
import sys

import pytest

from looptape import MockServer, Tape
from tests.frameworks.isolated import MODULES

AGENTS_SDK = """
from agents import Agent, Runner, function_tool, set_default_openai_responses_transport


@function_tool
def read_notes() -> str:
    return "Buy milk."


set_default_openai_responses_transport("websocket")
print(Runner.run_sync(Agent(name="Reader", model="gpt-5.5", tools=[read_notes]), "Notes?").final_output)
"""
CODEX = """
import os
import subprocess

url = os.environ["OPENAI_BASE_URL"]
settings = [
    "model_provider=tape",
    f'model_providers.tape={{name="tape", base_url="{url}", env_key="OPENAI_API_KEY", supports_websockets=true}}',
    "approval_policy=never",
    "analytics.enabled=false",
    "features.plugins=false",
]
options = ["--skip-git-repo-check", "--ephemeral", *(f"--config={setting}" for setting in settings)]
raise SystemExit(subprocess.run(["codex", "exec", *options, "-"], input=b"Notes?").returncode)
"""
ANSWER = "The notes say to buy milk."
CALLS = {
    AGENTS_SDK: {"name": "read_notes"},
    CODEX: {"name": "exec", "input": 'text("Buy milk.");'},
}
VERDICTS = {
    # It asks again only if it is given a retry policy.
    AGENTS_SDK: {"parallel-calls@every": "passed", "cut-stream@first": "passed", "rate-limit@first": "failed"},
    # It connects again, and sends the whole history.
    CODEX: {"cut-stream@after-tool": "passed", "stream-error@after-tool": "passed", "cut-connection@first": "passed"},
}


@pytest.fixture(params=CALLS, ids=["agents-sdk", "codex"])
def agent(request, tmp_path, monkeypatch):
    """The source of `agent.py`, which is in the current folder beside its `script.yaml`."""
    (tmp_path / "home").mkdir()
    (tmp_path / "agent.py").write_text(request.param)
    (tmp_path / "script.yaml").write_text(json.dumps({"replies": [{"tool_use": CALLS[request.param]}, ANSWER]}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(MODULES / ".bin"), prepend=os.pathsep)
    return request.param


def play(cassette, **options):
    with Tape(cassette, **options) as tape:
        done = subprocess.run([sys.executable, "agent.py"], capture_output=True, text=True, timeout=120)
        assert done.stdout == ANSWER + "\n", done.stderr
        tape.assert_call_count(2)
        tape.assert_tool_called(tape.calls[0].tool_calls[0].name, result="Buy milk.")
        tape.assert_tool_ids()
        tape.assert_replay_order()
    assert tape.problems == []
    assert all(call.details.context.over_socket for call in tape.calls)


def test_scripted(agent):
    play("script.yaml")


def test_recorded(agent):
    with MockServer("script.yaml") as provider:
        play("recorded.yaml", record="all", upstream=provider.url)
    assert provider.problems == []
    assert all(call.details.context.over_socket for call in provider.calls)
    if agent == CODEX:  # Its requests have ids and timings.
        play("recorded.yaml", record="learn")
    play("recorded.yaml")


def test_drilled(agent):
    drill = ["drill", "script.yaml", "--deep", "--json", *(f"--only={name}" for name in VERDICTS[agent])]
    command = [sys.executable, "-m", "looptape", *drill, "--", sys.executable, "agent.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert {name: case["verdict"] for name, case in json.loads(done.stdout).items()} == VERDICTS[agent], done.stdout
