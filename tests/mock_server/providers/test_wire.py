"""What the real SDKs make of scripted replies."""

import asyncio
import re

import anthropic
import pydantic
import pytest

from looptape import MockServer
from tests.support.wire import (
    CALL,
    CHAT,
    LOOP,
    MESSAGES,
    OTHER_CALL,
    QUESTION,
    RESPONSES,
    Raw,
    Talk,
    body_for,
    both_forms,
    client_for,
    every_api,
    final_of,
    ids_of,
    resource_of,
    results_for,
    text_of,
    turn_of,
)


@every_api
@both_forms
def test_a_two_call_loop(api, stream):
    with MockServer(LOOP) as server:
        assert Talk(api, server.url, stream).loop() == "Your order has shipped."
    first, second = server.calls
    [call], [result] = first.tool_calls, second.tool_results
    assert (call.name, call.input) == (CALL["name"], CALL["input"])
    assert (result.id, result.name, result.content, result.is_error) == (call.id, call.name, "shipped", False)
    assert (second.api, second.status, second.stream, second.retry) == (api, 200, stream, 0)
    assert second.usage.input_tokens > first.usage.input_tokens > 0
    assert server.problems == []


@pytest.mark.parametrize(
    ("api", "stream"),
    [
        *((api, False) for api in (MESSAGES, CHAT, RESPONSES)),
        (MESSAGES, True),
        # openai 1.109's async `stream` takes only strict tools on Chat, and leaks `parsed_arguments` on Responses.
        *(pytest.param(api, True, marks=pytest.mark.newest_sdks) for api in (CHAT, RESPONSES)),
    ],
)
def test_a_two_call_loop_async(api, stream):
    async def send(client, history):
        if not stream:
            return await resource_of(api, client).create(**body_for(api, history))
        async with resource_of(api, client).stream(**body_for(api, history)) as events:
            return await final_of(api, events)

    async def loop(url):
        async with client_for(api, url, sync=False) as client:
            reply = await send(client, [QUESTION])
            return await send(client, [QUESTION, *turn_of(api, reply), *results_for(api, ids_of(api, reply))])

    with MockServer(LOOP) as server:
        assert text_of(api, asyncio.run(loop(server.url))) == "Your order has shipped."
    assert server.problems == []


REPLIES = {
    "text": {"text": "Grüße, 世界! 🎉\nTwo lines."},
    "everything": {"thinking": "Let me see.", "text": "One moment.", "tool_use": [CALL, OTHER_CALL]},
    "no input": {"tool_use": {"name": CALL["name"]}},
    "json": {"json": {"a": [1, None]}},
    "refusal": {"refusal": "I cannot help with that."},
    "cut off": {"text": "It was a", "stop_reason": "max_tokens"},
    "cached": {"text": "Hi", "usage": {"cache_read_input_tokens": 7, "cache_creation_input_tokens": 5}},
}


@pytest.mark.newest_sdks
@every_api
@both_forms
@pytest.mark.parametrize("name", REPLIES)
def test_replies_and_events_fit_the_sdks_models_with_no_unknown_key(api, stream, name):
    from openai.types import chat, responses

    whole, event = {
        MESSAGES: (anthropic.types.Message, anthropic.types.RawMessageStreamEvent),
        CHAT: (chat.ChatCompletion, chat.ChatCompletionChunk),
        RESPONSES: (responses.Response, responses.ResponseStreamEvent),
    }[api]
    options = {"stream_options": {"include_usage": True}} if stream and api == CHAT else {}
    with MockServer([REPLIES[name]]) as server:
        answer = Raw(server.url, api, body_for(api, stream=stream, **options))
    values = [one for one in answer.events if one != {"type": "ping"}] if stream else [answer.json]
    assert len(values) > stream
    adapter = pydantic.TypeAdapter(event if stream else whole)
    for value in values:
        adapter.validate_python(value, extra="forbid")


@every_api
def test_text_streams_by_the_word_and_arguments_in_pieces(api):
    with MockServer([{"text": "alpha beta gamma", "tool_use": CALL}]) as server:
        body = Raw(server.url, api, body_for(api, stream=True)).body.decode()
    assert all(f'"{word}"' in body for word in ("alpha", " beta", " gamma"))
    assert len(re.findall(r'"partial_json":"[^"]|"arguments":"[^"]|arguments\.delta",', body)) >= 3


@every_api
def test_ids_are_in_the_providers_style_unique_and_the_same_on_every_run(api):
    def run():
        with MockServer([{"tool_use": [CALL, CALL], "times": 2}, "Done."]) as server:
            Talk(api, server.url).loop()
        return [call.response["id"] for call in server.calls], [t.id for c in server.calls for t in c.tool_calls]

    replies, calls = run()
    assert (replies, calls) == run()
    assert (len(set(replies)), len(set(calls))) == (3, 4)
    style = {MESSAGES: r"msg_01\w{22}", CHAT: r"chatcmpl-\w{29}", RESPONSES: r"resp_[0-9a-f]{50}"}[api]
    assert re.fullmatch(style, replies[0])
    assert re.fullmatch(r"toolu_01\w{22}" if api == MESSAGES else r"call_\w{24}", calls[0])


