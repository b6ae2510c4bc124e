"""Gemini's Interactions through google-genai, on the Developer API and on Vertex AI."""

import asyncio
import json

import pytest

from _looptape_server.cassette.load import load
from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.google.interactions.stream import CODEC, fold
from _looptape_server.providers.registry import find_route
from looptape import MockServer, Tape
from looptape.loop import arun, run
from looptape.loop.apis import interactions as adapter
from tests.support.drilling import runner_of, weigh
from tests.support.rules.interactions_cases import ASK, IMAGE, SAID, call, interaction
from tests.support.talk import feed
from tests.support.wire import CALL, OTHER_CALL, Raw, both_forms, rules_of

genai = pytest.importorskip("google.genai")

API, MODEL = "google-interactions", "gemini-3.6-flash"
QUESTION, ANSWER = "Where is order 481516?", "It has shipped."
SCRIPT = [{"thinking": "Both.", "text": "Let me look.", "tool_use": [CALL, OTHER_CALL]}, ANSWER]
TOOLS = [{"type": "function", "name": CALL["name"], "parameters": {"type": "object"}}]
both_histories = pytest.mark.parametrize("chained", [True, False], ids=["chained", "stateless"])


def ask(client, input=QUESTION, **more):
    return client.interactions.create(model=MODEL, input=input, **more)


def reply_to(client, input, stream, **more):
    reply = ask(client, input, stream=stream, **more)
    return adapter.fold(list(reply)) if stream else adapter.to_json(reply)


def results_for(reply, text="shipped"):
    calls = [step for step in reply["steps"] if step["type"] == "function_call"]
    return [{"type": "function_result", "call_id": one["id"], "name": one["name"], "result": text} for one in calls]


def two_steps(client, *, chained=True, stream=False, pick=list, text="shipped"):
    """Ask, answer the calls, and return the final text. `pick` may spoil the second input."""
    settings = {"tools": TOOLS, "store": chained, "generation_config": {"thinking_summaries": "auto"}}
    first = reply_to(client, [ASK], stream, **settings)
    steps = results_for(first, text) if chained else [ASK, *first["steps"], *results_for(first, text)]
    named = {"previous_interaction_id": first["id"]} if chained else {}
    return adapter.read(reply_to(client, pick(steps), stream, **settings, **named)).text


def client_for(server):
    return genai.Client(api_key="any", http_options={"base_url": server.url})


def failure(send):
    """Return the status and the code of the error that the SDK raises. It exports no class for that."""
    with pytest.raises(Exception, match="Error code") as caught:
        send()
    return caught.value.status_code, caught.value.body["error"]["code"]


@both_forms
@both_histories
def test_a_tool_loop(chained, stream):
    with Tape([{**SCRIPT[0], "expect": {"api": "interactions"}}, ANSWER]) as tape:
        assert two_steps(tape.gemini, chained=chained, stream=stream) == ANSWER
        tape.assert_tool_ids()
        tape.assert_replay_order()
        tape.assert_tool_called(CALL["name"], CALL["input"], "shipped")
    first = tape.calls[0].response
    assert (tape.calls[0].api, first["status"], tape.problems) == (API, "requires_action", [])
    assert [step["type"] for step in first["steps"]] == ["thought", "model_output", "function_call", "function_call"]
    assert first["steps"][0]["summary"] == [{"type": "text", "text": "Both."}]


def test_ones_own_clients_reach_the_tape():
    from google.oauth2.credentials import Credentials

    with Tape([*SCRIPT, *SCRIPT, ANSWER]) as tape:
        vertex = genai.Client(vertexai=True, project="p", location="europe-west4", credentials=Credentials(token="t"))
        client = genai.Client()
        assert two_steps(client) == two_steps(vertex) == ANSWER
        assert vertex.interactions.get(tape.calls[3].response["id"]).output_text == ANSWER
        assert asyncio.run(ask(client.aio)).output_text == ANSWER
    request = HttpRequest("POST", tape.calls[2].path, {})
    assert find_route(request).provider.regional_origin(request) == "https://europe-west4-aiplatform.googleapis.com"


@both_forms
def test_the_reference_loop_async(stream):
    with Tape([{"tool_use": {"name": "weigh", "input": {"box": 1}}, "mistake": True}, ANSWER]) as tape:
        result = asyncio.run(arun(tape.gemini, QUESTION, model=MODEL, tools=[weigh], api=API, stream=stream))
    assert (result.text, result.stop_reason, tape.calls[1].tool_results[0].is_error) == (ANSWER, "end_turn", True)


