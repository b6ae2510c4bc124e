"""The replies, errors and prices of the compatible servers, through OpenAI's SDK."""

import re

import openai
import pytest

from _looptape_server.cassette import template
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.reply import Reply
from _looptape_server.providers.openai.chat.forms import FORMS
from _looptape_server.providers.openai.chat.stream import fold
from _looptape_server.providers.registry import find_route
from _looptape_server.wire.events import expand
from looptape import MockServer, Tape, loop
from tests.support.rules.compatible_cases import CASES, MODELS, TOOLS, USER, provider_of, request_for, result

CALLS = [{"name": "find", "input": {"n": 1}}, {"name": "find", "input": {"n": 2}}]
SCRIPT = [{"thinking": "Look it up.", "text": "One moment.", "tool_use": CALLS}, "Shelf 9."]
CALL_IDS = {
    "deepseek": r"call_00_\w{24}",
    "gemini": r"[a-z0-9]{8}",
    "groq": r"fc_\w+",
    "mistral": r"[a-zA-Z0-9]{9}",
    "ollama": r"call_[a-z0-9]{8}",
    "openrouter": r"call_\w+",
    "vllm": r"chatcmpl-tool-\w+",
}
every_provider = pytest.mark.parametrize("provider", MODELS)


def ask(tape, provider, keys=()):
    request = request_for(provider, keys)
    return tape.openai.chat.completions.create(
        model=request.pop("model"), messages=request.pop("messages"), extra_body=request
    )


@every_provider
@pytest.mark.filterwarnings("ignore:Pydantic serializer")
def test_a_loop_that_keeps_each_reply_whole_passes_when_strict(provider):
    with Tape(SCRIPT, provider=provider, strict=True) as tape:
        said = ask(tape, provider, TOOLS).choices[0].message.to_dict()
        results = [result(call["id"]) for call in said["tool_calls"]]
        answer = ask(tape, provider, {"messages": [USER, said, *results], **TOOLS})
    assert answer.choices[0].message.content == "Shelf 9."
    assert re.fullmatch(CALL_IDS[provider], said["tool_calls"][0]["id"])
    where = [key for key, value in said.items() if "Look it up." in str(value)]
    expected = {"deepseek": ["reasoning_content"], "gemini": [], "mistral": ["content"]}
    assert where == (expected | {"openrouter": ["reasoning", "reasoning_details"]}).get(provider, ["reasoning"])


@every_provider
def test_a_stream_in_any_form_spells_out_the_response(provider):
    with Tape(SCRIPT[:1], provider=provider) as tape:
        ask(tape, provider, TOOLS)
    response = tape.calls[0].response
    api = find_route(HttpRequest("POST", "/v1/chat/completions", {}), provider).api
    for form in (list, *(FORMS[name] for name in FORMS.keys() - {"repeated-names", "no-call-ids"})):
        folded = fold(expand(form(api.stream(response, {"stream_options": {"include_usage": True}}))))
        assert folded["choices"][0]["message"] == response["choices"][0]["message"]
        assert folded["usage"] == response["usage"]


@every_provider
def test_usage_comes_unasked_only_where_the_server_sends_it(provider):
    with Tape(["Shelf 9."], provider=provider) as tape:
        chunks = list(tape.openai.chat.completions.create(**request_for(provider), stream=True))
    assert sum(bool(chunk.usage) for chunk in chunks) == (provider in ("deepseek", "groq", "mistral", "openrouter"))


@pytest.mark.parametrize(
    ("id", "status", "path", "value"),
    [
        ("deepseek-reasoning-missing", 400, ("error", "code"), "invalid_request_error"),
        ("mistral-unknown-parameter", 422, ("message", "detail", 0, "loc"), ["body", "max_completion_tokens"]),
        ("mistral-last-role", 400, ("type",), "invalid_request_message_order"),
        ("openrouter-tool-calls-unanswered", 400, ("error", "metadata", "provider_name"), "Anthropic"),
        ("gemini-chat-signature-missing", 400, (0, "error", "status"), "INVALID_ARGUMENT"),
        ("vllm-tools-empty", 400, ("error", "type"), "BadRequestError"),
    ],
)
def test_a_refusal_has_the_servers_shape(id, status, path, value):
    with Tape(["Unused"], provider=provider_of(id)) as tape:
        tape.allow(id)
        with pytest.raises(openai.APIStatusError) as caught:
            ask(tape, provider_of(id), CASES[id][0])
    found = caught.value.response.json()
    for key in path:
        found = found[key]
    assert (caught.value.status_code, found) == (status, value)


@pytest.mark.parametrize(
    ("provider", "model", "is_known"),
    [*((name, model, name not in ("ollama", "vllm")) for name, model in MODELS.items()), ("vllm", "gpt-4o", False)],
)
def test_prices_are_the_servers_own(provider, model, is_known):
    with Tape(["Shelf 9."], provider=provider) as tape:
        ask(tape, provider, {"model": model})
    assert bool(tape.cost) == is_known


@pytest.mark.parametrize(
    ("provider", "model", "status"),
    [("groq", "openai/gpt-oss-120b", 400), ("deepseek", "deepseek-chat", 200), ("vllm", "gpt-4", 200)],
)
def test_windows_are_the_servers_own(provider, model, status):
    long = [{**USER, "content": "reed " * 180_000}]
    with (
        MockServer(["Shelf 9."], provider=provider) as server,
        openai.OpenAI(base_url=server.url, api_key="k") as client,
    ):
        try:
            client.chat.completions.create(model=model, messages=long)
        except openai.BadRequestError as error:
            assert error.code == "context_length_exceeded"
    assert server.calls[0].status == status


@pytest.mark.parametrize(
    ("provider", "model"),
    [("deepseek", "deepseek-v4-pro"), ("gemini", "gemini-3.6-flash"), ("openrouter", "google/gemini-3.6-flash")],
)
def test_the_reference_loop_passes_back_what_a_stream_gave_it(provider, model):
    def find(n: int) -> str:
        return "9"

    with Tape(SCRIPT, provider=provider, strict=True) as tape:
        assert loop.run(tape.openai, "Which shelf?", model=model, tools=[find], stream=True).text == "Shelf 9."


def test_text_in_a_list_of_content_is_a_readable_key_and_an_older_template_still_fills():
    with Tape([{"thinking": "Look it up.", "text": "Shelf 9."}], provider="mistral") as tape:
        ask(tape, "mistral")
    api, response = tape.calls[0].details.api, tape.calls[0].response
    assert template.split(api, response)[0]["text"] == "Shelf 9."
    assert template.fill(api, Reply(), response) == response
