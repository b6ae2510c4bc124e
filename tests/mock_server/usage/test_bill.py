"""All that a provider charges for, and the requests that only fill its cache."""

import json

import pytest

from _looptape_server.history.call import billed_usage
from looptape import MockServer, Tape
from tests.support.rules.cases import FOUND, SEARCH
from tests.support.upstream import recording, upstream
from tests.support.wire import CHAT, MESSAGES, RESPONSES, Raw, body_for

pytestmark = pytest.mark.newest_sdks

ASK = [{"role": "user", "content": "Hi"}]
LONG = "Check the label before you ship. " * 800
TOKENS = {"input_tokens": 1000, "output_tokens": 100}
OPUS, SONNET, GPT = 0.0075, 0.0045, 0.00225
"""What `TOKENS` cost on Opus 5, Sonnet 4.6 and gpt-5."""
GEMINI_USAGE = {"promptTokenCount": 1000, "candidatesTokenCount": 100}


def claude(model="claude-opus-5", top=None, **usage):
    answer = {"id": "msg_1", "role": "assistant", "model": model, "content": [], "stop_reason": "end_turn"}
    return MESSAGES, body_for(MESSAGES, ASK, model=model), {**answer, "usage": TOKENS | usage, **(top or {})}


def step(kind, **more):
    return {"type": kind, **TOKENS, **more}


def fallback(category, output_tokens):
    block = {"type": "fallback", "from": {"model": "claude-opus-5"}, "trigger": {"category": category}}
    declined = step("message", model="claude-opus-5", output_tokens=output_tokens)
    served = step("fallback_message", model="claude-sonnet-4-6")
    return claude(top={"content": [block], "model": "claude-sonnet-4-6"}, iterations=[declined, served])


def responses(*output, **more):
    answer = {"id": "resp_1", "status": "completed", "output": list(output), "usage": TOKENS, **more}
    return RESPONSES, body_for(RESPONSES, ASK, model="gpt-5"), answer


def audio(model, heard=400):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"audio_tokens": heard}}
    return CHAT, body_for(CHAT, ASK, model=model), {"id": "chatcmpl-1", "choices": [], "usage": usage}


def gemini(**usage):
    body = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    return "/v1beta/models/gemini-2.0-flash:generateContent", body, {"usageMetadata": GEMINI_USAGE | usage}


def converse(**more):
    body = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
    answer = {"usage": {"inputTokens": 1000, "outputTokens": 100}, **more}
    return "/model/global.anthropic.claude-sonnet-4-5-20250929-v1:0/converse", body, answer


def search(action):
    return {"type": "web_search_call", "action": {"type": action}}


BILLS = {
    "a compaction": (claude(iterations=[step("compaction"), step("message")]), 2 * OPUS),
    "an advisor": (
        claude("claude-sonnet-4-6", iterations=[step("message"), step("advisor_message", model="claude-opus-5")]),
        SONNET + OPUS,
    ),
    "an advisor with no price": (claude(iterations=[step("message"), step("advisor_message", model="new")]), None),
    "short iterations that add up to a long context": (
        claude("claude-sonnet-4-5", iterations=[step("message", input_tokens=150_000)] * 2),
        2 * (0.45 + 0.0015),
    ),
    "a free refusal before a fallback": (fallback("cyber", 0), SONNET),
    "a billed refusal before a fallback": (fallback("bio", 0), 0.005 + SONNET),
    "a fallback in mid-answer": (fallback("cyber", 100), OPUS + SONNET),
    "fast mode in the US": (claude(speed="fast", inference_geo="us"), OPUS * 2 * 1.1),
    "another geography": (claude(inference_geo="moon"), None),
    "Anthropic's priority tier": (claude(service_tier="priority"), None),
    "searches and fetches": (claude(server_tool_use={"web_search_requests": 2, "web_fetch_requests": 5}), OPUS + 0.02),
    "a new server tool": (claude(server_tool_use={"oracle_requests": 1}), None),
    "flex": (responses(service_tier="flex"), GPT / 2),
    "priority": (responses(service_tier="priority"), GPT * 2),
    "scale": (responses(service_tier="scale"), None),
    "OpenAI's searches": (responses(search("search"), search("open_page"), {"type": "file_search_call"}), GPT + 0.0125),
    "a container": (responses({"type": "code_interpreter_call"}), None),
    "audio": (audio("gpt-audio"), (600 * 2.5 + 400 * 32 + 100 * 10) / 1e6),
    "audio with no price": (audio("gpt-4o-audio-preview"), None),
    "counts that cannot be": (audio("gpt-audio", heard=2000), None),
    "audio on Gemini": (gemini(promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 1000}]), 0.00074),
    "provisioned throughput": (gemini(trafficType="PROVISIONED_THROUGHPUT"), None),
    "Converse's usual tier": (converse(serviceTier={"type": "default"}), SONNET),
    "Converse's flex tier": (converse(serviceTier={"type": "flex"}), None),
}


