"""Bedrock's Converse through boto3, with static dummy credentials so that no credential chain runs."""

import json
import os
import sys

import pytest
import yaml

from _looptape_server.importing.vcr_import import import_vcr
from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.registry import find_route
from _looptape_server.recording.destination import Destination
from _looptape_server.wire.aws_events import AwsEvents
from looptape import MockServer, Tape
from looptape.loop import run
from looptape.loop.apis import converse as adapter
from tests.support.upstream import upstream
from tests.support.wire import CALL, LOOP, OTHER_CALL, SCHEMA, Raw, both_forms, rules_of

boto3 = pytest.importorskip("boto3")
botocore = pytest.importorskip("botocore")

MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
ACCOUNT = "210987654321"
ARN = f"arn:aws:bedrock:eu-west-1:{ACCOUNT}:application-inference-profile/abc"
QUESTION = {"role": "user", "content": [{"text": "Where is order 481516?"}]}
TOOLS = {"tools": [{"toolSpec": {"name": CALL["name"], "inputSchema": {"json": SCHEMA}}}]}
PARALLEL = [{"thinking": "Both.", "text": "Let me look.", "tool_use": [CALL, OTHER_CALL]}, LOOP[1]]


def own_client(service="bedrock-runtime", **options):
    return boto3.client(service, "eu-west-1", aws_access_key_id="client", aws_secret_access_key="s", **options)


def ask(client, messages=(QUESTION,), stream=False, model=MODEL, **more):
    request = {"modelId": model, "messages": list(messages), "toolConfig": TOOLS, **more}
    return adapter.fold(list(client.converse_stream(**request)["stream"])) if stream else client.converse(**request)


def user(blocks):
    return {"role": "user", "content": blocks}


def loop(client, stream=False, change=lambda reply, results: [reply, user(results)], **more):
    messages = [QUESTION]
    while True:
        reply = ask(client, messages, stream, **more)["output"]["message"]
        if not (calls := [block["toolUse"] for block in reply["content"] if "toolUse" in block]):
            return reply["content"][-1]["text"]
        results = [
            {"toolResult": {"toolUseId": one["toolUseId"], "content": [{"json": one["input"]}]}} for one in calls
        ]
        messages += change(reply, results)


def check(tape):
    tape.assert_call_count(2)
    tape.assert_tool_ids()
    tape.assert_replay_order()
    tape.assert_tool_called(CALL["name"], OTHER_CALL["input"], result="2342", is_error=False)


@both_forms
def test_a_loop(stream):
    with Tape(PARALLEL) as tape:
        assert loop(tape.bedrock, stream) == LOOP[1]
        check(tape)
    assert [(call.api, call.stream) for call in tape.calls] == [("bedrock-converse", stream)] * 2
    assert tape.cost > 0


@both_forms
@pytest.mark.parametrize(
    "reply",
    [PARALLEL[0], {"refusal": "No."}, {"stop_reason": "end_turn"}, {"text": "Cut", "stop_reason": "max_tokens"}],
)
def test_every_reply_fits_the_services_model(reply, stream):
    from botocore.validate import validate_parameters

    service = own_client().meta.service_model
    with MockServer([reply]) as server:
        body = {"messages": [QUESTION], "toolConfig": TOOLS}
        answer = Raw(server.url, f"/model/{MODEL}/converse{'-stream' * stream}", body)
    if stream:
        reader = AwsEvents().reader()
        for byte in answer.body:
            reader.feed(bytes([byte]))
        for event in reader.events:
            validate_parameters(event, service.shape_for("ConverseStreamOutput"))
        stop_reason = reader.events[-2]["messageStop"]["stopReason"]
    else:
        validate_parameters(answer.json, service.shape_for("ConverseResponse"))
        stop_reason = answer.json["stopReason"]
    assert stop_reason in service.shape_for("StopReason").enum


def unsigned(reply, results):
    del reply["content"][0]["reasoningContent"]["reasoningText"]["signature"]
    return [reply, user(results)]


def test_an_arn_that_names_the_model_has_its_rules():
    arn = f"arn:aws:bedrock:eu-west-1:{ACCOUNT}:inference-profile/{MODEL}"
    with Tape(PARALLEL) as tape, pytest.raises(tape.bedrock.exceptions.ValidationException, match="signature"):
        tape.allow("converse-reasoning-signature-missing")
        loop(tape.bedrock, change=unsigned, model=arn)


def test_a_changed_signature_is_an_altered_turn_on_a_model_that_is_not_known():
    def forged(reply, results):
        reply["content"][0]["reasoningContent"]["reasoningText"]["signature"] = "abcd"
        return [reply, user(results)]

    with Tape(PARALLEL) as tape:
        tape.allow("turn-altered")
        loop(tape.bedrock, change=forged, model=ARN)
    with pytest.raises(AssertionError, match="has another signature"):
        tape.assert_replay_order()


