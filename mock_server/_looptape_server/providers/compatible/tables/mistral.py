"""Mistral, which allows no keys but its own, and is strict about the order of roles and the form of ids.

The rules on the conversation are those of `protocol/instruct/validator.py` in github.com/mistralai/mistral-common.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    WELL_FORMED,
    messages,
    reworded,
    unknown_message_keys,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext, Variables
from _looptape_server.providers.openai.chat.rules.parameters import functions
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, as_text, decode_or, dumps

# The types of the mistralai SDK 3.14
_KEYS = frozenset(
    "frequency_penalty guardrails logprobs max_tokens messages metadata min_tokens model n parallel_tool_calls "
    "prediction presence_penalty prompt_cache_key prompt_logprobs prompt_mode random_seed reasoning_effort "
    "repetition_penalty response_format safe_prompt service_tier stop stream temperature tool_choice tools top_k "
    "top_logprobs top_p top_prompt_logprobs watermarking".split()
)
_MESSAGE_KEYS = {
    "system": ("content",),
    "user": ("content",),
    "assistant": ("content", "prefix", "tool_calls"),
    "tool": ("content", "name", "tool_call_id"),
}
_INSTEAD = {
    "max_completion_tokens": "Use `max_tokens`.",
    "seed": "Use `random_seed`.",
    "stream_options": "Leave it out: its streams always have usage.",
}
_CALL_ID = re.compile(r"[a-zA-Z0-9]{9}")
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_NEWEST_MODELS = ("mistral-large-4", "mistral-5")
_OUT_OF_ORDER = "3230"
_NEVER_AFTER = {"system": ("tool",), "user": ("tool",), "assistant": ("system",), "tool": ("system", "user")}

rules = RuleTable()


def _invalid(kind: str, location: JsonPath, why: str, value: Any) -> str:
    """Return the message of a 422, which is JSON. It repeats the value, unless that is long."""
    shown = value if len(dumps(value)) < 100 else "..."
    return dumps({"detail": [{"type": kind, "loc": ["body", *location], "msg": why, "input": shown}]})


def _extra(location: JsonPath, value: Any) -> str:
    return _invalid("extra_forbidden", location, "Extra inputs are not permitted", value)


# github.com/editor-code-assistant/eca/issues/315, github.com/Gitlawb/openclaude/issues/739 and
# github.com/zed-industries/zed/issues/57122
@rules.reject("mistral-unknown-parameter", STRONG, "Remove the parameter.", status=422)
def unknown_parameter(conversation: Conversation) -> Findings:
    """A parameter is not in Mistral's SDK, such as `store` or `max_completion_tokens`. `stream_options` warns."""
    for key in sorted(conversation.body.keys() - _KEYS):
        value = conversation.body[key]
        may_be_taken = value is None or key == "stream_options"
        yield Finding((key,), _extra((key,), value), hint=_INSTEAD.get(key, ""), doubtful=may_be_taken)


# github.com/charmbracelet/crush/issues/1590 and github.com/BerriAI/litellm/issues/30882
@rules.reject("mistral-unknown-message-key", STRONG, "Take the key out before you send the message.", status=422)
def unknown_message_key(conversation: Conversation) -> Findings:
    """A message has a key that Mistral does not know, such as `reasoning_content`. If it is null, this only warns."""
    for index, role, key in unknown_message_keys(conversation, _MESSAGE_KEYS):
        value = conversation.items[index][key]
        yield Finding(("messages", index, key), _extra(("messages", index, role, key), value), doubtful=value is None)


@rules.reject("mistral-unknown-role", THIN, "Use system, user, assistant or tool.", status=422)
def unknown_role(conversation: Conversation) -> Findings:
    """A message has a role that is not in Mistral's SDK, such as `developer`."""
    for index, role, _ in messages(conversation):
        if role not in _MESSAGE_KEYS:
            tags = "'assistant', 'system', 'tool', 'user'"
            why = f"Input tag '{clip(role)}' found using 'role' does not match any of the expected tags: {tags}"
            yield Finding(("messages", index, "role"), _invalid("union_tag_invalid", ("messages", index), why, role))


@rules.reject("mistral-last-role", STRONG, "End with the user's message or a tool's. To prefill, set `prefix: true`.")
def last_role(conversation: Conversation) -> Findings:
    """A history of several messages ends with the system's, or with the model's without `prefix`."""
    if len(conversation.turns) < 2:
        return
    last = conversation.turns[-1]
    if last.role == "system" or (last.role == "assistant" and not conversation.items[last.start].get("prefix")):
        why = f"Expected last role User or Tool (or Assistant with prefix True) for serving but got {last.role}"
        yield Finding(("messages", last.start), why, code=_OUT_OF_ORDER)


# github.com/datapizza-labs/datapizza-ai/issues/98, github.com/onyx-dot-app/onyx/issues/6458 and
# github.com/BerriAI/litellm/issues/17761 show a user after a tool refused. The newest validator allows that.
@rules.reject(
    "mistral-role-order",
    STRONG,
    "Put system messages first, and results directly after their calls. Let the model answer them before the user.",
)
def role_order(conversation: Conversation) -> Findings:
    """A role follows one that it may not. For a user after a tool, on the newest models, this only warns."""
    for before, turn in pairwise(conversation.turns):
        if turn.role in _NEVER_AFTER.get(before.role, ()):
            why = f"Unexpected role '{turn.role}' after role '{before.role}'"
            may_be_allowed = turn.role == "user" and conversation.model.startswith(_NEWEST_MODELS)
            hint = "Append the assistant reply before its results." if turn.role == "tool" else ""
            yield Finding(("messages", turn.start), why, code=_OUT_OF_ORDER, hint=hint, doubtful=may_be_allowed)


