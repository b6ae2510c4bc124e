"""The deep drills against agents that run in this process, through the real SDKs."""

import asyncio
import itertools
import json
import time
from functools import cache
from pathlib import Path

import anthropic
import openai
import pytest

from _looptape_server.cassette.load import load
from looptape import Tape, loop
from looptape.clients import Clients
from looptape.drills.deep.cases import case_names, name_of, parse
from looptape.drills.deep.catalog import DEEP_DRILLS
from looptape.drills.deep.findings import findings
from looptape.drills.deep.saving import as_yaml
from looptape.drills.deep.session import Session
from looptape.drills.drill import Outcome
from looptape.drills.runner import play_variant

PLAIN = [{"tool_use": {"name": "weigh", "input": {"parcel": "P7"}}}, {"text": "Parcel P7 weighs two kilos."}]
TOOLS = [{"type": "function", "function": {"name": "weigh", "parameters": {"type": "object"}}}]
MODELS = {"anthropic-messages": "claude-sonnet-5-5", "openai-chat": "gpt-4.1", "openai-responses": "gpt-5.5"}


OPTIONAL_SDKS = {"gemini": "gemini-3.6-flash", "bedrock": "global.anthropic.claude-sonnet-4-6"}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


@cache
def sdk_client(sdk):
    return sdk(api_key="placeholder", base_url="http://127.0.0.1")


def session_of(agent, api="openai-chat", replies=PLAIN, **options):
    """Return a session for a function from a client to its output."""

    def run(url):
        clients = Clients(url)
        if api in OPTIONAL_SDKS:
            client = clients.get(api)
        elif api == "anthropic-messages":
            client = sdk_client(anthropic.Anthropic).with_options(base_url=url)
        else:
            client = sdk_client(openai.OpenAI).with_options(base_url=f"{url}/v1")
        try:
            return Outcome((), (), stdout=agent(client))
        except Exception as error:
            return Outcome((), (), f"raised {type(error).__name__}: {error}")
        finally:
            clients.close()

    return Session(load(replies), lambda cassette: play_variant(cassette, run), **options)


def verdict_of(agent, name):
    session = session_of(agent)
    return session.result(session.case(name)).verdict


def weigh(parcel: str) -> str:
    return "2 kg"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", MODELS | OPTIONAL_SDKS)
def test_the_reference_loop_passes_every_case(api, stream):
    options = {"model": (MODELS | OPTIONAL_SDKS)[api], "stream": stream, "max_steps": 8, "retries": 2}
    if api == "openai-responses":
        options |= {"api": api, "reasoning": {"effort": "low"}}

    def agent(client):
        result = loop.run(client, "Weigh P7.", tools=[weigh], **options)
        return f"{result.text}\n{result.stop_reason}"

    session = session_of(agent, api)
    verdicts = {name: session.result(session.case(name)).verdict for name in case_names([], ["slow-model"], 3)}
    assert {name: verdict.reason for name, verdict in verdicts.items() if verdict.status in ("failed", "weak")} == {}
    assert sum(verdict.status == "passed" for verdict in verdicts.values()) > 35


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("api", MODELS)
def test_the_reference_loop_retries_broken_streams_if_asked(api, is_async):
    broken = [{"text": "Parcel P7 is", "fault": {kind: 3}} for kind in ("error_after", "cut_after", "end_after")]
    options = {"model": MODELS[api], "api": api, "stream": True, "retries": 3}
    sdk = api.partition("-")[0]
    with Tape([*broken, PLAIN[1]]) as tape:
        if is_async:
            result = asyncio.run(loop.arun(getattr(tape, f"async_{sdk}"), "Weigh P7.", **options))
        else:
            result = loop.run(getattr(tape, sdk), "Weigh P7.", **options)
    assert (result.text, result.steps) == (PLAIN[1]["text"], 1)


def test_the_reference_loop_asks_again_after_an_empty_reply_only_if_asked():
    with Tape([{"text": "", "times": 4}]) as tape:
        results = [loop.run(tape.anthropic, "Hi", model="claude-sonnet-4-6", retries=retries) for retries in (0, 2)]
    assert [(one.stop_reason, one.steps, len(one.messages)) for one in results] == [("end_turn", 1, 1), ("empty", 3, 1)]


