"""Requests to any other endpoint, such as files, audio or batches: recorded and replayed raw."""

import base64
import hashlib

from msgspec import Struct

from looptape.mock_server.cassette.node import Node
from looptape.mock_server.cassette.recorded import read_headers
from looptape.mock_server.model.http import HttpRequest, HttpResponse
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.events import Event
from looptape.mock_server.wire.json_values import JsonObject, decode_or, encode
from looptape.mock_server.wire.sse import SSE

_NOT_JSON = object()
_READABLE_PART = 2000


class Exchange(Struct, frozen=True):
    request: JsonObject
    """`method`, `path`, and its content as `json`, `parts` or `sha256`."""
    status: int
    headers: dict[str, str]
    body: bytes
    place: str = ""

    def document(self) -> JsonObject:
        if (value := decode_or(self.body, _NOT_JSON)) is not _NOT_JSON:
            content = {"json": value}
        elif (text := _text(self.body)) is not None:
            content = {"text": text}
        else:
            content = {"base64": base64.b64encode(self.body).decode()}
        return {"request": self.request, "response": {"status": self.status, "headers": self.headers, **content}}

    def response(self) -> HttpResponse:
        at_once = {"retry-after-ms": "1"} if self.status >= 400 else {}
        return HttpResponse(self.status, {**self.headers, **at_once}, [self.body])


def _text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def describe_request(request: HttpRequest, scrubber: Scrubber) -> JsonObject:
    """A request as it is stored and compared. A multipart body is its parts, since its boundary is random."""
    described: JsonObject = {"method": request.method, "path": request.target}
    if request.headers.get("content-type", "").startswith("multipart/"):
        described["parts"] = [{"name": part.name, **_part(part.content)} for part in request.form_parts()]
    elif (value := decode_or(request.body, _NOT_JSON)) is not _NOT_JSON:
        described["json"] = value
    elif request.body:
        described["sha256"] = hashlib.sha256(request.body).hexdigest()
    return dict(scrubber.value(described))


def _part(data: bytes) -> JsonObject:
    text = _text(data) if len(data) <= _READABLE_PART else None
    return {"sha256": hashlib.sha256(data).hexdigest()} if text is None else {"text": text}


def scrubbed_body(body: bytes, events: list[Event] | None, scrubber: Scrubber) -> bytes:
    if events and (scrubbed := scrubber.events(events)) != events:
        return b"".join(SSE.encode(scrubbed))
    if (value := decode_or(body, _NOT_JSON)) is not _NOT_JSON:
        return encode(scrubber.value(value))
    return body if (text := _text(body)) is None else scrubber.text(text).encode()


def read_exchange(node: Node) -> Exchange:
    fields = node.fields(("request", "response"), ("request", "response"))
    request = fields["request"].fields(("method", "path", "json", "parts", "sha256"), ("method", "path"))
    response = fields["response"].fields(("status", "headers", "json", "text", "base64"))
    if "base64" in response:
        try:
            body = base64.b64decode(response["base64"].text())
        except ValueError:
            response["base64"].expected("base64")
    elif "json" in response:
        body = encode(response["json"].json())
    else:
        body = response["text"].text().encode() if "text" in response else b""
    return Exchange(
        {**fields["request"].object(), "method": request["method"].text(), "path": request["path"].text()},
        response["status"].whole(200, 599) if "status" in response else 200,
        read_headers(response["headers"]) if "headers" in response else {"content-type": "application/json"},
        body,
        node.document.place(node.at),
    )
