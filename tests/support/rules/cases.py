"""For each rule that needs no memory: a request that breaks it, and words that its message must have."""

import base64
import struct

from tests.support.wire import CHAT, MESSAGES, RESPONSES, SCHEMA, body_for

ASK = {"role": "user", "content": "Hi"}
CLOSED = {**SCHEMA, "additionalProperties": False}
THINK = {"type": "enabled", "budget_tokens": 1024}
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "foreign"}
IMAGE = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
IMAGE_URL = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
FILE = {"type": "file", "file": {"file_id": "file-1"}}
FROM_CODEX = {"internal_chat_message_metadata_passthrough": {"turn_id": "1"}}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}
FALLBACK = {"type": "fallback", "from": {"model": "claude-fable-5"}, "to": {"model": "claude-opus-5"}}
CLEAR_THINKING = {"edits": [{"type": "clear_thinking_20251015"}]}
RESUME = {"type": "enabled", "token": "t"}
MARKER = {"type": "ephemeral"}
RAW_REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "content": [{"type": "reasoning_text", "text": "a"}]}
SYSTEM = {"role": "system", "content": "Be brief."}


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def use(id="a", **more):
    return {"type": "tool_use", "id": id, "name": "f", "input": {}, **more}


def result(id="a", **more):
    return {"type": "tool_result", "tool_use_id": id, "content": "ok", **more}


def messages(*history, **more):
    return MESSAGES, body_for(MESSAGES, history or [ASK], **more)


def answered(*blocks, **more):
    return messages(ASK, assistant(use()), user(*blocks), **more)


def with_tool(**fields):
    return messages(tools=[{"name": "f", "input_schema": SCHEMA, **fields}])


def cached(ttl="5m"):
    return text("a", cache_control={"type": "ephemeral", "ttl": ttl})


def png(width=8, height=8, media_type="image/png"):
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII5x", 13, b"IHDR", width, height)
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(header).decode()}
    return {"type": "image", "source": source}


def with_output(schema):
    return messages(output_config={"format": {"type": "json_schema", "schema": schema}})


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def strict_tools(number):
    return messages(tools=[{"name": f"f{n}", "input_schema": CLOSED, "strict": True} for n in range(number)])


