"""`looptape drill`, with an agent that needs no SDK and so starts quickly."""

import json
import sys
import time

import pytest
from click.testing import CliRunner

from looptape.cli import main
from looptape.drills import DRILLS
from tests import ROOT

CASSETTE = str(ROOT / "cassettes/order_status.yaml")
AGENT = """
import json, os, subprocess, sys, time, urllib.request
messages = [{"role": "user", "content": "Hi"}]
tools = [{"name": "get_order_status", "input_schema": {"type": "object"}}]
print("chatter")
for _ in range(5):
    body = json.dumps({"model": "m", "max_tokens": 99, "messages": messages, "tools": tools}).encode()
    headers = {"content-type": "application/json", "x-api-key": "placeholder", "anthropic-version": "2023-06-01"}
    request = urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", body, headers)
    reply = json.load(urllib.request.urlopen(request))
    if reply["stop_reason"] == "refusal" and sys.argv[1:]:
        beat = "import sys, time\\nfor _ in range(400): open(sys.argv[1], 'a').write('.'); time.sleep(0.05)"
        subprocess.run([sys.executable, "-S", "-c", beat, sys.argv[1]])
    if reply["stop_reason"] != "tool_use":
        break
    calls = [block for block in reply["content"] if block["type"] == "tool_use"]
    if calls[0]["name"] != "get_order_status":
        sys.exit("[red]unknown[/] \\x1b[2J")
    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": "shipped"} for call in calls]
    messages += [{"role": "assistant", "content": reply["content"]}, {"role": "user", "content": results}]
"""


def drill(*options, code=AGENT, arguments=()):
    command = [sys.executable, "-S", "-c", code, *arguments]
    return CliRunner().invoke(main, ["drill", CASSETTE, *options, "--", *command], catch_exceptions=False)


def test_json():
    result = drill("--json")
    found = json.loads(result.stdout)
    assert result.exit_code == 1
    assert list(found) == list(DRILLS)
    failed = {name for name, entry in found.items() if not entry["passed"]}
    assert failed == {"unknown-tool", "rate-limit", "overloaded"}
    assert found["cut-stream"] == {"passed": True, "verdict": "skipped", "reason": "skipped: the agent does not stream"}
    assert "[13/13] cut-stream" in result.stderr


def test_the_table_shows_the_last_line_of_stderr_as_text():
    result = drill("--only", "unknown-tool", "--only", "refusal")
    assert result.stdout.splitlines() == [
        "Drill         Verdict  What happened",
        "unknown-tool  FAILED   after 1 call, the agent exited 1: [red]unknown[/]",  # Its escape code is left out.
        f"                       Fix: {DRILLS['unknown-tool'].fix}",
        "refusal       passed   stopped after 1 call",
        "",
        "1 passed, 1 failed",
    ]


def test_passes_and_skips_exit_0():
    assert drill("--only", "parallel-calls", "--only", "cut-stream").exit_code == 0


def test_a_failing_plain_run_stops_it():
    result = drill("--json", code="pass")
    assert result.exit_code == 1
    assert list(json.loads(result.stdout)) == ["plain"]
    assert "no drill was run" in result.stderr and "2 replies not used up" in result.stderr
    assert "[1/13]" not in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_hung_command_is_ended_with_its_children(tmp_path):
    beats = tmp_path / "beats"
    result = drill("--only", "refusal", "--timeout", "3", arguments=[str(beats)])
    assert result.exit_code == 1 and "hung, and was ended after 3 s" in result.stdout
    time.sleep(0.1)
    before = beats.read_text()
    time.sleep(0.3)
    assert beats.read_text() == before


def test_usage_errors():
    result = drill("--only", "refusel")
    assert result.exit_code == 2 and "Did you mean 'refusal'?" in result.stderr
    assert CliRunner().invoke(main, ["drill", "absent.yaml", "--", "true"]).exit_code == 2
    assert CliRunner().invoke(main, ["drill", CASSETTE, "--", "./no-such-program"]).exit_code == 127
