"""`looptape drill` as a gate: its screen, its exit status, the baseline and saved findings."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from looptape.drills.faults.catalog import QUICK_SUITE

LAX = "ignores the stop reason"


def test_json_has_every_case_with_its_findings(drill):
    result = drill("--json", holes="no retry,lets errors out")
    cases = json.loads(result.stdout)
    assert (result.exit_code, list(cases)) == (1, list(QUICK_SUITE))
    assert {name: case["findings"] for name, case in cases.items() if not case["passed"]} == {
        "unknown-tool": [{"check": "crash", "subject": "KeyError in result_of"}],
        "bad-arguments": [{"check": "crash", "subject": "TypeError in result_of"}],
        "rate-limit": [{"check": "not-retried", "subject": "failed request"}],
        "overloaded": [{"check": "not-retried", "subject": "failed request"}],
    }
    assert cases["cut-stream"]["reason"] == "skipped: the agent does not stream"
    assert "real tools will run" in result.stderr


def test_cases_with_one_cause_are_one_finding_whose_line_reruns_it(drill):
    result = drill("--only=rate-limit", "--only=overloaded", "--only=refusal", "--timeout=50", holes="no retry")
    warning, harm, _fix, see, counts = result.stdout.splitlines()
    assert "real tools will run" in warning
    assert harm.startswith("FAILED agent.py:") and harm.endswith("(rate-limit@first and 1 other case)")
    assert counts == "1 passed, 2 failed"
    words = shlex.split(see.partition("See: ")[2])
    assert "--timeout=50.0" in words
    rerun = drill(*words[3 : words.index("--")], holes="no retry")
    assert rerun.exit_code == 1 and "stderr: GaveUp" in rerun.stdout


def test_a_case_has_one_verdict_in_both_suites_and_with_several_jobs(drill):
    quick = json.loads(drill("--json", "--only=max-tokens", holes=LAX).stdout)
    deep = json.loads(drill("--json", "--deep", "--only=max-tokens", "--jobs=2", holes=LAX).stdout)
    assert quick["max-tokens"] == deep["max-tokens@first"] == deep["max-tokens@last"]
    assert quick["max-tokens"]["findings"][0] == {"check": "cut-call-ran", "subject": "weigh"}


def test_a_weak_finding_fails_only_if_asked(drill):
    assert drill("--only=server-error@first", holes="no retry").exit_code == 0
    assert drill("--only=server-error@first", "--fail-on=weak", holes="no retry").exit_code == 1


def test_a_run_in_which_nothing_ran_is_not_green(drill):
    result = drill("--only=cut-stream")
    assert result.exit_code == 2 and "does not stream" in result.stdout


def test_a_baseline_holds_known_findings_and_reports_those_that_are_gone(drill):
    flags = ("--only=cut-answer@first", "--only=rate-limit", "--baseline=known.yaml")
    assert "--update-baseline" in drill(*flags).stderr
    assert drill(*flags, "--update-baseline", holes=LAX).exit_code == 0
    assert drill(*flags, holes=LAX).exit_code == 0
    assert drill(*flags, holes=f"{LAX},no retry").exit_code == 1
    assert "No longer occurs" in drill(*flags).stdout


def test_updating_from_some_cases_keeps_the_findings_of_the_others(drill):
    for case in ("cut-answer@first", "rate-limit"):
        drill(f"--only={case}", "--baseline=known.yaml", "--update-baseline", holes=f"{LAX},no retry")
    assert [entry["check"] for entry in yaml.safe_load(Path("known.yaml").read_text())] == ["cut-answer", "not-retried"]


def test_a_file_that_is_no_baseline_is_not_overwritten(drill):
    Path("notes.yaml").write_text("mine: yes")
    assert drill("--baseline=notes.yaml", "--update-baseline").exit_code == 2
    assert Path("notes.yaml").read_text() == "mine: yes"


def test_a_saved_finding_replays_and_runs_first(drill):
    drill("--only=cut-answer@first", "--save=found", holes=LAX)
    assert next(iter(json.loads(drill("--save=found", "--json", holes=LAX).stdout))) == "cut-answer@first"
    shutil.copy("found/cut-answer@first.yaml", "plain.yaml")
    assert drill(verb="run", holes=LAX).exit_code == 0
    assert drill(verb="run").exit_code == 1


def test_a_finding_that_does_not_repeat_is_flaky(drill):
    once = "if 'lets errors out' in HOLES or not Path('seen').exists() and not Path('seen').touch():"
    Path("agent.py").write_text(Path("agent.py").read_text().replace('if "lets errors out" in HOLES:', once))
    result = drill("--only=unknown-tool", "--json")
    assert (result.exit_code, json.loads(result.stdout)["unknown-tool"]["verdict"]) == (0, "flaky")


def test_a_tool_of_another_name_is_seen_once_it_is_named(drill):
    source = Path("agent.py").read_text()
    Path("agent.py").write_text(source.replace("def weigh", "def scale").replace(": weigh}", ": scale}"))
    assert "--tool" in drill("--only=tool-raises@first").stdout
    assert drill("--only=tool-raises@first", "--tool=weigh=agent:scale").stdout.endswith("1 passed\n")


def test_a_slow_tool_is_no_hang_and_a_hang_is_one(drill):
    source = Path("agent.py").read_text()
    Path("agent.py").write_text(source.replace('raise GaveUp(reply["stop_reason"])', "__import__('time').sleep(60)"))
    cases = json.loads(drill("--only=refusal", "--only=tool-slow", "--timeout=1.2", "--json").stdout)
    assert [case["verdict"] for case in cases.values()] == ["failed", "skipped"]


def test_a_failing_plain_run_is_the_only_entry(drill):
    result = drill("--json", command=[sys.executable, "-c", "pass"])
    assert (result.exit_code, list(json.loads(result.stdout))) == (1, ["plain"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only=refusel"], "Did you mean 'refusal'?"),
        (["--update-baseline"], "needs --baseline"),
        (["--tool=weigh"], "NAME=MODULE:FUNCTION"),
        (["--say=a\nb"], "{text}"),
        (["--reset=false"], "--reset command exited 1"),
        (["--service=false"], "exited 1 before it listened"),
    ],
)
def test_a_wrong_flag_is_named(drill, flags, message):
    result = drill(*flags)
    assert result.exit_code == 2 and message in result.stderr


def test_a_missing_program_has_a_shells_status(drill):
    assert drill(command=["./no-such-program"]).exit_code == 127
