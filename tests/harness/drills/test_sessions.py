"""Later turns, restarts, interrupts and several users, for each way to drive a program."""

import json
import shlex
import sys
from pathlib import Path

import openai
import psutil
import pytest

from looptape import MockServer, loop
from looptape.drills.plan import case_names
from tests.support.drilling import MODELS, PLAIN, having, outcome, runner_of, weigh

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")

CLIENT = """
import sys, urllib.request as web
print(web.build_opener(web.ProxyHandler({})).open(sys.argv[1], sys.argv[2].encode()).read().decode())
"""
SAY = "--say=Weigh P7."
WAYS = {
    "stdin": {"arguments": ["stdin"]},
    "saved stdin": {"arguments": ["stdin", "{session}"]},
    "a process a turn": {"arguments": ["turn", "{session}", "{text}"]},
    "service": {"command": [sys.executable, "-S", "-c", CLIENT, "http://127.0.0.1:{port}/{session}", "{text}"]},
}


def flags_for(way):
    return [SAY, f"--service={shlex.quote(sys.executable)} agent.py serve {{port}}"] if way == "service" else [SAY]


@pytest.mark.parametrize(
    ("way", "holes", "case", "check"),
    [
        ("stdin", "drops the answer", "next-turn@first", "forgot"),
        ("stdin", "stores the call first,lets errors out", "tool-raises@first", "refused-request"),
        ("stdin", "stores the call first", "interrupt-in-tool@later", "refused-request"),
        ("saved stdin", "never loads", "restart@first", "forgot"),
        ("saved stdin", "stores the call first", "kill-in-tool@later", "refused-request"),
        ("a process a turn", "never loads", "next-turn@first", "forgot"),
        ("a process a turn", "stores the call first", "interrupt-in-tool@first", "refused-request"),
        ("a process a turn", "redoes the last call", "kill-in-reply@after-tool", "finished-tool-ran"),
        ("a process a turn", "doubts the last result", "kill-in-reply@after-tool", "result-forgotten"),
        ("a process a turn", "one history", "two-users@first", "crossed"),
        ("service", "lets errors out", "unknown-tool@first", "crash"),
        ("service", "stores the call first", "kill-in-tool@later", "refused-request"),
    ],
)
def test_a_hole_is_found_and_its_mended_form_passes(drill, way, holes, case, check):
    def result(holes):
        return json.loads(drill(*flags_for(way), "--json", f"--only={case}", holes=holes, **WAYS[way]).stdout)[case]

    assert result("")["verdict"] == "passed"
    found = result(holes)
    assert (found["verdict"], found["findings"][0]["check"]) == ("failed", check)
    assert not [child for child in psutil.Process().children(recursive=True) if "agent.py" in child.cmdline()]


def test_to_save_only_whole_turns_is_a_choice(drill):
    result = drill(SAY, "--json", "--only=kill-in-reply@after-tool", holes="saves at the end", **WAYS["saved stdin"])
    [case] = json.loads(result.stdout).values()
    assert (case["verdict"], case["findings"]) == ("weak", [{"check": "work-forgotten", "subject": "weigh"}])


def test_a_program_that_repeats_a_refused_request_for_ever_is_stopped(drill):
    holes = "stores the call first,lets errors out,retries for ever"
    [case] = json.loads(drill(SAY, "--json", "--only=tool-raises@first", holes=holes, **WAYS["stdin"]).stdout).values()
    assert [finding["check"] for finding in case["findings"]] == ["refused-request", "endless"]


def test_a_wait_before_a_retry_is_not_the_end_of_a_turn(drill):
    waits = "failure = error; print('Retrying.'); __import__('time').sleep(1)"
    Path("agent.py").write_text(Path("agent.py").read_text().replace("failure = error", waits))
    assert drill(SAY, "--only=rate-limit@after-tool", **WAYS["stdin"]).stdout.endswith("\n1 passed\n")


def test_two_users_of_one_history_are_found(drill):
    flags = [*flags_for("service"), "--only=two-users", "--json", "--reset=rm -f everyone.json"]
    assert json.loads(drill(*flags, **WAYS["service"]).stdout)["two-users@first"]["verdict"] == "passed"
    case = json.loads(drill(*flags, holes="one history", **WAYS["service"]).stdout)["two-users@first"]
    assert {"check": "crossed", "subject": "conversation"} in case["findings"]


