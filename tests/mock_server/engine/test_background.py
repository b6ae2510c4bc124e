"""A background response has to be polled, and its tool calls count once they arrive."""

import openai
import pytest

from _looptape_server.engine import other_request
from looptape import MockServer
from tests.support.upstream import recording
from tests.support.wire import (
    CALL,
    LOOP,
    QUESTION,
    RESPONSES,
    body_for,
    both_forms,
    client_for,
    ids_of,
    results_for,
    rules_of,
)


def start(gpt, history=(QUESTION,), **more):
    return gpt.responses.create(**body_for(RESPONSES, history, background=True, **more))


def poll(gpt, id, stream=False):
    if stream:
        return list(gpt.responses.retrieve(id, stream=True))[-1].response
    return gpt.responses.retrieve(id)


def loop(server, stream=False):
    gpt = client_for(RESPONSES, server.url)
    first = poll(gpt, start(gpt).id, stream)
    second = start(gpt, results_for(RESPONSES, ids_of(RESPONSES, first)), previous_response_id=first.id)
    return poll(gpt, second.id, stream).output_text


def test_a_call_is_served_when_it_is_polled():
    with MockServer(LOOP[:1]) as server:
        gpt = client_for(RESPONSES, server.url)
        queued = start(gpt)
        assert (queued.status, queued.output, server.calls[0].tool_calls) == ("queued", [], [])
        assert poll(gpt, queued.id).status == "completed"
        assert [call.input for call in server.calls[0].tool_calls] == [CALL["input"]]
        assert server.calls[0].usage.output_tokens > 0


@both_forms
def test_a_loop_records_and_replays(path, stream):
    with recording(path, LOOP) as recorder:
        assert loop(recorder, stream) == LOOP[1]
    with MockServer(path) as replay:
        assert loop(replay, stream) == LOOP[1]
    for server in (recorder.provider, recorder, replay):
        assert ([len(call.tool_calls) for call in server.calls], server.problems) == ([1, 0], [])
        assert server.calls[1].tool_results[0].name == CALL["name"]


def test_a_recording_whose_history_lacks_the_polled_output_replays(path, monkeypatch):
    with monkeypatch.context() as earlier, MockServer(LOOP) as provider:
        note_poll = other_request.note_poll
        with MockServer(path, record="all", upstream=provider.url) as recorder:
            earlier.setattr(
                other_request, "note_poll", lambda log, body: log.calls == recorder.calls or note_poll(log, body)
            )
            loop(recorder)
            assert recorder.calls[0].tool_calls == []
    with MockServer(path) as server:
        assert loop(server) == LOOP[1]
    assert server.problems == []


@pytest.mark.parametrize("in_conversation", [False, True])
def test_a_polled_call_needs_its_output(in_conversation):
    with MockServer(LOOP[:1]) as server:
        gpt = client_for(RESPONSES, server.url)
        held = {"conversation": gpt.conversations.create().id} if in_conversation else {}
        first = poll(gpt, start(gpt, **held).id)
        with pytest.raises(openai.BadRequestError, match="No tool output found"):
            start(gpt, **(held or {"previous_response_id": first.id}))
    assert rules_of(server) == ["responses-chained-call-without-output"]


def test_cancelling():
    with MockServer(LOOP) as server:
        gpt = client_for(RESPONSES, server.url)
        id = start(gpt).id
        states = [gpt.responses.cancel(id), gpt.responses.cancel(id), poll(gpt, id)]
        assert [(state.status, state.output) for state in states] == [("cancelled", [])] * 3
        assert server.calls[0].tool_calls == []
        with pytest.raises(openai.BadRequestError, match="background"):
            gpt.responses.cancel(gpt.responses.create(**body_for(RESPONSES)).id)


def test_a_cut_stream_is_resumed():
    with MockServer([{**LOOP[0], "fault": {"cut_after": 4}}]) as server:
        gpt = client_for(RESPONSES, server.url)
        events = []
        with pytest.raises(Exception, match=r"(?i)connection"):
            events.extend(start(gpt, stream=True))
        assert server.calls[0].tool_calls == []
        events += gpt.responses.retrieve(events[0].response.id, stream=True, starting_after=events[-1].sequence_number)
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (events[-1].type, len(server.calls[0].tool_calls)) == ("response.completed", 1)
