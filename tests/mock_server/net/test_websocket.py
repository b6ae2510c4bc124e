"""Responses over a WebSocket, from a script."""

import asyncio
import json
from typing import get_args

import openai
import pytest

from looptape import MockServer
from tests.support.drilling import PLAIN
from tests.support.sockets import MODEL, QUESTION, chained_loop, connect, sdk, text

NOT_HELD = "responses-previous-response-not-found"
websockets = pytest.importorskip("websockets")


def rules(server):
    return [(problem.rule, problem.severity) for problem in server.problems]


@pytest.mark.parametrize("warm_up", [False, True])
def test_a_tool_loop_has_the_log_that_it_has_over_http(warm_up):
    with MockServer(PLAIN) as server:
        assert chained_loop(sdk(server.url), warm_up=warm_up) == "Parcel P7 weighs two kilos."
    assert server.problems == []
    assert [(call.api, call.status, call.stream, call.hung_up) for call in server.calls] == [
        ("openai-responses", 200, True, False)
    ] * 2
    assert [result.name for result in server.calls[1].tool_results] == ["weigh"]
    assert server.calls[0].details.conversation().items == [QUESTION]
    assert server.requests[0].status == 101
    assert all(request.ended for request in server.requests)


def test_a_compatible_server_has_no_websocket():
    with MockServer(provider="groq") as server, pytest.raises(websockets.InvalidStatus) as refused:
        chained_loop(sdk(server.url))
    assert refused.value.response.status_code == 426


def test_the_async_client():
    async def ask(url):
        async with openai.AsyncOpenAI(base_url=url, api_key="any") as client, client.responses.connect() as connection:
            await connection.response.create(model=MODEL, input="Hi")
            async for event in connection:
                if event.type == "response.completed":
                    return event.response.output_text
        return None

    with MockServer().reply(lambda call: call.request["input"] * 2) as server:
        assert asyncio.run(ask(server.url + "/v1")) == "HiHi"


@pytest.mark.parametrize("path", ["/responses", "/v1/responses?x=1", "/openai/v1/responses"])
def test_the_events_are_those_of_the_http_stream(path):
    with MockServer(PLAIN[:1]) as server:
        stream = sdk(server.url).responses.create(model=MODEL, input="Hi", stream=True)
        expected = [event.type for event in stream]
    with MockServer(PLAIN[:1]) as server, connect(server.url, path) as socket:
        socket.send()
        events = socket.events()
    assert [(event["sequence_number"], event["type"]) for event in events] == list(enumerate(expected))


@pytest.mark.parametrize("form", ["crlf", "no-spaces", "split-bytes", "keep-alives", "tiny-deltas"])
def test_a_form_leaves_each_message_whole(form):
    with MockServer([{"text": "Grüße 🌍", "stream": form}]) as server, connect(server.url) as socket:
        assert text(socket.ask(stream_id="a")) == "Grüße 🌍"


def test_a_broken_rule_is_an_error_event_and_the_socket_stays():
    stray = {"type": "function_call_output", "call_id": "call_1", "output": "2"}
    with MockServer(["ok"]) as server, connect(server.url) as socket:
        event = socket.ask(input=[stray], stream_id="a")
        assert (event["type"], event["status"], event["stream_id"], event["error"]["param"]) == (
            "error", 400, "a", "input"
        )  # fmt: skip
        assert text(socket.ask()) == "ok"
    assert rules(server) == [("responses-output-without-call", "error")]


# What a connection holds


@pytest.mark.parametrize("generate", [True, False])
@pytest.mark.parametrize("where", ["older", "other socket", "after an error", "http"])
@pytest.mark.parametrize("store", [True, False])
def test_an_unstored_response_is_held_only_while_it_is_the_latest_of_its_socket(store, where, generate):
    script = [{"error": 500, "when": {"user": "Fail"}}, {"text": "ok", "times": 9}]
    with MockServer(script) as server, connect(server.url) as socket, connect(server.url) as other:
        id = socket.ask(store=store, generate=generate)["response"]["id"]
        if where == "older":
            socket.ask(store=store)
        elif where == "after an error":
            assert socket.ask(previous_response_id=id, input="Fail")["status"] == 500
        if where == "http":
            try:
                sdk(server.url).responses.create(model=MODEL, input="On", previous_response_id=id)
            except openai.BadRequestError as error:
                assert error.code == "previous_response_not_found"
        else:
            (other if where == "other socket" else socket).ask(previous_response_id=id, input="On")
        assert server.calls[-1].status == (200 if store else 400)
        assert rules(server) == ([] if store else [(NOT_HELD, "error")])


