"""What a request's settings change in the answer, and the scripts that they rule out."""

import openai
import pytest

from looptape import MockServer
from tests.support.wire import (
    CALL,
    CHAT,
    MESSAGES,
    OTHER_CALL,
    RESPONSES,
    Raw,
    body_for,
    client_for,
    every_api,
    final_of,
    resource_of,
    rules_of,
)

SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
LIMITS = {MESSAGES: "max_tokens", CHAT: "max_completion_tokens", RESPONSES: "max_output_tokens"}
LONG = "Many words. " * 40
on_openai = pytest.mark.parametrize("api", [CHAT, RESPONSES])


def answer(api, reply, **more):
    with MockServer([reply]) as server:
        return Raw(server.url, api, body_for(api, **more)).json


def warnings(api, reply, **more):
    with MockServer([reply]) as server:
        assert Raw(server.url, api, body_for(api, **more)).status == 200
    return rules_of(server)


@pytest.mark.parametrize(
    ("model", "content", "phases"),
    [
        ("gpt-5.5", ["Looking.", {"tool_use": CALL}], ["commentary"]),
        ("gpt-5.4-mini", ["Looking.", SEARCH, "Found."], ["commentary", "final_answer"]),
        ("gpt-5.2", ["Found."], [None]),
    ],
)
def test_the_phase_of_a_message(model, content, phases):
    output = answer(RESPONSES, {"content": content}, model=model)["output"]
    assert [item.get("phase") for item in output if item["type"] == "message"] == phases


@pytest.mark.parametrize(("model", "reason"), [("gpt-4o-mini", "stop"), ("gpt-5-mini", "tool_calls")])
def test_the_finish_reason_of_a_named_call(model, reason):
    choice = {"type": "function", "function": {"name": CALL["name"]}}
    assert answer(CHAT, {"tool_use": CALL}, model=model, tool_choice=choice)["choices"][0]["finish_reason"] == reason


def test_azure_opens_a_chat_stream_with_no_choices():
    with MockServer([{"text": "Hi there", "times": 2}]) as server:
        with openai.AzureOpenAI(azure_endpoint=server.url, api_key="k", api_version="2024-06-01") as client:
            chunks = list(client.chat.completions.create(**body_for(CHAT), stream=True))
            with client.chat.completions.stream(**body_for(CHAT, tools=openai.omit)) as events:
                assert events.get_final_completion().choices[0].message.content == "Hi there"
    assert [chunk.choices for chunk in chunks].count([]) == 1
    assert chunks[0].choices == []


@pytest.mark.parametrize(("display", "shown"), [("omitted", ""), ("summarized", "Hm.")])
def test_thinking_may_be_omitted(display, shown):
    thought, _ = answer(MESSAGES, {"thinking": "Hm.", "text": "Hi"}, thinking={"type": "adaptive", "display": display})[
        "content"
    ]
    assert (thought["thinking"], bool(thought["signature"])) == (shown, True)


@on_openai
def test_logprobs_are_the_same_streamed_and_plain(api):
    asked = {"logprobs": True} if api == CHAT else {"include": ["message.output_text.logprobs"]}
    body = body_for(api, tools=openai.omit, top_logprobs=3, **asked)
    with MockServer([{"text": "It is 5 °C.", "times": 2}]) as server, client_for(api, server.url) as client:
        with resource_of(api, client).stream(**body) as events:
            replies = [final_of(api, events), resource_of(api, client).create(**body)]
    streamed, plain = (
        reply.choices[0].logprobs.content if api == CHAT else reply.output[0].content[0].logprobs for reply in replies
    )
    assert [entry.to_dict() for entry in streamed] == [entry.to_dict() for entry in plain]
    assert bytes(byte for entry in plain for byte in entry.bytes).decode() == "It is 5 °C."
    assert {len(entry.top_logprobs) for entry in plain} == {3}


@on_openai
@pytest.mark.parametrize(("asked", "served"), [("flex", "flex"), ("auto", "default")])
def test_the_service_tier(api, asked, served):
    assert answer(api, "Hi", service_tier=asked)["service_tier"] == served


def test_usage_counts_every_choice_unless_it_is_scripted():
    one, three = (answer(CHAT, LONG, n=n)["usage"]["completion_tokens"] for n in (1, 3))
    assert three == 3 * one
    assert answer(CHAT, {"text": LONG, "usage": {"output_tokens": 7}}, n=3)["usage"]["completion_tokens"] == 7


@on_openai
def test_usage_counts_reasoning(api):
    key = "completion_tokens" if api == CHAT else "output_tokens"
    usage = answer(api, {"thinking": LONG, "text": "A short answer."})["usage"]
    assert 100 < usage[f"{key}_details"]["reasoning_tokens"] < usage[key]


@every_api
def test_forbidden_parallel_calls_warn(api):
    forbids = {"parallel_tool_calls": False}
    if api == MESSAGES:
        forbids = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
    assert warnings(api, {"tool_use": [CALL, OTHER_CALL]}, **forbids) == ["parallel-calls-forbidden"]
    assert warnings(api, {"tool_use": CALL}, **forbids) == []


@every_api
def test_a_reply_far_over_the_limit_warns(api):
    assert warnings(api, LONG, **{LIMITS[api]: 20}) == ["max-tokens-ignored"]
    assert warnings(api, LONG, **{LIMITS[api]: 100}) == []
    assert warnings(api, {"text": LONG, "stop_reason": "max_tokens"}, **{LIMITS[api]: 20}) == []


@pytest.mark.parametrize(
    ("api", "stops"), [(MESSAGES, {"stop_sequences": ["END"]}), (CHAT, {"stop": "END"}), (CHAT, {"stop": ["x", "END"]})]
)
def test_a_stop_sequence_in_the_text_warns(api, stops):
    assert warnings(api, "One END two", **stops) == ["stop-sequence-ignored"]
    assert warnings(api, "One", **stops) == []
    assert "One END two" in str(answer(api, "One END two", **stops))
