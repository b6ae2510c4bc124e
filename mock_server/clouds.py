"""The clouds serve the same APIs under other paths, with parts of the body moved into the path."""

import base64
import re
import struct
import zlib
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from mock_server.messages import Answer, Incoming
from mock_server.wire import Object, as_object, as_text, decode_or, encode

_AZURE = re.compile(r"/openai(?:/v1|/deployments/(?P<model>[^/]+))?(?P<rest>/.+)")
_FOUNDRY = re.compile(r"/anthropic(/v1/.+)")
_VERTEX = re.compile(
    r"(?:/v1)?/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/([^/]+):(?:streamR|r)awPredict"
)
_BEDROCK = re.compile(r"/model/(.+)/(invoke|invoke-with-response-stream|count-tokens)")
_AWS_ERRORS = {400: "Validation", 403: "AccessDenied", 404: "ResourceNotFound", 429: "Throttling"}


class Translation(Struct, frozen=True):
    native: Incoming
    """The request as the provider's own API would have got it."""
    back: Callable[[Answer], Answer] | None = None
    """For a cloud that also answers in a form of its own."""


def translate(incoming: Incoming) -> Translation | None:
    if found := _AZURE.fullmatch(incoming.path):
        return Translation(
            _native(incoming, f"/v1{found['rest']}", {"model": found["model"]} if found["model"] else {})
        )
    if found := _FOUNDRY.fullmatch(incoming.path):
        return Translation(_native(incoming, found[1], {}))
    if found := _VERTEX.fullmatch(incoming.path):
        path = "/v1/messages/count_tokens" if found[1] == "count-tokens" else "/v1/messages"
        return Translation(_native(incoming, path, {"model": found[1]}))
    if found := _BEDROCK.fullmatch(incoming.path):
        if found[2] == "count-tokens":
            return Translation(replace(incoming, path="/v1/messages/count_tokens", body=_nested(incoming)), _as_bedrock)
        moved = {"model": found[1], "stream": found[2] != "invoke"}
        return Translation(_native(incoming, "/v1/messages", moved), _as_bedrock)
    return None


def _native(incoming: Incoming, path: str, moved: Object) -> Incoming:
    body = decode_or(incoming.body, None) if moved else None
    if not isinstance(body, dict):
        return replace(incoming, path=path)
    filled = {key: value for key, value in moved.items() if body.get(key) is None}
    return replace(incoming, path=path, body=encode({**moved, **body, **filled}))


def _nested(incoming: Incoming) -> bytes:
    given = as_object(as_object(as_object(decode_or(incoming.body, None)).get("input")).get("invokeModel"))
    try:
        return base64.b64decode(as_text(given.get("body")))
    except ValueError:
        return b""


def _as_bedrock(answer: Answer) -> Answer:
    if answer.streamed:
        events = [chunk.partition(b"data: ")[2].strip() for chunk in answer.chunks if b"event: ping\n" not in chunk]
        answer.chunks = [_event_frame(event) for event in events]
        answer.headers["content-type"] = "application/vnd.amazon.eventstream"
        return answer
    match decode_or(answer.chunks[0], None):
        case {"error": {"message": message}}:
            kind = _AWS_ERRORS.get(answer.status, "InternalServer" if answer.status >= 500 else "Validation")
            answer.headers["x-amzn-errortype"] = f"{kind}Exception"
            answer.chunks = [encode({"message": message})]
        case {"input_tokens": count}:
            answer.chunks = [encode({"inputTokens": count})]
    return answer


def _event_frame(event: bytes) -> bytes:
    """One message of AWS's binary event stream: two lengths, headers and a payload, with a checksum after each half."""
    pairs = ((b":event-type", b"chunk"), (b":content-type", b"application/json"), (b":message-type", b"event"))
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in pairs)
    payload = encode({"bytes": base64.b64encode(event).decode()})
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))
