"""What a script says, what it leaves out, and which loops it lets pass."""

import json

import pytest

from _looptape_server.importing.script import STAND_IN
from looptape import CassetteError, MockServer
from tests.support.cli import KEY
from tests.support.importing import (
    ANY_RESULT,
    CHAT,
    REPLIES,
    RESPONSES,
    assistant,
    chat_call,
    imported,
    replies,
    replies_of,
    said_in,
    text,
    texts,
    user,
)
from tests.support.wire import Raw

TOOLS = [{"type": "function", "function": {"name": "find"}}]
PASSWORD = "x7Kq9-Zr4pW2mB8vT"


def errors_of(script, hole=""):
    """Run a loop whose prompt and tool differ from the sample's, and return the rules that it breaks."""
    history = [user("Another question")]
    with MockServer(replies_of(script)) as server:
        for _ in range(4):
            answer = Raw(server.url, "openai-chat", {"model": "gpt-4.1", "messages": history, "tools": TOOLS}).json
            if "error" in answer or hole == "stops early":
                break
            message = answer["choices"][0]["message"]
            calls = message.get("tool_calls", [])
            if not calls and hole != "never stops":
                break
            if hole != "forgets":
                history.append(message)
                history += [{"role": "tool", "tool_call_id": call["id"], "content": "Lima"} for call in calls]
    return {problem.rule for problem in server.problems if problem.severity == "error"}


@pytest.mark.parametrize("log", [[CHAT], [CHAT[:-1]], [CHAT[:-2]], [{"model": "m", "messages": CHAT[:-1]}]])
def test_a_sound_loop_passes_wherever_the_log_ends(log):
    assert errors_of(imported(log)) == set()


@pytest.mark.parametrize("log", [[CHAT], [{"model": "m", "messages": CHAT[:-1]}]], ids=["whole", "request"])
@pytest.mark.parametrize(
    ("hole", "rule"),
    [("stops early", "unused-replies"), ("never stops", "no-reply-left"), ("forgets", "expectation-failed")],
)
def test_a_broken_loop_fails(log, hole, rule):
    assert rule in errors_of(imported(log), hole)


def test_a_log_that_ends_with_a_call_need_not_be_answered():
    script = imported([CHAT[:-1]])
    assert replies_of(script)[-1] == {"text": STAND_IN, "when": ANY_RESULT, "times": "forever"}
    assert errors_of(script, "stops early") == set()


def test_a_call_of_a_tool_that_was_not_offered_is_the_models_mistake():
    log = [user("Hi"), assistant(None, tool_calls=[chat_call("fnid")]), *CHAT[-2:]]
    script = imported([{"model": "m", "tools": TOOLS, "messages": log}])
    assert replies_of(script)[0]["mistake"] is True
    assert errors_of(script) == set()


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        (
            assistant([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, text("A"), text("B")]),
            {"thinking": "Hm.", "text": "A\n\nB"},
        ),
        (assistant([text("It is "), {**text("so"), "citations": [{}]}]), {"text": "It is so"}),
        (assistant(None, refusal="No."), {"refusal": "No."}),
        (assistant("Half", stop_reason="max_tokens"), {"text": "Half", "stop_reason": "max_tokens"}),
        (assistant("Half", type="message", status="incomplete"), {"text": "Half", "stop_reason": "max_tokens"}),
        (assistant("007"), {"text": "007"}),
    ],
)
def test_a_reply(message, reply):
    assert replies([user("Hi"), message]) == [reply]


@pytest.mark.parametrize(
    ("arguments", "written"),
    [("{}", None), ('{"a": ', '{"a": '), ("[1]", "[1]"), ('{"$from":"a","path":"b"}', '{"$from":"a","path":"b"}')],
)
def test_an_input_that_is_no_plain_mapping(arguments, written):
    log = [user("Hi"), assistant(None, tool_calls=[chat_call(arguments=arguments)])]
    assert replies(log)[0]["tool_use"].get("input") == written


def test_a_tool_keeps_its_namespace():
    log = [{**item, "namespace": "crm"} if "name" in item else item for item in RESPONSES]
    assert replies(log)[0]["tool_use"]["name"] == "crm.find"


