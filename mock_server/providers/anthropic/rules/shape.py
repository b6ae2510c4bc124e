"""Rules on required fields, their types, and keys that do not belong."""

import re

from looptape.mock_server.checks.pairing import AS_JSON, NESTED_LIST
from looptape.mock_server.checks.rules import (
    DISPUTED,
    IRREGULAR,
    STRONG,
    THIN,
    TOOL_TURNS,
    Finding,
    Findings,
    RuleTable,
)
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.wording import suggest
from looptape.mock_server.providers.anthropic.rules.places import (
    at_place,
    irregular_blocks,
    irregular_messages,
    role_at,
)
from looptape.mock_server.wire.json_values import as_list, as_text, objects

rules = RuleTable()

_NOT_NULL = {
    "stream": "a valid boolean",
    **dict.fromkeys(["system", "tools"], "a valid array"),
    **dict.fromkeys(["tool_choice", "thinking", "output_config"], "an object"),
    "service_tier": "'auto' or 'standard_only'",
    **dict.fromkeys(["temperature", "top_p"], "a valid number"),
    "top_k": "a valid integer",
}
KNOWN_KEYS = frozenset(
    "anthropic_beta anthropic_version billing_policy cache_control compaction container context_management diagnostics "
    "fallback_credit_token fallbacks inference_geo max_tokens mcp_servers messages metadata model output_config "
    "output_format resumption server_timeout_minutes service_tier speed stop_sequences stream system temperature "
    "thinking thread tool_choice tools top_k top_p user_profile_id workspace_id".split()
)
_STRAY_KEYS = {
    "stop": "Use `stop_sequences`.",
    "user": "Use `metadata={'user_id': ...}`.",
    "response_format": "Use `output_config={'format': ...}`.",
    "input": "Use `messages`.",
    "instructions": "Use `system`.",
    **dict.fromkeys(["n", "seed", "logprobs"], "Remove it."),
}
_REQUIRED_IN_BLOCK = {
    "text": ("text",),
    "tool_use": ("id", "name", "input"),
    "tool_result": ("tool_use_id",),
    "thinking": ("thinking", "signature"),
}
_KNOWN_IN_BLOCK = {
    "text": {"type", "text", "cache_control", "citations"},
    "tool_use": {"type", "id", "name", "input", "cache_control", "caller", "toolset_name"},
    "tool_result": {"type", "tool_use_id", "content", "is_error", "cache_control", "status", "toolset_name"},
}
_TOOL_ID = re.compile(r"[a-zA-Z0-9_-]+")


@rules.warn("anthropic-auth-missing", STRONG, "Send a key, any key. The real API answers 401.")
def auth_missing(conversation: Conversation) -> Findings:
    """No key is sent. Only a warning, so that curl needs none."""
    headers = conversation.context.headers
    if "authorization" not in headers and "x-api-key" not in headers:
        yield Finding((), "x-api-key header is required")


@rules.warn("anthropic-version-header", THIN, "Send `anthropic-version: 2023-06-01`. The real API answers 400.")
def version_header(conversation: Conversation) -> Findings:
    """No `anthropic-version` header is sent. Only a warning, so that curl needs none."""
    if "anthropic-version" not in conversation.context.headers and "anthropic_version" not in conversation.body:
        yield Finding((), "anthropic-version: header is required")


@rules.reject("anthropic-required-parameter", THIN, "Pass `model`, `messages` and `max_tokens` in every call.")
def required_parameter(conversation: Conversation) -> Findings:
    """`model`, `messages` or `max_tokens` is absent."""
    for key in ("model", "messages", "max_tokens"):
        if conversation.body.get(key) is None:
            yield at_place((key,), "Field required")


@rules.reject("anthropic-null-parameter", THIN, "Leave the argument out: None is sent as null.", " ".join(_NOT_NULL))
def null_parameter(conversation: Conversation) -> Findings:
    """A parameter such as `tools` or `system` is null."""
    for key, value in conversation.body.items():
        if value is None and key in _NOT_NULL:
            yield at_place((key,), f"Input should be {_NOT_NULL[key]}")


