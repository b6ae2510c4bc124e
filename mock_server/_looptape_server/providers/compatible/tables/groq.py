"""Groq, which checks a request against a schema that allows no other keys."""

from msgspec.structs import replace

from _looptape_server.checks.pairing import AS_JSON
from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, Rule, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    WELL_FORMED,
    content_parts,
    format_type,
    lost_results,
    messages,
    reworded,
    stray_results,
    unknown_message_keys,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext, Variables
from _looptape_server.providers.openai import errors
from _looptape_server.providers.openai.chat.rules import parameters
from _looptape_server.redaction.fields import Field, SecretFields
from _looptape_server.wire.json_values import JsonObject, as_count, as_text, show_path

# The types of the groq SDK 1.7. Its users also send `stream_options`, and a `name` with a tool's result.
_KEYS = frozenset(
    "citation_options compound_custom disable_tool_validation documents exclude_domains frequency_penalty "
    "function_call functions include_domains include_reasoning logit_bias logprobs max_completion_tokens max_tokens "
    "messages metadata model n parallel_tool_calls presence_penalty reasoning_effort reasoning_format response_format "
    "search_settings seed service_tier stop store stream stream_options temperature tool_choice tools top_logprobs "
    "top_p user".split()
)
_MESSAGE_KEYS = {
    "system": ("content", "name"),
    "developer": ("content", "name"),
    "user": ("content", "name"),
    "assistant": ("content", "name", "function_call", "reasoning", "tool_calls"),
    "tool": ("content", "name", "tool_call_id"),
}
_EFFORTS = {"openai/gpt-oss": ("low", "medium", "high"), "qwen/qwen3-32b": ("none", "default")}
_WITHOUT_REASONING = ("llama-3", "meta-llama/llama-4")
_TEXT_MODELS = ("llama-3.1", "llama-3.3", "openai/gpt-oss", "qwen/qwen3-32b")

rules = RuleTable()


def _against_schema(index: int, role: str, why: str, key: str = "") -> str:
    place = f"messages.{index}.{key}" if key else f"messages.{index}"
    return f"'messages.{index}' : for 'role:{role}' the following must be satisfied[('{place}' : {why})]"


# github.com/musistudio/llms/pull/64, and many public logs for `prompt_cache_key`
@rules.reject("groq-unknown-parameter", STRONG, "Remove the parameter.")
def unknown_parameter(conversation: Conversation) -> Findings:
    """A parameter is not in Groq's SDK. One of OpenAI's only warns, since Groq may have come to take it."""
    for key in sorted(conversation.body.keys() - _KEYS):
        may_be_taken = key in parameters.KNOWN_KEYS and key != "prompt_cache_key"
        yield Finding((key,), f"property '{clip(key)}' is unsupported", doubtful=may_be_taken)


# github.com/SimonSchubert/Kai/issues/265, github.com/ServiceStack/llms/issues/17 and
# github.com/odysseus-dev/odysseus/issues/200. Many public logs show it for the nulls of `model_dump()`.
@rules.reject(
    "groq-unknown-message-key",
    STRONG,
    "Take the key out before you send the message. For a reply, use `model_dump(exclude_none=True)`.",
)
def unknown_message_key(conversation: Conversation) -> Findings:
    """A message has a key that Groq does not know, such as `reasoning_content`, even if it is null."""
    for index, role, key in unknown_message_keys(conversation, _MESSAGE_KEYS):
        yield Finding(("messages", index, key), _against_schema(index, role, f"property '{clip(key)}' is unsupported"))


# The messages are quoted in many public logs.
@rules.reject("groq-tool-message-shape", STRONG, f"{AS_JSON} Give it its call's `tool_call_id`.", needs=TOOL_TURNS)
def tool_message_shape(conversation: Conversation) -> Findings:
    """A tool message lacks its id or its content, or its content is neither text nor a list."""
    for index, role, message in messages(conversation):
        if role != "tool":
            continue
        for key in ("tool_call_id", "content"):
            if key not in message:
                yield Finding(("messages", index), _against_schema(index, role, f"property '{key}' is missing", key))
        if not isinstance(message.get("content", ""), str | list):
            why = _against_schema(index, role, "value must be a string", "content")
            yield Finding(("messages", index, "content"), why)


# github.com/agno-agi/agno/issues/1065, and many public logs
@rules.reject(
    "groq-json-with-tools", STRONG, "Ask for the JSON in a last call that has no tools.", needs=("response_format",)
)
def json_with_tools(conversation: Conversation) -> Findings:
    """A request has both tools and a JSON format. If it forbids calls, this only warns."""
    if conversation.tools and format_type(conversation) in ("json_object", "json_schema"):
        why = "json mode cannot be combined with tool/function calling"
        yield Finding(("response_format",), why, "response_format", doubtful=conversation.tool_choice.forbidden)


# The SDK's types, github.com/iamsrikanthnani/pluely/issues/242 and github.com/earendil-works/pi/issues/1745
@rules.reject("groq-effort-unsupported", STRONG, "Leave `reasoning_effort` out.", needs=("reasoning_effort",))
def effort(conversation: Conversation) -> Findings:
    """The model does not have this reasoning effort, or does not reason."""
    given, at = as_text(conversation.body["reasoning_effort"]), ("reasoning_effort",)
    if given and conversation.model.startswith(_WITHOUT_REASONING):
        yield Finding(at, "`reasoning_effort` is not supported with this model")
    for family, efforts in _EFFORTS.items():
        if given and conversation.model.startswith(family) and given not in efforts:
            yield Finding(at, "`reasoning_effort` must be one of " + " or ".join(f"`{one}`" for one in efforts))