@pytest.mark.parametrize(
    ("chained", "pick", "rule"),
    [
        (True, lambda steps: steps[:1], "interactions-call-without-result"),
        (True, lambda steps: [ASK], "interactions-call-without-result"),
        (True, lambda steps: [*steps, steps[0] | {"call_id": "other"}], "interactions-result-unmatched"),
        (False, lambda steps: [*steps, *steps[1:]], "interactions-call-repeated"),
        (False, lambda steps: [ASK, *steps[-2:]], "interactions-result-without-call"),
        (False, lambda steps: [ASK, *steps[2:]], "interactions-signature-missing"),
    ],
)
def test_a_broken_loop_fails(chained, pick, rule):
    with pytest.raises(AssertionError, match=rule), Tape(SCRIPT) as tape:
        two_steps(tape.gemini, chained=chained, pick=pick)


def test_what_a_chain_cannot_continue_from():
    with MockServer([{"text": "ok", "times": "forever"}]) as server:
        client = client_for(server)
        ask(client, previous_interaction_id=ask(client, store=False).id)
        first = ask(client, system_instruction="Be brief.")
        ask(client, previous_interaction_id=first.id, system_instruction="Be long.")
        ask(client, previous_interaction_id=first.id)
        client.interactions.delete(first.id)
        assert failure(lambda: client.interactions.get(first.id)) == (404, "not_found")
        assert failure(lambda: ask(client, previous_interaction_id=first.id)) == (404, "not_found")
    assert [(one.rule.removeprefix("interactions-"), one.severity, one.call) for one in server.problems] == [
        ("previous-not-stored", "error", 2),
        ("system-not-resent", "warning", 5),
        ("previous-not-found", "error", 6),
    ]


def test_history_that_is_sent_beside_its_id_warns():
    with MockServer(["One.", "Two.", "Three."]) as server:
        client = client_for(server)
        first = ask(client)
        ask(client, [first.steps[0], ASK], previous_interaction_id=first.id)  # As ADK does.
        assert rules_of(server) == []
        ask(client, [ASK, *first.steps, ASK], previous_interaction_id=first.id)
    assert rules_of(server) == ["interactions-history-resent"]


def test_pasted_steps_mean_the_same_as_a_replys_keys():
    steps = [{"type": "thought", "summary": [{"type": "text", "text": "Hm."}]}, SAID, call(name=CALL["name"])]
    with Tape([{"content": steps}]) as tape:
        reply = ask(tape.gemini, tools=TOOLS, generation_config={"thinking_summaries": "auto"})
    thought, said, called = reply.steps
    assert (thought.summary[0].text, said.content[0].text, called.id) == ("Hm.", "Hello", "a")


def test_a_chain_from_a_foreign_interaction_stays_partial():
    with Tape([SCRIPT[0], ANSWER]) as tape:
        foreign = {"type": "function_result", "call_id": "old", "name": CALL["name"], "result": "?"}
        first = reply_to(tape.gemini, [foreign], False, tools=TOOLS, previous_interaction_id="v1_foreign")
        ask(tape.gemini, results_for(first), previous_interaction_id=first["id"])
    assert tape.problems == []


def test_the_background():
    with Tape([*SCRIPT, "Never read."]) as tape:
        client = tape.gemini
        queued = ask(client, tools=TOOLS, background=True)
        assert (queued.status, queued.output_text or "") == ("in_progress", "")
        done = adapter.to_json(client.interactions.get(queued.id))
        second = ask(client, results_for(done), previous_interaction_id=queued.id)
        assert failure(lambda: client.interactions.cancel(second.id)) == (400, "invalid_request")
        id = ask(client, background=True).id
        assert (client.interactions.cancel(id).status, client.interactions.get(id).status) == ("cancelled",) * 2
        tape.assert_tool_ids()


def test_a_background_stream_resumes_after_its_last_event():
    with Tape([{**SCRIPT[0], "fault": {"end_after": 7}}, ANSWER]) as tape:
        events = list(ask(tape.gemini, tools=TOOLS, background=True, stream=True))
        id = events[0].interaction.id
        events += tape.gemini.interactions.get(id, stream=True, last_event_id=events[-1].event_id)
        reply = adapter.fold(events)
        assert adapter.read(reply).text == "Let me look."
        assert ask(tape.gemini, results_for(reply), previous_interaction_id=id).output_text == ANSWER