def calls(*ids, arguments="{}"):
    made = [{"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": made}


def tool(id="a", content="ok"):
    return {"role": "tool", "tool_call_id": id, "content": content}


def chat(*history, **more):
    return CHAT, body_for(CHAT, history or [ASK], **more)


def call(**more):
    return {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}", **more}


def output(**more):
    return {"type": "function_call_output", "call_id": "a", "output": "ok", **more}


def responses(*history, **more):
    return RESPONSES, body_for(RESPONSES, history or [ASK], **more)


def lacking(key, case):
    return case[0], {name: value for name, value in case[1].items() if name != key}


NO_THINKING_AT_MOST = {"thinking": {"type": "disabled"}, "output_config": {"effort": "max"}}
FORMAT = {"type": "json_schema", "schema": CLOSED}
CHAT_FORMAT = {"type": "json_schema", "json_schema": {"name": "a", "schema": CLOSED}}
FILE_SEARCH = {"type": "file_search", "vector_store_ids": ["vs_1"]}
ANTHROPIC = {
    "effort-needs-thinking": (messages(model="claude-opus-5", **NO_THINKING_AT_MOST), "when thinking is disabled"),
    "output-format-moved": (messages(output_format=FORMAT), "This field is deprecated"),
    "diagnostics-id": (messages(diagnostics={"previous_message_id": "1"}), "starts with msg_"),
    "tool-use-name-length": (messages(ASK, assistant(use(name="f" * 201)), user(result())), "at most 200 characters"),
    "openai-image-shape": (messages(user(IMAGE_URL)), "Input tag 'image_url'"),
    "image-media-type": (answered(result(content=[png(media_type="image/gif")])), "content.0.image.source.base64: The"),
    "image-dimensions": (messages(user(*[IMAGE] * 20, png(2001))), "many-image requests: 2000 pixels"),
    "deferred-tool-cached": (with_tool(defer_loading=True, cache_control=MARKER), "cannot have both"),
    "too-many-strict-tools": (strict_tools(21), "21 tools are strict"),
    "output-schema": (with_output({"name": "a", "schema": CLOSED}), "Schema type is missing"),
    "output-schema-constraint": (with_output(closed(a={"type": "integer", "minimum": 0})), "'minimum' is not"),
    "effort-unsupported": (
        messages(model="claude-opus-4-6", output_config={"effort": "xhigh"}),
        "Supported levels: high, low, max, medium.",
    ),
    "clear-thinking-without-thinking": (
        messages(thinking={"type": "disabled"}, context_management=CLEAR_THINKING),
        "requires `thinking`",
    ),
    "blank-stop-sequence": (messages(stop_sequences=["a", ""]), "must be non-empty"),
    "server-result-without-use": (messages(ASK, assistant(FOUND, SEARCH), ASK), "`server_tool_use` block before it"),
    "server-tool-after-call": (
        messages(ASK, assistant(use(), SEARCH, FOUND), user(result())),
        "messages.1: `tool_use` ids were found without",
    ),
    "required-parameter": (lacking("max_tokens", messages()), "max_tokens: Field required"),
    "null-parameter": (messages(system=None), "system: Input should be a valid array"),
    "content-wrong-type": (messages({"role": "user", "content": 7}), "messages.0.content: Input should be a valid"),
    "block-field-required": (answered(result(content=[{"a": 1}])), "tool_result.content.0.type: Field required"),
    "unknown-role": (messages(ASK, tool()), 'Unexpected role "tool"'),
    "tool-result-content-object": (answered(result(content={"a": 1})), "Found an object"),
    "tool-use-input-not-object": (messages(ASK, assistant(use(input="{}")), user(result())), "should be an object"),
    "tool-use-id-pattern": (messages(ASK, assistant(use("a.1")), user(result("a.1"))), "should match pattern"),
    "extra-field": (answered(result(content=[text("a", annotations=None)])), "text.annotations: Extra inputs"),
    "caller-null": (messages(ASK, assistant(use(caller=None)), user(result())), "tool_use.caller"),
    "tool-result-in-assistant": (messages(ASK, assistant(use(), result())), "can only be in `user` messages"),
    "tool-use-in-user": (messages(user(use())), "can only be in `assistant` messages"),
    "error-result-empty": (answered(result(content="", is_error=True)), "cannot be empty"),
    "error-result-non-text": (answered(result(content=[IMAGE], is_error=True)), "must be type `text`"),
    "openai-tool-shape": (messages(tools=[{"type": "function"}]), "Input tag 'function'"),
    "tool-name-pattern": (with_tool(name="a b"), "tools.0.custom.name"),
    "tool-input-schema": (with_tool(input_schema={"type": "array"}), "Input should be 'object'"),
    "tool-schema-root-combinator": (with_tool(input_schema={"anyOf": [SCHEMA]}), "at the top level"),
    "tool-property-key": (with_tool(input_schema={**SCHEMA, "properties": {"a[]": {}}}), "Property keys"),
    "tool-schema-invalid": (with_tool(input_schema={**SCHEMA, "required": "a"}), "JSON schema is invalid"),
    "strict-additional-properties": (with_tool(strict=True), "explicitly set to false"),
    "tool-names-unique": (messages(tools=[{"name": "f", "input_schema": SCHEMA}] * 2), "must be unique"),
    "tool-choice-shape": (messages(tool_choice={"type": "required"}), "Input tag 'required'"),
    "tool-choice-without-tools": (messages(tools=[], tool_choice={"type": "any"}), "while providing tools"),
    "tool-choice-unknown-name": (messages(tool_choice={"type": "tool", "name": "g"}), "Tool 'g' not found"),
    "forced-tool-unsupported": (messages(model="claude-opus-5-5", tool_choice={"type": "any"}), "not supported"),
    "prewarm-with-output": (messages(max_tokens=0, stream=True), "when max_tokens is 0"),
    "max-tokens-above-limit": (messages(model="claude-haiku-4-5-20251001", max_tokens=64001), "64001 > 64000"),
    "sampling-range": (messages(top_p=1.5), "top_p: range: 0..1"),
    "thinking-type-unsupported": (messages(model="claude-haiku-4-5", thinking={"type": "adaptive"}), "adaptive"),
    "thinking-budget-too-small": (messages(thinking={**THINK, "budget_tokens": 1023}), "equal to 1024"),
    "thinking-budget-not-below-max": (messages(thinking=THINK, max_tokens=1024), "must be greater than"),
    "thinking-sampling": (messages(thinking=THINK, top_p=0.9), "`top_p` must be greater than or equal to 0.95"),
    "sampling-deprecated": (messages(model="claude-sonnet-5", top_k=5), "`top_k` is deprecated"),
    "temperature-and-top-p": (messages(model="claude-sonnet-4-6", temperature=1, top_p=1), "cannot both"),
    "thinking-forced-tool": (messages(thinking=THINK, tool_choice={"type": "any"}), "forces tool use"),
    "cache-control-limit": (messages(user(*[cached()] * 4), system=[cached()]), "Found 5."),
    "cache-ttl-order": (messages(user(cached("1h")), system=[cached()]), "messages.0.content.0.cache_control.ttl"),
    "duplicate-tool-use-id": (messages(ASK, assistant(use()), assistant(use()), user(result())), "must be unique"),
    "tool-result-without-use": (answered(result("b")), "messages.2.content.0: unexpected `tool_use_id`"),
    "tool-use-without-result": (messages(ASK, assistant(use(), use("b")), user(result())), "immediately after: b."),
    "duplicate-tool-result": (answered(result(), result()), "must have a single result"),
    "tool-result-not-first": (answered(text("Here:"), result()), "immediately after: a."),
    "tool-use-id-reused-across-turns": (messages(ASK, *[assistant(use()), user(result())] * 2), "must be unique"),
    "messages-empty": (messages(messages=[]), "at least one message"),
    "system-role-first": (messages(SYSTEM, ASK), "top-level 'system' parameter"),
    "system-role-unsupported": (messages(ASK, SYSTEM, model="claude-opus-4-7"), "not supported on this model"),
    "system-role-placement": (messages(ASK, assistant(text("a")), SYSTEM, model="claude-opus-4-8"), "must follow"),
    "empty-user-turn": (messages(ASK, assistant(text("a")), user()), "messages.2: user messages must have"),
    "empty-text-block": (messages(system=[text("")]), "system: text content blocks must be non-empty"),
    "whitespace-only-text": (messages({"role": "user", "content": " \n"}), "non-whitespace text"),
    "prefill-unsupported": (messages(ASK, assistant(text("a")), model="claude-opus-4-6"), "prefill"),
    "prefill-trailing-whitespace": (messages(ASK, assistant(text("a ")), model="claude-haiku-4-5"), "whitespace"),
    "thinking-invalid-signature": (
        messages(ASK, assistant({**THOUGHT, "signature": ""}, text("a")), ASK),
        "Invalid `signature`",
    ),
    "thinking-dropped": (answered(result(), thinking=THINK), "but found `tool_use`"),
    "thinking-block-while-disabled": (
        messages(ASK, assistant(THOUGHT, use()), user(result()), thinking={"type": "disabled"}),
        "When thinking is disabled",
    ),
    "thinking-last-block": (messages(ASK, assistant(THOUGHT), ASK), "final block"),
}

CHAT_ONLY = {
    "json-schema-unsupported": (chat(model="gpt-4-turbo", response_format=CHAT_FORMAT), "not supported"),
    "function-call-without-functions": (chat(function_call="none", tools=None), "only allowed when"),
    "too-many-stops": (chat(stop=list("abcde")), "maximum length 4"),
    "cache-key-length": (chat(prompt_cache_key="k" * 65), "maximum length 64"),
    "max-tokens-above-limit": (chat(model="gpt-4o", max_completion_tokens=16_385), "at most 16384 completion"),
    "effort-unsupported": (chat(model="gpt-5.1-2025-11-13", reasoning_effort="minimal"), "does not support 'minimal'"),
    "reasoning-effort-with-tools": (chat(model="gpt-5.4", reasoning_effort="low"), "not supported for gpt-5.4 in"),
    "model-missing": (chat(model=""), "must provide a model"),
    "messages-missing": (lacking("messages", chat()), "Missing required parameter: 'messages'."),
    "messages-empty": (chat(messages=[]), "empty array"),
    "unknown-parameter": (chat(system="Be brief."), "Unknown parameter: 'system'."),
    "tool-shape": (chat(tools=[{"type": "function", "name": "f"}]), "'tools[0].function'"),
    "too-many-tools": (chat(tools=[{"type": "function", "function": {"name": "f"}}] * 129), "length 129"),
    "tools-empty": (chat(tools=[]), "empty array"),
    "tool-choice-value": (chat(tool_choice={"type": "function", "name": "f"}), "'tool_choice.function'"),
    "tool-choice-without-tools": (chat(tools=None, tool_choice="none"), "only allowed when 'tools'"),
    "stream-options-without-stream": (chat(stream_options={}), "only allowed when 'stream'"),
    "json-object-needs-word": (chat(response_format={"type": "json_object"}), "the word 'json'"),
    "reasoning-model-parameter": (chat(model="gpt-5-2025-08-07", temperature=0.2), "does not support 0.2"),
    "unknown-role": (chat({"role": "ai", "content": "a"}), "'function', 'tool', and 'developer'."),
    "content-wrong-type": (chat(ASK, calls("a"), tool(content=1.5)), "got a decimal number"),
    "content-part-without-type": (chat(ASK, calls("a"), tool(content=[{}])), "'messages[2].content[0].type'"),
    "tool-calls-empty": (chat(ASK, {**calls(), "content": "a"}), "'messages[1].tool_calls': empty array"),
    "tool-call-shape": (
        chat(ASK, {**calls(), "tool_calls": [{"id": "a"}]}, tool()),
        "'messages[1].tool_calls[0].type'",
    ),
    "arguments-not-string": (chat(ASK, calls("a", arguments={}), tool()), "expected a string"),
    "tool-call-id-length": (chat(ASK, calls("a" * 65), tool("a" * 65)), "string too long"),
    "image-outside-user": (chat(ASK, calls("a"), tool(content=[{"type": "image_url"}])), "Image URLs"),
    "file-in-tool-message": (chat(ASK, calls("a"), tool(content=[FILE])), "Invalid value: 'file'"),
    "tool-call-id-missing": (chat(ASK, calls("a"), tool(None)), "must have a 'tool_call_id'"),
    "tool-call-id-unknown": (chat(ASK, calls("a"), tool("b")), "of 'b' not found"),
    "duplicate-tool-message": (chat(ASK, calls("a"), tool(), tool()), "in messages[2] and messages[3]"),
    "tool-calls-unanswered": (chat(ASK, calls("a"), ASK, tool()), "response messages: a"),
    "tool-message-without-call": (chat(ASK, tool()), "preceeding"),
    "content-null": (chat(ASK, calls("a"), tool(content=None)), "got null"),
}

RESPONSES_ONLY = {
    "tool-needs-effort": (
        responses(model="gpt-5", reasoning={"effort": "minimal"}, tools=[FILE_SEARCH]),
        "file_search",
    ),
    "verbosity-unsupported": (responses(model="gpt-5-chat-latest", text={"verbosity": "low"}), "are: 'medium'."),
    "cache-key-length": (responses(prompt_cache_key="k" * 65), "maximum length 64"),
    "effort-unsupported": (responses(model="gpt-4.1", reasoning={"effort": "low"}), "'reasoning.effort' is not"),
    "sampling-while-reasoning": (responses(model="gpt-5.4", reasoning={"effort": "low"}, top_p=0.5), "'top_p' is not"),
    "reasoning-without-summary": (responses(ASK, {"type": "reasoning", "encrypted_content": "e"}, ASK), "[1].summary'"),
    "reasoning-content": (responses(ASK, RAW_REASONING, model="gpt-5.5"), "maximum length 0"),
    "required-parameter": (lacking("input", responses()), "Missing required parameter: 'input'."),
    "unknown-parameter": (lacking("input", responses(messages=[ASK])), "has moved to 'input'"),
    "number-range": (responses(temperature=-1), "decimal below minimum value"),
    "tool-shape": (responses(tools=[{"name": "f"}]), "'tools[0].type'"),
    "tool-choice-unknown-name": (responses(tool_choice={"type": "function", "name": "g"}), "'g' not found"),
    "previous-and-conversation": (responses(previous_response_id="r", conversation="c"), "Mutually exclusive"),
    "input-empty": (responses(input=""), "must be provided"),
    "json-object-needs-word": (responses(instructions="JSON", text={"format": {"type": "json_object"}}), "'json'"),
    "unknown-role": (responses(ASK, tool()), "Invalid value: 'tool'"),
    "unknown-item-field": (responses(ASK, call(async_=None), output()), "'input[1].async_'"),
    "call-shape": (responses(ASK, {"type": "function_call", "call_id": "a"}, output()), "'input[1].name'"),
    "arguments-not-string": (responses(ASK, call(arguments={}), output()), "got an object"),
    "output-wrong-type": (responses(ASK, call(), output(output=True)), "got a boolean"),
    "content-part-role": (responses(user(text("a"))), "Invalid value: 'text'"),
    "id-length": (responses(ASK, call(id="fc_" * 22), output()), "'input[1].id': string too long"),
    "item-id-prefix": (responses(ASK, call(id="a"), output()), "begins with 'fc'"),
    "duplicate-item-id": (responses(ASK, call(id="fc_1"), call(id="fc_1"), output()), "Duplicate item"),
    "output-without-call": (responses(ASK, output()), "with call_id a."),
    "approval-unanswered": (responses(ASK, {"type": "mcp_approval_request", "id": "mcpr_1"}), "an approval: mcpr_1"),
    "call-without-output": (responses(ASK, call()), "for function call a."),
}

FUNCTIONS = {
    "strict-untyped": ({"strict": True, "parameters": closed(a={"title": "A"})}, "must have a 'type' key"),
    "strict-uri-format": ({"strict": True, "parameters": closed(a={"type": "string", "format": "uri"})}, "'uri' is"),
    "strict-described-ref": ({"strict": True, "parameters": closed(a={"$ref": "#", "description": "A"})}, "$ref can"),
    "schema-id": ({"parameters": {**SCHEMA, "$id": "My Schema"}}, "is not a 'uri-reference'"),
    "tool-name-pattern": ({"name": "a.b"}, "does not match pattern"),
    "tool-name-length": ({"name": "a" * 129}, "length 129"),
    "schema-root-combinator": ({"parameters": {**SCHEMA, "not": {}}}, "at the top level"),
    "schema-root-not-object": ({"parameters": {"type": "string"}}, """got 'type: "string"'"""),
    "strict-additional-properties": (
        {"strict": True, "parameters": {**CLOSED, "properties": {"order_id": {"type": ["object", "null"]}}}},
        "In context=('properties', 'order_id'), 'additionalProperties'",
    ),
    "strict-required": ({"strict": True, "parameters": {**CLOSED, "required": []}}, "Missing 'order_id'"),
    "strict-one-of": ({"strict": True, "parameters": {**CLOSED, "$defs": {"a": {"oneOf": []}}}}, "'oneOf' is not"),
    "schema-array-without-items": ({"parameters": {**SCHEMA, "properties": {"a": {"type": "array"}}}}, "missing items"),
}

BROKEN = {
    **{f"anthropic-{id}": case for id, case in ANTHROPIC.items()},
    **{f"chat-{id}": case for id, case in CHAT_ONLY.items()},
    **{f"responses-{id}": case for id, case in RESPONSES_ONLY.items()},
    **{
        f"chat-{id}": (chat(tools=[{"type": "function", "function": {"name": "f", **fields}}]), says)
        for id, (fields, says) in FUNCTIONS.items()
    },
    **{
        f"responses-{id}": (responses(tools=[{"type": "function", "name": "f", **fields}]), says)
        for id, (fields, says) in FUNCTIONS.items()
    },
}

ACCEPTED = {
    "the most effort without thinking, on Opus 4.8": messages(model="claude-opus-4-8", **NO_THINKING_AT_MOST),
    "no output format": messages(output_format=None),
    "diagnostics on a first turn": messages(diagnostics={"previous_message_id": None}),
    "a schema on gpt-4o": chat(model="gpt-4o", response_format=CHAT_FORMAT),
    "a choice among functions": chat(function_call="none", tools=None, functions=[{"name": "f"}]),
    "file search at low effort": responses(model="gpt-5", reasoning={"effort": "low"}, tools=[FILE_SEARCH]),
    "the usual verbosity": responses(model="gpt-5-chat-latest", text={"verbosity": "medium"}),
    "a search before a call": messages(ASK, assistant(SEARCH, FOUND, use()), user(result())),
    "a search that has yet to run, after a call": messages(ASK, assistant(use(), SEARCH), user(result())),
    "a file after the tool results": chat(ASK, calls("a"), tool(), user(FILE)),
    "what Codex adds to its items": responses(
        ASK | FROM_CODEX, call(encrypted_function_args=[], **FROM_CODEX), output(**FROM_CODEX)
    ),
    "a reply to compact": messages(ASK, assistant(text("a")), model="claude-opus-5", compaction={"type": "summarize"}),
    "text to resume": messages(ASK, assistant(text("a")), model="claude-opus-5", resumption=RESUME),
    "a call to resume": messages(ASK, assistant(use()), resumption=RESUME),
    "thinking to resume": messages(ASK, assistant(THOUGHT), resumption=RESUME),
    "a refused turn to retry": messages(ASK, assistant(text("a")), model="claude-opus-5", fallback_credit_token="t"),
    "a directive with no content": messages(ASK, {"role": "system", "output_config": {"effort": "low"}}),
    "a call before a fallback": messages(ASK, assistant(use(), FALLBACK, use("b")), user(result("b"), text("Go on"))),
    "a server tool's result a turn later": messages(ASK, assistant(SEARCH, use()), user(result()), assistant(FOUND)),
    "an image at the limit": messages(user(png(8000, 8000))),
    "twenty large images": messages(user(*[png(2001)] * 20)),
    "many images at their limit": messages(user(*[png(2000)] * 21)),
    "an effort that the model has": messages(model="claude-opus-4-6", output_config={"effort": "max"}),
    "clearing the default thinking": messages(model="claude-opus-5", context_management=CLEAR_THINKING),
    "thinking turned off": messages(model="claude-opus-5", thinking={"type": "disabled"}),
    "a stop sequence with a newline": messages(stop_sequences=["\nUser:"]),
    "a deferred tool": with_tool(defer_loading=True, cache_control=None),
    "twenty strict tools": strict_tools(20),
    "a union as the output": with_output({"anyOf": [closed(minimum={"type": "array", "minItems": 1})]}),
    "chat: an unknown model": chat(model="gpt-5.5-next", max_tokens=10**7, stop="a", reasoning_effort="x", top_p=0),
    "chat: tools at the default effort": chat(model="gpt-5.5"),
    "chat: tools and sampling with no effort": chat(model="gpt-5.6-sol", reasoning_effort="none", temperature=0),
    "chat: sampling where no effort is the default": chat(model="gpt-5.4", temperature=0, top_p=0.5),
    "chat: four stops on o3-mini": chat(model="o3-mini", stop=list("abcd")),
    "chat: a null effort": chat(model="gpt-4o", reasoning_effort=None, max_tokens=16_384),
    "responses: default sampling": responses(model="gpt-5.5", temperature=1, top_p=0.98),
    "responses: sampling with no effort": responses(model="gpt-5.5", temperature=0, reasoning={"effort": "none"}),
    "responses: an open model's reasoning": responses(ASK, RAW_REASONING, model="gpt-oss-120b"),
    "responses: a cache key at the limit": responses(prompt_cache_key="k" * 64),
    "responses: a reference with no type": responses(ASK, {"id": "rs_foreign"}),
    "responses: a loose schema that is not strict": responses(
        tools=[{"type": "function", "name": "f", "parameters": closed(a={}, b={"type": "string", "format": "uri"})}]
    ),
    "results in another order": messages(ASK, assistant(use(), use("b")), user(result("b"), result())),
    "text after the results": answered(result(), text("Thanks")),
    "a system message after the results": messages(
        ASK, assistant(use()), user(result()), SYSTEM, model="claude-opus-5"
    ),
    "an empty result": answered(result(content="")),
    "an empty assistant turn": messages(ASK, assistant(), ASK),
    "a paused turn": messages(ASK, assistant(text("a"), SEARCH), model="claude-opus-4-6"),
    "an unknown block": messages(user({"type": "hologram", "depth": 3})),
    "an unknown model": messages(ASK, assistant(text("a ")), model="claude-next", max_tokens=10**7, top_k=1),
    "a foreign signature": messages(ASK, assistant(THOUGHT, use()), user(result()), thinking=THINK),
    "a foreign thread": messages(user(result()), thread={"type": "continue", "previous_message_id": "msg_foreign"}),
    "a result that was running": messages(
        ASK, assistant(use()), user(result(status="running")), assistant(text("a")), user(result())
    ),
    "chat: arguments that are not JSON": chat(ASK, calls("a", arguments="{"), tool()),
    "chat: an id used again later": chat(ASK, calls("a"), tool(), calls("a"), tool()),
    "chat: extra keys on a message": chat(ASK, {**calls("a"), "parsed": None, "annotations": []}, tool()),
    "responses: an output before its call": responses(ASK, output(), call()),
    "responses: what Codex adds": responses(client_metadata={"a": "b"}),
    "responses: two outputs": responses(ASK, call(), output(), output()),
    "responses: an async call": responses(ASK, call(**{"async": True})),
    "responses: a foreign response": responses(output(), previous_response_id="resp_foreign"),
    "responses: a foreign item": responses({"type": "item_reference", "id": "fc_foreign"}, output()),
    "responses: an unknown item": responses(ASK, {"type": "hologram_call", "call_id": "a"}, output()),
}
