"""A call says when it started and ended, and whether its client left early."""

import time

import pytest

from looptape import MockServer
from tests.support.upstream import recording
from tests.support.wire import MESSAGES, Raw, Talk, body_for, both_forms, client_for, every_api, resource_of, sdk_of

SLOW = {"text": "one two three", "fault": {"stall": 600}}


def open_stream(server, api):
    stream = resource_of(api, client_for(api, server.url)).create(**body_for(api), stream=True)
    next(iter(stream))
    return stream


@every_api
@both_forms
@pytest.mark.parametrize("pace", [{}, {"pace": 1000}], ids=["at once", "paced"])
def test_a_call_that_is_read_to_its_end(api, stream, pace):
    before = time.time()
    with MockServer([{"text": "one two three", **pace}]) as server:
        Talk(api, server.url, stream).loop()
        [call] = server.calls
        assert before <= call.started <= call.ended <= time.time()
        [shown] = Raw(server.url, "/_looptape/calls", method="GET").json
    assert (call.hung_up, shown["hung_up"], shown["ended"]) == (False, False, call.ended)


@every_api
def test_a_stream_that_the_client_closes(api):
    with MockServer([SLOW]) as server:
        stream = open_stream(server, api)
        [call] = server.calls
        assert (call.ended, call.hung_up) == (None, False)
        stream.close()
        assert call.hung_up
        assert call.ended >= call.started


def test_a_client_that_gives_up_waiting():
    with MockServer([{"text": "Hi", "delay": 600}]) as server:
        with pytest.raises(sdk_of(MESSAGES).APITimeoutError):
            Talk(MESSAGES, server.url, timeout=0.5, max_retries=0).send()
        assert server.calls[0].hung_up


def test_neither_a_fault_nor_the_end_of_the_server_is_the_clients_doing():
    with MockServer([{"fault": "drop"}, SLOW]) as server:
        with pytest.raises(ConnectionError):
            Raw(server.url, MESSAGES, body_for(MESSAGES))
        stream = open_stream(server, MESSAGES)
    assert [(call.hung_up, call.ended is None) for call in server.calls] == [(False, False)] * 2
    stream.close()


def test_a_stream_that_is_closed_while_it_is_recorded(path):
    with recording(path, [{**SLOW, "fault": {"stall": 1}}]) as server:
        open_stream(server, MESSAGES).close()
        assert server.calls[0].hung_up
    assert "one two three" in path.read_text()
