"""Errors for which the call is still answered: a script that no model could follow, and a call that is lost."""

import pytest

from looptape import CassetteError, MockServer, Tape
from tests.support.wire import (
    CALL,
    CHAT,
    LOOP,
    MESSAGES,
    OTHER_CALL,
    QUESTION,
    SCHEMA,
    Raw,
    Talk,
    body_for,
    every_api,
    ids_of,
    results_for,
    turn_of,
)

UNKNOWN = {"tool_use": {"name": "refund"}}
BOTH = {"tool_use": [CALL, OTHER_CALL]}
OK = {"text": "ok", "times": "forever"}


def found(server):
    assert {call.status for call in server.calls} == {200}
    return [(problem.rule, problem.severity) for problem in server.problems]


@every_api
def test_a_tool_that_was_not_offered_fails_unless_it_is_meant(api):
    with pytest.raises(AssertionError, match=r"(?s)tool-not-offered.*mistake: true"), Tape([UNKNOWN, "ok"]) as tape:
        Talk(api, tape.url).loop()
    with Tape([{**UNKNOWN, "mistake": True}, "ok"], strict=True) as tape:
        assert Talk(api, tape.url).loop() == "ok"
    with Tape([UNKNOWN, "ok"]) as tape:
        tape.allow("tool-not-offered")
        assert Talk(api, tape.url).loop() == "ok"


def test_allowing_an_answered_error_does_not_excuse_unused_replies():
    with pytest.raises(AssertionError, match="unused-replies"), Tape([UNKNOWN, "ok"]) as tape:
        tape.allow("tool-not-offered")
        Talk(CHAT, tape.url).send()


def test_mistake_is_true_or_false():
    with pytest.raises(CassetteError, match="`mistake`"):
        MockServer([{**UNKNOWN, "mistake": "tool-not-offered"}])


@pytest.mark.parametrize(("strict", "severity"), [(True, "error"), (False, "warning")])
def test_only_a_strict_schema_binds_the_model(strict, severity):
    tool = {"name": CALL["name"], "input_schema": {**SCHEMA, "additionalProperties": False}, "strict": strict}
    with MockServer([{"tool_use": {"name": CALL["name"]}}]) as server:
        Talk(MESSAGES, server.url).send(tools=[tool])
    assert found(server) == [("tool-input-invalid", severity)]


@pytest.mark.parametrize(("limit", "problems"), [(1, []), (2, [("max-tokens-ignored", "error")])])
def test_a_probe_of_one_token_takes_any_reply(limit, problems):
    with MockServer(["word " * 100]) as server:
        Talk(MESSAGES, server.url).send(max_tokens=limit)
    assert found(server) == problems


def test_a_recorded_model_may_have_erred(tmp_path):
    path = tmp_path / "c.yaml"
    with MockServer([UNKNOWN]) as upstream, MockServer(path, record="all", upstream=upstream.url) as server:
        Talk(CHAT, server.url).send()
    with MockServer(path, match="order") as server:
        Talk(CHAT, server.url, question="Another").send()
    assert found(server) == [("tool-not-offered", "warning")]


def with_first_call_only(api, reply):
    turn = turn_of(api, reply)
    if api == MESSAGES:
        turn = [{"role": "assistant", "content": reply.content[:1]}]
    elif api == CHAT:
        turn = [turn[0].model_copy(update={"tool_calls": turn[0].tool_calls[:1]})]
    return [QUESTION, turn[0], *results_for(api, ids_of(api, reply)[:1])]


@every_api
@pytest.mark.parametrize(
    ("reply", "severity"),
    [(BOTH, "error"), ({**BOTH, "stop_reason": "max_tokens"}, "warning"), ({"tool_use": [CALL, CALL]}, "warning")],
    ids=["lost", "cut", "repeated"],
)
def test_a_dropped_call(api, reply, severity):
    with MockServer([reply, OK]) as server:
        talk = Talk(api, server.url)
        talk.send(with_first_call_only(api, talk.send()))
    assert found(server) == [("turn-altered", severity)]


@every_api
def test_a_call_may_be_trimmed_once_it_was_answered(api):
    with MockServer([BOTH, OK]) as server:
        talk = Talk(api, server.url)
        reply = talk.send()
        talk.send([QUESTION, *turn_of(api, reply), *results_for(api, ids_of(api, reply))])
        talk.send(with_first_call_only(api, reply))
    assert found(server) == [("turn-altered", "warning")]


