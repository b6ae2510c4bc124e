"""Rules on limits, sampling, thinking settings and cache markers."""

from collections.abc import Iterator

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.anthropic.rules.places import at_place, has_beta, thinking_type
from _looptape_server.providers.anthropic.usage import cache_markers
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import (
    as_count,
    as_list,
    as_number,
    as_object,
    as_text,
    objects,
)

rules: RuleTable = RuleTable()

DOCS = "Please consult our documentation at https://platform.claude.com/docs/en/build-with-claude/extended-thinking"
_SAMPLING = ("temperature", "top_p", "top_k")


def _budget(conversation: Conversation) -> float | None:
    """Return the thinking budget, if thinking is `enabled` and has one."""
    if thinking_type(conversation) != "enabled":
        return None
    return as_number(conversation.body["thinking"].get("budget_tokens"))


def _sampling_changed(conversation: Conversation, least_top_p: float) -> Iterator[str]:
    """Yield the sampling parameters that are not at their defaults."""
    if as_number(conversation.body.get("temperature")) not in (None, 1):
        yield "temperature"
    if (top_p := as_number(conversation.body.get("top_p"))) is not None and top_p < least_top_p:
        yield "top_p"
    if conversation.body.get("top_k") is not None:
        yield "top_k"


@rules.reject("anthropic-max-tokens-above-limit", STRONG, "Lower `max_tokens` to the model's limit.")
def max_tokens_above_limit(conversation: Conversation) -> Findings:
    """`max_tokens` is over the model's limit."""
    asked = as_count(conversation.body.get("max_tokens"))
    limit = facts(conversation.model).max_tokens
    if limit == 128_000 and has_beta(conversation, "output-300k"):
        limit = 300_000
    if limit and asked > limit:
        allowed = f"which is the maximum allowed number of output tokens for {conversation.model}"
        yield at_place(("max_tokens",), f"{asked} > {limit}, {allowed}")


@rules.reject("anthropic-sampling-range", THIN, "Choose a value from 0 to 1.", needs=_SAMPLING)
def sampling_range(conversation: Conversation) -> Findings:
    """`temperature` or `top_p` is outside 0 to 1."""
    for key in ("temperature", "top_p"):
        value = as_number(conversation.body.get(key))
        if value is not None and not 0 <= value <= 1:
            yield at_place((key,), "range: 0..1")


@rules.reject(
    "anthropic-thinking-type-unsupported", STRONG, "Use the kind of thinking that the model has.", needs=("thinking",)
)
def thinking_type_unsupported(conversation: Conversation) -> Findings:
    """Thinking is `enabled` on 4.7 and later, `adaptive` on 4.5 and earlier, or `disabled` where it is always on."""
    kind = thinking_type(conversation)
    model = facts(conversation.model)
    if kind == "enabled" and not model.manual_thinking:
        yield Finding(
            ("thinking", "type"),
            '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive" and '
            '"output_config.effort" to control thinking behavior.',
            hint="Pass `thinking={'type': 'adaptive'}`.",
        )
    if kind == "adaptive" and not model.adaptive_thinking:
        hint = "Pass `thinking={'type': 'enabled', 'budget_tokens': ...}`."
        yield Finding(("thinking", "type"), "adaptive thinking is not supported on this model", hint=hint)
    if kind == "disabled" and not model.disabled_thinking:
        yield Finding(
            ("thinking", "type"),
            '"thinking.type.disabled" is not supported for this model. Thinking defaults to adaptive mode when not '
            "specified.",
            hint="Leave `thinking` out: this model always thinks.",
        )


@rules.reject("anthropic-effort-unsupported", STRONG, "Leave `effort` out for this model.", needs=("output_config",))
def effort_unsupported(conversation: Conversation) -> Findings:
    """`output_config.effort` is a level that the model lacks, on a model up to 4.6."""
    effort = as_text(as_object(conversation.body["output_config"]).get("effort"))
    levels = facts(conversation.model).efforts
    if not effort or levels is None or effort in levels:
        return
    at = ("output_config", "effort")
    if levels:
        supported = ", ".join(sorted(levels))
        message = f"This model does not support effort level '{effort}'. Supported levels: {supported}."
        yield Finding(at, message, hint=f"Pass one of {supported}.")
    else:
        yield Finding(at, "This model does not support the effort parameter.")


