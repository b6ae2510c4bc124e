"""The option `context_window`."""

from contextlib import suppress

import pytest

from looptape import MockServer, Tape
from tests.support.wire import (
    CHAT,
    MESSAGES,
    RESPONSES,
    Raw,
    body_for,
    both_forms,
    client_for,
    every_api,
    resource_of,
    sdk_of,
    text_of,
)

LONG = "The build failed again. " * 2000
WORDS = {
    MESSAGES: "prompt is too long: {tokens} tokens > {window} maximum",
    CHAT: "maximum context length is {window} tokens. However, your messages resulted in {tokens} tokens.",
    RESPONSES: "context window of this model. Please adjust your input and try again. ({tokens} tokens > {window} max",
}


def ask(api, server, text, **more):
    body = body_for(api, [{"role": "user", "content": text}], **more)
    return resource_of(api, client_for(api, server.url)).create(**body)


@every_api
@both_forms
def test_one_token_too_many_is_refused_in_the_providers_words(api, stream):
    with MockServer(["ok"]) as server:
        ask(api, server, LONG)
    tokens = server.calls[0].usage.total_input_tokens
    with Tape(["ok"], context_window=tokens) as tape:
        ask(api, tape, LONG)
    with MockServer(context_window=tokens - 1) as server, pytest.raises(sdk_of(api).BadRequestError) as refusal:
        ask(api, server, LONG, stream=stream)
    assert WORDS[api].format(tokens=tokens, window=tokens - 1) in refusal.value.message
    assert api == MESSAGES or refusal.value.code == "context_length_exceeded"


@every_api
def test_code_that_catches_the_refusal_and_goes_on_passes(api):
    with Tape(["ok"], context_window=4000, strict=True) as tape:
        with pytest.raises(sdk_of(api).BadRequestError):
            ask(api, tape, LONG)
        ask(api, tape, "The build failed.")
    assert [call.status for call in tape.calls] == [400, 200]
    assert tape.problems == []


@pytest.mark.parametrize(
    ("api", "more", "status"),
    [
        (RESPONSES, {"truncation": "auto"}, 200),
        (RESPONSES, {"truncation": "disabled"}, 400),
        (RESPONSES, {"context_management": [{"type": "compaction", "compact_threshold": 2000}]}, 200),
        (MESSAGES, {"context_management": {"edits": [{"type": "compact_20260112"}]}}, 200),
        (MESSAGES, {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}, 200),
        (MESSAGES, {"context_management": {"edits": []}}, 400),
    ],
)
def test_a_request_that_the_provider_may_shorten_is_answered(api, more, status):
    with MockServer(["ok"], context_window=4000) as server, suppress(sdk_of(api).BadRequestError):
        ask(api, server, LONG, extra_body=more)
    assert server.calls[0].status == status


def test_history_that_the_server_holds_counts():
    with MockServer(["ok"], context_window=15_000) as server:
        first = ask(RESPONSES, server, LONG)
        with pytest.raises(sdk_of(RESPONSES).BadRequestError, match="context window"):
            ask(RESPONSES, server, LONG, previous_response_id=first.id)


def test_each_model_has_its_own_window_by_default():
    with Tape(["ok"]) as tape:
        with pytest.raises(sdk_of(CHAT).BadRequestError, match="maximum context length is 8192 tokens"):
            ask(CHAT, tape, LONG * 2, model="gpt-4")
        ask(CHAT, tape, LONG * 2, model="gpt-4o")
    assert tape.problems == []


