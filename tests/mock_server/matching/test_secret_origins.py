"""On replay, a secret goes only where the recording had that same secret."""

import re

import pytest

from looptape import Tape
from tests.support.service import run
from tests.support.upstream import recording
from tests.support.wire import MESSAGES, both_forms, every_api

MARK = "[redacted]"
MADE_UP = "curl -H 'Authorization: Bearer abc123def456ghi789jkl'"


def secrets(run_number):
    return [f"FAKE{name}{run_number}0123456789abcdef" for name in ("access", "refresh")] + [f"Fa4eK9Qz{run_number}"]


def script(**more):
    access, refresh, password = secrets(1)
    use = {"name": "use", "input": {"a": refresh, "b": f"Bearer {access}", "password": password, "c": MADE_UP, **more}}
    return [{"tool_use": {"name": "log_in"}}, {"tool_use": use}, f"It is {access}."]


def session(server, run_number, api=MESSAGES, stream=False, system="Use password: %s", **first):
    access, refresh, password = secrets(run_number)
    used = {}
    tools = {"log_in": lambda: {**first, "access_token": access, "refresh_token": refresh}, "use": used.update}
    return used, run(server, api, tools, system % password, stream)


def expected(run_number):
    access, refresh, password = secrets(run_number)
    example = f"curl -H 'Authorization: Bearer {MARK}'"
    return {"a": refresh, "b": f"Bearer {access}", "password": password, "c": example}, f"It is {access}."


def record(path, **options):
    with recording(path, script()) as server:
        session(server, 1, **options)


@every_api
@both_forms
def test_each_secret_goes_to_its_own_place(path, api, stream):
    record(path, api=api, stream=stream)
    assert path.read_text().startswith("looptape: 3\n")
    assert not re.search("FAKE|Fa4e", path.read_text())
    with Tape(path) as tape:
        assert session(tape, 2, api, stream) == expected(2)


def test_origins_follow_an_accepted_change(path):
    record(path)
    change = {"system": "Be brief. Use password: %s", "id_token": "FAKEother0123456789abcdef"}
    for run_number, mode in ((2, "accept"), (3, "none")):
        with Tape(path, record=mode) as tape:
            assert session(tape, run_number, **change) == expected(run_number)
    assert not re.search("FAKE|Fa4e", path.read_text())


def test_origins_survive_learn(path):
    record(path, id=7)
    for run_number, mode in ((2, "learn"), (3, "none")):
        with Tape(path, record=mode) as tape:
            assert session(tape, run_number, id=run_number) == expected(run_number)


def test_origins_survive_recording_the_rest_again(path):
    record(path)
    path.write_text(path.read_text().replace("'null'", "other").replace('"null"', "other").replace(": null", ": other"))
    with recording(path, [expected(2)[1]], record="changed") as server:
        assert session(server, 2) == expected(2)
    assert len(server.provider.calls) == 1
    assert not re.search("FAKE|Fa4e", path.read_text())
    with Tape(path) as tape:
        assert session(tape, 3) == expected(3)


def test_a_secret_that_only_the_reply_labels_is_found_in_the_prompt(path):
    def ask(server, token):
        used = {}
        run(server, MESSAGES, {"use": used.update}, f"Go in with {token} please")
        return used

    with recording(path, [{"tool_use": {"name": "use", "input": {"token": secrets(1)[0]}}}, "Done"]) as server:
        ask(server, secrets(1)[0])
    assert "FAKE" not in path.read_text()
    with Tape(path) as tape:
        assert ask(tape, secrets(2)[0]) == {"token": secrets(2)[0]}


def test_a_mark_that_was_edited_is_not_filled(path):
    record(path)
    path.write_text(path.read_text().replace(f"It is {MARK}", f"Try {MARK} or {MARK}"))
    with Tape(path) as tape:
        assert session(tape, 2)[1] == f"Try {MARK} or {MARK}."


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("names", [["access_token"], ["access_token", "refresh_token"]])
def test_an_older_format_is_filled_only_beyond_doubt(version, names):
    def result(values):
        return " ".join(f"{name}={value}" for name, value in zip(names, values, strict=False))

    body = {
        "model": "claude-sonnet-4-6",
        "max_tokens": 99,
        "messages": [{"role": "user", "content": result([MARK] * 2)}],
    }
    template = '{"content":[{"type":"tool_use","id":"","name":"","input":{}}],"stop_reason":"tool_use"}'
    reply = {
        "tool_use": {"name": "use", "id": "toolu_1", "input": {"proof": MARK, "text": f"Try {MARK}", "password": MARK}},
        "request": {"api": MESSAGES, "body": body},
        "recorded": {"body": template},
    }
    with Tape({"looptape": version, "replies": [reply]}) as tape:
        today = {**body, "messages": [{"role": "user", "content": result(secrets(2))}]}
        served = tape.anthropic.messages.create(**today).content[0].input
    assert served == {"proof": secrets(2)[0] if len(names) == 1 else MARK, "text": f"Try {MARK}", "password": MARK}
