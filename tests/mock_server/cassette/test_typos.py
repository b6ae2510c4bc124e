"""Slips that are valid YAML, and what only looks like them."""

import pytest
import yaml

from _looptape_server.cassette.document import parse_document
from _looptape_server.cassette.load import from_document
from looptape import CassetteError

CALL = "- tool_use:\n    name: f\n    input:"


def read(text):
    return from_document(parse_document(text.encode(), "c.yaml")).replies[0].parts[0].value


@pytest.mark.parametrize("space", "\xa0\u2009\u202f\u3000\u200b")
@pytest.mark.parametrize(
    "text",
    [
        "- text:~Hello",
        "- ~text: Hello",
        "-~text: Hello",
        "replies:\n  -~Hello",
        "- content: [text:~Hello]",
        "- {text:~Hello}",
        CALL + "\n      city:~Oslo",
        CALL + " {a: 1,~b: 2}",
        CALL + "\n      items:\n        -~a\n        -~b",
        CALL + "\n      items:\n        - sku:~a",
    ],
)
def test_an_odd_space_in_place_of_a_plain_one_is_an_error(text, space):
    with pytest.raises(CassetteError, match=r"c\.yaml:\d: .*no-break space"):
        read(text.replace("~", space))


@pytest.mark.parametrize("value", ["issue: #481", "issue:  #481 is open", "channel: #general\n", "ids:\n      - #481"])
def test_a_value_that_would_be_a_comment_is_an_error(value):
    with pytest.raises(CassetteError, match="YAML would drop the text"):
        read(f"{CALL}\n      {value}")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("- 'text:\xa0Hello'", "text:\xa0Hello"),
        ("- note:\xa0Hello", "note:\xa0Hello"),
        ("- text: -\xa0Oui\xa0:\xa05\xa0km", "-\xa0Oui\xa0:\xa05\xa0km"),
        ("- text:\n    -\xa0Oui", "-\xa0Oui"),
        ("replies: #1\n- #2\n  text: #3\n    a", "a"),
        (CALL + " #none", {}),
        (CALL + " #1\n      a: #2\n        b: # 3\n      c: #not known yet", {"a": {"b": None}, "c": None}),
    ],
)
def test_what_was_meant_still_loads(text, value):
    assert read(text) == value


def test_a_recording_keeps_its_odd_spaces():
    document = parse_document("- request:\n    \xa0a: 1".encode(), "c.yaml")
    assert document.value == [{"request": {"\xa0a": 1}}]


def test_pyyaml_without_libyaml_is_named(monkeypatch):
    monkeypatch.delattr(yaml, "CSafeLoader")
    with pytest.raises(CassetteError, match="built without libyaml"):
        read("- Hello")
