"""What each model on Bedrock is held to and replies with, on Converse and on InvokeModel."""

import json

import pytest

from _looptape_server.providers import aws
from _looptape_server.providers.bedrock import service_model
from _looptape_server.providers.interface import NO_CONTEXT
from _looptape_server.providers.registry import APIS
from looptape import MockServer, Tape
from tests.support.rules.converse_cases import (
    ASK,
    CLAUDE,
    IN_S3,
    LLAMA,
    SIGNED,
    TEXT,
    converse,
    document,
    image,
    point,
    result,
    said,
    spec,
    use,
    user,
)
from tests.support.wire import CALL, MESSAGES, Raw, body_for, rules_of

exceptions = pytest.importorskip("botocore.exceptions")
from tests.support.service_model import derive, installed  # noqa: E402

CONVERSE = APIS["bedrock-converse"]
NOVA = "us.amazon.nova-pro-v1:0"
GPT_OSS = "openai.gpt-oss-120b-1:0"
PROFILE = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc"
NATIVE = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 99, "messages": [{"role": "user", "content": "Hi"}]}
LONG = {"text": "Check the label before you ship. " * 800}


def problems_of(request):
    with MockServer(["ok"], disable=["tool-choice-ignored"]) as server:
        Raw(server.url, *request)
        return [(problem.rule, problem.path) for problem in server.problems]


def ask(reply, model=CLAUDE, **request):
    with Tape([reply]) as tape:
        return tape.bedrock.converse(**{"modelId": model, "messages": [ASK], **request})


def invoked_events(tape):
    stream = tape.bedrock.invoke_model_with_response_stream(modelId=CLAUDE, body=json.dumps(NATIVE))["body"]
    return [json.loads(event["chunk"]["bytes"]) for event in stream]


@pytest.mark.newest_sdks
def test_the_table_of_shapes_is_botocores():
    advice = "botocore's service model has changed. Run `python -m tests.support.service_model`, and read the diff."
    assert service_model.FILE.read_text(encoding="utf-8").splitlines() == derive().splitlines(), advice


@pytest.mark.newest_sdks
@pytest.mark.parametrize("operation", ["Converse", "InvokeModel"])
def test_the_error_classes_are_botocores(operation):
    shapes = installed().operation_model(operation).error_shapes
    theirs = {(shape.metadata["error"]["httpStatusCode"], shape.name) for shape in shapes}
    ours = {(status, name) for status, (name, _) in aws.ERRORS.items() if status != 401}  # That one is all of AWS's.
    assert ours <= theirs, "Mend ERRORS in providers/aws.py."
    assert dict(theirs).keys() == dict(ours).keys(), "Add the new status to ERRORS in providers/aws.py."


@pytest.mark.parametrize(
    "path",
    [
        *(f"/model/{region}anthropic.claude-opus-4-1-20250805-v1:0/converse" for region in ("", "us-gov.", "global.")),
        "/model/anthropic.claude-opus-4-1-20250805-v1:0:200k/converse",
        "/model/arn:aws-us-gov:bedrock:us-gov-west-1:123456789012:inference-profile%2Fus-gov.anthropic.claude-sonnet-4-6/converse",
        "/model/arn:aws:bedrock:us-east-1::foundation-model%2Fanthropic.claude-sonnet-4-6/invoke",
        "/model/us-gov.anthropic.claude-sonnet-4-6/invoke",
        "/v1/projects/p/locations/l/publishers/anthropic/models/claude-sonnet-4-5@20250929:rawPredict",
        "/v1/projects/p/locations/l/publishers/anthropic/models/claude-sonnet-4-6@default:rawPredict",
    ],
)
def test_claude_is_known_under_any_name(path):
    if path.endswith("converse"):
        body = {"messages": [ASK], "inferenceConfig": {"temperature": 0.2, "topP": 0.9}}
        assert problems_of((path, body)) == [("converse-temperature-and-top-p", "inferenceConfig.topP")]
    else:
        body = {**NATIVE, "temperature": 0.2, "top_p": 0.9}
        assert problems_of((path, body)) == [("anthropic-temperature-and-top-p", "top_p")]


