"""DeepSeek, whose models think by default, and want that reasoning back."""

from msgspec.structs import replace

from _looptape_server.checks.rules import STRONG, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    WELL_FORMED,
    content_parts,
    format_type,
    messages,
    reworded,
    steps_since_user,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext, Variables
from _looptape_server.providers.openai import errors
from _looptape_server.providers.openai.chat.rules.parameters import functions
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_count, as_list, as_object, as_text, show_path

_INVALID = "invalid_request_error"
_ROLES = ("system", "user", "assistant", "tool", "latest_reminder")
_THINKING_MODELS = ("deepseek-v4", "deepseek-flash", "deepseek-reasoner")
_TEXT_MODELS = ("deepseek-chat", "deepseek-reasoner", "deepseek-v4-pro", "deepseek-v4-flash")
_MAX_TOKENS = 393_216

rules = RuleTable()


def _thinks(conversation: Conversation) -> bool:
    switch = as_object(conversation.body.get("thinking")).get("type")
    if switch in ("enabled", "disabled"):
        return bool(switch == "enabled")
    return conversation.model.startswith(_THINKING_MODELS) and conversation.body.get("reasoning_effort") != "none"


def _unreadable(at: JsonPath, why: str) -> str:
    return f"Failed to deserialize the JSON body into the target type: {show_path(at)}: {why}"


# The message is quoted in many public logs.
@rules.reject("deepseek-unknown-role", STRONG, "Use system, user, assistant or tool. `developer` is OpenAI's own.")
def unknown_role(conversation: Conversation) -> Findings:
    """A message has the role `developer`, or another that is unknown."""
    for index, role, _ in messages(conversation):
        if role not in _ROLES:
            at, expected = ("messages", index, "role"), ", ".join(f"`{one}`" for one in _ROLES)
            yield Finding(at, _unreadable(at, f"unknown variant `{clip(role)}`, expected one of {expected}"))


# github.com/browser-use/browser-use/issues/159, github.com/chatboxai/chatbox/issues/1740, and many public logs
@rules.reject("deepseek-text-only", STRONG, "Send text alone. This model reads no images or files.")
def text_only(conversation: Conversation) -> Findings:
    """A message holds a part that is no text, for a model that is known to read only text."""
    if conversation.model in _TEXT_MODELS:
        for at, part in content_parts(conversation):
            if (kind := as_text(part.get("type"))) != "text":
                yield Finding(at, _unreadable(at[:2], f"unknown variant `{clip(kind)}`, expected `text`"))


# github.com/danny-avila/LibreChat/issues/12804 and github.com/BerriAI/litellm/issues/30722
@rules.reject("deepseek-tool-type", STRONG, "Offer only `{'type': 'function', 'function': ...}`.", needs=("tools",))
def tool_type(conversation: Conversation) -> Findings:
    """A tool is no function, or has the shape of another API."""
    for index, tool in enumerate(map(as_object, as_list(conversation.body["tools"]))):
        at = ("tools", index)
        if (kind := as_text(tool.get("type"))) not in ("", "function"):
            yield Finding(at, _unreadable((*at, "type"), f"unknown variant `{clip(kind)}`, expected `function`"))
        elif "function" not in tool:
            yield Finding(at, _unreadable(at, "missing field `function`"))


# The messages of the next four rules are quoted in public logs.
@rules.reject("deepseek-duplicate-tool", STRONG, "Offer each tool once.", needs=("tools",))
def duplicate_tool(conversation: Conversation) -> Findings:
    """Two tools have the same name."""
    seen = set()
    for at, function in functions(conversation):
        if (name := as_text(function.get("name"))) in seen:
            yield Finding(at, "Tool names must be unique.")
        seen.add(name)


@rules.reject("deepseek-max-tokens", STRONG, "Ask for fewer tokens.", needs=("max_tokens",))
def max_tokens(conversation: Conversation) -> Findings:
    """`max_tokens` is above what any of its models writes."""
    if as_count(conversation.body["max_tokens"]) > _MAX_TOKENS:
        yield Finding(("max_tokens",), f"Invalid max_tokens value, the valid range of max_tokens is [1, {_MAX_TOKENS}]")


@rules.reject(
    "deepseek-json-schema", STRONG, "Use `json_object`, and give the schema in the prompt.", needs=("response_format",)
)
def json_schema(conversation: Conversation) -> Findings:
    """The format is `json_schema`."""
    if format_type(conversation) == "json_schema":
        yield Finding(("response_format",), "This response_format type is unavailable now")


@rules.reject("deepseek-empty-assistant", STRONG, "Leave an empty reply out of the history.")
def empty_assistant(conversation: Conversation) -> Findings:
    """An assistant message has neither content, not even an empty text, nor tool calls."""
    for index, role, message in messages(conversation):
        if role == "assistant" and message.get("content") is None and not message.get("tool_calls"):
            yield Finding(("messages", index), "Invalid assistant message: content or tool_calls must be set")