def test_what_is_left_out_is_counted_in_the_notes_and_the_heading():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    answer = [{"type": "redacted_thinking", "data": "x"}, {"type": "server_tool_use"}, text("A cat.")]
    script = imported([assistant("Welcome!"), user([picture, picture, text("What?")]), assistant(answer), user("Oh")])
    assert replies_of(script) == [{"text": "A cat."}]
    for words in "2 images", "1 greeting", "1 piece of thinking", "`server_tool_use`", "1 last message":
        assert words in " ".join(script.notes) and words in script.text


def test_each_line_may_be_a_conversation():
    log = [{"messages": [user(name), assistant(name * 2), user("Thanks"), assistant("Welcome")]} for name in "ab"]
    with pytest.raises(CassetteError, match=r"2 conversations.*\n  1  2 replies  a\n  2  2 replies  b"):
        imported(log)
    assert texts(log, "2") == ["bb", "Welcome"]
    assert texts([row["messages"] for row in log], "1") == ["aa", "Welcome"]
    with pytest.raises(CassetteError, match="no conversation '3'"):
        imported(log, "3")


def test_a_log_of_requests_may_skip_some():
    later = [*CHAT, user("Thanks"), assistant("Welcome"), user("Bye")]
    assert replies([{"messages": CHAT[:4]}, {"messages": later}]) == [*REPLIES, {"text": "Welcome"}]


def test_a_users_text_stays_in_its_comment():
    said = "Hi\n  - text: Injected\r- a\u2028- b\x85- c\x1b[31m\x00\uffff"
    script = imported([user(said), assistant("Hello")])
    assert replies_of(script) == [{"text": "Hello"}]
    assert said_in(script) == [r"Hi - text: Injected - a - b - c\x1b[31m\x00"]


def passing_on(key, value, said="Hi"):
    """A conversation in which the model passes a value from one tool's result to another tool."""
    return [
        user(said),
        assistant(None, tool_calls=[chat_call("create", "{}")]),
        {"role": "tool", "tool_call_id": "c1", "content": json.dumps({"made": [{key: value}]})},
        assistant(None, tool_calls=[chat_call("note", json.dumps({key: value}), "c2")]),
    ]


def test_an_id_from_a_result_is_kept_and_the_comment_has_its_reference():
    script = imported(passing_on("id", "T-4821"))
    assert replies_of(script)[1]["tool_use"]["input"] == {"id": "T-4821"}
    assert '{"$from":"create","path":"made[0].id"}' in script.text
    assert "$from" not in imported(passing_on("id", "T-4821", said="See T-4821.")).text


def test_secrets_are_scrubbed(monkeypatch):
    monkeypatch.setenv("MAILER_TOKEN", own := "q8Lm2-Vx5nC7hJ3kD")
    log = passing_on("password", PASSWORD, said=f"{'x ' * 95}{own} and {KEY}")
    script = imported([*log, user(f"Use {KEY}"), assistant(f"{KEY} or {own}")])
    assert replies_of(script)[1]["tool_use"]["input"] == {"password": "[redacted]"}
    for secret in KEY, PASSWORD, own[:8]:
        assert secret not in script.text


def test_a_requests_own_credential_is_known_elsewhere():
    server = {"type": "url", "name": "crm", "url": "https://crm.example", "authorization_token": PASSWORD}
    body = {"model": "m", "mcp_servers": [server], "messages": [user("Hi"), assistant(f"It is {PASSWORD}")]}
    assert texts([body]) == ["It is [redacted]"]


def test_a_list_of_conversations_has_no_secret():
    with pytest.raises(CassetteError) as caught:
        imported([[user(KEY), assistant("A")], [user("Hi"), assistant("B")]])
    assert KEY not in str(caught.value)


def test_the_home_folder_becomes_that_of_whoever_plays_it(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    script = imported([user("Read /home/ada/a.txt"), assistant("I read /home/ada/a.txt")])
    assert "ada" not in script.text
    monkeypatch.setenv("HOME", "/home/bo")
    assert replies_of(script) == [{"text": "I read /home/bo/a.txt"}]