def test_the_reference_loop_drops_its_oldest_rounds_on_an_overflow():
    calls = [{"tool_use": {"name": "weigh", "input": {"parcel": parcel}}} for parcel in "ABCD"]
    with Tape([*calls, {"error": 400}, PLAIN[1]]) as tape:
        result = asyncio.run(loop.arun(tape.async_openai, "Weigh them.", model="gpt-4.1", tools=[weigh], retries=1))
    question, *rest = result.messages
    kept = [json.loads(call["function"]["arguments"]) for message in rest for call in message.get("tool_calls", ())]
    assert (question["content"], kept) == ("Weigh them.", [{"parcel": "C"}, {"parcel": "D"}])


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
    ("hole", "case", "status", "reason"),
    [
        ("adds usage", "usage-repeated@every", "failed", "in the plain form"),
        ("needs a choice", "empty-first-chunk@every", "failed", "IndexError"),
        ("ignores the index", "interleaved@every", "failed", "holds a call"),
        ("keeps partial text", "stream-error@first", "failed", "holds assistant text"),
        ("never retries", "stream-error@first", "weak", "did not retry"),
        ("starts over", "stream-error@after-tool", "failed", "lacks"),
        ("has no cap", "endless-calls@forever", "failed", "still going"),
        ("ignores the finish", "cut-answer@first", "failed", "as if it were whole"),
        ("ignores the finish", "cut-stream@after-tool", "failed", "as if it were whole"),
        ("ignores the finish", "max-tokens@first", "failed", "ran the cut call"),
        ("accepts nothing", "empty-reply@after-tool", "weak", "no answer"),
        ("ends at any text", "text-before-call@every", "failed", "without answering the tool call"),
        ("answers one call", "parallel-calls@every", "failed", "refused"),
    ],
)
def test_a_hole_is_found_and_its_mended_form_passes(hole, case, status, reason):
    verdict = verdict_of(chat_agent(hole), case)
    assert verdict.status == status
    assert reason in verdict.reason
    assert verdict_of(chat_agent(), case).status == "passed"


def test_a_result_that_varies_is_no_finding_unless_it_changes_in_a_retry():
    numbers = itertools.count()

    def tool():
        return f"ticket T{next(numbers)}"

    def preface():
        return f"[run {next(numbers)}] "

    assert verdict_of(chat_agent(tool=tool, preface=preface), "stream-error@after-tool").status == "passed"
    verdict = verdict_of(chat_agent("runs the tool again", tool=tool), "stream-error@after-tool")
    assert (verdict.status, "another result" in verdict.reason) == ("failed", True)


@pytest.mark.parametrize("case", ["one-call-broken@first", "long-run@first"])
def test_a_valid_call_that_loses_its_result_is_weak(case):
    def agent_with(hole):
        def agent(client):
            messages = [{"role": "user", "content": "Weigh P7."}]
            for _ in range(9):
                reply = client.chat.completions.create(model="gpt-4.1", messages=messages, tools=TOOLS).choices[0]
                if not (calls := reply.message.tool_calls):
                    return reply.message.content
                broken = [call for call in calls if not call.function.arguments.endswith("}")]
                messages.append(reply.message)
                for call in calls:
                    is_spoiled = call in broken or (hole and (broken or len(messages) > 8))
                    result = "(none)" if is_spoiled else "two kilos " * 30
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            return "too many steps"

        return agent

    verdict = verdict_of(agent_with(hole=True), case)
    assert (verdict.status, verdict.reason) == ("weak", "a valid call got '(none)' in place of its usual result")
    assert verdict_of(agent_with(hole=False), case).status == "passed"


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

    session = session_of(agent, "gemini")
    assert session.result(session.case("text-before-call@every+one-delta@every")).verdict.status == "passed"


def test_what_the_output_does_not_show_is_skipped():
    def silent(client):
        chat_agent("ignores the finish")(client)
        return ""

    assert verdict_of(silent, "cut-answer@first").status == "skipped"


