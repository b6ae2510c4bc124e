import pytest
from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.gemini import GeminiModel
from weather import QUESTION, check, get_weather

MODELS = {
    "converse": lambda: BedrockModel(model_id="global.anthropic.claude-sonnet-4-6", streaming=False),
    "converse-stream": lambda: BedrockModel(model_id="global.anthropic.claude-sonnet-4-6"),
    "gemini": lambda: GeminiModel(model_id="gemini-3.6-flash"),
}


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("api", MODELS)
def test_agent(tape, api):
    agent = Agent(MODELS[api](), tools=[tool(get_weather)], callback_handler=None)
    check(tape, str(agent(QUESTION)).strip())
