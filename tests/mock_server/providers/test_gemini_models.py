"""What Gemini's models and two services do differently: thinking, finish reasons, caches, limits and tokens."""

import base64
import io
import wave

import openai
import pytest

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.google.api import GEMINI
from _looptape_server.providers.google.response import STOP_REASONS
from _looptape_server.providers.interface import NO_CONTEXT
from _looptape_server.providers.registry import find_route
from _looptape_server.recording.destination import Destination
from _looptape_server.usage.tokens import input_tokens
from looptape import MockServer, Tape
from looptape.loop import run
from tests.support.rules import gemini_cases as cases
from tests.support.rules.gemini_cases import ASK, answer, call, gemini, said, user
from tests.support.wire import Raw, both_forms, rules_of

genai = pytest.importorskip("google.genai")
types, errors = genai.types, genai.errors

MODEL = "gemini-3.6-flash"
MANUAL = "Check the label before you ship. " * 200
TOOLS = [{"function_declarations": [{"name": "f"}]}]
both_services = pytest.mark.parametrize("vertex", [False, True])


def client_of(tape, vertex):
    from google.oauth2.credentials import Credentials

    if not vertex:
        return tape.gemini
    return genai.Client(vertexai=True, project="p", location="global", credentials=Credentials(token="t"))


def ask(client, stream=False, model=MODEL, **config):
    """Return the chunks of one reply."""
    request = {"model": model, "contents": "Hi", "config": config}
    return (
        list(client.models.generate_content_stream(**request))
        if stream
        else [client.models.generate_content(**request)]
    )


def read(request):
    path, body = request
    return GEMINI.read(body | find_route(HttpRequest("POST", path, {})).url_fields, NO_CONTEXT)


@pytest.mark.parametrize(("rule", "request_"), cases.ALSO_REFUSED)
def test_a_rule_in_its_other_cases(rule, request_):
    with MockServer() as server:
        assert (Raw(server.url, *request_).status, rules_of(server)) == (400, [rule])


@pytest.mark.parametrize(
    ("model", "budget", "thinks"),
    [
        ("gemini-2.5-pro", None, True),
        ("gemini-2.5-flash", None, True),
        ("gemini-2.5-flash", 0, False),
        ("gemini-2.5-flash-lite", None, False),
        ("gemini-2.5-flash-lite", 512, True),
        ("gemini-2.0-flash", None, False),
    ],
)
def test_replies_and_drills_think_only_where_the_model_does(model, budget, thinks):
    request = cases.thinking(model, includeThoughts=True, thinkingBudget=budget)
    with MockServer([{"thinking": "Let me see.", "text": "Hi"}]) as server:
        reply = Raw(server.url, *request).json
    parts = reply["candidates"][0]["content"]["parts"]
    signs = ["thought" in parts[0], "thoughtSignature" in parts[-1], "thoughtsTokenCount" in reply["usageMetadata"]]
    assert [*signs, GEMINI.capabilities.will_think(read(request))] == [thinks] * 4


@pytest.mark.parametrize(
    ("mode", "is_strict", "oddities"),
    [("AUTO", False, ["malformed-call"]), ("VALIDATED", True, ["malformed-call"]), ("NONE", False, [])],
)
def test_what_the_drills_learn_from_the_calling_mode(mode, is_strict, oddities):
    conversation = read(cases.calling(mode))
    assert (conversation.tools["f"].strict, GEMINI.capabilities.oddities(conversation)) == (is_strict, oddities)


@pytest.mark.parametrize(("vertex", "status", "reasons"), [(False, 400, ["API_KEY_INVALID"]), (True, 401, [])])
def test_a_bad_key(vertex, status, reasons):
    error = GEMINI.provider.error_body(GEMINI.capabilities.bad_key(read(gemini(vertex=vertex))), "")["error"]
    assert (error["code"], [one["reason"] for one in error.get("details", ())]) == (status, reasons)


