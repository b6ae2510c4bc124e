"""The JSON Schema for editors agrees with the loader."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from _looptape_server.cassette import load, recorded, replies
from _looptape_server.cassette.document import read_document
from _looptape_server.model.reply import Usage
from _looptape_server.providers.registry import APIS, own_stop_reasons, provider_choices
from looptape import CassetteError, MockServer, Tape
from tests import ROOT

SCHEMA = json.loads((ROOT / "docs/cassette.schema.json").read_bytes())
DEFINITIONS = SCHEMA["$defs"]
VALIDATOR = Draft202012Validator(SCHEMA)
CASSETTES = sorted(
    file.relative_to(ROOT).as_posix()
    for folder in ("cassettes", "docs", "examples", "tests")
    for file in (ROOT / folder).rglob("*.yaml")
    if "node_modules" not in file.parts and (file.parent.name == "local_model" or "cassettes" in file.parent.parts)
)


def test_the_schema_is_valid_and_described():
    Draft202012Validator.check_schema(SCHEMA)
    for definition in DEFINITIONS.values():
        assert all(one["description"] for one in [definition, *definition.get("properties", {}).values()])


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("cassette", load.KEYS),
        ("reply", replies.KEYS),
        ("parts", replies.PART_KEYS),
        ("conditions", replies.SUBJECTS),
        ("fault", replies.FAULTS[3:]),
        ("usage", Usage.__struct_fields__),
        ("request", recorded.REQUEST_KEYS),
        ("recorded", recorded.RECORDED_KEYS),
    ],
)
def test_keys_are_the_loaders(name, keys):
    assert set(DEFINITIONS[name]["properties"]) == set(keys)


@pytest.mark.parametrize(
    ("name", "key", "values"),
    [
        ("cassette", "provider", provider_choices()),
        ("cassette", "play", load.PLAY_MODES),
        ("cassette", "match", load.MATCH_MODES),
        ("reply", "stop_reason", (*replies.STOP_REASONS, *own_stop_reasons())),
        ("request", "api", APIS),
        ("recorded", "api", APIS),
    ],
)
def test_choices_are_the_loaders(name, key, values):
    assert set(DEFINITIONS[name]["properties"][key]["enum"]) == set(values)


@pytest.mark.parametrize("name", CASSETTES)
def test_the_repositorys_cassettes_are_valid(name):
    VALIDATOR.validate(read_document(ROOT / name).value)


def test_a_fresh_recording_is_valid(tmp_path):
    file, hello = tmp_path / "new.yaml", [{"role": "user", "content": "Hi"}]
    models = {"request": {"method": "GET", "path": "/v1/models"}, "response": {"json": {"data": []}}}
    first = {"thinking": "Hm", "tool_use": {"name": "look", "input": {"at": 1}}}
    script = {"replies": [first, "Two", "Three"], "exchanges": [models]}
    with MockServer(script) as upstream, Tape(file, record="all", upstream=upstream.url) as tape:
        tools = [{"name": "look", "input_schema": {"type": "object"}}]
        tape.anthropic.messages.create(model="claude-sonnet-5-5", max_tokens=99, messages=hello, tools=tools)
        list(tape.openai.chat.completions.create(model="gpt-5.5", messages=hello, stream=True))
        list(tape.openai.responses.create(model="gpt-5.5", input="Hi", stream=True))
        tape.openai.models.list()
    document = read_document(file).value
    assert (len(document["replies"]), len(document["exchanges"])) == (3, 1)
    VALIDATOR.validate(document)


@pytest.mark.parametrize(
    "text",
    [
        "[Hello, {json: [1]}, {error: 429, times: forever}, {fault: drop}, {text: a, fault: {cut_after: -1}}]",
        "[{content: [a, {thinking: b}, {type: new_block}], when: {user: [a, {regex: b}]}, delay: 0.5, pace: 9}]",
        "[{error: {status: 500, type: a, message: b, code: c, details: {}, retry_after: 1}}]",
        "{replies: [{tool_use: [{name: a}, {name: b, input: '{', id: c}]}], ignore: {path: a.b}, redact: [x]}",
    ],
)
def test_both_accept(text):
    load.load(yaml.safe_load(text))
    VALIDATOR.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "{looptape: 4, replies: []}",
        "{replies: [], play: twice}",
        "{replies: [], ignore: {path: a, regex: b}}",
        "{replies: [], exchanges: [{request: {method: GET}, response: {}}]}",
        "[{txet: Hello}]",
        "[{delay: 1}]",
        "[{text: a, error: 500}]",
        "[{text: a, times: 0}]",
        "[{text: a, usage: {tokens: 1}}]",
        "[{text: a, request: {body: {}}}]",
        "[{error: 200}]",
        "[{fault: stall}]",
        "[{tool_use: {input: {}}}]",
    ],
)
def test_both_reject(text):
    with pytest.raises(CassetteError):
        load.load(yaml.safe_load(text))
    assert not VALIDATOR.is_valid(yaml.safe_load(text))