@pytest.mark.parametrize(("resends", "severity"), [(True, "warning"), (False, "error")])
def test_sending_the_history_again_is_a_recovery(resends, severity):
    with MockServer(["One.", "Two."]) as server:
        with connect(server.url) as socket:
            first = socket.ask(input=[QUESTION], store=False)["response"]
        with connect(server.url) as socket:
            assert socket.ask(previous_response_id=first["id"])["error"]["code"] == "previous_response_not_found"
            history = [QUESTION, *first["output"]] if resends else []
            assert text(socket.ask(input=[*history, {"role": "user", "content": "Hi"}], store=False)) == "Two."
    assert rules(server) == [(NOT_HELD, severity)]


@pytest.mark.parametrize(("store", "last"), [(True, "response.completed"), (False, "error")])
def test_an_unstored_response_that_was_cut_is_lost(store, last):
    with MockServer([{"text": "One.", "fault": {"cut_after": 1}}, "Two."]) as server:
        with connect(server.url) as socket:
            socket.send(store=store)
            id = socket.receive()["response"]["id"]
        with connect(server.url) as socket:
            assert socket.ask(previous_response_id=id)["type"] == last


def test_a_fork_that_fails_leaves_its_parent():
    with MockServer(["One.", {"error": 500}, "Two."]) as server, connect(server.url) as socket:
        id = socket.ask(store=False, stream_id="a")["response"]["id"]
        assert socket.ask(previous_response_id=id, stream_id="b")["status"] == 500
        assert text(socket.ask(previous_response_id=id, stream_id="a")) == "Two."


def test_a_warm_up_may_be_empty_but_not_wrong():
    with MockServer() as server, connect(server.url) as socket:
        assert socket.ask(generate=False, input=[])["response"]["output"] == []
        assert socket.ask(generate=False, max_tokens=5)["status"] == 400
    assert rules(server) == [("responses-unknown-parameter", "error")]
    assert server.calls == []


# Lanes


def test_a_request_waits_for_the_one_before_it_in_its_lane():
    with MockServer([{"text": "One.", "fault": {"stall": 0.05}}, "Two."]) as server, connect(server.url) as socket:
        socket.send()
        socket.send()
        assert [text(socket.events()[-1]) for _ in range(2)] == ["One.", "Two."]
    assert server.calls[1].started >= server.calls[0].ended


def test_a_lane_does_not_wait_for_another():
    with MockServer([{"text": "One.", "delay": 600}, "Two."]) as server, connect(server.url) as socket:
        socket.send(stream_id="slow")
        socket.send(stream_id="quick")
        events = socket.events()
    assert ({event["stream_id"] for event in events}, text(events[-1])) == ({"quick"}, "Two.")


def test_there_are_32_named_lanes():
    with MockServer() as server, connect(server.url) as socket:
        events = [socket.ask(generate=False, stream_id=f"lane{n}") for n in (*range(33), 0)]
    assert [event["error"]["code"] for event in events if "error" in event] == ["websocket_stream_limit_reached"]
    assert "error" in events[32]


# Bad input


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("{", "invalid-json"),
        ("", "invalid-json"),
        ("[]", "invalid-json"),
        (b"\xff\x00", "invalid-json"),
        ('{"type": "response.create", "input": "\\ud83d"}', "invalid-json"),
        ('{"type": "response.create", "generate": false, "input": "\\ud83d"}', "invalid-json"),
        pytest.param(
            '{"type": "response.create", "input": ' + "[" * 50_000 + "]" * 50_000 + "}", "invalid-json", id="deep"
        ),
        ({"model": MODEL, "input": "Hi"}, "invalid-socket-event"),
        ({"type": "response.cancel"}, "invalid-socket-event"),
        ({"type": ["response.create"]}, "invalid-socket-event"),
        ({"type": "response.create", "stream_id": ""}, "invalid-socket-event"),
        ({"type": "response.create", "stream_id": 7}, "invalid-socket-event"),
        ({"type": "response.create", "stream_id": "a b"}, "invalid-socket-event"),
        ({"type": "response.create", "background": True}, "invalid-socket-event"),
        ({"type": "response.create", "response": {"model": MODEL}}, "responses-required-parameter"),
        ({"type": "content_part_buffer.create"}, "unknown-route"),
    ],
)
def test_a_bad_message_takes_no_reply(message, rule):
    with MockServer(["ok"]) as server, connect(server.url) as socket:
        socket.raw.send(json.dumps(message) if isinstance(message, dict) else message)
        event = socket.receive()
        assert (event["type"], event["status"]) == ("error", 400)
        assert text(socket.ask()) == "ok"
    assert [problem.rule for problem in server.problems] == [rule]


