"""The session files of Claude Code and of Codex. tests/frameworks/test_import.py has the real programs write them."""

from tests.support.importing import (
    CLAUDE_CODE,
    CODEX,
    QUESTION,
    REPLIES,
    RESULT,
    USE,
    assistant,
    imported,
    item,
    replies,
    replies_of,
    row,
    said_in,
    text,
    texts,
    user,
)


def turn(name, parent, **more):
    """The rows of a prompt and of its answer, which is the prompt in capitals."""
    answer = assistant([text(name.upper())], id=name)
    return [row(name, parent, user(name), **more), row(name.upper(), name, answer, **more)]


def test_a_result_between_the_rows_of_one_reply_does_not_split_it():
    second = row("x", "d", assistant([{**USE, "id": "c2"}], id="m1"))
    result = row("y", "x", user([{**RESULT, "tool_use_id": "c2"}]))
    first, last = replies([*CLAUDE_CODE[:-1], second, result, CLAUDE_CODE[-1]])
    assert (len(first["tool_use"]), last) == (2, REPLIES[1])


def test_two_replies_in_a_row_stay_two():
    cut = row("b", "a", assistant([text("Half")], id="m1", stop_reason="max_tokens"))
    log = [row("a", None, user("Hi")), cut, row("c", "b", assistant([text("Rest")], id="m2"))]
    assert replies(log) == [{"text": "Half", "stop_reason": "max_tokens"}, {"text": "Rest"}]


def test_claude_codes_own_rows_are_neither_the_user_nor_the_model():
    own = [
        {"type": "system", "subtype": "compact_boundary", "uuid": "f", "logicalParentUuid": "e", "sessionId": "s1"},
        row("g", "f", user("A summary"), isCompactSummary=True),
        row("h", "g", user("<command-name>/compact</command-name>")),
        row("i", "h", user("A hint"), isMeta=True),
        row("j", "i", assistant([text("API Error")], model="<synthetic>"), isApiErrorMessage=True),
    ]
    script = imported([*CLAUDE_CODE, *own, CLAUDE_CODE[-1], *turn("more", "j")])
    assert replies_of(script) == [*REPLIES, {"text": "MORE"}]
    assert said_in(script) == [QUESTION, "more"]
    assert "1 compaction" in script.notes[0] and "1 call that failed" in script.notes[1]


def test_a_branch_that_the_user_went_back_on_is_left_out():
    script = imported([*CLAUDE_CODE, *turn("old", "e"), *turn("older", "OLD"), *turn("new", "e")])
    assert replies_of(script) == [*REPLIES, {"text": "NEW"}]
    assert "1 branch" in script.notes[0]


def test_a_subagent_is_left_out_and_its_own_file_imports():
    side = turn("side", None, isSidechain=True)
    start = row("c", "b", assistant([{**USE, "name": "Agent"}], id="m1"))
    script = imported([*CLAUDE_CODE[:3], start, *side, *CLAUDE_CODE[4:]])
    assert [reply["text"] for reply in replies_of(script)] == ["Looking.", "In Oslo."]
    assert "1 side conversation" in script.notes[0]
    assert texts(side) == ["SIDE"]


def test_a_resumed_session_is_one_conversation_and_another_is_not():
    assert texts([*CLAUDE_CODE, *turn("more", "e", sessionId="s2")])[-1] == "MORE"
    assert texts([*CLAUDE_CODE, *turn("other", None, sessionId="s2")], "s2") == ["OTHER"]


def test_codexs_free_text_stays_text():
    call = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "namespace": "functions", "input": '{"a": 1}'}
    assert replies([item(user("Hi")), item(call)])[0] == {"tool_use": {"name": "exec", "input": '{"a": 1}'}}


def test_codexs_summary_is_no_reply():
    script = imported([*CODEX, {"type": "compacted", "payload": {"replacement_history": [assistant("Summary")]}}])
    assert replies_of(script) == REPLIES
    assert "1 compaction" in script.notes[0]


def test_joined_sessions_of_codex_go_by_their_ids():
    other = [{"type": "session_meta", "payload": {"id": "s2"}}, item(user("Hi")), item(assistant("Hello"))]
    assert (replies([*CODEX, *other], "s1"), texts([*CODEX, *other], "s2")) == (REPLIES, ["Hello"])
