"""How the deep drills' findings are told apart, and what each shows."""

import json

import openai
import pytest

from looptape.cli.deep_drills import say_findings
from looptape.drills.deep.cases import case_names, parse
from looptape.drills.deep.findings import explain
from looptape.drills.deep.session import Result
from looptape.drills.deep.trial import DeepVerdict
from looptape.drills.drill import Outcome
from tests.harness.drills.test_deep import TOOLS, chat_agent, no_backoff, session_of

__all__ = ["no_backoff"]

NODE_ERROR = """\
APIError: Overloaded
    at read (file:///app/node_modules/sdk/stream.mjs:10:3)
    at process.processTicksAndRejections (node:internal/process/task_queues:95:5)
    at async ask (file:///app/my%20agent.mjs:4:17)
    at async file:///app/main.mjs:9:1 {
  status: 529
}
"""


def results_of(agent, *names):
    session = session_of(agent)
    return {name: session.result(session.case(name)) for name in case_names(names, [], 0)}


@pytest.mark.parametrize(
    ("case", "line"),
    [
        ("cut-stream@after-tool", "In call 2, the stream ended without its closing events after: Parcel P7 weig"),
        ("max-tokens@first", 'In call 1, the model was stopped after: weigh({"parcel": "P7"'),
    ],
)
def test_a_finding_says_where_the_reply_broke_off(case, line):
    assert line in explain(results_of(chat_agent("ignores the finish"), case)[case]).splitlines()


def test_a_transcript_ends_at_the_call_that_shows_the_finding():
    [result] = results_of(chat_agent("has no cap"), "endless-calls").values()
    assert len(result.run.calls) > 100
    assert "> 100  result" in explain(result)
    assert "two kilos" not in explain(result)


def test_a_finding_lists_its_other_drills_by_verdict(capsys):
    names = ("cut-answer", "window-exceeded", "cut-before-answer@last")
    say_findings(results_of(chat_agent("ignores the finish", "accepts nothing"), *names), "plain.yaml", [])
    assert "   Also failed: window-exceeded\n   Also weak: cut-before-answer\n" in capsys.readouterr().out


def test_a_node_agents_error_is_shown_once_with_its_own_lines(capsys):
    run = Outcome((), (), "exited 1: APIError: Overloaded", stderr=NODE_ERROR)
    result = Result(parse("overloaded@first"), DeepVerdict("weak", f"it did not retry: the agent {run.crash}"), run)
    say_findings({"overloaded@first": result}, "plain.yaml", [])
    output = capsys.readouterr().out
    assert output.count("Overloaded") == 1
    assert "Overloaded\n     /app/main.mjs:9\n     /app/my agent.mjs:4\n" in output


@pytest.mark.parametrize(
    ("case", "properties", "status"),
    [
        ("max-tokens@first", {"depot": {"type": "string"}}, "failed"),
        ("max-tokens@first", {}, "passed"),
        ("content-filter@first", {"depot": {"type": "string"}}, "weak"),
    ],
)
def test_running_a_stopped_call_fails_only_if_arguments_may_be_lost(case, properties, status):
    tools = [{"name": "count", "input_schema": {"type": "object", "properties": properties}}]

    def agent(client):
        messages = [{"role": "user", "content": "How many parcels?"}]
        while True:
            reply = client.messages.create(model="claude-sonnet-4-6", max_tokens=99, tools=tools, messages=messages)
            [block] = reply.content
            if block.type == "text":
                return json.dumps([block.text, reply.stop_reason])
            result = {"type": "tool_result", "tool_use_id": block.id, "content": "7"}
            messages += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]

    session = session_of(agent, "anthropic-messages", [{"tool_use": {"name": "count"}}, "There are seven."])
    assert session.result(session.case(case)).verdict.status == status


def test_what_only_other_servers_do_is_at_worst_weak():
    [result] = results_of(chat_agent(), "same-index").values()
    assert (result.verdict.status, "holds a call" in result.verdict.reason) == ("weak", True)


@pytest.mark.parametrize(("result", "status"), [("Error: the arguments were cut.", "passed"), ("2 kg", "failed")])
def test_an_agent_may_answer_a_broken_call_with_an_error_in_place_of_a_retry(result, status):
    """Vercel's AI SDK does so on Chat Completions."""

    def agent(client):
        messages = [{"role": "user", "content": "Weigh P7."}]
        while True:
            with client.chat.completions.stream(model="gpt-4.1", messages=messages, tools=TOOLS) as stream:
                try:
                    stream.until_done()
                    content = "2 kg"
                except openai.APIError:
                    content = result
                reply = stream.current_completion_snapshot.choices[0].message
            if not reply.tool_calls:
                return reply.content
            [call] = reply.tool_calls
            function = {"name": call.function.name, "arguments": '{"parcel": "P7"}'}
            calls = [{"id": call.id, "type": "function", "function": function}]
            messages.append({"role": "assistant", "content": reply.content, "tool_calls": calls})
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})

    assert results_of(agent, "stream-error@first")["stream-error@first"].verdict.status == status
