"""For each rule of a compatible server, a request that breaks it and a near miss that passes."""

MODELS = {
    "deepseek": "deepseek-v4-pro",
    "gemini": "gemini-3.6-flash",
    "groq": "openai/gpt-oss-120b",
    "mistral": "mistral-large-2512",
    "ollama": "qwen3:8b",
    "openrouter": "anthropic/claude-sonnet-4.6",
    "vllm": "Qwen/Qwen3-8B",
}
ID = "a1B2c3D4e"
USER = {"role": "user", "content": "Which shelf?"}
SYSTEM = {"role": "system", "content": "Be brief."}
SAID = {"role": "assistant", "content": "Shelf 9."}
JSON = {"type": "json_object"}
SCHEMA = {"type": "json_schema", "json_schema": {"name": "shelf", "schema": {"type": "object"}}}
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
GPT, GEMINI_2, GEMINI_3 = (
    {"model": "openai/gpt-5.5"},
    {"model": "gemini-2.5-flash"},
    {"model": "google/gemini-3-flash-preview"},
)
ENCRYPTED = {"type": "reasoning.encrypted", "id": "rs_1", "data": "c2ln"}
CHAT = {"model": "deepseek-chat"}


def tool(name="find", **keys):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object"}, **keys}}


def calling(id=ID, arguments="{}", call=None, **keys):
    made = {"id": id, "type": "function", "function": {"name": "find", "arguments": arguments}, **(call or {})}
    return {"role": "assistant", "content": "", "tool_calls": [made], **keys}


def result(id=ID, **keys):
    return {"role": "tool", "tool_call_id": id, "content": "9", **keys}


def history(*messages, **keys):
    return {"messages": [USER, *messages], **keys}


def parts(*content, **keys):
    return {"messages": [{"role": "user", "content": list(content)}], **keys}


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


def strict(**schema):
    return {
        "tools": [tool(strict=True, parameters={"type": "object", "properties": {"a": {"type": "string"}}, **schema})]
    }


TEXT = {"type": "text", "text": "Hello"}
MARKED = {**TEXT, "cache_control": {"type": "ephemeral"}}
TOOLS = {"tools": [tool()]}
PAIRED = history(calling(), result())
NO_RESULT = history(calling(), USER)
NO_CALL = history(SAID, result())
OTHER_ID = history(calling(), result(), result("z9Y8x7W6v"))
DEVELOPER = {"messages": [{**SYSTEM, "role": "developer"}, USER]}
WITH_SYSTEM = {"messages": [SYSTEM, USER]}
SAYS_JSON = {"messages": [{**USER, "content": "As JSON."}], "response_format": JSON}
CLOSED = strict(required=["a"], additionalProperties=False)

