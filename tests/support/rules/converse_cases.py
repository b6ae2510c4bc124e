"""For each of Converse's rules: a request that breaks it, and words that its message must have."""

from tests.support.rules import cases

CLAUDE = "us.anthropic.claude-sonnet-4-6"
NOVA = "us.amazon.nova-pro-v1%3A0"
LLAMA = "us.meta.llama3-3-70b-instruct-v1:0"
CLAUDE_4_5 = "apac.anthropic.claude-sonnet-4-5-20250929-v1:0"
ASK = {"role": "user", "content": [{"text": "Hi"}]}


def spec(name="f", **more):
    return {"toolSpec": {"name": name, "inputSchema": {"json": {"type": "object"}}, **more}}


def converse(*messages, model=CLAUDE, tools=None, choice=None, **more):
    config = {"tools": [spec()] if tools is None else tools, **({"toolChoice": choice} if choice else {})}
    return f"/model/{model}/converse", {"messages": list(messages) or [ASK], "toolConfig": config, **more}


def said(*blocks, role="assistant"):
    return {"role": role, "content": list(blocks)}


def user(*blocks):
    return said(*blocks, role="user")


def use(id="a", **more):
    return {"toolUse": {"toolUseId": id, "name": "f", "input": {}, **more}}


def result(id="a", **more):
    return {"toolResult": {"toolUseId": id, "content": [{"text": "ok"}], **more}}


def document(name="report", format="pdf", **more):
    return {"document": {"format": format, "name": name, "source": {"bytes": "YWJj"}, **more}}


def image(format="png", width=8):
    return {"image": {"format": format, "source": {"bytes": cases.png(width)["source"]["data"]}}}


def point(**more):
    return {"cachePoint": {"type": "default", **more}}


def with_fields(*messages, model=CLAUDE, inference=None, **fields):
    return converse(*messages, model=model, inferenceConfig=inference or {}, additionalModelRequestFields=fields)


def with_schema(**schema):
    return converse(tools=[spec(inputSchema={"json": {"type": "object", **schema}})])


def with_output(schema):
    return converse(
        outputConfig={"textFormat": {"type": "json_schema", "structure": {"jsonSchema": {"schema": schema}}}}
    )