# github.com/deepseek-ai/DeepSeek-V3/issues/1376 and github.com/BerriAI/litellm/pull/37470
@rules.reject(
    "deepseek-forced-tool-while-thinking",
    STRONG,
    "Let the model choose, or pass `extra_body={'thinking': {'type': 'disabled'}}`.",
    needs=("tool_choice",),
)
def forced_tool(conversation: Conversation) -> Findings:
    """`tool_choice` forces a call while the model thinks."""
    if conversation.tool_choice.forced and _thinks(conversation):
        yield Finding(("tool_choice",), "Thinking mode does not support this tool_choice")


_NO_JSON = "Prompt must contain the word 'json' in some form to use 'response_format' of type 'json_object'."
# github.com/FoundationAgents/OpenManus/issues/227
_NO_CALL = "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"
# github.com/TurixAI/TuriX-CUA/issues/15 and github.com/openai/codex/issues/22129
_NO_RESULT = (
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. "
    "(insufficient tool messages following tool_calls message)"
)
rules.add(reworded("deepseek", "chat-json-object-needs-word", _NO_JSON))
rules.add(reworded("deepseek", "chat-tool-calls-unanswered", _NO_RESULT))
rules.add(reworded("deepseek", "chat-tool-message-without-call", _NO_CALL))
rules.add(reworded("deepseek", "chat-tool-call-id-unknown", _NO_CALL))


# Its guide to thinking mode, as github.com/langchain-ai/docs/issues/3765 quotes it; github.com/vercel/ai/pull/14740,
# github.com/MoonshotAI/kimi-cli/issues/2141 and github.com/earendil-works/pi/issues/3636
@rules.reject(
    "deepseek-reasoning-missing",
    STRONG,
    "Append the reply's message whole, with its `reasoning_content`. In a stream, join that from the deltas too.",
    needs=TOOL_TURNS,
)
def reasoning_missing(conversation: Conversation) -> Findings:
    """While the model thinks, a message with tool calls lacks its `reasoning_content`. For other replies, it warns."""
    if not _thinks(conversation):
        return
    current = {turn.start for turn in steps_since_user(conversation)}
    first_call = conversation.calls[0].at[1] if conversation.calls else len(conversation.items)
    for index, role, message in messages(conversation):
        if role != "assistant" or message.get("reasoning_content") is not None or index < int(first_call):
            continue
        if index in current or conversation.tools:
            why = "The `reasoning_content` in the thinking mode must be passed back to the API."
            yield Finding(("messages", index), why, doubtful=not message.get("tool_calls"))


def _finish_message(message: JsonObject, thought: str | None, context: RenderContext) -> None:
    """A model that thinks always shows it, so a loop must pass it back even where the script has none."""
    if thought is None and _thinks(context.conversation):
        message["reasoning_content"] = "Let me work this out."


def _finish_response(response: JsonObject) -> None:
    usage = response["usage"]
    hits = usage["prompt_tokens_details"]["cached_tokens"]
    usage.update(prompt_cache_hit_tokens=hits, prompt_cache_miss_tokens=usage["prompt_tokens"] - hits)


def _too_long(tokens: int, window: int) -> ApiError:
    message = (
        f"This model's maximum context length is {window} tokens. However, you requested {tokens} tokens. "
        "Please reduce the length of the messages or completion."
    )
    return ApiError(400, message)


TABLE = Table(
    name="deepseek",
    title="DeepSeek",
    origin="https://api.deepseek.com",
    hosts=("api.deepseek.com",),
    roots=("/v1", "/beta", "/anthropic/v1"),
    # langchain-deepseek and LiteLLM
    variables=Variables(key="DEEPSEEK_API_KEY", urls={"DEEPSEEK_API_BASE": "/deepseek"}),
    shares=(
        *(id for id in WELL_FORMED if id != "chat-tool-shape"),
        # github.com/refly-ai/refly/issues/1794 and github.com/marimo-team/marimo/issues/6108, in OpenAI's own words
        *("chat-tool-name-pattern", "chat-tools-empty"),
        *("chat-model-missing", "chat-tool-call-shape", "chat-arguments-not-string", "chat-tool-call-id-missing"),
    ),
    rules=rules,
    reasoning_key="reasoning_content",
    thinks=_thinks,
    response_id=lambda ids: "-".join(ids.hex("", length) for length in (8, 4, 4, 4, 12)),
    call_id=lambda ids, position: ids.letters(f"call_{position:02}_", 24),
    no_text="",
    finish_message=_finish_message,
    finish_response=_finish_response,
    streams_usage="with-finish",
    error_body=lambda error: errors.body(replace(error, code=error.code or _INVALID)),
    errors={402: ApiError(402, "Insufficient Balance", "unknown_error")},
    too_long=_too_long,
    least_window=1_000_000,  # genai-prices lists 64,000 for the older names, which now lead to the newest models.
    caches_prefixes=True,
)
