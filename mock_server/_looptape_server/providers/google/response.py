"""Write a generateContent response or an error, and read a response. Only its first candidate counts."""

import base64
from collections.abc import Iterator

from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import CUT_SHORT, ApiError, Reply, Usage
from _looptape_server.providers.google.cached_content import cached_content
from _looptape_server.providers.google.models import model_of, on_vertex
from _looptape_server.providers.google.request import generation_config, shows_thoughts, thinks
from _looptape_server.providers.interface import RenderContext, Slot
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_TIERS = ("flex", "priority")
_MAX_CANDIDATES = 8

_BLOCKED = frozenset(
    "SAFETY RECITATION LANGUAGE BLOCKLIST PROHIBITED_CONTENT SPII ESCALATION PUP_LIMITED_DISABLED MODEL_ARMOR "
    "IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION".split()
)
_FAILED = frozenset(
    "OTHER IMAGE_OTHER NO_IMAGE MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE MISSING_THOUGHT_SIGNATURE "
    "TOO_MANY_TOOL_CALLS".split()
)
_PROMPT_BLOCKED = "prompt_blocked"

STOP_REASONS = {
    **{reason.lower(): "refusal" for reason in sorted(_BLOCKED)},
    **{reason.lower(): "end_turn" for reason in sorted(_FAILED)},
    "unexpected_tool_call": "tool_use",
    _PROMPT_BLOCKED: "refusal",
}
"""The finish reasons that a cassette may give, in lower case, and a word for a prompt that gets no candidate."""