def test_a_handoff_may_filter_calls():
    with MockServer([BOTH, OK]) as server:
        talk = Talk(MESSAGES, server.url)
        talk.send(with_first_call_only(MESSAGES, talk.send()), system="You handle refunds.")
    assert found(server) == [("turn-altered", "warning")]


def test_a_reply_that_is_appended_twice_fails():
    with MockServer(LOOP) as server:
        talk = Talk(MESSAGES, server.url)
        reply = talk.send()
        talk.send([QUESTION, *[*turn_of(MESSAGES, reply), *results_for(MESSAGES, ids_of(MESSAGES, reply))] * 2])
    assert found(server) == [("anthropic-tool-use-id-reused-across-turns", "error")]


@pytest.mark.parametrize(("keep", "problems"), [(0, []), (1, [("anthropic-thinking-dropped", "error")])])
def test_served_thinking_must_come_back(keep, problems):
    with MockServer([{"thinking": "Hm.", "tool_use": CALL}, OK], disable="turn-altered") as server:
        talk, thinking = Talk(MESSAGES, server.url), {"type": "enabled", "budget_tokens": 1024}
        reply = talk.send(thinking=thinking)
        turn = {"role": "assistant", "content": reply.content[keep:]}
        talk.send([QUESTION, turn, *results_for(MESSAGES, ids_of(MESSAGES, reply))], thinking=thinking)
    assert found(server) == problems


def ask_gemini(server, *later):
    contents = [{"role": "user", "parts": [{"text": "Go"}]}, *later]
    body = {"contents": contents, "tools": [{"functionDeclarations": [{"name": CALL["name"]}]}]}
    return Raw(server.url, "/v1beta/models/gemini-3.6-flash:generateContent", body).json["candidates"][0]["content"]


def answering(turn, *positions):
    calls = [turn["parts"][position]["functionCall"] for position in positions]
    parts = [{"functionResponse": {"name": call["name"], "id": call["id"], "response": {}}} for call in calls]
    return {"role": "user", "parts": parts}


@pytest.mark.parametrize(
    ("positions", "problems"),
    [
        ((1, 0), []),
        ((0,), [("gemini-response-count-developer", "error")]),
        ((0, 0), [("gemini-call-unanswered", "error")]),
        ((0, 1, 1), [("gemini-response-count-developer", "warning")]),
    ],
)
def test_gemini_needs_a_response_for_each_call(positions, problems):
    with MockServer([BOTH, OK]) as server:
        turn = ask_gemini(server)
        ask_gemini(server, turn, answering(turn, *positions))
    assert found(server) == problems


def test_an_edited_input_on_gemini_is_no_dropped_call():
    with MockServer([BOTH, OK]) as server:
        turn = ask_gemini(server)
        turn["parts"][1]["functionCall"]["args"] = {"order_id": "1"}
        ask_gemini(server, turn, answering(turn, 0, 1))
    assert found(server) == [("turn-altered", "warning")]


@pytest.mark.parametrize(
    ("first", "following", "second", "problems"),
    [
        ("auto", {"role": "function", "name": CALL["name"], "content": "shipped"}, "auto", []),
        ("auto", QUESTION, "auto", [("chat-function-call-unanswered", "error")]),
        ({"name": CALL["name"]}, QUESTION, "auto", []),
        ("auto", QUESTION, "none", []),
    ],
    ids=["answered", "lost", "structured output", "cap on steps"],
)
def test_a_legacy_function_call(first, following, second, problems):
    with MockServer(LOOP) as server:
        body = {"model": "gpt-test", "functions": [body_for(CHAT)["tools"][0]["function"]]}
        reply = Raw(server.url, CHAT, {**body, "messages": [QUESTION], "function_call": first}).json
        history = [QUESTION, reply["choices"][0]["message"], following]
        Raw(server.url, CHAT, {**body, "messages": history, "function_call": second})
    assert found(server) == problems


def test_a_served_call_that_ends_a_converse_history_fails():
    tools = [{"toolSpec": {"name": CALL["name"], "inputSchema": {"json": SCHEMA}}}]
    body = {"messages": [{"role": "user", "content": [{"text": "Go"}]}], "toolConfig": {"tools": tools}}
    with MockServer(LOOP) as server:
        body["messages"].append(Raw(server.url, "/model/m/converse", body).json["output"]["message"])
        Raw(server.url, "/model/m/converse", body)
    assert found(server) == [("converse-tool-use-without-result", "error")]
