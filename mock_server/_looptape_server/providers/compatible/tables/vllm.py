"""vLLM, which leaves most of a conversation to its model's chat template.

The rules are those of `vllm/entrypoints/openai/chat_completion/protocol.py` in github.com/vllm-project/vllm.
"""

import re

from _looptape_server.checks.rules import DISPUTED, STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    format_type,
    lost_results,
    messages,
    reworded,
    stray_results,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext, Variables
from _looptape_server.wire.json_values import JsonObject, as_count, as_object

_ERROR_TYPES = {400: "BadRequestError", 404: "NotFoundError", 500: "InternalServerError"}
_ONE_SYSTEM_MESSAGE = re.compile(r"qwen3\.[5-9]", re.IGNORECASE)

rules = RuleTable()


@rules.reject("vllm-tools-empty", STRONG, "Leave `tools` out when there are none.", needs=("tools",))
def tools_empty(conversation: Conversation) -> Findings:
    """`tools` is an empty list."""
    if conversation.body["tools"] == []:
        why = "`tools` must not be an empty array. Either provide at least one tool or omit the field entirely."
        yield Finding(("tools",), why, "tools")


@rules.reject("vllm-tool-choice", STRONG, "Choose among the tools that the call offers.", needs=("tool_choice",))
def tool_choice(conversation: Conversation) -> Findings:
    """`tool_choice` is other than `none` in a request without tools, or names a tool that is not offered."""
    if conversation.body["tool_choice"] in (None, "none"):
        return
    if conversation.body.get("tools") is None:
        yield Finding(("tool_choice",), "When using `tool_choice`, `tools` must be set.", "tool_choice")
    elif conversation.tool_choice.name and conversation.tool_choice.name not in conversation.tools:
        why = "The tool specified in `tool_choice` does not match any of the specified `tools`"
        yield Finding(("tool_choice",), why, "tool_choice")


@rules.reject("vllm-stream-options", STRONG, "Pass `stream_options` only to a stream.", needs=("stream_options",))
def stream_options(conversation: Conversation) -> Findings:
    """`stream_options` has options, and `stream` is not set."""
    if conversation.body["stream_options"] and not conversation.stream:
        yield Finding(("stream_options",), "Stream options can only be defined when `stream=True`.", "stream_options")


@rules.reject("vllm-json-schema-missing", STRONG, "Put the schema under `json_schema`.", needs=("response_format",))
def json_schema_missing(conversation: Conversation) -> Findings:
    """The format is `json_schema`, and has no such key."""
    if format_type(conversation) == "json_schema" and conversation.body["response_format"].get("json_schema") is None:
        why = "When response_format type is 'json_schema', the 'json_schema' field must be provided."
        yield Finding(("response_format",), why, "response_format")


@rules.reject("vllm-top-logprobs", STRONG, "Pass `logprobs=True` too.", needs=("top_logprobs",))
def top_logprobs(conversation: Conversation) -> Findings:
    """`top_logprobs` is set without `logprobs`."""
    if as_count(conversation.body["top_logprobs"]) and not conversation.body.get("logprobs"):
        yield Finding(("top_logprobs",), "when using `top_logprobs`, `logprobs` must be set to true.", "top_logprobs")


# github.com/vllm-project/vllm/issues/4667
@rules.reject("vllm-max-tokens", STRONG, "Ask for at least one token.", needs=("max_tokens",))
def max_tokens(conversation: Conversation) -> Findings:
    """`max_tokens` is below 1."""
    given = conversation.body["max_tokens"]
    if type(given) is int and given < 1 and conversation.body.get("max_completion_tokens") is None:
        yield Finding(("max_tokens",), f"max_tokens must be at least 1, got {given}.", "max_tokens")


rules.add(reworded("vllm", "chat-tool-choice-value", 'Only named tools, "none", "auto" or "required" are supported.'))


# github.com/OpenHands/software-agent-sdk/issues/2887. The newest `chat_utils.py` puts `{}` in their place.
@rules.warn("vllm-arguments-not-json", DISPUTED, "Replace arguments that do not parse with `{}`.", needs=TOOL_TURNS)
def arguments_not_json(conversation: Conversation) -> Findings:
    """The arguments of a call in the history are not JSON. All but the newest versions refuse that."""
    for call in conversation.unchecked.calls:
        if call.value and call.input is call.value and isinstance(call.value, str):
            yield Finding((*call.at, "function", "arguments"), "Expecting value: line 1 column 1 (char 0)")


# The message, which is the chat template's, is quoted in many public logs.
@rules.reject("vllm-system-not-first", STRONG, "Join the system messages into the first, or send later ones as a user.")
def system_not_first(conversation: Conversation) -> Findings:
    """For Qwen 3.5 or later, a system message is not the first message."""
    if _ONE_SYSTEM_MESSAGE.search(conversation.model):
        for index, role, _ in messages(conversation):
            if role == "system" and index:
                yield Finding(("messages", index), "System message must be at the beginning.")


rules.add(stray_results("vllm"))
rules.add(lost_results("vllm"))


def _thinks(conversation: Conversation) -> bool:
    """Only the request can tell, since a model has whatever name it is served under."""
    switch = as_object(conversation.body.get("chat_template_kwargs")).get("enable_thinking")
    return conversation.body.get("reasoning_effort") not in (None, "none") if switch is None else switch is True


# github.com/vllm-project/vllm/issues/22403
def _finish_message(message: JsonObject, thought: str | None, context: RenderContext) -> None:
    message.setdefault("tool_calls", [])


def _error_body(error: ApiError) -> JsonObject:
    kind = _ERROR_TYPES.get(error.status, error.type)
    return {"error": {"message": error.message, "type": kind, "param": error.param, "code": error.status}}


# github.com/vllm-project/vllm/issues/20409
def _too_long(tokens: int, window: int) -> ApiError:
    limit = f"This model's maximum context length is {window} tokens."
    return ApiError(400, f"{limit} However, you requested {tokens} tokens. Please reduce the length of the messages.")


TABLE = Table(
    name="vllm",
    title="vLLM",
    # pydantic-ai and LiteLLM
    variables=Variables(
        key="VLLM_API_KEY",
        token="HOSTED_VLLM_API_KEY",
        urls={"VLLM_BASE_URL": "/vllm/v1", "HOSTED_VLLM_API_BASE": "/vllm/v1"},
    ),
    shares=("chat-messages-missing", "chat-content-wrong-type"),
    rules=rules,
    reasoning_key="reasoning",
    thinks=_thinks,
    response_id=lambda ids: ids.hex("chatcmpl-", 32),
    call_id=lambda ids, position: ids.hex("chatcmpl-tool-", 32),
    finish_message=_finish_message,
    error_body=_error_body,
    errors={404: ApiError(404, "The model `{model}` does not exist.")},
    too_long=_too_long,
    quirks=("usage-repeated", "early-finish"),
    never=("content-filter",),
)