@pytest.mark.parametrize(
    ("request_", "path"),
    [
        (converse(user(TEXT, point(), TEXT, point(), image("gif"))), "messages[0].content[4]"),
        (converse(tools=[spec(), point(), spec("g", strict=True)]), "toolConfig.tools[2]"),
        (
            converse(additionalModelRequestFields={"thinking": {"type": "enabled", "budget_tokens": 1}}),
            "additionalModelRequestFields.thinking.budget_tokens",
        ),
    ],
)
def test_claudes_finding_is_placed_in_the_request_that_was_sent(request_, path):
    assert [place for _, place in problems_of(request_)] == [path]


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"signature": "abcd"}, "converse-thinking-invalid-signature"),
        ({"text": "Edited."}, "converse-thinking-modified"),
    ],
)
def test_claude_takes_its_reasoning_back_only_as_it_was(change, rule):
    with MockServer([{"thinking": "Hm.", "text": "a"}, "b", "c"]) as server:
        reply = Raw(server.url, *converse()).json["output"]["message"]
        assert Raw(server.url, *converse(ASK, reply, ASK)).status == 200
        reply["content"][0]["reasoningContent"]["reasoningText"] |= change
        assert (Raw(server.url, *converse(ASK, reply, ASK)).status, rules_of(server)) == (400, [rule])


@pytest.mark.parametrize(
    ("request_", "path"),
    [
        (converse(model="amazon.titan-text-express-v1", toolConfig=None, system=[TEXT]), "system"),
        (converse(model="mistral.mixtral-8x7b-instruct-v0:1"), "toolConfig"),
        (
            converse(model="global.openai.gpt-5.6-sol", inferenceConfig={"temperature": 0}),
            "inferenceConfig.temperature",
        ),
        (converse(model="us.deepseek.v3.2", inferenceConfig={"stopSequences": ["a"]}), "inferenceConfig.stopSequences"),
        (converse(ASK, said(SIGNED, TEXT), ASK, model=GPT_OSS), "messages[1].content[0]"),
        (
            converse(ASK, said(use()), user(result(status="success")), model="writer.palmyra-x5-v1:0"),
            "messages[2].content[0]",
        ),
        (converse(user(TEXT, document(citations={"enabled": True})), model=NOVA), "messages[0].content[1]"),
        (
            converse(ASK, said(use()), user(result(content=[{"image": {"format": "png", "source": IN_S3}}]))),
            "messages[2].content[0].toolResult.content[0]",
        ),
    ],
)
def test_a_model_refuses_what_it_lacks(request_, path):
    assert problems_of(request_) == [("converse-model-lacks-feature", path)]


def test_tools_in_a_stream_only_warn_on_a_model_that_lacks_them():
    with MockServer(["ok"]) as server:
        assert Raw(server.url, f"/model/{LLAMA}/converse-stream", converse()[1]).status == 200
        assert [(one.rule, one.severity) for one in server.problems] == [("converse-model-lacks-feature", "warning")]


@pytest.mark.parametrize(
    "request_",
    [
        converse(user(point(), TEXT)),
        converse(model=NOVA, tools=[spec(), point()]),
        converse(ASK, said(use()), user(result(), point()), model=NOVA),
    ],
)
def test_a_misplaced_cache_point(request_):
    assert [rule for rule, _ in problems_of(request_)] == ["converse-cache-point-misplaced"]


@pytest.mark.parametrize(
    ("request_", "path"),
    [
        (converse(inferenceConfig={"temperature": 1.5}), "inferenceConfig.temperature"),
        (converse(user(TEXT, point(ttl="2h"))), "messages[0].content[1].cachePoint.ttl"),
        (converse(user(TEXT, document("a" * 201))), "messages[0].content[1].document.name"),
        (converse(user(TEXT, {"image": {"format": "png"}})), "messages[0].content[1].image.source"),
        (converse(user(TEXT, {"type": "image_url", "image_url": {}})), "messages[0].content[1]"),
        (converse(requestMetadata={"team": "a;b"}), "requestMetadata.team"),
        (converse(guardrailConfig={"guardrailVersion": "latest"}), "guardrailConfig.guardrailVersion"),
        (converse(additionalModelResponseFieldPaths=["/a"] * 11), "additionalModelResponseFieldPaths"),
    ],
)
def test_each_kind_of_constraint(request_, path):
    assert problems_of(request_) == [("converse-constraint", path)]


