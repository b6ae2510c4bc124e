"""What `learn` and `accept` say, in plain code, under pytest and on the command."""

import sys

import pytest
import yaml

from _looptape_server.recording.summary import summarize
from looptape import MockServer, Tape
from tests.support.cli import looptape
from tests.support.project import ask, put, run
from tests.support.wire import CHAT, LOOP, Raw, Talk

THEN, NOW, REWORDED = "Close ticket T-48151623.", "Close ticket T-90210777.", "Open ticket T-48151623."
CHANGE = "  [-Close-]{+Open+} ticket T-48151623."
TESTS = """
    @pytest.mark.cassette("a.yaml")
    def test_a(): ask({0!r})
    @pytest.mark.cassette("b.yaml")
    def test_b(): ask({0!r})
    @pytest.mark.cassette("failed.yaml")
    def test_fails(): ask({0!r}); assert False
    @pytest.mark.cassette("script.yaml")
    def test_script(): ask({0!r})
"""


@pytest.fixture
def file(tmp_path):
    file = tmp_path / "ticket.yaml"
    with MockServer(["Done"]) as upstream, MockServer(file, record="all", upstream=upstream.url) as server:
        ask(server, THEN)
    return file


@pytest.mark.parametrize("server_type", [Tape, MockServer])
def test_plain_code_prints_what_it_learned(file, capsys, server_type):
    with server_type(file, record="learn") as server:
        ask(server, NOW)
    _copy, _, heading, pattern = capsys.readouterr().err.splitlines()
    assert heading == f"learned 1 pattern, in {file}"
    assert [yaml.safe_load(pattern)] == yaml.safe_load(file.read_text())["vary"]["patterns"]
    with server_type(file, record="learn") as server:
        ask(server, NOW)
    assert capsys.readouterr().err.splitlines()[1:] == ["nothing to learn, in 1 cassette"]


def test_plain_code_prints_what_it_accepted(file, capsys):
    with Tape(file, record="accept") as tape:
        ask(tape, REWORDED)
    heading = f"looptape: accepted changes in {file}"
    assert capsys.readouterr().err.splitlines()[1:] == [heading, "user: 1 change, in 1 cassette", CHANGE]


def test_a_failed_learn_claims_nothing(file, capsys):
    with MockServer(file, record="learn") as server:
        Raw(server.url, CHAT, {"model": "m", "messages": [{"role": "user", "content": "Other"}]})
    assert capsys.readouterr().err == ""


def test_learn_leaves_a_script_alone(tmp_path):
    file = tmp_path / "script.yaml"
    file.write_text(yaml.safe_dump(LOOP))
    with Tape(file, record="learn") as tape:
        Talk(CHAT, tape.url).loop("Wall time: 0.5 seconds")
    assert file.read_text() == yaml.safe_dump(LOOP)


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_pytest_prints_each_summary_once(pytester, file, workers):
    old = file.read_text()
    *_, failed = put(pytester, old, "a.yaml", "b.yaml", "failed.yaml")
    [script] = put(pytester, "- Hi\n", "script.yaml")
    output = run(pytester, TESTS.format(NOW), "--tape-learn", "-rA", *workers, passed=3, failed=1)
    assert (output.count("learned 1 pattern, in cassettes"), output.count("learned 1")) == (2, 2)

    put(pytester, old, "a.yaml", "b.yaml")
    output = run(pytester, TESTS.format(REWORDED), "--tape-accept", "-rA", *workers, passed=3, failed=1)
    assert f"\nuser: 1 change, in 2 cassettes\n{CHANGE}\n" in output and output.count("1 change") == 1
    assert (failed.read_text(), script.read_text()) == (old, "- Hi\n")


def test_the_marker_learns(pytester, file):
    put(pytester, file.read_text(), "a.yaml")
    source = f"@pytest.mark.cassette('a.yaml', record='learn')\ndef test_a(): ask({NOW!r})"
    assert "learned 1 pattern" in run(pytester, source, passed=1)
    assert "nothing to learn, in 1 cassette" in run(pytester, source, passed=1)


@pytest.mark.parametrize("other", ["--tape-accept", "--tape-record=all"])
def test_learn_goes_with_no_other_mode(pytester, other):
    assert "--tape-learn is a run of its own" in run(pytester, "", "--tape-learn", other)


def test_the_command_prints_each_summary_once(file):
    def stderr_of(mode, text):
        body = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": text}]}
        code = f"import anthropic; anthropic.Anthropic().messages.create(**{body})"
        result = looptape("run", file, "--record", mode, "--", sys.executable, "-c", code)
        assert result.exit_code == 0
        _copy, cost, *summaries = result.stderr.splitlines()
        assert cost.startswith("looptape: 1 call, ")
        return summaries

    saved = f"Saved 1 call to {file}."
    assert stderr_of("learn", NOW)[:-1] == [saved, f"learned 1 pattern, in {file}"]
    assert stderr_of("accept", REWORDED) == [saved, "user: 1 change, in 1 cassette", CHANGE]


def test_a_change_that_not_all_cassettes_have_says_where_it_is():
    changes = {"a": ["all", "some", "one"], "b": ["all", "some"], "c": ["all"]}
    updates = [
        {"cassette": name, "mode": "accept", "changes": [("system", one) for one in found], "patterns": []}
        for name, found in changes.items()
    ]
    assert summarize(updates) == [
        "system: 3 changes, in 3 cassettes",
        "  all",
        "  some (in 2 cassettes)",
        "  one (in a)",
    ]
