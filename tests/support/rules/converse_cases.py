"""For each of Converse's rules: a request that breaks it, and words that its message must have."""

CLAUDE = "us.anthropic.claude-sonnet-4-6"
NOVA = "us.amazon.nova-pro-v1%3A0"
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


TEXT = {"text": "a"}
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
}
ARN = "arn%3Aaws%3Abedrock%3Aus-east-1%3A123456789012%3A"
ACCEPTED = {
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
