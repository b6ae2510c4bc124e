"""The reference loop, through the real SDKs."""

import ast
import asyncio
import dataclasses
import functools
import re
from pathlib import Path

import anthropic
import openai
import pydantic
import pytest

import looptape.loop
from looptape import MockServer
from looptape.loop import arun, run

APIS = ("anthropic-messages", "openai-chat", "openai-responses")
CLIENTS = {
    (True, False): anthropic.Anthropic,
    (True, True): anthropic.AsyncAnthropic,
    (False, False): openai.OpenAI,
    (False, True): openai.AsyncOpenAI,
}


def use(name="add", **arguments):
    return {"tool_use": {"name": name, "input": arguments}}


class Agent:
    """Runs the loop in one of its twelve forms, and holds it to making no problem but those allowed."""

    def __init__(self, api, stream, is_async):
        self.api, self.stream, self.is_async = api, stream, is_async
        self.ran = []

    def add(self, a: int, b: int = 10) -> int:
        """Add two numbers."""
        self.ran.append((a, b))
        return a + b

    def __call__(self, replies, prompt="Go.", allow=(), **options):
        is_claude = self.api == "anthropic-messages"
        model = "claude-sonnet-5-5" if is_claude else "gpt-5.5"
        options = {"model": model, "tools": [self.add], "api": self.api, "stream": self.stream, **options}
        with MockServer(replies) as server:
            client = CLIENTS[is_claude, self.is_async](base_url=server.url + ("" if is_claude else "/v1"), api_key="k")
            if self.is_async:
                result = asyncio.run(self._arun(client, prompt, options))
            else:
                with client:
                    result = run(client, prompt, **options)
        assert [problem for problem in server.problems if problem.rule not in allow] == []
        assert all(call.stream == self.stream and call.api == self.api for call in server.calls)
        self.calls = server.calls
        self.results = [one.content for call in server.calls for one in call.tool_results]
        return result

    async def _arun(self, client, prompt, options):
        async with client:
            return await arun(client, prompt, **options)


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture(params=["plain-sync", "plain-async", "streamed-sync", "streamed-async"])
def agent(api, request):
    return Agent(api, "streamed" in request.param, "async" in request.param)


def test_a_turn_is_replayed_and_its_parallel_calls_are_answered_together(agent):
    calls = [{"name": "add", "input": {"a": 1, "b": 2}}, {"name": "add", "input": {"a": 5}}]
    first = {"thinking": "Two sums.", "text": "Adding.", "tool_use": calls}
    result = agent([{**first, "expect": {"system": "Be brief."}}, "3 and 15."], system="Be brief.")
    assert (result.text, result.stop_reason, result.steps) == ("3 and 15.", "end_turn", 2)
    assert agent.results == ["3", "15"]
    assert result.usage.input_tokens == sum(call.usage.total_input_tokens for call in agent.calls)
    assert result.usage.output_tokens == sum(call.usage.output_tokens for call in agent.calls)
    assert agent(["Yes."], [*result.messages, {"role": "user", "content": "Sure?"}]).text == "Yes."


def test_what_goes_wrong_in_a_call_is_told_to_the_model(agent):
    def explode() -> None:
        raise KeyError

    replies = [use("explode"), use("invented"), use(b=1), use(a=1, stray=2), use(a="one"), "Sorry."]
    result = agent(replies, tools=[agent.add, explode], allow=["tool-not-offered", "tool-input-invalid"])
    assert (result.text, agent.ran) == ("Sorry.", [])
    assert agent.results[:2] == ["Error: KeyError", "Error: there is no tool 'invented'. Tools: add, explode"]
    for content, word in zip(agent.results[2:], ("`a`", "`stray`", "`int`"), strict=True):
        assert content.startswith("Error: bad arguments for add") and word in content
    if agent.api == "anthropic-messages":
        assert all(one.is_error for call in agent.calls for one in call.tool_results)


@pytest.mark.parametrize("stop_reason", ["max_tokens", "refusal"])
def test_a_call_in_an_unfinished_reply_is_neither_run_nor_kept(agent, stop_reason):
    result = agent([{**use(a=1), "stop_reason": stop_reason}])
    assert (result.stop_reason, agent.ran, len(result.messages)) == (stop_reason, [], 1)


@pytest.mark.parametrize("events", [0, 3, -3])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_in_a_stream_that_ends_early_is_not_run(api, is_async, events):
    agent = Agent(api, True, is_async)
    result = agent([{**use(a=1), "fault": {"end_after": events}}], retries=0)
    assert (result.stop_reason, agent.ran) == ("cut_off", [])


