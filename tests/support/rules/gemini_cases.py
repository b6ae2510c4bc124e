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


SEARCH = {"googleSearch": {}}
BROKEN = {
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
}
ACCEPTED = {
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
        said(call()),
        user(answer(response={"$ref": "a.png"}, parts=[{"inline_data": {"display_name": "a.png", "data": ""}}])),
    ),
}
