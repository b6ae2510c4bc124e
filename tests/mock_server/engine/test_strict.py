"""`strict`: every warning is an error, and what the provider may refuse is refused."""

import openai
import pytest

from looptape import MockServer, Tape
from tests.support.upstream import recording
from tests.support.wire import APIS, CALL, CHAT, LOOP, MESSAGES, Raw, Talk, body_for


def found(server):
    return [(problem.rule, problem.severity, problem.call) for problem in server.problems]


def test_a_warning_rule_refuses_each_time_in_the_providers_words():
    with MockServer(["Hi"]) as lenient:
        Talk(CHAT, lenient.url).send(tools=[])
    with MockServer(["Hi"], strict=True) as server:
        for _ in range(2):
            with pytest.raises(openai.BadRequestError) as refusal:
                Talk(CHAT, server.url).send(tools=[])
            assert refusal.value.body["message"] == lenient.problems[0].message
        Talk(CHAT, server.url).send()
    assert found(lenient) == [("chat-tools-empty", "warning", 1)]
    assert found(server) == [("chat-tools-empty", "error", 1), ("chat-tools-empty", "error", 2)]


@pytest.mark.parametrize("api", APIS)
def test_a_missing_key_gets_its_own_status(api):
    with MockServer(["Hi"], strict=True) as server:
        assert Raw(server.url, api, body_for(api), headers={"authorization": None}).status == 401


def test_a_certain_refusal_comes_before_a_doubtful_one():
    with MockServer(strict=True) as server:
        answer = Raw(server.url, MESSAGES, body_for(MESSAGES, messages=[]), headers={"authorization": None})
    assert answer.status == 400


@pytest.mark.parametrize("api", APIS)
def test_a_sound_loop_passes(api):
    with Tape(LOOP, strict=True) as tape:
        assert Talk(api, tape.url).loop() == LOOP[-1]


def test_one_of_looptapes_own_warnings_fails_the_tape_and_is_still_answered():
    replies = [{"tool_use": {**CALL, "name": "other"}}]
    with pytest.raises(AssertionError, match="tool-not-offered"), Tape(replies, strict=True) as tape:
        Talk(MESSAGES, tape.url).send()
    assert tape.calls[0].status == 200


def test_disable_answers_and_allow_refuses():
    with Tape(["Hi"], strict=True, disable="chat-tools-empty") as tape:
        assert Raw(tape.url, CHAT, body_for(CHAT, tools=[])).status == 200
    with Tape(["Hi"], strict=True) as tape:
        tape.allow("chat-tools-empty")
        assert Raw(tape.url, CHAT, body_for(CHAT, tools=[])).status == 400


def test_the_providers_200_outranks_it(tmp_path):
    file = tmp_path / "tape.yaml"
    with recording(file, ["Hi"], strict=True) as recorder:
        Talk(CHAT, recorder.url).send(tools=[])
    with MockServer(file, strict=True) as server:
        Talk(CHAT, server.url).send(tools=[])
    assert (found(recorder), found(server)) == ([], [])
    assert "despite" not in file.read_text()


def test_what_the_provider_never_saw_is_refused(tmp_path):
    file = tmp_path / "tape.yaml"
    with recording(file, ["Hi"]) as recorder:
        Talk(CHAT, recorder.url).send()
    with MockServer(file, strict=True, ignore=[{"path": "tools"}]) as server:
        assert Raw(server.url, CHAT, body_for(CHAT, tools=[])).status == 400
    assert found(server)[0] == ("chat-tools-empty", "error", 1)


def test_it_outlasts_a_reset():
    with MockServer(["Hi"], strict=True) as server:
        Raw(server.url, "/_looptape/reset", {})
        assert Raw(server.url, CHAT, body_for(CHAT, tools=[])).status == 400


def test_a_word_is_no_boolean():
    with pytest.raises(ValueError, match="True or False, not 'false'"):
        MockServer(strict="false")
