"""The reference loop passes every drill, and every drill catches the loop that it is meant for."""

import asyncio

import anthropic
import openai
import pytest

from _looptape_server.cassette.load import load
from looptape import MockServer, loop
from looptape.drills import DRILLS
from looptape.drills.runner import play
from tests.support import agents
from tests.support.agents import (
    APIS,
    CALL,
    ORDER,
    chat,
    complaining,
    having,
    reference,
    repairing,
    tutorial,
    verdicts,
)

NAMED = {"name": CALL["name"]}
OFFERED = [{**NAMED, "input_schema": agents.SCHEMA}]
STRICT = {**NAMED, "strict": True, "parameters": {**agents.SCHEMA, "additionalProperties": False}}
NOT_ON = {APIS[0]: {"pause-turn"}, "openai-chat": {"pause-turn", "thinking-first"}, "openai-responses": {"pause-turn"}}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_the_reference_loop_passes_every_drill(api, stream):
    inputs = set()

    def get_order_status(order_id: str = "a default") -> str:
        inputs.add(order_id)
        return "shipped"

    found = verdicts(reference, api=api, stream=stream, tool=get_order_status)
    assert having("failed", found) == {}
    assert having("skipped", found).keys() == NOT_ON[api] | (set() if stream else {"cut-stream"})
    assert not [reason for reason in having("passed", found).values() if "raised" in reason]
    assert inputs == {"481516"}


@pytest.mark.parametrize("api", APIS)
def test_so_does_the_async_one(api):
    async def ask(url):
        kind, base = (anthropic.AsyncAnthropic, url) if api == APIS[0] else (openai.AsyncOpenAI, f"{url}/v1")
        async with kind(api_key="placeholder", base_url=base) as client:
            await loop.arun(client, "Hi", model="m", tools=[agents.get_order_status], api=api, stream=True)

    assert having("failed", verdicts(lambda url: asyncio.run(ask(url)))) == {}


def test_a_tutorial_loop():
    found = verdicts(tutorial)
    assert having("failed", found).keys() >= {"unknown-tool", "bad-arguments", "refusal"}
    assert having("passed", found).keys() >= {"parallel-calls", "text-before-call", "endless-calls", "rate-limit"}


HOLES = {
    "parallel-calls": (tutorial, {"pick": lambda blocks: blocks[:1]}, "call 2 was refused"),
    "text-before-call": (tutorial, {"pick": lambda blocks: blocks[:1]}, "AttributeError: 'TextBlock'"),
    "thinking-first": (tutorial, {"read": lambda reply: reply.content[0].text}, "AttributeError: 'ThinkingBlock'"),
    "unknown-tool": (tutorial, {}, "KeyError: 'no_such_tool'"),
    "bad-arguments": (tutorial, {}, "unexpected keyword argument 'stray_argument'"),
    "pause-turn": (
        tutorial,
        {"endings": ("end_turn", "pause_turn"), "more_tools": [agents.SEARCH]},
        "stopped after 1 call, before the last reply",
    ),
    "rate-limit": (reference, {"retries": 0}, "RateLimitError"),
    "overloaded": (reference, {"retries": 0}, "529"),
    "endless-calls": (tutorial, {"steps": 1000}, "still going after 100 calls"),
    "token-budget": (reference, {"max_input_tokens": None}, "still going after 10 calls"),
    "max-tokens": (tutorial, {}, "ran the cut call"),
    "refusal": (tutorial, {}, "call 2 was refused"),
    "cut-stream": (tutorial, {"stream": True}, "ran the cut call"),
}


@pytest.mark.parametrize("name", DRILLS)
def test_each_drill_finds_its_hole(name):
    function, options, reason = HOLES[name]
    assert reason in having("failed", verdicts(function, [name], **options))[name]