def test_every_finish_reason_of_the_sdk_can_be_scripted():
    has_no_word_of_its_own = {"FINISH_REASON_UNSPECIFIED", "STOP", "MAX_TOKENS", "CONTINUATION"}
    reasons = sorted({reason.value for reason in types.FinishReason} - has_no_word_of_its_own)
    assert {reason.lower() for reason in reasons} == STOP_REASONS.keys() - {"prompt_blocked"}
    with Tape([{"text": "Half", "stop_reason": reason.lower()} for reason in reasons]) as tape:
        assert [ask(tape.gemini)[0].candidates[0].finish_reason for _ in reasons] == reasons


def test_its_own_reason_is_a_common_one_on_another_api():
    with Tape([{"text": "Half", "stop_reason": "recitation"}]) as tape:
        messages = [{"role": "user", "content": "Hi"}]
        assert tape.anthropic.messages.create(model="m", max_tokens=9, messages=messages).stop_reason == "refusal"


@pytest.mark.parametrize(("stream", "texts"), [(False, [None]), (True, ["Half", " an", None])])
def test_a_blocked_reply_ends_without_content(stream, texts):
    with Tape([{"text": "Half an", "stop_reason": "refusal"}]) as tape:
        chunks = ask(tape.gemini, stream)
    last = chunks[-1].candidates[0]
    assert ([chunk.text for chunk in chunks], last.finish_reason, last.content) == (texts, "SAFETY", None)


@both_forms
def test_a_blocked_prompt_has_no_candidates(stream):
    with Tape([{"stop_reason": "prompt_blocked"}]) as tape:
        [reply] = ask(tape.gemini, stream)
    assert (reply.candidates, reply.prompt_feedback.block_reason) == (None, "PROHIBITED_CONTENT")


@pytest.mark.parametrize(
    ("vertex", "name", "reason"), [(True, "g", "UNEXPECTED_TOOL_CALL"), (True, "f", "STOP"), (False, "g", "STOP")]
)
def test_only_vertex_marks_an_undeclared_call(vertex, name, reason):
    with Tape([{"tool_use": {"name": name}, "mistake": True}]) as tape:
        client = client_of(tape, vertex)
        [reply] = ask(client, tools=TOOLS)
    assert (reply.candidates[0].finish_reason, reply.function_calls[0].name) == (reason, name)


@both_forms
def test_the_reference_loop_answers_an_unexpected_call(stream):
    with Tape([{"tool_use": {"name": "g"}, "mistake": True}, "Done"]) as tape:
        assert run(client_of(tape, vertex=True), "Hi", model=MODEL, stream=stream).text == "Done"
        tape.assert_tool_called("g", is_error=True)


def test_each_candidate_is_paid_for():
    with Tape([{"text": "It has shipped.", "times": 2}]) as tape:
        one, three = (ask(tape.gemini, candidate_count=n)[0].usage_metadata.candidates_token_count for n in (1, 3))
    assert three == 3 * one


@both_services
def test_a_cache_holds_its_tokens_and_its_tools(vertex):
    with Tape([{"tool_use": {"name": "f"}}, {"tool_use": {"name": "g"}}]) as tape:
        tape.allow("tool-not-offered")
        client = client_of(tape, vertex)
        cache = client.caches.create(model=MODEL, config={"system_instruction": MANUAL, "tools": TOOLS, "ttl": "60s"})
        assert [one.name for one in client.caches.list()] == [client.caches.get(name=cache.name).name] == [cache.name]
        longer = client.caches.update(name=cache.name, config={"ttl": "600s"})
        assert [(one.expire_time - one.update_time).seconds for one in (cache, longer)] == [60, 600]
        usage = ask(client, cached_content=cache.name)[0].usage_metadata
        assert usage.prompt_token_count > usage.cached_content_token_count == cache.usage_metadata.total_token_count
        assert rules_of(tape) == []
        ask(client, cached_content=cache.name)
    assert rules_of(tape) == ["tool-not-offered"]


