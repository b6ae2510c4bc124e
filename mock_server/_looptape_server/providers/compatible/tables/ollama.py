"""Ollama's endpoint for OpenAI's SDK, which ignores what it does not know.

Nearly all of this is from `openai/openai.go` and `server/routes.go` in github.com/ollama/ollama.
"""

from _looptape_server.checks.pairing import AS_JSON
from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers.compatible.rules import (
    TOOL_TURNS,
    WHOLE_CALLS_ONLY,
    content_parts,
    lost_results,
    messages,
    reworded,
    stray_results,
)
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import Variables
from _looptape_server.wire.json_values import JsonObject, as_object, as_text

_EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "ultra", "max", "none")
_IMAGES = tuple(f"data:{kind};base64," for kind in ("", "image/jpeg", "image/jpg", "image/png", "image/webp"))
_GO_TYPES = {type(None): "<nil>", dict: "map[string]interface {}", bool: "bool", int: "float64", float: "float64"}
_ERROR_TYPES = {400: "invalid_request_error", 404: "not_found_error"}

rules = RuleTable()
rules.add(reworded("ollama", "chat-model-missing", "model is required"))


@rules.reject("ollama-content-type", STRONG, f"{AS_JSON} For an empty message, send an empty text.")
def content_type(conversation: Conversation) -> Findings:
    """A message without tool calls has content that is null, or neither text nor a list."""
    for index, _, message in messages(conversation):
        kind = _GO_TYPES.get(type(message.get("content")))
        if kind and message.get("tool_calls") is None:
            yield Finding(("messages", index, "content"), f"invalid message content type: {kind}")


@rules.reject("ollama-content-part", STRONG, "Send text, audio, or a JPEG, PNG or WebP image as a `data:` URL.")
def content_part(conversation: Conversation) -> Findings:
    """A part is a file or of another unknown type, or is an image by its web address or in another format."""
    for at, part in content_parts(conversation):
        if part.get("type") == "image_url":
            url = as_text(as_object(part.get("image_url")).get("url") or part.get("image_url"))
            if url.startswith(("http://", "https://")):
                yield Finding(at, "image URLs are not currently supported, please use base64 encoded data instead")
            elif not url.startswith(_IMAGES):
                yield Finding(at, "invalid image input")
        elif part.get("type") not in ("text", "input_audio"):
            yield Finding(at, "invalid message format")


@rules.reject("ollama-arguments-not-json", STRONG, "Send a JSON object as text: `{}` for none.", needs=TOOL_TURNS)
def arguments_not_json(conversation: Conversation) -> Findings:
    """The arguments of a call in the history are empty, or are not the text of a JSON object."""
    for call in conversation.unchecked.calls:
        is_object = call.input is None or isinstance(call.input, dict)
        if call.at[-1] != "function_call" and not (isinstance(call.value, str) and is_object):
            yield Finding((*call.at, "function", "arguments"), "invalid tool call arguments")


@rules.reject("ollama-effort", STRONG, "Pass none, low, medium or high.", needs=("reasoning_effort", "reasoning"))
def effort(conversation: Conversation) -> Findings:
    """The reasoning effort is unknown."""
    if (given := _effort(conversation)) and given not in _EFFORTS:
        known = ", ".join(f'"{one}"' for one in _EFFORTS[:-1])
        yield Finding(("reasoning_effort",), f'invalid reasoning value: "{clip(given)}" (must be {known}, or "none")')


# github.com/Eigenwise/atomic-agents/issues/18. A model's template decides, so only this one is known.
@rules.reject("ollama-tools-unsupported", THIN, "Use a model that has tools.", needs=("tools",))
def tools_unsupported(conversation: Conversation) -> Findings:
    """Tools are offered to the first Gemma."""
    if conversation.body["tools"] and conversation.model.partition(":")[0] == "gemma":
        yield Finding(("tools",), f"{clip(conversation.model)} does not support tools")


rules.add(stray_results("ollama"))
rules.add(lost_results("ollama"))


def _effort(conversation: Conversation) -> str:
    body = conversation.body
    return as_text(as_object(body.get("reasoning")).get("effort") or body.get("reasoning_effort"))


def _error_body(error: ApiError) -> JsonObject:
    kind = _ERROR_TYPES.get(error.status, "api_error")
    return {"error": {"message": error.message, "type": kind, "param": None, "code": None}}


TABLE = Table(
    name="ollama",
    title="Ollama",
    origin="http://localhost:11434",
    hosts=("ollama.com",),
    port=11434,
    variables=Variables(key="OLLAMA_API_KEY", urls={"OLLAMA_BASE_URL": "/ollama/v1"}),  # pydantic-ai
    shares=("chat-messages-missing", "chat-messages-empty"),
    rules=rules,
    responses="stateless",  # Its docs on compatibility
    reasoning_key="reasoning",
    thinks=lambda conversation: _effort(conversation) not in ("", "none"),
    call_id=lambda ids, position: ids.letters("call_", 8).lower(),
    no_text="",
    finish_response=lambda response: response.update(system_fingerprint="fp_ollama"),
    streams_calls="calls-in-one-chunk",
    error_body=_error_body,
    errors={404: ApiError(404, "model '{model}' not found")},
    quirks=("calls-in-one-chunk",),
    never=(*WHOLE_CALLS_ONLY, "content-filter"),
)