def test_no_event_of_the_sdk_is_taken_for_a_mistake():
    [union, _] = get_args(openai.types.responses.ResponsesClientEvent)
    kinds = {get_args(event.model_fields["type"].annotation)[0] for event in get_args(union)} - {"response.create"}
    with MockServer() as server, connect(server.url) as socket:
        for kind in kinds:
            socket.send(type=kind)
            socket.receive()
    assert rules(server) == [("unknown-route", "warning")] * len(kinds)


def test_a_steer_comes_back_at_once():
    with MockServer([{"text": "One.", "fault": {"stall": 600}}]) as server, connect(server.url) as socket:
        socket.send()
        steer = {"previous_response_id": socket.receive()["response"]["id"], "input": "Shorter."}
        socket.raw.send(json.dumps({"type": "response.processed"}))
        socket.raw.send(json.dumps({"type": "response.steer", **steer}))
        event = socket.receive()
    assert (event["type"], event["steer"]) == ("response.steer.failed", steer)
    assert rules(server) == [("unknown-route", "warning")]


def test_a_message_over_the_limit_closes_the_socket(monkeypatch):
    monkeypatch.setattr("_looptape_server.net.websocket.MAX_BODY", 1000)
    with MockServer(["ok"]) as server, connect(server.url) as socket:
        assert text(socket.ask(input="x" * 900)) == "ok"
        socket.send(input="x" * 1000)
        assert socket.until_closed() == ([], 1009)
    assert rules(server) == [("request-too-large", "error")]


def test_a_frame_that_breaks_the_protocol_is_reported():
    with MockServer() as server, connect(server.url) as socket:
        socket.raw.send(b"\xff", text=True)
        assert socket.until_closed() == ([], 1007)
    assert rules(server) == [("invalid-socket-event", "error")]


def test_the_handshake_is_subject_to_the_access_policy():
    with MockServer() as server:
        for path, options, status in [
            ("/v1/responses", {"origin": "http://localhost:1"}, 403),
            ("/v1/chat/completions", {}, 426),
        ]:
            with pytest.raises(websockets.InvalidStatus) as refused, connect(server.url, path, **options):
                pass
            assert refused.value.response.status_code == status


# Faults and endings


def test_an_error_has_its_status_and_headers():
    with MockServer([{"error": {"status": 429, "retry_after": 7}}]) as server:
        with sdk(server.url).responses.connect() as connection:
            connection.response.create(model=MODEL, input="Hi")
            event = connection.recv()
    assert (event.status, event.error.code, event.error.headers["retry-after"]) == (429, "rate_limit_exceeded", "7")


@pytest.mark.parametrize(
    ("fault", "count", "code"),
    [
        ("drop", 0, 1006),
        ({"cut_after": 3}, 3, 1006),
        ({"end_after": 3}, 3, 1000),
        ({"end_after": 0}, 0, 1000),
        ("garbage", 1, 1000),
    ],
)
def test_a_fault_closes_the_socket(fault, count, code):
    with MockServer([{"text": "One two.", "fault": fault}, "Two."]) as server:
        with connect(server.url) as socket:
            socket.send()
            messages, close_code = socket.until_closed()
        with connect(server.url) as socket:
            assert text(socket.ask()) == "Two."
    assert (len(messages), close_code, server.problems, server.calls[0].hung_up) == (count, code, [], False)


@pytest.mark.parametrize(("fault", "last"), [({"error_after": 3}, ("error", 500)), ("fail", ("response.failed", None))])
def test_a_failure_leaves_the_socket_open(fault, last):
    with MockServer([{"text": "One.", "fault": fault}, "Two."]) as server, connect(server.url) as socket:
        event = socket.ask()
        assert (event["type"], event.get("status")) == last
        assert text(socket.ask()) == "Two."


def test_a_connection_that_is_too_old_is_closed():
    too_old = {"status": 400, "code": "websocket_connection_limit_reached"}
    with MockServer([{"error": too_old}]) as server, connect(server.url) as socket:
        assert "60 minutes" in socket.ask()["error"]["message"]
        assert socket.until_closed() == ([], 1000)


def test_a_client_that_leaves_in_a_stall_has_hung_up():
    with MockServer([{"text": "One.", "fault": {"stall": 600}}]) as server:
        with connect(server.url) as socket:
            socket.send()
            socket.receive()
        assert server.calls[0].hung_up


def test_stopping_the_server_closes_its_sockets():
    with MockServer([{"text": "One.", "fault": {"stall": 600}}]) as server:
        with connect(server.url) as idle, connect(server.url) as busy:
            busy.send()
            busy.receive()
            server.stop()
            assert idle.until_closed() == busy.until_closed() == ([], 1001)
    assert not server.calls[0].hung_up