def test_auto_fits_a_schema_and_a_forced_call():
    schema = {"title": "Order", "type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    wanted = {"type": "text", "mime_type": "application/json", "schema": schema}
    with Tape([{"when": {"output": "Order"}, "json": {"n": 7}}, {"auto": True, "times": 2}]) as tape:
        given, made_up = (json.loads(ask(tape.gemini, response_format=wanted).output_text) for _ in range(2))
        forced = ask(tape.gemini, tools=TOOLS, generation_config={"tool_choice": "any"})
    assert (given, type(made_up["n"]), forced.steps[-1].name) == ({"n": 7}, int, CALL["name"])


@both_forms
@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        ({"text": "Half", "stop_reason": "max_tokens"}, "incomplete", "max_tokens"),
        ({"refusal": "No."}, "failed", "refusal"),
        ({"text": "Half", "stop_reason": "recitation"}, "failed", "refusal"),
        ({"text": "Half", "fault": "fail"}, "failed", "cut_off"),
    ],
)
def test_how_a_reply_ends(reply, status, reason, stream):
    with Tape([reply]) as tape:
        response = reply_to(tape.gemini, QUESTION, stream)
    assert (response["status"], adapter.read(response).stop_reason) == (status, reason)


def test_errors_have_each_apis_own_shape():
    quota = {"error": {"status": 429, "code": "quota_exceeded"}}
    with MockServer([{"error": 503}, ANSWER, quota, quota, {"text": "a b", "fault": {"error_after": 3}}]) as server:
        client = client_for(server)
        assert ask(client).output_text == ANSWER
        assert Raw(server.url, *interaction()).json["error"]["code"] == "quota_exceeded"
        older = Raw(server.url, f"/v1/models/{MODEL}:generateContent", {"contents": [{"parts": [{"text": "Hi"}]}]})
        assert older.json["error"]["status"] == "RESOURCE_EXHAUSTED"
        assert list(ask(client, stream=True))[-1].error.code == "service_unavailable"


def test_usage_counts_the_stored_steps_and_the_cache():
    with Tape([{"thinking": "Let me think.", "text": "ok", "times": 3}], context_window=12_000) as tape:
        first = ask(tape.gemini, "word " * 6000)
        second = ask(tape.gemini, [IMAGE], previous_interaction_id=first.id)
        assert second.usage.total_input_tokens > first.usage.total_input_tokens + 1000
        assert second.usage.total_cached_tokens > 4096 and second.usage.total_thought_tokens > 0
        overflow = {"input": "word " * 6000, "previous_interaction_id": second.id}
        assert failure(lambda: ask(tape.gemini, **overflow)) == (400, "invalid_request")
        ask(tape.gemini)
    assert tape.calls[0].cost > tape.calls[1].cost > 0


@both_forms
@both_histories
def test_a_recording_replays_in_either_form(path, chained, stream):
    with MockServer(SCRIPT) as upstream, Tape(path, record="all", upstream=upstream.url) as tape:
        two_steps(tape.gemini, chained=chained, stream=stream)
    assert [reply.source["text"] for reply in load(path).replies] == ["Let me look.", ANSWER]
    assert (b"previous_interaction_id" in upstream.calls[1].body) == chained
    for form in (False, True):
        with Tape(path) as tape:
            assert two_steps(tape.gemini, chained=chained, stream=form) == ANSWER
        assert [one.response for one in tape.calls] == [one.response for one in upstream.calls]


def test_a_chain_whose_first_part_was_replayed_is_spelled_out(path):
    with MockServer(SCRIPT) as upstream, Tape(path, record="all", upstream=upstream.url) as tape:
        two_steps(tape.gemini)
    with MockServer(["It is lost."]) as upstream, Tape(path, record="changed", upstream=upstream.url) as tape:
        assert two_steps(tape.gemini, text="lost") == "It is lost."
    [sent] = [json.loads(one.body) for one in upstream.calls]
    assert "previous_interaction_id" not in sent and b"vertex" not in upstream.calls[0].body
    assert (len(sent["input"]), rules_of(upstream)) == (7, [])
    with Tape(path) as tape:
        assert two_steps(tape.gemini, text="lost") == "It is lost."


