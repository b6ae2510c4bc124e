"""OpenRouter, which takes almost any request, and passes on the refusals of the model's own provider."""

from base64 import b64encode

from msgspec.structs import replace

from _looptape_server.checks.rules import DISPUTED, STRONG, THIN, Finding, Findings, Rule, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers import claude
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    among,
    has_signature,
    lost_results,
    messages,
    missing_signature,
    signs_its_calls,
    steps_since_user,
    stray_results,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext, Variables
from _looptape_server.providers.openai.chat.api import CHAT
from _looptape_server.redaction.fields import Field, SecretFields
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, dumps, objects

_PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic", "google": "Google"}
"""By the start of a model's name. A finding's `code` names the provider that refused."""
_MOST_CACHE_MARKERS = 4
_STAND_INS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
_SKIPPING_SIGNATURES = (*_STAND_INS, *(b64encode(one.encode()).decode() for one in _STAND_INS))
"""What Google takes in place of a signature."""
_AT_ANTHROPIC = {
    "chat-tool-calls-unanswered": "`tool_use` ids were found without `tool_result` blocks immediately after. Each "
    "`tool_use` block must have a corresponding `tool_result` block in the next message.",
    "chat-tool-message-without-call": "unexpected `tool_use_id` found in `tool_result` blocks. Each `tool_result` "
    "block must have a corresponding `tool_use` block in the previous message.",
}
_AT_ANTHROPIC["chat-tool-call-id-unknown"] = _AT_ANTHROPIC["chat-tool-message-without-call"]
_AT_OPENAI = (
    *_AT_ANTHROPIC,
    *("chat-json-object-needs-word", "chat-tool-name-pattern", "chat-too-many-tools", "chat-schema-root-combinator"),
    *("chat-strict-additional-properties", "chat-strict-required"),
)

rules = RuleTable()


def _provider(conversation: Conversation) -> str | None:
    """Return the provider behind a model. None where any of several may serve it, as for open weights."""
    if "gpt-oss" in conversation.model:
        return None
    return _PROVIDERS.get(conversation.model.removeprefix("~").partition("/")[0])


# github.com/reVrost/go-openrouter/pull/21 and github.com/hotovo/aider-desk/issues/513
def _passed_on(rule: Rule) -> Rule:
    """Return a rule of OpenAI's for its own models, and for Claude if Anthropic has that rule too."""

    def check(conversation: Conversation) -> Findings:
        provider = _provider(conversation)
        if provider == "OpenAI" or (provider == "Anthropic" and rule.id in _AT_ANTHROPIC):
            for finding in rule.check(conversation):
                message = finding.message if provider == "OpenAI" else _AT_ANTHROPIC[rule.id]
                yield replace(finding, message=message, code=provider)

    whose = "OpenAI's or Anthropic's" if rule.id in _AT_ANTHROPIC else "OpenAI's"
    check.__doc__ = f"{rule.check.__doc__} The model is {whose}."
    return replace(rule, id="openrouter" + rule.id.removeprefix("chat"), check=check)


for _rule in among(CHAT.rules, _AT_OPENAI).all:
    rules.add(_passed_on(_rule))


# github.com/hotovo/aider-desk/issues/513
@rules.reject("openrouter-too-many-cache-markers", STRONG, "Take the older `cache_control` markers off.")
def cache_markers(conversation: Conversation) -> Findings:
    """The messages for Claude have more than four parts with `cache_control`."""
    if _provider(conversation) == "Anthropic":
        parts = [part for message in objects(conversation.items) for part in objects(message.get("content"))]
        if (count := sum(bool(part.get("cache_control")) for part in parts)) > _MOST_CACHE_MARKERS:
            why = f"A maximum of 4 blocks with cache_control may be provided. Found {count}."
            yield Finding(("messages",), why, code="Anthropic")


