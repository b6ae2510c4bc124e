"""For each of Gemini's rules: a request that breaks it, and words that its message must have."""

ASK = {"role": "user", "parts": [{"text": "Hi"}]}
SIGNED = {"thoughtSignature": "c2lnbmVk"}
SCHEMA = {"type": "OBJECT", "properties": {"a": {"type": "STRING"}}}


def gemini(*contents, model="gemini-2.5-flash", vertex=False, **more):
    root = "/v1beta1/projects/p/locations/global/publishers/google" if vertex else "/v1beta"
    return f"{root}/models/{model}:generateContent", {"contents": list(contents) or [ASK], **more}


def said(*parts, role="model"):
    return {"role": role, "parts": list(parts)}


def user(*parts):
    return said(*parts, role="user")


def call(name="f", more=(), **fields):
    return {"functionCall": {"name": name, "args": {}, **fields}, **dict(more)}


def answer(name="f", response=None, **fields):
    return {"functionResponse": {"name": name, "response": response or {"result": 1}, **fields}}


def declaring(*names, **parameters):
    return [{"functionDeclarations": [{"name": name, "parameters": SCHEMA | parameters} for name in names]}]


def configured(model="gemini-2.5-flash", vertex=False, **config):
    return gemini(model=model, vertex=vertex, generationConfig=config)


def thinking(model, vertex=False, **config):
    return configured(model, vertex, thinkingConfig=config)


def answering(vertex=False, **properties):
    schema = SCHEMA | {"properties": properties}
    return configured(vertex=vertex, responseMimeType="application/json", responseSchema=schema)


def calling(mode, **more):
    config = {"functionCallingConfig": {"mode": mode, "allowedFunctionNames": ["f"]}}
    return gemini(model="gemini-3.6-flash", tools=declaring("f"), toolConfig=config, **more)