CASES = {
    "deepseek-unknown-role": (DEVELOPER, WITH_SYSTEM),
    "deepseek-text-only": (parts(image("data:image/png;base64,AA==")), parts(TEXT)),
    "deepseek-tool-type": ({"tools": [{"type": "web_search"}]}, TOOLS),
    "deepseek-duplicate-tool": ({"tools": [tool(), tool()]}, {"tools": [tool(), tool("count")]}),
    "deepseek-max-tokens": ({"max_tokens": 393_217}, {"max_tokens": 393_216}),
    "deepseek-json-schema": ({"response_format": SCHEMA}, SAYS_JSON),
    "deepseek-empty-assistant": (history({**SAID, "content": None}, USER), history({**SAID, "content": ""}, USER)),
    "deepseek-forced-tool-while-thinking": (
        {**TOOLS, "tool_choice": "required"},
        {**TOOLS, "tool_choice": "required", "thinking": {"type": "disabled"}},
    ),
    "deepseek-json-object-needs-word": ({"response_format": JSON}, SAYS_JSON),
    "deepseek-tool-calls-unanswered": (NO_RESULT | CHAT, PAIRED | CHAT),
    "deepseek-tool-message-without-call": (NO_CALL | CHAT, PAIRED | CHAT),
    "deepseek-tool-call-id-unknown": (OTHER_ID | CHAT, PAIRED | CHAT),
    "deepseek-reasoning-missing": (PAIRED, history(SAID, USER, calling(reasoning_content=""), result(), **TOOLS)),
    "groq-unknown-parameter": ({"reasoning": {"effort": "low"}}, {"reasoning_format": "parsed"}),
    "groq-unknown-message-key": (
        history({**SAID, "annotations": None}, USER),
        history({**SAID, "reasoning": "Hm."}, USER),
    ),
    "groq-tool-message-shape": (history(calling(), result(content={})), history(calling(), result(name="find"))),
    "groq-json-with-tools": (SAYS_JSON | TOOLS, SAYS_JSON),
    "groq-effort-unsupported": ({"reasoning_effort": "none"}, {"reasoning_effort": "none", "model": "qwen/qwen3-32b"}),
    "groq-json-schema": ({"response_format": SCHEMA, "model": "llama-3.3-70b-versatile"}, {"response_format": SCHEMA}),
    "groq-text-only": (parts(image("data:image/png;base64,AA==")), parts(TEXT)),
    "mistral-greedy-top-p": ({"temperature": 0, "top_p": 0.9}, {"temperature": 0, "top_p": 1}),
    "gemini-chat-null-stop": ({"stop": None}, {"stop": ["."]}),
    "vllm-system-not-first": (history(SYSTEM, USER, model="Qwen/Qwen3.5-9B"), history(SYSTEM, USER)),
    "groq-strict-additional-properties": (strict(), strict() | {"model": "llama-3.3-70b-versatile"}),
    "groq-one-choice": ({"n": 2}, {"n": 1}),
    "mistral-unknown-parameter": ({"max_completion_tokens": 90}, {"max_tokens": 90, "top_k": 4}),
    "mistral-unknown-message-key": (history({**SAID, "reasoning_content": "Hm."}, USER), history(SAID, USER)),
    "mistral-unknown-role": (DEVELOPER, WITH_SYSTEM),
    "mistral-last-role": (history(SAID), history({**SAID, "prefix": True})),
    "mistral-role-order": (history(SAID, SYSTEM, USER), history(SYSTEM, USER)),
    "mistral-tool-call-id-missing": (history(calling(), result(None)), PAIRED),
    "mistral-duplicate-tool-message": (history(calling(), result(), result()), PAIRED),
    "mistral-tool-call-id-unknown": (OTHER_ID, PAIRED),
    "mistral-tool-message-without-call": (NO_CALL, PAIRED),
    "mistral-tool-calls-unanswered": (NO_RESULT, history(calling(arguments={}), result())),
    "mistral-empty-assistant": (history({**SAID, "content": ""}, USER), PAIRED),
    "mistral-tool-call-id": (history(calling("call_1"), result("call_1")), PAIRED),
    "mistral-tool-name": ({"tools": [tool("find shelf")]}, {"tools": [tool("find-shelf")]}),
    "openrouter-tool-calls-unanswered": (NO_RESULT, NO_RESULT | {"model": "qwen/qwen3-32b"}),
    "openrouter-tool-message-without-call": (NO_CALL | GPT, NO_CALL | {"model": "openai/gpt-oss-120b"}),
    "openrouter-tool-call-id-unknown": (OTHER_ID, PAIRED),
    "openrouter-json-object-needs-word": ({"response_format": JSON} | GPT, {"response_format": JSON}),
    "openrouter-tool-name-pattern": ({"tools": [tool("a.b")]} | GPT, {"tools": [tool("a.b")]} | GEMINI_3),
    "openrouter-too-many-tools": ({"tools": [tool()] * 129} | GPT, {"tools": [tool(f"t{n}") for n in range(129)]}),
    "openrouter-schema-root-combinator": ({"tools": [tool(parameters={"anyOf": []})]} | GPT, TOOLS | GPT),
    "openrouter-strict-additional-properties": (strict(required=["a"]) | GPT, CLOSED | GPT),
    "openrouter-strict-required": (strict(additionalProperties=False) | GPT, CLOSED | GPT),
    "openrouter-too-many-cache-markers": (parts(*[MARKED] * 5), parts(*[MARKED] * 4)),
    "openrouter-reasoning-details-missing": (PAIRED | GEMINI_3, history(calling(), result(), SAID, USER) | GEMINI_3),
    "openrouter-duplicate-reasoning": (
        history(calling(reasoning_details=[ENCRYPTED] * 2), result()),
        history(calling(reasoning_details=[ENCRYPTED]), result()),
    ),
    "openrouter-duplicate-call-id": (history(calling(tool_calls=calling()["tool_calls"] * 2), result()), PAIRED),
    "openrouter-prefill-unsupported": (history(SAID), history(SAID, model="anthropic/claude-sonnet-4.5")),
    "gemini-chat-call-turn-position": (
        {"messages": [SYSTEM, calling(), result(), USER]},
        history(calling(), result(), USER),
    ),
    "vllm-tools-empty": ({"tools": []}, {"tools": None}),
    "vllm-tool-choice": ({"tool_choice": "auto"}, {"tool_choice": "none"}),
    "vllm-tool-choice-value": ({**TOOLS, "tool_choice": "any"}, {**TOOLS, "tool_choice": "required"}),
    "vllm-stream-options": ({"stream_options": {"include_usage": True}}, {"stream_options": {}}),
    "vllm-json-schema-missing": ({"response_format": {"type": "json_schema"}}, {"response_format": SCHEMA}),
    "vllm-top-logprobs": ({"top_logprobs": 2}, {"top_logprobs": 2, "logprobs": True}),
    "vllm-max-tokens": ({"max_tokens": -5}, {"max_tokens": 1, "top_k": 4}),
    "vllm-arguments-not-json": (history(calling(arguments='{"a'), result()), history(calling(arguments=""), result())),
    "ollama-model-missing": ({"model": ""}, {"top_k": 4}),
    "ollama-content-type": (history({**SAID, "content": None}, USER), history(calling(content=None), result())),
    "ollama-content-part": (parts(image("https://example.com/a.png")), parts(image("data:image/png;base64,AA=="))),
    "ollama-arguments-not-json": (history(calling(arguments=""), result()), NO_RESULT),
    "ollama-tools-unsupported": (TOOLS | {"model": "gemma:2b"}, TOOLS | {"model": "gemma4:12b"}),
    "ollama-effort": ({"reasoning_effort": "auto"}, {"reasoning_effort": "xhigh"}),
    "gemini-chat-unknown-parameter": ({"store": False}, {"extra_body": {"google": {}}}),
    "gemini-chat-duplicate-tool": ({"tools": [tool(), tool()]}, {"tools": [tool(), tool("a.b")]}),
    "gemini-chat-json-with-tools": (SAYS_JSON | TOOLS | GEMINI_2, SAYS_JSON | TOOLS),
    "gemini-chat-result-without-call": (NO_CALL, PAIRED | GEMINI_2),
    "gemini-chat-signature-missing": (PAIRED, history(calling(call=SIGNED), result())),
}


def provider_of(id):
    return id.partition("-")[0]


def request_for(provider, keys=()):
    return {"model": MODELS[provider], "messages": [USER], **dict(keys)}
