"""Cassettes that the release recorded still replay through the real SDKs."""

import base64
import hashlib
import json
from pathlib import Path

import anthropic
import openai
import pytest

from looptape import Tape

CASSETTES = Path(__file__).parent / "cassettes"
CLAUDE, GPT = "claude-sonnet-5-5", "gpt-5.5"
QUESTION = {"role": "user", "content": "Is it cold in Tromsø?"}
ANSWER = "Yes, it is 3°C in Tromsø."
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
IMAGE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 25).decode()
NOTES = b"first line\n\x00\xff second line\n"
POEM = "Roses are red,  \n  violets are blue. \n\nThe end.\t\n"

both_ways = pytest.mark.parametrize("way", ["plain", "streamed"])


def messages_loop(client, way):
    """The two replies of a tool loop, and the pieces of text that were streamed."""
    history, pieces = [QUESTION], []

    def ask():
        request = {
            "model": CLAUDE,
            "max_tokens": 2048,
            "thinking": {"type": "adaptive"},
            "tools": [{"name": "get_weather", "input_schema": SCHEMA}],
            "messages": history,
        }
        if way == "plain":
            return client.messages.create(**request)
        with client.messages.stream(**request) as stream:
            pieces.extend(stream.text_stream)
            return stream.get_final_message()

    first = ask()
    result = {"type": "tool_result", "tool_use_id": first.content[-1].id, "content": "3°C"}
    history += [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    return first, ask(), pieces


def chat_loop(client, way):
    history, pieces = [QUESTION], []

    def ask():
        tools = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]
        request = {"model": GPT, "tools": tools, "messages": history}
        if way == "plain":
            return client.chat.completions.create(**request)
        with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
            pieces.extend(event.delta for event in stream if event.type == "content.delta" and event.delta)
            return stream.get_final_completion()

    first = ask()
    [call] = first.choices[0].message.tool_calls
    function = {"name": call.function.name, "arguments": call.function.arguments}
    history += [
        {"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": call.id, "content": "3°C"},
    ]
    return first, ask(), pieces


def responses_loop(client, way):
    history, pieces = [QUESTION], []

    def ask():
        request = {
            "model": GPT,
            "reasoning": {"summary": "auto"},
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "tools": [{"type": "function", "name": "get_weather", "parameters": SCHEMA}],
            "input": history,
        }
        if way == "plain":
            return client.responses.create(**request)
        events = list(client.responses.create(**request, stream=True))
        pieces.extend(event.delta for event in events if event.type == "response.output_text.delta")
        return events[-1].response

    first = ask()
    history += [*first.output, {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": "3°C"}]
    return first, ask(), pieces


def describe_image(client):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}}
    content = [image, {"type": "text", "text": "What is this?"}]
    return client.messages.create(model=CLAUDE, max_tokens=99, messages=[{"role": "user", "content": content}])


def embed_upload_and_download(client):
    embeddings = client.embeddings.create(model="text-embedding-3-small", input="Tromsø", dimensions=4)
    file = client.files.create(file=("notes.bin", NOTES, "application/octet-stream"), purpose="user_data")
    return embeddings, file, client.files.content(file.id).read()


def continue_on_the_server(client):
    first = client.responses.create(model=GPT, input="My name is Ada.")
    return first, client.responses.create(model=GPT, input="What is my name?", previous_response_id=first.id)


def ask_for_poem(client, date, user, account):
    return client.messages.create(
        model=CLAUDE,
        max_tokens=99,
        system=f"Today is {date}.  \nBe brief. \n",
        metadata={"user_id": user},
        messages=[{"role": "user", "content": f"Write a poem for {account}."}],
    )


def assert_whole_loop(tape, call_id):
    assert [(call.usage.input_tokens, call.usage.output_tokens) for call in tape.calls] == [(41, 17), (73, 11)]
    tape.assert_tool_ids([call_id])
    tape.assert_replay_order()
    tape.assert_tool_called("get_weather", input={"city": "Tromsø"}, result="3°C")
    assert tape.problems == []


