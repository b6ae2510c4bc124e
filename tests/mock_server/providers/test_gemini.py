"""Gemini through google-genai, on the Developer API and on Vertex AI."""

import asyncio
import json
import math
import os

import pytest
import yaml

from _looptape_server.importing.vcr_import import import_vcr
from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.registry import find_route
from _looptape_server.recording.destination import Destination
from looptape import MockServer, Tape
from looptape.loop import arun, run
from tests.support.upstream import recording, upstream
from tests.support.wire import CALL, LOOP, OTHER_CALL, Raw, both_forms, rules_of

genai = pytest.importorskip("google.genai")
types, errors = genai.types, genai.errors

QUESTION = "Where is order 481516?"
MODELS = OLD, NEW = ("gemini-2.5-flash", "gemini-3.6-flash")
PARALLEL = [{"thinking": "Both.", "text": "Let me look.", "tool_use": [CALL, OTHER_CALL]}, LOOP[1]]
PATH = f"/v1beta/models/{NEW}:generateContent"
BODY = {"contents": [{"role": "user", "parts": [{"text": QUESTION}]}]}
every_model = pytest.mark.parametrize("model", MODELS)


def get_order_status(order_id: str) -> str:
    """Look up an order."""
    return f"{order_id} has shipped"


def by_hand(**more):
    return {"tools": [get_order_status], "automatic_function_calling": {"disable": True}, **more}


def vertex_client():
    from google.oauth2.credentials import Credentials

    return genai.Client(vertexai=True, project="p", location="europe-west4", credentials=Credentials(token="t"))


def ask(client, contents=QUESTION, stream=False, model=NEW, **config):
    """Return the chunks of one reply."""
    if stream:
        return list(client.models.generate_content_stream(model=model, contents=contents, config=by_hand(**config)))
    return [client.models.generate_content(model=model, contents=contents, config=by_hand(**config))]


def results_of(calls):
    made = [
        types.Part.from_function_response(name=one.name, response={"result": get_order_status(**one.args)})
        for one in calls
    ]
    return types.Content(role="user", parts=made)


def loop(client, stream=False, model=NEW, change=lambda reply, results: [*reply, results], **config):
    contents = [QUESTION]
    while True:
        chunks = ask(client, contents, stream, model, **config)
        if not (calls := [call for chunk in chunks for call in chunk.function_calls or ()]):
            return "".join(chunk.text or "" for chunk in chunks)
        contents += change([chunk.candidates[0].content for chunk in chunks], results_of(calls))


def check(tape):
    tape.assert_call_count(2)
    tape.assert_tool_ids()
    tape.assert_replay_order()
    tape.assert_tool_order([CALL["name"]] * 2)
    tape.assert_tool_called(CALL["name"], OTHER_CALL["input"], result="2342 has shipped", is_error=False)


@both_forms
@every_model
@pytest.mark.parametrize("vertex", [False, True])
def test_a_loop_by_hand(vertex, model, stream):
    with Tape(PARALLEL) as tape:
        client = vertex_client() if vertex else tape.gemini
        assert loop(client, stream, model, thinking_config={"include_thoughts": True}) == LOOP[1]
        check(tape)
    assert [(call.api, call.stream) for call in tape.calls] == [("google-gemini", stream)] * 2
    assert all(bool(call.id) == (model == NEW) for call in tape.calls[0].tool_calls)
    assert tape.cost > 0


@both_forms
@every_model
@pytest.mark.parametrize("is_async", [False, True])
def test_automatic_function_calling(is_async, model, stream):
    async def ask_async(models, **request):
        if stream:
            return [chunk async for chunk in await models.generate_content_stream(**request)]
        return [await models.generate_content(**request)]

    request = {"model": model, "contents": QUESTION, "config": {"tools": [get_order_status]}}
    with Tape([{"tool_use": [CALL, OTHER_CALL]}, LOOP[1]]) as tape:
        models = tape.gemini.models
        if is_async:
            chunks = asyncio.run(ask_async(tape.gemini.aio.models, **request))
        else:
            chunks = list(models.generate_content_stream(**request)) if stream else [models.generate_content(**request)]
        assert "".join(chunk.text or "" for chunk in chunks if not chunk.function_calls) == LOOP[1]
        check(tape)


