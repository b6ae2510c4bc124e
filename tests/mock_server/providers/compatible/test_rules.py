"""What each compatible server refuses, and what it takes although OpenAI would not."""

import random

import openai
import pytest

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.interface import NO_CONTEXT
from _looptape_server.providers.registry import compatible_rules, find_route
from looptape import MockServer
from tests.support.mutation import SEED, mutated, places
from tests.support.rules.compatible_cases import (
    CASES,
    MODELS,
    PAIRED,
    SAID,
    TOOLS,
    USER,
    calling,
    history,
    provider_of,
    request_for,
    result,
)
from tests.support.wire import CALL, CHAT, Raw, body_for, rules_of

RULES = {rule.id: rule for rules in compatible_rules().values() for rule in rules}
LENIENT = ["gemini", "groq", "ollama", "openrouter", "vllm"]


def violations(provider, request):
    api = find_route(HttpRequest("POST", "/v1/chat/completions", {}), provider).api
    return api.rules.violations(api.read(request, NO_CONTEXT), ())


def test_every_rule_has_a_test():
    needs_a_server = {
        id for id in RULES if id.endswith(("-call-unanswered", "-result-unmatched", "-no-responses", "-stateless"))
    }
    assert set(CASES) == RULES.keys() - needs_a_server - {"openrouter-signature-altered"}


@pytest.mark.parametrize(
    ("change", "status"), [(str, 200), (lambda data: "skip_thought_signature_validator", 200), (str.lower, 400)]
)
def test_openrouter_wants_geminis_signature_back_unchanged(change, status):
    body = body_for(CHAT, model="google/gemini-3-flash-preview")
    with MockServer([{"tool_use": CALL}, "Done."], provider="openrouter") as server:
        said = Raw(server.url, CHAT, body).json["choices"][0]["message"]
        said["reasoning_details"][-1]["data"] = change(said["reasoning_details"][-1]["data"])
        answer = {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": "9"}
        assert Raw(server.url, CHAT, body | {"messages": [*body["messages"], said, answer]}).status == status
    assert ("openrouter-signature-altered" in rules_of(server)) == (status == 400)


@pytest.mark.parametrize("id", CASES)
def test_a_broken_request_and_its_near_miss(id):
    provider = provider_of(id)
    broken, sound = (request_for(provider, keys) for keys in CASES[id])
    first = violations(provider, broken)[0]
    assert (first.rule.id, first.refuses) == (id, RULES[id].severity == "error")
    assert violations(provider, sound) == []


@pytest.mark.parametrize(
    ("id", "keys"),
    [
        ("openrouter-reasoning-details-missing", PAIRED | {"model": "google/gemini-3.6-flash"}),
        ("mistral-role-order", history(calling(), result(), USER, model="mistral-5-flash")),
        ("mistral-unknown-parameter", {"stream_options": {"include_usage": True}}),
        ("deepseek-reasoning-missing", history(calling(reasoning_content="Hm."), result(), SAID, USER, **TOOLS)),
        ("groq-unknown-parameter", {"verbosity": "low"}),
    ],
)
def test_what_a_server_may_take_only_warns(id, keys):
    found = violations(provider_of(id), request_for(provider_of(id), keys))
    assert [(one.rule.id, one.problem.severity) for one in found] == [(id, "warning")]


@pytest.mark.parametrize("provider", MODELS)
def test_openais_own_rules_do_not_apply(provider):
    loose = {"type": "function", "function": {"name": "f", "strict": True, "parameters": {"type": "object"}}}
    request = request_for(provider, {"model": "o3", "max_tokens": 50, "temperature": 0.2, "tools": [loose]})
    assert any(one.refuses for one in violations("openai", request))
    assert violations(provider, request) == []


@pytest.mark.parametrize("provider", MODELS)
def test_the_rules_run_on_any_mutation(provider):
    choose = random.Random(SEED)
    requests = [request_for(provider, keys) for pair in CASES.values() for keys in pair if len(str(keys)) < 900]
    donors = [place for request in requests for place in places(request)]
    found = {
        one.rule.id
        for _ in range(500)
        for one in violations(provider, mutated(choose.choice(requests), donors, choose))
    }
    assert any(id.startswith(provider) for id in found)


@pytest.mark.parametrize("provider", LENIENT)
def test_a_lost_result_fails_where_the_server_would_answer(provider):
    script = [{"tool_use": [{"name": "find", "input": {"n": 1}}, {"name": "find", "input": {"n": 2}}]}, "Shelf 9."]
    with MockServer(script, provider=provider) as server, openai.OpenAI(base_url=server.url, api_key="k") as client:
        said = client.chat.completions.create(model="any", messages=[USER], **TOOLS).choices[0].message
        client.chat.completions.create(model="any", messages=[USER, said, result(said.tool_calls[0].id)], **TOOLS)
    (problem,) = server.problems
    assert (problem.rule.endswith("-call-unanswered"), problem.severity) == (True, "error")


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("keeps_the_turn", [False, True])
def test_a_result_that_answers_no_call_fails_everywhere(provider, keeps_the_turn):
    script = [{"tool_use": {"name": "find"}}, "Shelf 9."]
    with MockServer(script, provider=provider) as server:
        said = Raw(server.url, CHAT, {"model": "any", "messages": [USER], **TOOLS}).json["choices"][0]["message"]
        sent = [said, result("abcdefghi")] if keeps_the_turn else [result(said["tool_calls"][0]["id"])]
        Raw(server.url, CHAT, {"model": "any", "messages": [USER, *sent], **TOOLS})
    problem = server.problems[0]
    assert problem.severity == "error"
    if provider in ("groq", "ollama", "openrouter", "vllm"):
        assert problem.rule == f"{provider}-result-unmatched"
        assert ("The id is wrong" if keeps_the_turn else "Append the assistant reply") in problem.hint


@pytest.mark.parametrize(("provider", "rules"), [("ollama", ["ollama-stateless"]), ("vllm", [])])
def test_a_chain_of_responses_needs_a_server_that_keeps_them(provider, rules):
    with MockServer(["A", "B"], provider=provider) as server, openai.OpenAI(base_url=server.url, api_key="k") as client:
        first = client.responses.create(model="any", input="Which shelf?")
        client.responses.create(model="any", input="And the other?", previous_response_id=first.id)
    assert [problem.rule for problem in server.problems] == rules


@pytest.mark.parametrize(("provider", "more"), [("groq", []), ("gemini", ["gemini-no-responses"])])
def test_the_responses_api(provider, more):
    script = [{"tool_use": [{"name": "find", "input": {"n": 1}}, {"name": "find", "input": {"n": 2}}]}, "Shelf 9."]
    ask = {"model": "any", "tools": [{"type": "function", "name": "find"}], "extra_body": {"top_k": 4}}
    with MockServer(script, provider=provider) as server, openai.OpenAI(base_url=server.url, api_key="k") as client:
        calls = client.responses.create(input=[USER], **ask).output
        output = {"type": "function_call_output", "call_id": calls[0].call_id, "output": "9"}
        client.responses.create(input=[USER, *calls, output], **ask)
    assert {problem.rule for problem in server.problems} == {f"{provider}-responses-call-unanswered", *more}
