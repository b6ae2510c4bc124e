"""The deep drills from the command and from the marker."""

import json
import shlex
import subprocess
import sys

import pytest

CASSETTE = "replies:\n  - text: The parcel has left the depot.\n"
AGENT = """
import json, os, urllib.request
body = json.dumps({"model": "gpt-4.1", "messages": [{"role": "user", "content": "Where is it?"}]}).encode()
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
reply = json.load(urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"})))
print(reply["choices"][0]["message"]["content"])
"""


@pytest.fixture
def looptape(tmp_path):
    (tmp_path / "plain.yaml").write_text(CASSETTE)
    (tmp_path / "agent.py").write_text(AGENT)

    def run(*words):
        command = [sys.executable, "-m", "looptape", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_a_finding_is_explained_saved_and_rerun(looptape):
    command = ["--", sys.executable, "agent.py"]
    flags = ["--only", "cut-answer", "--only", "rate-limit@first", "--jobs", "2", "--save", "found", "--timeout", "50"]
    drilled = looptape("drill", "plain.yaml", "--deep", *flags, *command)
    assert drilled.returncode == 1
    assert "1. FAILED cut-answer@first: the cut answer 'The parcel has l' was handed on" in drilled.stdout
    assert "2. weak rate-limit@first: it did not retry" in drilled.stdout
    assert "agent.py:5: reply = json.load(" in drilled.stdout
    assert looptape("run", "found/cut-answer@first.yaml", *command).stdout == "The parcel has l\n"

    _, _, *words = shlex.split(drilled.stdout.rpartition("Rerun: ")[2].splitlines()[0])
    assert "--timeout=50.0" in words
    rerun = looptape("drill", "--json", *words)
    entry = json.loads(rerun.stdout)["rate-limit@first"]
    assert (rerun.returncode, entry["passed"], entry["verdict"]) == (0, True, "weak")


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--seed", "1"], "--seed needs --deep"), (["--deep", "--skip", "refusl"], "Did you mean 'refusal'?")],
)
def test_a_wrong_flag_is_named(looptape, flags, message):
    result = looptape("drill", "plain.yaml", *flags, "--", "agent")
    assert result.returncode == 2
    assert message in result.stderr


def test_the_marker_judges_what_a_test_observes(pytester):
    pytester.mkdir("cassettes").joinpath("plain.yaml").write_text(CASSETTE)
    pytester.makepyfile(
        """
        import pytest
        from looptape.loop import run

        @pytest.mark.drills("cut-answer@first", "empty-reply@first", "refusal", deep=True, skip=["refusal"])
        @pytest.mark.cassette("plain.yaml")
        @pytest.mark.parametrize("shown", ["text", "all", "nothing"])
        def test_it(tape, shown):
            result = run(tape.openai, "Where is it?", model="gpt-4.1")
            tape.observe({"text": result.text, "all": (result.text, result.stop_reason), "nothing": ""}[shown])
            assert "depot" in result.text

        @pytest.mark.drills("refusal", "rate-limit", skip=["refusal"])
        @pytest.mark.cassette("plain.yaml")
        def test_released(tape):
            run(tape.openai, "Where is it?", model="gpt-4.1")
        """
    )
    result = pytester.runpytest("-v", "-k", "not plain")
    result.stdout.fnmatch_lines(
        [
            "*text-cut-answer@first] FAILED*",
            "*text-empty-reply@first] XFAIL*",
            "*all-cut-answer@first] PASSED*",
            "*nothing-cut-answer@first] SKIPPED*",
            "*test_released?rate-limit] PASSED*",
            "*was handed on as if it were whole*",
        ]
    )
    result.assert_outcomes(passed=2, failed=1, xfailed=2, skipped=2)
