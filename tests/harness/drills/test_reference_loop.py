"""The reference loop, with its defaults, has no finding."""

import asyncio
import json

import pytest

from looptape import Tape, loop
from looptape.drills.plan import case_names
from tests.support.drilling import MODELS, OPTIONAL_SDKS, PLAIN, having, runner_of, weigh

pytestmark = pytest.mark.usefixtures("no_backoff")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", MODELS | OPTIONAL_SDKS)
def test_it_passes_every_case(api, stream):
    options = {"model": (MODELS | OPTIONAL_SDKS)[api], "stream": stream}
    if api == "openai-responses":
        options |= {"api": api, "reasoning": {"effort": "low"}}

    def agent(client):
        result = loop.run(client, "Weigh P7.", tools=[weigh], **options)
        return f"{result.text}\n{result.stop_reason}"

    runner = runner_of(agent, api)
    results = {name: runner.result(name) for name in case_names([], ["slow-model"], deep=True, runs=3)}
    assert {name: result.reason for name, result in results.items() if result.findings} == {}
    assert len(having("passed", results)) > 60


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("api", MODELS)
def test_it_retries_broken_streams(api, is_async):
    broken = [{"text": "Parcel P7 is", "fault": {kind: 3}} for kind in ("error_after", "cut_after", "end_after")]
    options = {"model": MODELS[api], "api": api, "stream": True, "retries": 3}
    sdk = api.partition("-")[0]
    with Tape([*broken, PLAIN[1]]) as tape:
        if is_async:
            result = asyncio.run(loop.arun(getattr(tape, f"async_{sdk}"), "Weigh P7.", **options))
        else:
            result = loop.run(getattr(tape, sdk), "Weigh P7.", **options)
    assert (result.text, result.steps) == (PLAIN[1]["text"], 1)


def test_it_asks_gemini_again_after_a_malformed_call_that_came_with_text():
    def agent(client):
        return loop.run(client, "Weigh P7.", model=OPTIONAL_SDKS["gemini"], tools=[weigh]).text

    assert runner_of(agent, "gemini").result("text-before-call@every+malformed-call@first").verdict == "passed"


def test_it_asks_again_after_an_empty_reply():
    with Tape([{"text": "", "times": 4}]) as tape:
        results = [loop.run(tape.anthropic, "Hi", model="claude-sonnet-4-6", retries=retries) for retries in (0, 2)]
    assert [(one.stop_reason, one.steps, len(one.messages)) for one in results] == [("end_turn", 1, 1), ("empty", 3, 1)]


def test_it_drops_its_oldest_rounds_on_an_overflow():
    calls = [{"tool_use": {"name": "weigh", "input": {"parcel": parcel}}} for parcel in "ABCD"]
    with Tape([*calls, {"error": 400}, PLAIN[1]]) as tape:
        result = asyncio.run(loop.arun(tape.async_openai, "Weigh them.", model="gpt-4.1", tools=[weigh], retries=1))
    question, *rest = result.messages
    kept = [json.loads(call["function"]["arguments"]) for message in rest for call in message.get("tool_calls", ())]
    assert (question["content"], kept) == ("Weigh them.", [{"parcel": "C"}, {"parcel": "D"}])