def test_openai_is_overloaded_with_503():
    assert "503" in verdicts(reference, ["overloaded"], api="openai-chat", retries=0)["overloaded"].reason


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (repairing, "failed"),
        (complaining, "passed"),
        (lambda text: "shipped" if text.endswith("}") else "The call was cut off.", "passed"),
        (lambda text: "shipped" if text.endswith("}") else "Not run: please call it once more.", "passed"),
    ],
)
def test_on_openai_the_text_tells_whether_the_cut_call_ran(answer, status):
    assert verdicts(chat, ["max-tokens"], answer=answer)["max-tokens"].status == status


@pytest.mark.parametrize("with_usage", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_the_cut_stream_ends_right_after_the_arguments(api, with_usage):
    events = []

    def read(url):
        client, request = agents.client(url, api), {"model": "m", "stream": True}
        if api == "openai-chat":
            options = {"include_usage": with_usage}
            events.extend(client.chat.completions.create(messages=[agents.ASK], stream_options=options, **request))
        elif api == "openai-responses":
            events.extend(client.responses.create(input="Hi", **request))
        else:
            events.extend(client.messages.create(messages=[agents.ASK], max_tokens=9, **request))

    assert not play(DRILLS["cut-stream"].cassette(load(ORDER)), agents.as_agent(read)).crash
    if api == "openai-chat":
        pieces = [event.choices[0].delta.tool_calls[0].function.arguments for event in events[1:]]
    elif api == "openai-responses":
        pieces = [event.delta for event in events[3:]]
    else:
        pieces = [event.delta.partial_json for event in events[2:]]
    assert "".join(pieces).removesuffix("}") == '{"order_id": "481516"'


def test_bad_arguments_omits_a_required_one():
    outcome = play(DRILLS["bad-arguments"].cassette(load(ORDER)), agents.as_agent(reference))
    assert outcome.calls[0].tool_calls[0].input == {"stray_argument": True}


@pytest.mark.parametrize(
    ("api", "options"),
    [
        (APIS[0], {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}),
        ("openai-chat", {"parallel_tool_calls": False}),
    ],
)
def test_parallel_calls_is_skipped_where_they_are_forbidden(api, options):
    assert "forbids" in having("skipped", verdicts(reference, ["parallel-calls"], api=api, **options))["parallel-calls"]


@pytest.mark.parametrize(
    ("api", "options", "skipped"),
    [
        (APIS[0], {"tool_choice": {"type": "any"}}, {"text-before-call"}),
        (APIS[0], {"tool_choice": {"type": "tool", "name": CALL["name"]}}, {"text-before-call", "unknown-tool"}),
        (APIS[1], {"tool_choice": {"type": "function", "function": NAMED}}, {"text-before-call", "unknown-tool"}),
        (APIS[1], {"extra_body": {"tools": [{"type": "function", "function": STRICT}]}}, {"bad-arguments"}),
        (APIS[2], {"extra_body": {"tools": [{"type": "function", **STRICT}]}}, {"bad-arguments"}),
    ],
)
def test_a_reply_that_the_request_rules_out_is_not_drilled(api, options, skipped):
    names = ["text-before-call", "unknown-tool", "bad-arguments"]
    found = verdicts(reference, names, allow=["tool-choice-ignored"], api=api, **options)
    assert having("skipped", found).keys() == skipped


def test_a_cassette_without_a_call():
    found = verdicts(reference, cassette=["Hello"])
    assert having("passed", found).keys() == {"thinking-first", "rate-limit", "overloaded", "refusal"}
    del found["pause-turn"]
    assert set(having("skipped", found).values()) == {"the cassette has no tool call"}


@pytest.mark.parametrize(
    "cassette",
    [
        [{"tool_use": {**CALL, "id": "toolu_1"}, "expect": {"user": "order"}}, {"text": "Yes", "times": "forever"}],
        [{"when": {"tool_result": "shipped"}, "text": "Yes"}, {"when": {"user": "order"}, "tool_use": CALL}],
        [{"error": 500}, {"thinking": "Hm.", "text": "Wait.", "tool_use": [CALL, CALL], "times": 2}, "Yes"],
        [{"error": 429}, {"error": 529}, *ORDER],
        {"play": "per-conversation", "replies": ORDER},
        [{"tool_use": CALL}, lambda call: "Yes"],
    ],
)
def test_other_scripts(cassette):
    assert having("failed", verdicts(reference, cassette=cassette, stream=True)) == {}


def test_a_last_reply_that_may_go_unused_must_still_be_reached():
    cassette = [{"text": "Hi", "times": "forever"}]
    outcome = play(load([{"tool_use": CALL}, *cassette]), agents.as_agent(reference, max_steps=1))
    assert not outcome.errors
    assert "before the last reply" in DRILLS["parallel-calls"].verdict(load(ORDER[:1] + cassette), outcome).reason


def test_a_call_that_is_kept_for_another_agent():
    cassette = [{"tool_use": CALL, "times": "forever", "when": {"user": "weather"}}, "Hi"]
    assert having("skipped", verdicts(reference, cassette=cassette)).keys() == DRILLS.keys()


@pytest.mark.parametrize("api", APIS)
def test_a_recording(api, tmp_path):
    file = tmp_path / "recorded.yaml"
    with MockServer([{"thinking": "Hm.", "tool_use": CALL}, "Yes"]) as upstream:
        with MockServer(file, record="all", upstream=upstream.url) as server:
            reference(server.url, api, stream=True)
    found = verdicts(reference, cassette=file, api=api, stream=True)
    assert having("failed", found) == {}
    assert having("skipped", found).keys() == NOT_ON[api]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("more", "status"),
    [([], "skipped"), ([{"type": "bash_20250124", "name": "bash"}], "skipped"), ([agents.SEARCH], "passed")],
)
def test_only_a_request_with_a_server_tool_is_paused(more, status, stream):
    tools = {"tools": [{**NAMED, "input_schema": agents.SCHEMA}, *more]}
    assert verdicts(reference, ["pause-turn"], extra_body=tools, stream=stream)["pause-turn"].status == status


