"""A crash is known by where it came from, and a tool is seen with no change to it."""

import inspect
import json

import pytest

from looptape.drills.targets.inside._looptape_probe import Probe, describe, rewritten
from looptape.drills.targets.stderr import javascript_crash


def meant(kind):
    raise kind("on purpose")


def asserting():
    assert not True


@pytest.mark.parametrize(
    ("action", "origin"),
    [
        (lambda: [][0], "accident"),
        (lambda: max([]), "accident"),
        (lambda: next(iter([])), "accident"),
        (lambda: json.loads(""), "accident"),
        (lambda: meant(KeyError), "meant"),
        (lambda: meant(ConnectionResetError), "let-through"),
        (asserting, "assertion"),
    ],
)
def test_the_origin_of_an_exception(action, origin):
    with pytest.raises(Exception) as raised:
        action()
    assert describe(raised.value)["origin"] == origin


@pytest.mark.parametrize(
    ("line", "error", "frame", "origin"),
    [
        ("  reply.choices[0]", "TypeError: Cannot read properties", "ask (file:///app/agent.mjs:3:9)", "accident"),
        ("  throw new TypeError('no')", "TypeError: no", "ask (file:///app/agent.mjs:3:9)", "meant"),
        ("  x", "TypeError: terminated", "Fetch.onAborted (node:internal/deps/undici/undici:11:53)", "let-through"),
    ],
)
def test_the_origin_of_a_javascript_error(line, error, frame, origin):
    stderr = f"file:///app/agent.mjs:3\n{line}\n  ^\n\n{error}\n    at {frame}\n\nNode.js v22.1.0\n"
    assert javascript_crash(stderr).origin == origin


@pytest.mark.parametrize(("order", "result"), [({}, "2 kg"), ({"return": "other"}, "other")])
def test_a_tool_keeps_its_signature_and_an_order_replaces_its_call(order, result):
    source = 'def weigh(parcel: str, unit="kg"):\n    """Weigh it."""\n    ran.append(parcel)\n    return f"2 {unit}"'
    events = []
    module = {"ran": [], "__looptape__": Probe(lambda event: events.append(event) or {"run": 0, **order})}
    exec(rewritten(source, "tools.py", "tools", [["weigh", "weigh", ""]])[0], module)
    weigh = module["weigh"]
    assert (weigh.__doc__, str(inspect.signature(weigh))) == ("Weigh it.", "(parcel: str, unit='kg')")
    assert (weigh("P7"), module["ran"]) == (result, [] if order else ["P7"])
    assert [event["event"] for event in events] == ["tool-start", "tool-end"]
    assert json.loads(events[0]["arguments"]) == {"parcel": "P7", "unit": "kg"}