@both_forms
@every_model
@pytest.mark.parametrize(
    "reply",
    [PARALLEL[0], "Hi", {"refusal": "No."}, {"stop_reason": "end_turn"}, {"text": "Cut", "stop_reason": "max_tokens"}],
)
def test_every_reply_fits_the_sdks_model(reply, model, stream):
    action = "streamGenerateContent?alt=sse" if stream else "generateContent"
    body = {**BODY, "generationConfig": {"thinkingConfig": {"includeThoughts": True}, "candidateCount": 2}}
    with MockServer([reply], disable="tool-not-offered") as server:
        answer = Raw(server.url, f"/v1/models/{model}:{action}", body)
    chunks = answer.events if stream else [answer.json]
    parsed = [types.GenerateContentResponse.model_validate(chunk) for chunk in chunks]  # It forbids unknown fields.
    assert [one.index for chunk in parsed for one in chunk.candidates if one.finish_reason] == [0, 1]
    assert answer.body.endswith(b"\r\n\r\n") == stream


def without_signatures(reply, results):
    parts = [part.model_copy(update={"thought_signature": None}) for content in reply for part in content.parts]
    return [types.Content(role="model", parts=parts), results]


@both_forms
@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda reply, results: [results], "gemini-response-without-call"),
        (lambda reply, results: [*reply, types.UserContent(results.parts[:1])], "gemini-response-count"),
        (lambda reply, results: [*reply, *map(types.UserContent, results.parts)], "gemini-response-count"),
        (lambda reply, results: [*reply, types.UserContent(results.parts * 2)], "gemini-response-count"),
        (lambda reply, results: [*reply, types.UserContent("It has shipped.")], "gemini-response-count"),
        (without_signatures, "gemini-missing-thought-signature"),
    ],
)
def test_a_pairing_bug_is_refused(change, rule, stream):
    with Tape(PARALLEL) as tape, pytest.raises(errors.ClientError, match="INVALID_ARGUMENT"):
        tape.allow(rule, "unused-replies")
        loop(vertex_client(), stream, change=change)
    assert rules_of(tape)[0] == rule


@both_forms
def test_the_async_reference_loop(stream):
    with Tape(PARALLEL) as tape:
        result = asyncio.run(arun(tape.gemini, QUESTION, model=NEW, tools=[get_order_status], stream=stream))
        check(tape)
    assert result.text == LOOP[1]


def test_the_reference_loop_retries_a_stream_that_opens_with_an_error():
    with Tape([{"text": "Lost", "fault": {"error_after": 0}}, "Hello"]) as tape:
        assert run(tape.gemini, "Hi", model=NEW, stream=True, retries=1).text == "Hello"


@pytest.mark.parametrize(
    ("ids", "says"),
    [
        (lambda one, other: ["nope", other], "never answered"),
        (lambda one, other: [one, one], "answered more than once"),
    ],
)
def test_an_id_that_is_sent_has_to_be_the_calls(ids, says):
    def with_ids(reply, results):
        served = [part.function_call.id for part in reply[0].parts if part.function_call]
        for result, id in zip(results.parts, ids(*served), strict=True):
            result.function_response.id = id
        return [*reply, results]

    with Tape(PARALLEL) as tape:
        tape.allow("gemini-call-unanswered")
        loop(tape.gemini, change=with_ids)
    assert rules_of(tape) == ["gemini-call-unanswered"]
    with pytest.raises(AssertionError, match=says):
        tape.assert_tool_ids()


def test_a_changed_signature_is_an_altered_turn():
    def shortened(reply, results):
        reply[0].parts[1].thought_signature = reply[0].parts[1].thought_signature[:30]
        return [*reply, results]

    with Tape(PARALLEL) as tape:
        tape.allow("turn-altered")
        loop(tape.gemini, change=shortened)
    with pytest.raises(AssertionError, match="has another signature"):
        tape.assert_replay_order()


def test_a_form_that_gemini_never_sends_changes_nothing():
    with Tape([{"text": "Hi there", "stream": "no-spaces"}]) as tape:
        assert loop(tape.gemini, stream=True) == "Hi there"


@every_model
def test_a_call_that_the_model_makes_again_is_no_altered_turn(model):
    with Tape([{"tool_use": [CALL, CALL]}, {"tool_use": CALL, "times": 2}, "Done"]) as tape:
        loop(tape.gemini, model=model)
        tape.assert_tool_ids()
        tape.assert_replay_order()


def test_results_pair_by_name_and_order():
    def swapped(reply, results):
        return [*reply, types.UserContent(results.parts[::-1])]

    with Tape(PARALLEL) as tape:
        loop(tape.gemini, model=OLD, change=swapped)
    with pytest.raises(AssertionError, match="has another result"):
        tape.assert_tool_called(CALL["name"], OTHER_CALL["input"], result="2342")


