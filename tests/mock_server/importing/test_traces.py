"""Spans: which are calls, which are the same call, and which belong to one conversation."""

import base64
import json
from itertools import permutations

import pytest

from looptape import CassetteError
from tests.support.importing import (
    CHAT,
    GENAI,
    REPLIES,
    assistant,
    export,
    genai,
    imported,
    indexed,
    openinference,
    replies,
    replies_of,
    said_in,
    says,
    span,
    texts,
    user,
)

FIRST = span(1, genai(GENAI[:2]))
SECOND = span(2, genai(GENAI))
EMPTY = {"gen_ai.operation.name": "chat"}
HELLO = [says("user", "Hi"), says("assistant", "Hello")]
GUARD = [says("user", "Is this safe?"), says("assistant", "Safe")]


def test_spans_may_come_in_any_order_and_twice():
    agent = span(9, genai(GENAI) | {"gen_ai.operation.name": "invoke_agent"}, start=0)
    chain = span(8, openinference(CHAT) | {"openinference.span.kind": "CHAIN"}, start=0)
    for order in permutations([FIRST, SECOND, agent, chain]):
        assert replies([export(*order), export(FIRST)]) == REPLIES


def test_of_nested_calls_the_inner_counts():
    outer = span(7, openinference([user("Hi"), assistant("Reworded")]))
    between = span(8, {}, parent=7)
    assert texts([export(outer, between, span(9, genai(HELLO), parent=8))]) == ["Hello"]


def test_a_call_from_a_tool_inside_a_call_is_its_own():
    tool = span(2, {"gen_ai.operation.name": "execute_tool"}, parent=1)
    assert texts([export(span(1, genai(HELLO)), tool, span(3, genai(GUARD), parent=2))], "t1") == ["Hello", "Safe"]


def test_a_call_that_two_instrumentors_report_counts_once():
    twins = span(3, openinference(CHAT[:3]), start=11), span(4, openinference(CHAT), start=21)
    assert replies([export(FIRST, SECOND), export(*twins, scope="other")]) == REPLIES


def test_equal_calls_at_once_from_one_instrumentor_both_count():
    assert texts([export(span(1, genai(HELLO)), span(2, genai(HELLO), start=11))], "t1") == ["Hello", "Hello"]


def test_an_sdks_own_empty_span_is_no_loss():
    id = {"gen_ai.response.id": "r1"}
    script = imported([export(span(1, genai(HELLO) | id), span(2, EMPTY | id), span(3, EMPTY, parent=1))])
    assert (script.replies, script.notes) == (1, [])


