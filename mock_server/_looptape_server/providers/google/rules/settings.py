"""Rules on a request's `generationConfig`, and on the cached content that it names."""

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.wording import clip
from _looptape_server.providers.google.cached_content import HELD_SETTINGS, NOT_FOUND, cached_content
from _looptape_server.providers.google.models import model_of, on_vertex
from _looptape_server.providers.google.request import generation_config
from _looptape_server.providers.google.rules.wording import UNABLE, bad_field
from _looptape_server.wire.json_values import as_count, as_list, as_object, as_text

rules: RuleTable = RuleTable()

_CONFIG = ("generationConfig",)
_CACHED = ("cachedContent",)
_MIME_TYPES = ("text/plain", "application/json", "application/xml", "application/yaml", "text/x.enum")
_MAX_STOP_SEQUENCES = 5
_HARMS = ("HATE_SPEECH", "SEXUALLY_EXPLICIT", "DANGEROUS_CONTENT", "HARASSMENT", "CIVIC_INTEGRITY")


def _out_of_range(key: str, value: float, supported: str) -> Finding:
    why = f"it has a {key} value of {value} but the supported range is from {supported}"
    return Finding((*_CONFIG, key), f"{UNABLE} {why}. Update the value and try again.")


# Each message is quoted in several public logs.
@rules.reject("gemini-setting-range", STRONG, "Keep the value within the limit that the message gives.", needs=_CONFIG)
def setting_range(conversation: Conversation) -> Findings:
    """A setting is out of range: the temperature, Vertex AI's output limit, or the Developer API's stop sequences."""
    temperature = generation_config(conversation.body).get("temperature")
    is_vertex = on_vertex(conversation)
    if isinstance(temperature, int | float) and not 0 <= temperature <= 2:
        if is_vertex:
            yield _out_of_range("temperature", temperature, "0 (inclusive) to 2 (inclusive)")
        else:
            message = bad_field("generation_config.temperature", "temperature must be in the range [0.0, 2.0].")
            yield Finding((*_CONFIG, "temperature"), message)
    most = model_of(conversation).max_output
    if is_vertex and most and conversation.max_output_tokens > most:
        supported = f"1 (inclusive) to {most + 1} (exclusive)"
        yield _out_of_range("maxOutputTokens", conversation.max_output_tokens, supported)
    if not is_vertex and len(conversation.stop_sequences) > _MAX_STOP_SEQUENCES:
        why = f"the number of stop_sequences must not exceed {_MAX_STOP_SEQUENCES}"
        yield Finding((*_CONFIG, "stopSequences"), bad_field("generation_config.stop_sequences", why))


# Penalties: pydantic-ai 2.82's live probes, in `profiles/google.py`. Candidates: several public logs.
@rules.reject("gemini-setting-not-enabled", STRONG, "Leave this setting out for this model.", needs=_CONFIG)
def setting_not_enabled(conversation: Conversation) -> Findings:
    """A penalty, or more than one candidate, is asked of a model that has no such setting."""
    config, model = generation_config(conversation.body), model_of(conversation)
    for key in ("presencePenalty", "frequencyPenalty"):
        if config.get(key) and not model.takes_penalties:
            yield Finding((*_CONFIG, key), "Penalty is not enabled for this model")
    if as_count(config.get("candidateCount")) > 1 and not model.several_candidates:
        yield Finding((*_CONFIG, "candidateCount"), "Multiple candidates is not enabled for this model")


# github.com/Visionatrix/ComfyUI-Gemini/issues/8, and google-genai's type for these categories
@rules.reject("gemini-safety-category", THIN, "Leave this category out.", needs=("safetySettings",))
def safety_category(conversation: Conversation) -> Findings:
    """A safety setting on the Developer API has no category, or one for images, which only Vertex AI has."""
    if on_vertex(conversation):
        return
    for i, setting in enumerate(as_list(conversation.body["safetySettings"])):
        category = as_text(as_object(setting).get("category"))
        if category.startswith(("HARM_CATEGORY_UNSPECIFIED", "HARM_CATEGORY_IMAGE_")):
            known = ", ".join(f"HarmCategory.HARM_CATEGORY_{name}" for name in _HARMS)
            message = bad_field(f"safety_settings[{i}]", f"element predicate failed: $.category in ({known})")
            yield Finding(("safetySettings", i), message)


# Both messages are quoted in several public logs, and google-genai's `response_schema` asks for the type.
@rules.reject("gemini-response-mime-type", STRONG, "Set `response_mime_type='application/json'`.", needs=_CONFIG)
def response_mime_type(conversation: Conversation) -> Findings:
    """A `response_schema` comes with plain text, or the Developer API is asked for a type that is not text."""
    config, at = generation_config(conversation.body), (*_CONFIG, "responseMimeType")
    kind = as_text(config.get("responseMimeType")) or "text/plain"
    if kind == "text/plain" and config.get("responseSchema"):
        yield Finding(at, "Response_schema with a response mime type 'text/plain' is unsupported")
    elif kind.startswith(("image/", "audio/", "video/")) and not on_vertex(conversation):
        *others, last = (f"`{one}`" for one in _MIME_TYPES)
        why = f"allowed mimetypes are {', '.join(others)} and {last}."
        hint = "Leave `response_mime_type` out. Images and audio are asked for with `response_modalities`."
        yield Finding(at, bad_field("generation_config.response_mime_type", why), hint=hint)


# github.com/langchain-ai/langchain-google/issues/978, github.com/BerriAI/litellm/issues/17304 and
# github.com/567-labs/instructor/pull/2591
@rules.reject(
    "gemini-cached-content-settings",
    STRONG,
    "Give the system instruction, the tools and `tool_config` to `caches.create`, and leave them out of the call.",
    needs=_CACHED,
)
def cached_content_settings(conversation: Conversation) -> Findings:
    """A request names cached content, and has a system instruction, tools or a `tool_config` of its own."""
    message = (
        "CachedContent can not be used with GenerateContent request setting system_instruction, tools or tool_config."
        "\n\nProposed fix: move those values to CachedContent from GenerateContent request."
    )
    if on_vertex(conversation):
        message = (
            "Tool config, tools and system instruction should not be set in the request when using cached content."
        )
    for key in HELD_SETTINGS:
        if conversation.body["cachedContent"] and conversation.body.get(key):
            yield Finding((key,), message)


# The message is quoted in several public logs.
@rules.reject("gemini-cached-content-model", STRONG, "Create a cache for each model.", needs=_CACHED)
def cached_content_model(conversation: Conversation) -> Findings:
    """Cached content that this server made is used with another model. An alias may stand for the same one."""
    held = cached_content(conversation.body, conversation.context.memory)
    if not held or not held.model:
        return
    shorter, longer = sorted((held.model, conversation.model), key=len)
    is_alias = longer.removeprefix(shorter).lstrip("-").isdecimal() or "-latest" in shorter + longer
    if shorter != longer and not is_alias:
        yield Finding(
            _CACHED,
            f"Model used by GenerateContent request (models/{clip(conversation.model)}) and CachedContent "
            f"(models/{clip(held.model)}) has to be the same.",
        )


# Public logs of the Developer API. Vertex AI's words and status are not known.
@rules.reject("gemini-cached-content-deleted", THIN, "Create the cache again.", needs=_CACHED, status=403)
def cached_content_deleted(conversation: Conversation) -> Findings:
    """A request names cached content that was deleted on this server."""
    held = cached_content(conversation.body, conversation.context.memory)
    if held and held.is_deleted:
        yield Finding(_CACHED, NOT_FOUND)