@both_ways
def test_a_messages_loop(way):
    with Tape(CASSETTES / f"messages-{way}.yaml") as tape:
        first, second, pieces = messages_loop(tape.anthropic, way)
    thinking, call = first.content
    assert (first.id, second.id) == ("msg_01O1iRcxHZfAYv49hcFjlQL9", "msg_01yM5lGPgbFvWCZnfGFxbZiV")
    assert thinking.thinking == "I need the weather."
    assert thinking.signature == (
        "ErXl6MawtxYf8HPT4rU0CNE6VrtVymE4cT8HOeIlieoFcWthF1AjEEU1hOD428QokDq5pWURqqslca5tBafzi8BJediP"
        "Z7yoGrVwmQhvVcxZKTH0xNoaUeOBBQdNBjvLULXWv8z2YzM2tAAi3CJnTr11KSO6IPjKoxfyqcpsOMer5AIoES6YJAuq"
    )
    assert (call.name, call.input) == ("get_weather", {"city": "Tromsø"})
    assert (first.stop_reason, second.stop_reason) == ("tool_use", "end_turn")
    assert second.content[0].text == ANSWER
    assert pieces == (["Yes,", " it", " is", " 3°C", " in", " Tromsø."] if way == "streamed" else [])
    assert (second.usage.input_tokens, second.usage.cache_read_input_tokens, second.usage.output_tokens) == (73, 5, 11)
    assert_whole_loop(tape, "toolu_01Frozen")


@both_ways
def test_a_chat_loop(way):
    with Tape(CASSETTES / f"chat-{way}.yaml") as tape:
        first, second, pieces = chat_loop(tape.openai, way)
    [call] = first.choices[0].message.tool_calls
    assert (first.id, second.id) == ("chatcmpl-3xaZie1XgU16XUVjl8PC5yIC1eiXy", "chatcmpl-yM5lGPgbFvWCZnfGFxbZiV5bmzeqb")
    assert (call.function.name, json.loads(call.function.arguments)) == ("get_weather", {"city": "Tromsø"})
    assert (first.choices[0].finish_reason, second.choices[0].finish_reason) == ("tool_calls", "stop")
    assert second.choices[0].message.content == ANSWER
    assert pieces == (["Yes,", " it", " is", " 3°C", " in", " Tromsø."] if way == "streamed" else [])
    assert (second.usage.prompt_tokens, second.usage.completion_tokens) == (78, 11)
    assert_whole_loop(tape, "call_frozen")


@both_ways
def test_a_responses_loop(way):
    with Tape(CASSETTES / f"responses-{way}.yaml") as tape:
        first, second, pieces = responses_loop(tape.openai, way)
    reasoning, call = first.output
    assert first.id == "resp_3b589173e1d97c062fe3d85c1639502fd9bbbefb99ba752025"
    assert second.id == "resp_c8ce6518f81b16f582fe77c617e6ff895e5b9b37aa6fe38a32"
    assert reasoning.id == "rs_5e5e8c6b0b7161ff073d3e2b53408d13a56bb55ca6138713f0"
    assert reasoning.summary[0].text == "I need the weather."
    assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Tromsø"})
    assert second.output_text == ANSWER
    assert pieces == (["Yes,", " it", " is", " 3°C", " in", " Tromsø."] if way == "streamed" else [])
    assert (second.usage.input_tokens, second.usage.output_tokens) == (78, 11)
    assert_whole_loop(tape, "call_frozen")


def test_an_image_in_a_side_file():
    with Tape(CASSETTES / "image.yaml") as tape:
        reply = describe_image(tape.anthropic)
    assert (reply.id, reply.content[0].text) == ("msg_01LOnYRh3TrX3Yx8YL2eyARa", "A gradient.")
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (1510, 3)
    assert tape.problems == []


def test_exchanges():
    with Tape(CASSETTES / "exchanges.yaml") as tape:
        embeddings, file, content = embed_upload_and_download(tape.openai)
    assert embeddings.data[0].embedding == pytest.approx([-0.64795, 0.386147, -0.51527, -0.406876], abs=1e-6)
    assert (file.id, file.filename) == ("file-DTMkFSdtV6fLCWqi27I4Z5", "notes.bin")
    assert content == NOTES
    assert tape.calls == []
    assert tape.problems == []


