import asyncio

import pytest
from google.adk import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.runners import InMemoryRunner
from weather import QUESTION, check, get_weather


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("mode", [StreamingMode.NONE, StreamingMode.SSE], ids=["plain", "streamed"])
def test_agent(tape, mode):
    runner = InMemoryRunner(Agent(name="forecaster", model="gemini-3.6-flash", tools=[get_weather]))
    events = asyncio.run(runner.run_debug(QUESTION, run_config=RunConfig(streaming_mode=mode), quiet=True))
    check(tape, "".join(part.text for part in events[-1].content.parts))
