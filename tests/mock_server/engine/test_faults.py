"""Scripted errors and faults, as the real SDKs meet them on the real socket."""

import asyncio
import json
import threading

import anthropic
import openai
import pytest

from _looptape_server.net import delivery
from looptape import MockServer
from tests.support.upstream import recording
from tests.support.wire import (
    CHAT,
    LOOP,
    MESSAGES,
    RESPONSES,
    Raw,
    Talk,
    body_for,
    both_forms,
    client_for,
    every_api,
    resource_of,
    sdk_of,
    text_of,
)

WORDS = "one two three four five six"


def events_until_failure(api, url, received):
    with resource_of(api, client_for(api, url)).create(**body_for(api), stream=True) as stream:
        received.extend(stream)


@every_api
@both_forms
@pytest.mark.parametrize(
    ("status", "name", "attempts"),
    [
        (400, "BadRequestError", 1),
        (401, "AuthenticationError", 1),
        (403, "PermissionDeniedError", 1),
        (404, "NotFoundError", 1),
        (409, "ConflictError", 3),
        (429, "RateLimitError", 3),
        (500, "InternalServerError", 3),
        (529, "APIStatusError", 3),
    ],
)
def test_an_error_raises_the_sdks_own_class_and_is_no_problem(api, stream, status, name, attempts):
    with (
        MockServer([{"error": status, "times": attempts}]) as server,
        pytest.raises(getattr(sdk_of(api), name)) as raised,
    ):
        Talk(api, server.url, stream).send()
    assert (raised.value.status_code, "looptape" in str(raised.value)) == (status, False)
    assert ([call.retry for call in server.calls], server.problems) == (list(range(attempts)), [])
    assert raised.value.response.headers.get("retry-after-ms") == ("1" if attempts > 1 else None)


@pytest.mark.parametrize(
    ("api", "error", "expected"),
    [
        (MESSAGES, 529, {"type": "overloaded_error", "message": "Overloaded"}),
        (MESSAGES, 404, {"type": "not_found_error", "message": "model: claude-test"}),
        (MESSAGES, {"status": 400, "details": {"error_code": "x"}, "message": "No"}, {"details": {"error_code": "x"}}),
        (CHAT, 400, {"code": "context_length_exceeded", "param": "messages"}),
        (CHAT, 429, {"type": "tokens", "code": "rate_limit_exceeded"}),
        (CHAT, {"status": 429, "code": "insufficient_quota"}, {"type": "insufficient_quota"}),
        (CHAT, {"status": 400, "message": "No"}, {"message": "No", "type": "invalid_request_error", "code": None}),
        (RESPONSES, 400, {"code": "context_length_exceeded", "param": "input"}),
        (RESPONSES, {"status": 400, "code": "model_not_found"}, {"param": "model"}),
    ],
)
def test_an_error_has_the_providers_own_body(api, error, expected):
    with MockServer([{"error": error}]) as server:
        assert Raw(server.url, api, body_for(api)).json["error"].items() >= expected.items()


@every_api
def test_the_application_sees_retry_after_and_the_sdk_is_told_not_to_wait(api):
    with MockServer([{"error": {"status": 429, "retry_after": 30}}]) as server:
        headers = Raw(server.url, api, body_for(api)).headers
    assert (headers["retry-after"], headers["retry-after-ms"]) == ("30", "1")


@every_api
def test_a_retry_that_finds_no_reply_is_explained(api):
    with MockServer([{"error": 429}]) as server, pytest.raises(sdk_of(api).BadRequestError, match="`times: 3`"):
        Talk(api, server.url).send()


@every_api
def test_a_dropped_connection_is_retried(api):
    with MockServer([{"fault": "drop"}, "Hi", {"fault": "drop"}]) as server:
        assert text_of(api, Talk(api, server.url).send()) == "Hi"
        with pytest.raises(sdk_of(api).APIConnectionError):
            Talk(api, server.url, max_retries=0).send()
    assert ([(call.status, call.retry) for call in server.calls], server.problems) == ([(0, 0), (200, 1), (0, 0)], [])