def render(reply: Reply, context: RenderContext) -> JsonObject:
    conversation = context.conversation
    envelope = {"modelVersion": conversation.model, "responseId": context.ids.letters("", 23)}
    if reply.own_stop_reason == _PROMPT_BLOCKED:
        counts = write_usage(replace(context.usage, output_tokens=0))
        return {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": counts, **envelope}
    asked = as_count(generation_config(conversation.body).get("candidateCount"))
    candidates = [_candidate(index, reply, context) for index in range(min(max(asked, 1), _MAX_CANDIDATES))]
    return {"candidates": candidates, "usageMetadata": _usage(reply, context, len(candidates)), **envelope}


def _usage(reply: Reply, context: RenderContext, candidates: int) -> JsonObject:
    """Write a reply's usage. Of what it does not give itself, each candidate counts, and cached content is read."""
    conversation, counts = context.conversation, context.usage
    thinking = [part for part in reply.parts if part.kind == "thinking"]
    thoughts = min(tokens.output_tokens(thinking, conversation.estimator), counts.output_tokens) if thinking else 0
    spoken = counts.output_tokens - thoughts
    if not thinks(conversation):
        thoughts = 0
    if "output_tokens" not in reply.usage:
        counts = replace(counts, output_tokens=spoken * candidates + thoughts)
    held = cached_content(conversation.body, conversation.context.memory)
    if held and reply.usage.keys() <= {"output_tokens"} and held.tokens > counts.cache_read_input_tokens:
        counts = Usage(counts.total_input_tokens - held.tokens, counts.output_tokens, held.tokens)
    return write_usage(counts, thoughts) | _tier(conversation)


def _tier(conversation: Conversation) -> JsonObject:
    """Report the tier that a request asks for, which on Vertex AI it may do in a header."""
    asked = as_text(conversation.body.get("serviceTier")).lower()
    if not on_vertex(conversation):
        return {"serviceTier": asked if asked in _TIERS else "standard"}
    asked = conversation.context.headers.get("x-vertex-ai-llm-shared-request-type", asked)
    return {"trafficType": f"ON_DEMAND_{asked.upper()}" if asked in _TIERS else "ON_DEMAND"}


def _candidate(index: int, reply: Reply, context: RenderContext) -> JsonObject:
    """Build a candidate. One that is blocked has no content but what a stream has sent. An empty one has no parts."""
    conversation = context.conversation
    reason = _finish_reason(reply, conversation)
    candidate: JsonObject = {"finishReason": reason, "index": index}
    parts = [_part(part, context) for part in reply.parts if _is_sent(part, context)]
    if reason in _BLOCKED and not (parts and conversation.stream):
        return candidate
    if not parts:
        return {"content": {"role": "model"}, **candidate}
    calls = [part for part in parts if "functionCall" in part]
    if _signs(reply, conversation) and (calls or reason not in _BLOCKED):
        (calls[0] if calls else parts[-1])["thoughtSignature"] = new_signature(context.ids)
    return {"content": {"parts": parts, "role": "model"}, **candidate}


def new_signature(ids: Ids) -> str:
    """Make a signature. Like nearly every real one, it has the two characters in which base64's alphabets differ."""
    return "Ep+/" + base64.b64encode(bytes.fromhex(ids.hex("", 188))).decode()


def _signs(reply: Reply, conversation: Conversation) -> bool:
    """True if a reply has a thought signature. A model that needs them back gives one even without thinking."""
    model = model_of(conversation)
    may_sign = model.signs or any(part.kind == "thinking" for part in reply.parts)
    return model.needs_signatures or (may_sign and thinks(conversation))


def _is_sent(part: Part, context: RenderContext) -> bool:
    match part.kind:
        case "text":
            return bool(part.value)
        case "thinking":
            return shows_thoughts(context.conversation)
        case "tool_use":  # A call arrives whole or not at all.
            return isinstance(part.input, dict) or part.input == ""
        case "other":  # Only the other APIs' blocks have a type.
            return "type" not in part.raw
    return False


def _finish_reason(reply: Reply, conversation: Conversation) -> str:
    if reply.own_stop_reason in STOP_REASONS:
        return reply.own_stop_reason.upper()
    if reply.ending == "refusal":
        return "SAFETY"
    if reply.ending in CUT_SHORT:
        return "MAX_TOKENS"
    if any(call.input and not isinstance(call.input, dict) for call in reply.calls):
        return "MALFORMED_FUNCTION_CALL"
    is_undeclared = not conversation.more_tools and any(call.name not in conversation.tools for call in reply.calls)
    return "UNEXPECTED_TOOL_CALL" if is_undeclared and on_vertex(conversation) else "STOP"


def _part(part: Part, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text":
            return {"text": part.value}
        case "thinking":
            return {"text": part.value, "thought": True}
        case "tool_use":
            call = {"name": part.name, "args": part.object_input}
            if part.id or model_of(context.conversation).call_ids:
                call["id"] = part.id or context.ids.letters("", 8).lower()
            return {"functionCall": call}
    return dict(part.raw)


def write_usage(counts: Usage, thoughts: int = 0) -> JsonObject:
    written: JsonObject = {
        "promptTokenCount": counts.total_input_tokens,
        "candidatesTokenCount": counts.output_tokens - thoughts,
        "totalTokenCount": counts.total_input_tokens + counts.output_tokens,
    }
    if counts.cache_read_input_tokens:
        written["cachedContentTokenCount"] = counts.cache_read_input_tokens
    if thoughts:
        written["thoughtsTokenCount"] = thoughts
    return written


def parts_of(candidate: JsonObject) -> list[JsonObject]:
    return objects(as_object(candidate.get("content")).get("parts"))


def _first(response: JsonObject) -> JsonObject:
    return next(iter(objects(response.get("candidates"))), {})


def is_blocked(response: JsonObject) -> bool:
    """True if the prompt itself was blocked, so that there is no candidate."""
    return bool(as_object(response.get("promptFeedback")).get("blockReason"))


def is_withheld(candidate: JsonObject) -> bool:
    """True if a filter stopped a candidate."""
    return as_text(candidate.get("finishReason")) in _BLOCKED


def output(response: JsonObject) -> list[JsonObject]:
    parts = parts_of(_first(response))
    return [{"parts": parts, "role": "model"}] if parts else []


def stop_reason(response: JsonObject) -> str:
    candidate = _first(response)
    reason = as_text(candidate.get("finishReason"))
    if reason in _BLOCKED or is_blocked(response):
        return "refusal"
    if reason in ("STOP", "UNEXPECTED_TOOL_CALL") and any("functionCall" in part for part in parts_of(candidate)):
        return "tool_use"
    return "end_turn" if reason == "STOP" else reason.lower()


def read_usage(response: JsonObject) -> Usage:
    counts = as_object(response.get("usageMetadata"))
    cached = as_count(counts.get("cachedContentTokenCount"))
    read = as_count(counts.get("promptTokenCount")) + as_count(counts.get("toolUsePromptTokenCount"))
    written = as_count(counts.get("candidatesTokenCount")) + as_count(counts.get("thoughtsTokenCount"))
    return Usage(read - cached, written, cached)


def slots(response: JsonObject) -> Iterator[Slot]:
    for part in parts_of(_first(response)):
        match part:
            case {"text": str()}:
                yield Slot("thinking" if part.get("thought") else "text", {"value": (part, "text")})
            case {"functionCall": {"name": str(), "args": dict()} as call}:
                fields = {"name": (call, "name"), "value": (call, "args")}
                if isinstance(call.get("id"), str):
                    fields["id"] = (call, "id")
                yield Slot("tool_use", fields)


def too_long(tokens: int, window: int) -> ApiError:
    return ApiError(400, f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


def bad_key(conversation: Conversation) -> ApiError:
    if on_vertex(conversation):
        return ApiError(401)
    info = {"@type": _ERROR_INFO, "reason": "API_KEY_INVALID", "domain": "googleapis.com"}
    return ApiError(400, "API key not valid. Please pass a valid API key.", details=info)


_ERROR_INFO = "type.googleapis.com/google.rpc.ErrorInfo"
_RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"
_BY_STATUS = {
    400: ("INVALID_ARGUMENT", too_long(1_048_827, 1_048_576).message),
    401: ("UNAUTHENTICATED", "Request had invalid authentication credentials."),
    403: ("PERMISSION_DENIED", "The caller does not have permission"),
    404: ("NOT_FOUND", "models/{model} is not found for API version v1, or is not supported for generateContent."),
    408: ("DEADLINE_EXCEEDED", "The request timed out. Please try again."),
    409: ("ABORTED", "The operation was aborted."),
    413: ("INVALID_ARGUMENT", "Request payload size exceeds the limit."),
    429: ("RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."),
    500: ("INTERNAL", "An internal error has occurred. Please retry."),
    503: ("UNAVAILABLE", "The model is overloaded. Please try again later."),
    504: ("DEADLINE_EXCEEDED", "Deadline expired before operation could complete."),
}


def _usual(status: int) -> tuple[str, str | None]:
    other = _BY_STATUS[503] if status >= 500 else ("INVALID_ARGUMENT", "Request contains an invalid argument.")
    return _BY_STATUS.get(status, other)


def complete_error(error: ApiError, model: str) -> ApiError:
    """Fill in the message that an error leaves out, with the one usual for its status."""
    return replace(error, message=error.message or str(_usual(error.status)[1]).format(model=model))


def complete_without_code(error: ApiError, model: str) -> ApiError:
    """Complete an error of generateContent, which has no `code` but its status."""
    return complete_error(replace(error, code=None), model)


def error_body(error: ApiError, request_id: str) -> JsonObject:
    """Render an error, in the shape of Interactions if it has a `code`.

    A `type` counts only if it is in capitals, since any other is meant for another provider.
    """
    if error.code:
        return {"error": {"code": error.code, "message": error.message}}
    name = error.type if error.type and error.type.isupper() else _usual(error.status)[0]
    inner: JsonObject = {"code": error.status, "message": error.message, "status": name}
    if isinstance(error.retry_after, int | float):
        inner["details"] = [{"@type": _RETRY_INFO, "retryDelay": f"{error.retry_after:g}s"}]
    if error.details:
        inner["details"] = [*inner.get("details", ()), error.details]
    return {"error": inner}


ERROR_EVENT = error_body(complete_error(ApiError(503), ""), "")