def answered(folder, path, body, answer, **options):
    """Return the call that a provider gave this answer to."""
    with (
        upstream(lambda handler: handler.answer(answer)) as provider,
        MockServer(folder / "c.yaml", record="all", upstream=provider.url, **options) as server,
    ):
        assert Raw(server.url, path, body).status == 200
        return server.calls[0]


@pytest.mark.parametrize("name", BILLS)
def test_the_bill(tmp_path, name):
    exchange, cost = BILLS[name]
    assert answered(tmp_path, *exchange).cost == pytest.approx(cost)


def test_budgets_count_a_compactions_tokens(tmp_path):
    usage = billed_usage(answered(tmp_path, *BILLS["a compaction"][0]))
    assert (usage.input_tokens, usage.output_tokens) == (2000, 200)


def test_given_prices_cover_a_tier_and_a_tool(tmp_path):
    prices = {"gpt-5": {"input": 1, "output": 10, "tools": {"code_interpreter": 0.03}}}
    exchange = responses({"type": "code_interpreter_call"}, service_tier="scale")
    assert answered(tmp_path, *exchange, prices=prices).cost == 0.032


def test_a_budget_names_what_has_no_price():
    with Tape(["ok"]) as tape:
        tape.openai.responses.create(model="gpt-5", input="Hi", service_tier="scale")
        with pytest.raises(AssertionError, match="service_tier 'scale'"):
            tape.assert_cost(at_most=1)


def test_a_script_is_priced_as_its_request_asks():
    with Tape([{"text": "ok", "usage": TOKENS}] * 4) as tape:
        request = {"model": "claude-opus-5", "max_tokens": 200, "messages": ASK}
        list(tape.anthropic.beta.messages.create(**request, speed="fast", inference_geo="us", stream=True))
        tape.anthropic.messages.batches.create(requests=[{"custom_id": "a", "params": request}])
        assert tape.openai.responses.create(model="gpt-5", input="Hi", service_tier="fast").service_tier == "priority"
        line = json.dumps({"custom_id": "a", "body": {"model": "gpt-5", "input": "Hi"}})
        file = tape.openai.files.create(file=("in.jsonl", line.encode()), purpose="batch")
        tape.openai.batches.create(input_file_id=file.id, endpoint="/v1/responses", completion_window="24h")
    assert [call.cost for call in tape.calls] == pytest.approx([OPUS * 2.2, OPUS / 2, GPT * 2, GPT / 2])


def cost_of_a_call(path, body, **headers):
    with MockServer([{"text": "ok", "usage": {"input_tokens": 100_000, "output_tokens": 0}}]) as server:
        assert Raw(server.url, path, body, headers=headers).status == 200
    return server.calls[0].cost


GEMINI_BODY = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
ON_VERTEX = "/v1/projects/p/locations/global/publishers/google/models/{}:generateContent"


@pytest.mark.parametrize(
    ("path", "keys", "headers"),
    [
        ("/v1beta/models/{}:generateContent", {"serviceTier": "priority"}, {}),
        (ON_VERTEX, {}, {"x-vertex-ai-llm-shared-request-type": "priority"}),
    ],
)
def test_geminis_priority_is_never_priced_as_standard(path, keys, headers):
    path = path.format("gemini-3.6-flash")
    priority = cost_of_a_call(path, GEMINI_BODY | keys, **headers)
    assert priority is None or priority > cost_of_a_call(path, GEMINI_BODY)