def test_a_history_that_the_server_holds():
    with Tape(CASSETTES / "previous-response.yaml") as tape:
        first, second = continue_on_the_server(tape.openai)
    assert first.id == second.previous_response_id == "resp_c12f966650ffb1c657771871d7438236d710a50918731fb8bc"
    assert second.id == "resp_5c283167eaf7cadaa01e31f34559079a9027ba17794b655e93"
    assert (first.output_text, second.output_text) == ("Hello, Ada.", "You are Ada.")
    assert (second.usage.input_tokens, second.usage.output_tokens) == (21, 4)
    assert tape.problems == []


def test_recorded_errors():
    with Tape(CASSETTES / "errors.yaml") as tape:
        with pytest.raises(anthropic.BadRequestError) as too_long:
            tape.anthropic.messages.create(model=CLAUDE, max_tokens=99, messages=[QUESTION])
        with pytest.raises(openai.NotFoundError) as not_found:
            tape.openai.chat.completions.create(model="gpt-0", messages=[QUESTION])
    assert too_long.value.body["error"] == {"type": "invalid_request_error", "message": "prompt is too long"}
    assert too_long.value.request_id == "req_011CMX4RuD4ZvGw4u4GYu7ox"
    assert (not_found.value.code, not_found.value.body["message"]) == ("model_not_found", "No such model.")
    assert [call.status for call in tape.calls] == [400, 404]
    assert tape.problems == []


def test_ignore_redact_and_trailing_spaces():
    """It was recorded with another date and user, and the account was scrubbed."""
    with Tape(CASSETTES / "settings.yaml") as tape:
        reply = ask_for_poem(tape.anthropic, date="2031-12-24", user="grace", account="ACCT-1234")
    assert (reply.id, reply.content[0].text) == ("msg_01JeXIK082jha8gJZ5XFw8R5", POEM + "For [redacted].  ")
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (19, 16)
    assert tape.problems == []


def test_what_is_not_ignored_is_still_compared():
    with Tape(CASSETTES / "settings.yaml") as tape:
        tape.allow("request-changed", "unused-replies")
        with pytest.raises(anthropic.BadRequestError):
            ask_for_poem(tape.anthropic, date="Monday", user="grace", account="ACCT-1234")
    assert tape.problems[0].rule == "request-changed"


SHA256 = {
    "chat-plain.yaml": "753cea69b61b0364c80e30c78a3c60f82b56e1c26ea40a9985a98575879dc548",
    "chat-streamed.yaml": "076b9e467f1c626c699f93385fb5e655be443deaa23972c6f870a0804282d8a2",
    "errors.yaml": "fe767053a4ba49939131c50b22be3830731685c021a540af9af324fb2bf65489",
    "exchanges.yaml": "6663e4cd35bca7ba1442fe4e2cb1991037ea4f33e764020e5a7d13fb2443c321",
    "image.files/44767288cbd622fb393e5761a873ef00": "44767288cbd622fb393e5761a873ef000802067205ca9a77a8557c4ec7d5305f",
    "image.yaml": "7403f85f21528e9f1dcdb938aaa72a24dc6ca72469120bf28bdbf0fce12614cc",
    "messages-plain.yaml": "73f1f72b0616e1a451f560675b66ae11ff724f0f8ba05dff5ad94157c3697d8a",
    "messages-streamed.yaml": "674562a5844b3811d92c31c1b6af9690ee1a26a4f8f1d951c9936314f6fd4621",
    "previous-response.yaml": "15cf7711612b05af1f8715840a33bfc16c247d6ecbc9e24295246c92e2c42301",
    "responses-plain.yaml": "dfe16879d0d517a1b642ee30aabd0a4f5124327070ea666c7359b3e1ae7b0630",
    "responses-streamed.yaml": "01abcc841f3b69258a461f39ee5219aa326e544aff7b755483148c95ae43e9d8",
    "settings.yaml": "80e5163bab5b3d8c8f28e841fd04b8093e7ac6640d2767b32255b3a9395081d3",
}


def test_no_frozen_file_has_changed():
    files = [file for file in CASSETTES.rglob("*") if file.is_file() and not file.name.startswith(".")]
    files = [file for file in files if not file.is_relative_to(CASSETTES / "format-2")]  # Those have their own test.
    found = {file.relative_to(CASSETTES).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert found == SHA256
