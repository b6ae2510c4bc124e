"""`Tape` without the plugin: clients, environment, and what leaving `with` does."""

import asyncio
import os
import subprocess
import sys

import anthropic
import openai
import pytest

from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape import LooptapeWarning, Tape
from looptape.intercept.environment import variables

HI = [{"role": "user", "content": "Hi"}]
ASK = {"model": "m", "max_tokens": 50, "messages": HI}


def test_clients_are_real_and_are_closed_with_the_tape():
    with Tape(["one", "two", "three", "four", "five"]) as tape:
        assert tape.anthropic is tape.anthropic
        assert tape.anthropic.messages.create(**ASK).content[0].text == "one"
        assert tape.openai.responses.create(model="m", input="Hi").output_text == "two"
        assert asyncio.run(tape.async_openai.responses.create(model="m", input="Hi")).output_text == "three"
        for text in ("four", "five"):  # each on an event loop of its own
            assert asyncio.run(tape.async_anthropic.messages.create(**ASK)).content[0].text == text
        tape.assert_call_count(5)
    assert tape.anthropic.timeout == anthropic.DEFAULT_TIMEOUT
    assert tape.openai.max_retries == openai.DEFAULT_MAX_RETRIES
    assert all(client.is_closed() for client in (tape.anthropic, tape.openai, tape.async_anthropic, tape.async_openai))


def test_a_tape_can_end_inside_a_running_loop():
    async def main():
        with Tape(["Hello"]) as tape:
            await tape.async_anthropic.messages.create(**ASK)
        return tape.async_anthropic

    assert asyncio.run(main()).is_closed()


def test_no_client_before_the_start():
    with pytest.raises(RuntimeError, match="before it starts"):
        _ = Tape().anthropic


def test_the_environment_points_at_the_tape_and_is_restored(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "mine")
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    before = dict(os.environ)
    with Tape(["Hello"]) as tape, anthropic.Anthropic() as client:
        client.messages.create(**ASK)
        assert "ANTHROPIC_AUTH_TOKEN" not in os.environ
        code = "import os; print(os.environ['OPENAI_API_BASE'], os.environ['OPENAI_API_KEY'])"
        printed = subprocess.check_output([sys.executable, "-c", code], text=True)
        assert printed.split() == [f"{tape.url}/v1", PLACEHOLDER_KEY]
    assert dict(os.environ) == before


def test_claude_code_is_told_to_make_no_side_calls(monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", raising=False)
    with Tape():
        assert os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] == "1"


def test_tapes_may_end_in_any_order():
    before = dict(os.environ)
    first, second = Tape().start(), Tape().start()
    first.stop()
    assert os.environ["ANTHROPIC_BASE_URL"] == second.url
    second.stop()
    assert dict(os.environ) == before


def test_the_module_level_openai_client_follows_each_tape():
    for text in ("one", "two"):
        with Tape([text]):
            assert openai.responses.create(model="m", input="Hi").output_text == text


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [("", "", "127.0.0.1"), ("a.test", "b.test, 127.0.0.1", "a.test,b.test,127.0.0.1"), ("", "*", "*")],
)
def test_no_proxy_is_extended_in_both_spellings(monkeypatch, lower, upper, expected):
    monkeypatch.setenv("no_proxy", lower)
    monkeypatch.setenv("NO_PROXY", upper)
    values = variables("http://127.0.0.1:1234")
    assert values["no_proxy"] == values["NO_PROXY"] == expected
    assert not any(name.startswith("AZURE") for name in values)


def test_a_swallowed_error_is_raised_on_exit():
    with pytest.raises(AssertionError, match=r"call 2 found no reply \(no-reply-left\)"), Tape(["Hello"]) as tape:
        tape.anthropic.messages.create(**ASK)
        with pytest.raises(anthropic.BadRequestError):
            tape.anthropic.messages.create(**ASK)
    assert "ANTHROPIC_BASE_URL" not in os.environ


def test_the_report_replaces_the_sdks_exception_and_names_the_line():
    with pytest.raises(AssertionError) as caught, Tape() as tape:
        tape.anthropic.messages.create(**ASK)
    raised, line = str(caught.value).splitlines()[-2:]
    assert raised == "The code raised BadRequestError"
    assert "test_tape.py:" in line and line.endswith(": tape.anthropic.messages.create(**ASK)")
    assert caught.value.__suppress_context__


def test_unused_replies_fail_but_do_not_hide_an_exception():
    with pytest.raises(AssertionError, match="1 reply not used up"), Tape(["Hello"]):
        pass
    with pytest.raises(KeyError), Tape(["Hello"]):
        raise KeyError("mine")


def test_allow_passes_the_test_and_still_refuses_the_client():
    with Tape() as tape:
        tape.allow("no-cassette")
        with pytest.raises(anthropic.BadRequestError):
            tape.anthropic.messages.create(**ASK)
        with pytest.raises(ValueError, match="Did you mean 'unused-replies'"):
            tape.allow("unused-reply")
    assert [problem.rule for problem in tape.problems] == ["no-cassette"]


def test_warnings_are_given_on_exit():
    cassette = [{"tool_use": {"name": "look", "input": {}}}]
    with pytest.warns(LooptapeWarning, match="tool-input-invalid in call 1") as caught, Tape(cassette) as tape:
        tape.anthropic.messages.create(
            **ASK, tools=[{"name": "look", "input_schema": {"type": "object", "required": ["id"]}}]
        )
    assert caught[0].filename == __file__


def test_an_allowed_refusal_excuses_the_replies_that_it_leaves():
    with Tape(["never reached"]) as tape:
        tape.allow("chat-messages-empty")
        with pytest.raises(Exception, match="empty array"):
            tape.openai.chat.completions.create(model="m", messages=[])
    assert [problem.rule for problem in tape.problems] == ["chat-messages-empty", "unused-replies"]


def test_a_client_that_is_first_asked_for_after_the_end_is_closed():
    with Tape() as tape:
        pass
    assert tape.anthropic.is_closed() and tape.async_openai.is_closed()
