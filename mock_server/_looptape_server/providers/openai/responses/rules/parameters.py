"""Rules on everything but the input items themselves."""

from collections.abc import Iterator

from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.openai.findings import (
    invalid,
    missing,
    too_long,
    unknown,
    unsupported_value,
    wrong_type,
)
from _looptape_server.providers.openai.models import facts
from _looptape_server.providers.openai.rules import mentions_json
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_number, as_object, as_text

rules: RuleTable = RuleTable()

KNOWN_KEYS = frozenset(
    "access_programs background background_options client_metadata context_management conversation frequency_penalty "
    "image include input instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls "
    "presence_penalty previous_response_id prompt prompt_cache_key prompt_cache_options prompt_cache_retention "
    "reasoning safety_identifier service_tier storage_routing store stream stream_options temperature text "
    "tool_choice tools top_logprobs top_p truncation user".split()
)
_MOVED_KEYS = {
    "messages": ("input", "Pass the history as `input`."),
    "reasoning_effort": ("reasoning.effort", "Use `reasoning={'effort': ...}`."),
}
_STRAY_KEYS = {
    "max_tokens": "Use `max_output_tokens`.",
    "max_completion_tokens": "Use `max_output_tokens`.",
    "stop": "Remove it.",
    "n": "Remove it.",
    "response_format": "Use `text={'format': ...}`.",
    "system": "Use `instructions`.",
}


def functions(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield the place and definition of each function that is offered."""
    for i, tool in enumerate(as_list(conversation.body.get("tools"))):
        if type(tool) is dict and tool.get("type") == "function":
            yield ("tools", i), tool


def formats(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield the place and definition of the output format, if there is one."""
    if definition := as_object(as_object(conversation.body.get("text")).get("format")):
        yield ("text", "format"), definition


def _has_other_input(conversation: Conversation) -> bool:
    return any(conversation.body.get(key) for key in ("previous_response_id", "conversation", "prompt"))


@rules.reject("responses-required-parameter", THIN, "Pass `model`, and `input` as a string or a list.")
def required_parameter(conversation: Conversation) -> Findings:
    """`model` or `input` is absent, and nothing stands in for it."""
    if not conversation.model and not conversation.body.get("prompt"):
        yield missing(("model",))
    given = conversation.body.get("input")
    if given is None and "messages" not in conversation.body and not _has_other_input(conversation):
        yield missing(("input",))
    elif given is not None and not isinstance(given, str | list):
        yield wrong_type(("input",), "one of a string or array of input items", given)


@rules.reject("responses-unknown-parameter", THIN, "Remove the parameter.")
def unknown_parameter(conversation: Conversation) -> Findings:
    """A parameter of another API, such as `messages` or `max_tokens`. Other unknown keys warn."""
    for key in sorted(conversation.body.keys() - KNOWN_KEYS):
        if key in _MOVED_KEYS:
            place, hint = _MOVED_KEYS[key]
            message = f"Unsupported parameter: '{key}'. In the Responses API, this parameter has moved to '{place}'."
            yield Finding((key,), message, None, "unsupported_parameter", hint)
        hint = f"`{key}` is no parameter of this API. {_STRAY_KEYS.get(key, 'Check its spelling.')}"
        yield unknown((key,), hint, doubtful=key not in _STRAY_KEYS)
    if "include_usage" in as_object(conversation.body.get("stream_options")):
        yield unknown(("stream_options", "include_usage"), "Remove it: `response.completed` always has the usage.")


@rules.reject(
    "responses-number-range", STRONG, "Raise the value to its minimum.", needs=("max_output_tokens", "temperature")
)
def number_range(conversation: Conversation) -> Findings:
    """`max_output_tokens` is under 16, or `temperature` under 0."""
    for key, kind, least in (("max_output_tokens", "integer", 16), ("temperature", "decimal", 0)):
        if (value := as_number(conversation.body.get(key))) is not None and value < least:
            why = f"{kind} below minimum value. Expected a value >= {least}, but got {value} instead."
            yield invalid((key,), why, f"{kind}_below_min_value")


@rules.reject(
    "responses-tool-shape",
    STRONG,
    "Define a tool as `{'type': 'function', 'name': ..., 'parameters': ...}`.",
    needs=("tools",),
)
def tool_shape(conversation: Conversation) -> Findings:
    """A tool has the shape of another API."""
    for i, tool in enumerate(map(as_object, as_list(conversation.body["tools"]))):
        if "type" not in tool:
            yield missing(("tools", i, "type"))
        elif tool["type"] == "function" and "name" not in tool:
            yield missing(("tools", i, "name"))


@rules.warn("responses-tool-choice-unknown-name", DISPUTED, "Name a tool that is in `tools`.", needs=("tool_choice",))
def choice_unknown_name(conversation: Conversation) -> Findings:
    """`tool_choice` names a function that is not offered."""
    name = as_text(as_object(conversation.body["tool_choice"]).get("name"))
    if conversation.tool_choice.forced and name and name not in conversation.tools and not conversation.more_tools:
        yield Finding(("tool_choice",), f"Tool choice '{name}' not found in 'tools' parameter.", "tool_choice")


@rules.reject("responses-previous-and-conversation", STRONG, "Pass one of the two.", needs=("conversation",))
def previous_and_conversation(conversation: Conversation) -> Findings:
    """Both `previous_response_id` and `conversation` are set."""
    if conversation.body["conversation"] and conversation.body.get("previous_response_id"):
        message = (
            "Mutually exclusive parameters: ''. Ensure you are only providing one of: 'pre..._id' or 'conversation'."
        )
        yield Finding(("conversation",), message, None, "mutually_exclusive_parameters")


@rules.reject("responses-input-empty", THIN, "Send at least one input item.")
def input_empty(conversation: Conversation) -> Findings:
    """`input` is empty, and nothing stands in for it."""
    if not conversation.items and not _has_other_input(conversation):
        message = """One of "input" or "previous_response_id" or 'prompt' or 'conversation' must be provided."""
        yield Finding(("input",), message, None, "missing_required_parameter")


@rules.reject(
    "responses-json-object-needs-word", THIN, "Ask for JSON in `input`; `instructions` do not count.", needs=("text",)
)
def json_needs_word(conversation: Conversation) -> Findings:
    """The format is `json_object`, and no input message has the word JSON."""
    if conversation.partial or _has_other_input(conversation):
        return
    for _, definition in formats(conversation):
        if definition.get("type") == "json_object" and not mentions_json(conversation):
            must = "must contain the word 'json' in some form to use 'text.format' of type 'json_object'"
            yield Finding(("input",), f"Response input messages {must}.", "input")


# github.com/anomalyco/opencode/issues/1984
@rules.reject("responses-verbosity-unsupported", THIN, "Leave `verbosity` out for this model.", needs=("text",))
def verbosity_unsupported(conversation: Conversation) -> Findings:
    """`text.verbosity` is not `medium`, on a model that has only that."""
    verbosity = as_object(conversation.body["text"]).get("verbosity")
    if verbosity in ("low", "high") and not facts(conversation.model).verbosity:
        why = f"'{verbosity}' is not supported with the '{conversation.model}' model"
        yield unsupported_value(("text", "verbosity"), why, ("medium",))


@rules.reject(
    "responses-cache-key-length", STRONG, "Hash the key, to 64 characters or fewer.", needs=("prompt_cache_key",)
)
def cache_key_length(conversation: Conversation) -> Findings:
    """`prompt_cache_key` has more than 64 characters."""
    if len(key := as_text(conversation.body["prompt_cache_key"])) > 64:
        yield too_long(("prompt_cache_key",), key, 64)
