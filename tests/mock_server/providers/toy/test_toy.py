"""All of looptape works on an API that it has never heard of, once that is registered."""

import json

import pytest

from _looptape_server.cassette.load import load
from _looptape_server.importing.vcr_import import import_vcr
from _looptape_server.inspector.sessions import cassette_page
from _looptape_server.providers import registry
from looptape import MockServer, Tape
from looptape.intercept.interceptor import is_provider_host
from tests.mock_server.providers.toy import TOY
from tests.mock_server.providers.toy.client import ToyError, ask, run
from tests.support.drilling import having, verdicts
from tests.support.talk import feed
from tests.support.wire import MESSAGES, Raw, both_forms, rules_of

WEATHER, TIME = ({"name": name, "input": {"city": "Oslo"}} for name in ("weather", "time"))
ANSWER = "Sunny, and it is noon."
SCRIPT = [{"text": "Let me look.", "tool_use": [WEATHER, TIME]}, ANSWER]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(registry.APIS, TOY.name, TOY)


@both_forms
@pytest.mark.parametrize("model", ["small", "huge-2"])
def test_a_script_answers_any_model_and_the_assertions_hold(model, stream):
    with Tape([{**SCRIPT[0], "expect": {"model": model, "api": "toy"}}, ANSWER]) as tape:
        assert run(model=model, stream=stream) == ANSWER
        tape.assert_call_count(2)
        tape.assert_tool_ids()
        tape.assert_replay_order()
        tape.assert_tool_order(["weather", "time"])
        tape.assert_tool_called("time", {"city": "Oslo"}, "Noon in Oslo")
    assert [(call.api, call.stream) for call in tape.calls] == [("toy", stream)] * 2
    assert [result.name for result in tape.calls[1].tool_results] == ["weather", "time"]


def test_swapped_results_fail_the_order():
    with Tape(SCRIPT) as tape:
        run(pick=reversed)
        with pytest.raises(AssertionError, match=r"sent: +\[time, weather\]"):
            tape.assert_tool_order(["weather", "time"])
        tape.assert_tool_called("weather", result="Sunny")


def test_one_call_made_again_and_again_is_followed_each_time():
    with Tape([{"tool_use": [WEATHER, WEATHER], "times": 2}, ANSWER]) as tape:
        run()
        tape.assert_tool_ids()
        tape.assert_replay_order()
        tape.assert_tool_order(["weather"] * 4)


def test_its_own_rule_refuses_in_its_own_shape_and_the_report_shows_the_place():
    report = r"(?s)call 2 was refused \(toy-call-without-result\).*> +time\(.*Fix: Send a result"
    with pytest.raises(AssertionError, match=report), Tape(SCRIPT):
        with pytest.raises(ToyError, match="time was not answered"):
            run(pick=lambda calls: calls[:1])


def test_faults_count_its_events():
    replies = [{"text": "one two three", "fault": {kind: 2}} for kind in ("end_after", "error_after")]
    with Tape([*replies, {"error": 429}]):
        assert ask([], stream=True) == {"says": [{"text": "one two"}]}
        with pytest.raises(ToyError, match="The stream broke"):
            ask([], stream=True)
        with pytest.raises(ToyError, match="Something broke") as caught:
            ask([])
    assert caught.value.status == 429


def test_an_unknown_route_of_its_own_gets_its_error_and_its_host_is_guarded():
    with MockServer() as server:
        assert (
            "POST /toy/{model}:ask" in Raw(server.url, "/toy/x", {}, headers={"anthropic-version": None}).json["oops"]
        )
    assert is_provider_host("api.toy.invalid")


@both_forms
def test_a_recording_replays_in_either_form_and_tells_models_apart(path, stream, monkeypatch):
    monkeypatch.setenv("TOY_KEY", "made-up-toy-key-0123456789")
    with MockServer(SCRIPT) as upstream, Tape(path, record="all", upstream=upstream.url):
        assert run(stream=stream) == ANSWER
    assert upstream.calls[0]._headers["x-toy-key"] == "made-up-toy-key-0123456789"
    assert "made-up-toy-key" not in path.read_text()
    assert [reply.source.get("text") for reply in load(path).replies] == ["Let me look.", ANSWER]

    for form in (False, True):
        with Tape(path) as tape:
            assert run(stream=form) == ANSWER
            tape.assert_tool_order(["weather", "time"])
        assert [call.response for call in tape.calls] == [call.response for call in upstream.calls]
    with MockServer(path) as server, pytest.raises(ToyError, match=r"model: \[-small-\]\{\+huge\+\}"):
        run(server.url, model="huge")
    assert b"Noon in Oslo" in cassette_page(load(path))


def test_its_recording_plays_on_another_api(path):
    with MockServer([ANSWER]) as upstream, Tape(path, record="all", upstream=upstream.url):
        run()
    with MockServer(path, match="order") as server:
        body = {"model": "m", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}
        assert Raw(server.url, MESSAGES, body).json["content"][0]["text"] == ANSWER


def test_a_vcrpy_cassette_of_it_converts(path):
    with MockServer([ANSWER]) as upstream:
        run(upstream.url)
    [call] = upstream.calls
    request = {"method": "POST", "uri": f"https://gateway.invalid/team{call.path}", "body": call.body.decode()}
    source = path.with_name("vcr.yaml")
    source.write_text(json.dumps({"interactions": [{"request": request, "response": {"parsed_body": call.response}}]}))
    assert import_vcr(source, path)["calls"] == 1
    with Tape(path):
        assert run() == ANSWER


def test_the_drills_find_the_holes_of_a_loop_on_it():
    found = verdicts(run, cassette=SCRIPT, stream=True)
    assert having("failed", found) == {
        "rate-limit": "not-retried",
        "overloaded": "not-retried",
        "max-tokens": "silence",
        "cut-stream": "silence",
    }
    assert set(having("skipped", found)) == {"thinking-first", "pause-turn", "next-turn"}

    careless = verdicts(run, ["max-tokens", "cut-stream"], SCRIPT, stream=True, checks_the_ending=False)
    assert list(having("failed", careless).values()) == ["cut-call-ran"] * 2


def test_the_inspector_shows_its_calls_as_one_conversation():
    with MockServer([SCRIPT[0], {"error": 500}]) as server, pytest.raises(ToyError):
        run(server.url)
    first, second = feed(server)["calls"]
    assert (first["model"], first["title"], second["thread"]) == ("small", "How is Oslo?", first["thread"])
    assert [(part["name"], part["text"]) for part in second["sent"]] == [
        ("weather", "Sunny in Oslo"),
        ("time", "Noon in Oslo"),
    ]
    assert (second["error"], rules_of(server)) == ("Something broke", [])