def test_thoughts_are_shown_only_on_request_and_always_counted():
    with Tape([{"thinking": "Let me see.", "text": "Hi", "times": 2}]) as tape:
        [hidden], [shown] = ask(tape.gemini), ask(tape.gemini, thinking_config={"include_thoughts": True})
    assert [[part.thought for part in one.parts] for one in (hidden, shown)] == [[None], [True, None]]
    assert hidden.parts[0].thought_signature and hidden.usage_metadata.thoughts_token_count > 0


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"refusal": "No."}, "SAFETY"),
        ({"tool_use": {**CALL, "input": '{"order_id": "48'}, "stop_reason": "max_tokens"}, "MAX_TOKENS"),
        ({"tool_use": {**CALL, "input": "{broken"}}, "MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_reply_that_is_not_whole_has_no_parts(reply, reason):
    with Tape([reply]) as tape:
        [response] = ask(tape.gemini)
    assert (response.candidates[0].finish_reason, response.parts) == (reason, None)


def test_structured_output():
    schema = {"type": "object", "properties": {"state": {"type": "string"}}}
    config = {"response_mime_type": "application/json", "response_json_schema": schema}
    with Tape([{"json": {"state": "shipped"}}]) as tape:
        assert tape.gemini.models.generate_content(model=NEW, contents="?", config=config).parsed == {
            "state": "shipped"
        }


@both_forms
@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ({"error": 429}, "RESOURCE_EXHAUSTED"),
        ({"error": {"status": 503, "type": "overloaded_error"}}, "UNAVAILABLE"),
        ({"text": "It has shipped.", "fault": {"error_after": 1}}, "INTERNAL|UNAVAILABLE"),
    ],
)
def test_errors(reply, status, stream):
    with Tape([reply]) as tape, pytest.raises(errors.APIError, match=status):
        ask(tape.gemini, stream=stream)


@both_forms
@pytest.mark.parametrize("fault", ["drop", "garbage", {"cut_after": 1}])
def test_a_broken_response_raises(fault, stream):
    with Tape([{"text": "It has shipped.", "fault": fault}]) as tape, pytest.raises(Exception) as raised:
        ask(tape.gemini, stream=stream)
    assert type(raised.value).__name__ in ("RemoteProtocolError", "UnknownApiResponseError", "JSONDecodeError")


def test_a_stream_that_ends_early_has_no_finish_reason():
    with Tape([{"text": "It has shipped.", "fault": {"end_after": 2}}]) as tape:
        chunks = ask(tape.gemini, stream=True)
    assert [(chunk.text, chunk.candidates[0].finish_reason) for chunk in chunks] == [("It", None), (" has", None)]


def test_a_stream_without_sse_is_an_array(tmp_path):
    path = PATH.replace(":generate", ":streamGenerate")
    with recording(tmp_path / "c.yaml", ["It has shipped."]) as recorder:
        recorded = Raw(recorder.url, path, BODY).json
    with MockServer(tmp_path / "c.yaml") as server:
        assert Raw(server.url, path, BODY).json == recorded
    assert [chunk["candidates"][0]["content"]["parts"][0]["text"] for chunk in recorded] == [
        "It",
        " has",
        " shipped.",
        "",
    ]


@pytest.mark.parametrize("recorded_as_stream", [False, True])
@both_forms
@every_model
def test_a_recording_answers_both_forms_and_both_endpoints(tmp_path, model, stream, recorded_as_stream):
    with (
        MockServer(PARALLEL) as provider,
        Tape(tmp_path / "c.yaml", record="all", upstream={"google": provider.url}) as tape,
    ):
        loop(tape.gemini, recorded_as_stream, model)
    assert (tmp_path / "c.yaml").read_text().count("Let me look.") == 1
    with Tape(tmp_path / "c.yaml") as tape:
        assert loop(vertex_client(), stream, model) == LOOP[1]
        check(tape)


def test_ids_that_a_client_makes_up_do_not_change_a_request(tmp_path):
    def with_own_ids(reply, results):
        for call, result in zip(reply[0].parts[1:], results.parts, strict=True):
            call.function_call.id = result.function_response.id = os.urandom(8).hex()
        return [*reply, types.UserContent(results.parts[::-1])]

    with MockServer(PARALLEL) as provider, Tape(tmp_path / "c.yaml", record="all", upstream=provider.url) as tape:
        loop(tape.gemini, model=OLD, change=with_own_ids)
    with Tape(tmp_path / "c.yaml") as tape:
        loop(tape.gemini, model=OLD, change=with_own_ids)
        check(tape)


