"""A title call or a sub-agent gets its own replies under every drill."""

from contextlib import suppress

import openai
import pytest

from looptape import MockServer, loop
from tests.support.agents import APIS, ASK, CALL, ORDER, client, reference
from tests.support.drilling import PLAIN, having, runner_of, verdicts, weigh

LOOK_UP = [{"tool_use": {"name": "look_up", "input": {}}}, "In Oslo."]


def title(url, api, history=(ASK,)):
    return loop.run(client(url, api), list(history), model="m", system="Write a title.", api=api).text


def title_first(url, api, heard):
    heard.add(title(url, api))
    reference(url, api)


def title_last(url, api, heard):
    reference(url, api)
    heard.add(title(url, api))


def title_of_the_answer(url, api, heard):
    answer = {"role": "assistant", "content": reference(url, api).text or "Nothing."}
    heard.add(title(url, api, [ASK, answer, {"role": "user", "content": "Name this chat."}]))


def delegating(url, api, heard):
    def look_up() -> str:
        return "Oslo"

    def get_order_status(order_id: str) -> str:
        heard.add(loop.run(client(url, api), f"Find {order_id}", model="m", tools=[look_up], api=api).text)
        return "shipped"

    reference(url, api, tool=get_order_status, max_steps=4)


CASES = [
    (title_first, ["A title", *ORDER], "A title"),
    (title_last, [*ORDER, "A title"], "A title"),
    (title_of_the_answer, [*ORDER, lambda call: "A title"], "A title"),
    (delegating, [{"tool_use": CALL}, *LOOK_UP, "It has shipped."], "In Oslo."),
]


@pytest.mark.parametrize(("agent", "script", "answer"), CASES)
def test_in_a_script(agent, script, answer):
    heard = set()
    found = verdicts(agent, cassette=script, api=APIS[0], heard=heard)
    assert (having("failed", found), heard) == ({}, {answer})
    assert found["parallel-calls"].verdict == "passed"


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("agent", "script", "answer"), CASES[2:])
def test_in_a_recording(agent, script, answer, api, tmp_path):
    file, heard = tmp_path / "recorded.yaml", set()
    with MockServer(script) as upstream, MockServer(file, record="all", upstream=upstream.url) as server:
        agent(server.url, api, heard)
    found = verdicts(agent, ["parallel-calls", "unknown-tool", "endless-calls", "refusal"], file, api=api, heard=heard)
    assert (len(having("passed", found)), heard) == (4, {answer})


def test_a_side_call_does_not_hide_that_the_agent_stopped_early():
    def impatient(url):
        text = reference(url, max_steps=2).text
        return f"{title(url, APIS[0])}: {text}"

    assert having("failed", verdicts(impatient, ["unknown-tool"], [*ORDER, "A title"])) == {"unknown-tool": "silence"}


def test_an_agent_that_writes_its_history_into_one_prompt_has_one_conversation():
    def flattening(url):
        notes, tools = [], [{"name": CALL["name"], "input_schema": {"type": "object"}}]
        while True:
            messages = [{"role": "user", "content": f"Where is it? So far: {notes}. Go on."}]
            reply = client(url).messages.create(model="m", max_tokens=99, messages=messages, tools=tools)
            if reply.stop_reason != "tool_use":
                return
            notes.append(reply.content[-1].name)

    assert verdicts(flattening, ["unknown-tool"])["unknown-tool"].reason == "after 3 calls, it finished"


def test_a_guardrail_that_comes_between_a_failure_and_its_retry_is_no_retry():
    def agent(client):
        client = client.with_options(max_retries=0)
        answer = None
        with suppress(openai.RateLimitError):
            answer = loop.run(client, "Weigh P7.", model="m", tools=[weigh])
        assert loop.run(client, "Weigh P7.", model="m").text == "Safe"
        return (answer or loop.run(client, "Weigh P7.", model="m", tools=[weigh])).text

    runner = runner_of(agent, replies=[*PLAIN, "Safe"])
    assert runner.result("rate-limit@first").verdict == "passed"