@pytest.mark.parametrize(
    ("model", "fields", "thinks"),
    [
        (CLAUDE, {}, False),
        (CLAUDE, {"thinking": {"type": "adaptive"}}, True),
        ("global.anthropic.claude-opus-5", {}, True),
        ("global.anthropic.claude-opus-5", {"thinking": {"type": "disabled"}}, False),
        (LLAMA, {"thinking": {"type": "enabled"}}, False),
        (GPT_OSS, {}, True),
        ("qwen.qwen3-32b-v1:0", {"reasoning_config": "high"}, True),
        ("qwen.qwen3-32b-v1:0", {"reasoning_config": "none"}, False),
        ("us.amazon.nova-2-lite-v1:0", {"reasoningConfig": {"type": "enabled"}}, True),
    ],
)
def test_the_drills_know_when_a_model_thinks(model, fields, thinks):
    conversation = CONVERSE.read({"model": model, "additionalModelRequestFields": fields}, NO_CONTEXT)
    assert CONVERSE.capabilities.will_think(conversation) is thinks


@pytest.mark.parametrize(
    ("model", "keys"),
    [(CLAUDE, [["signature", "text"]]), (PROFILE, [["signature", "text"]]), (GPT_OSS, [["text"]]), (LLAMA, [])],
)
def test_scripted_thinking_is_sent_as_the_model_would(model, keys):
    *thoughts, _ = ask({"thinking": "Hm.", "text": "a"}, model)["output"]["message"]["content"]
    assert [sorted(block["reasoningContent"]["reasoningText"]) for block in thoughts] == keys


@pytest.mark.parametrize(
    ("scripted", "on_converse", "on_messages"),
    [
        ("guardrail_intervened", "guardrail_intervened", "refusal"),
        ("malformed_tool_use", "malformed_tool_use", "end_turn"),
        ("refusal", "content_filtered", "refusal"),
        ("server_timeout", "end_turn", "server_timeout"),
    ],
)
def test_stop_reasons(scripted, on_converse, on_messages):
    with MockServer([{"text": "a", "stop_reason": scripted, "times": 2}]) as server:
        assert Raw(server.url, *converse()).json["stopReason"] == on_converse
        assert Raw(server.url, MESSAGES, body_for(MESSAGES)).json["stop_reason"] == on_messages


@pytest.mark.parametrize("reason", CONVERSE.capabilities.stop_reasons)
def test_a_recording_keeps_its_own_stop_reason(tmp_path, reason):
    path = tmp_path / "c.yaml"
    with (
        MockServer([{"text": "a", "stop_reason": reason}]) as real,
        MockServer(path, record="all", upstream=real.url) as server,
    ):
        Raw(server.url, *converse())
    with MockServer(path) as server:
        assert Raw(server.url, *converse()).json["stopReason"] == reason


def test_a_reply_has_the_fields_that_are_asked_for():
    reply = ask(
        {"text": "a", "stop_reason": "stop_sequence"},
        inferenceConfig={"stopSequences": ["END"]},
        additionalModelResponseFieldPaths=["/stop_sequence", "/nothing"],
        performanceConfig={"latency": "optimized"},
    )
    assert reply["additionalModelResponseFields"] == {"stop_sequence": "END"}
    assert reply["performanceConfig"] == {"latency": "optimized"}