def test_vertex_keeps_the_prices_of_gemini_2_5():
    assert cost_of_a_call(ON_VERTEX.format("gemini-2.5-pro"), GEMINI_BODY) == 0.125


def test_invoke_model_is_priced_by_its_url_and_its_headers():
    path = "/model/us.anthropic.claude-sonnet-4-5-20250929-v1:0/invoke"
    body = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
    assert cost_of_a_call(path, body | {"model": "other"}) == 0.33
    assert cost_of_a_call(path, body, **{"x-amzn-bedrock-service-tier": "priority"}) is None


def test_a_scripted_search_has_its_fee():
    with MockServer([{"content": [SEARCH, FOUND], "usage": TOKENS}]) as server:
        Raw(server.url, *claude()[:2])
    assert server.cost == pytest.approx(OPUS + 0.01)


def test_a_write_for_twelve_hours_costs_twice_as_much():
    with Tape([{"text": "ok", "usage": {"output_tokens": 0}}] * 2) as tape:
        for ttl in ("30m", "12h"):
            tape.openai.responses.create(
                model="gpt-5.6", input=LONG, prompt_cache_key=ttl, prompt_cache_options={"ttl": ttl}
            )
    assert tape.calls[1].cost == pytest.approx(2 * tape.calls[0].cost, rel=0.01)


@pytest.mark.parametrize(
    ("path", "change", "hits"),
    [
        (RESPONSES, {"reasoning": {"effort": "high"}}, False),
        (RESPONSES, {"text": {"verbosity": "low"}}, False),
        (RESPONSES, {"service_tier": "flex"}, False),
        (CHAT, {"reasoning_effort": "high"}, False),
        (CHAT, {"verbosity": "low"}, False),
        (RESPONSES, {"reasoning": {"effort": "medium", "summary": "auto"}, "service_tier": "auto"}, True),
        (RESPONSES, {"text": {"verbosity": "medium", "format": {"type": "text"}}}, True),
    ],
)
def test_which_settings_miss_openais_cache(path, change, hits):
    body = body_for(path, [{"role": "user", "content": LONG}], model="gpt-5.5")
    with MockServer(["ok", "ok"]) as server:
        for request in (body, body | change):
            Raw(server.url, path, request)
    usage = server.calls[1].usage
    assert usage.cache_read_input_tokens == hits * (usage.total_input_tokens // 2048 * 2048)


def test_a_pdf_counts_by_its_pages():
    def tokens(data):
        file = {"type": "input_file", "filename": "a.pdf", "file_data": f"data:application/pdf;base64,{data}"}
        with MockServer(["ok"]) as server:
            Raw(server.url, RESPONSES, body_for(RESPONSES, [{"role": "user", "content": [file]}]))
        return server.calls[0].usage.input_tokens

    page = "L1R5cGUgL1BhZ2Ug"  # "/Type /Page "
    assert tokens(page * 3) - tokens(page) == 1000


PREWARMS = [
    (MESSAGES, {"model": "claude-sonnet-4-6", "cache_control": {"type": "ephemeral"}}, {"max_tokens": 0}),
    (RESPONSES, {"model": "gpt-5.6"}, {"prompt_cache_options": {"prewarm": True}}),
]


@pytest.mark.parametrize(("path", "settings", "prewarm"), PREWARMS)
def test_a_prewarm_fills_the_cache_and_uses_no_reply(tmp_path, path, settings, prewarm):
    body = body_for(path, [{"role": "user", "content": LONG}], **settings)

    def talk(server):
        empty, _ = (Raw(server.url, path, request).json for request in (body | prewarm, body))
        first, second = (call.usage for call in server.calls)
        assert (empty.get("content", empty.get("output")), first.output_tokens, server.problems) == ([], 0, [])
        assert second.cache_read_input_tokens == first.cache_creation_input_tokens > 0

    for server in (lambda: recording(tmp_path / "c.yaml", ["Hello"]), lambda: MockServer(tmp_path / "c.yaml")):
        with server() as running:
            talk(running)
