"""The clouds serve the Messages API under other paths, some with parts of the body moved into the path."""

import base64
import re
import struct
import zlib
from contextlib import suppress

from msgspec.structs import replace

from looptape.mock_server.model.http import HttpRequest, HttpResponse
from looptape.mock_server.providers.anthropic.stream import PING
from looptape.mock_server.providers.interface import CloudRequest
from looptape.mock_server.wire.events import Event
from looptape.mock_server.wire.json_values import decode_or, encode
from looptape.mock_server.wire.sse import SSE

_FOUNDRY = re.compile(r"/anthropic(/v1/.+)")
_REDIRECTED = re.compile(r"/(?:aws|bedrock-mantle|google-cloud)(/v1/.+)")
"""A tape gives these clients a path of their own, so that their credentials are never relayed to Anthropic."""
_VERTEX = re.compile(
    r"(?:/v1)?/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/([^/]+):(?:rawPredict|streamRawPredict)"
)
_BEDROCK = re.compile(r"/model/(.+)/(invoke|invoke-with-response-stream|count-tokens)")
_MESSAGES = "/v1/messages"
_COUNT_TOKENS = "/v1/messages/count_tokens"

_CHUNK_HEADERS = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
_STRING_TYPE = 7
_FRAMING_SIZE = 16
"""The bytes of a frame's two lengths and two checksums."""

_AWS_ERRORS = {403: "AccessDenied", 404: "ResourceNotFound", 429: "Throttling"}
_SIGNED = (
    "Bedrock signs its URLs, so it cannot be recorded",
    "Record with Anthropic's own client. The cassette then answers Bedrock's too.",
)
_NO_ADDRESS = (
    "this cloud client was redirected by its environment variable, so it cannot be recorded",
    "Record with Anthropic's own client. The cassette then answers this one too.",
)


def from_cloud(request: HttpRequest) -> CloudRequest | None:
    """Return a cloud's request as Anthropic's own API would get it. None if the path is no cloud's."""
    if found := _FOUNDRY.fullmatch(request.path):
        return CloudRequest(request.moved_to(found[1]))
    if found := _REDIRECTED.fullmatch(request.path):
        return CloudRequest(request.moved_to(found[1]), unrecordable=_NO_ADDRESS)
    if found := _VERTEX.fullmatch(request.path):
        path = _COUNT_TOKENS if found[1] == "count-tokens" else _MESSAGES
        return CloudRequest(request.moved_to(path, model=found[1]))
    if found := _BEDROCK.fullmatch(request.path):
        model, action = found.groups()
        if action == "count-tokens":
            native = replace(request, path=_COUNT_TOKENS, body=_nested_body(request))
        else:
            native = request.moved_to(_MESSAGES, model=model, stream=action != "invoke")
        return CloudRequest(native, _BedrockChunks(), _as_bedrock, _SIGNED)
    return None


def _nested_body(request: HttpRequest) -> bytes:
    """Return the request that Bedrock's count-tokens wraps in base64."""
    match decode_or(request.body, None):
        case {"input": {"invokeModel": {"body": str(encoded)}}}:
            with suppress(ValueError):
                return base64.b64decode(encoded)
    return b""


def _as_bedrock(response: HttpResponse) -> HttpResponse:
    """Rewrite an error or a token count in Bedrock's shape."""
    match response.json():
        case {"error": {"message": message}}:
            usual = "InternalServer" if response.status >= 500 else "Validation"
            response.headers["x-amzn-errortype"] = f"{_AWS_ERRORS.get(response.status, usual)}Exception"
            response.chunks = [encode({"message": message})]
        case {"input_tokens": tokens}:
            response.chunks = [encode({"inputTokens": tokens})]
    return response


def _header(name: bytes, value: bytes) -> bytes:
    return bytes([len(name)]) + name + struct.pack(">BH", _STRING_TYPE, len(value)) + value


def _chunk(data: bytes) -> bytes:
    """Frame one event as AWS does: two lengths, headers and a payload, with a checksum after each half."""
    headers = b"".join(_header(name, value) for name, value in _CHUNK_HEADERS.items())
    payload = encode({"bytes": base64.b64encode(data).decode()})
    lengths = struct.pack(">II", _FRAMING_SIZE + len(headers) + len(payload), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))


class _BedrockChunks:
    """The codec of Bedrock's InvokeModel: each event as base64, in a frame of AWS's binary event stream."""

    content_type = "application/vnd.amazon.eventstream"
    garbage = _chunk(b'{"id": <garbage that is not JSON')

    def encode(self, events: list[Event]) -> list[bytes]:
        frames = SSE.encode([event for event in events if event != PING])
        return [_chunk(frame.partition(b"data: ")[2].strip()) for frame in frames]
