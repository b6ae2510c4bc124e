"""The classic mistakes of a tool loop: through the real SDKs, and in generated conversations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from looptape import MockServer
from tests.support.rules import cases
from tests.support.wire import (
    APIS,
    CALL,
    CHAT,
    MESSAGES,
    OTHER_CALL,
    QUESTION,
    RESPONSES,
    Raw,
    Talk,
    body_for,
    both_forms,
    every_api,
    ids_of,
    results_for,
    sdk_of,
    text_of,
    turn_of,
)

NOTE = {"role": "user", "content": "Here you are:"}
# The history that a mistake makes, the rule that refuses it on each API (None: accepted), and words of its hint.
MISTAKES = {
    "turn not replayed": (
        lambda turn, results, ids: [QUESTION, *results(ids)],
        ("anthropic-tool-result-without-use", "chat-tool-message-without-call", "responses-output-without-call"),
        "Append the assistant reply before its results",
    ),
    "wrong id": (
        lambda turn, results, ids: [QUESTION, *turn, *results([ids[0], "wrong"])],
        ("anthropic-tool-result-without-use", "chat-tool-call-id-unknown", "responses-output-without-call"),
        "The id is wrong: expected ",
    ),
    "parallel result missing": (
        lambda turn, results, ids: [QUESTION, *turn, *results(ids[:1])],
        ("anthropic-tool-use-without-result", "chat-tool-calls-unanswered", "responses-call-without-output"),
        "one result for every call",
    ),
    "result twice": (
        lambda turn, results, ids: [QUESTION, *turn, *results([*ids, ids[0]])],
        ("anthropic-duplicate-tool-result", "chat-duplicate-tool-message", None),
        "each result once",
    ),
    "text before the results": (
        lambda turn, results, ids: [QUESTION, *turn, NOTE, *results(ids)],
        ("anthropic-tool-result-not-first", "chat-tool-calls-unanswered", None),
        "result",
    ),
    "dict as a result": (
        lambda turn, results, ids: [QUESTION, *turn, *results(ids, {"status": "shipped"})],
        ("anthropic-tool-result-content-object", "chat-content-wrong-type", "responses-output-wrong-type"),
        "json.dumps",
    ),
    "results appended as a list": (
        lambda turn, results, ids: [QUESTION, *turn, results(ids)],
        ("anthropic-content-wrong-type", "chat-unknown-role", "responses-unknown-role"),
        " += ",
    ),
    "history trimmed": (
        lambda turn, results, ids: results(ids),
        ("anthropic-tool-result-without-use", "chat-tool-message-without-call", "responses-output-without-call"),
        "The history starts after the call",
    ),
}


@every_api
@both_forms
@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_refused_wherever_the_api_refuses_it(api, stream, name):
    make, rules, hint = MISTAKES[name]
    rule = rules[APIS.index(api)]
    with MockServer([{"tool_use": [CALL, OTHER_CALL]}, "Done."]) as server:
        talk = Talk(api, server.url, stream)
        reply = talk.send()
        turn, ids = turn_of(api, reply), ids_of(api, reply)
        history = make(turn, lambda *args: results_for(api, *args), ids)
        if rule:
            with pytest.raises(sdk_of(api).BadRequestError) as raised:
                talk.send(history)
            assert "looptape" not in str(raised.value)
            history = [QUESTION, *turn, *results_for(api, ids)]  # the refused call used no reply
        assert text_of(api, talk.send(history)) == "Done."
    assert [problem.rule for problem in server.problems] == ([rule] if rule else [])
    assert all(hint in problem.hint for problem in server.problems)


@pytest.mark.parametrize(
    ("api", "make", "hint"),
    [
        (RESPONSES, lambda reply, ids: [reply, *results_for(RESPONSES, ids)], "`input += response.output`"),
        (RESPONSES, lambda reply, ids: [*reply.output, {"id": "x", "call_id": ids[0], "output": ""}], "'type'"),
        (CHAT, lambda reply, ids: [*turn_of(CHAT, reply), *results_for(MESSAGES, ids)], "is Anthropic's shape"),
    ],
    ids=["whole response appended", "result without a type", "another API's result"],
)
def test_a_mistake_of_one_api(api, make, hint):
    with MockServer([{"tool_use": CALL}]) as server:
        talk = Talk(api, server.url)
        reply = talk.send()
        with pytest.raises(sdk_of(api).BadRequestError):
            talk.send([QUESTION, *make(reply, ids_of(api, reply))])
    [problem] = server.problems
    assert hint in problem.hint


def history_of(api, rounds):
    """Each round is what the model says, the ids of its calls, the ids of the results, and what the user adds."""
    history = [QUESTION]
    for said, called, answered, added in rounds:
        if api == MESSAGES:
            history.append(cases.assistant(*[cases.text(said)] * bool(said), *map(cases.use, called)))
        elif api == CHAT:
            history.append(
                {**cases.calls(*called), "content": said} if called else {"role": "assistant", "content": said}
            )
        else:
            history += [{"role": "assistant", "content": said}] * bool(said) + [cases.call(call_id=id) for id in called]
        history += results_for(api, answered) * bool(answered) + [{"role": "user", "content": added}] * bool(added)
    return history


@st.composite
def valid_rounds(draw):
    words = st.text(min_size=1, max_size=8).filter(str.strip)
    rounds = []
    for n, size in enumerate(draw(st.lists(st.integers(0, 3), min_size=1, max_size=6).filter(any))):
        called, optional = [f"id_{n}_{k}" for k in range(size)], st.just("") | words if size else words
        rounds.append([draw(optional), called, list(draw(st.permutations(called))), draw(optional)])
    return rounds


@pytest.fixture(scope="module")
def server():
    with MockServer([{"text": "ok", "times": "forever"}]) as server:
        yield server


@pytest.mark.parametrize("api", [MESSAGES, CHAT, RESPONSES])
@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(rounds=valid_rounds(), data=st.data())
def test_a_valid_conversation_passes_and_one_broken_pairing_never_does(server, api, rounds, data):
    before = len(server.problems)
    assert Raw(server.url, api, body_for(api, history_of(api, rounds))).status == 200
    assert server.problems[before:] == []

    ids = data.draw(st.sampled_from([ids for _, called, answered, _ in rounds for ids in (called, answered) if ids]))
    position = data.draw(st.integers(0, len(ids) - 1))
    ids[position : position + 1] = data.draw(st.sampled_from([[], ["other"]]))
    assert Raw(server.url, api, body_for(api, history_of(api, rounds))).status == 400
