"""Rules on the parameters that only some models take."""

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.openai.chat.rules.parameters import functions
from _looptape_server.providers.openai.findings import unsupported, unsupported_value
from _looptape_server.providers.openai.models import facts
from _looptape_server.wire.json_values import as_count, as_number, as_object, as_text

rules: RuleTable = RuleTable()

_LIMITS = ("max_tokens", "max_completion_tokens")


def _effort(conversation: Conversation) -> str:
    return as_text(conversation.body.get("reasoning_effort"))


@rules.reject(
    "chat-reasoning-model-parameter",
    STRONG,
    "Leave it out for this model.",
    needs=("max_tokens", "stop", "temperature", "top_p"),
)
def reasoning_model_parameter(conversation: Conversation) -> Findings:
    """`max_tokens` or `stop` is set on a model that lacks it, or `temperature` or `top_p` while the model reasons."""
    body = conversation.body
    model = facts(conversation.model)
    if body.get("max_tokens") is not None and not model.max_tokens:
        yield unsupported(("max_tokens",), "Use 'max_completion_tokens' instead.")
    if body.get("stop") is not None and not model.stop:
        yield unsupported(("stop",))
    if not model.reasons(_effort(conversation)):
        return
    if (value := as_number(body.get("temperature"))) not in (None, 1):
        message = f"'temperature' does not support {value} with this model. Only the default (1) value is supported."
        yield Finding(("temperature",), f"Unsupported value: {message}", "temperature", "unsupported_value")
    if as_number(body.get("top_p")) not in (None, 1):
        yield unsupported(("top_p",))


@rules.reject("chat-max-tokens-above-limit", STRONG, "Lower it to the model's limit.", needs=_LIMITS)
def max_tokens_above_limit(conversation: Conversation) -> Findings:
    """`max_tokens` or `max_completion_tokens` is over the limit of gpt-4o or gpt-4.1."""
    limit = facts(conversation.model).max_completion_tokens
    for key in _LIMITS:
        if limit and (asked := as_count(conversation.body.get(key))) > limit:
            supports = f"This model supports at most {limit} completion tokens, whereas you provided {asked}."
            yield Finding((key,), f"max_tokens is too large: {asked}. {supports}", "max_tokens", "invalid_value")


@rules.reject("chat-effort-unsupported", STRONG, "Leave it out for this model.", needs=("reasoning_effort",))
def effort_unsupported(conversation: Conversation) -> Findings:
    """`reasoning_effort` is a level that the model lacks, or the model does not reason."""
    effort = _effort(conversation)
    levels = facts(conversation.model).efforts
    if not effort or levels is None or effort in levels:
        return
    if levels:
        why = f"'reasoning_effort' does not support '{effort}' with this model"
        yield unsupported_value(("reasoning_effort",), why, levels)
    else:
        yield Finding(("reasoning_effort",), "Unrecognized request argument supplied: reasoning_effort")


# github.com/atcelen/IDesign/issues/7
@rules.reject(
    "chat-json-schema-unsupported",
    THIN,
    "Use gpt-4o or a later model, or ask for a tool call.",
    needs=("response_format",),
)
def json_schema_unsupported(conversation: Conversation) -> Findings:
    """The format is `json_schema`, on a model before gpt-4o."""
    is_asked_for = as_object(conversation.body["response_format"]).get("type") == "json_schema"
    if is_asked_for and not facts(conversation.model).json_schema:
        message = "Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model."
        yield Finding(("response_format",), message)


@rules.reject(
    "chat-reasoning-effort-with-tools",
    STRONG,
    "Use the Responses API, or pass `reasoning_effort='none'` if the model has that level.",
    needs=("tools",),
)
def effort_with_tools(conversation: Conversation) -> Findings:
    """Functions come with an effort other than `none`, on gpt-5.4 to gpt-6. On gpt-5.6, so does the default."""
    model = facts(conversation.model)
    effort = _effort(conversation)
    allowed = model.chat_tools_with_effort if effort else model.chat_tools_by_default
    if not allowed and effort != "none" and any(functions(conversation)):
        yield Finding(
            ("reasoning_effort",),
            f"Function tools with reasoning_effort are not supported for {conversation.model} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            "reasoning_effort",
        )
