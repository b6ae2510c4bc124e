import pytest
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from weather import QUESTION, check, get_weather

MODELS = {
    "messages": {"model": "anthropic:claude-sonnet-5-5"},
    "chat": {"model": "openai:gpt-5.5", "use_responses_api": False, "stream_usage": True},
    "responses": {"model": "openai:gpt-5.5", "use_responses_api": True},
    "gemini": {"model": "google_genai:gemini-3.6-flash"},
    "converse": {"model": "bedrock_converse:global.anthropic.claude-sonnet-4-6"},
}


@pytest.mark.cassette("weather.yaml")
@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("api", MODELS)
def test_agent(tape, api, stream):
    agent = create_agent(init_chat_model(**MODELS[api], streaming=stream), tools=[get_weather])
    check(tape, agent.invoke({"messages": [QUESTION]})["messages"][-1].text)