# github.com/anthropics/claude-code/issues/84844, and pydantic-ai's profile of these models
@rules.reject(
    "anthropic-effort-needs-thinking", STRONG, "Turn thinking on, or lower `effort` to `high`.", needs=("thinking",)
)
def effort_needs_thinking(conversation: Conversation) -> Findings:
    """The effort is `xhigh` or `max` while thinking is `disabled`, on Opus 5 or Haiku 5.5."""
    effort = as_object(conversation.body.get("output_config")).get("effort")
    is_disabled = thinking_type(conversation) == "disabled"
    if effort in ("xhigh", "max") and is_disabled and facts(conversation.model).top_effort_needs_thinking:
        yield Finding(
            ("output_config", "effort"),
            f"output_config.effort '{effort}' is not supported when thinking is disabled on this model. "
            "Use effort 'high' or below, or enable thinking.",
        )


# github.com/prism-php/prism/issues/912 and github.com/anthropics/claude-plugins-official/issues/2098
@rules.reject("anthropic-output-format-moved", STRONG, "Pass it as `output_config.format`.", needs=("output_format",))
def output_format_moved(conversation: Conversation) -> Findings:
    """The schema is in `output_format`, without the beta that still takes it there."""
    if conversation.body["output_format"] and not has_beta(conversation, "structured-outputs"):
        yield at_place(("output_format",), "This field is deprecated. Use 'output_config.format' instead.")


# github.com/anthropics/claude-code/issues/59520, and the SDK's type for `diagnostics`
@rules.reject(
    "anthropic-diagnostics-id", THIN, "Pass the `id` of the last reply, or None at first.", needs=("diagnostics",)
)
def diagnostics_id(conversation: Conversation) -> Findings:
    """`diagnostics.previous_message_id` is not the id of a message."""
    id = as_object(conversation.body["diagnostics"]).get("previous_message_id")
    if isinstance(id, str) and not id.startswith("msg_"):
        why = "must be the id from a prior /v1/messages response (starts with msg_)"
        yield at_place(("diagnostics", "previous_message_id"), why)


@rules.reject(
    "anthropic-clear-thinking-without-thinking",
    THIN,
    "Turn thinking on, or leave the edit out.",
    needs=("context_management",),
)
def clear_thinking(conversation: Conversation) -> Findings:
    """`context_management` clears thinking, and thinking is off."""
    kind = thinking_type(conversation)
    off_by_default = not kind and facts(conversation.model).thinks_by_default is False
    if kind != "disabled" and not off_by_default:
        return
    for i, edit in enumerate(objects(as_object(conversation.body["context_management"]).get("edits"))):
        if edit.get("type") == "clear_thinking_20251015":
            message = "`clear_thinking_20251015` strategy requires `thinking` to be enabled or adaptive"
            yield Finding(("context_management", "edits", i), message)


@rules.reject("anthropic-blank-stop-sequence", STRONG, "Remove that stop sequence.", needs=("stop_sequences",))
def blank_stop_sequence(conversation: Conversation) -> Findings:
    """A stop sequence is empty, or only whitespace."""
    for i, sequence in enumerate(as_list(conversation.body["stop_sequences"])):
        if sequence == "":
            yield Finding(("stop_sequences", i), "stop_sequences: each stop sequence must be non-empty")
        elif as_text(sequence).isspace():
            yield Finding(("stop_sequences", i), "stop_sequences: each stop sequence must contain non-whitespace")


