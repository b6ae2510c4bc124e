import pytest
from pydantic_ai import Agent
from weather import QUESTION, check, get_weather

MODELS = [
    "anthropic:claude-sonnet-5-5",
    "openai-chat:gpt-5.5",
    "openai:gpt-5.5",
    "google:gemini-3.6-flash",
    "bedrock:global.anthropic.claude-sonnet-4-6",
]


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("model", MODELS)
def test_agent(tape, model):
    check(tape, Agent(model, tools=[get_weather]).run_sync(QUESTION).output)
