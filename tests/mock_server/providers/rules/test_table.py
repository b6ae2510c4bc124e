"""Every rule, broken on purpose; and requests that only look broken."""

import json
import urllib.request

import anthropic
import pytest

from _looptape_server.providers.registry import APIS
from looptape import MockServer
from tests.support.rules import cases, converse_cases, gemini_cases, interactions_cases, memory_cases
from tests.support.rules.cases import (
    ASK,
    FALLBACK,
    MARKER,
    RESUME,
    answered,
    assistant,
    cached,
    call,
    calls,
    chat,
    messages,
    output,
    responses,
    result,
    text,
    tool,
    use,
    user,
)
from tests.support.rules.reports import REPORTS
from tests.support.wire import MESSAGES, Raw, body_for, every_api, rules_of

BROKEN = cases.BROKEN | gemini_cases.BROKEN | interactions_cases.BROKEN | converse_cases.BROKEN
ACCEPTED = cases.ACCEPTED | gemini_cases.ACCEPTED | interactions_cases.ACCEPTED | converse_cases.ACCEPTED
RULES = {rule.id: rule for api in APIS.values() for rule in api.rules.all}
HEADERS = {
    "anthropic-auth-missing": (messages(), "authorization"),
    "anthropic-version-header": (messages(), "anthropic-version"),
    "chat-auth-missing": (chat(), "authorization"),
    "responses-auth-missing": (responses(), "authorization"),
}


@pytest.fixture
def server():
    with MockServer([{"text": "ok", "times": "forever"}], disable=["tool-choice-ignored", "output-invalid"]) as server:
        yield server


def test_every_rule_has_a_test():
    elsewhere = ("responses-foreign-reasoning", "gemini-call-unanswered", "chat-function-call-unanswered")
    elsewhere += ("anthropic-bedrock-version", "converse-thinking-invalid-signature", "converse-thinking-modified")
    elsewhere += interactions_cases.NEED_A_REPLY
    assert {*BROKEN, *HEADERS, *memory_cases.BROKEN, *gemini_cases.NEED_A_CACHE, *elsewhere} == set(RULES)


@pytest.mark.parametrize("id", BROKEN)
def test_a_broken_request(server, id):
    request, says = BROKEN[id]
    answer = Raw(server.url, *request)
    [problem] = server.problems
    assert (problem.rule, problem.severity, problem.call) == (id, RULES[id].severity, 1)
    assert says in problem.message
    assert problem.path and problem.hint
    if problem.severity == "error":
        assert (answer.status, answer.json.get("error", answer.json)["message"]) == (RULES[id].status, problem.message)
    else:
        assert answer.status == 200


@pytest.mark.parametrize("id", BROKEN)
def test_with_every_rule_disabled_any_request_is_answered(server, id):
    server.disable(*RULES)
    assert (Raw(server.url, *BROKEN[id][0]).status, server.problems) == (200, [])


@pytest.mark.parametrize("id", HEADERS)
def test_a_missing_header_only_warns(server, id):
    request, header = HEADERS[id]
    assert Raw(server.url, *request, headers={header: None}).status == 200
    assert rules_of(server) == [id]


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_near_miss_is_accepted_in_silence(server, name):
    assert (Raw(server.url, *ACCEPTED[name]).status, server.problems) == (200, [])


@pytest.mark.parametrize("name", REPORTS)
def test_a_public_report(server, name):
    report = REPORTS[name]
    assert Raw(server.url, *report.request).status == report.status
    assert rules_of(server) == ([report.rule] if report.rule else [])


@every_api
def test_an_unknown_parameter_passes_with_one_warning(server, api):
    assert [Raw(server.url, api, body_for(api, brand_new=1)).status for _ in range(2)] == [200, 200]
    assert [(problem.severity, problem.path) for problem in server.problems] == [("warning", "brand_new")]


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        (answered(result(output="ok")), "A tool_result block has no `output`"),
        (chat(ASK, calls("a", "b"), tool(), calls("a", "b"), tool("b")), "Append the assistant reply once"),
        (chat(ASK, calls("a"), {"role": "function", "name": "f", "content": "ok"}), "the role `tool`"),
        (responses(output()), "previous_response_id=response.id"),
        (responses(ASK, call(), output(call_id=None)), "An output has no `call_id`"),
        (responses(ASK, call(), output(output=None)), "Put the result in `output`"),
    ],
)
def test_the_hint_names_the_very_mistake(server, request_, says):
    Raw(server.url, *request_)
    assert says in server.problems[0].hint


@pytest.mark.parametrize(
    "function", [{"function": {"name": "f", "input": "{}"}}, {"custom": {"name": "f", "input": ""}}]
)
def test_a_call_is_checked_even_if_every_other_message_is_plain(server, function):
    reply = {"role": "assistant", "content": None, "tool_calls": [{"id": "a", "type": "function", **function}]}
    assert Raw(server.url, *chat(ASK, reply, tool())).status == 400
    assert rules_of(server) == ["chat-tool-call-shape"]


def test_a_refusal_has_the_providers_body_and_nothing_of_ours(server):
    body = Raw(server.url, *BROKEN["chat-arguments-not-string"][0]).json
    param = "messages[1].tool_calls[0].function.arguments"
    message = f"Invalid type for '{param}': expected a string, but got an object instead."
    assert body == {
        "error": {"message": message, "type": "invalid_request_error", "param": param, "code": "invalid_type"}
    }
    answer = Raw(server.url, *BROKEN["anthropic-sampling-range"][0])
    error = {"type": "invalid_request_error", "message": "top_p: range: 0..1"}
    assert answer.json == {"type": "error", "error": error, "request_id": answer.headers["request-id"]}


