"""A tool loop through the clients for compatible servers: scripted, recorded, replayed and drilled."""

import json
import subprocess
import sys

import pytest
import yaml

from looptape import MockServer

SCRIPT = [{"thinking": "Look it up.", "tool_use": {"name": "find"}}, "They are on shelf 9."]
LOOP = """
import os
{client}

TOOLS = [{{"type": "function", "function": {{"name": "find", "parameters": {{"type": "object"}}}}}}]


def find():
    return "9"


messages = [{{"role": "user", "content": "Which shelf?"}}]
for _ in range(5):
    said = create(model={model!r}, messages=messages, tools=TOOLS).choices[0].message
    if not said.tool_calls:
        break
    messages += [said, *({{"role": "tool", "tool_call_id": call.id, "content": find()}} for call in said.tool_calls)]
print(said.content)
"""
LANGCHAIN = """
from langchain.agents import create_agent
from langchain_deepseek import ChatDeepSeek


def find():
    "Find the shelf."
    return "9"


agent = create_agent(ChatDeepSeek(model="deepseek-chat", streaming=True), tools=[find])
print(agent.invoke({"messages": ["Which shelf?"]})["messages"][-1].text)
"""
# This SDK reads no variable for its URL, and no guard reaches into another process.
MISTRAL = """
from mistralai.client import Mistral
create = Mistral(server_url=os.environ["MISTRAL_BASE_URL"]).chat.complete
"""
AGENTS = {
    "groq": LOOP.format(
        client="from groq import Groq\ncreate = Groq().chat.completions.create", model="openai/gpt-oss-120b"
    ),
    "mistral": LOOP.format(client=MISTRAL, model="magistral-medium-latest"),
    "deepseek": LANGCHAIN,
    "openrouter": LOOP.format(
        client="from litellm import completion as create", model="openrouter/anthropic/claude-sonnet-4.6"
    ),
}
every_provider = pytest.mark.parametrize("provider", AGENTS)


@pytest.fixture
def looptape(provider, tmp_path):
    (tmp_path / "agent.py").write_text(AGENTS[provider])
    (tmp_path / "script.yaml").write_text(yaml.safe_dump(SCRIPT))

    def run(*arguments):
        command = [sys.executable, "-m", "looptape", *arguments, "--", sys.executable, "agent.py"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@every_provider
@pytest.mark.live  # So that the command gets the made-up key. Its upstream is on loopback.
def test_a_loop_is_recorded_and_replayed(looptape, provider, tmp_path, monkeypatch):
    key = "made-up-key-0123456789"
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", key)
    with MockServer(SCRIPT, provider=provider, strict=True) as upstream:
        assert "shelf 9" in looptape("record", "recorded.yaml", f"--upstream={upstream.url}")
    assert upstream.problems == []
    assert {call._headers["authorization"] for call in upstream.calls} == {f"Bearer {key}"}
    recorded = (tmp_path / "recorded.yaml").read_text()
    assert (yaml.safe_load(recorded)["provider"], key in recorded) == (provider, False)
    assert "shelf 9" in looptape("run", "recorded.yaml", "--strict")


@every_provider
def test_a_scripted_loop_is_drilled(looptape):
    cases = {"parallel-calls@every": "passed", "no-usage@every": "skipped"}
    verdicts = json.loads(looptape("drill", "script.yaml", "--json", *(f"--only={name}" for name in cases)))
    assert {name: case["verdict"] for name, case in verdicts.items()} == cases


@pytest.mark.cassette([SCRIPT[0], SCRIPT[0]])
def test_the_sdks_read_a_stream(tape):
    from groq import Groq
    from mistralai.client import Mistral

    request = {"model": "m", "messages": [{"role": "user", "content": "?"}]}
    request["tools"] = [{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]
    chunks = list(Groq().chat.completions.create(**request, stream=True))
    assert "".join(chunk.choices[0].delta.reasoning or "" for chunk in chunks) == "Look it up."
    assert chunks[-1].x_groq.usage.total_tokens > 0
    chunks = [event.data for event in Mistral(server_url=tape.url).chat.stream(**request)]
    assert chunks[1].choices[0].delta.content[0].thinking[0].text == "Look it up."
    assert len(chunks[2].choices[0].delta.tool_calls[0].id) == 9
