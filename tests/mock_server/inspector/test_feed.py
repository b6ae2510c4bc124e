"""What the page is told, with no browser."""

import json

import pytest

from _looptape_server import MockServer
from _looptape_server.inspector import page, sessions
from _looptape_server.inspector.live import inspector_response
from _looptape_server.model.http import HttpRequest
from tests.support import loops
from tests.support.talk import KEY, LOOKUP, ask, feed, go_on, post, user


def looping():
    return MockServer([{**LOOKUP, "times": "forever"}])


def shape(server):
    return [(call["thread"], [part["kind"] for part in call.get("sent", [])]) for call in feed(server)["calls"]]


def test_visitors_with_one_prompt_stay_apart():
    server = looping()
    first, second = go_on(server, [user("Hi")]), go_on(server, [user("Hi")])
    ask(server, second)
    ask(server, first)
    assert shape(server) == [(1, ["text"]), (2, ["text"]), (2, ["tool_result"]), (1, ["tool_result"])]


def test_a_retry_and_a_next_question_stay_in_their_conversation():
    server = MockServer([{"error": {"status": 429}}, "Hello", "Fine"])
    ask(server, [user("Hi")])
    ask(server, [user("Hi")])
    ask(server, [user("Hi"), {"role": "assistant", "content": "Hello"}, user("And you?")])
    assert shape(server) == [(1, ["text"]), (1, []), (1, ["text"])]


def test_a_history_that_is_trimmed_or_lacks_the_reply_is_the_same_conversation():
    server = looping()
    history = go_on(server, go_on(server, [user("Hi")]))
    history = go_on(server, [user("A summary"), *history[-2:]])
    ask(server, [history[0], history[-1]])
    assert shape(server) == [(1, ["text"]), (1, ["tool_result"]), (1, ["tool_result"]), (1, ["text", "tool_result"])]


def test_a_chat_that_keeps_only_its_latest_turns_is_one_conversation():
    server, history = MockServer(["One", "Two", "Three", "Four"]), []
    for question in "abcd":
        history = [*history[-4:], user(question)]
        history.append({"role": "assistant", "content": ask(server, history)["content"]})
    found = [(call["thread"], call.get("history")) for call in feed(server)["calls"]]
    assert found == [(1, None), (1, None), (1, None), (1, {"removed": 2})]


def test_a_gemini_key_is_paired_but_never_shown():
    server = MockServer([{"tool_use": {"name": "lookup", "input": {"key": KEY}}}, "Done"])
    loops.on_gemini(server)
    first, second = feed(server)["calls"]
    assert first["reply"][0]["pair"] == second["sent"][0]["pair"]
    assert KEY not in json.dumps([first, second])


@pytest.mark.parametrize("escape", ["[39;49;00m", "[38:5:1m", "[2K", "[?25l", "]8;;a\x1b\\", "]0;title\x07", "(B", "7"])
def test_a_failure_loses_its_terminal_escapes_before_it_is_scrubbed(escape):
    failure = f"a\x1b{escape}b {KEY[:4]}\x1b{escape}{KEY[4:]}"
    assert sessions.server_session(looping().core.state, failure=failure)["failure"] == "ab [redacted]"


def test_both_openai_apis():
    server = looping()
    message = post(server, "/v1/chat/completions", {"model": "m", "messages": [user("Hi")]})["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "found"}
    post(server, "/v1/chat/completions", {"model": "m", "messages": [user("Hi"), message, result]})
    response = post(server, "/v1/responses", {"model": "m", "input": "Hi"})
    result = {"type": "function_call_output", "call_id": response["output"][0]["call_id"], "output": "found"}
    post(server, "/v1/responses", {"model": "m", "input": [result], "previous_response_id": response["id"]})
    assert shape(server) == [(1, ["text"]), (1, ["tool_result"]), (3, ["text"]), (3, ["tool_result"])]


def test_the_costliest_result_is_not_always_the_largest():
    server = looping()
    history = go_on(server, [user("Hi")], "a" * 4000)
    for result in ("b", "c", "d" * 8000):
        history = go_on(server, history, result)
    ask(server, history)
    costliest = feed(server)["calls"][-1]["costliest"]
    assert [costliest[key] for key in ("name", "first", "last", "times")] == ["lookup", 2, 5, 4]


@pytest.mark.parametrize("usage", [{}, {"input_tokens": 500}], ids=["estimated", "given"])
def test_a_result_costs_no_more_than_the_whole_input(usage):
    server = MockServer([{**LOOKUP, "usage": usage, "times": "forever"}])
    ask(server, go_on(server, [user("Hi")], '{"a":"\\n"}\n' * 5000))
    call = feed(server)["calls"][-1]
    assert 0.9 * call["input"] < call["costliest"]["tokens"] == call["sent"][-1]["tokens"] <= call["input"]


def test_a_poll_brings_only_what_is_new():
    server = looping()
    history = go_on(server, [user("Hi")])
    news = feed(server)
    cursor = {"feed": news["feed"], "since": str(news["revision"])}
    assert feed(server, **cursor)["calls"] == []
    ask(server, history)
    assert [call["number"] for call in feed(server, **cursor)["calls"]] == [2]
    assert len(feed(server, feed="another", since="9")["calls"]) == len(feed(server, since="x")["calls"]) == 2
    assert inspector_response(server.core.state, "other", {}) is None
    assert inspector_response(server.core.state, "inspector/raw", {**cursor, "call": "9"}).status == 404


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/chat/completions", "/v1/responses", loops.GEMINI, loops.BEDROCK])
@pytest.mark.parametrize(
    "body", [b"", b"\xff{", b"[1]", b'{"messages":[1,{"content":[{"type":"text"}]}],"input":[{}]}']
)
def test_a_broken_request_is_shown(path, body):
    server = looping()
    server.core.handle(HttpRequest("POST", path, {}, body))
    assert sessions.server_session(server.core.state)["calls"][0]["problems"]


def test_a_file_grows_with_the_history_and_not_with_its_square():
    def size(turns):
        server, history = looping(), [user("Hi")]
        for turn in range(turns):
            history = go_on(server, history, f"{turn} " * 100)
        return len(json.dumps(sessions.server_session(server.core.state)))

    assert size(100) < 2.1 * size(50)


def test_a_file_holds_no_secret():
    server = MockServer([{"tool_use": {"name": "lookup", "input": {"key": KEY}}}, KEY], redact=[r"hush-\d+"])
    history = go_on(server, [user(f"{'x ' * 1995}{KEY} hush-42 my-own-credential")], KEY)
    ask(server, history, {"x-api-key": "my-own-credential"}, system=KEY)
    text = page.static([sessions.server_session(server.core.state)]).decode()
    assert "[redacted]" in text
    assert not [secret for secret in ("sk-ant", "hush-42", "my-own-credential") if secret in text]