def test_state_from_an_earlier_run_is_not_the_programs_fault(drill):
    result = drill("--only=refusal", arguments=["turn", "fixed", "Weigh P7."])
    assert result.exit_code == 2 and "--reset" in result.stderr
    assert drill("--only=refusal", "--reset=rm -f fixed.json", arguments=["turn", "fixed", "Weigh P7."]).exit_code == 0


@pytest.mark.parametrize("way", WAYS)
def test_run_takes_turns_and_their_text_stays_text(drill, way):
    text = "$(touch x) {session} {port} ünï"
    Path("plain.yaml").write_text(json.dumps([*PLAIN, {"text": "You are welcome.", "expect": {"user": text}}]))
    result = drill(*flags_for(way), f"--say={text}", verb="run", **WAYS[way])
    assert (result.exit_code, result.stdout) == (0, f"{PLAIN[1]['text']}\nYou are welcome.\n")


def test_record_takes_turns(drill):
    Path("plain.yaml").unlink()
    with MockServer([*PLAIN, "You are welcome."]) as upstream:
        recorded = drill(SAY, "--say=Thanks.", f"--upstream={upstream.url}", verb="record", **WAYS["stdin"])
    replayed = drill(SAY, "--say=Thanks.", verb="run", **WAYS["stdin"])
    assert (recorded.exit_code, replayed.exit_code) == (0, 0)
    assert recorded.stdout == replayed.stdout == f"{PLAIN[1]['text']}\nYou are welcome.\n"


def saved_chat(api, *, stream=False, **options):
    """Return the reference loop as a chat that keeps its history as JSON."""

    def agent(client):
        saved = ["[]"]

        def send(text):
            history = [*json.loads(saved[0]), {"role": "user", "content": text}]
            result = loop.run(
                client.with_options(**options), history, model=MODELS[api], tools=[weigh], api=api, stream=stream
            )
            saved[0] = json.dumps(result.messages)
            return result.text, result.stop_reason

        return send

    return agent


@pytest.mark.parametrize("api", MODELS)
def test_the_reference_loop_keeps_every_law_as_a_saved_chat(api):
    runner = runner_of(saved_chat(api, stream=True), api, texts=["Weigh P7."])
    only = ["long-chat", "next-turn", "interrupt-in-reply", "interrupt-in-tool", "tool-raises", "empty-reply@later"]
    only += ["interrupt-in-stream", "interrupt-in-batch", "one-tool-raises"]
    names = case_names([*only, "combination-1", "combination-2"], [], deep=True, runs=0)
    results = {name: runner.result(name) for name in names}
    assert having("passed", results).keys() == results.keys()


def test_a_failed_turn_must_not_spoil_the_next():
    def agent(client):
        steps = [20]

        def send(text):
            usual, steps[0] = steps[0], 1
            result = loop.run(client, text, model="gpt-4.1", tools=[weigh], max_steps=usual)
            steps[0] = usual
            return result.text, result.stop_reason

        return send

    assert outcome(runner_of(agent, texts=["Weigh P7."]).result("bad-request@first")) == "failed stuck"


@pytest.mark.parametrize(
    ("turns_refused", "clears", "expected"),
    [(9, False, "failed stuck"), (1, False, "passed"), (0, True, "failed forgot")],
)
def test_a_failed_turn_must_not_lock_or_wipe_the_conversation(turns_refused, clears, expected):
    def agent(client):
        history, refusals = [], []

        def send(text):
            if refusals:
                return refusals.pop()
            try:
                result = loop.run(client, [*history, {"role": "user", "content": text}], model="m", tools=[weigh])
            except openai.BadRequestError:
                refusals.extend(["Busy."] * turns_refused)
                history[:] = [] if clears else history
                raise
            history[:] = result.messages
            return result.text

        return send

    assert outcome(runner_of(agent, texts=["Weigh P7."]).result("bad-request@later")) == expected


@pytest.mark.parametrize(("timeout", "expected"), [(0.2, "passed"), (600, "failed past-deadline")])
def test_a_stall_is_judged_against_the_deadline(timeout, expected):
    agent = saved_chat("openai-chat", timeout=timeout, max_retries=0)
    assert outcome(runner_of(agent, texts=["Weigh P7."], deadline=1).result("stall@forever")) == expected


@pytest.mark.parametrize(("case", "expected"), [("stall-in-stream", "passed"), ("trickle", "failed past-deadline")])
def test_a_timeout_for_each_read_ends_a_stall_and_not_a_trickle(case, expected):
    agent = saved_chat("openai-chat", stream=True, timeout=0.2, max_retries=0)
    assert outcome(runner_of(agent, texts=["Weigh P7."], deadline=1).result(f"{case}@forever")) == expected
