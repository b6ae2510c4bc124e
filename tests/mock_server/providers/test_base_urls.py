"""A base URL works with or without `/v1`."""

import pytest

from looptape import MockServer
from tests.support.upstream import recording, upstream
from tests.support.wire import (
    CHAT,
    LOOP,
    MESSAGES,
    PATHS,
    Raw,
    Talk,
    body_for,
    both_forms,
    client_for,
    every_api,
    rules_of,
)

either_ending = pytest.mark.parametrize("ending", ["", "/v1"])


def talk_at(api, base_url, stream=False):
    talk = Talk(api, base_url, stream)
    talk.client.base_url = base_url
    return talk


@every_api
@both_forms
@either_ending
def test_a_loop(api, stream, ending):
    with MockServer(LOOP) as server:
        assert talk_at(api, server.url + ending, stream).loop() == LOOP[1]
    assert (len(server.calls), server.problems) == (2, [])


@every_api
@either_ending
def test_a_recording_has_the_proper_paths_and_replays_under_both(path, api, ending):
    def run(base_url):
        talk = talk_at(api, base_url)
        return talk.loop(), [model.id for model in talk.client.models.list().data]

    with recording(path, LOOP) as recorder:
        live = run(recorder.url + ending)
    assert [request.path for request in recorder.provider.requests] == [PATHS[api], PATHS[api], "/v1/models"]
    path.write_text(path.read_text().replace(live[1][0], "recorded"))
    edited = [id.replace(live[1][0], "recorded") for id in live[1]]
    for other in ("", "/v1"):
        with MockServer(path) as server:
            assert run(server.url + other) == (live[0], edited)
        assert server.problems == []


@pytest.mark.parametrize(
    ("sent", "relayed"),
    [
        ("/vector_stores?limit=1", "/v1/vector_stores?limit=1"),
        ("/v1/v1/skills", "/v1/skills"),
        ("/models/org%2Fmodel", "/v1/models/org%2Fmodel"),
        ("/api/tags", "/api/tags"),
    ],
)
def test_what_the_upstream_is_asked_for(path, sent, relayed):
    with upstream(lambda it: it.answer({"ok": 1})) as live, MockServer(path, record="all", upstream=live.url) as server:
        Raw(server.url, sent, method="GET")
    assert [request.path for request in live.seen] == [relayed]
    with MockServer(path) as server:
        assert Raw(server.url, sent, method="GET").json == {"ok": 1}


def test_a_call_that_was_recorded_as_an_exchange_still_replays():
    request = {"method": "POST", "path": "/chat/completions", "json": body_for(CHAT)}
    with MockServer({"replies": [], "exchanges": [{"request": request, "response": {"json": {"id": "a"}}}]}) as server:
        assert Raw(server.url, "/chat/completions", body_for(CHAT)).json == {"id": "a"}
    assert rules_of(server) == []


@pytest.mark.parametrize("api", [MESSAGES, CHAT])
def test_a_models_name_may_have_a_slash(api):
    with MockServer() as server:
        assert client_for(api, server.url).models.retrieve("org/model").id == "org/model"
