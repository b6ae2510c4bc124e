"""Rules on required fields, their types, and keys that do not belong."""

import re

from _looptape_server.checks.pairing import AS_JSON, NESTED_LIST
from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable, Trait
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import suggest
from _looptape_server.providers.anthropic.rules.places import at_place
from _looptape_server.providers.aws import base_id
from _looptape_server.wire.json_values import JsonObject, JsonPath, objects

rules: RuleTable = RuleTable()

_NOT_NULL = {
    "stream": "a valid boolean",
    "system": "a valid array",
    "tools": "a valid array",
    "tool_choice": "an object",
    "thinking": "an object",
    "output_config": "an object",
    "service_tier": "'auto' or 'standard_only'",
    "temperature": "a valid number",
    "top_p": "a valid number",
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
    "n": "Remove it.",
    "seed": "Remove it.",
    "logprobs": "Remove it.",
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
_MESSAGE_KEYS = {"role", "content"}
_DUMPED_KEYS = ("parsed_output", "annotations")
"""What `model_dump()` adds to a text block."""
_EXTRA = "Extra inputs are not permitted"
_MAKE_DICTS = "Make every message, and each block, a dict."
_NOT_CONTENT = {dict: "an object", bool: "a boolean", int: "a number", float: "a number"}
_TOOL_ID = re.compile(r"[a-zA-Z0-9_-]+")


@rules.warn("anthropic-auth-missing", STRONG, "Send a key, any key. The real API answers 401.", status=401)
def auth_missing(conversation: Conversation) -> Findings:
    """No key is sent. Only a warning, so that curl needs none."""
    headers = conversation.context.headers
    if "authorization" not in headers and "x-api-key" not in headers:
        yield Finding((), "x-api-key header is required")


@rules.reject("anthropic-bedrock-version", STRONG, "Put `'anthropic_version': 'bedrock-2023-05-31'` in the body.")
def bedrock_version(conversation: Conversation) -> Findings:
    """The model has a Bedrock id, and the request gives no version."""
    if not _has_version(conversation) and base_id(conversation.model).startswith("anthropic."):
        yield Finding(("anthropic_version",), "Malformed input request: #: required key [anthropic_version] not found")


def _has_version(conversation: Conversation) -> bool:
    return "anthropic-version" in conversation.context.headers or "anthropic_version" in conversation.body


@rules.warn("anthropic-version-header", THIN, "Send `anthropic-version: 2023-06-01`. The real API answers 400.")
def version_header(conversation: Conversation) -> Findings:
    """No `anthropic-version` header is sent. Only a warning, so that curl needs none."""
    if not _has_version(conversation):
        yield Finding((), "anthropic-version: header is required")


@rules.reject("anthropic-required-parameter", THIN, "Pass it in every call.")
def required_parameter(conversation: Conversation) -> Findings:
    """`model`, `messages` or `max_tokens` is absent."""
    for key in ("model", "messages", "max_tokens"):
        if conversation.body.get(key) is None:
            yield at_place((key,), "Field required")


@rules.reject("anthropic-null-parameter", THIN, "Leave the argument out: None is sent as null.", needs=tuple(_NOT_NULL))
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
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict:
            hint = NESTED_LIST if type(message) is list else _MAKE_DICTS
            yield at_place(("messages", i), "Input should be an object", hint)
            continue
        content = message.get("content", "")
        if type(content) is str:
            continue
        if type(content) is not list:
            yield at_place(("messages", i, "content"), "Input should be a valid array")
            continue
        if message.get("type") == "tool_result":  # A block that was appended as a message.
            yield from _non_objects_in_result(("messages", i), message)
        for j, block in enumerate(content):
            if type(block) is not dict:
                yield at_place(("messages", i, "content", j), "Input should be an object", _MAKE_DICTS)
            elif type(block.get("content")) is list and block.get("type") == "tool_result":
                yield from _non_objects_in_result(("messages", i, "content", j), block)


def _non_objects_in_result(at: JsonPath, result: JsonObject) -> Findings:
    for k, inner in enumerate(result["content"]):
        if type(inner) is not dict:
            yield at_place(at, "Input should be an object", AS_JSON, inside=f"tool_result.content.{k}")


@rules.reject("anthropic-block-field-required", STRONG, "Add the field, or pass back the block as it was served.")
def field_required(conversation: Conversation) -> Findings:
    """A message or block lacks a required field, such as `role`, `type` or `tool_use_id`."""
    yield from _in_request_order([*_missing_in_messages(conversation), *_missing_in_blocks(conversation)])


def _missing_in_messages(conversation: Conversation) -> Findings:
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict:
            continue
        if "role" not in message:
            yield at_place(("messages", i, "role"), "Field required")
        if "content" not in message and not (message.get("role") == "system" and message.get("output_config")):
            yield at_place(("messages", i, "content"), "Field required")


def _missing_in_blocks(conversation: Conversation) -> Findings:
    for block in conversation.unchecked.blocks:
        if "type" not in block.raw:
            yield at_place((*block.at, "type"), "Field required")
        for key in _REQUIRED_IN_BLOCK.get(block.kind, ()):
            if key not in block.raw and block.raw["type"] != "redacted_thinking":
                yield at_place(block.at, "Field required", inside=f"{block.kind}.{key}")
        if type(block.value) is list and block.kind == "tool_result":
            for k, inner in enumerate(block.value):
                if type(inner) is dict and "type" not in inner:
                    yield at_place(block.at, "Field required", AS_JSON, inside=f"tool_result.content.{k}.type")


def _in_request_order(findings: list[Finding]) -> list[Finding]:
    """Sort findings by their message. Within one message, they keep their order."""
    return sorted(findings, key=lambda finding: finding.at[1])


@rules.reject("anthropic-unknown-role", THIN, "Use `user` or `assistant`. Tool results are blocks in a user message.")
def unknown_role(conversation: Conversation) -> Findings:
    """A role is not `user`, `assistant` or `system`."""
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict:
            continue
        role = message.get("role", "user")
        if role not in ("user", "assistant", "system"):
            allowed = 'Allowed roles are "user" or "assistant"'
            yield Finding(("messages", i), f'messages: Unexpected role "{role}". {allowed}')


@rules.reject("anthropic-tool-result-content-object", STRONG, AS_JSON, needs=(Trait.TOOL_TURNS,))
def result_content_object(conversation: Conversation) -> Findings:
    """A tool result's content is an object, a number or a boolean."""
    for result in conversation.unchecked.results:
        if found := _NOT_CONTENT.get(type(result.value)):
            message = f"Found {found}, but `tool_result` content must either be a string or a list of content blocks."
            yield at_place(result.at, message, inside="tool_result.content")


@rules.reject(
    "anthropic-tool-use-input-not-object",
    STRONG,
    "Pass `input` back as a dict, and not as JSON text.",
    needs=(Trait.TOOL_TURNS,),
)
def input_not_object(conversation: Conversation) -> Findings:
    """A tool call's input is no object."""
    for call in conversation.unchecked.calls:
        if type(call.value) is not dict and "input" in call.raw:
            yield at_place(call.at, "Input should be an object", inside="tool_use.input")


@rules.reject(
    "anthropic-tool-use-id-pattern",
    STRONG,
    "Keep the id as it was served; make your own of [a-zA-Z0-9_-].",
    needs=(Trait.TOOL_TURNS,),
)
def id_pattern(conversation: Conversation) -> Findings:
    """A tool call's id has characters other than letters, digits, `_` and `-`."""
    for call in conversation.unchecked.calls:
        if not _TOOL_ID.fullmatch(call.id):
            yield at_place(call.at, "String should match pattern '^[a-zA-Z0-9_-]+$'", inside="tool_use.id")


@rules.reject("anthropic-extra-field", STRONG, "Remove the key.")
def extra_field(conversation: Conversation) -> Findings:
    """A key that is known not to belong, such as `stop`, or `parsed_output` on a block. Other unknown keys warn."""
    for key in sorted(conversation.body.keys() - KNOWN_KEYS):
        hint = f"`{key}` is no parameter of this API. {_STRAY_KEYS.get(key, 'Check its spelling.')}"
        yield at_place((key,), _EXTRA, hint, doubtful=key not in _STRAY_KEYS)
    yield from _in_request_order([*_extra_in_messages(conversation), *_extra_in_blocks(conversation)])


def _extra_in_messages(conversation: Conversation) -> Findings:
    hint = "A message has only a role and content: `{'role': 'assistant', 'content': reply.content}`."
    for i, message in conversation.unchecked.numbered_items:
        if type(message) is not dict:
            continue
        for key in message:
            if key not in _MESSAGE_KEYS and message.get("role") in ("user", "assistant"):
                yield at_place(("messages", i, key), _EXTRA, hint)


def _extra_in_blocks(conversation: Conversation) -> Findings:
    for block in conversation.unchecked.blocks:
        known = _KNOWN_IN_BLOCK.get(block.kind)
        if known and not known.issuperset(block.raw):
            for key in sorted(block.raw.keys() - known):
                hint = f"A {block.kind} block has no `{key}`. {suggest(key, sorted(known))}"
                yield at_place(block.at, _EXTRA, hint, inside=f"{block.kind}.{key}", doubtful=True)
        if block.kind == "text":
            yield from _dumped_keys(block.at, block.raw, "text")
        elif type(block.value) is list and block.kind == "tool_result":
            for k, inner in enumerate(objects(block.value)):
                if inner.get("type") == "text":
                    yield from _dumped_keys(block.at, inner, f"tool_result.content.{k}.text")


def _dumped_keys(at: JsonPath, text_block: JsonObject, inside: str) -> Findings:
    for key in _DUMPED_KEYS:
        if key in text_block:
            hint = f"`model_dump()` wrote `{key}`: pass the block itself, or only its type and text."
            yield at_place(at, _EXTRA, hint, inside=f"{inside}.{key}")


@rules.warn(
    "anthropic-caller-null",
    DISPUTED,
    "Pass the block itself, or dump it with `exclude_none=True`.",
    needs=(Trait.TOOL_TURNS,),
)
def caller_null(conversation: Conversation) -> Findings:
    """A tool call has `caller: null`."""
    for call in conversation.unchecked.calls:
        if "caller" in call.raw and call.raw["caller"] is None:
            yield at_place(call.at, "Input should be an object", inside="tool_use.caller")


@rules.reject(
    "anthropic-tool-result-in-assistant",
    THIN,
    "Send results in a message with the role `user`.",
    needs=(Trait.TOOL_TURNS,),
)
def result_in_assistant(conversation: Conversation) -> Findings:
    """A tool result is in an assistant message."""
    for turn in conversation.unchecked.turns:
        if turn.results and turn.role == "assistant":
            yield at_place(turn.results[0].at[:2], "`tool_result` blocks can only be in `user` messages")


@rules.reject(
    "anthropic-tool-use-in-user", THIN, "Replay the model's reply with the role `assistant`.", needs=(Trait.TOOL_TURNS,)
)
def use_in_user(conversation: Conversation) -> Findings:
    """A tool call is in a user message."""
    for turn in conversation.unchecked.turns:
        if turn.calls and turn.role == "user":
            yield at_place(turn.calls[0].at[:2], "`tool_use` blocks can only be in `assistant` messages")


@rules.reject(
    "anthropic-error-result-empty",
    STRONG,
    "`str(error)` is empty for many exceptions: send `repr(error)`.",
    needs=(Trait.TOOL_TURNS,),
)
def error_result_empty(conversation: Conversation) -> Findings:
    """A tool result has `is_error` and no content."""
    for result in conversation.unchecked.results:
        if result.error_flag and not result.value:
            yield at_place(result.at, "content cannot be empty if `is_error` is true", inside="tool_result")


@rules.warn("anthropic-error-result-non-text", THIN, "Describe the error in text alone.", needs=(Trait.TOOL_TURNS,))
def error_result_non_text(conversation: Conversation) -> Findings:
    """A tool result has `is_error` and a block that is not text."""
    for result in conversation.unchecked.results:
        if result.error_flag and any(inner.get("type") != "text" for inner in objects(result.value)):
            yield at_place(result.at, "all content must be type `text` if `is_error` is true", inside="tool_result")


@rules.warn("anthropic-tool-use-name-length", THIN, "Replay the call with its tool's name.", needs=(Trait.TOOL_TURNS,))
def name_length(conversation: Conversation) -> Findings:
    """A tool call's name has more than 200 characters."""
    for call in conversation.unchecked.calls:
        if len(call.name) > 200:
            yield at_place(call.at, "String should have at most 200 characters", inside="tool_use.name")
