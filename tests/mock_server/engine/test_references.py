"""`$from`: a script's values that come from tool results."""

import json

import openai
import pytest

from _looptape_server import CassetteError, MockServer
from _looptape_server.cassette.load import load
from _looptape_server.engine.preview import preview
from tests.support.drilling import runner_for
from tests.support.wire import (
    CALL,
    CHAT,
    MESSAGES,
    RESPONSES,
    Talk,
    both_forms,
    every_api,
    ids_of,
    results_for,
    rules_of,
    turn_of,
)

TOOL = CALL["name"]
RESULT = json.dumps({"orders": [{"id": "A-7", "count": 2, "gift": None}, {"id": "B-9"}]})


def taken(**selector):
    return {"$from": TOOL, **selector}


def calling(order_id, **more):
    return {"tool_use": {"name": TOOL, "input": {"order_id": order_id, **more}}}


def inputs_of(server):
    return [tool_call.input for call in server.calls for tool_call in call.tool_calls]


@every_api
@both_forms
def test_values_keep_their_type_at_any_depth(api, stream):
    more = [{"n": taken(path="orders[0].count")}, taken(path="orders[0].gift"), taken(regex=r"B-(\d)")]
    script = [calling("1"), calling(taken(path="orders[0].id"), more=more), {"json": taken(path="orders[-1]")}]
    with MockServer(script) as server:
        assert json.loads(Talk(api, server.url, stream).loop(RESULT)) == {"id": "B-9"}
    assert inputs_of(server)[1] == {"order_id": "A-7", "more": [{"n": 2}, None, "9"]}
    assert server.problems == []


def test_each_use_takes_the_latest_result_from_stored_history():
    with MockServer(
        [calling("1"), {**calling(taken(regex=r"\w+")), "times": 2}, "Hi", calling(taken(regex=".+"))]
    ) as server:
        talk = Talk(RESPONSES, server.url)
        reply = talk.send()
        for result in ("one", "two", "three"):
            reply = talk.send(results_for(RESPONSES, ids_of(RESPONSES, reply), result), previous_response_id=reply.id)
        talk.send([{"role": "user", "content": "Again"}], previous_response_id=reply.id)
    assert [given["order_id"] for given in inputs_of(server)] == ["1", "one", "two", "three"]


def test_ids_do_not_depend_on_the_value():
    def second_id(result):
        with MockServer([calling("1"), calling(taken(regex=".+")), "Done."]) as server:
            Talk(CHAT, server.url).loop(result)
        return server.calls[1].tool_calls[0].id

    assert second_id("one") == second_id("two")


@pytest.mark.parametrize(
    ("reply", "result", "words"),
    [
        (
            {"json": {"$from": "other", "path": "id"}},
            RESULT,
            f"of 'other', but this conversation has results only of {TOOL}",
        ),
        ({"json": taken(path="id")}, "{'id': 1}", "it is not JSON: \"{'id': 1}\""),
        ({"json": taken(path="orders[2].id")}, RESULT, 'it has no `orders[2]`: {"orders"'),
        ({"json": taken(path="id[0]")}, '{"id": "text"}', "it has no `id[0]`"),
        ({"json": taken(regex=r"#(\d+)")}, "none", "it has no match: 'none'"),
        ({"tool_use": {"name": TOOL, "input": taken(path="[0]")}}, "[3]", "that is 3, and a tool's whole input"),
    ],
)
def test_a_value_that_is_not_there_says_what_came(reply, result, words):
    with MockServer([calling("1"), reply]) as server, pytest.raises(openai.BadRequestError):
        Talk(CHAT, server.url).loop(result)
    assert rules_of(server) == ["reply-failed"]
    assert words in server.problems[0].message


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("{$from: t, path: a, regex: b}", "cannot stand beside"),
        ("{$from: t, path: a, default: b}", "unknown key 'default'"),
        ("{$from: t, path: a..b}", "keys and indexes"),
        ("{$from: t, regex: '('}", "not a valid regex"),
        ("{$from: [t], path: a}", "must be text"),
        ("{$from: '', path: a}", "the name of a tool"),
    ],
)
def test_a_malformed_reference_fails_at_its_line(tmp_path, written, words):
    file = tmp_path / "script.yaml"
    file.write_text(f"- json:\n    a: 1\n    b:\n      - {written}\n")
    with pytest.raises(CassetteError, match=rf"script\.yaml:4.*{words}"):
        MockServer(file)


def test_without_a_path_or_a_regex_it_is_data():
    with MockServer([{"json": {"$from": "Oslo", "$to": "Lima"}}]) as server:
        assert json.loads(Talk(CHAT, server.url).loop()) == {"$from": "Oslo", "$to": "Lima"}


@every_api
def test_what_a_model_really_said_is_data(api, tmp_path):
    said = {"order_id": "1", "move": taken(path="a..b")}
    file = tmp_path / "recording.yaml"
    with MockServer([{"tool_use": {"name": TOOL, "input": json.dumps(said)}}, "Done."]) as upstream:
        with MockServer(file, record="all", upstream=upstream.url) as recorder:
            Talk(api, recorder.url).loop()
    with MockServer(file) as server:
        Talk(api, server.url).loop()
    assert inputs_of(server) == [said]


def test_a_preview_shows_the_reference_as_written():
    [(_, call)] = preview(load([calling(taken(path="id"))]))
    assert call.tool_calls[0].input == {"order_id": taken(path="id")}


@pytest.mark.parametrize("drill", ["parallel-calls", "text-before-call", "unknown-tool", "bad-arguments", "max-tokens"])
def test_no_drill_serves_a_reference(drill):
    served = []

    def agent(url):
        talk = Talk(MESSAGES, url)
        earlier = {"type": "tool_use", "id": "toolu_0", "name": TOOL, "input": {}}
        talk.history += [{"role": "assistant", "content": [earlier]}, *results_for(MESSAGES, ["toolu_0"], RESULT)]
        while ids := ids_of(MESSAGES, reply := talk.send()):
            served.extend(block.input for block in reply.content if block.type == "tool_use")
            if reply.stop_reason != "tool_use":
                break
            talk.history += turn_of(MESSAGES, reply) + results_for(MESSAGES, ids, RESULT)

    plain = [calling("1", other=taken(path="orders[1].id")), "Done."]
    assert runner_for(agent, plain).result(drill).trace
    assert {given["other"] for given in served} == {"B-9"}
