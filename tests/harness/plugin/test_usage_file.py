import json

import pytest

TESTS = """
import pytest

REPLY = {"text": "a", "usage": {"input_tokens": 10_000, "output_tokens": 1000}}

@pytest.mark.parametrize("model", ["mine", "claude-sonnet-4-5"])
@pytest.mark.cassette([REPLY, REPLY])
def test_asks(tape, model):
    for _ in range(2):
        tape.anthropic.messages.create(model=model, max_tokens=2000, messages=[{"role": "user", "content": "Hi"}])

@pytest.mark.parametrize("key", ["sk-ant-" + letter * 30 for letter in "xy"])
def test_key(tape, key):
    pass

def test_no_tape():
    pass
"""


def test_each_test_is_listed_and_xdist_writes_the_same_file(pytester):
    pytester.makepyfile(test_it=TESTS)
    result = pytester.runpytest_subprocess("--tape-usage=out/one.json")
    result.stdout.fnmatch_lines(["looptape usage: out/one.json (4 tests, cost not known)"])
    text = (pytester.path / "out/one.json").read_text()
    counts = {"calls": 2, "input_tokens": 20_000, "output_tokens": 2000, "cache_hit_rate": 0}
    assert list(json.loads(text)["tests"].items())[:2] == [
        ("test_it.py::test_asks[claude-sonnet-4-5]", {**counts, "cost": 0.09}),
        ("test_it.py::test_asks[mine]", {**counts, "cost": None}),
    ]
    assert "x" * 30 not in text

    pytester.runpytest_subprocess("--tape-usage=two.json", "-n2").assert_outcomes(passed=5)
    assert (pytester.path / "two.json").read_text() == text


def test_a_test_file_is_never_overwritten(pytester):
    file = pytester.makepyfile(TESTS)
    assert pytester.runpytest("--tape-usage", file.name).ret == pytest.ExitCode.USAGE_ERROR
    assert file.read_text().strip() == TESTS.strip()