def _about_result(template: str) -> Callable[[Conversation, Finding], str]:
    """Return the words for a finding about a tool message, with its id in the template."""
    return lambda conversation, finding: template.format(conversation.items[int(finding.at[1])].get("tool_call_id"))


# github.com/mistralai/client-ts/issues/106 and github.com/camel-ai/camel/issues/1467
_WRONG_COUNT = "Not the same number of function calls and responses"
for _id, _words in (
    ("chat-tool-call-id-missing", "Tool call id has to be defined."),
    ("chat-duplicate-tool-message", _about_result("Duplicate tool call id {} in tool results")),
    ("chat-tool-call-id-unknown", _about_result("Unexpected tool call id {} in tool results")),
    ("chat-tool-message-without-call", _about_result("Unexpected tool call id {} in tool results")),
    ("chat-tool-calls-unanswered", _WRONG_COUNT),
):
    rules.add(reworded("mistral", _id, _words, code=_OUT_OF_ORDER))


@rules.reject("mistral-empty-assistant", STRONG, "Leave an empty reply out of the history.")
def empty_assistant(conversation: Conversation) -> Findings:
    """An assistant message has neither content nor tool calls."""
    for index, role, message in messages(conversation):
        if role == "assistant" and not message.get("content") and not message.get("tool_calls"):
            yield Finding(
                ("messages", index), "Assistant message must have either content or tool_calls, but not none."
            )


# github.com/karthink/gptel/issues/1203 and github.com/BibekBhusal0/zen-custom-js/pull/7
@rules.reject(
    "mistral-tool-call-id", STRONG, "Keep ids as they were served. Map any other to nine letters.", needs=TOOL_TURNS
)
def call_id(conversation: Conversation) -> Findings:
    """The id of a call that this server did not serve is not nine letters and digits."""
    for call in conversation.unchecked.calls:
        if call.id and not _CALL_ID.fullmatch(call.id) and not conversation.context.memory.get(call.key):
            yield Finding(call.at, f"Tool call id was {clip(call.id)} but must be a-z, A-Z, 0-9, with a length of 9.")


@rules.reject("mistral-tool-name", THIN, "Name a tool with up to 64 letters, digits, `_` and `-`.", needs=("tools",))
def tool_name(conversation: Conversation) -> Findings:
    """A function's name has other characters, or is too long. For a dot or the length, this only warns."""
    for at, function in functions(conversation):
        if not _NAME.fullmatch(name := as_text(function.get("name"))):
            allowed = "a-z, A-Z, 0-9, or contain underscores and dashes, with a maximum length of 64"
            is_close = re.fullmatch(r"[\w.-]+", name, re.ASCII) is not None
            yield Finding((*at, "name"), f"Function name was {clip(name)} but must be {allowed}.", doubtful=is_close)


# The message is quoted in public logs.
@rules.reject("mistral-greedy-top-p", STRONG, "Pass `top_p=1` with a temperature of 0.", needs=("top_p",))
def greedy_top_p(conversation: Conversation) -> Findings:
    """The temperature is 0, and `top_p` is not 1."""
    if conversation.body.get("temperature") == 0 and conversation.body["top_p"] not in (None, 1):
        yield Finding(("top_p",), "top_p must be 1 when using greedy sampling.", code="3054")


def _thinks(conversation: Conversation) -> bool:
    effort = conversation.body.get("reasoning_effort")
    return conversation.model.startswith("magistral") or effort not in (None, "none")


def _finish_message(message: JsonObject, thought: str | None, context: RenderContext) -> None:
    """Reasoning makes the content a list of parts."""
    if thought is not None:
        parts = [{"type": "thinking", "thinking": [{"type": "text", "text": thought}]}]
        message["content"] = [*parts, {"type": "text", "text": message["content"]}] if message["content"] else parts
    message.setdefault("tool_calls", None)


def _error_body(error: ApiError) -> JsonObject:
    message = as_object(decode_or(error.message or "", None)) if error.status == 422 else None
    usual_type = "invalid_request_message_order" if error.code == _OUT_OF_ORDER else "invalid_request_error"
    return {
        "object": "error",
        "message": message or error.message,
        "type": error.type or usual_type,
        "param": error.param,
        "code": error.code,
    }


def _too_long(tokens: int, window: int) -> ApiError:
    size = f"Prompt contains {tokens} tokens and 0 draft tokens"
    return ApiError(400, f"{size}, too large for model with {window} maximum context length")


TABLE = Table(
    name="mistral",
    title="Mistral",
    origin="https://api.mistral.ai",
    hosts=("api.mistral.ai", "api.eu.mistral.ai", "api.us.mistral.ai"),
    user_agent=("mistral-client-",),
    # LiteLLM reads the first two for different calls, and LangChain the third.
    variables=Variables(
        key="MISTRAL_API_KEY",
        urls=dict.fromkeys(("MISTRAL_API_BASE", "MISTRAL_AZURE_API_BASE", "MISTRAL_BASE_URL"), "/mistral/v1"),
    ),
    sdk_has_url_variable=False,
    shares=(*WELL_FORMED, "chat-model-missing"),
    rules=rules,
    thinks=_thinks,
    response_id=lambda ids: ids.hex("", 32),
    call_id=lambda ids, position: ids.letters("", 9),
    no_text="",
    finish_message=_finish_message,
    streams_calls="calls-in-one-chunk",  # github.com/microsoft/semantic-kernel/issues/6316
    streams_usage="with-finish",
    error_body=_error_body,
    too_long=_too_long,
    quirks=("calls-in-one-chunk", "early-finish"),
    never=("content-filter",),  # Its SDK has no such finish reason.
)