# The messages of the next two rules are quoted in many public logs.
@rules.reject("groq-json-schema", STRONG, "Use `json_object`, or another model.", needs=("response_format",))
def json_schema(conversation: Conversation) -> Findings:
    """The format is `json_schema`, for Llama 3."""
    if format_type(conversation) == "json_schema" and conversation.model.startswith("llama-3"):
        yield Finding(("response_format",), "This model does not support response format `json_schema`.")


@rules.reject("groq-text-only", STRONG, "Send text alone, or use a model that reads images.")
def text_only(conversation: Conversation) -> Findings:
    """A message holds an image, for a model that is known to read only text."""
    if conversation.model.startswith(_TEXT_MODELS):
        for at, part in content_parts(conversation):
            if part.get("type") == "image_url":
                yield Finding(at, f"messages[{at[1]}].content must be a string", f"messages[{at[1]}].content")


# The SDK's types, which give no message.
@rules.reject("groq-one-choice", THIN, "Make a call for each choice.", needs=("n",))
def one_choice(conversation: Conversation) -> Findings:
    """`n` is above 1."""
    if as_count(conversation.body["n"]) > 1:
        yield Finding(("n",), "'n' : number must be at most 1")


# github.com/eigent-ai/eigent/pull/1786 and github.com/Meridiona/meridian/pull/811
def _open_object(conversation: Conversation, finding: Finding) -> str:
    return f"invalid JSON schema for {show_path(finding.at)}: additionalProperties:false must be set on every object"


def _if_schemas_are_enforced(rule: Rule) -> Rule:
    """Return a rule that runs only for gpt-oss. The other models are not known to heed `strict`."""

    def check(conversation: Conversation) -> Findings:
        if conversation.model.startswith("openai/gpt-oss"):
            yield from rule.check(conversation)

    check.__doc__ = f"{rule.check.__doc__} The model is gpt-oss."
    return replace(rule, check=check)


rules.add(_if_schemas_are_enforced(reworded("groq", "chat-strict-additional-properties", _open_object)))
rules.add(stray_results("groq"))
rules.add(lost_results("groq"))


def _thinks(conversation: Conversation) -> bool:
    reasons = conversation.model.startswith(("openai/gpt-oss", "qwen/qwen3"))
    return reasons and conversation.body.get("reasoning_effort") != "none" and not _hides_reasoning(conversation.body)


def _hides_reasoning(request: JsonObject) -> bool:
    return request.get("include_reasoning") is False or request.get("reasoning_format") == "hidden"


def _finish_message(message: JsonObject, thought: str | None, context: RenderContext) -> None:
    request = context.conversation.body
    if _hides_reasoning(request):
        message.pop("reasoning", None)
    elif thought and request.get("reasoning_format") == "raw":
        message["content"] = f"<think>\n{message.pop('reasoning')}\n</think>\n\n{message['content'] or ''}"


def _finish_response(response: JsonObject) -> None:
    response["usage"].update(queue_time=0.01, prompt_time=0.01, completion_time=0.01, total_time=0.02)
    response["x_groq"] = {"id": response["id"].replace("chatcmpl-", "req_").lower()}


def _finish_last_chunk(chunk: JsonObject) -> None:
    chunk["x_groq"] = {**chunk.get("x_groq", {}), "usage": chunk["usage"]}


def _error_body(error: ApiError) -> JsonObject:
    return {"error": {key: value for key, value in errors.body(error)["error"].items() if value is not None}}


def _too_long(tokens: int, window: int) -> ApiError:
    message = "Please reduce the length of the messages or completion."
    return ApiError(400, message, code="context_length_exceeded", param="messages")


_OVER_THE_LIMIT = (
    "for model `{model}` in organization `org_example` service tier `on_demand` on tokens per minute (TPM)"
)

TABLE = Table(
    name="groq",
    title="Groq",
    origin="https://api.groq.com",
    hosts=("api.groq.com",),
    roots=("/openai/v1",),
    user_agent=("Groq/", "AsyncGroq/"),
    variables=Variables(
        key="GROQ_API_KEY",
        headers="GROQ_CUSTOM_HEADERS",
        urls={"GROQ_BASE_URL": "/groq", "GROQ_API_BASE": "/groq"},  # Its SDK's, and LiteLLM's
        unset=("GROQ_CUSTOM_HEADERS",),
    ),
    secret_fields=SecretFields(credentials=(Field("wolfram_settings.authorization"),)),
    shares=(
        *(id for id in WELL_FORMED if id != "chat-content-wrong-type"),
        *("chat-model-missing", "chat-unknown-role", "chat-tool-call-shape", "chat-arguments-not-string"),
        *("chat-too-many-tools", "chat-too-many-stops", "chat-tool-choice-value"),
        "chat-json-object-needs-word",  # github.com/mem0ai/mem0/pull/4161
    ),
    rules=rules,
    reasoning_key="reasoning",
    thinks=_thinks,
    call_id=lambda ids, position: ids.hex("fc_", 32),
    finish_message=_finish_message,
    finish_response=_finish_response,
    streams_calls="whole-calls",
    streams_usage="with-finish",
    finish_last_chunk=_finish_last_chunk,
    error_body=_error_body,
    # github.com/continuedev/continue/issues/10218
    errors={
        413: ApiError(413, f"Request too large {_OVER_THE_LIMIT}", "tokens", "rate_limit_exceeded"),
        429: ApiError(429, f"Rate limit reached {_OVER_THE_LIMIT}", "tokens", "rate_limit_exceeded"),
    },
    too_long=_too_long,
)