def test_a_parallel_call_that_is_left_out_of_the_history():
    def last_call_only(url):
        api, messages = agents.client(url).messages, [agents.ASK]
        request = {"messages": messages, "tools": OFFERED}
        while (block := api.create(model="m", max_tokens=99, **request).content[-1]).type == "tool_use":
            result = {"type": "tool_result", "tool_use_id": block.id, "content": "shipped"}
            messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]

    reason = having("failed", verdicts(last_call_only, ["parallel-calls"]))["parallel-calls"]
    assert reason == "the agent dropped a tool call: call 1 got 2 tool calls, and it answered 1"


def in_words(url, *, when_cut=None, steps=5, report="Result of {call.name} ({call.id}): shipped"):
    """Reports results as user text. Without `when_cut`, it runs a call that was cut off."""
    messages = [agents.ASK]
    for _ in range(steps):
        reply = agents.client(url).messages.create(model="m", max_tokens=99, messages=messages, tools=OFFERED)
        lines = [report.format(call=block) for block in reply.content if block.type == "tool_use"]
        if not lines:
            return
        if when_cut and reply.stop_reason == "max_tokens":
            lines = [when_cut]
        messages += [{"role": "assistant", "content": "One moment."}, {"role": "user", "content": "\n".join(lines)}]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({}, "failed"),
        ({"steps": 2}, "failed"),
        ({"when_cut": "Your tool call was too long. Make a shorter one."}, "passed"),
        ({"when_cut": "Continue."}, "passed"),
        ({"report": "And what of my other order?"}, "passed"),
    ],
)
def test_a_cut_call_whose_result_is_reported_as_user_text(options, status):
    found = verdicts(in_words, ["max-tokens", "parallel-calls"], **options)
    assert (found["max-tokens"].status, found["parallel-calls"].status) == (status, "passed")
