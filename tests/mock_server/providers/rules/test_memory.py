"""Rules that need to remember what was served, and warnings about turns and scripts."""

import copy

import pytest

from looptape import MockServer
from tests.support.rules.memory_cases import BOUND, BROKEN, Second, spoil, swap
from tests.support.wire import (
    CALL,
    CHAT,
    MESSAGES,
    RESPONSES,
    Raw,
    body_for,
    every_api,
    results_for,
    rules_of,
)


@pytest.mark.parametrize(
    ("id", "api", "change", "first", "status"), [(id, *case) for id, cases in BROKEN.items() for case in cases]
)
def test_a_rule_with_memory(id, api, change, first, status):
    answered, problems = spoil(api, change, **first)
    assert (answered, [problem.rule for problem in problems]) == (status, [id])


def interleave(second):
    *said, one, two = second.turn
    second.turn[:] = [*said, one, *results_for(RESPONSES, second.ids[:1]), two]
    del second.ids[0]


def by_reference(second):
    second.turn[:] = [{"type": "item_reference", "id": item["id"]} for item in second.turn]


@pytest.mark.parametrize(
    ("api", "change", "first"),
    [
        (MESSAGES, lambda s: None, BOUND),
        (MESSAGES, lambda s: s.blocks[2].update(citations=None, cache_control={"type": "ephemeral"}), BOUND),
        (CHAT, lambda s: s.blocks[0].update(index=0), {}),
        (CHAT, lambda s: s.blocks[0]["function"].update(arguments='{ "order_id": "481516" }', parsed_arguments={}), {}),
        (CHAT, lambda s: s.turn[0].update(content=[{"type": "text", "text": "On it."}]), {}),
        (RESPONSES, lambda s: [item.pop("id") for item in s.turn], {}),
        (RESPONSES, lambda s: None, {"store": False}),
        (RESPONSES, Second.chain, {}),
        (RESPONSES, interleave, {}),
        (RESPONSES, by_reference, {}),
    ],
)
def test_a_harmless_difference_is_no_problem(api, change, first):
    assert spoil(api, change, **first) == (200, [])


def change_input(second):
    last = second.blocks[-1]
    last.update(input={}) if "input" in last else last.get("function", last).update(arguments="{}")


@every_api
@pytest.mark.parametrize(
    ("change", "says"),
    [
        (change_input, 'was {"order_id":"2342"} and is {}'),
        (lambda s: swap(s.blocks, -1, -2), "in another order"),
    ],
)
def test_an_altered_turn_is_answered_with_a_warning(api, change, says):
    status, [problem] = spoil(api, change)
    assert (status, problem.rule, problem.severity) == (200, "turn-altered", "warning")
    assert says in problem.message


def test_dropped_words_and_swapped_turns_are_alterations():
    assert "its text 'On it.' is missing" in spoil(MESSAGES, lambda s: s.blocks.pop(2))[1][0].message
    with MockServer([{"tool_use": CALL, "times": 2}, "ok"]) as server:
        first, second = Second(server, CHAT), Second(server, CHAT)
        first.before = copy.deepcopy(second.history(CHAT))
        first.send()
    assert "it stands after a later turn" in server.problems[0].message


@every_api
@pytest.mark.parametrize(
    ("reply", "forced", "rule", "says"),
    [
        ({"tool_use": {"name": "get_order"}}, False, "tool-not-offered", "Did you mean 'get_order_status'?"),
        ({"tool_use": {**CALL, "input": {"order_id": 7}}}, False, "tool-input-invalid", "order_id: 7 is not of type"),
        ("Hello", True, "tool-choice-ignored", "`tool_choice` forces one"),
    ],
)
def test_a_script_that_could_not_have_happened(api, reply, forced, rule, says):
    choice = {"tool_choice": {"type": "any"} if api == MESSAGES else "required"} if forced else {}
    with MockServer([reply]) as server:
        assert Raw(server.url, api, body_for(api, **choice)).status == 200
    assert rules_of(server) == [rule]
    assert says in f"{server.problems[0].message} {server.problems[0].hint}"


def test_a_reference_in_a_schema_is_never_fetched():
    with MockServer() as decoy, MockServer([{"tool_use": CALL}]) as server:
        schema = {"type": "object", "properties": {"order_id": {"$ref": f"{decoy.url}/schema"}}}
        Raw(server.url, MESSAGES, body_for(MESSAGES, tools=[{"name": CALL["name"], "input_schema": schema}]))
    assert (decoy.requests, server.problems) == ([], [])