@rules.reject("anthropic-content-wrong-type", THIN, "Make `content` a string, or a list of blocks.")
def content_wrong_type(conversation: Conversation) -> Findings:
    """A message's content is neither a string nor a list, or a message or block is no object."""
    if type(conversation.body.get("messages", [])) is not list:
        yield at_place(("messages",), "Input should be a valid array", "Pass `messages` as a list.")
    for at, value in conversation.irregular:
        if type(value) is not dict:
            nested = NESTED_LIST if type(value) is list and len(at) == 2 else ""
            yield at_place(at, "Input should be an object", nested or "Make every message, and each block, a dict.")
        elif len(at) == 2 and not isinstance(value.get("content", ""), str | list):
            yield at_place((*at, "content"), "Input should be a valid array")
        elif value.get("type") == "tool_result":
            for k, inner in enumerate(as_list(value.get("content"))):
                if type(inner) is not dict:
                    yield at_place(at, "Input should be an object", AS_JSON, inside=f"tool_result.content.{k}")


@rules.reject(
    "anthropic-block-field-required", STRONG, "Add the field, or pass back the block as it was served.", IRREGULAR
)
def field_required(conversation: Conversation) -> Findings:
    """A message or block lacks a required field, such as `role`, `type` or `tool_use_id`."""
    for at, value in conversation.irregular:
        if type(value) is not dict:
            continue
        if len(at) == 2:
            yield from (at_place((*at, key), "Field required") for key in ("role", "content") if key not in value)
            continue
        kind = as_text(value.get("type"))
        if "type" not in value:
            yield at_place((*at, "type"), "Field required")
        for key in _REQUIRED_IN_BLOCK.get(kind, ()):
            if key not in value:
                yield at_place(at, "Field required", inside=f"{kind}.{key}")
        for k, inner in enumerate(as_list(value.get("content")) if kind == "tool_result" else ()):
            if type(inner) is dict and "type" not in inner:
                yield at_place(at, "Field required", AS_JSON, inside=f"tool_result.content.{k}.type")


@rules.reject(
    "anthropic-unknown-role", THIN, "Use `user` or `assistant`. Tool results are blocks in a user message.", IRREGULAR
)
def unknown_role(conversation: Conversation) -> Findings:
    """A role is not `user`, `assistant` or `system`."""
    for at, message in irregular_messages(conversation):
        if (role := message.get("role", "user")) not in ("user", "assistant", "system"):
            yield Finding(at, f'messages: Unexpected role "{role}". Allowed roles are "user" or "assistant"')


@rules.reject("anthropic-tool-result-content-object", STRONG, AS_JSON, IRREGULAR)
def result_content_object(conversation: Conversation) -> Findings:
    """A tool result's content is an object, a number or a boolean."""
    for at, block in irregular_blocks(conversation, "tool_result"):
        content = block.get("content")
        if content is not None and not isinstance(content, str | list):
            found = "an object" if isinstance(content, dict) else "a boolean" if type(content) is bool else "a number"
            message = f"Found {found}, but `tool_result` content must either be a string or a list of content blocks."
            yield at_place(at, message, inside="tool_result.content")


@rules.reject(
    "anthropic-tool-use-input-not-object", STRONG, "Pass `input` back as a dict, and not as JSON text.", IRREGULAR
)
def input_not_object(conversation: Conversation) -> Findings:
    """A tool call's input is no object."""
    for at, block in irregular_blocks(conversation, "tool_use"):
        if type(block.get("input", {})) is not dict:
            yield at_place(at, "Input should be an object", inside="tool_use.input")


@rules.reject(
    "anthropic-tool-use-id-pattern", STRONG, "Keep the id as it was served; make your own of [a-zA-Z0-9_-].", TOOL_TURNS
)
def id_pattern(conversation: Conversation) -> Findings:
    """A tool call's id has characters other than letters, digits, `_` and `-`."""
    for part in conversation.calls:
        if not _TOOL_ID.fullmatch(part.id):
            yield at_place(part.at, "String should match pattern '^[a-zA-Z0-9_-]+$'", inside="tool_use.id")


