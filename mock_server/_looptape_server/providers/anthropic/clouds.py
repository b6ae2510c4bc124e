"""The clouds serve the Messages API under other paths, some with parts of the body moved into the path."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from _looptape_server.model.charge import other_tier
from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.model.reply import ApiError
from _looptape_server.providers import aws
from _looptape_server.providers.anthropic.response import complete_error
from _looptape_server.providers.anthropic.stream import PING
from _looptape_server.providers.interface import CloudRequest
from _looptape_server.wire.aws_events import AwsEventReader, AwsEvents, frame
from _looptape_server.wire.events import Event, expand
from _looptape_server.wire.json_values import (
    JsonObject,
    as_count,
    as_object,
    as_text,
    decode,
    decode_or,
    encode,
    objects,
)

_FOUNDRY = re.compile(r"/anthropic(/v1/.+)")
_REDIRECTED = re.compile(r"/(aws|bedrock-mantle|google-cloud)(/v1/.+)")
"""A tape gives these clients a path of their own, so that their credentials are never relayed to Anthropic."""
_VARIABLE_OF = {
    "aws": "ANTHROPIC_AWS_BASE_URL",
    "bedrock-mantle": "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    "google-cloud": "ANTHROPIC_GOOGLE_CLOUD_BASE_URL",
}
_VERTEX = re.compile(
    r"(?:/v1)?/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/([^/]+):(?:rawPredict|streamRawPredict)"
)
_BEDROCK = re.compile(r"/model/(.+)/(invoke|invoke-with-response-stream|count-tokens)")
_MESSAGES = "/v1/messages"
_COUNT_TOKENS = "/v1/messages/count_tokens"

_COUNTS = (
    ("input_tokens", "x-amzn-bedrock-input-token-count", "inputTokenCount"),
    ("output_tokens", "x-amzn-bedrock-output-token-count", "outputTokenCount"),
    ("cache_read_input_tokens", "x-amzn-bedrock-cache-read-input-token-count", "cacheReadInputTokenCount"),
    ("cache_creation_input_tokens", "x-amzn-bedrock-cache-write-input-token-count", "cacheWriteInputTokenCount"),
)
"""Each count of `usage`, with the header in which InvokeModel repeats it, and its key at the end of a stream."""
_METRICS = "amazon-bedrock-invocationMetrics"
_STREAM_ERRORS = {"invalid_request_error": 400, "rate_limit_error": 429, "overloaded_error": 503}
_NO_ADDRESS = (
    "this cloud client was redirected by its environment variable, so its own host is not known",
    "Name its base URL as the upstream, or record with Anthropic's own client, whose cassette answers this one too.",
)


def from_cloud(request: HttpRequest) -> CloudRequest | None:
    """Return a cloud's request as Anthropic's own API would get it. None if the path is no cloud's."""
    if found := _FOUNDRY.fullmatch(request.path):
        return CloudRequest(request.moved_to(found[1]), variable="ANTHROPIC_FOUNDRY_BASE_URL")
    if found := _REDIRECTED.fullmatch(request.path):
        return CloudRequest(request.moved_to(found[2]), unrecordable=_NO_ADDRESS, variable=_VARIABLE_OF[found[1]])
    if found := _VERTEX.fullmatch(request.path):
        path = _COUNT_TOKENS if found[1] == "count-tokens" else _MESSAGES
        return CloudRequest(request.moved_to(path, model=found[1]), variable="ANTHROPIC_VERTEX_BASE_URL")
    if (found := _BEDROCK.fullmatch(request.path)) and _is_for_claude(request, *found.groups()):
        return _from_bedrock(request, *found.groups())
    return None