EITHER = {"anyOf": [{"type": "STRING"}, {"type": "INTEGER"}]}
JSON = {"responseMimeType": "application/json"}
SHOW_STEPS = {"includeServerSideToolInvocations": True}
FILE = {"inline_data": {"display_name": "a.png", "data": ""}}
SEARCH = {"googleSearch": {}}
BROKEN = {
    "gemini-safety-category": (gemini(safetySettings=[{"category": "HARM_CATEGORY_UNSPECIFIED"}]), "predicate failed"),
    "gemini-response-not-object": (gemini(ASK, said(call()), user(answer(response="ok"))), "protobuf.Struct"),
    "gemini-signature-not-base64": (gemini(ASK, said({"text": "a", "thought_signature": "b'\\x12'"}), ASK), "Base64"),
    "gemini-empty-parts": (gemini(ASK, {"role": "model"}, ASK), "contents[1].parts: contents.parts must not be empty"),
    "gemini-part-without-data": (gemini(user({"text": None})), "required oneof field 'data'"),
    "gemini-response-name-empty": (gemini(ASK, said(call()), user(answer(""))), "Name cannot be empty"),
    "gemini-role": (gemini(ASK, said({"text": "a"}, role="assistant"), ASK, vertex=True), "valid role: user, model"),
    "gemini-response-ref": (gemini(ASK, said(call()), user(answer(response={"a": [{"$ref": "#/b"}]}))), "`#/b`"),
    "gemini-schema-unknown-keyword": (
        gemini(tools=declaring("f", properties={"a": {}, "b": {"any_of": [{"const": 1}]}})),
        "\"const\" at 'tools[0].function_declarations[0].parameters.properties[1].value.any_of[0]'",
    ),
    "gemini-schema-value-type": (gemini(tools=declaring("f", properties={"a": {"enum": [1]}})), "(TYPE_STRING), 1"),
    "gemini-schema-incomplete": (gemini(tools=declaring("f", required=["b"])), "required[0]: property is not defined"),
    "gemini-function-name": (gemini(tools=declaring("a/b")), "Invalid function name"),
    "gemini-duplicate-declaration": (gemini(tools=declaring("f", "f")), "Duplicate function declaration found: f"),
    "gemini-tools-with-json-output": (
        gemini(tools=declaring("f"), generation_config={"response_mime_type": "application/json"}),
        "'application/json' is unsupported",
    ),
    "gemini-builtin-with-functions": (gemini(tools=[SEARCH, *declaring("f")]), "cannot be combined"),
    "gemini-calling-config-without-tools": (
        gemini(toolConfig={"functionCallingConfig": {"mode": "ANY"}}),
        "without function_declarations",
    ),
    "gemini-call-turn-position": (gemini(said({"text": "a"}), said(call()), user(answer())), "after a user turn"),
    "gemini-response-without-call": (gemini(ASK, user(answer())), "immediately after a function call turn"),
    "gemini-response-count": (gemini(ASK, said(call()), ASK, vertex=True), "number of function response parts"),
    "gemini-response-count-developer": (gemini(ASK, said(call(), call()), user(answer())), "number of function"),
    "gemini-duplicate-call-id": (
        gemini(ASK, said(call(id="a"), call(id="a")), user(answer(), answer())),
        "invalid argument",
    ),
    "gemini-missing-thought-signature": (
        gemini(ASK, said(call("f"), call("g", SIGNED)), user(answer("f"), answer("g")), model="gemini-3-pro-preview"),
        "`default_api:f` , position 2",
    ),
    "gemini-ends-with-model-turn": (gemini(ASK, said({"text": "a"}), model="gemini-4-argon"), "ending with a model"),
    "gemini-schema-enum": (answering(a={"type": "STRING", "enum": ["a", ""]}), "[a].enum[1]: cannot be empty"),
    "gemini-schema-type": (gemini(tools=declaring("f", properties={"a": {}}), vertex=True), "`parameters.a` schema"),
    "gemini-schema-any-of": (
        gemini(tools=declaring("f", properties={"a": EITHER | {"title": "A"}}), vertex=True),
        "alongside any_of",
    ),
    "gemini-allowed-names-mode": (calling("AUTO"), "only when function calling mode is ANY"),
    "gemini-tools-not-enabled": (gemini(model="gemma-3-27b-it", tools=declaring("f")), "not enabled for models/gemma"),
    "gemini-setting-range": (configured(temperature=2.1), "[0.0, 2.0]"),
    "gemini-setting-not-enabled": (configured(presence_penalty=0.5), "Penalty is not enabled"),
    "gemini-response-mime-type": (configured(responseSchema=SCHEMA), "'text/plain' is unsupported"),
    "gemini-cached-content-settings": (
        gemini(cachedContent="cachedContents/a", tools=declaring("f")),
        "can not be used",
    ),
    "gemini-thinking-budget-and-level": (
        thinking("gemini-3.6-flash", thinking_budget=128, thinking_level="LOW"),
        "only one",
    ),
    "gemini-thinking-level": (thinking("gemini-3.8-flash", thinkingLevel="minimal"), "level MINIMAL is not supported"),
    "gemini-thinking-budget": (thinking("gemini-2.5-pro", thinkingBudget=0), "only works in thinking mode"),
    "gemini-thinking-off": (thinking("gemini-2.5-flash-lite", True, includeThoughts=True), "when thinking is enabled"),
    "gemini-server-side-invocations": (gemini(tools=[SEARCH], toolConfig=SHOW_STEPS), "circulation is not enabled"),
    "gemini-response-with-file": (gemini(ASK, said(call()), user(answer(parts=[FILE]))), "Multimodal function"),
    "gemini-system-not-enabled": (gemini(model="gemma-3-27b-it", systemInstruction=ASK), "Developer instruction"),
}
NEED_A_CACHE = ("gemini-cached-content-model", "gemini-cached-content-deleted")
ALSO_REFUSED = [
    ("gemini-schema-incomplete", answering(a={"properties": SCHEMA["properties"]})),
    ("gemini-tools-with-json-output", gemini(tools=[SEARCH], generationConfig=JSON)),
    ("gemini-schema-unknown-keyword", answering(a={"type": "INTEGER", "exclusiveMaximum": 3}, vertex=True)),
    ("gemini-schema-unknown-keyword", answering(a=SCHEMA | {"additional_properties": False})),
    ("gemini-schema-value-type", answering(a={"type": ["STRING", "NULL"]})),
    ("gemini-schema-incomplete", answering(a={"type": "ARRAY"})),
    ("gemini-schema-enum", answering(a={"type": "INTEGER", "enum": ["1"]})),
    ("gemini-schema-type", gemini(tools=declaring("f", type="STRING"), vertex=True)),
    ("gemini-tools-with-json-output", calling("ANY", generationConfig=JSON)),
    ("gemini-setting-range", configured(vertex=True, temperature=-1)),
    ("gemini-setting-range", configured(vertex=True, maxOutputTokens=65_537)),
    ("gemini-setting-range", configured(stopSequences=list("uvwxyz"))),
    ("gemini-setting-not-enabled", configured("gemini-3.6-flash", True, frequencyPenalty=1)),
    ("gemini-setting-not-enabled", configured("gemini-2.5-flash-image", candidateCount=2)),
    ("gemini-response-mime-type", configured(responseMimeType="image/png")),
    ("gemini-cached-content-settings", gemini(cached_content="a", system_instruction=ASK, vertex=True)),
    ("gemini-thinking-level", thinking("gemini-2.5-flash", thinkingLevel="LOW")),
    ("gemini-thinking-level", thinking("gemini-3-pro-preview", True, thinkingLevel="MEDIUM")),
    ("gemini-thinking-level", thinking("gemini-3.6-flash", thinkingLevel="XHIGH")),
    ("gemini-thinking-level", thinking("gemini-3.1-flash-image", thinkingLevel="LOW")),
    ("gemini-thinking-budget", thinking("gemini-2.5-pro", True, thinkingBudget=0)),
    ("gemini-thinking-budget", thinking("gemini-2.5-pro", thinkingBudget=127)),
    ("gemini-thinking-budget", thinking("gemini-2.5-flash", True, thinkingBudget=24_577)),
    ("gemini-thinking-budget", thinking("gemini-2.5-flash-lite", thinkingBudget=511)),
    ("gemini-thinking-budget", thinking("gemini-3.1-pro-preview", thinkingBudget=0)),
    ("gemini-thinking-budget", thinking("gemini-3.5-flash-lite", thinkingBudget=0)),
    ("gemini-thinking-budget", thinking("gemma-4-31b-it", thinkingBudget=1024)),
    ("gemini-thinking-off", thinking("gemini-2.0-flash", True, thinkingBudget=1024)),
    ("gemini-thinking-off", thinking("gemini-2.5-flash-image", includeThoughts=True)),
]
ACCEPTED = {
    "gemini: a category for images on Vertex": gemini(
        vertex=True, safetySettings=[{"category": "HARM_CATEGORY_IMAGE_HATE"}]
    ),
    "gemini: a search with its steps and JSON on Gemini 3": gemini(
        model="gemini-3.6-flash", tools=[SEARCH], toolConfig=SHOW_STEPS, generationConfig=JSON
    ),
    "gemini: an instruction on Gemma 4": gemini(model="gemma-4-31b-it", systemInstruction=ASK),
    "gemini: a closed answer on Vertex": answering(a=SCHEMA | {"additional_properties": False}, vertex=True),
    "gemini: any JSON Schema for the answer": configured(**JSON, responseJsonSchema={"const": 1}),
    "gemini: numbers in the format enum": answering(a={"type": "INTEGER", "format": "enum", "enum": ["1"]}),
    "gemini: a label as the answer": configured(
        responseMimeType="text/x.enum", responseSchema={"type": "STRING", "enum": ["ok"]}
    ),
    "gemini: any_of alone on Vertex": gemini(tools=declaring("f", properties={"a": EITHER}), vertex=True),
    "gemini: no type on the Developer API": gemini(tools=declaring("f", properties={"a": {}})),
    "gemini: validated calls beside JSON": calling("VALIDATED", generationConfig=JSON),
    "gemini: functions on Gemma 4": gemini(model="gemma-4-31b-it", tools=declaring("f")),
    "gemini: settings at their limits": configured(temperature=2, stopSequences=list("vwxyz"), presencePenalty=0),
    "gemini: a high output limit on the Developer API": configured(maxOutputTokens=100_000),
    "gemini: a penalty and the output limit on Vertex": configured(
        vertex=True, presencePenalty=1, maxOutputTokens=65_536
    ),
    "gemini: no tools beside cached content": gemini(cachedContent="cachedContents/a", tools=[], toolConfig={}),
    "gemini: the least budget": thinking("gemini-2.5-pro", thinkingBudget=128),
    "gemini: the model's own budget": thinking("gemini-2.5-flash-lite", True, thinkingBudget=-1, includeThoughts=True),
    "gemini: no thinking on Flash-Lite": thinking("gemini-2.5-flash-lite", thinkingBudget=0),
    "gemini: no thinking on 3.1 Pro on Vertex": thinking("gemini-3.1-pro-preview", True, thinkingBudget=0),
    "gemini: no thinking on a model that has none": thinking("gemini-2.0-flash", True, thinkingBudget=0),
    "gemini: a level that only Vertex takes": thinking("gemini-3.1-flash-image", True, thinkingLevel="LOW"),
    "gemini: a budget with no level": thinking(
        "gemini-3.6-flash", thinkingBudget=128, thinkingLevel="THINKING_LEVEL_UNSPECIFIED"
    ),
    "gemini: any level on a model that is not known": thinking("mine", thinkingLevel="XHIGH"),
    "gemini: one object in place of each list": (
        "/v1/models/m:generateContent",
        {"contents": {"parts": {"text": "a"}}},
    ),
    "gemini: a streamed reply, chunk by chunk": gemini(
        ASK,
        *(said({"text": "a"}), said(call("f", SIGNED)), said(call("g")), said({"text": ""})),
        user(answer("f"), answer("g")),
        model="gemini-3.6-flash",
        vertex=True,
    ),
    "gemini: an unsigned call of an earlier question": gemini(
        ASK, said(call()), user(answer()), said({"text": "a"}), ASK, model="gemini-3-pro-preview"
    ),
    "gemini: the signature that stands in for one": gemini(
        ASK,
        said(call("f", {"thoughtSignature": "skip_thought_signature_validator"})),
        user(answer()),
        model="gemini-3-pro-preview",
    ),
    "gemini: a model that is not known needs no signature": gemini(ASK, said(call()), user(answer()), model="mine"),
    "gemini: a closed object on Vertex": gemini(tools=declaring("f", additionalProperties=False), vertex=True),
    "gemini: a property named like a keyword": gemini(tools=declaring("f", properties={"const": {"type": "STRING"}})),
    "gemini: a cached start": gemini(user(answer()), cachedContent="cachedContents/a"),
    "gemini: a reference to a part of the response": gemini(
        ASK,
        said(call("f", SIGNED)),
        user(answer(response={"$ref": "a.png"}, parts=[FILE])),
        model="gemini-3.6-flash",
    ),
}