@pytest.mark.parametrize(
    ("words", "more", "headers", "options", "status"),
    [
        (300_000, {}, {}, {}, 400),
        (170_000, {}, {}, {}, 200),
        (300_000, {}, {}, {"context_window": None}, 200),
        (300_000, {"model": "my-deployment"}, {}, {}, 200),
        (300_000, {"model": "claude-sonnet-4-5[1m]"}, {}, {}, 200),
        (300_000, {}, {"anthropic-beta": "a,context-1m-2025-08-07"}, {}, 200),
        (300_000, {"anthropic_beta": ["context-1m-2025-08-07"]}, {}, {}, 200),
        (1_500_000, {"model": "claude-sonnet-4-5[1m]"}, {}, {}, 400),
    ],
)
def test_only_what_the_model_surely_refuses_is_refused(words, more, headers, options, status):
    body = body_for(MESSAGES, [{"role": "user", "content": "word " * words}], **{"model": "claude-sonnet-4-5", **more})
    with MockServer(["ok"], **options) as server:
        assert Raw(server.url, MESSAGES, body, headers=headers).status == status


def test_an_estimate_just_over_the_window_is_answered():
    with MockServer(["ok"]) as server:
        ask(CHAT, server, "word " * 140_000, model="gpt-4o")
    assert server.calls[0].usage.total_input_tokens > 128_000


def test_a_small_request_does_not_load_the_list_of_models(monkeypatch):
    monkeypatch.delattr("_looptape_server.usage.context_window.context_window_of")
    with Tape(["ok"]) as tape:
        assert text_of(CHAT, ask(CHAT, tape, "word " * 5000, model="gpt-4o")) == "ok"


@pytest.mark.parametrize("swallowed", [(), (Exception,)], ids=["dies", "swallows"])
def test_code_that_does_not_recover_is_told_what_overflowed(swallowed):
    with pytest.raises(AssertionError, match=r"(?s)context-window-exceeded.*messages\[0\].*8,192"):
        with Tape(["ok"]) as tape, suppress(*swallowed):
            ask(CHAT, tape, LONG * 2, model="gpt-4")


def test_giving_up_only_warns_where_the_cassette_expects_no_more():
    with MockServer() as server, suppress(sdk_of(CHAT).BadRequestError):
        ask(CHAT, server, LONG * 2, model="gpt-4")
    assert [(one.rule, one.severity, one.call) for one in server.problems] == [
        ("context-window-exceeded", "warning", 1)
    ]


@pytest.mark.parametrize(("setting", "status"), [("", 400), ("none", 200)])
def test_the_ini_setting_turns_it_off(pytester, setting, status):
    pytester.makeini(f"[pytest]\nlooptape_context_window = {setting}")
    pytester.makepyfile(f"""
        import contextlib

        def test_it(tape):
            tape.reply("ok", times="forever").allow("context-window-exceeded")
            with contextlib.suppress(Exception):
                tape.openai.responses.create(model="gpt-4", input="word " * 20_000)
            assert tape.calls[0].status == {status}
    """)
    pytester.runpytest().assert_outcomes(passed=1)


def test_a_refused_request_is_not_recorded_and_is_refused_again_in_replay(tmp_path):
    path = tmp_path / "compaction.yaml"
    with MockServer(["ok"]) as upstream:
        for options in ({"record": "all", "upstream": upstream.url}, {}):
            with Tape(path, context_window=4000, **options) as tape:
                with pytest.raises(sdk_of(CHAT).BadRequestError, match="maximum context length"):
                    ask(CHAT, tape, LONG)
                ask(CHAT, tape, "The build failed.")
    assert len(upstream.calls) == 1


def test_the_ini_setting_and_the_marker(pytester):
    pytester.makeini("[pytest]\nlooptape_context_window = 50")
    pytester.makepyfile("""
        import openai, pytest

        def ask(tape):
            tape.reply("ok", times="forever")
            tape.openai.responses.create(model="gpt-test", input="word " * 200)

        def test_setting(tape):
            with pytest.raises(openai.BadRequestError, match="> 50 maximum"):
                ask(tape)

        @pytest.mark.cassette(context_window=4000)
        def test_marker(tape):
            ask(tape)
    """)
    pytester.runpytest().assert_outcomes(passed=2)


@pytest.mark.parametrize("given", [0, -1, True, 4000.0, "4k", "Model"])
def test_a_bad_window_is_named(given):
    with pytest.raises(ValueError, match="`context_window` is a number"):
        MockServer(context_window=given)