@rules.reject("anthropic-extra-field", STRONG, "Remove the key.")
def extra_field(conversation: Conversation) -> Findings:
    """A key that is known not to belong, such as `stop`, or `parsed_output` on a block. Other unknown keys warn."""
    extra = "Extra inputs are not permitted"
    for key in sorted(conversation.body.keys() - KNOWN_KEYS):
        hint = f"`{key}` is no parameter of this API. {_STRAY_KEYS.get(key, 'Check its spelling.')}"
        yield at_place((key,), extra, hint, doubtful=key not in _STRAY_KEYS)
    for at, value in conversation.irregular:
        if type(value) is not dict:
            continue
        if len(at) == 2 and value.get("role") in ("user", "assistant"):
            hint = "A message has only a role and content: `{'role': 'assistant', 'content': reply.content}`."
            yield from (at_place((*at, key), extra, hint) for key in value if key not in ("role", "content"))
        elif len(at) == 4:
            kind = as_text(value.get("type"))
            for key in sorted(value.keys() - _KNOWN_IN_BLOCK[kind]) if kind in _KNOWN_IN_BLOCK else ():
                hint = f"A {kind} block has no `{key}`. {suggest(key, sorted(_KNOWN_IN_BLOCK[kind]))}"
                yield at_place(at, extra, hint, inside=f"{kind}.{key}", doubtful=True)
            texts = [("text", value)]
            if value.get("type") == "tool_result":
                inner = enumerate(objects(value.get("content")))
                texts = [(f"tool_result.content.{k}.text", block) for k, block in inner]
            for inside, block in texts:
                for key in ("parsed_output", "annotations"):
                    if key in block and block.get("type") == "text":
                        hint = f"`model_dump()` wrote `{key}`: pass the block itself, or only its type and text."
                        yield at_place(at, extra, hint, inside=f"{inside}.{key}")


@rules.warn("anthropic-caller-null", DISPUTED, "Pass the block itself, or dump it with `exclude_none=True`.", IRREGULAR)
def caller_null(conversation: Conversation) -> Findings:
    """A tool call has `caller: null`."""
    for at, block in irregular_blocks(conversation, "tool_use"):
        if block.get("caller", {}) is None:
            yield at_place(at, "Input should be an object", inside="tool_use.caller")


@rules.reject("anthropic-tool-result-in-assistant", THIN, "Send results in a message with the role `user`.", IRREGULAR)
def result_in_assistant(conversation: Conversation) -> Findings:
    """A tool result is in an assistant message."""
    for at, _ in irregular_blocks(conversation, "tool_result"):
        if role_at(conversation, at) == "assistant":
            yield at_place(at[:2], "`tool_result` blocks can only be in `user` messages")


@rules.reject("anthropic-tool-use-in-user", THIN, "Replay the model's reply with the role `assistant`.", IRREGULAR)
def use_in_user(conversation: Conversation) -> Findings:
    """A tool call is in a user message."""
    for at, _ in irregular_blocks(conversation, "tool_use"):
        if role_at(conversation, at) == "user":
            yield at_place(at[:2], "`tool_use` blocks can only be in `assistant` messages")


@rules.reject(
    "anthropic-error-result-empty", STRONG, "`str(error)` is empty for many exceptions: send `repr(error)`.", IRREGULAR
)
def error_result_empty(conversation: Conversation) -> Findings:
    """A tool result has `is_error` and no content."""
    for at, block in irregular_blocks(conversation, "tool_result"):
        if block.get("is_error") is True and not block.get("content"):
            yield at_place(at, "content cannot be empty if `is_error` is true", inside="tool_result")


@rules.warn("anthropic-error-result-non-text", THIN, "Describe the error in text alone.", IRREGULAR)
def error_result_non_text(conversation: Conversation) -> Findings:
    """A tool result has `is_error` and a block that is not text."""
    for at, block in irregular_blocks(conversation, "tool_result"):
        if block.get("is_error") is True and any(one.get("type") != "text" for one in objects(block.get("content"))):
            yield at_place(at, "all content must be type `text` if `is_error` is true", inside="tool_result")
