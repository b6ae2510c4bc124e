"""MockServer itself: its log, its ways of adding replies, and bad requests."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import looptape
from looptape import MockServer
from tests.support.wire import CALL, CHAT, LOOP, MESSAGES, Raw, Talk, body_for, every_api, rules_of, sdk_of, text_of


def ask(server, question="Hi", api=CHAT):
    return text_of(api, Talk(api, server.url, question=question).send())


def test_a_request_is_logged_as_it_was_sent_without_its_secrets():
    body = body_for(MESSAGES, metadata={"user_id": "u"})
    with MockServer(["Hi"]) as server:
        answer = Raw(server.url, MESSAGES, body, headers={"x-api-key": "s3cret", "cookie": "a=b", "X-Trace": "7"})
    [call] = server.calls
    assert (call.request, call.response, call.number) == (body, answer.json, 1)
    assert call.headers["x-trace"] == "7"
    assert call.headers.keys().isdisjoint({"authorization", "x-api-key", "cookie"})


def test_replies_can_be_added_in_code_and_chain(tmp_path):
    (tmp_path / "more.yaml").write_text("- from a file")
    server = looptape.start()
    server.reply("one").reply(text="two", times=2).load(tmp_path / "more.yaml")
    server.reply(lambda call: call.request["messages"][0]["content"].upper(), times="forever")
    assert [ask(server, "echo") for _ in range(6)] == ["one", "two", "two", "from a file", "ECHO", "ECHO"]
    server.stop()
    assert server.problems == []


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda call: 1 / 0, "ZeroDivisionError"),
        (lambda call: {"txet": "a"}, "'text'"),
        (lambda call: None, "returned None"),
        (lambda call: pytest.fail("no"), "test_server.py:"),
    ],
)
def test_a_reply_function_that_fails_is_a_problem(function, says):
    with MockServer([function]) as server:
        assert Raw(server.url, CHAT, body_for(CHAT)).status == 400
    assert rules_of(server) == ["reply-failed"]
    assert says in server.problems[0].message


@every_api
def test_a_call_too_many_gets_our_own_error_and_is_not_retried(api):
    with MockServer(["Hi"]) as server:
        ask(server, api=api)
        with pytest.raises(sdk_of(api).BadRequestError) as raised:
            ask(server, api=api)
    assert raised.value.response.json()["error"]["message"].startswith("looptape: no reply is left")
    assert raised.value.response.headers["x-should-retry"] == "false"
    assert [(problem.rule, problem.call) for problem in server.problems] == [("no-reply-left", 2)]


def test_unused_replies_are_reported_at_the_end_but_forever_may_go_unused():
    with MockServer([{"text": "twice", "times": 2}, {"text": "spare", "times": "forever"}]) as server:
        ask(server)
        assert server.problems == []
    assert rules_of(server) == ["unused-replies"]
    assert "replies[0]: twice" in server.problems[0].message
    assert "spare" not in server.problems[0].message


@every_api
def test_when_chooses_the_first_reply_that_fits(api):
    replies = [
        {"text": "result", "when": {"tool_result": {"regex": "^ship+ed$"}}},
        {"text": "never", "when": {"system": "pirate"}, "times": "forever"},
        {"tool_use": CALL, "when": {"user": "481516", "model": "test", "api": api, "tools": [CALL["name"]]}},
    ]
    with MockServer(replies) as server:
        assert Talk(api, server.url).loop() == "result"
        Raw(server.url, api, body_for(api))
    assert rules_of(server) == ["no-reply-left"]
    assert "expected the system prompt to hold 'pirate', but got none" in server.problems[0].message


def test_a_failed_expectation_says_what_came_and_uses_no_reply():
    with MockServer([{"text": "Hi", "expect": {"user": "refund"}}]) as server:
        assert Raw(server.url, CHAT, body_for(CHAT)).status == 400
        assert ask(server, "A refund, please") == "Hi"
    assert rules_of(server) == ["expectation-failed"]
    assert "to hold 'refund', but got 'Where is order 481516?'" in server.problems[0].message


def test_repeat_starts_from_the_top():
    with MockServer({"play": "repeat", "replies": ["a", "b"]}) as server:
        assert [ask(server) for _ in range(5)] == list("ababa")
    assert server.problems == []


@every_api
def test_each_of_a_hundred_conversations_at_once_gets_the_whole_script(api):
    script = [{"error": 429}, {"tool_use": CALL}, {"tool_use": CALL}, "Shipped.", "You are welcome."]

    def visit(number):
        talk = Talk(api, server.url, question=f"Visitor {number % 50}", max_retries=5)
        first = talk.loop()
        talk.history.append({"role": "user", "content": "Thanks"})
        return first, talk.loop(), len(talk.history)

    with MockServer(script, play="per-conversation") as server, ThreadPoolExecutor(100) as pool:
        assert set(pool.map(visit, range(100))) == {("Shipped.", "You are welcome.", 8)}
    assert server.problems == []


def test_several_servers_run_at_once_and_free_their_ports():
    with MockServer(["one"]) as one, MockServer(["two"]) as two:
        assert (ask(two), ask(one)) == ("two", "one")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(one.url.rpartition(":")[2])))


@every_api
@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff\xfe", b'{"a": NaN}', b'{"a":' * 200 + b"1" + b"}" * 200])
def test_a_body_that_is_no_json_object_gets_the_providers_400(api, body):
    with MockServer() as server:
        answer = Raw(server.url, api, body)
    assert (answer.status, answer.json["error"]["type"]) == (400, "invalid_request_error")
    assert "not valid JSON" in answer.json["error"]["message"]
    assert rules_of(server) == ["invalid-json"]


@pytest.mark.parametrize(
    ("path", "hint"),
    [("/nope", "POST /v1/messages"), ("/v1/nope", "POST /v1/responses")],
)
def test_an_unknown_route_lists_those_that_exist(path, hint):
    with MockServer(LOOP) as server:
        answer = Raw(server.url, path, {})
    assert answer.status == 404
    assert hint in answer.json["error"]["message"]
    assert ([request.path for request in server.requests], server.calls) == ([path], [])


def test_a_failed_expectation_names_a_later_reply_that_was_meant_for_the_call():
    replies = [{"text": "Done", "expect": {"user": "Go on"}}, {"text": "Summary", "when": {"user": "order"}}]
    with MockServer(replies) as server:
        Raw(server.url, CHAT, body_for(CHAT))
    assert "If replies[1] is for this call, move it up" in server.problems[0].hint