@pytest.mark.parametrize(
    ("model", "system", "count"), [(CLAUDE, [TEXT], 0), (NOVA, [TEXT], None), (NOVA, [TEXT, point()], 0)]
)
def test_when_usage_has_the_counts_of_the_cache(model, system, count):
    usage = ask("ok", model, system=system)["usage"]
    assert (usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")) == (count, count)


@pytest.mark.parametrize(
    "change",
    [{"additionalModelRequestFields": {"thinking": {"type": "adaptive"}}}, {"choice": {"any": {}}}],
)
def test_another_setting_misses_the_messages_and_reads_the_system_prompt(change):
    with MockServer([{"text": "ok", "times": 3}], disable=["tool-choice-ignored"]) as server:
        requests = [converse(user(LONG, point()), system=[LONG, point()], **more) for more in ({}, {}, change)]
        cold, same, changed = [Raw(server.url, *one).json["usage"]["cacheReadInputTokens"] for one in requests]
    assert cold == 0
    assert changed == pytest.approx(same / 2, rel=0.05)


def test_a_text_document_counts_as_its_text():
    plain = ask("ok", messages=[user(TEXT)])["usage"]["inputTokens"]
    attached = document(format="txt", source={"bytes": b"Ship crate K4."})
    assert plain < ask("ok", messages=[user(TEXT, attached)])["usage"]["inputTokens"] < plain + 20


def test_old_reasoning_costs_nothing_on_a_model_that_drops_it():
    history = [ASK, said({"reasoningContent": {"reasoningText": LONG}}, TEXT), ASK]
    kept, dropped = [ask("ok", id, messages=history)["usage"]["inputTokens"] for id in (GPT_OSS, "qwen.qwen3-32b-v1:0")]
    assert dropped < 50 and kept > 4000


def test_claude_finds_a_fault_at_the_end_of_a_long_history():
    history = [ASK]
    with MockServer([{"text": "ok", "times": "forever"}]) as server:
        for n in range(6):
            history += [said(use(f"a{n}")), user(result(f"a{n}"), *[point()] * (n < 4))]
            assert Raw(server.url, *converse(*history)).status == 200
        assert Raw(server.url, *converse(*history, said(TEXT), user(TEXT, point()))).status == 400
        assert [(one.rule, one.path) for one in server.problems] == [
            ("converse-cache-control-limit", "messages[14].content[0]")
        ]


def test_invoke_model_repeats_its_counts_where_the_frameworks_read_them():
    usage = {"input_tokens": 70, "output_tokens": 9, "cache_read_input_tokens": 5}
    with Tape([{"tool_use": CALL, "usage": usage, "times": 2, "mistake": True}]) as tape:
        headers = tape.bedrock.invoke_model(modelId=PROFILE, body=json.dumps(NATIVE))["ResponseMetadata"]["HTTPHeaders"]
        metrics = invoked_events(tape)[-1]["amazon-bedrock-invocationMetrics"]
    kinds = ("input", "output", "cache-read-input")
    assert [headers[f"x-amzn-bedrock-{kind}-token-count"] for kind in kinds] == ["70", "9", "5"]
    assert [metrics[f"{kind}TokenCount"] for kind in ("input", "output", "cacheReadInput")] == [70, 9, 5]


@pytest.mark.parametrize(
    "error", [400, 403, 408, 424, 429, 503, 529, {"status": 429, "type": "ModelNotReadyException", "message": "Wait."}]
)
def test_invoke_model_fails_as_converse_does(error):
    with MockServer([{"error": error, "times": 2}]) as server:
        answers = [Raw(server.url, f"/model/{CLAUDE}/invoke", NATIVE), Raw(server.url, *converse())]
    invoked, conversed = [(one.status, one.headers["x-amzn-errortype"], one.json) for one in answers]
    assert invoked == conversed


def test_an_error_in_an_invoked_stream_raises():
    with (
        Tape([{"text": "a b c", "fault": {"error_after": 3}}]) as tape,
        pytest.raises(exceptions.EventStreamError) as caught,
    ):
        invoked_events(tape)
    assert caught.value.response["Error"]["Code"] == "serviceUnavailableException"


def test_invoke_model_needs_a_version():
    body = {key: value for key, value in NATIVE.items() if key != "anthropic_version"}
    with MockServer(["ok"]) as server:
        answer = Raw(server.url, f"/model/{CLAUDE}/invoke", body, headers={"anthropic-version": None})
        assert (answer.status, rules_of(server)) == (400, ["anthropic-bedrock-version"])


@pytest.mark.parametrize("model", ["google.gemma-3-27b-it", "in.moonshotai.kimi-k3.1", "zai.glm-4.7", PROFILE])
def test_another_makers_body_is_not_read_as_claudes(model):
    body = {"messages": [{"role": "system", "content": "Be kind."}]}
    assert [rule for rule, _ in problems_of((f"/model/{model}/invoke", body))] == ["unknown-route"]
