"""The simulated prompt cache, as the real SDKs see it, and the assertion on it."""

import pytest

from looptape import Tape

RULES = "Check the label before you ship anything at all. " * 250
MARK = {"cache_control": {"type": "ephemeral"}}
TOOLS = [{"name": name, "description": RULES, "input_schema": {"type": "object"}} for name in ("look", "book")]


@pytest.fixture
def tape():
    tape = Tape(["Done."], play="repeat").start()
    yield tape
    tape.stop()


def text(words, **more):
    return {"type": "text", "text": words, **more}


def history(turns, opening="Ship it."):
    more = [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "And the next."}]
    return [{"role": "user", "content": opening}, *more * turns]


def ask(tape, system=RULES, messages=None, model="claude-sonnet-4-6", **body):
    messages = messages or history(0)
    reply = tape.anthropic.messages.create(
        model=model, max_tokens=5000, system=system, messages=messages, extra_body=body
    )
    return reply.usage


def chat(tape, system, turns=0, model="gpt-4.1", **body):
    messages = [{"role": "system", "content": system}, *history(turns)]
    tape.openai.chat.completions.create(model=model, messages=messages, extra_body=body)
    return tape.calls[-1].usage


def failure(tape, at_least=0.9):
    with pytest.raises(AssertionError) as raised:
        tape.assert_cache_hit_rate(at_least=at_least)
    return str(raised.value)


def test_each_call_reads_what_the_last_one_left_and_the_parts_add_up(tape):
    kept = 0
    for turns in range(4):
        usage = ask(tape, messages=history(turns), **MARK)
        assert usage.cache_read_input_tokens == kept
        assert usage.cache_creation_input_tokens > 0
        kept += usage.cache_creation_input_tokens
    tape.assert_cache_hit_rate(at_least=0.95)
    assert ask(tape, messages=history(3)).input_tokens == kept + usage.input_tokens


def test_a_marker_that_moves_on_is_no_change(tape):
    first = ask(tape, messages=history(0, [text("Ship it.", **MARK)]))
    later = [*history(1)[:-1], {"role": "user", "content": [text("More.", **MARK)]}]
    assert ask(tape, messages=later).cache_read_input_tokens == first.cache_creation_input_tokens > 0


@pytest.mark.parametrize(
    "change, levels",
    [
        ({"tool_choice": {"type": "auto"}}, 3),
        ({"tool_choice": {"type": "none"}}, 2),
        ({"thinking": {"type": "adaptive"}}, 2),
        ({"speed": "fast"}, 1),
        ({"system": [text("Other.", **MARK)]}, 1),
        ({"tools": [TOOLS[1], TOOLS[0] | MARK]}, 0),
        ({"model": "claude-sonnet-4-5"}, 0),
    ],
)
def test_a_change_invalidates_its_level_and_those_after(tape, change, levels):
    request = {"tools": [TOOLS[0], TOOLS[1] | MARK], "system": [text(RULES * 2, **MARK)], **MARK}
    request["messages"] = history(0, RULES * 2)
    whole = ask(tape, **request).cache_creation_input_tokens
    assert ask(tape, **request | change).cache_read_input_tokens / whole == pytest.approx(levels / 3, abs=0.03)


def test_an_hour_is_reported_apart(tape):
    system = [text(RULES, cache_control={"type": "ephemeral", "ttl": "1h"})]
    usage = ask(tape, system, history(0, RULES * 2), **MARK)
    split = usage.cache_creation
    assert split.ephemeral_1h_input_tokens + split.ephemeral_5m_input_tokens == usage.cache_creation_input_tokens
    assert split.ephemeral_5m_input_tokens == pytest.approx(2 * split.ephemeral_1h_input_tokens, rel=0.05)


def test_a_replys_own_usage_wins_but_not_over_the_assertion():
    with Tape(["a", {"text": "b", "usage": {"cache_read_input_tokens": 1000}}]) as tape:
        whole = ask(tape).input_tokens
        usage = ask(tape)
    assert (usage.cache_read_input_tokens, usage.input_tokens) == (1000, whole - 1000)
    assert "has no cache marker" in failure(tape, 0.1)


def test_an_error_writes_nothing():
    with Tape([{"error": 529}, "a"]) as tape:
        assert ask(tape, **MARK).cache_read_input_tokens == 0
    assert "no model answered twice in 2 calls" in failure(tape)


def test_a_failure_shows_the_place_both_texts_and_the_price(tape):
    for turns in range(3):
        ask(tape, [text(f"{RULES}It is 10:0{turns}.\x1b", **MARK)], history(turns))
    message = failure(tape)
    lost = sum(call.usage.cache_creation_input_tokens for call in tape.calls[:2])
    for words in ("call 2 left that of call 1 at system[0]", "It is 10:00.\\x1b", "It is 10:01.", f"{lost:,} cached"):
        assert words in message
    assert f"${lost * (3.75 - 0.3) / 1e6:.4f}" in message
    assert [call.details.cache.broke for call in tape.calls] == [False, True, True]


