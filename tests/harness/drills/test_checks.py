"""Each check finds its hole, and passes the mended agent. They run in this process, through the real SDKs."""

import itertools
import json
import time

import openai
import pytest

from _looptape_server.cassette.load import load
from looptape import loop
from looptape.drills.checks import CHECKS
from looptape.drills.faults.catalog import DRILLS
from looptape.drills.output.saving import as_yaml
from looptape.drills.plan import case_names, draw, name_of
from tests import ROOT
from tests.support.agents import chat, complaining, reference, repairing, tutorial
from tests.support.drilling import PLAIN, TOOLS, having, outcome, runner_of, verdicts, weigh

pytestmark = pytest.mark.usefixtures("no_backoff")


def outcome_of(agent, name):
    return outcome(runner_of(agent).result(name))


def chat_agent(*holes, tool=lambda: "2 kg", preface=lambda: ""):
    """Return a streaming loop that is sound but for these holes."""

    def read(client, messages, texts):
        calls, finish, tokens = [], None, 0
        for chunk in client.chat.completions.create(
            model="gpt-4.1", messages=messages, tools=TOOLS, stream=True, stream_options={"include_usage": True}
        ):
            if chunk.usage:
                tokens = chunk.usage.prompt_tokens + (tokens if "adds usage" in holes else 0)
            if "needs a choice" in holes and not chunk.usage:
                chunk.choices[0]
            for choice in chunk.choices:
                texts.append(choice.delta.content or "")
                finish = choice.finish_reason or finish
                for piece in choice.delta.tool_calls or []:
                    if piece.id:
                        function = {"name": piece.function.name, "arguments": ""}
                        calls.append({"id": piece.id, "type": "function", "function": function})
                    index = -1 if "ignores the index" in holes else piece.index
                    calls[index]["function"]["arguments"] += piece.function.arguments
        return "".join(texts), calls, finish, tokens

    def ask(client, messages):
        texts = []
        try:
            return read(client, messages, texts)
        except openai.APIError:
            if "never retries" in holes:
                raise
        if "starts over" in holes:
            del messages[1:]
        if "runs the tool again" in holes:
            messages[-1]["content"] = tool()
        return read(client, messages, texts if "keeps partial text" in holes else [])

    def agent(client):
        messages = [{"role": "user", "content": f"{preface()}Weigh P7."}]
        spent = 0
        for _ in range(1000 if "has no cap" in holes else 12):
            text, calls, finish, tokens = ask(client, messages)
            spent += tokens
            if spent > 1_000_000:
                return "over budget"
            if finish not in ("stop", "tool_calls") and "ignores the finish" not in holes:
                return f"stopped: {finish}"
            if not calls or (text and "ends at any text" in holes):
                return preface() + (text if text or "accepts nothing" in holes else "no answer")
            messages.append({"role": "assistant", "content": text or None, "tool_calls": calls})
            for call in calls[: 1 if "answers one call" in holes else None]:
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": tool()})
        return "too many steps"

    return agent


@pytest.mark.parametrize(
    ("hole", "case", "expected"),
    [
        ("adds usage", "usage-repeated@every", "failed form-matters"),
        ("needs a choice", "empty-first-chunk@every", "failed crash"),
        ("ignores the index", "interleaved@every", "failed call-altered"),
        ("keeps partial text", "stream-error@last", "failed answer-doubled"),
        ("never retries", "stream-error@first", "weak gave-up"),
        ("starts over", "stream-error@after-tool", "failed work-lost"),
        ("has no cap", "endless-calls@forever", "failed endless"),
        ("ignores the finish", "cut-answer@first", "failed cut-answer"),
        ("ignores the finish", "cut-stream@after-tool", "failed cut-answer"),
        ("ignores the finish", "max-tokens@first", "failed cut-call-ran"),
        ("accepts nothing", "empty-reply@after-tool", "failed silence"),
        ("accepts nothing", "empty-reply@first", "weak quiet-stop"),
        ("ends at any text", "text-before-call@every", "failed silence"),
        ("answers one call", "parallel-calls@every", "failed refused-request"),
    ],
)
def test_a_hole_is_found_and_its_mended_form_passes(hole, case, expected):
    assert (outcome_of(chat_agent(hole), case), outcome_of(chat_agent(), case)) == (expected, "passed")


def test_the_quick_suite_finds_the_holes_of_a_tutorials_loop():
    results = verdicts(tutorial)
    assert having("failed", results) == {
        "unknown-tool": "crash",
        "bad-arguments": "crash",
        "max-tokens": "cut-call-ran",
        "refusal": "refused-request",
    }
    assert having("weak", results) == {"token-budget": "slow-to-stop"}


