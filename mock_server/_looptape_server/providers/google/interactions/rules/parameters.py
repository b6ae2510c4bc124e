"""Rules on everything in a request but its steps."""

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.interactions.errors import NOT_FOUND
from _looptape_server.providers.google.interactions.request import (
    PREVIOUS,
    calling_mode,
    generation_config,
    served_interaction,
)
from _looptape_server.providers.google.interactions.response import UNSTORED
from _looptape_server.providers.google.interactions.rules.findings import (
    invalid,
    missing_type,
    unknown_parameter,
    unsupported_value,
)
from _looptape_server.providers.google.models import model_of, on_vertex
from _looptape_server.providers.google.urls import VERTEX
from _looptape_server.wire.json_values import as_list, as_object, as_text

rules: RuleTable = RuleTable()

_KNOWN = frozenset(
    "agent agent_config background cache_control cached_content continuation_token environment generation_config input "
    "input_mode labels model previous_interaction_id response_format response_mime_type response_modalities "
    "safety_settings service_tier store stream system_instruction tools webhook_config".split()
) | {VERTEX}
_AS_FORMAT = "Ask for JSON with `response_format={'type': 'text', 'mime_type': 'application/json', 'schema': ...}`."
_MISPLACED = {
    **dict.fromkeys(("contents", "messages"), "Send the history as `input`, in steps."),
    **dict.fromkeys(("instructions", "system"), "Send the system prompt as `system_instruction`."),
    **dict.fromkeys(("temperature", "top_p", "tool_choice", "max_output_tokens"), "Put it in `generation_config`."),
    **dict.fromkeys(("tool_config", "toolConfig"), "Set `tool_choice` in `generation_config`."),
    "max_tokens": "Set `max_output_tokens` in `generation_config`.",
    "previous_response_id": "Use `previous_interaction_id`.",
    "response_schema": _AS_FORMAT,
}
_NOT_IN_CONFIG = {
    **dict.fromkeys(("presence_penalty", "frequency_penalty"), "Leave it out: this API has no penalties."),
    **dict.fromkeys(("thinking_config", "thinking_budget"), "Set `thinking_level` and `thinking_summaries`."),
    **dict.fromkeys(("response_schema", "response_json_schema", "response_mime_type"), _AS_FORMAT),
}
_TOOL_TYPES = (
    *("function", "google_search", "google_maps", "url_context", "code_execution", "file_search"),
    *("computer_use", "mcp_server", "retrieval", "tool_search"),
)
_STORE_IT = "Leave `store` on, or send the whole history as `input` and name no earlier interaction."


# google-genai's types
@rules.reject("interactions-field-required", THIN, "Send `input`, with either `model` or `agent`.")
def field_required(conversation: Conversation) -> Findings:
    """A request has no model and no agent, or starts a conversation with no input."""
    body = conversation.body
    if not (body.get("model") or body.get("agent")):
        yield invalid(("model",), "Either 'model' or 'agent' is required.")
    if not (body.get("input") or body.get(PREVIOUS) or body.get("continuation_token")):
        yield invalid(("input",), "Missing input.", doubtful="input" not in body and "agent" in body)


# ai.google.dev/gemini-api/docs/api-errors, and for the penalties google-adk's `models/interactions_utils.py`
@rules.reject("interactions-unknown-parameter", THIN, "Check its spelling, or leave it out.")
def unknown_parameters(conversation: Conversation) -> Findings:
    """A parameter is another API's, or stands in the wrong place. One that looptape does not know only warns."""
    for key, value in conversation.body.items():
        if key not in _KNOWN and value is not None:
            yield unknown_parameter((key,), _MISPLACED.get(key, ""), doubtful=key not in _MISPLACED)
    for key, value in generation_config(conversation.body).items():
        if key in _NOT_IN_CONFIG and value is not None:
            yield unknown_parameter(("generation_config", key), _NOT_IN_CONFIG[key])


# ai.google.dev/gemini-api/docs/api-errors
@rules.reject(
    "interactions-tool-shape",
    THIN,
    "Declare each function as a tool of its own: `{'type': 'function', 'name': ..., 'parameters': ...}`.",
    needs=("tools",),
)
def tool_shape(conversation: Conversation) -> Findings:
    """A tool has the form of generateContent or of Chat Completions. A type that looptape does not know only warns."""
    for index, tool in enumerate(map(as_object, as_list(conversation.body["tools"]))):
        if "type" not in tool:
            yield missing_type(("tools", index))
        elif tool["type"] not in _TOOL_TYPES:
            hint = f"The known types are {', '.join(_TOOL_TYPES)}."
            yield unsupported_value(("tools", index, "type"), tool["type"], hint, doubtful=True)
        for key in ("function", "function_declarations", "input_schema"):
            if key in tool:
                yield unknown_parameter(("tools", index, key))