# github.com/BerriAI/litellm/issues/23510 and github.com/musistudio/claude-code-router/issues/593
@rules.reject("openrouter-duplicate-call-id", STRONG, "Replay each call once, with its own id.", needs=TOOL_TURNS)
def duplicate_call_id(conversation: Conversation) -> Findings:
    """Two calls in a message for Claude have the same id."""
    if _provider(conversation) == "Anthropic":
        for turn in conversation.unchecked.turns:
            if len({call.id for call in turn.calls}) < len(turn.calls):
                yield Finding(("messages", turn.start), "`tool_use` ids must be unique", code="Anthropic")


# Anthropic's own rule, since a last assistant message is passed on as a prefill.
@rules.reject("openrouter-prefill-unsupported", THIN, "End the history with a user message, or with tool results.")
def prefill(conversation: Conversation) -> Findings:
    """The history ends with assistant text, for Claude 4.6 and later."""
    if _provider(conversation) != "Anthropic" or not conversation.turns:
        return
    last, model = conversation.turns[-1], conversation.model.partition("/")[2].replace(".", "-")
    if last.role == "assistant" and last.text and not last.calls and claude.facts(model).prefill is False:
        why = "This model does not support assistant message prefill. The conversation must end with a user message."
        yield Finding(("messages", last.start), why, code="Anthropic")


# github.com/LibreChat-AI/agents/issues/37 and github.com/RooCodeInc/Roo-Code/issues/10307 show it for Gemini 3.0.
# Since then, github.com/UKGovernmentBEIS/inspect_ai/pull/3987 has left the details out with no error.
@rules.reject(
    "openrouter-reasoning-details-missing",
    DISPUTED,
    "Append the reply's message whole, with its `reasoning_details`. In a stream, collect those from the deltas.",
    needs=TOOL_TURNS,
)
def details_missing(conversation: Conversation) -> Findings:
    """For Gemini 3.0, a step since the user last spoke lacks its `reasoning_details`. For later models, it warns."""
    if not signs_its_calls(conversation.model):
        return
    for step in steps_since_user(conversation):
        message = conversation.items[step.start]
        if message.get("reasoning_details") or has_signature(step.calls[0]):
            continue
        why = "Gemini models require OpenRouter reasoning details to be preserved in each request. Upstream error: "
        is_litellms = "reasoning_details" in as_object(message.get("provider_specific_fields"))
        yield Finding(
            ("messages", step.start),
            why + missing_signature(step),
            code="Google",
            hint="Copy `reasoning_details` from `provider_specific_fields` to the message." if is_litellms else "",
            doubtful="gemini-3-" not in conversation.model,
        )


# github.com/chatboxai/chatbox/issues/3121
@rules.reject("openrouter-duplicate-reasoning", THIN, "Keep each entry of `reasoning_details` once.")
def duplicate_reasoning(conversation: Conversation) -> Findings:
    """The encrypted reasoning of one of OpenAI's models is in the history twice."""
    seen = set()
    for index, _, message in messages(conversation):
        for detail in _encrypted(message):
            if not (id := as_text(detail.get("id"))).startswith("rs_"):
                continue
            if id in seen:
                advice = "Remove duplicate items from your input and try again."
                why = f"Duplicate item found with id {clip(id, 80)}. {advice}"
                yield Finding(("messages", index, "reasoning_details"), why, code="OpenAI")
            seen.add(id)


# github.com/tailcallhq/forgecode/issues/2305
@rules.reject("openrouter-signature-altered", THIN, "Send `reasoning_details` back unchanged.", needs=TOOL_TURNS)
def signature_altered(conversation: Conversation) -> Findings:
    """A call that this server served for Gemini 3 comes back with another signature."""
    if not signs_its_calls(conversation.model):
        return
    for step in steps_since_user(conversation):
        served = conversation.context.memory.get(step.calls[0].key)
        given = [detail.get("data") for item in served.output for detail in _encrypted(item)] if served else []
        sent = [as_text(detail.get("data")) for detail in _encrypted(conversation.items[step.start])]
        if given and sent and not any(data in given or data in _SKIPPING_SIGNATURES for data in sent):
            why = "Unable to submit request because Thought signature is not valid."
            yield Finding(("messages", step.start, "reasoning_details"), why, code="Google")


