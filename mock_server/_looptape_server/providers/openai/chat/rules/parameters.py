"""Rules on everything but the messages themselves."""

from collections.abc import Iterator

from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.openai.findings import (
    empty_array,
    missing,
    not_among,
    too_long,
    too_many,
    unknown,
    wrong_type,
)
from _looptape_server.providers.openai.rules import mentions_json
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text

rules: RuleTable = RuleTable()

KNOWN_KEYS = frozenset(
    "audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens max_tokens messages "
    "metadata modalities model moderation n parallel_tool_calls prediction presence_penalty prompt_cache_key "
    "prompt_cache_options prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier "
    "stop store stream stream_options temperature tool_choice tools top_logprobs top_p user verbosity "
    "web_search_options".split()
)
_TOOL_CHOICES = ("none", "auto", "required")
_STRAY_KEYS = {
    "system": "Send a message with the role `system`.",
    "input": "Use `messages`.",
    "stop_sequences": "Use `stop`.",
    "top_k": "Remove it.",
    "reasoning": "Use `reasoning_effort`.",
    "text": "Use `response_format`.",
}


def functions(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield the place and definition of each function that is offered."""
    for i, tool in enumerate(as_list(conversation.body.get("tools"))):
        if type(tool) is dict and type(function := tool.get("function")) is dict:
            yield ("tools", i, "function"), function


def formats(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject]]:
    """Yield the place and definition of the JSON Schema output format, if there is one."""
    if definition := as_object(as_object(conversation.body.get("response_format")).get("json_schema")):
        yield ("response_format", "json_schema"), definition


@rules.reject("chat-model-missing", THIN, "Pass `model`.")
def model_missing(conversation: Conversation) -> Findings:
    """`model` is absent or empty."""
    if not conversation.model:
        yield Finding(("model",), "you must provide a model parameter")


@rules.reject("chat-messages-missing", THIN, "Pass `messages`, as a list.")
def messages_missing(conversation: Conversation) -> Findings:
    """`messages` is absent, or no list."""
    if "messages" not in conversation.body:
        yield missing(("messages",))
    elif type(conversation.body["messages"]) is not list:
        yield wrong_type(("messages",), "an array of objects", conversation.body["messages"])


@rules.reject("chat-messages-empty", STRONG, "Send at least one message.")
def messages_empty(conversation: Conversation) -> Findings:
    """`messages` is empty."""
    if not conversation.items:
        yield empty_array(("messages",))


@rules.reject("chat-unknown-parameter", STRONG, "Remove the parameter.")
def unknown_parameter(conversation: Conversation) -> Findings:
    """A parameter of another API, such as `system` or `input`. Other unknown keys warn."""
    for key in sorted(conversation.body.keys() - KNOWN_KEYS):
        hint = f"`{key}` is no parameter of this API. {_STRAY_KEYS.get(key, 'Check its spelling.')}"
        yield unknown((key,), hint, doubtful=key not in _STRAY_KEYS)


@rules.reject(
    "chat-tool-shape",
    STRONG,
    "Define a tool as `{'type': 'function', 'function': {'name': ..., 'parameters': ...}}`.",
    needs=("tools",),
)
def tool_shape(conversation: Conversation) -> Findings:
    """A tool has the shape of another API."""
    for i, tool in enumerate(map(as_object, as_list(conversation.body["tools"]))):
        if "type" not in tool:
            yield missing(("tools", i, "type"))
        elif tool["type"] != "function":
            continue
        elif "function" not in tool:
            yield missing(("tools", i, "function"))
        elif "name" not in as_object(tool["function"]):
            yield missing(("tools", i, "function", "name"))


@rules.reject("chat-too-many-tools", STRONG, "Offer at most 128 tools in a call.", needs=("tools",))
def too_many_tools(conversation: Conversation) -> Findings:
    """There are more than 128 tools."""
    if (number := len(as_list(conversation.body["tools"]))) > 128:
        yield too_many(("tools",), number, 128)


@rules.warn("chat-tools-empty", DISPUTED, "Leave `tools` out when there are none.", needs=("tools",))
def tools_empty(conversation: Conversation) -> Findings:
    """`tools` is an empty list."""
    if conversation.body["tools"] == []:
        yield empty_array(("tools",))


@rules.reject(
    "chat-tool-choice-value", THIN, "Pass none, auto, required, or a function by its name.", needs=("tool_choice",)
)
def choice_value(conversation: Conversation) -> Findings:
    """`tool_choice` has the value or shape of another API."""
    choice = conversation.body["tool_choice"]
    if isinstance(choice, str) and choice not in _TOOL_CHOICES:
        yield not_among(("tool_choice",), choice, _TOOL_CHOICES)
    if isinstance(choice, dict) and "function" not in choice and choice.get("type") not in ("allowed_tools", "custom"):
        yield missing(("tool_choice", "function"), "Pass `{'type': 'function', 'function': {'name': ...}}`.")


@rules.reject(
    "chat-tool-choice-without-tools",
    STRONG,
    "Leave it out of a call that has no tools.",
    needs=("tool_choice", "parallel_tool_calls"),
)
def choice_without_tools(conversation: Conversation) -> Findings:
    """`tool_choice` is set without `tools`. For `parallel_tool_calls`, this only warns."""
    for key in ("tool_choice", "parallel_tool_calls"):
        if conversation.body.get(key) is not None and conversation.body.get("tools") is None:
            message = f"Invalid value for '{key}': '{key}' is only allowed when 'tools' are specified."
            yield Finding((key,), message, key, doubtful=key != "tool_choice")


# github.com/HaroldPetersInskipp/node-red-contrib-chatgpt/issues/18
@rules.reject("chat-function-call-without-functions", THIN, "Leave `function_call` out.", needs=("function_call",))
def function_call_without_functions(conversation: Conversation) -> Findings:
    """The older `function_call` is set in a request that offers nothing to call."""
    body = conversation.body
    if body["function_call"] is not None and body.get("functions") is None and body.get("tools") is None:
        message = "Invalid value for 'function_call': 'function_call' is only allowed when 'functions' are specified."
        yield Finding(("function_call",), message, "function_call")


@rules.reject(
    "chat-stream-options-without-stream", THIN, "Pass `stream_options` only to a stream.", needs=("stream_options",)
)
def stream_options(conversation: Conversation) -> Findings:
    """`stream_options` is set without `stream`."""
    if conversation.body["stream_options"] is not None and not conversation.stream:
        message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
        yield Finding(("stream_options",), message, "stream_options")


@rules.reject("chat-json-object-needs-word", STRONG, "Ask for JSON in a message.", needs=("response_format",))
def json_needs_word(conversation: Conversation) -> Findings:
    """The format is `json_object`, and no message has the word JSON."""
    if as_object(conversation.body["response_format"]).get("type") == "json_object" and not mentions_json(conversation):
        message = (
            "'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'."
        )
        yield Finding(("messages",), message, "messages")


@rules.reject("chat-too-many-stops", STRONG, "Pass at most four stop sequences.", needs=("stop",))
def too_many_stops(conversation: Conversation) -> Findings:
    """There are more than four stop sequences."""
    if (number := len(as_list(conversation.body["stop"]))) > 4:
        yield too_many(("stop",), number, 4)


@rules.warn("chat-cache-key-length", THIN, "Hash the key, to 64 characters or fewer.", needs=("prompt_cache_key",))
def cache_key_length(conversation: Conversation) -> Findings:
    """`prompt_cache_key` has more than 64 characters."""
    if len(key := as_text(conversation.body["prompt_cache_key"])) > 64:
        yield too_long(("prompt_cache_key",), key, 64)
