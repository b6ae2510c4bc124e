"""Gemini's endpoint for OpenAI's SDK. It turns a request into one of Gemini's own, and so has many of those rules."""

from typing import Any

from _looptape_server.checks.rules import STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    WHOLE_CALLS_ONLY,
    format_type,
    has_signature,
    lost_results,
    missing_signature,
    signs_its_calls,
    steps_since_user,
    stray_results,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext
from _looptape_server.providers.openai.chat.rules.parameters import KNOWN_KEYS, functions
from _looptape_server.wire.json_values import JsonObject, as_text

_REFUSED = frozenset(("frequency_penalty", "prompt_cache_key", "store"))
_ONCE_REFUSED = frozenset(("seed",))
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}

rules = RuleTable()


# github.com/tinyhumansai/openhuman/issues/3525, github.com/Gitlawb/openclaude/issues/585,
# github.com/MinLL/SkyrimNet-GamePlugin/issues/77 and github.com/Vali-98/ChatterUI/issues/227
@rules.reject("gemini-chat-unknown-parameter", STRONG, "Remove it. Gemini's own settings go in `extra_body.google`.")
def unknown_parameter(conversation: Conversation) -> Findings:
    """A parameter is `store`, `frequency_penalty`, `prompt_cache_key` or none of OpenAI's. `seed` or a null warns."""
    for key, value in conversation.body.items():
        if key in _REFUSED or key in _ONCE_REFUSED or (key not in KNOWN_KEYS and key != "extra_body"):
            why = f'Invalid JSON payload received. Unknown name "{clip(key)}": Cannot find field.'
            yield Finding((key,), why, doubtful=value is None or key in _ONCE_REFUSED)


# The message is quoted in many public logs.
@rules.reject("gemini-chat-null-stop", STRONG, "Leave `stop` out, and do not pass None.", needs=("stop",))
def null_stop(conversation: Conversation) -> Findings:
    """`stop` is null."""
    if conversation.body["stop"] is None:
        yield Finding(("stop",), "Value is not a string: null")


# The next three rules are those of Gemini's own API.
@rules.reject(
    "gemini-chat-call-turn-position",
    STRONG,
    "Start the history with the user's question. If you trim it, cut before a question.",
    needs=TOOL_TURNS,
)
def call_turn_position(conversation: Conversation) -> Findings:
    """Apart from system messages, the history starts with a tool call."""
    first = next((turn for turn in conversation.turns if turn.role != "system"), None)
    if first and first.calls:
        place = "immediately after a user turn or after a function response turn"
        yield Finding(first.calls[0].at, f"Please ensure that function call turn comes {place}.")


@rules.reject("gemini-chat-duplicate-tool", STRONG, "Offer each tool once.", needs=("tools",))
def duplicate_tool(conversation: Conversation) -> Findings:
    """Two tools have the same name."""
    seen = set()
    for at, function in functions(conversation):
        if (name := as_text(function.get("name"))) in seen:
            yield Finding(at, f"Duplicate function declaration found: {clip(name)}")
        seen.add(name)


@rules.reject(
    "gemini-chat-json-with-tools", STRONG, "Ask for the JSON in a call that has no tools.", needs=("response_format",)
)
def json_with_tools(conversation: Conversation) -> Findings:
    """A request for Gemini 2 has both tools and a JSON format."""
    if conversation.tools and "gemini-2" in conversation.model and format_type(conversation).startswith("json"):
        why = "Function calling with a response mime type: 'application/json' is unsupported"
        yield Finding(("response_format",), why, doubtful=conversation.tool_choice.forbidden)


# The message is quoted in many public logs.
@rules.reject(
    "gemini-chat-result-without-call",
    STRONG,
    "Append the reply before its results, and give each result the id of its call.",
    needs=TOOL_TURNS,
)
def result_without_call(conversation: Conversation) -> Findings:
    """A tool message has no `name`, and no call has its id, so the function that it answers is not known."""
    if not conversation.unpaired:
        return
    called = {call.id for call in conversation.calls}
    for result in conversation.unchecked.results:
        if result.id not in called and not result.raw.get("name"):
            place = f"GenerateContentRequest.contents[{result.at[1]}].parts[0].function_response.name"
            yield Finding(result.at, f"* {place}: Name cannot be empty.\n")


# github.com/securo-finance/securo/issues/884, github.com/0xsline/OpenChatCut/issues/6 and
# github.com/Gitlawb/openclaude/issues/585
@rules.reject(
    "gemini-chat-signature-missing",
    STRONG,
    "Replay each tool call whole, with its `extra_content`. In a stream, keep that from the call's delta.",
    needs=TOOL_TURNS,
)
def signature_missing(conversation: Conversation) -> Findings:
    """For Gemini 3, the first call of a message since the user last spoke lacks its thought signature."""
    if signs_its_calls(conversation.model):
        for step in steps_since_user(conversation):
            if not has_signature(step.calls[0]):
                yield Finding(step.calls[0].at, missing_signature(step))


rules.add(stray_results("gemini-chat"))
rules.add(lost_results("gemini-chat"))


def _finish_message(message: JsonObject, thought: str | None, context: RenderContext) -> None:
    if message.get("tool_calls") and signs_its_calls(context.conversation.model):
        message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": context.ids.letters("", 64)}}


def _error_body(error: ApiError) -> list[Any]:
    return [
        {"error": {"code": error.status, "message": error.message, "status": _STATUSES.get(error.status, "UNKNOWN")}}
    ]


def _too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


TABLE = Table(
    name="gemini",
    title="Gemini",
    hosts=("generativelanguage.googleapis.com",),
    roots=("/v1beta/openai",),
    owner="google",
    shares=("chat-model-missing", "chat-messages-missing", "chat-messages-empty", "chat-tool-shape"),
    rules=rules,
    responses="none",
    response_id=lambda ids: ids.letters("", 23),
    call_id=lambda ids, position: ids.letters("", 8).lower(),
    finish_message=_finish_message,
    streams_calls="whole-calls",
    error_body=_error_body,
    too_long=_too_long,
    seller="google",
    caches_prefixes=True,
    # github.com/googleapis/python-genai/issues/2868, github.com/openai/openai-python/issues/2806 and
    # github.com/noho/dayu-agent/issues/82
    quirks=("calls-without-tool-stop", "same-index", "calls-in-one-chunk"),
    never=WHOLE_CALLS_ONLY,
)