def test_a_refusal_ends_the_loop(agent):
    result = agent([{"refusal": "I can't help with that."}], tools=[])
    assert (result.text, result.stop_reason) == ("I can't help with that.", "refusal")


@pytest.mark.parametrize("stream", [False, True])
def test_a_paused_turn_goes_on(stream):
    search = {"type": "server_tool_use", "id": "srvtoolu_01", "name": "web_search", "input": {"query": "sums"}}
    paused = {"content": [{"text": "Searching."}, search], "stop_reason": "pause_turn"}
    result = Agent("anthropic-messages", stream, False)([paused, "Found."])
    assert (result.text, result.stop_reason, result.steps) == ("Found.", "end_turn", 2)


def test_steps_are_capped(agent):
    result = agent([{**use(a=1), "times": "forever"}], max_steps=3)
    assert (result.stop_reason, result.steps, len(agent.ran)) == ("max_steps", 3, 2)


def test_the_budget_is_summed_over_calls_and_counts_cached_tokens(agent):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 300}
    result = agent([{**use(a=1), "usage": usage, "times": "forever"}], max_input_tokens=1000)
    assert (result.stop_reason, result.steps, result.usage.input_tokens) == ("max_input_tokens", 3, 1200)


def test_a_large_result_is_shortened(api):
    def read() -> str:
        return "x" * 5000

    agent = Agent(api, False, False)
    agent([use("read"), use("invented"), "Done."], tools=[read], max_result_chars=4, allow=["tool-not-offered"])
    assert agent.results[0] == "xxxx\n[4,996 more characters cut]"
    assert agent.results[1].startswith("Error: ")


def test_broken_json_is_an_error_result():
    agent = Agent("openai-chat", False, False)
    agent([{"tool_use": {"name": "add", "input": '{"a": '}}, "Sorry."], allow=["tool-input-invalid"])
    assert agent.results[0].startswith("Error: bad arguments for add")


def test_async_tools_of_one_turn_run_at_once(api):
    arrived = asyncio.Event()

    async def wait() -> str:
        await asyncio.wait_for(arrived.wait(), 30)
        return "waited"

    async def arrive() -> str:
        arrived.set()
        return "arrived"

    agent = Agent(api, False, True)
    agent([{"tool_use": [{"name": "wait"}, {"name": "arrive"}]}, "Done."], tools=[wait, arrive])
    assert agent.results == ["waited", "arrived"]


@dataclasses.dataclass
class Point:
    x: int


def test_hints_give_the_schema_and_the_arguments():
    def mirror(point: Point, label: str = "") -> Point:
        """Mirror a point."""
        return Point(-point.x)

    agent = Agent("anthropic-messages", False, False)
    agent([use("mirror", point={"x": 1}), "Done."], tools=[mirror], metadata={"user_id": "u"})
    [tool] = agent.calls[0].request["tools"]
    assert (tool["description"], tool["input_schema"]["required"]) == ("Mirror a point.", ["point"])
    assert tool["input_schema"]["properties"]["label"] == {"type": "string"}
    assert agent.results == ['{"x":-1}']
    assert agent.calls[1].request["metadata"] == {"user_id": "u"}


def test_pydantic_is_sent_as_json_and_refused_as_an_argument():
    class Point(pydantic.BaseModel):
        x: int

    def find():
        return [Point(x=1)]

    def move(to: Point):
        pass

    agent = Agent(APIS[0], stream=False, is_async=False)
    agent([use("find"), "Done"], tools=[find])
    assert agent.results == ['[{"x":1}]']
    with pytest.raises(TypeError, match="move takes a Point"):
        agent([], tools=[move])
    with pytest.raises(TypeError, match="Wrap it in a `def`"):
        agent([], tools=[functools.partial(find)])


def test_misuse_is_named_before_any_request():
    with MockServer() as server:
        options = {"base_url": server.url, "api_key": "k"}
        with pytest.raises(TypeError, match="arun"):
            run(openai.AsyncOpenAI(**options), "Go.", model="m")
        with pytest.raises(TypeError, match="async client"):
            asyncio.run(arun(openai.OpenAI(**options), "Go.", model="m"))
        with pytest.raises(ValueError, match="must be anthropic-messages"):
            run(anthropic.Anthropic(**options), "Go.", model="m", api="openai-chat")
    assert server.requests == []


def test_the_folder_can_be_copied():
    for file in Path(looptape.loop.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.search(r"_looptape_server|looptape(?!\.loop)", ast.unparse(node)), file