def test_a_cache_is_for_one_model_until_it_is_deleted():
    with Tape(["Hi"]) as tape:
        tape.allow(*cases.NEED_A_CACHE)
        name = tape.gemini.caches.create(model=MODEL, config={"contents": MANUAL}).name
        ask(tape.gemini, model=f"{MODEL}-001", cached_content=name)
        with pytest.raises(errors.ClientError, match="INVALID_ARGUMENT"):
            ask(tape.gemini, model=f"{MODEL}-lite", cached_content=name)
        tape.gemini.caches.delete(name=name)
        assert list(tape.gemini.caches.list()) == []
        for use in (lambda: ask(tape.gemini, cached_content=name), lambda: tape.gemini.caches.get(name=name)):
            with pytest.raises(errors.ClientError, match="PERMISSION_DENIED"):
                use()
    assert rules_of(tape) == list(cases.NEED_A_CACHE)


@pytest.mark.parametrize(
    ("config", "says"), [({"contents": "Hi"}, "too small"), ({"contents": MANUAL, "ttl": "5m"}, "ttl")]
)
def test_a_cache_that_cannot_be_made(config, says):
    with Tape() as tape, pytest.raises(errors.ClientError, match=says):
        tape.gemini.caches.create(model=MODEL, config=config)


@pytest.mark.parametrize(("vertex", "most"), [(False, 100), (True, 250)])
def test_the_limit_of_a_batch_of_embeddings(vertex, most):
    request = {"model": "text-embedding-005", "config": {"output_dimensionality": 2}}
    with Tape() as tape:
        client = client_of(tape, vertex)
        assert len(client.models.embed_content(contents=["a"] * most, **request).embeddings) == most
        with pytest.raises(errors.ClientError, match="INVALID_ARGUMENT"):
            client.models.embed_content(contents=["a"] * (most + 1), **request)


@both_services
def test_the_list_of_models(vertex):
    with Tape() as tape:
        client = client_of(tape, vertex)
        assert client.models.get(model=MODEL).name in [model.name for model in client.models.list()]
        assert not any("gemini" in model.id for model in tape.openai.models.list())


@pytest.mark.parametrize(
    ("root", "host"),
    [
        ("/v1beta/openai", "generativelanguage.googleapis.com"),
        ("/v1/projects/p/locations/us-east5/endpoints/openapi", "us-east5-aiplatform.googleapis.com"),
    ],
)
def test_the_paths_for_openais_sdk(root, host):
    with Tape(["Hello"]) as tape, openai.OpenAI(base_url=f"{tape.url}{root}/", api_key="any") as client:
        reply = client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": "Hi"}])
        assert client.models.retrieve(MODEL).id == MODEL
    assert (reply.choices[0].message.content, tape.calls[0].api) == ("Hello", "openai-chat")
    route = find_route(HttpRequest("POST", f"{root}/chat/completions", {}))
    assert Destination(None, {}).outgoing(route)[0] == f"https://{host}{root}/chat/completions"


@pytest.mark.parametrize(
    ("model", "vertex", "counted"),
    [
        ("gemini-2.5-flash", False, [0, 0]),
        ("gemini-3-flash-preview", False, [1000, 0]),
        ("gemini-3.5-flash", False, [1000, 1000]),
        ("gemini-3.5-flash", True, [0, 0]),
    ],
)
def test_the_thoughts_in_a_signature_count_before_and_after_the_next_question(model, vertex, counted):
    def count(signature, *later):
        history = ASK, said(call("f", {"thoughtSignature": signature})), user(answer()), *later
        return input_tokens(read(gemini(*history, model=model, vertex=vertex)))

    assert [count("A" * 4800, *later) - count("AAAA", *later) for later in ([], [ASK])] == counted


def silence(seconds):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000 * seconds))
    return file.getvalue()


@pytest.mark.parametrize("in_result", [False, True])
@pytest.mark.parametrize(
    ("media_type", "data", "tokens"),
    [("application/pdf", b"/Type /Pages" + b" /Type /Page " * 3, 3 * 525), ("audio/wav", silence(10), 250)],
    ids=["pdf", "wav"],
)
def test_a_file_counts_by_its_length(media_type, data, tokens, in_result):
    def count(*files):
        parts = [answer(parts=list(files))] if in_result else [answer(), *files]
        return input_tokens(read(gemini(ASK, said(call()), user(*parts), model=MODEL, vertex=True)))

    file = {"inlineData": {"mimeType": media_type, "data": base64.b64encode(data).decode()}}
    assert count(file) - count() == pytest.approx(tokens, abs=1)