@both_forms
@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda reply, results: [user(results)], "converse-result-without-use"),
        (lambda reply, results: [reply, user(results[:1])], "converse-tool-use-without-result"),
        (lambda reply, results: [reply, *(user([one]) for one in results)], "converse-tool-use-without-result"),
        (lambda reply, results: [reply, user(results * 2)], "converse-duplicate-tool-result"),
        (lambda reply, results: [reply, QUESTION], "converse-tool-use-without-result"),
        (unsigned, "converse-reasoning-signature-missing"),
    ],
)
def test_a_pairing_bug_is_refused(change, rule, stream):
    with Tape(PARALLEL) as tape, pytest.raises(tape.bedrock.exceptions.ValidationException):
        tape.allow(rule, "unused-replies")
        loop(tape.bedrock, stream, change)
    assert rules_of(tape)[0] == rule


@pytest.mark.parametrize(
    ("error", "name"),
    [
        (403, "AccessDeniedException"),
        (429, "ThrottlingException"),
        (529, "ServiceUnavailableException"),
        ({"status": 429, "type": "ModelNotReadyException"}, "ModelNotReadyException"),
    ],
)
def test_an_error_has_its_class(error, name):
    with Tape([{"error": error}]):
        client = own_client(config=botocore.config.Config(retries={"total_max_attempts": 1}))
        with pytest.raises(getattr(client.exceptions, name)):
            ask(client)


@pytest.mark.parametrize("failure", [{"error": 503}, {"fault": "drop"}])
def test_the_sdks_retry_is_known_as_one(failure):
    with Tape([failure, "Hi"]) as tape:
        ask(tape.bedrock)
    assert [call.retry for call in tape.calls] == [0, 1]


@pytest.mark.parametrize(
    ("fault", "says"), [({"error_after": 2}, "serviceUnavailableException"), ({"cut_after": 2}, "ended prematurely")]
)
def test_a_stream_that_breaks_raises(fault, says):
    with Tape([{"text": "It has shipped.", "fault": fault}]) as tape, pytest.raises(Exception, match=says):
        ask(tape.bedrock, stream=True)


def test_a_cut_call_streams_cut():
    with Tape([{"tool_use": {**CALL, "input": '{"order_id": "48'}, "stop_reason": "max_tokens"}]) as tape:
        response = ask(tape.bedrock, stream=True)
    assert response["output"]["message"]["content"][0]["toolUse"]["input"] == '{"order_id": "48'