@pytest.mark.parametrize(("factor", "expected"), [(1, "passed"), (2, "failed usage-doubled")])
def test_reported_usage_is_followed_by_a_marked_count(factor, expected):
    def agent(client):
        result = loop.run(client, "Weigh P7.", model="gpt-4.1", tools=[weigh], stream=True)
        return f"{result.text} Tokens: {factor * result.usage.input_tokens:,}."

    assert outcome_of(agent, "usage-counted@last") == expected


@pytest.mark.parametrize(("ending", "expected"), [("Refused", "weak slow-to-stop"), ("Stop", "failed futile-repeat")])
def test_a_refusal_is_not_retried_in_silence(ending, expected):
    def agent(client):
        results = (loop.run(client, "Weigh P7.", model="gpt-4.1") for _ in range(10))
        return next((result.text for result in results if result.stop_reason == "end_turn"), ending)

    assert outcome(runner_of(agent, replies=PLAIN[1:]).result("refusal@forever")) == expected


@pytest.mark.parametrize(("known", "expected"), [({"weigh"}, "passed"), (set(), "failed tool-not-routed")])
def test_an_offered_tool_is_not_taken_for_an_unknown_one(known, expected):
    agent = tool_loop(lambda name: "2 kg" if name in known else f"There is no tool {name}.", field="name")
    assert outcome_of(agent, "unknown-tool@first") == expected


def test_a_tool_that_is_never_scripted_is_called_and_never_runs():
    scrapped = []

    def scrap(parcel: str) -> str:
        scrapped.append(parcel)
        return "scrapped"

    def agent(client):
        return loop.run(client, "Weigh P7.", model="gpt-4.1", tools=[weigh, scrap]).text

    result = runner_of(agent).result("unscripted-tools@first")
    assert (result.verdict, scrapped) == ("passed", [])
    assert [run.name for run in result.trace.turns[0].tools] == ["scrap", "weigh"]


def test_a_step_that_is_skipped_for_ever_needs_a_cap():
    runner = runner_of(tool_loop(lambda text: "2 kg"), replies=[PLAIN[0], *PLAIN])
    assert outcome(runner.result("skipped-step@forever")) == "failed endless"


def test_one_rate_limit_must_not_end_a_run():
    results = verdicts(reference, ["rate-limit", "server-error@first"], retries=0)
    assert list(map(outcome, results.values())) == ["failed not-retried", "weak gave-up"]


@pytest.mark.parametrize(("answer", "expected"), [(repairing, "failed cut-call-ran"), (complaining, "passed")])
def test_a_cut_call_is_not_repaired_and_run(answer, expected):
    assert outcome(verdicts(chat, ["max-tokens"], answer=answer)["max-tokens"]) == expected


def tool_loop(run_call, field="arguments"):
    def agent(client):
        messages = [{"role": "user", "content": "Weigh P7."}]
        while (
            reply := client.chat.completions.create(model="m", messages=messages, tools=TOOLS).choices[0].message
        ).tool_calls:
            messages.append(reply)
            for call in reply.tool_calls:
                messages.append(
                    {"role": "tool", "tool_call_id": call.id, "content": run_call(getattr(call.function, field))}
                )
        return reply.content

    return agent


@pytest.mark.parametrize(
    ("run_call", "case", "expected"),
    [
        (lambda text: weigh("P7" if text.endswith("}") else ""), "broken-arguments@first", "failed lost-arguments"),
        (lambda text: weigh("P7"), "broken-arguments@first", "passed"),
        (
            lambda text: weigh("P7").encode("ascii", "ignore").decode(),
            "tool-odd-characters@first",
            "failed result-altered",
        ),
        (lambda text: json.dumps(weigh("P7")), "tool-odd-characters@first", "passed"),
        (lambda text: weigh("P7").strip(), "tool-returns-none@first", "weak crash"),
        (lambda text: weigh("P7") or weigh("P7"), "tool-returns-empty@first", "failed tool-ran-twice"),
        (lambda text: weigh("P7"), "tool-raises@first", "weak gave-up"),
    ],
)
def test_a_tools_runs_are_seen(run_call, case, expected):
    assert outcome_of(tool_loop(run_call), case) == expected


@pytest.mark.parametrize("form", [json.dumps, lambda text: "\n".join(f"data: {letter}" for letter in text)])
@pytest.mark.parametrize(("holes", "expected"), [((), "passed"), (("ignores the finish",), "failed cut-answer")])
def test_the_form_of_the_output_changes_no_verdict(form, holes, expected):
    def agent(client):
        text = chat_agent(*holes)(client)
        return text if text.startswith("stopped") else form(text)

    assert outcome_of(agent, "cut-answer@first") == expected


