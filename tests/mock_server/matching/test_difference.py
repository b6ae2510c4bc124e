"""Lists are aligned before they are compared."""

import random

import pytest

from _looptape_server import MockServer
from _looptape_server.matching.difference import describe_difference, differences
from tests.support.wire import Raw, body_for, every_api


def described(recorded, sent):
    return [describe_difference(one) for one in differences(recorded, sent)]


def tools(names):
    return {"tools": [{"name": name, "description": "Does a thing."} for name in names]} if names else {}


@pytest.mark.parametrize(
    ("recorded", "sent", "expected"),
    [
        ("abc", "xabc", ["tool added: x"]),
        ("abc", "bc", ["tool removed: a"]),
        ("abc", "cab", ["tool moved: c"]),
        ("abc", "axc", ["tool removed: b", "tool added: x"]),
        ("", "a", ["tool added: a"]),
        ("a", "", ["tool removed: a"]),
    ],
)
def test_tools_pair_by_name(recorded, sent, expected):
    assert described(tools(recorded), tools(sent)) == expected


def test_an_edit_is_found_behind_an_insertion():
    sent = tools("xab")
    sent["tools"][2]["description"] = "Does no thing."
    assert described(tools("ab"), sent) == ["tool added: x", "Does [-a-]{+no+} thing."]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (["new", "one", "two", "three"], ['message added: "new"']),
        (["two", "three"], ['message removed: "one"']),
        (["three", "one", "two"], ['message moved: "three"']),
        (["one", "2", "three"], ["[-two-]{+2+}"]),
        (["one", "two more", "three"], ["two {+more+}"]),
    ],
)
def test_messages_are_aligned(sent, expected):
    assert described({"messages": ["one", "two", "three"]}, {"messages": sent}) == expected


@pytest.mark.parametrize("key", ["tools", "messages"])
def test_lists_have_differences_exactly_when_they_differ(key):
    rng = random.Random(1)
    for _ in range(1000):
        old, new = ([{"name": rng.choice("abc"), "n": rng.randrange(2)} for _ in range(rng.randrange(4))] for _ in "12")
        assert bool(described({key: old}, {key: new})) == (old != new)
        assert described({key: old}, {key: list(old)}) == []


@every_api
def test_a_miss_names_an_inserted_tool(api, tmp_path):
    file, body = tmp_path / "a.yaml", body_for(api)
    with MockServer(["Hi"]) as upstream, MockServer(file, record="all", upstream=upstream.url) as recorder:
        Raw(recorder.url, api, body)
    [tool] = body["tools"]
    added = {**tool, "name": "cancel"} if "name" in tool else {**tool, "function": {"name": "cancel"}}
    with MockServer(file) as server:
        Raw(server.url, api, {**body, "tools": [added, tool]})
    assert server.problems[0].message.splitlines()[1:] == ["  tools[0]: tool added: cancel"]