TEXT = {"text": "a"}
SIGNED = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "foreign"}}}
IN_S3 = {"s3Location": {"uri": "s3://bucket/key"}}
THOUGHT = {"reasoningContent": {"reasoningText": {"text": "Hm."}}}
BROKEN = {
    "converse-tool-name": (converse(tools=[spec("x" * 65)]), "'toolConfig.tools.1.member.toolSpec.name'"),
    "converse-tool-use-id": (
        converse(ASK, said(use("a b")), user(result("a b"))),
        "messages.2.member.content.1.member",
    ),
    "converse-empty-field": (converse(tools=[spec(description="")]), "greater than or equal to 1"),
    "converse-unknown-role": (converse(ASK, said(TEXT, role="tool")), "Value 'tool'"),
    "converse-duplicate-tool-name": (converse(tools=[spec(), spec()]), "already defined at toolConfig.tools.1."),
    "converse-schema-not-object": (
        converse(tools=[spec(inputSchema={"json": {"type": "array"}})]),
        "following: object",
    ),
    "converse-tool-input-not-object": (converse(ASK, said(use(input=None)), user(result())), "input is empty"),
    "converse-result-json-not-object": (
        converse(ASK, said(use()), user(result(content=[{"json": 1}]))),
        "messages.2.content.0.toolResult.content.0.json is invalid",
    ),
    "converse-error-result-empty": (
        converse(ASK, said(use()), user(result(content=[], status="error"))),
        "cannot be empty when status value is error",
    ),
    "converse-tool-config-required": (converse(ASK, said(use()), user(result()), toolConfig=None), "must be defined"),
    "converse-duplicate-tool-use-id": (converse(ASK, said(use(), use()), user(result(), result())), "toolUse blocks"),
    "converse-duplicate-tool-result": (converse(ASK, said(use()), user(result(), result())), "duplicate Ids: a"),
    "converse-tool-use-without-result": (
        converse(ASK, said(use(), use("b")), user(result("c"))),
        "at messages.2.content for the following Ids: a, b",
    ),
    "converse-result-without-use": (converse(user(result())), "exceeds the number of toolUse blocks"),
    "converse-empty-content": (converse(ASK, said(), ASK), "messages.1 is empty"),
    "converse-blank-text": (converse(user({"text": " "})), "must contain non-whitespace text"),
    "converse-first-message-user": (converse(said(TEXT), ASK, model=NOVA), "must start with a user message"),
    "converse-result-shares-turn": (
        converse(ASK, said(use()), user(result()), ASK, model="us.writer.palmyra-x4-v1:0"),
        "cannot be provided in the same turn",
    ),
    "converse-prefill-unsupported": (converse(ASK, said(TEXT)), "does not support assistant message prefill"),
    "converse-reasoning-signature-missing": (converse(ASK, said(THOUGHT, TEXT), ASK), "signature: Field required"),
    "converse-thinking-forced-tool": (
        converse(choice={"tool": {"name": "f"}}, additionalModelRequestFields={"thinking": {"type": "enabled"}}),
        "Thinking may not be enabled",
    ),
    "converse-role-alternation": (converse(ASK, ASK), "must alternate"),
    "converse-constraint": (converse(user(TEXT, image("jpg"))), "enum value set: [png, jpeg, gif, webp]"),
    "converse-response-field-path": (converse(additionalModelResponseFieldPaths=["stop_sequence"]), "JSON Pointer"),
    "converse-document-name": (converse(user(TEXT, document("a.pdf"))), "can only contain"),
    "converse-duplicate-document-name": (
        converse(user(TEXT, document()), said(use()), user(result(content=[document()]))),
        "duplicate document names",
    ),
    "converse-document-without-text": (converse(user(document())), "A text block must be included"),
    "converse-attachment-in-assistant": (converse(ASK, said(image()), ASK), "if the role is user"),
    "converse-model-lacks-feature": (converse(model=LLAMA, choice={"any": {}}), "toolConfig.toolChoice.any field"),
    "converse-max-tokens-above-limit": (converse(inferenceConfig={"maxTokens": 128_001}), "model limit of 128000"),
    "converse-cache-unsupported": (converse(user(TEXT, point()), model=LLAMA), "did not allow prompt caching"),
    "converse-cache-point-misplaced": (converse(ASK, said(SIGNED, point(), TEXT), ASK), "after reasoning block"),
    "converse-cache-point-after-document": (converse(user(TEXT, document(format="md"), point())), "Field required"),
    "converse-cache-ttl-unsupported": (converse(user(TEXT, point(ttl="1h")), model=NOVA), "[ttl]"),
}
CLAUDES = {
    "effort-needs-thinking": with_fields(
        model="us.anthropic.claude-opus-5", thinking={"type": "disabled"}, output_config={"effort": "max"}
    ),
    "tool-use-id-pattern": converse(ASK, said(use("a.b")), user(result("a.b"))),
    "extra-field": with_fields(seed=1),
    "tool-result-in-assistant": converse(ASK, said(use(), result(), TEXT), ASK),
    "tool-use-in-user": converse(user(use())),
    "error-result-non-text": converse(ASK, said(use()), user(result(status="error", content=[image()]))),
    "image-media-type": converse(user(TEXT, image("jpeg"))),
    "image-dimensions": converse(user(TEXT, image(width=8001))),
    "tool-schema-root-combinator": with_schema(anyOf=[{}]),
    "tool-property-key": with_schema(properties={"a b": {}}),
    "tool-schema-invalid": with_schema(required=True),
    "strict-additional-properties": converse(tools=[spec(strict=True)]),
    "tool-choice-unknown-name": converse(choice={"tool": {"name": "g"}}),
    "forced-tool-unsupported": converse(choice={"any": {}}, model="jp.anthropic.claude-opus-5-5"),
    "too-many-strict-tools": converse(
        tools=[spec(f"f{n}", strict=True, inputSchema={"json": cases.CLOSED}) for n in range(21)]
    ),
    "output-schema": with_output('{"name": "a"}'),
    "output-schema-constraint": with_output('{"type": "object"}'),
    "thinking-type-unsupported": with_fields(model=CLAUDE_4_5, thinking={"type": "adaptive"}),
    "effort-unsupported": converse(model=CLAUDE_4_5, outputConfig={"effort": "low"}),
    "clear-thinking-without-thinking": with_fields(context_management=cases.CLEAR_THINKING),
    "blank-stop-sequence": converse(inferenceConfig={"stopSequences": ["\n"]}),
    "thinking-budget-too-small": with_fields(thinking={"type": "enabled", "budget_tokens": 1023}),
    "thinking-budget-not-below-max": with_fields(inference={"maxTokens": 1024}, reasoning_config=cases.THINK),
    "thinking-sampling": with_fields(inference={"temperature": 0}, thinking=cases.THINK),
    "sampling-deprecated": with_fields(model="au.anthropic.claude-opus-4-7", top_k=5),
    "temperature-and-top-p": converse(inferenceConfig={"temperature": 0.2, "topP": 0.9}),
    "cache-control-limit": converse(user(*[TEXT, point()] * 3), system=[TEXT, point()], tools=[spec(), point()]),
    "cache-ttl-order": converse(user(TEXT, point(ttl="1h")), system=[TEXT, point()]),
    "tool-result-not-first": converse(ASK, said(use()), user(TEXT, result())),
    "system-role-first": converse(said(TEXT, role="system"), ASK, model="anthropic.claude-test"),
    "system-role-unsupported": converse(ASK, said(TEXT, role="system")),
    "prefill-trailing-whitespace": converse(ASK, said({"text": "a "}), model=CLAUDE_4_5),
    "thinking-dropped": with_fields(ASK, said(use()), user(result()), thinking=cases.THINK),
    "thinking-block-while-disabled": with_fields(
        ASK, said(SIGNED, use()), user(result()), thinking={"type": "disabled"}
    ),
    "thinking-last-block": converse(ASK, said(TEXT, SIGNED), ASK),
}
"""Claude's own rules. Their messages are tested on Messages."""
BROKEN |= {f"converse-{id}": (request, "The model returned the following errors: ") for id, request in CLAUDES.items()}
ARN = "arn%3Aaws%3Abedrock%3Aus-east-1%3A123456789012%3A"
ACCEPTED = {
    "converse: four cache points, the longer first": converse(
        user(TEXT, point(), TEXT, document(), point()), system=[TEXT, point()], tools=[spec(), point(ttl="1h")]
    ),
    "converse: a cache point after a result, on Claude": converse(ASK, said(use()), user(result(), point())),
    "converse: a cache point after a cited document": converse(
        user(TEXT, document(format="txt", citations={"enabled": True}), point())
    ),
    "converse: a cache point after text, on Nova": converse(user(TEXT, point()), system=[TEXT, point()], model=NOVA),
    "converse: documents with good names": converse(user(document("Q3_a (b) [c]-d"), document("Übersicht"), TEXT)),
    "converse: a document in S3, on Claude": converse(user(TEXT, document(source=IN_S3))),
    "converse: an image in S3, on Nova": converse(
        user(TEXT, {"image": {"format": "png", "source": IN_S3}}), model=NOVA
    ),
    "converse: a budget without maxTokens": with_fields(thinking={"type": "enabled", "budget_tokens": 10_000}),
    "converse: a budget over maxTokens, interleaved": with_fields(
        inference={"maxTokens": 9}, thinking=cases.THINK, anthropic_beta=["interleaved-thinking-2025-05-14"]
    ),
    "converse: Claude's limits are not Nova's": converse(
        ASK, said(use("a.b")), user(TEXT, result("a.b")), model=NOVA, inferenceConfig={"temperature": 1, "topP": 0.9}
    ),
    "converse: a model that is not known lacks nothing": converse(
        user(TEXT, image(), point()), model="us.acme.new-1.0", choice={"any": {}}, system=[TEXT]
    ),
    "converse: a block that is newer than the table": converse(user(TEXT, {"hologram": {}}), model=NOVA),
    "converse: the limits themselves": converse(
        inferenceConfig={"maxTokens": 128_000, "temperature": 1}, additionalModelResponseFieldPaths=["/a~1b/0"] * 10
    ),
    "converse: results in another order, then text": converse(
        ASK, said(use(), use("b")), user(result("b"), result(), TEXT)
    ),
    "converse: a tool that Bedrock runs itself": converse(
        ASK, said(use(type="server_tool_use"), result(), TEXT), ASK, model=NOVA, toolConfig=None
    ),
    "converse: unsigned reasoning on another family": converse(ASK, said(THOUGHT, TEXT), ASK, model="qwen.qwen3-32b"),
    "converse: an ARN has no family": converse(
        said({"text": ""}), ASK, model=f"{ARN}application-inference-profile%2Fa"
    ),
    "converse: a managed prompt needs no message": (f"/model/{ARN}prompt%2FA/converse", {}),
}
