"""Each assertion passing, and failing with its message."""

import json
from contextlib import suppress

import anthropic
import pytest

from looptape import Tape

HI = {"role": "user", "content": "Hi"}
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("look", "book")]
LOOK = {"tool_use": {"name": "look", "input": {"city": "Oslo"}, "id": "id_1"}}
BOOK = {"tool_use": {"name": "book", "input": {}, "id": "id_2"}}
THE_LOOK = 'look({"city":"Oslo"}) [id_1] from call 1'


@pytest.fixture
def tape():
    """Not judged at the end, so that only the assertion fails."""
    tape = Tape().start()
    yield tape
    tape.stop()


def ask(tape, *messages, **options):
    return tape.anthropic.messages.create(model="m", max_tokens=50, tools=TOOLS, messages=[HI, *messages], **options)


def turn(reply, **result):
    """A reply and its results."""
    ids = [block.id for block in reply.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": id, "content": "sunny", **result} for id in ids]
    return [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def loop(tape, *replies, **result):
    tape.load([*replies, "Done"])
    messages = []
    while (reply := ask(tape, *messages)).stop_reason == "tool_use":
        messages += turn(reply, **result)
    return messages


def message_of(assertion, *args, **keys):
    with pytest.raises(AssertionError) as caught:
        assertion(*args, **keys)
    return str(caught.value)


def test_a_right_loop_passes_them_all(tape):
    loop(tape, LOOK, BOOK)
    tape.assert_call_count(3)
    tape.assert_call_count(at_most=3)
    tape.assert_tool_ids(["id_1", "id_2"])
    tape.assert_tool_ids({"id_2", "id_1"})
    tape.assert_replay_order()
    tape.assert_tool_called("look", input={"city": "Oslo"}, result="sun", is_error=False)
    tape.assert_tool_order(["look", "book"])
    tape.assert_token_budget(input_tokens=10_000, output_tokens=1000)


def test_a_result_is_found_as_json_escapes_it(tape):
    loop(tape, LOOK, {**BOOK, "expect": {"tool_result": "3 °C"}}, content=json.dumps({"now": "3 °C"}))
    tape.assert_tool_called("look", result="3 °C")
    assert "another result" in message_of(tape.assert_tool_called, "look", result="4 °C")


def test_a_loop_that_stops_at_its_cap_is_told_what_to_leave_out(tape):
    tape.load([LOOK, BOOK])
    ask(tape, *turn(ask(tape)))
    assert "leave this assertion out" in message_of(tape.assert_tool_ids)


def test_chat_and_server_held_history_read_alike(tape):
    tape.load([LOOK, "Done", BOOK, "Done"])
    said = tape.openai.chat.completions.create(model="m", messages=[HI]).choices[0].message
    result = {"role": "tool", "tool_call_id": "id_1", "content": "sunny"}
    tape.openai.chat.completions.create(model="m", messages=[HI, said, result])
    first = tape.openai.responses.create(model="m", input="Hi")
    output = {"type": "function_call_output", "call_id": "id_2", "output": "Error: full"}
    tape.openai.responses.create(model="m", previous_response_id=first.id, input=[output])
    tape.assert_tool_ids(["id_1", "id_2"])
    tape.assert_replay_order()
    tape.assert_tool_called("book", is_error=True)


def test_call_count(tape):
    loop(tape, LOOK, {"error": 500})
    assert message_of(tape.assert_call_count, 2) == "expected 2 calls, and the code made 3 (1 retry)"
    assert message_of(tape.assert_call_count, at_most=1) == "expected at most 1 call, and the code made 3 (1 retry)"


def test_retries_and_resent_histories_answer_once(tape):
    messages = loop(tape, LOOK, {"error": 500})
    ask(tape.reply("Again"), *messages)
    tape.assert_tool_ids(["id_1"])
    tape.assert_tool_order(["look"])


def test_one_id_for_several_calls(tape):
    loop(tape, {**LOOK, "times": 2})
    tape.assert_tool_ids(["id_1", "id_1"])
    tape.assert_replay_order()
    ask(tape.reply(LOOK))
    assert "from call 4 was never answered" in message_of(tape.assert_tool_ids)


def test_nothing_to_check_is_a_failure(tape):
    loop(tape)
    assert message_of(tape.assert_tool_ids) == "no tool call was served in 1 call, so there are no ids to check"
    assert message_of(tape.assert_replay_order).endswith("in 1 call, so there is nothing to check")


def test_a_call_that_is_dropped(tape):
    ask(tape.reply(LOOK))
    assert message_of(tape.assert_tool_ids) == (
        f"expected one result for each tool call, by its id:\n  {THE_LOOK} was never answered"
    )
    assert message_of(tape.assert_replay_order) == (
        f"expected each turn with tool calls to come back unchanged and in order:\n  {THE_LOOK} never came back"
    )


def test_a_result_in_a_refused_call_does_not_count(tape):
    with suppress(anthropic.BadRequestError):
        ask(tape, turn(ask(tape.reply(LOOK)))[1])
    assert message_of(tape.assert_tool_ids).endswith("was never answered, except in call 2, which was refused")
    assert "was never answered" in message_of(tape.assert_tool_called, "look")


def test_a_call_that_is_answered_twice(tape):
    tape.disable("anthropic-duplicate-tool-result")
    said, results = turn(ask(tape.load([LOOK, "Done"])))
    ask(tape, said, {**results, "content": results["content"] * 2})
    assert message_of(tape.assert_tool_ids).endswith(f"{THE_LOOK} was answered more than once in call 2")


def test_other_ids(tape):
    loop(tape, LOOK)
    assert message_of(tape.assert_tool_ids, ["id_9"]) == "expected the tool ids [id_9], and those served were [id_1]"


def test_structured_output_and_a_cut_call_need_no_answer(tape):
    tape.load([LOOK, {**BOOK, "stop_reason": "max_tokens"}, "Done"])
    forced = ask(tape, tool_choice={"type": "any"})
    ask(tape)
    tape.assert_tool_ids()
    tape.disable("anthropic-tool-use-without-result")
    ask(tape, turn(forced)[0], HI)
    assert message_of(tape.assert_tool_ids).endswith(f"{THE_LOOK} was never answered")


def test_a_turn_that_is_altered(tape):
    said, results = turn(ask(tape.load([LOOK, "Done"])))
    said["content"][0].input = {}
    ask(tape, said, results)
    assert message_of(tape.assert_replay_order).splitlines()[1:] == [
        "  call 2, at messages[1].content[0]: the turn served in call 1 came back changed: "
        'the input of look was {"city":"Oslo"} and is {}'
    ]


@pytest.mark.parametrize(
    ("terms", "wanted", "why"),
    [
        ({"input": {}}, "input={}", "has another input"),
        ({"result": "rain"}, "result='rain'", "has another result: sunny"),
        ({"is_error": False}, "is_error=False", "has a result that is an error"),
    ],
)
def test_tool_called(tape, terms, wanted, why):
    loop(tape, LOOK, is_error=True)
    assert message_of(tape.assert_tool_called, "look", **terms) == (
        f"expected an answered call to look with {wanted}:\n  {THE_LOOK} {why}"
    )


def test_tool_called_suggests_a_name(tape):
    loop(tape, LOOK)
    assert message_of(tape.assert_tool_called, "lok") == (
        "expected an answered call to lok, and none was served. Did you mean 'look'?"
    )


def test_tool_order_is_that_of_the_results(tape):
    said, results = turn(ask(tape.load([{"tool_use": [LOOK["tool_use"], BOOK["tool_use"]]}, "Done"])))
    ask(tape, said, {**results, "content": results["content"][::-1]})
    assert message_of(tape.assert_tool_order, ["look", "book"]) == (
        "the order of tool results differs at result 1:\n  expected: [look, book]\n  sent:     [book, look]"
    )


def test_token_budget_counts_cached_input(tape):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 20}
    ask(tape.reply("One", usage=usage, times=2))
    ask(tape)
    tape.assert_token_budget(input_tokens=2000, output_tokens=40)
    assert message_of(tape.assert_token_budget, input_tokens=1999, output_tokens=39) == (
        "expected at most 1,999 input tokens, and 2 calls took 2,000; the largest is call 1, with 1,000\n"
        "expected at most 39 output tokens, and 2 calls took 40; the largest is call 1, with 20"
    )


def test_an_assertion_that_could_not_fail_is_refused(tape):
    for assertion in (tape.assert_call_count, tape.assert_token_budget):
        with pytest.raises(TypeError, match="needs"):
            assertion()


@pytest.mark.newest_sdks
def test_a_tool_is_named_and_its_input_given_as_the_script_has_them():
    function = {"type": "function", "name": "find", "parameters": {"type": "object"}}
    tools = [{"type": "shell"}, {"type": "namespace", "name": "crm", "description": "", "tools": [function]}]
    calls = [{"name": "shell", "input": {"commands": ["ls"]}}, {"name": "crm.find"}]
    with Tape([{"tool_use": calls}, "Done."]) as tape:
        first = tape.openai.responses.create(model="m", input="Go", tools=tools)
        shell, find = first.output
        outputs = [
            {"type": "shell_call_output", "call_id": shell.call_id, "output": []},
            {"type": "function_call_output", "call_id": find.call_id, "output": "Ada"},
        ]
        tape.openai.responses.create(model="m", input=outputs, tools=tools, previous_response_id=first.id)
        tape.assert_tool_called("shell", {"commands": ["ls"]})
        tape.assert_tool_called("crm.find", result="Ada")
        with pytest.raises(AssertionError, match="has another input"):
            tape.assert_tool_called("shell", {"commands": ["pwd"]})


@pytest.mark.parametrize("between", [{"error": 529}, "Done"])
def test_a_call_that_got_two_results(tape, between):
    tape.load([LOOK, between, "Done"])
    reply = ask(tape)
    for content in ("booking 1", "booking 2"):
        with suppress(anthropic.APIStatusError):
            messages = [HI, *turn(reply, content=content)]
            tape.anthropic.with_options(max_retries=0).messages.create(model="m", max_tokens=9, messages=messages)
    with pytest.raises(AssertionError, match="got one result in call 2 and another in call 3"):
        tape.assert_tool_ids()


@pytest.mark.parametrize(
    ("first", "between", "second"),
    [
        ({}, [{"error": 529}, "Done"], {}),
        ({"content": '{"a": 1, "b": 2}'}, ["Done"], {"content": '{"b": 2, "a": 1}'}),
        ({"content": "sunny " * 99}, ["Done"], {"content": "sunny [shortened]"}),
        ({}, [{"error": 413}], {"content": "[left out for its size]"}),
        ({"content": "...", "status": "running"}, ["Done"], {}),
    ],
)
def test_a_result_that_is_sent_again_for_a_reason(tape, first, between, second):
    tape.load([LOOK, *between, "Done"])
    reply = ask(tape)
    with suppress(anthropic.APIStatusError):
        ask(tape, *turn(reply, **first))
    ask(tape, *turn(reply, **second))
    tape.assert_tool_ids(["id_1"])


@pytest.mark.parametrize("answer", [[], [{"role": "assistant", "content": "Done"}]])
def test_an_older_result_may_be_cleared(tape, answer):
    tape.load([LOOK, "Done", "Bye"])
    reply = ask(tape)
    ask(tape, *turn(reply))
    ask(tape, *turn(reply, content="[an old result was cleared]"), *answer, {"role": "user", "content": "Thanks"})
    tape.assert_tool_ids()


def test_two_conversations_may_answer_one_scripted_id_differently(tape):
    loop(tape, LOOK, content="rainy")
    loop(tape, LOOK, content="sunny")
    tape.assert_tool_ids(["id_1", "id_1"])