def test_a_tape_moves_only_the_runtime_and_changes_no_other_credential(monkeypatch):
    given = {"AWS_ACCESS_KEY_ID": "mine", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_BEARER_TOKEN_BEDROCK": "token"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    before = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    with Tape(["Hi"]) as tape:
        ask(own_client())
        assert own_client("sts").meta.endpoint_url.endswith(".amazonaws.com")
        changed = {name for name, value in before.items() if os.environ.get(name) != value}
    assert changed == {"AWS_BEARER_TOKEN_BEDROCK"} and len(tape.calls) == 1


def test_a_client_that_was_built_before_the_tape_is_stopped(monkeypatch):
    with MockServer(LOOP) as decoy:
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", decoy.url)
        client = own_client(endpoint_url=decoy.url, config=botocore.config.Config(retries={"total_max_attempts": 1}))
        with Tape() as tape, pytest.raises(Exception, match="was stopped"):
            tape.allow("live-call")
            ask(client)
    assert not decoy.requests


@pytest.mark.parametrize("recorded_as_stream", [False, True])
@both_forms
def test_a_recording_answers_both_forms_and_names_no_account(tmp_path, stream, recorded_as_stream):
    script = [PARALLEL[0], f"It is in the queue arn:aws:sqs:eu-west-1:{ACCOUNT}:orders."]
    with (
        MockServer(script) as provider,
        Tape(tmp_path / "c.yaml", record="all", upstream={"bedrock": provider.url}) as tape,
    ):
        assert loop(tape.bedrock, recorded_as_stream, model=ARN) == script[1]
    text = (tmp_path / "c.yaml").read_text()
    assert ACCOUNT not in text and text.count("Let me look.") == 1
    with Tape(tmp_path / "c.yaml") as tape:
        assert loop(tape.bedrock, stream, model=ARN) == script[1].replace(ACCOUNT, "123456789012")
        check(tape)


def is_signed_by(request, url, key, secret, token):
    """Work the signature out as AWS would, from what arrived."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    scope, names, signature = (one.partition("=")[2] for one in request.headers["authorization"].split(", "))
    arrived = AWSRequest(
        "POST", url + request.path, {name: request.headers[name] for name in names.split(";")}, request.body
    )
    arrived.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key, secret, token), "bedrock", "eu-west-1")
    expected = signer.signature(signer.string_to_sign(arrived, signer.canonical_request(arrived)), arrived)
    return scope.startswith(f"{key}/") and "host" in names and signature == expected


def test_the_recorder_signs_again_with_its_own_credentials(tmp_path, monkeypatch):
    given = {
        "AWS_ACCESS_KEY_ID": "recorder",
        "AWS_SECRET_ACCESS_KEY": "own-secret",
        "AWS_SESSION_TOKEN": "a-session-of-the-recorder",
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    refusal = {"message": f"Signed with {given['AWS_SESSION_TOKEN']}"}
    with upstream(lambda request: request.answer(refusal, 403, x_amzn_errortype="AccessDeniedException")) as provider:
        with Tape(tmp_path / "c.yaml", record="all", upstream=provider.url):
            client = own_client()
            with pytest.raises(client.exceptions.AccessDeniedException):
                ask(client, model=ARN)
    assert is_signed_by(provider.seen[0], provider.url, *given.values())
    assert "recorder" not in (tmp_path / "c.yaml").read_text()
    with Tape(tmp_path / "c.yaml") as tape, pytest.raises(tape.bedrock.exceptions.AccessDeniedException):
        ask(tape.bedrock, model=ARN)


def test_the_recorder_prefers_an_api_key_and_keeps_the_clients_region():
    signed = {
        "authorization": "AWS4-HMAC-SHA256 Credential=a/20260101/eu-west-1/bedrock/aws4_request",
        "x-amz-date": "1",
    }
    route = find_route(HttpRequest("POST", "/model/m/converse", signed))
    destination = Destination(None, {"AWS_BEARER_TOKEN_BEDROCK": "key"})
    assert destination.outgoing(route)[0] == "https://bedrock-runtime.eu-west-1.amazonaws.com/model/m/converse"
    assert destination.outgoing(route)[1] == {"authorization": "Bearer key"}


def test_import_from_vcrpy(tmp_path):
    path, body = "/model/us.amazon.nova-pro-v1%3A0/converse-stream", {"messages": [QUESTION], "toolConfig": TOOLS}
    with MockServer(["It has shipped."]) as server:
        frames = Raw(server.url, path, body).body
    request = {
        "method": "POST",
        "uri": f"https://bedrock-runtime.eu-west-1.amazonaws.com{path}",
        "body": json.dumps(body),
    }
    response = {"body": {"string": frames}, "headers": {"Content-Type": [AwsEvents.content_type]}}
    (tmp_path / "v.yaml").write_text(yaml.dump({"interactions": [{"request": request, "response": response}]}))
    assert import_vcr(tmp_path / "v.yaml", tmp_path / "c.yaml")["calls"] == 1
    with Tape(tmp_path / "c.yaml") as tape:
        assert loop(tape.bedrock, model="us.amazon.nova-pro-v1:0") == "It has shipped."


def test_counts_the_cache_and_the_window():
    system = [{"text": "Follow the rules of the shop. " * 400}, {"cachePoint": {"type": "default"}}]
    with Tape(LOOP) as tape:
        call = {"messages": [QUESTION], "toolConfig": TOOLS, "system": system}
        counted = tape.bedrock.count_tokens(modelId=MODEL, input={"converse": call})["inputTokens"]
        loop(tape.bedrock, system=system)
        tape.assert_cache_hit_rate(0.9)
    first, second = (call.response["usage"] for call in tape.calls)
    assert first["inputTokens"] + first["cacheWriteInputTokens"] == counted
    assert second["cacheReadInputTokens"] == first["cacheWriteInputTokens"]
    with Tape(context_window=1000) as tape, pytest.raises(Exception, match="Input is too long for requested model"):
        ask(tape.bedrock, system=system)


def test_another_makers_own_format_is_not_read_as_claudes():
    with MockServer() as server:
        answer = Raw(server.url, "/model/amazon.titan-embed-text-v2:0/invoke", {}, headers={"anthropic-version": None})
    assert (answer.status, server.calls) == (404, []) and "can be recorded" in answer.json["message"]


@pytest.mark.parametrize(("module", "extra"), [("botocore.config", "bedrock"), ("google.genai", "gemini")])
def test_a_missing_sdk_names_its_extra(monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with Tape() as tape, pytest.raises(ImportError, match=rf"pip install 'looptape\[{extra}\]'"):
        getattr(tape, extra)


@both_forms
@pytest.mark.parametrize(("client", "model"), [("bedrock", MODEL), ("gemini", "gemini-3.6-flash")])
def test_the_reference_loop(client, model, stream):
    def get_order_status(order_id: str) -> str:
        return order_id

    with Tape(PARALLEL) as tape:
        result = run(getattr(tape, client), "?", model=model, tools=[get_order_status], system="Help.", stream=stream)
        check(tape)
    assert (result.text, result.stop_reason, len(result.messages)) == (LOOP[1], "end_turn", 4)
    assert result.usage.input_tokens == sum(call.usage.total_input_tokens for call in tape.calls)
