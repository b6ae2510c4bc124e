"""`@pytest.mark.drills`, in nested pytest runs."""

import json

import pytest

from looptape import MockServer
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
    text = run(pytester, source(body), "-rs", "-W", "error::looptape.LooptapeWarning", passed=12, skipped=2)
    assert "cut-stream: the agent does not stream" in text
    assert "passed by raising" not in text


def test_a_failure_says_what_happened_and_the_fix(pytester):
    drills = "'unknown-tool', 'refusal', 'endless-calls'"
    text = run(pytester, source("tutorial(tape.url)", drills), passed=2, failed=2)
    assert "drill unknown-tool failed: after 1 call, the agent raised KeyError: 'no_such_tool'" in text
    assert "Fix: Answer a call to an unknown tool" in text
    assert "drill refusal failed: call 2 was refused" in text


def test_an_assertion_of_the_test_is_not_blamed_on_the_loop_alone(pytester):
    text = run(pytester, source("assert reference(tape.url).steps == 2", "'unknown-tool'"), passed=1, failed=1)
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
    code = source("reference(tape.url); assert looptape_drill in request.node.name", "'rate-limit'")
    run(pytester, code.replace("request):", "request, looptape_drill):"), passed=2)


def test_pytest_fail_counts_where_the_agent_may_end_in_any_way(pytester):
    body = "reference(tape.url); 'refusal' in request.node.name and pytest.fail('a tool ran')"
    assert "a tool ran" in run(pytester, source(body, "'refusal'"), passed=1, failed=1)


def test_mistakes(pytester):
    assert "Did you mean 'refusal'?" in run(pytester, source("pass", "'refusel'"), errors=1)
    text = run(pytester, "@pytest.mark.drills('refusal')\ndef test_a(): pass", failed=1, skipped=1)
    assert "drills need a cassette" in text


@pytest.mark.parametrize("flags", [(), ("-n", "1")])
def test_an_exception_that_passes_is_shown(pytester, flags):
    text = run(pytester, source("tutorial(tape.url, steps=3)", "'endless-calls'"), *flags, passed=2)
    assert "test_a[endless-calls]: stopped after 3 calls: it raised RuntimeError: too many steps" in text


def test_a_side_call_keeps_its_reply(pytester):
    title = "tape.anthropic.messages.create(model='m', max_tokens=9, system='Title', messages=[ASK]).content[0].text"
    body = f"reference(tape.url); {title} == 'A title' or pytest.fail('another reply')"
    code = source(body, "'endless-calls', 'refusal'", repr([*ORDER, "A title"]))
    run(pytester, f"from tests.support.agents import ASK\n{code}", passed=3)
