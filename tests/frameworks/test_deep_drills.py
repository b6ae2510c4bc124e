"""Deep drills on pydantic-ai. Each verdict here was checked against its source."""

import json
import subprocess
import sys

import pytest

AGENT = """
from pydantic_ai import Agent
from weather import QUESTION, get_weather


async def ignore(context, events):
    async for _ in events:
        pass


agent = Agent("openai-chat:gpt-5.5", tools=[get_weather])
result = agent.run_sync(QUESTION, event_stream_handler=ignore)
print(result.output)
"""
CHECKS_THE_END = """
if result.response.provider_details.get("finish_reason") != "stop":
    print("(The answer is not whole.)")
"""
VERDICTS = {
    # It looks at the finish reason only where a reply has no text, and takes a missing one for `stop`.
    "cut-answer@first": "failed",
    "cut-stream@after-tool": "failed",
    # Neither it nor the SDK asks again once a stream has begun.
    "stream-error@first": "weak",
    # It answers arguments that do not parse with an error, and asks again after an empty reply.
    "max-tokens@first": "passed",
    "empty-reply@first": "passed",
    "interleaved@every": "passed",
}


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("", VERDICTS), (CHECKS_THE_END, {"cut-answer@first": "passed", "cut-stream@after-tool": "passed"})],
    ids=["as it comes", "mended"],
)
def test_pydantic_ai(examples, ending, expected):
    (examples / "agent.py").write_text(AGENT + ending)
    drill = ["drill", "cassettes/weather.yaml", "--deep", "--json", *(f"--only={name}" for name in expected)]
    command = [sys.executable, "-m", "looptape", *drill, "--", sys.executable, "agent.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == ("failed" in expected.values()), done.stderr
    assert {name: case["verdict"] for name, case in json.loads(done.stdout).items()} == expected