@every_api
def test_usage_reads_alike_on_every_api(api):
    given = {"input_tokens": 100, "output_tokens": 7, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 3}
    with MockServer([{"text": "Hi", "usage": given}]) as server:
        reply = Talk(api, server.url).send()
    assert {name: getattr(server.calls[0].usage, name) for name in given} == given
    assert getattr(reply.usage, "prompt_tokens" if api == CHAT else "input_tokens") == (100 if api == MESSAGES else 153)
    assert reply._request_id.startswith("req_")


def test_an_image_is_not_counted_by_its_bytes():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 250_000}}
    with MockServer(["A cat."]) as server:
        Talk(MESSAGES, server.url).send([{"role": "user", "content": [image]}], tools=[])
    assert 1000 < server.calls[0].usage.input_tokens < 2000


@pytest.mark.parametrize(
    ("reply", "messages", "chat", "responses"),
    [
        ({"text": "Hi"}, "end_turn", "stop", None),
        ({"tool_use": CALL}, "tool_use", "tool_calls", None),
        ({"text": "Hi", "stop_reason": "max_tokens"}, "max_tokens", "length", "max_output_tokens"),
        ({"refusal": "No."}, "refusal", "stop", None),
        ({"stop_reason": "refusal"}, "refusal", "content_filter", "content_filter"),
    ],
)
def test_stop_reasons_are_translated(reply, messages, chat, responses):
    with MockServer([{**reply, "times": 3}]) as server:
        assert Talk(MESSAGES, server.url).send().stop_reason == messages
        assert Talk(CHAT, server.url).send().choices[0].finish_reason == chat
        details = Talk(RESPONSES, server.url).send().incomplete_details
        assert (details and details.reason) == responses


def test_content_keeps_its_order_and_gives_provider_blocks_as_they_are():
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tides"}}
    with MockServer([{"content": [{"text": "First"}, search, "Last"]}]) as server:
        reply = Talk(MESSAGES, server.url, stream=True).send()
    assert [block.type for block in reply.content] == ["text", "server_tool_use", "text"]
    assert reply.content[1].input == {"query": "tides"}


class Order(pydantic.BaseModel):
    status: str


@pytest.mark.newest_sdks
def test_the_parse_helpers():
    with MockServer([{"json": {"status": "shipped"}, "times": 3}]) as server:
        claude, gpt = client_for(MESSAGES, server.url), client_for(CHAT, server.url)
        parsed = [
            claude.messages.parse(model="m", max_tokens=9, messages=[QUESTION], output_format=Order).parsed_output,
            gpt.chat.completions.parse(model="m", messages=[QUESTION], response_format=Order).choices[0].message.parsed,
            gpt.responses.parse(model="m", input=[QUESTION], text_format=Order).output_parsed,
        ]
    assert parsed == [Order(status="shipped")] * 3
    assert server.problems == []


@pytest.mark.newest_sdks
@both_forms
def test_the_tool_runner_with_its_history_on_the_server(stream):
    @anthropic.beta_tool
    def get_order_status(order_id: str) -> str:
        """Look an order up."""
        return f"{order_id} shipped"

    inherited = {"system": "Be brief", "tools": CALL["name"], "user": "481516"}
    with MockServer([{"tool_use": CALL}, {"tool_use": OTHER_CALL}, {"text": "Done.", "expect": inherited}]) as server:
        runner = client_for(MESSAGES, server.url).beta.messages.tool_runner(
            model="m", max_tokens=99, system="Be brief.", tools=[get_order_status], messages=[QUESTION], stream=stream
        )
        assert runner.until_done().content[0].text == "Done."
    last = server.calls[-1]
    assert (last.request["thread"]["type"], len(last.request["messages"])) == ("continue", 1)
    assert [(result.name, result.content) for result in last.tool_results] == [(CALL["name"], "2342 shipped")]
    assert server.problems == []


@both_forms
def test_previous_response_id(stream):
    with MockServer([{"tool_use": CALL}, {"text": "Done.", "expect": {"user": "481516"}}]) as server:
        talk = Talk(RESPONSES, server.url, stream)
        first = talk.send()
        second = talk.send(results_for(RESPONSES, ids_of(RESPONSES, first)), previous_response_id=first.id)
    assert (second.output_text, second.previous_response_id) == ("Done.", first.id)
    assert second.usage.input_tokens > first.usage.input_tokens
    assert server.calls[1].tool_results[0].name == CALL["name"]
    assert server.problems == []
