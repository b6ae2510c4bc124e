"""Bodies share their items, and still give back the bytes and the values that were sent."""

import gc
import json
import weakref

import pytest

from _looptape_server.history.bodies import Bodies
from _looptape_server.wire.json_values import decode

LONG = "word " * 500


def body(*texts, **options):
    return json.dumps({"model": "m", "messages": [{"content": text} for text in texts], "n": 1}, **options).encode()


def test_an_item_that_comes_again_is_the_same_object():
    bodies = Bodies()
    first, longer, forked = (bodies.decode(body(LONG, "a", *more), "messages") for more in ("b", "bc", "x"))
    same = [
        [one is other for one, other in zip(first.json["messages"], later.json["messages"], strict=False)]
        for later in (longer, forked)
    ]
    assert same == [[True, True, True], [True, True, False]]


@pytest.mark.parametrize(
    "data",
    [
        body(LONG, "a", "b"),
        body(LONG, "a", "é", separators=(",", ":"), ensure_ascii=False),
        body(LONG, "a", "b", indent=2),
        body(LONG, "a", "b").replace(b'"a"}, ', b'"a"} ,'),
        json.dumps({"other": [{"content": LONG}], "messages": [{"content": LONG}]}).encode(),
        body(LONG, "a", "c", "d", "e"),
        body(LONG, "a", "c", "d", "e").replace(b'"d"}, ', b'"d"},'),
        body(LONG, "a", "c", "d").replace(b'"n": 1', b'"messages": [{"content": "d"}]'),
        json.dumps({"other": [1, LONG], "messages": [1]}).encode(),
        json.dumps({"messages": LONG}).encode(),
        json.dumps({"messages": [], "system": LONG}).encode(),
        json.dumps([LONG]).encode(),
    ],
    ids=range(12),
)
def test_any_layout_comes_back_as_it_was_sent(data):
    bodies = Bodies()
    kept = [bodies.decode(one, "messages") for one in (body(LONG), body(LONG, "a", "c"), data)]
    assert (kept[-1].data(), kept[-1].json) == (data, json.loads(data))


@pytest.mark.parametrize("depth", [126, 127, 128, 5000])
def test_the_limit_on_depth_is_that_of_any_json(depth):
    data = body(LONG).replace(b"}]", b"}, " + b"[" * depth + b"]" * depth + b"]")

    def outcome(read):
        try:
            read(data)
        except ValueError as error:
            return str(error)

    assert outcome(lambda data: Bodies().decode(data, "messages")) == outcome(decode)


def test_items_go_when_no_body_needs_them():
    bodies = Bodies()
    leaf = weakref.ref(bodies.decode(body(LONG, "a"), "messages").end.node)
    for text in "bcde":  # The latest few are kept.
        bodies.decode(body(LONG + text), "messages")
    gc.collect()
    assert leaf() is None
