"""For each rule of Interactions: a request that breaks it, and words that its message must have."""

ASK = {"type": "user_input", "content": [{"type": "text", "text": "Hi"}]}
SAID = {"type": "model_output", "content": [{"type": "text", "text": "Hello"}]}
THOUGHT = {"type": "thought", "signature": "c2lnbmVk"}
TOOL = {"type": "function", "name": "f", "parameters": {"type": "object"}}
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}
IMAGE = {"type": "image", "mime_type": "image/png", "data": "AAAA"}


def interaction(*steps, vertex=False, **more):
    root = "/v1beta1/projects/p/locations/global" if vertex else "/v1beta"
    return f"{root}/interactions", {"model": "gemini-3.6-flash", "input": list(steps) or "Hi", **more}


def configured(model="gemini-3.6-flash", **config):
    return interaction(model=model, tools=[TOOL], generation_config=config)


def call(id="a", **more):
    return {"type": "function_call", "id": id, "name": "f", "arguments": {}, **more}


def result(id="a", **more):
    return {"type": "function_result", "call_id": id, "name": "f", "result": "ok", **more}


BROKEN = {
    "interactions-field-required": (interaction(input=[]), "Missing input"),
    "interactions-unknown-parameter": (interaction(response_schema=SCHEMA), "Unknown parameter 'response_schema'."),
    "interactions-tool-shape": (interaction(tools=[{"type": "function", "function": TOOL}]), "at 'tools[0]'"),
    "interactions-tool-choice": (configured(tool_choice="required"), "'required' is not supported"),
    "interactions-response-format": (interaction(response_format={"type": "json_object"}), "'json_object'"),
    "interactions-thinking-level": (configured("gemini-3.8-flash", thinking_level="minimal"), "'minimal'"),
    "interactions-background-store": (interaction(background=True, store=False), "store must be true"),
    "interactions-chain-store": (interaction(previous_interaction_id="v1_x", store=False), "store must be true"),
    "interactions-agent": (interaction(model="deep-research-preview-04-2026"), "refers to an agent"),
    "interactions-empty-text": (interaction({"type": "text", "text": ""}), "Missing text"),
    "interactions-turn-list": (interaction({"role": "user", "content": "Hi"}), "instead of turn_list"),
    "interactions-step-type": (interaction(ASK, {"type": "function_call_output"}), "'function_call_output'"),
    "interactions-step-field": (interaction(ASK, THOUGHT, call(), result() | {"id": "a"}), "'id' at 'input[3]'"),
    "interactions-call-shape": (interaction(ASK, THOUGHT, call(arguments="{}"), result()), "Invalid input"),
    "interactions-result-shape": (interaction(ASK, THOUGHT, call(), result(name=None)), "Invalid input"),
    "interactions-thought-unsigned": (interaction(ASK, {"type": "thought"}, SAID, ASK), "invalid argument"),
    "interactions-result-without-call": (interaction(result()), "immediately after a function call"),
    "interactions-result-unmatched": (interaction(ASK, THOUGHT, call(), result(), result()), "more than one"),
    "interactions-call-without-result": (interaction(ASK, THOUGHT, call(), call("b"), result()), "no function result"),
    "interactions-signature-missing": (interaction(ASK, call(), result()), "invalid argument"),
}

NEED_A_REPLY = (
    "interactions-previous-not-stored",
    "interactions-previous-not-found",
    "interactions-system-not-resent",
    "interactions-call-repeated",
    "interactions-history-resent",
)
"""The rules that judge a request by what was served before it."""

_ACCEPTED = {
    "one block": interaction(input={"type": "text", "text": "Hi"}),
    "a blank text": interaction({"type": "text", "text": " "}),
    "an agent in the foreground": ("/v1/interactions", {"agent": "antigravity-preview-09-2026", "input": "Hi"}),
    "a list of blocks": interaction({"type": "text", "text": "Hi"}, IMAGE),
    "an agent": ("/v1/interactions", {"agent": "deep-research-preview-04-2026", "input": "Hi", "background": True}),
    "a foreign interaction": interaction(result(), previous_interaction_id="v1_foreign"),
    "a long reply to go on with": interaction(input=None, previous_interaction_id="v1_x", continuation_token="t"),
    "no earlier interaction": interaction(previous_interaction_id=None, store=False),
    "an empty id at the start": interaction(previous_interaction_id=""),
    "results in another order": interaction(ASK, THOUGHT, call(), call("b"), result("b"), result()),
    "the user after the results": interaction(ASK, THOUGHT, call(), result(result=[IMAGE]), ASK),
    "a signature on the call": interaction(ASK, call(signature="skip_thought_signature_validator"), result()),
    "an unsigned call in an earlier turn": interaction(ASK, call(), result(), SAID, ASK),
    "an unsigned call on Gemini 2.5": interaction(ASK, call(), result(), model="gemini-2.5-flash"),
    "an empty result": interaction(ASK, THOUGHT, call(), result(result=""), vertex=True),
    "a search": interaction(ASK, {"type": "google_search_call", "id": "s"}, SAID, ASK, tools=[{"type": "url_context"}]),
    "a level on Gemini 2.5": configured("gemini-2.5-flash", thinking_level="low"),
    "a level that the model has": configured("models/gemini-3.6-flash", thinking_level="minimal"),
    "allowed tools": configured(tool_choice={"allowed_tools": {"mode": "validated", "tools": ["f"]}}, temperature=0),
    "a format": interaction(response_format=[{"type": "text", "mime_type": "application/json", "schema": SCHEMA}]),
    "a bare schema": interaction(response_format=SCHEMA, response_mime_type="application/json"),
}
ACCEPTED = {f"interactions: {name}": request for name, request in _ACCEPTED.items()}