@pytest.mark.parametrize(
    ("request_", "rule"),
    [
        (messages(ASK, assistant(FALLBACK, use()), ASK), "anthropic-tool-use-without-result"),
        (messages(ASK, assistant(use()), ASK, resumption=RESUME), "anthropic-tool-use-without-result"),
        (messages(ASK, {"role": "system"}), "anthropic-block-field-required"),
        (
            messages(ASK, assistant(text("a")), model="claude-opus-5", resumption={"type": "enabled"}, compaction=None),
            "anthropic-prefill-unsupported",
        ),
    ],
)
def test_an_exemption_goes_no_further(server, request_, rule):
    assert (Raw(server.url, *request_).status, rules_of(server)) == (400, [rule])


@pytest.mark.parametrize(("max_tokens", "outcome"), [(300_000, "succeeded"), (300_001, "errored")])
def test_a_beta_raises_the_output_limit_of_a_batch(server, max_tokens, outcome):
    item = {"custom_id": "a", "params": messages(model="claude-opus-4-6", max_tokens=max_tokens)[1]}
    with anthropic.Anthropic(base_url=server.url, api_key="k") as client:
        batch = client.beta.messages.batches.create(requests=[item], betas=["output-300k-2026-03-24"])
        assert [line.result.type for line in client.beta.messages.batches.results(batch.id)] == [outcome]


def test_a_thread_counts_only_the_cache_markers_that_are_sent(server):
    answer = Raw(server.url, *messages(user(cached()), system=[cached()], thread={"type": "create"}))
    for markers in ([cached()], [cached("1h")], [cached()], [cached()] * 4, [cached()] * 5):
        assert server.problems == []
        thread = {"type": "continue", "previous_message_id": answer.json["id"]}
        answer = Raw(server.url, *messages(user(*markers), thread=thread))
    assert answer.json["error"]["message"].endswith("Found 5.")


def test_a_cache_marker_on_empty_text(server):
    answer = Raw(server.url, *messages(user(text("", cache_control=MARKER)), assistant(text("a")), ASK))
    assert answer.json["error"]["message"] == (
        "messages.0.content.0.text: cache_control cannot be set for empty text blocks"
    )


@pytest.mark.parametrize(("words", "is_half"), [("\ud83d", True), ("\ud83d and more", True), ("\\ud83d 😀", False)])
def test_half_a_surrogate_pair_is_named(server, words, is_half):
    unclosed = json.dumps(messages(user(text(words)))[1]).encode()[:-1]
    request = urllib.request.Request(f"{server.url}/v1/messages", unclosed, {"content-type": "application/json"})
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(request)
    with refusal.value as response:
        assert (b"not valid JSON: no low surrogate in string" in response.read()) == is_half


@pytest.mark.parametrize("signature", ["{id}", "{encrypted_content}", "{encrypted_content}@{id}"])
def test_openais_reasoning_is_no_signature_for_claude(signature):
    with MockServer([{"thinking": "Hm.", "text": "a"}, "ok"]) as server:
        reasoning = Raw(server.url, *responses()).json["output"][0]
        thought = {"type": "thinking", "thinking": "", "signature": signature.format(**reasoning)}
        assert Raw(server.url, *messages(ASK, assistant(thought, text("a")), ASK)).status == 400
        assert rules_of(server) == ["anthropic-thinking-invalid-signature"]


@pytest.mark.parametrize("fault", ["end_after", "error_after"])
def test_a_signature_from_a_broken_stream_stays_valid_when_the_thought_is_served_again(fault):
    reply = {"thinking": "Hm.", "text": "a"}
    with MockServer([{**reply, "fault": {fault: -3}}, reply, "ok"]) as server:
        path, body = messages()
        deltas = [event.get("delta", {}) for event in Raw(server.url, path, body | {"stream": True}).events]
        [signature] = [delta["signature"] for delta in deltas if "signature" in delta]
        assert Raw(server.url, path, body).json["content"][0]["signature"] != signature
        thought = {"type": "thinking", "thinking": "Hm.", "signature": signature}
        assert Raw(server.url, *messages(ASK, assistant(thought, text("a")), ASK)).status == 200


def test_claudes_signature_is_no_reasoning_for_openai():
    with MockServer([{"thinking": "Hm.", "text": "a"}, "ok"]) as server:
        signature = Raw(server.url, *messages()).json["content"][0]["signature"]
        answer = Raw(server.url, *responses(ASK, {"type": "reasoning", "summary": [], "encrypted_content": signature}))
        assert (answer.status, answer.json["error"]["code"]) == (400, "invalid_encrypted_content")
        assert rules_of(server) == ["responses-foreign-reasoning"]


def test_a_request_over_anthropics_limit(server):
    answer = Raw(server.url, MESSAGES, body_for(MESSAGES, [user(text("x" * 32 * 2**20))]))
    assert (answer.status, answer.json["error"]["type"]) == (413, "request_too_large")
    assert rules_of(server) == ["anthropic-request-too-large"]


def test_an_unknown_rule_id_gets_a_suggestion(server):
    with pytest.raises(ValueError, match="Did you mean 'chat-content-null'"):
        server.disable("chat-content-none")