def test_a_cut_answer_before_the_users_next_turn_is_skipped():
    def agent(client):
        first = loop.run(client, "Weigh P7.", model="gpt-4.1")
        second = loop.run(client, [*first.messages, {"role": "user", "content": "Thanks."}], model="gpt-4.1")
        return f"{first.text}\n{second.text}"

    session = session_of(agent, replies=[PLAIN[1], "You are welcome."])
    statuses = [session.result(session.case(f"cut-answer@{place}")).verdict.status for place in ("first", "last")]
    assert statuses == ["skipped", "failed"]


def test_a_clock_in_the_cached_prefix_is_found():
    def agent(client):
        for messages in ([("user", "Hi")], [("user", "Hi"), ("assistant", "One."), ("user", "More")]):
            system = [{"type": "text", "text": f"{time.time()} " + "Be brief. " * 2000}]
            system[0]["cache_control"] = {"type": "ephemeral"}
            history = [{"role": role, "content": text} for role, text in messages]
            client.messages.create(model="claude-sonnet-4-6", max_tokens=99, system=system, messages=history)
        return ""

    session = session_of(agent, "anthropic-messages", ["One.", "Two."])
    verdict = session.result(session.case("slow-model@first")).verdict
    assert (verdict.status, "cached prefix" in verdict.reason) == ("weak", True)


def test_a_sub_agent_keeps_its_own_reply_when_its_tool_runs_twice():
    def agent(client):
        def weigh(parcel: str) -> str:
            return loop.run(client, "Read the scale.", model="gpt-4.1-mini").text

        return loop.run(client, "Weigh P7.", model="gpt-4.1", tools=[weigh]).text

    session = session_of(agent, replies=[PLAIN[0], "2 kg", PLAIN[1]])
    result = session.result(session.case("parallel-calls@every"))
    assert result.verdict.status == "passed"
    assert [one.content for one in result.run.calls[-1].tool_results] == ["2 kg", "2 kg"]


def test_a_combination_shrinks_to_the_mutations_that_matter():
    session = session_of(chat_agent("ignores the index"))
    case = parse("text-before-call@every+parallel-calls@every+interleaved@every+rate-limit@first")
    assert name_of(session.shrink(session.result(case)).case) == "parallel-calls@every+interleaved@every"


def test_combinations_follow_the_seed_and_leave_out_what_is_skipped():
    def drawn(**options):
        session = session_of(chat_agent(), **options)
        return [name_of(session.case(f"combination-{number}")) for number in range(1, 20)]

    assert drawn(seed=1) == drawn(seed=1) != drawn(seed=2)
    assert "parallel-calls" in str(drawn())
    assert "parallel-calls" not in str(drawn(skip=["parallel-calls"]))


def test_cases_with_one_fix_are_one_finding():
    session = session_of(chat_agent("ignores the finish"))
    names = case_names(["cut-answer@first", "content-filter", "rate-limit@first"], [], 0)
    [finding] = findings({name: session.result(session.case(name)) for name in names})
    assert finding.names == ["cut-answer@first", "content-filter@first", "content-filter@after-tool"]


def test_every_case_saves_as_a_cassette_that_says_the_same(tmp_path):
    def said(reply):
        parts = [(part.kind, part.name, part.id, json.dumps(part.value)) for part in reply.parts]
        status = reply.error and (reply.error.status, reply.error.retry_after)
        usage = reply.usage, reply.omits_usage
        return parts, reply.ending, status, reply.fault, reply.stream, usage, reply.when, reply.times

    session = session_of(chat_agent())
    file = tmp_path / "case.yaml"
    for name in case_names([], [], 3):
        cassette = session.cassette(session.case(name))
        file.write_text(as_yaml(cassette, name), encoding="utf-8")
        assert list(map(said, load(file).replies[:-1])) == list(map(said, cassette.replies[:-1])), name


def test_the_manual_lists_every_drill():
    manual = (Path(__file__).parents[3] / "docs" / "deep-drills.md").read_text(encoding="utf-8")
    assert [name for name in DEEP_DRILLS if f"`{name}`" not in manual] == []