@every_api
@both_forms
def test_garbage_is_a_bare_decoding_error_and_is_not_retried(api, stream):
    with MockServer([{"fault": "garbage"}]) as server, pytest.raises(json.JSONDecodeError):
        Talk(api, server.url, stream).send()
    assert len(server.calls) == 1


@pytest.mark.newest_sdks
@every_api
@pytest.mark.parametrize("events", [0, 2])
def test_a_cut_stream_is_a_connection_error_and_is_not_retried(api, events):
    received = []
    with MockServer([{"text": WORDS, "fault": {"cut_after": events}}]) as server:
        with pytest.raises(sdk_of(api).APIConnectionError):
            events_until_failure(api, server.url, received)
    assert (len(received), len(server.calls)) == (events, 1)


@every_api
def test_a_cut_plain_reply_is_a_connection_error(api):
    with (
        MockServer([{"text": WORDS, "fault": {"cut_after": 2}}]) as server,
        pytest.raises(sdk_of(api).APIConnectionError),
    ):
        Talk(api, server.url, max_retries=0).send()


@pytest.mark.newest_sdks
def test_a_clean_early_end_raises_nothing_but_on_responses():
    with MockServer([{"text": WORDS, "fault": {"end_after": 4}, "times": 3}]) as server:
        message = Talk(MESSAGES, server.url, stream=True).send()
        assert (message.content[0].text, message.stop_reason) == ("one two", None)
        choice = Talk(CHAT, server.url, stream=True).send().choices[0]
        assert (choice.message.content, choice.finish_reason) == ("one two three", None)
        with pytest.raises(RuntimeError, match=r"response\.completed"):
            Talk(RESPONSES, server.url, stream=True).send()


@every_api
def test_an_error_event(api):
    received = []
    with MockServer([{"text": WORDS, "fault": {"error_after": 3}}]) as server:
        with pytest.raises(anthropic.APIStatusError if api == MESSAGES else openai.APIError) as raised:
            events_until_failure(api, server.url, received)
    assert (len(received), len(server.calls)) == (3, 1)
    assert api != MESSAGES or (raised.value.status_code, raised.value.body["error"]["type"]) == (
        200,
        "overloaded_error",
    )


@every_api
@both_forms
def test_a_stall_trips_the_clients_timeout(api, stream):
    with MockServer([{"text": WORDS, "fault": {"stall": 3600}}]) as server, pytest.raises(Exception) as raised:
        Talk(api, server.url, stream, timeout=0.1, max_retries=0).send()
    assert "Timeout" in type(raised.value).__name__


def test_stopping_the_server_ends_a_stall():
    arrived, failures = threading.Event(), []

    def ask():
        with pytest.raises(openai.APIConnectionError) as raised:
            Talk(CHAT, server.url, max_retries=0).send()
        failures.append(raised.type)

    with MockServer([lambda call: arrived.set() or {"fault": {"stall": 3600}}]) as server:
        (thread := threading.Thread(target=ask, daemon=True)).start()
        assert arrived.wait(60)
    thread.join(60)
    assert failures == [openai.APIConnectionError]


@both_forms
def test_delay_and_pace_are_waited_for(monkeypatch, stream):
    waits = []

    async def note(seconds):
        waits.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(delivery, "sleep", note)
    with MockServer([{"text": WORDS, "delay": 1000, "pace": 0.01, "usage": {"output_tokens": 50}}]) as server:
        assert text_of(CHAT, Talk(CHAT, server.url, stream).send()) == WORDS
    # No time passes here, so each wait of a stream is the whole time until its event is due.
    assert waits == pytest.approx([1000, *range(625, 5001, 625)] if stream else [6000], abs=100)


@every_api
def test_errors_and_faults_can_be_spliced_into_a_recording(tmp_path, api):
    path = tmp_path / "loop.yaml"
    with recording(path, LOOP) as recorder:
        Talk(api, recorder.url).loop()
    path.write_text(path.read_text().replace("\n\n  - ", "\n\n  - error: 500\n  - fault: drop\n  - delay: 0.01\n    "))
    with MockServer(path) as server:
        assert Talk(api, server.url).loop() == LOOP[1]
    assert ([call.status for call in server.calls], server.problems) == ([200, 500, 0, 200], [])