def bedrock_tier(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the tier that a request to InvokeModel asks for."""
    service = other_tier("service_tier", headers.get("x-amzn-bedrock-service-tier"), "default")
    return service | other_tier("latency", headers.get("x-amzn-bedrock-performanceconfig-latency"), "standard")


def _is_for_claude(request: HttpRequest, model: str, action: str) -> bool:
    """Judge by the maker in a model's id. Where the id has none, as some ARNs do, only the body can tell."""
    if name := aws.base_id(model):
        return name.startswith("anthropic.")
    body = _nested_body(request) if action == "count-tokens" else request.body
    return b'"anthropic_version"' in (body or b"")


def _from_bedrock(request: HttpRequest, model: str, action: str) -> CloudRequest | None:
    if action != "count-tokens":
        native = _as_messages(request, model=model, stream=action != "invoke")
    elif (body := _nested_body(request)) is not None:
        native = replace(request, path=_COUNT_TOKENS, body=body)
    else:
        return None
    return CloudRequest(native, _BedrockChunks(), _as_bedrock, host="bedrock", variable="ANTHROPIC_BEDROCK_BASE_URL")


def _as_messages(request: HttpRequest, **from_url: object) -> HttpRequest:
    """Add to InvokeModel's body what its URL says. That holds even if the body says otherwise."""
    body = decode_or(request.body, None)
    return replace(request, path=_MESSAGES, body=encode(body | from_url) if isinstance(body, dict) else request.body)


def _nested_body(request: HttpRequest) -> bytes | None:
    """Return the request that Bedrock's count-tokens wraps in base64. None if it counts a Converse request."""
    match decode_or(request.body, None):
        case {"input": {"converse": _}}:
            return None
        case {"input": {"invokeModel": {"body": str(encoded)}}}:
            with suppress(ValueError):
                return base64.b64decode(encoded)
    return b""


def _as_bedrock(response: HttpResponse) -> HttpResponse:
    """Rewrite an error or a token count in Bedrock's shape, and give a message Bedrock's headers."""
    match response.json():
        case {"error": {"message": str(message)} as given}:
            error = _bedrock_error(response.status, message, as_text(given.get("type")))
            response.status = error.status
            response.headers.update(aws.error_headers(error))
            response.chunks = [encode({"message": error.message})]
        case {"input_tokens": tokens}:
            response.chunks = [encode({"inputTokens": tokens})]
        case {"usage": dict(usage)}:
            for key, header, _ in _COUNTS:
                response.headers.setdefault(header, str(as_count(usage.get(key))))
            response.headers.setdefault("x-amzn-bedrock-invocation-latency", str(round(response.delay * 1000)))
    return response


def _bedrock_error(status: int, message: str, kind: str) -> ApiError:
    """Return one of Anthropic's errors as Bedrock gives it. The usual words for a status become Bedrock's own."""
    is_usual = message == complete_error(ApiError(status), "").message
    return aws.complete_error(ApiError(status, None if is_usual else message, kind), "")


def _chunk(data: bytes) -> bytes:
    return frame("chunk", encode({"bytes": base64.b64encode(data).decode()}))


class _BedrockChunks:
    """The codec of Bedrock's InvokeModel: each event as base64, in a frame of AWS's binary event stream."""

    content_type = AwsEvents.content_type
    garbage = _chunk(b'{"id": <garbage that is not JSON')

    def encode(self, events: list[Event]) -> list[bytes]:
        frames = []
        usage: JsonObject = {}
        for event in objects(expand(events)):
            usage |= as_object(as_object(event.get("message", event)).get("usage"))
            match event.get("type"):
                case None:  # One of Bedrock's own errors, from a recording.
                    frames += AwsEvents().encode([event])
                case "error":
                    status = _STREAM_ERRORS.get(as_text(as_object(event.get("error")).get("type")), 500)
                    frames += AwsEvents().encode([aws.error_event(status)])
                case "message_stop" if _METRICS not in event:
                    metrics = {name: as_count(usage.get(key)) for key, _, name in _COUNTS}
                    frames.append(_chunk(encode({**event, _METRICS: metrics})))
                case _ if event != PING:
                    frames.append(_chunk(encode(event)))
        return frames

    def reader(self) -> AwsEventReader:
        return AwsEventReader(_unwrapped)


def _unwrapped(kind: str, payload: JsonObject) -> Event:
    """Return the event inside a chunk."""
    if kind != "chunk":
        return {kind: payload}
    return as_object(decode(base64.b64decode(as_text(payload.get("bytes")))))
