"""`@pytest.mark.drills`, in nested pytest runs."""

import json
import re

import pytest

from looptape import MockServer
from tests import ROOT
from tests.support.agents import ORDER
from tests.support.project import put, run

HEAD = "from tests.support.agents import reference, tutorial\n"


@pytest.fixture(autouse=True)
def _cassettes(pytester):
    put(pytester, json.dumps(ORDER), "order.yaml")


def source(body, drills="", cassette="'order.yaml'", more=""):
    marks = f"{more}\n@pytest.mark.drills({drills})\n@pytest.mark.cassette({cassette})"
    return f"{HEAD}{marks}\ndef test_a(tape, request):\n    {body}\n"


def test_what_describes_the_plain_script_is_waived(pytester):
    body = """assert "shipped" in reference(tape.url).text
    tape.assert_call_count(2); tape.assert_tool_ids(); tape.assert_replay_order()
    tape.assert_tool_order(["get_order_status"]); tape.assert_token_budget(input_tokens=1300)"""
    text = run(pytester, source(body), "-rs", "-W", "error::looptape.LooptapeWarning", passed=11, skipped=4)
    assert "the agent does not stream" in text


def test_a_failure_says_what_happened_and_the_fix(pytester):
    drills = "'unknown-tool', 'refusal', 'endless-calls'"
    text = run(pytester, source("tutorial(tape.url)", drills), passed=2, failed=2)
    assert re.search(r"drill unknown-tool@first failed: \S+agents.py:\d+: it crashed with KeyError", text)
    assert "Fix: Answer a call that cannot be run" in text
    assert "the provider would refuse call 2" in text


def test_an_assertion_of_the_test_is_not_blamed_on_the_loop_alone(pytester):
    text = run(
        pytester,
        source("assert len(reference(tape.url).messages[1]['content']) == 1", "'parallel-calls'"),
        "-rx",
        passed=1,
        xfailed=1,
    )
    assert 'put it under `if looptape_drill == "plain"`' in text


def test_drills_are_skipped_where_plain_failed(pytester):
    more = "@pytest.mark.parametrize('n', [2, 3])"
    body = "reference(tape.url); tape.assert_call_count(request.getfixturevalue('n'))"
    code = source(body, "'refusal'", more=more).replace("request):", "request, n):")
    assert "the plain cassette fails" in run(pytester, code, "-rs", passed=2, failed=1, skipped=1)


def test_without_the_plain_run_a_drill_is_skipped_afterwards(pytester):
    run(pytester, source("reference(tape.url, 'openai-responses')"), "-k", "pause", skipped=1)


def test_only_plain_records_and_all_share_its_file(pytester):
    with MockServer(ORDER) as upstream:
        flags = ["--tape-record=all", f"--tape-upstream={upstream.url}"]
        run(pytester, source("reference(tape.url)", "'unknown-tool', 'rate-limit'", ""), *flags, passed=3)
    assert len(upstream.calls) == 2
    assert [file.name for file in (pytester.path / "cassettes/test_it").iterdir()] == ["test_a.yaml"]


def test_a_test_may_ask_which_drill_it_is_in(pytester):
    code = source("reference(tape.url); assert (looptape_drill == 'plain') == (len(tape.calls) == 2)", "'rate-limit'")
    run(pytester, code.replace("request):", "request, looptape_drill):"), passed=2)


def test_pytest_fail_counts_where_the_agent_may_end_in_any_way(pytester):
    body = "reference(tape.url).stop_reason == 'refusal' and pytest.fail('a tool ran')"
    assert "a tool ran" in run(pytester, source(body, "'refusal'"), passed=1, failed=1)


def test_mistakes(pytester):
    assert "Did you mean 'refusal'?" in run(pytester, source("pass", "'refusel'"), errors=1)
    text = run(pytester, "@pytest.mark.drills('refusal')\ndef test_a(): pass", failed=2)
    assert "drills need a cassette" in text


def test_what_a_test_observes_is_judged(pytester):
    more = "@pytest.mark.parametrize('shown', ['text', 'all', 'nothing'])"
    body = """result = reference(tape.url)
    tape.observe({"text": result.text, "all": (result.text, result.stop_reason), "nothing": ""}[shown])
    assert "shipped" in result.text"""
    code = source(body, "'cut-answer@first'", more=more).replace("request):", "shown):")
    text = run(pytester, code, "-v", "-k", "cut", "--junit-xml=junit.xml", passed=1, failed=1, skipped=1)
    assert "[text-cut-answer@first] FAILED" in text and "[nothing-cut-answer@first] SKIPPED" in text
    assert 'value="failed cut-answer: cut reply"' in (pytester.path / "junit.xml").read_text()


@pytest.mark.parametrize("flags", [(), ("-n", "1")])
def test_a_baseline_holds_known_findings(pytester, flags):
    pytester.makeconftest(f"import sys; sys.path.append({str(ROOT)!r})")
    code = source("tutorial(tape.url)", "'unknown-tool', 'rate-limit'")
    flags = (*flags, "-o", "looptape_baseline=known.yaml")
    run(pytester, code, *flags, "--tape-update-baseline", passed=2, xfailed=1)
    run(pytester, code, *flags, passed=2, xfailed=1)
    assert "no longer occurs" in run(pytester, code.replace("tutorial(", "reference("), *flags, passed=3)


def test_weak_can_fail(pytester):
    run(pytester, source("tutorial(tape.url)", "'token-budget'"), passed=1, xfailed=1)
    run(pytester, source("tutorial(tape.url)", "'token-budget', fail_on='weak'"), passed=1, failed=1)


CHAT = """
import asyncio
from looptape import loop

def look_up(order_id: str) -> str:
    return "shipped"

async def get_order_status(order_id: str) -> str:
    return look_up(order_id)

@pytest.mark.drills("next-turn", "interrupt-in-reply@later", "tool-raises@first", tools={"get_order_status": look_up})
@pytest.mark.cassette("order.yaml")
@pytest.mark.parametrize("kept", [None, -1])
def test_a(tape, kept):
    history = []

    async def send(text):
        messages = [*history, {"role": "user", "content": text}]
        result = await loop.arun(tape.async_anthropic, messages, model="m", tools=[get_order_status])
        history[:] = result.messages[:kept]
        return result.text

    [answer] = asyncio.run(tape.async_chat(send, "Where is it?"))
    assert "shipped" in answer
"""


def test_a_chat_gets_more_turns(pytester):
    assert "[-1-next-turn] FAILED" in run(pytester, CHAT, "-v", passed=7, failed=1)


def test_a_side_call_keeps_its_reply(pytester):
    title = "tape.anthropic.messages.create(model='m', max_tokens=9, system='Title', messages=[ASK]).content[0].text"
    body = f"reference(tape.url); {title} == 'A title' or pytest.fail('another reply')"
    code = source(body, "'endless-calls', 'refusal'", repr([*ORDER, "A title"]))
    run(pytester, f"from tests.support.agents import ASK\n{code}", passed=3)
