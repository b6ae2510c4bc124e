"""The failure report, against golden text."""

from contextlib import suppress

import anthropic
import openai
import pytest

from looptape import Tape
from looptape.report.excerpt import excerpt
from looptape.report.failure import report
from looptape.report.transcript import call_lines

QUESTION = {"role": "user", "content": "Where is order 481516?"}
TOOLS = [{"name": "status", "input_schema": {"type": "object"}}]


def use(id):
    return {"name": "status", "input": {"order": "481516"}, "id": id}


def result(id, content="shipped"):
    return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": content}]}


def ask(tape, *messages):
    with suppress(anthropic.BadRequestError):
        return tape.anthropic.messages.create(model="m", max_tokens=50, tools=TOOLS, messages=list(messages))


@pytest.fixture
def tape():
    tape = Tape().start()
    yield tape
    tape.stop()


def report_of(tape):
    tape.stop()
    return report(tape.problems, tape.calls, tape.core.state.player.cassette.name) + "\n"


def test_a_turn_that_was_not_replayed(tape):
    ask(tape.load([{"tool_use": use("toolu_1")}, "Shipped."]), QUESTION)
    ask(tape, QUESTION, result("toolu_1"))
    assert report_of(tape).replace(tape.problems[0].hint, "<hint>") == NOT_REPLAYED


def test_a_parallel_call_left_unanswered_on_chat(tape):
    tape.reply(text="Looking.", tool_use=[use("call_1"), use("call_2")])
    tools = [{"type": "function", "function": {"name": "status", "parameters": {"type": "object", "required": ["id"]}}}]
    said = tape.openai.chat.completions.create(model="m", messages=[QUESTION], tools=tools).choices[0].message
    with suppress(openai.BadRequestError):
        answer = {"role": "tool", "tool_call_id": "call_1", "content": "shipped"}
        tape.openai.chat.completions.create(model="m", messages=[QUESTION, said, answer])
    assert report_of(tape) == UNANSWERED


def test_a_wrong_id_in_server_held_history(tape):
    first = tape.reply(tool_use=use("call_1"), mistake=True).openai.responses.create(model="m", input="Where is it?")
    with suppress(openai.BadRequestError):
        output = {"type": "function_call_output", "call_id": "call_9", "output": "shipped"}
        tape.openai.responses.create(model="m", previous_response_id=first.id, input=[output])
    assert report_of(tape) == WRONG_ID


def test_unused_replies_name_the_file_from_the_working_folder(tape, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders.yaml").write_text("- One\n- Two\n")
    ask(tape.load(tmp_path / "orders.yaml"), QUESTION)
    assert report_of(tape) == UNUSED


def test_a_hundred_calls_with_large_results_fit_a_screen(tape):
    messages = [QUESTION]
    for n in range(1, 100):
        reply = ask(tape.reply(tool_use=use(f"toolu_{n}")), *messages)
        content = [block.to_dict() for block in reply.content]
        messages += [{"role": "assistant", "content": content}, result(f"toolu_{n}", "row " * 1000)]
    ask(tape, *messages[:-1], result("toolu_0"))
    text = report_of(tape)
    assert len(text.splitlines()) < 30 and len(text) < 2000
    for piece in ("... 96 calls ...", "> 100  result", "... 196 messages ...", "> messages[198]", "(4,000 characters)"):
        assert piece in text


def test_repeats_get_one_line(tape):
    for _ in range(20):
        ask(tape, QUESTION)
    text = report_of(tape)
    assert text.count("Fix:") == 1
    assert "The same in calls 2, 3, 4, 5, 6 and 14 more." in text


def test_control_characters_are_shown_and_not_obeyed(tape):
    ask(tape, {"role": "user", "content": "\x1b[2J"}, result("\x1b[31m"))
    text = report_of(tape)
    assert "\x1b" not in text and r"\x1b[2J" in text


def test_call_lines_for_errors_retries_and_stops(tape):
    ask(
        tape.load([{"error": {"status": 529, "message": "Busy"}}, {"text": "Ye", "stop_reason": "max_tokens"}]),
        QUESTION,
    )
    assert [call_lines(call) for call in tape.calls] == [
        ["user     Where is order 481516?", "error    529 Busy"],
        ["retry    attempt 2", "reply    Ye", "stop     max_tokens"],
    ]


@pytest.mark.parametrize(
    ("path", "expected"),
    [("tools[0].name", ['> tools[0].name  "status"']), ("model.x", ['> model  "m"']), ("absent[3]", [])],
)
def test_a_place_outside_the_history(tape, path, expected):
    ask(tape, QUESTION)
    assert excerpt(tape.calls[0].details.conversation(), path) == expected


NOT_REPLAYED = """\
looptape: call 2 was refused (anthropic-tool-result-without-use)

2 calls to anthropic-messages
  1  user     Where is order 481516?
     reply    status({"order":"481516"}) [toolu_1]
> 2  result   [toolu_1]: shipped
     refused  400

anthropic-tool-result-without-use in call 2, at messages[1].content[0]:
  messages[0]  user  Where is order 481516?
> messages[1]  user  result for [toolu_1]: shipped

The API says: messages.1.content.0: unexpected `tool_use_id` found in `tool_result` blocks: toolu_1. Each \
`tool_result` block must have a corresponding `tool_use` block in the previous message.
Fix: <hint>

Also: unused-replies: the code stopped with 1 reply not used up
"""

UNANSWERED = """\
looptape: call 2 was refused (chat-tool-calls-unanswered)

2 calls to openai-chat
  1  user     Where is order 481516?
     reply    Looking.
     reply    status({"order":"481516"}) [call_1]
     reply    status({"order":"481516"}) [call_2]
> 2  result   status [call_1]: shipped
     refused  400

chat-tool-calls-unanswered in call 2, at messages[1].tool_calls[1]:
  messages[0]  user       Where is order 481516?
  messages[1]  assistant  Looking.
                          status({"order":"481516"}) [call_1]
>                         status({"order":"481516"}) [call_2]
  messages[2]  tool       result for [call_1]: shipped

The API says: An assistant message with 'tool_calls' must be followed by tool messages responding to each \
'tool_call_id'. The following tool_call_ids did not have response messages: call_2
Fix: Send one result for every call in the reply, also for parallel calls and for tools that fail, before any other \
message.

Warning: tool-input-invalid in call 1, at tools: the input that reply 1 gives 'status' breaks its schema: 'id' is a \
required property
"""

WRONG_ID = """\
looptape: call 2 was refused (responses-output-without-call)

2 calls to openai-responses
  1  user     Where is it?
     reply    status({"order":"481516"}) [call_1]
> 2  result   [call_9]: shipped
     refused  400

responses-output-without-call in call 2, at input[0]:
  history[0]  user                  Where is it?
  history[1]  function_call         status({"order":"481516"}) [call_1]
> input[0]    function_call_output  result for [call_9]: shipped

The API says: No tool call found for function call output with call_id call_9.
Fix: The id is wrong: expected call_1. Copy it from the call: `call_id=item.call_id`, and not `item.id`.
"""

UNUSED = """\
looptape: the code stopped with 1 reply not used up (unused-replies)

1 call to anthropic-messages, with orders.yaml
  1  user     Where is order 481516?
     reply    One

the code stopped with 1 reply not used up:
  orders.yaml:2: Two
Fix: If the loop should go on, send the tool results and call again. If the code is right, remove the reply, or \
give it `times: forever` so that it may go unused.
"""
