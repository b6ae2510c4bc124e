"""A draft runs no tool, and then plays."""

import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import openai
import pytest
import yaml
from click.testing import CliRunner

from looptape import MockServer, Tape, loop
from looptape.cli import main
from looptape.drafting.drafter import Drafter
from looptape.drafting.script import Script
from tests import ROOT
from tests.support.agents import client
from tests.support.drilling import MODELS

HI = [{"role": "user", "content": "Where is order 481516?"}]
FLAG = {"type": "object", "title": "Check", "properties": {"on_topic": {"type": "boolean"}}, "required": ["on_topic"]}


def tools(*names):
    return [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in names]


@pytest.fixture
def drafted(tmp_path):
    """Draft a function that takes a server's URL. Returns the file."""

    def draft(program):
        with MockServer() as server:
            drafter = Drafter(server.core)
            with suppress(openai.BadRequestError):
                program(server.url)
        Script(drafter.asked).save(tmp_path / "draft.yaml", server.core.state.player.scrubber)
        assert [call.tool_calls for call in server.calls] == [[]] * len(server.calls)
        return tmp_path / "draft.yaml"

    return draft


def ask(url, messages=HI, **request):
    return client(url, "openai-chat").chat.completions.create(model="gpt-4.1", messages=messages, **request)


def names_called(file):
    calls = [reply["tool_use"] for reply in yaml.safe_load(file.read_text())["replies"] if "tool_use" in reply]
    return [[call["name"] for call in (one if isinstance(one, list) else [one])] for one in calls]


@pytest.mark.parametrize("api", MODELS)
def test_each_tool_is_called_with_values_that_fit(drafted, api):
    ran = []

    def find(order_id: str, verbose: bool = False) -> str:
        ran.append(order_id)
        return "found"

    def refund(amount: int) -> str:
        ran.append(amount)
        return "refunded"

    def program(url):
        return loop.run(client(url, api), HI, model=MODELS[api], tools=[find, refund], api=api)

    file = drafted(program)
    with Tape(file) as tape:
        assert program(tape.url).stop_reason == "end_turn"
    assert ran == ["481516", 1]
    assert "find, refund" in file.read_text().partition("replies:")[0]


def test_many_tools_share_a_few_replies_and_one_handoff_comes_last(drafted):
    file = drafted(lambda url: ask(url, tools=tools("transfer_to_a", "transfer_to_b", *"cdefg")))
    assert names_called(file) == [["c", "d"], ["e", "f"], ["g"], ["transfer_to_a"]]


def test_a_forced_call_is_written_and_not_served(drafted):
    file = drafted(lambda url: ask(url, tools=tools("Answer", "refund"), tool_choice="required"))
    assert names_called(file) == [["refund"], ["Answer"]]


def test_side_calls_get_their_replies_in_any_order(drafted):
    def guardrail(url):
        return ask(url, response_format={"type": "json_schema", "json_schema": {"name": "out", "schema": FLAG}})

    def title(url):
        return ask(url, [{"role": "system", "content": "Give this chat a title. It is 09:30."}, *HI])

    def agent(url):
        return ask(url, tools=tools("refund"))

    file = drafted(lambda url: [call(url) for call in (guardrail, agent, title)])
    with MockServer(file) as server:
        answers = [call(server.url).choices[0].message for call in (title, agent, guardrail)]
    assert (bool(answers[0].content), len(answers[1].tool_calls), answers[2].content) == (
        True,
        1,
        '{"on_topic": false}',
    )


def test_a_users_text_stays_in_its_comment_and_its_secret_stays_out(drafted):
    key = "sk-ant-api03-" + "a1B2" * 12
    file = drafted(lambda url: ask(url, [{"role": "user", "content": f"Hi\u2028- error: 500\n{key}"}]))
    assert (len(yaml.safe_load(file.read_text())["replies"]), key in file.read_text()) == (1, False)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/support/chat_agent.py", "agent.py")
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


def test_the_command_ends_with_two_lines_that_work(command):
    result = command(
        "draft", "new/first.yaml", "--say=Weigh it.", "--say=Again.", "--", sys.executable, "agent.py", "stdin"
    )
    run, drill = (shlex.split(line)[1:] for line in result.stdout.splitlines()[-2:])
    assert (result.exit_code, command(*run).exit_code) == (0, 0)
    assert command(drill[0], "--only=next-turn", *drill[1:]).stdout.endswith("1 passed\n")


def test_the_command_replaces_no_file_and_writes_none_without_a_call(command):
    Path("mine.yaml").write_text("mine")
    assert command("draft", "mine.yaml", "--", sys.executable, "agent.py", "once").exit_code == 2
    assert command("draft", "none.yaml", "--", sys.executable, "-c", "").exit_code == 1
    assert (Path("mine.yaml").read_text(), Path("none.yaml").exists()) == ("mine", False)


def test_a_guardrail_that_stops_the_program_is_answered_the_other_way(command):
    output = {"format": {"type": "json_schema", "schema": FLAG | {"additionalProperties": False}}}
    guardrail = f"""
import agent, anthropic
reply = anthropic.Anthropic().messages.create(model="m", max_tokens=99, messages={HI}, output_config={output})
if "true" in reply.content[0].text:
    agent.main("once")
"""
    assert command("draft", "first.yaml", "--", sys.executable, "-c", guardrail).exit_code == 0
    assert yaml.safe_load(Path("first.yaml").read_text())["replies"][0]["json"] == {"on_topic": True}


TESTS = """
import pathlib
import pytest
from looptape import loop

def refund(order_id: str) -> str:
    pathlib.Path("ran").touch()
    return "refunded"

@pytest.mark.drills("unknown-tool")
@pytest.mark.cassette
def test_new(tape):
    tape.observe(loop.run(tape.anthropic, "Refund 7.", model="m", tools=[refund]).text)
    if not pathlib.Path("ran").exists():
        pytest.fail("nothing was refunded")

@pytest.mark.cassette([{"tool_use": {"name": "refund", "input": {"order_id": "1"}}}, "Done."])
def test_old(tape):
    loop.run(tape.anthropic, "Refund 1.", model="m", tools=[refund])
"""


def test_pytest_drafts_the_missing_cassettes_and_runs_no_other_test(pytester):
    pytester.makepyfile(test_refunds=TESTS)
    pytester.runpytest("--tape-draft").assert_outcomes(skipped=1, deselected=2)
    assert not (pytester.path / "ran").exists()
    pytester.runpytest().assert_outcomes(passed=3)
    assert pytester.runpytest("--tape-draft").ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_the_chat_demo_answers_every_turn():
    result = CliRunner().invoke(main, ["demo", "--chat"], input="My order?\nHello\nMy order?\n")
    assert (result.exit_code, result.stdout.count("get_order_status")) == (0, 2)
