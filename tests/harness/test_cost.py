import re

import anthropic
import pytest
from click.testing import CliRunner

from looptape import MockServer, Tape
from looptape.cli import main
from tests.support.upstream import recording

REPLY = {"text": "a", "usage": {"input_tokens": 10_000, "output_tokens": 1000}}
HELLO = [{"role": "user", "content": "Hi"}]
MINE = {"mine": {"input": 1, "output": 10}}


def ask(tape, model="claude-sonnet-4-5", **more):
    client = tape.anthropic.with_options(max_retries=0)
    return client.messages.create(model=model, max_tokens=2000, messages=HELLO, **more)


def test_calls_add_up_on_every_api():
    with Tape([REPLY] * 3) as tape:
        assert tape.cost == 0
        ask(tape)
        list(tape.openai.chat.completions.create(model="gpt-4o", messages=HELLO, stream=True))
        tape.openai.responses.create(model="gpt-4.1", input="Hi")
        assert [call.cost for call in tape.calls] == [0.045, 0.035, 0.028]
        assert tape.cost == 0.108
        tape.assert_cost(at_most=0.108)
        with pytest.raises(AssertionError, match=r"3 calls cost \$0.1080; the costliest is call 1, at \$0.0450"):
            tape.assert_cost(at_most=0.1)


def test_a_background_call_costs_what_its_result_does():
    with Tape([REPLY]) as tape:
        tape.openai.responses.create(model="gpt-4.1", input="Hi", background=True)
        assert tape.cost == 0.028


def test_refused_and_failed_calls_cost_nothing():
    with Tape([{"error": 529}]) as tape:
        with pytest.raises(anthropic.APIStatusError):
            ask(tape, "mine")
        with pytest.raises(anthropic.BadRequestError):
            tape.anthropic.messages.create(model="mine", max_tokens=1, messages=[])
        tape.allow(*(problem.rule for problem in tape.problems))
        assert [call.cost for call in tape.calls] == [0, 0]


def test_an_unknown_price_fails_and_names_the_model():
    with Tape([REPLY] * 2) as tape:
        ask(tape)
        ask(tape, "mine")
        assert tape.cost is None
        with pytest.raises(AssertionError, match=r"'mine' has no known price.*prices="):
            tape.assert_cost(at_most=100)


def test_a_response_without_tokens_is_not_free():
    with Tape([{"text": "a", "usage": {"input_tokens": 0, "output_tokens": 0}}]) as tape:
        ask(tape)
        with pytest.raises(AssertionError, match="call 1 reports no tokens"):
            tape.assert_cost(at_most=100)


def test_a_write_for_an_hour_is_read_from_the_response():
    with Tape(
        [{"text": "a", "usage": {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 1000}}]
    ) as tape:
        ask(tape)
        assert tape.cost == 0.00375
        tape.calls[0].response["usage"]["cache_creation"]["ephemeral_1h_input_tokens"] = 1000
        assert tape.cost == 0.006


def test_given_prices():
    with Tape([REPLY], prices=MINE) as tape:
        ask(tape, "mine")
        assert tape.cost == 0.02
    with pytest.raises(ValueError, match="`prices` maps"):
        MockServer(prices=["mine"])


def test_the_markers_prices_are_merged_with_the_settings(pytester):
    pytester.makeini("""
        [pytest]
        looptape_prices =
            a.b-v1:0: {input: 1, output: 0}
            other: {input: 2, output: 0}
    """)
    pytester.makepyfile(f"""
        import pytest

        @pytest.mark.cassette([{REPLY}] * 2, prices={{"other": {{"input": 3, "output": 0}}}})
        def test_it(tape):
            for model in ("a.b-v1:0", "other"):
                tape.anthropic.messages.create(model=model, max_tokens=2000, messages={HELLO})
            assert [call.cost for call in tape.calls] == [0.01, 0.03]
    """)
    pytester.runpytest().assert_outcomes(passed=1)


@pytest.mark.parametrize("line", ["mine", "mine: {input: 1}", "mine: {input: [}"])
def test_a_bad_setting_stops_the_run(pytester, line):
    pytester.makeini(f"[pytest]\nlooptape_prices = {line}")
    result = pytester.runpytest()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*looptape_prices: *mine*"])


def test_show_gives_each_recorded_calls_cost(tmp_path):
    with recording(tmp_path / "c.yaml", [REPLY] * 2) as server:
        with anthropic.Anthropic(base_url=server.url, api_key="k") as client:
            for _ in range(2):
                client.messages.create(model="claude-sonnet-4-5", max_tokens=2000, messages=HELLO)
    shown = CliRunner().invoke(main, ["show", str(tmp_path / "c.yaml")]).output
    assert re.findall(r"cost +(\S+)", shown) == ["$0.0450", "$0.0450", "$0.0900"]