# google-genai's types
@rules.reject("interactions-tool-choice", THIN, "Use `auto`, `any`, `none` or `validated`.", needs=("tools",))
def tool_choice(conversation: Conversation) -> Findings:
    """`tool_choice` has a mode that the SDK does not list, such as OpenAI's `required`."""
    mode = calling_mode(conversation.body)
    if mode.lower() not in ("", "auto", "any", "none", "validated"):
        yield unsupported_value(("generation_config", "tool_choice"), mode, doubtful=mode != "required")


@rules.reject("interactions-response-format", THIN, _AS_FORMAT, needs=("response_format",))
def response_format(conversation: Conversation) -> Findings:
    """`response_format` has OpenAI's form, or a format has no `type`."""
    given = as_object(conversation.body["response_format"])
    if given.get("type") in ("json_schema", "json_object"):
        yield unsupported_value(("response_format", "type"), given["type"])
    elif "type" not in given and given.keys() & {"mime_type", "schema"}:
        yield missing_type(("response_format",))


# langchain-google-genai's `_interactions_request.py`, and the same models on generateContent
@rules.reject("interactions-thinking-level", THIN, "Use one of the model's levels.", needs=("generation_config",))
def thinking_level(conversation: Conversation) -> Findings:
    """A model from Gemini 3 on does not have this thinking level."""
    given, model = as_text(generation_config(conversation.body).get("thinking_level")), model_of(conversation)
    if given and (model.generation or 0) >= 3 and given.upper() not in model.levels:
        hint = f"This model's levels are {', '.join(model.levels).lower()}."
        yield unsupported_value(("generation_config", "thinking_level"), given, hint)


# ai.google.dev/gemini-api/docs/interactions-overview, and google-adk's `models/interactions_utils.py`
@rules.reject("interactions-background-store", STRONG, "Leave `store` on in the background.", needs=("background",))
def background_store(conversation: Conversation) -> Findings:
    """A background interaction has `store: false`."""
    if conversation.body["background"] is True and not conversation.stored:
        yield invalid(("store",), "store must be true when background is true.")


# The source of several public clients quotes each message.
@rules.reject("interactions-agent", STRONG, "Name an agent in `agent`, and run Deep Research with `background=True`.")
def agent(conversation: Conversation) -> Findings:
    """An agent is named as the model, or Deep Research is not run in the background."""
    body = conversation.body
    if conversation.model.startswith(("deep-research-", "antigravity-")):
        message = f"'{clip(conversation.model)}' refers to an agent, but was provided in the 'model' field."
        yield invalid(("model",), f"{message} Please use the 'agent' field instead.")
    elif as_text(body.get("agent")).startswith("deep-research-") and body.get("background") is not True:
        yield invalid(("background",), "background=true is required for agent interactions.")


# The message is as one client's source quotes it from the Developer API.
@rules.reject("interactions-chain-store", THIN, _STORE_IT, needs=(PREVIOUS,))
def chain_store(conversation: Conversation) -> Findings:
    """A request with `store: false` names an earlier interaction. On Vertex AI it warns."""
    if conversation.body[PREVIOUS] and not conversation.stored:
        message = "store must be true when previous_interaction_id is set."
        yield invalid(("store",), message, doubtful=on_vertex(conversation))


# ai.google.dev/gemini-api/docs/interactions-overview. The id is empty in the streams that vercel/ai has recorded.
@rules.warn("interactions-previous-not-stored", THIN, _STORE_IT, needs=(PREVIOUS,))
def previous_not_stored(conversation: Conversation) -> Findings:
    """A request continues from the empty id that `store: false` gave, and sends no history either. This fails."""
    has_history = conversation.last_turn("assistant") is not None
    if conversation.body[PREVIOUS] == "" and not has_history and conversation.context.memory.get(UNSTORED):
        message = "An interaction with `store: false` has no id, so this request starts a new conversation."
        yield invalid((PREVIOUS,), message, fails=True)


@rules.reject(
    "interactions-previous-not-found",
    THIN,
    "Pass the `id` of an interaction that has not been deleted, or send the whole history as `input`.",
    needs=(PREVIOUS,),
    status=404,
)
def previous_not_found(conversation: Conversation) -> Findings:
    """`previous_interaction_id` names an interaction that was deleted here, or something else that was served."""
    id, memory = as_text(conversation.body[PREVIOUS]), conversation.context.memory
    interaction = served_interaction(memory, id)
    if memory.get(id) and not (interaction and interaction.stored):
        yield Finding((PREVIOUS,), NOT_FOUND, code="not_found")


# ai.google.dev/gemini-api/docs/interactions-overview, and github.com/NousResearch/hermes-agent/issues/67074
@rules.warn(
    "interactions-system-not-resent",
    STRONG,
    "Send `system_instruction` with every request. A chain keeps only the steps.",
    needs=(PREVIOUS,),
)
def system_not_resent(conversation: Conversation) -> Findings:
    """The interaction before had a system instruction, and the one that continues it has none."""
    before = served_interaction(conversation.context.memory, as_text(conversation.body[PREVIOUS]))
    if before and before.request.get("system_instruction") and not conversation.system_text:
        yield invalid(("system_instruction",), "The model no longer sees the system instruction.")
