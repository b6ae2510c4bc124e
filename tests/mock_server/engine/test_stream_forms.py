"""A reply's `stream` changes what is on the wire, and not what the SDKs make of it."""

import openai
import pytest

from _looptape_server.cassette.load import load
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.forms import FORMS, split_bytes
from looptape import CassetteError, Tape, loop

MODELS = {"anthropic-messages": "claude-sonnet-4-6", "openai-chat": "gpt-4.1", "openai-responses": "gpt-4.1"}
CALLS = [{"name": "weigh", "input": {"parcel": parcel}} for parcel in ("Ü1", "P2")]
ON_ANY_API = {"split-bytes", "no-spaces", "crlf"}
ANSWER = "Beide wiegen 2 kg 🙂"


def weigh(parcel: str) -> str:
    return f"{parcel}: 2 kg"


@pytest.mark.parametrize("api", MODELS)
def test_every_form_means_the_same(api):
    with Tape() as tape:
        client = tape.anthropic if api == "anthropic-messages" else tape.openai
        usages = set()
        for form in ([], *FORMS, [name for name in FORMS if name != "same-index"]):  # That one needs ids.
            usage = {"input_tokens": 50}
            tape.load([{**keys, "stream": form, "usage": usage} for keys in ({"tool_use": CALLS}, {"text": ANSWER})])
            result = loop.run(client, "Weigh them.", model=MODELS[api], api=api, tools=[weigh], stream=True)
            assert result.text == ANSWER
            assert [one.content for one in tape.calls[-1].tool_results] == ["Ü1: 2 kg", "P2: 2 kg"]
            usages.add(result.usage)
        assert len(usages) == 1


def test_responses_numbers_its_events_in_any_form():
    with Tape([{"text": "Two kilos.", "stream": "tiny-deltas"}]) as tape:
        events = list(tape.openai.responses.create(model="gpt-4.1", input="Hi", stream=True))
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [event.delta for event in events if event.type.endswith(".delta")] == list("Two kilos.")


def test_a_frame_is_split_inside_a_character():
    frame = "data: 完了, and then some more\n\n".encode()
    pieces = split_bytes([frame])
    assert b"".join(pieces) == frame
    assert pieces[0] == b"data: \xe5"


def test_every_form_of_an_api_can_be_written():
    assert {name for api in APIS.values() for name in api.capabilities.stream_forms} == {*FORMS} - ON_ANY_API
    with pytest.raises(CassetteError, match="tiny-deltas"):
        load([{"text": "Hi", "stream": "tiny-delta"}])


def chunks_in(form):
    """Return the choice of each chunk that has one."""
    with Tape([{"tool_use": CALLS, "stream": form}]) as tape:
        messages = [{"role": "user", "content": "Hi"}]
        tools = [{"type": "function", "function": {"name": "weigh"}}]
        stream = tape.openai.chat.completions.create(model="gpt-4.1", messages=messages, tools=tools, stream=True)
        return [choice for chunk in stream for choice in chunk.choices]


def pieces_in(form):
    return [piece for choice in chunks_in(form) for piece in choice.delta.tool_calls or ()]


def test_the_forms_of_compatible_servers_are_on_the_wire():
    assert {piece.function.name for piece in pieces_in("repeated-names")} == {"weigh"}
    assert {piece.function.name for piece in pieces_in("blank-names")} == {"weigh", ""}
    assert {piece.id for piece in pieces_in("no-call-ids")} == {"", None}
    assert [piece.index for piece in pieces_in("same-index")] == [0, 0]
    assert [len(choice.delta.tool_calls or ()) for choice in chunks_in("calls-in-one-chunk")] == [0, 2, 0]
    assert chunks_in("early-call")[0].delta.tool_calls[0].function.name == "weigh"
    assert chunks_in("early-finish")[-1].delta.tool_calls
    assert [choice.finish_reason for choice in chunks_in("finish-twice")[-2:]] == ["tool_calls"] * 2
    assert {choice.delta.content for choice in chunks_in("empty-fields")} == {""}


def test_server_sent_events_are_spelled_otherwise():
    with Tape([{"text": "data: a", "stream": ["one-delta", "no-spaces", "crlf"]}]) as tape:
        with tape.openai.responses.with_streaming_response.create(model="gpt-4.1", input="Hi", stream=True) as response:
            body = response.read()
    assert body.startswith(b"event:response.created\r\ndata:{")
    assert b'"data: a"' in body
    assert body.count(b"\n") == body.count(b"\r\n")


def test_what_else_compatible_servers_send():
    date = "Wed, 21 Oct 2015 07:28:00 GMT"
    replies = [{"text": "Hi", "usage": "omitted"}, {"fault": "fail"}, {"error": {"status": 429, "retry_after": date}}]
    request = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Hi"}]}
    with Tape(replies) as tape:
        create = tape.openai.with_options(max_retries=0).chat.completions.create
        assert create(**request).usage is None
        failed = create(**request)
        assert (failed.choices, failed.error["type"]) == (None, "server_error")
        with pytest.raises(openai.RateLimitError) as raised:
            create(**request)
    assert raised.value.response.headers["retry-after"] == date