def test_a_prefix_under_the_models_minimum_is_explained(tape):
    for _ in range(2):
        assert ask(tape, model="claude-haiku-4-5", **MARK).cache_creation_input_tokens == 0
    assert "under the 4,096 tokens that claude-haiku-4-5 needs" in failure(tape)


def test_the_look_back_ends_after_twenty_blocks(tape):
    ask(tape, **MARK)
    assert ask(tape, messages=history(10), **MARK).cache_read_input_tokens == 0
    assert "further back than the provider looks" in failure(tape)
    assert ask(tape, messages=history(19), **MARK).cache_read_input_tokens > 0


def test_a_history_after_the_last_marker_is_explained(tape):
    for turns in range(2):
        ask(tape, [text(RULES, **MARK)], history(turns, RULES))
    assert "after its last cache marker, at system[0]" in failure(tape)


def test_a_rate_is_a_share(tape):
    with pytest.raises(ValueError, match="from 0 to 1"):
        tape.assert_cache_hit_rate(at_least=80)


@pytest.mark.parametrize(
    "prompts, warned_in",
    [
        ([f"It is 10:00:0{n}. {RULES}" for n in range(4)], [2]),
        ([f"{RULES} Run {n:08}-0000-4000-8000-000000000000" for n in range(2)], [2]),
        ([f"{RULES} Notes: {word}" for word in "abcd"], [4]),
        ([f"{RULES} Notes: {word}" for word in "abc"], []),
        ([f"It is 10:0{n}. {RULES}" for n in (0, 0, 1, 1)], []),
        ([f"You are the {role}. " * 600 for role in ("planner", "coder", "tester", "judge", "writer")], []),
        ([RULES] * 5, []),
    ],
    ids=["clock", "uuid", "notes", "two edits", "read between", "handoffs", "stable"],
)
def test_only_a_sure_mistake_warns(tape, prompts, warned_in):
    for turns, prompt in enumerate(prompts):
        ask(tape, [text(prompt, **MARK)], history(turns))
    assert [(one.rule, one.call) for one in tape.problems] == [("cache-never-read", call) for call in warned_in]


def test_new_conversations_and_compactions_do_not_warn(tape):
    for turns in range(5):
        ask(tape, messages=history(turns, f"Summary at 10:0{turns}."), **MARK)
    assert not tape.problems


def test_openai_reads_any_prefix_in_steps(tape):
    first = chat(tape, f"{RULES}It is 10:00.")
    assert (first.cache_read_input_tokens, first.cache_creation_input_tokens) == (0, 0)
    read = chat(tape, f"{RULES}It is 10:01.").cache_read_input_tokens
    assert read % 128 == 0 and 0 < first.input_tokens - read < 200
    assert chat(tape, f"It is 10:02. {RULES}").cache_read_input_tokens == 0
    assert "call 3 left that of call 2 at messages[0]" in failure(tape)


def test_openai_reads_a_stored_history(tape):
    first = tape.openai.responses.create(model="gpt-4.1", input=RULES)
    second = tape.openai.responses.create(model="gpt-4.1", input="More.", previous_response_id=first.id)
    assert second.usage.input_tokens_details.cached_tokens == first.usage.input_tokens // 128 * 128 > 0


def test_newer_openai_models_read_only_up_to_a_breakpoint(tape):
    written = chat(tape, RULES, model="gpt-5.6").cache_creation_input_tokens
    assert chat(tape, RULES, 30, model="gpt-5.6").cache_read_input_tokens == written > 0
    assert chat(tape, f"{RULES}!", model="gpt-5.6").cache_read_input_tokens == 0
    rules = text(RULES, prompt_cache_breakpoint={"mode": "explicit"})
    reads = [chat(tape, [rules, text(time)], model="gpt-5.6").cache_read_input_tokens for time in ("10:00", "10:01")]
    assert reads[0] == 0 < reads[1]
    off = chat(tape, RULES, model="gpt-5.6", prompt_cache_options={"mode": "explicit"})
    assert off.input_tokens == off.total_input_tokens


def test_a_bounded_server_forgets_the_oldest_prompts(tape):
    tape.core.state.limit_memory(8 * 3 * len(RULES))
    for number in range(5):
        chat(tape, f"{number} {RULES}")
    assert chat(tape, f"4 {RULES}").cache_read_input_tokens > 0
    assert chat(tape, f"0 {RULES}").cache_read_input_tokens == 0