@pytest.mark.parametrize(
    ("lost", "words"),
    [
        (span(1, EMPTY), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        (span(1, genai([{"role": "assistant", "parts": [{"type": "text"}]}])), "include_content"),
        (span(1, openinference([user("Hi"), assistant("__REDACTED__")])), "OPENINFERENCE_HIDE_"),
        (span(1, EMPTY | {"gen_ai.output.messages": '[{"role": "ass'}), "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
        (span(1, EMPTY, status={"code": 2}), "1 call that failed"),
    ],
)
def test_a_call_with_no_reply_is_explained(lost, words):
    assert words in imported([export(lost, span(2, genai(HELLO)))]).notes[0]
    with pytest.raises(CassetteError, match=words):
        imported([export(lost)])


def test_a_turn_goes_on_in_another_trace():
    thanks = span(3, genai([*GENAI, says("user", "Thanks"), says("assistant", "Welcome")]), trace="t2")
    assert replies([export(FIRST, SECOND, thanks)]) == [*REPLIES, {"text": "Welcome"}]


def test_a_run_starts_with_its_own_turn_even_if_a_span_is_missing():
    script = imported([export(span(1, genai([*HELLO, *GENAI])))])
    assert replies_of(script) == REPLIES
    assert "1 reply from before" in script.notes[0]


def test_a_trimmed_history_stays_one_conversation():
    later = span(3, genai([GENAI[-1], says("user", "Thanks"), says("assistant", "Welcome")]))
    assert texts([export(FIRST, SECOND, later)]) == ["Looking.", "In Oslo.", "Welcome"]


def test_history_that_the_provider_holds_is_followed():
    second = span(2, genai(GENAI[2:]) | {"gen_ai.response.id": "r2"})
    follows = {"llm.invocation_parameters": json.dumps({"previous_response_id": "r2"})}
    third = span(3, openinference([user("Thanks"), assistant("Welcome")]) | follows, trace="t2")
    assert replies([export(FIRST, second, third)]) == [*REPLIES, {"text": "Welcome"}]


def test_conversations_that_start_alike_are_kept_apart():
    starts = [span(number, genai(HELLO), trace=name) for number, name in enumerate("ab", 1)]
    ends = [span(n, genai([*HELLO, says("user", "?"), says("assistant", t)]), trace=t) for n, t in enumerate("ab", 3)]
    assert [texts([export(*starts, *ends)], name) for name in "ab"] == [["Hello", "a"], ["Hello", "b"]]


def test_a_side_call_is_listed_and_may_be_taken_along():
    log = [export(FIRST, span(5, genai(GUARD), start=15), SECOND)]
    with pytest.raises(CassetteError, match=r"\n  2  t1  1 reply  Is this safe\?"):
        imported(log)
    assert replies(log, "1") == REPLIES
    assert "1 side conversation" in imported(log, "1").notes[0]
    assert texts(log, "2", "1") == texts(log, "t1") == ["Looking.", "Safe", "In Oslo."]


def test_a_conversation_goes_by_its_session_and_by_its_trace_in_hex():
    trace = base64.b64encode(bytes(range(16))).decode()
    root = span(9, {"session.id": "ada"}, trace=trace)
    log = [export(FIRST, root, span(2, genai(HELLO), trace=trace, parent=9))]
    assert texts(log, "ada") == texts(log, bytes(range(16)).hex()) == ["Hello"]


def test_messages_may_be_structured_or_in_an_event():
    structured = {"gen_ai.input.messages": HELLO[:1], "gen_ai.output.messages": HELLO[1:]}
    assert texts([export(span(1, structured))]) == ["Hello"]
    assert texts([export(span(1, EMPTY, events=[{"attributes": span(0, structured)["attributes"]}]))]) == ["Hello"]


def test_only_the_first_choice_counts_and_its_cut_is_kept():
    thought = {"type": "reasoning", "content": "Hm."}
    choices = [says("assistant", "Half", thought, finish_reason="length"), says("assistant", "B", finish_reason="stop")]
    log = [export(span(1, genai(HELLO) | {"gen_ai.output.messages": json.dumps(choices)}))]
    assert replies(log) == [{"thinking": "Hm.", "text": "Half", "stop_reason": "max_tokens"}]


def test_a_providers_blocks_in_an_indexed_attribute_are_read():
    result = user(json.dumps([{"type": "tool_result", "tool_use_id": "c1", "content": "Oslo"}]))
    script = imported([export(span(1, indexed(CHAT[:3])), span(2, indexed([*CHAT[:3], result, CHAT[-1]])))])
    assert (replies_of(script), len(said_in(script))) == (REPLIES, 1)


def test_a_call_of_a_tool_that_the_span_does_not_offer_is_a_mistake():
    offer = {"gen_ai.tool.definitions": json.dumps([{"type": "function", "name": "search"}])}
    assert replies([export(span(1, genai(GENAI[:2]) | offer))])[0]["mistake"] is True


def test_a_captured_header_is_a_secret_elsewhere():
    attributes = genai([HELLO[0], says("assistant", "It is open-sesame-1234")])
    header = {"http.request.header.x-api-key": ["open-sesame-1234"]}
    assert texts([export(span(1, attributes), span(2, header))]) == ["It is [redacted]"]


def test_a_span_may_be_its_own_parent():
    assert texts([export(span(1, genai(HELLO), parent=1))]) == ["Hello"]