def test_a_background_call_is_recorded_with_its_poll(path):
    def poll_and_answer(client):
        first = client.interactions.get(ask(client, tools=TOOLS, background=True).id)
        return ask(client, results_for(adapter.to_json(first)), previous_interaction_id=first.id).output_text

    with MockServer(SCRIPT) as upstream, Tape(path, record="all", upstream=upstream.url) as tape:
        poll_and_answer(tape.gemini)
    with Tape(path) as tape:
        assert poll_and_answer(tape.gemini) == ANSWER
        tape.assert_tool_ids()


def test_secrets_are_scrubbed_across_deltas(path, monkeypatch):
    key, token = "made-up-gemini-key-0123456789", "made-up-mcp-token-9876543210"
    monkeypatch.setenv("GEMINI_API_KEY", key)
    tools = [*TOOLS, {"type": "mcp_server", "name": "m", "url": "https://mcp.invalid", "headers": {"X-Key": token}}]
    script = [{"text": f"Use {key}", "tool_use": {"name": CALL["name"], "input": {"note": key}}}]
    with MockServer(script) as upstream, Tape(path, record="all", upstream=upstream.url) as tape:
        reply_to(tape.gemini, QUESTION, True, tools=tools)
    assert upstream.calls[0]._headers["x-goog-api-key"] == key
    with Tape(path) as tape:
        replayed = json.dumps(reply_to(tape.gemini, QUESTION, True, tools=tools))
    assert not any(secret in path.read_text() + replayed for secret in (key, token))


def test_events_are_named_and_a_built_in_tools_deltas_fold():
    search = {"type": "google_search_call", "id": "s"}
    cited = {"type": "url_citation", "url": "https://a.invalid"}
    events = [
        {"event_type": "interaction.created", "interaction": {"id": "i"}},
        {"event_type": "step.start", "index": 0, "step": search},
        {"event_type": "step.delta", "index": 0, "delta": {"type": search["type"], "arguments": {"queries": ["q"]}}},
        {"event_type": "step.start", "index": 1, "step": {"type": "model_output"}},
        {"event_type": "step.delta", "index": 1, "delta": {"type": "text", "text": "a"}},
        {"event_type": "step.delta", "index": 1, "delta": {"type": "text_annotation_delta", "annotations": [cited]}},
        {"event_type": "interaction.completed", "interaction": {"status": "completed"}},
    ]
    data, reader = b"".join(CODEC.encode(events)), CODEC.reader()
    reader.feed(data)
    assert data.startswith(b"event: interaction.created\n") and data.endswith(b"event: done\ndata: [DONE]\n\n")
    assert reader.events == events
    assert fold(events)["steps"] == [
        search | {"arguments": {"queries": ["q"]}},
        {"type": "model_output", "content": [{"type": "text", "text": "a", "annotations": [cited]}]},
    ]


def test_the_inspector_shows_a_chain_as_one_conversation():
    with MockServer(SCRIPT) as server:
        client = client_for(server)
        two_steps(client)
    first, second = feed(server)["calls"]
    assert (first["model"], first["title"], second["thread"]) == (MODEL, "Hi", first["thread"])
    assert [part["text"] for part in second["sent"]] == ["shipped"] * 2


def test_the_reference_loop_passes_the_drills():
    runner = runner_of(lambda one: run(one, QUESTION, model=MODEL, tools=[weigh], api=API, stream=True), "gemini")
    names = ("parallel-calls", "max-tokens", "cut-stream", "refusal", "dropped-connection@first")
    assert {name: runner.result(name).verdict for name in names} == dict.fromkeys(names, "passed")
    assert runner.result("pause-turn").verdict == "skipped"


def test_the_drills_find_the_holes_of_a_chained_loop():
    def first_call_only(client):
        tools = [{"type": "function", "name": "weigh"}]
        reply = ask(client, tools=tools)
        while reply.status == "requires_action":
            first = next(step for step in reply.steps if step.type == "function_call")
            result = {"type": "function_result", "call_id": first.id, "name": first.name}
            reply = ask(
                client, [result | {"result": weigh(**first.arguments)}], previous_interaction_id=reply.id, tools=tools
            )
        return reply.output_text

    runner = runner_of(first_call_only, "gemini")
    verdicts = {name: runner.result(name).verdict for name in ("rate-limit", "parallel-calls", "max-tokens")}
    assert verdicts == {"rate-limit": "passed", "parallel-calls": "failed", "max-tokens": "failed"}