def _encrypted(message: JsonObject) -> list[JsonObject]:
    return [one for one in objects(message.get("reasoning_details")) if one.get("type") == "reasoning.encrypted"]


rules.add(stray_results("openrouter"))
rules.add(lost_results("openrouter"))


def _thinks(conversation: Conversation) -> bool:
    asked = as_object(conversation.body.get("reasoning"))
    effort = asked.get("effort") or conversation.body.get("reasoning_effort")
    is_off = effort == "none" or asked.get("enabled") is False or asked.get("exclude") is True
    return bool(asked or effort) and not is_off


def _finish_message(message: JsonObject, thought: str | None, context: RenderContext) -> None:
    request = context.conversation.body
    details: list[JsonObject] = []
    if as_object(request.get("reasoning")).get("exclude") is True:
        message.pop("reasoning", None)
    elif thought:
        details.append({"type": "reasoning.text", "text": thought, "format": "unknown", "index": 0})
    if message.get("tool_calls") and signs_its_calls(context.conversation.model):
        signature = {"data": context.ids.letters("", 64), "id": message["tool_calls"][0]["id"]}
        details.append(
            {"type": "reasoning.encrypted", **signature, "format": "google-gemini-v1", "index": len(details)}
        )
    if details:
        message["reasoning_details"] = details


def _finish_response(response: JsonObject) -> None:
    for choice in response["choices"]:
        choice["native_finish_reason"] = choice["finish_reason"]


# github.com/diegosouzapw/OmniRoute/issues/3044 and github.com/open-webui/computer/issues/293
def _error_body(error: ApiError) -> JsonObject:
    if error.code not in _PROVIDERS.values():
        return {"error": {"message": error.message, "code": error.status}}
    raw = dumps({"error": {"type": "invalid_request_error", "message": error.message}})
    metadata = {"raw": raw, "provider_name": error.code}
    return {"error": {"message": "Provider returned error", "code": error.status, "metadata": metadata}}


def _too_long(tokens: int, window: int) -> ApiError:
    limit = f"This endpoint's maximum context length is {window} tokens."
    return ApiError(
        400, f"{limit} However, you requested about {tokens} tokens. Please reduce the length of either one."
    )


def _shortens_history(request: JsonObject) -> bool:
    plugins = [plugin.get("id") for plugin in objects(request.get("plugins")) if plugin.get("enabled") is not False]
    return "middle-out" in as_list(request.get("transforms")) or "context-compression" in plugins


TABLE = Table(
    name="openrouter",
    title="OpenRouter",
    origin="https://openrouter.ai",
    hosts=("openrouter.ai",),
    roots=("/api/v1",),
    # LiteLLM
    variables=Variables(
        key="OPENROUTER_API_KEY", token="OR_API_KEY", urls={"OPENROUTER_API_BASE": "/openrouter/api/v1"}
    ),
    secret_fields=SecretFields(
        opaque=(Field("data", of_type="reasoning.encrypted"), Field("signature", of_type="reasoning.text"))
    ),
    shares=("chat-content-wrong-type",),  # It takes a `prompt` in place of messages, and `models` in place of a model.
    rules=rules,
    reasoning_key="reasoning",
    thinks=_thinks,
    response_id=lambda ids: ids.letters("gen-", 20),
    finish_message=_finish_message,
    finish_response=_finish_response,
    streams_usage="always",  # github.com/Mintplex-Labs/anything-llm/pull/5113
    error_body=_error_body,
    errors={402: ApiError(402, "Insufficient credits. Add more using https://openrouter.ai/settings/credits")},
    too_long=_too_long,
    shortens_history=_shortens_history,
    # github.com/langgenius/dify/issues/9249, github.com/QwenLM/qwen-code/issues/2402 and
    # github.com/langchain-ai/langchain/issues/38226
    quirks=("error-in-200", "finish-twice"),
)
