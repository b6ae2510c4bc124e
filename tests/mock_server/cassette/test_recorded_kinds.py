"""Every kind of tool call is recorded with readable keys, and a stream replays as today's request asks."""

import json

import pytest

from _looptape_server.cassette.load import load
from looptape import MockServer
from tests.support.tool_kinds import CHAT_KINDS, KINDS
from tests.support.wire import CHAT, MESSAGES, RESPONSES, Raw, body_for, both_forms

CALLS = {
    **{kind: (RESPONSES, {"tools": [tool]}, name, input) for kind, (tool, name, input, *_) in KINDS.items()},
    **{f"chat {kind}": (CHAT, offer, "sql", input) for kind, (offer, input) in CHAT_KINDS.items()},
    "toolset": (MESSAGES, {"tools": [{"type": "browser_toolset_20260801"}]}, "navigate", {"url": "a"}),
}
WITH_USAGE = {"stream_options": {"include_usage": True}}


def record(path, reply, api, body):
    with MockServer([reply]) as provider, MockServer(path, record="all", upstream=provider.url) as server:
        return Raw(server.url, api, body)


def replay(cassette, api, body):
    with MockServer(cassette) as server:
        return Raw(server.url, api, body), server.calls[0]


def chunks(answer):
    """Return the JSON of a response or of each of its events, without the pings, which are not recorded."""
    lines = [line.removeprefix(b"data: ") for line in answer.body.splitlines()]
    return [json.loads(line) for line in lines if line.startswith(b"{") and line != b'{"type":"ping"}']


@pytest.mark.parametrize("kind", CALLS)
@both_forms
def test_a_call_is_readable_and_replays_exactly(tmp_path, kind, stream):
    api, offer, name, input = CALLS[kind]
    path, body = tmp_path / "c.yaml", body_for(api, stream=stream, **offer)
    live = record(path, {"tool_use": {"name": name, "input": input}}, api, body)
    [call] = load(path).replies[0].calls
    assert (call.name, call.value) == (name, input)
    assert chunks(replay(path, api, body)[0]) == chunks(live) != []


@pytest.mark.parametrize("kind", [kind for kind in CALLS if kind not in ("namespaced", "toolset")])
def test_a_template_that_holds_its_call_whole_still_replays(kind):
    api, offer, name, input = CALLS[kind]
    body = body_for(api, **offer)
    live, _ = replay([{"text": "Looking.", "tool_use": {"name": name, "input": input}}], api, body)
    older = {"text": "Looking.", "recorded": {"api": api, "body": live.body.decode().replace("Looking.", "")}}
    if kind == "chat custom":
        older["stop_reason"] = "tool_use"
    again, call = replay([older], api, body)
    assert again.json == live.json
    assert [one.name for one in call.tool_calls] == [name]


def test_a_cut_call_is_readable_and_replays_cut(tmp_path):
    path, body = tmp_path / "c.yaml", body_for(MESSAGES, stream=True)
    live = record(path, {"tool_use": {"name": "f", "input": '{"a": "b'}, "stop_reason": "max_tokens"}, MESSAGES, body)
    assert load(path).replies[0].stop_reason == "max_tokens"
    assert chunks(replay(path, MESSAGES, body)[0]) == chunks(live) != []


@pytest.mark.parametrize("recorded", [{}, WITH_USAGE])
@pytest.mark.parametrize("today", [{}, WITH_USAGE])
def test_the_usage_chunk_follows_todays_request(tmp_path, recorded, today):
    path, body = tmp_path / "c.yaml", body_for(CHAT, stream=True, **today)
    record(path, "Hi there", CHAT, body_for(CHAT, stream=True, **recorded))
    scripted, replayed = (chunks(replay(cassette, CHAT, body)[0]) for cassette in (["Hi there"], path))
    assert [(chunk["choices"], chunk.get("usage", "absent")) for chunk in replayed] == [
        (chunk["choices"], chunk.get("usage", "absent")) for chunk in scripted
    ]