@rules.reject(
    "anthropic-thinking-budget-too-small", STRONG, "Give thinking a budget of 1024 or more.", needs=("thinking",)
)
def budget_too_small(conversation: Conversation) -> Findings:
    """The thinking budget is under 1024."""
    if (budget := _budget(conversation)) is not None and budget < 1024:
        message = "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
        yield Finding(("thinking", "budget_tokens"), message)


@rules.reject(
    "anthropic-thinking-budget-not-below-max", STRONG, "Raise `max_tokens`: it includes thinking.", needs=("thinking",)
)
def budget_not_below_max(conversation: Conversation) -> Findings:
    """The thinking budget is not under `max_tokens`, without interleaved thinking."""
    if has_beta(conversation, "interleaved-thinking"):
        return
    budget = _budget(conversation)
    if budget is not None and budget >= as_count(conversation.body.get("max_tokens")):
        yield Finding(("max_tokens",), f"`max_tokens` must be greater than `thinking.budget_tokens`. {DOCS}")


@rules.reject(
    "anthropic-thinking-sampling", STRONG, "Leave the sampling parameters out while thinking.", needs=_SAMPLING
)
def thinking_sampling(conversation: Conversation) -> Findings:
    """`temperature`, `top_p` or `top_k` is changed while thinking is on."""
    if thinking_type(conversation) not in ("enabled", "adaptive"):
        return
    must = {
        "temperature": "may only be set to 1",
        "top_p": "must be greater than or equal to 0.95 or unset",
        "top_k": "must be unset",
    }
    for key in _sampling_changed(conversation, least_top_p=0.95):
        yield Finding((key,), f"`{key}` {must[key]} when thinking is enabled or in adaptive mode. {DOCS}")


@rules.reject(
    "anthropic-sampling-deprecated", STRONG, "Leave the sampling parameters out for this model.", needs=_SAMPLING
)
def sampling_deprecated(conversation: Conversation) -> Findings:
    """`temperature`, `top_p` or `top_k` is changed, on Opus 4.7 and later models."""
    if facts(conversation.model).sampling:
        return
    for key in _sampling_changed(conversation, least_top_p=0.99):
        yield Finding((key,), f"`{key}` is deprecated for this model.")


@rules.reject(
    "anthropic-temperature-and-top-p", STRONG, "Pass `temperature` or `top_p`, and not both.", needs=("top_p",)
)
def temperature_and_top_p(conversation: Conversation) -> Findings:
    """Both `temperature` and `top_p` are set, on a model that takes only one."""
    if "temperature" in conversation.body and not facts(conversation.model).temperature_with_top_p:
        message = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
        yield Finding(("top_p",), message)


@rules.reject(
    "anthropic-thinking-forced-tool", STRONG, "Use `tool_choice` auto, or turn thinking off.", needs=("thinking",)
)
def thinking_forced_tool(conversation: Conversation) -> Findings:
    """Thinking is `enabled` and `tool_choice` forces a tool."""
    if conversation.tool_choice.forced and thinking_type(conversation) == "enabled":
        yield Finding(("tool_choice",), "Thinking may not be enabled when tool_choice forces tool use.")


@rules.reject("anthropic-cache-control-limit", STRONG, "Remove the old marker when you mark a newer message.")
def cache_control_limit(conversation: Conversation) -> Findings:
    """More than four blocks have `cache_control`."""
    if len(markers := cache_markers(conversation)) > 4:
        message = f"A maximum of 4 blocks with cache_control may be provided. Found {len(markers)}."
        yield Finding(markers[4][0], message)


@rules.reject("anthropic-cache-ttl-order", STRONG, "Put the 1h markers first, or give all markers the same `ttl`.")
def cache_ttl_order(conversation: Conversation) -> Findings:
    """A one-hour cache marker comes after a five-minute one."""
    after_short = False
    for at, marker in cache_markers(conversation):
        if marker.get("ttl") != "1h":
            after_short = True
        elif after_short:
            yield at_place(
                (*at, "cache_control", "ttl"),
                "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block. Note that blocks "
                "are processed in the following order: `tools`, `system`, `messages`.",
            )