@pytest.mark.parametrize("variable", ["GEMINI_API_KEY", "GOOGLE_API_KEY"])
def test_the_real_key_goes_upstream_and_into_no_file(tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, key := "plain-words-as-a-key")
    count = PATH.replace("generateContent", "countTokens")
    no_other_key = {"authorization": None, "anthropic-version": None}
    with upstream(lambda request: request.answer({"echo": key})) as provider:
        with Tape(tmp_path / "c.yaml", record="all", upstream=provider.url) as tape:
            ask(tape.gemini)
            assert provider.seen[-1].headers["x-goog-api-key"] == key
            Raw(tape.url, f"{count}?key={os.environ['GEMINI_API_KEY']}", BODY, headers=no_other_key)
            assert provider.seen[-1].path == f"{count}?key={key}"
    assert key not in (tmp_path / "c.yaml").read_text()
    with MockServer(tmp_path / "c.yaml") as server:
        assert Raw(server.url, f"{count}?key=another", BODY, headers=no_other_key).json == {"echo": "[redacted]"}


@pytest.mark.parametrize(
    ("root", "host"),
    [
        ("/v1", "generativelanguage.googleapis.com"),
        ("/v1beta1/publishers/google", "aiplatform.googleapis.com"),
        ("/v1beta1/projects/p/locations/global/publishers/google", "aiplatform.googleapis.com"),
        ("/v1/projects/p/locations/eu/publishers/google", "aiplatform.eu.rep.googleapis.com"),
        ("/v1/projects/p/locations/us-east5/publishers/google", "us-east5-aiplatform.googleapis.com"),
    ],
)
def test_the_default_upstream_follows_from_the_path(root, host):
    path = f"{root}/models/m:generateContent"
    route = find_route(HttpRequest("POST", path, {}))
    assert Destination(None, {}).outgoing(route)[0] == f"https://{host}{path}"
    assert route.provider.serves_at(host, path)


def test_import_from_vcrpy(tmp_path):
    with MockServer(["Hi"]) as server:
        response = Raw(server.url, PATH, BODY).body.decode()
    request = {"method": "POST", "uri": f"https://generativelanguage.googleapis.com{PATH}", "body": json.dumps(BODY)}
    (tmp_path / "v.yaml").write_text(
        yaml.dump({"interactions": [{"request": request, "response": {"content": response}}]})
    )
    assert import_vcr(tmp_path / "v.yaml", tmp_path / "c.yaml")["calls"] == 1
    with Tape(tmp_path / "c.yaml") as tape:
        assert tape.gemini.models.generate_content(model=NEW, contents=QUESTION).text == "Hi"


@pytest.mark.parametrize("vertex", [False, True])
@pytest.mark.parametrize("embedder", ["gemini-embedding-001", "text-embedding-005"])
def test_counts_and_embeddings(embedder, vertex):
    with Tape(["Hi"]) as tape:
        client = vertex_client() if vertex else tape.gemini
        counted = client.models.count_tokens(model=NEW, contents=QUESTION).total_tokens
        assert client.models.generate_content(model=NEW, contents=QUESTION).usage_metadata.prompt_token_count == counted
        order, status, other = (
            client.models.embed_content(model=embedder, contents=text, config={"output_dimensionality": 256})
            .embeddings[0]
            .values
            for text in ("my late order", "order is late", "sunny weather")
        )
    assert len(order) == 256 and math.dist(order, status) < math.dist(order, other)


def test_the_cache_and_the_window():
    system = "Follow the rules of the shop. " * 900
    with Tape(LOOP) as tape:
        loop(tape.gemini, system_instruction=system)
        tape.assert_cache_hit_rate(0.9)
    assert tape.calls[1].response["usageMetadata"]["cachedContentTokenCount"] > 4096
    with Tape(context_window=1000) as tape, pytest.raises(errors.ClientError, match=r"tokens allowed \(1000\)"):
        ask(tape.gemini, system_instruction=system)


def test_a_request_with_no_path_is_explained():
    with MockServer() as server:
        answer = Raw(server.url, "/", {}, headers={"x-goog-api-client": "sdk", "anthropic-version": None})
    assert answer.json["error"]["status"] == "NOT_FOUND" and "GOOGLE_CLOUD_PROJECT" in answer.json["error"]["message"]


def test_a_client_that_was_built_before_the_tape_is_stopped(monkeypatch):
    with MockServer(LOOP) as decoy:
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", decoy.url)
        client = genai.Client(api_key="k", http_options={"base_url": decoy.url})
        with Tape() as tape, pytest.raises(errors.ClientError, match="was stopped"):
            tape.allow("live-call")
            ask(client)
    assert not decoy.requests
