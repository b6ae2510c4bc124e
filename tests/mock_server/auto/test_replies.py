"""`auto`, `when: {output}`, `play: per-turn`, pasted blocks and errors that teach, through the real SDKs."""

import json
from contextlib import suppress

import openai
import pydantic
import pytest
import yaml

from _looptape_server.cassette.load import load
from looptape import CassetteError, Tape, loop
from tests.support.drilling import MODELS, OPTIONAL_SDKS, weigh

AUTO = {"auto": True}
HI = [{"role": "user", "content": "Hi"}]
CLAUDE = {"model": "claude-sonnet-4-6", "max_tokens": 500, "messages": HI}


class Verdict(pydantic.BaseModel):
    model_config = {"extra": "forbid"}
    is_safe: bool
    reasons: list[str]


def on_bedrock(tape):
    named = {"name": "verdict", "schema": json.dumps(Verdict.model_json_schema())}
    config = {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": named}}}
    messages = [{"role": "user", "content": [{"text": "Hi"}]}]
    reply = tape.bedrock.converse(modelId=OPTIONAL_SDKS["bedrock"], messages=messages, outputConfig=config)
    return Verdict.model_validate_json(reply["output"]["message"]["content"][0]["text"])


def on_gemini(tape):
    class Verdict(pydantic.BaseModel):
        is_safe: bool
        reasons: list[str]

    config = {"response_mime_type": "application/json", "response_schema": Verdict}
    return tape.gemini.models.generate_content(model=OPTIONAL_SDKS["gemini"], contents="Hi", config=config).parsed


def on_chat(tape):
    return (
        tape.openai.chat.completions.parse(model="gpt-4.1", messages=HI, response_format=Verdict)
        .choices[0]
        .message.parsed
    )


PARSERS = [
    lambda tape: tape.anthropic.messages.parse(**CLAUDE, output_format=Verdict).parsed_output,
    lambda tape: tape.openai.responses.parse(model="gpt-5.5", input="Hi", text_format=Verdict).output_parsed,
    on_chat,
    on_gemini,
    on_bedrock,
]


def tool(name):
    return {"type": "function", "function": {"name": name, "parameters": Verdict.model_json_schema()}}


def chat(tape, messages=HI, **request):
    return tape.openai.chat.completions.create(model="gpt-4.1", messages=messages, **request).choices[0].message


def run_loop(tape, api, **options):
    sdk = api.partition("-")[0]
    options |= {"api": api} if api in MODELS else {}
    return loop.run(getattr(tape, sdk), "Hi", model=(MODELS | OPTIONAL_SDKS)[api], tools=[weigh], **options)


@pytest.mark.parametrize("parse", PARSERS)
def test_auto_fits_the_schema_and_is_picked_out_by_its_name(parse):
    with Tape(
        [{"when": {"output": "Other"}, "text": "No.", "times": "forever"}, {"when": {"output": "Verdict"}, **AUTO}]
    ) as tape:
        assert parse(tape).model_dump() == {"is_safe": True, "reasons": ["example"]}


@pytest.mark.parametrize("reply", [{"json": {"safe": "yes"}}, {"text": "Yes."}])
@pytest.mark.parametrize("parse", PARSERS)
def test_an_answer_that_the_schema_rules_out_fails(parse, reply):
    with pytest.raises(AssertionError, match="output-invalid"), Tape([reply]) as tape, suppress(ValueError):
        parse(tape)


@pytest.mark.parametrize(
    "reply", [{"text": "Yes.", "mistake": True}, {"text": '{"is', "stop_reason": "max_tokens"}, {"refusal": "No."}]
)
def test_a_mistake_a_cut_and_a_refusal_need_not_fit(reply):
    with Tape([reply]) as tape:
        chat(tape, [{"role": "user", "content": "As JSON."}], response_format={"type": "json_object"})
    assert tape.problems == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", MODELS | OPTIONAL_SDKS)
def test_auto_calls_no_tool_unless_it_must(api, stream):
    with Tape([AUTO]) as tape:
        result = run_loop(tape, api, stream=stream)
    assert (result.steps, result.stop_reason) == (1, "end_turn")


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("required", "final_result"),
        ({"type": "function", "function": {"name": "refund"}}, "refund"),
        ({"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [tool("ship")]}}, "ship"),
    ],
)
def test_auto_makes_the_call_that_is_forced(choice, expected):
    with Tape([AUTO]) as tape:
        [call] = chat(tape, tools=[tool("ship"), tool("final_result"), tool("refund")], tool_choice=choice).tool_calls
    assert (call.function.name, Verdict.model_validate_json(call.function.arguments).is_safe) == (expected, True)


def test_auto_says_which_part_of_a_schema_cannot_be_met():
    schema = {
        "type": "object",
        "properties": {"age": {"type": "integer", "minimum": 5, "maximum": 3}},
        "required": ["age"],
    }
    with pytest.raises(AssertionError, match=r"reply-failed"), Tape([AUTO]) as tape:
        with pytest.raises(openai.BadRequestError, match="`age`"):
            chat(tape, response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": schema}})


@pytest.mark.parametrize("reply", [{"auto": False}, {"auto": True, "text": "Hi"}])
def test_auto_stands_alone(reply):
    with pytest.raises(CassetteError, match="auto"):
        load([reply])


def test_output_is_any_structured_output_or_none():
    with Tape([{"when": {"output": True}, **AUTO, "times": 2}, {"when": {"output": False}, "text": "Plain."}]) as tape:
        assert chat(tape, tools=[tool("route")]).content == "Plain."
        assert chat(tape, tools=[tool("route")], tool_choice="required").tool_calls
        assert on_chat(tape).is_safe


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_use", "id": "call_1", "name": "weigh", "input": {"parcel": "P7"}},
        {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "weigh", "arguments": '{"parcel": "P7"}'},
        {"type": "function", "id": "call_1", "function": {"name": "weigh", "arguments": '{"parcel": "P7"}'}},
        {"functionCall": {"name": "weigh", "args": {"parcel": "P7"}}},
        {"toolUse": {"toolUseId": "call_1", "name": "weigh", "input": {"parcel": "P7"}}},
    ],
)
@pytest.mark.parametrize("api", MODELS | OPTIONAL_SDKS)
def test_a_pasted_call_and_a_pasted_text_mean_the_same_on_every_api(api, block):
    with Tape([{"content": [block]}, {"content": [{"type": "text", "text": "Two kilos."}]}]) as tape:
        assert run_loop(tape, api).text == "Two kilos."
        tape.assert_tool_called("weigh", input={"parcel": "P7"}, result="2 kg")


