"""Drills on frameworks. Each verdict here was checked against the framework's source."""

import json
import subprocess
import sys

import pytest

CLAUDE = "anthropic:claude-sonnet-5-5"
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


LANGCHAIN = """
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from weather import QUESTION, get_weather

agent = create_agent(init_chat_model("openai:gpt-5.5", use_responses_api=False, streaming=True), tools=[get_weather])
print(agent.invoke({"messages": [QUESTION]})["messages"][-1].text)
"""
STRANDS = """
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from weather import QUESTION


@tool
def get_weather(city: str = "here") -> str:
    return "sunny"


print(Agent(model=OpenAIModel(model_id="gpt-4.1"), tools=[get_weather], callback_handler=None)(QUESTION))
"""
AGENTS = {
    "pydantic-ai": (AGENT, VERDICTS),
    "pydantic-ai, mended": (AGENT + CHECKS_THE_END, {"cut-answer@first": "passed", "cut-stream@after-tool": "passed"}),
    # It sends the broken turn back with its thinking, which was signed before the stream ended.
    "pydantic-ai on Claude": (AGENT.replace("openai-chat:gpt-5.5", CLAUDE), {"cut-stream@first": "passed"}),
    # It completes arguments that were cut, and runs the call. LangGraph's own limit is 10,007 steps.
    "LangChain": (LANGCHAIN, {"max-tokens@first": "failed", "endless-calls@forever": "failed"}),
    # It takes a missing finish reason for `end_turn`, and arguments that do not parse for `{}`.
    "Strands": (
        STRANDS,
        {"cut-stream@first": "failed", "broken-arguments@first": "failed", "max-tokens@first": "passed"},
    ),
}


@pytest.mark.parametrize("name", AGENTS)
def test_verdicts(examples, name):
    agent, expected = AGENTS[name]
    (examples / "agent.py").write_text(agent)
    drill = ["drill", "cassettes/weather.yaml", "--deep", "--json", *(f"--only={name}" for name in expected)]
    command = [sys.executable, "-m", "looptape", *drill, "--", sys.executable, "agent.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == ("failed" in expected.values()), done.stderr
    assert {name: case["verdict"] for name, case in json.loads(done.stdout).items()} == expected


SAVED_CHAT = """
import sys

from agents import Agent, Runner, SQLiteSession, function_tool
from weather import get_weather

session, text = sys.argv[1:]
agent = Agent(name="Weather", model="gpt-5.5", tools=[function_tool(get_weather)])
print(Runner.run_sync(agent, text, session=SQLiteSession(session, "sessions.db")).final_output)
"""


def test_a_session_of_the_agents_sdk_outlives_a_kill_and_keeps_to_itself(examples):
    (examples / "chat.py").write_text(SAVED_CHAT)
    cases = ["restart@first", "kill-in-tool@later", "kill-in-reply@after-tool", "two-users@first"]
    drill = ["drill", "cassettes/weather.yaml", "--say=Weather?", "--json", *(f"--only={name}" for name in cases)]
    command = [sys.executable, "-m", "looptape", *drill, "--", sys.executable, "chat.py", "{session}", "{text}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert {name: case["verdict"] for name, case in json.loads(done.stdout).items()} == dict.fromkeys(cases, "passed")