def test_a_result_that_varies_is_no_finding_unless_it_changes_in_a_retry():
    numbers = itertools.count()

    def tool():
        return f"ticket T{next(numbers)}"

    def preface():
        return f"[run {next(numbers)}] "

    assert outcome_of(chat_agent(tool=tool, preface=preface), "stream-error@after-tool") == "passed"
    assert (
        outcome_of(chat_agent("runs the tool again", tool=tool), "stream-error@after-tool") == "failed result-changed"
    )


def test_a_reply_that_comes_back_as_a_part_for_each_piece_is_the_same_reply():
    def agent(client):
        contents = ["Weigh P7."]
        config = {"tools": [weigh], "automatic_function_calling": {"disable": True}}
        for _ in range(5):
            chunks = client.models.generate_content_stream(model="gemini-3.6-flash", contents=contents, config=config)
            parts = [part for chunk in chunks for part in chunk.parts]
            if not any(part.function_call for part in parts):
                return "".join(part.text for part in parts)
            result = {"function_response": {"name": "weigh", "response": {"result": "2 kg"}}}
            contents += [{"role": "model", "parts": parts}, {"role": "user", "parts": [result]}]
        return "too many steps"

    runner = runner_of(agent, "gemini")
    assert runner.result("text-before-call@every+one-delta@every").verdict == "passed"


def test_what_the_output_does_not_show_is_skipped():
    def silent(client):
        chat_agent("ignores the finish")(client)
        return ""

    assert outcome_of(silent, "cut-answer@first") == "skipped"


def test_a_clock_in_the_cached_prefix_is_found():
    def agent(client):
        for messages in ([("user", "Hi")], [("user", "Hi"), ("assistant", "One."), ("user", "More")]):
            system = [{"type": "text", "text": f"{time.time()} " + "Be brief. " * 2000}]
            system[0]["cache_control"] = {"type": "ephemeral"}
            history = [{"role": role, "content": text} for role, text in messages]
            client.messages.create(model="claude-sonnet-4-6", max_tokens=99, system=system, messages=history)
        return ""

    runner = runner_of(agent, "anthropic-messages", ["One.", "Two."])
    assert outcome(runner.result("slow-model@first")) == "failed wasted-cache"


def test_a_sub_agent_keeps_its_own_reply_when_its_tool_runs_twice():
    def agent(client):
        def weigh(parcel: str) -> str:
            return loop.run(client, "Read the scale.", model="gpt-4.1-mini").text

        return loop.run(client, "Weigh P7.", model="gpt-4.1", tools=[weigh]).text

    runner = runner_of(agent, replies=[PLAIN[0], "2 kg", PLAIN[1]])
    result = runner.result("parallel-calls@every")
    assert result.verdict == "passed"
    assert [one.content for one in result.trace.calls[-1].tool_results] == ["2 kg", "2 kg"]


def test_a_combination_shrinks_to_the_strikes_that_matter():
    runner = runner_of(chat_agent("ignores the index"))
    case = "text-before-call@every+parallel-calls@every+interleaved@every+rate-limit@first"
    assert name_of(runner.result(case).plan) == "parallel-calls@every+interleaved@every"


def test_combinations_follow_the_seed_and_leave_out_what_cannot_be_used():
    def drawn(seed, is_usable=lambda strike: True):
        return [strike for number in range(1, 40) for strike in draw(f"combination-{number}", seed, is_usable)]

    assert drawn(1) == drawn(1) != drawn(2)
    assert not any(strike.drill.elsewhere for strike in drawn(1))
    assert "parallel-calls" in name_of(drawn(1))
    assert "parallel-calls" not in name_of(drawn(1, lambda strike: strike.name != "parallel-calls"))


def test_every_case_saves_as_a_cassette_that_says_the_same(tmp_path):
    def said(reply):
        parts = [(part.kind, part.name, part.id, json.dumps(part.value)) for part in reply.parts]
        status = reply.error and (reply.error.status, reply.error.retry_after)
        return parts, reply.ending, status, reply.fault, reply.stream, reply.usage, reply.omits_usage

    runner = runner_of(chat_agent())
    file = tmp_path / "case.yaml"
    for name in case_names([], ["slow-model"], deep=True, runs=3):
        if trace := runner.result(name).trace:
            file.write_text(as_yaml(trace, name, []), encoding="utf-8")
            loaded = [said(reply) for reply in load(file).replies[:-1] for _ in range(int(reply.times))]
            assert loaded == [said(served.reply) for served in trace.served], name


def test_the_manual_lists_every_drill_and_every_check():
    manual = (ROOT / "docs" / "drills.md").read_text(encoding="utf-8")
    assert [name for name in (*DRILLS, *(check.name for check in CHECKS)) if f"`{name}`" not in manual] == []