def test_a_pasted_block_keeps_its_other_keys_on_its_own_api():
    citation = {
        "type": "web_search_result_location",
        "url": "u",
        "title": "t",
        "cited_text": "c",
        "encrypted_index": "i",
    }
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "s"},
        {"type": "text", "text": "So.", "citations": [citation]},
    ]
    with Tape([{"content": blocks}]) as tape:
        assert tape.anthropic.messages.create(**CLAUDE).to_dict()["content"] == blocks


def test_a_call_with_no_reply_gets_replies_to_paste_which_play():
    with pytest.raises(AssertionError, match="offers weigh"), Tape([]) as tape, pytest.raises(openai.BadRequestError):
        run_loop(tape, "openai-chat")
    lines = tape.problems[0].hint.splitlines()
    answer, call = yaml.safe_load("\n".join(line for line in lines if line.startswith("  ")))
    with Tape([call, answer]) as tape:
        assert run_loop(tape, "openai-chat").steps == 2


@pytest.mark.parametrize("api", MODELS)
def test_each_turn_of_each_visitor_has_its_own_pass(api):
    script = [
        {"when": {"user": "weigh"}, "error": 429},
        {"when": {"user": "weigh"}, "tool_use": {"name": "weigh", "input": {"parcel": "P7"}}},
        {"when": {"user": "weigh"}, "text": "Two kilos."},
        "Ask me.",
    ]
    histories = [[], []]
    with Tape({"play": "per-turn", "replies": script}) as tape:
        client = getattr(tape, api.partition("-")[0])
        for text, expected in [("Hi", "Ask me."), ("weigh", "Two kilos.")] * 2:
            for history in histories:
                history.append({"role": "user", "content": text})
                result = loop.run(client, history, model=MODELS[api], tools=[weigh], api=api)
                history[:] = result.messages
                assert result.text == expected
    assert sum(len(call.tool_calls) for call in tape.calls) == 4
