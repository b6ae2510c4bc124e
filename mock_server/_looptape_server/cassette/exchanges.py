"""Requests to any other endpoint, such as files, audio or batches: recorded and replayed raw."""

import base64
import hashlib

from msgspec import Struct

from _looptape_server.cassette.node import Node, optional
from _looptape_server.cassette.recorded import read_headers, read_status
from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.providers.registry import proper_path
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.events import Event
from _looptape_server.wire.json_values import JsonObject, decode_or, encode
from _looptape_server.wire.sse import SSE

_NOT_JSON = object()
_READABLE_PART = 2000


class Exchange(Struct, frozen=True):
    """One entry of a cassette's `exchanges`: a request and its raw response."""

    request: JsonObject
    """`method`, `path`, and its content as `json`, `parts` or `sha256`."""
    status: int
    headers: dict[str, str]
    body: bytes
    place: str = ""

    def document(self) -> JsonObject:
        """Return the entry as it is written, with the body in the most readable form that fits."""
        value = decode_or(self.body, _NOT_JSON)
        if value is not _NOT_JSON and (not self._is_file() or encode(value) == self.body):
            content = {"json": value}
        elif (text := _text(self.body)) is not None:
            content = {"text": text}
        else:
            content = {"base64": base64.b64encode(self.body).decode()}
        return {"request": self.request, "response": {"status": self.status, "headers": self.headers, **content}}

    def _is_file(self) -> bool:
        """True if the body is a download, whose every byte counts even where it reads as JSON."""
        is_json = self.headers.get("content-type", "").startswith("application/json")
        return not is_json or "content-disposition" in self.headers or "/content" in self.request["path"]

    def response(self) -> HttpResponse:
        """Return the response to replay. An error that names no wait gets the shortest."""
        headers = dict(self.headers)
        if self.status >= 400:
            headers.setdefault("retry-after-ms", "1")
        return HttpResponse(self.status, headers, [self.body])


def _text(data: bytes) -> str | None:
    """Decode UTF-8 text. None if the data is binary."""
    if b"\0" in data:
        return None
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def describe_request(request: HttpRequest, scrubber: Scrubber) -> JsonObject:
    """Return a request as it is stored and compared. Multipart is split, since its boundary is random."""
    described: JsonObject = {"method": request.method, "path": request.target}
    if request.headers.get("content-type", "").startswith("multipart/"):
        described["parts"] = [{"name": part.name, **_part(part.content)} for part in request.form_parts()]
    elif (value := decode_or(request.body, _NOT_JSON)) is not _NOT_JSON:
        described["json"] = value
    elif request.body:
        described["sha256"] = hashlib.sha256(request.body).hexdigest()
    return dict(scrubber.value(described))


def _part(data: bytes) -> JsonObject:
    """Describe a part of a form by its text if that is short, and otherwise by its hash."""
    if len(data) <= _READABLE_PART and (text := _text(data)) is not None:
        return {"text": text}
    return {"sha256": hashlib.sha256(data).hexdigest()}


def scrubbed_body(body: bytes, events: list[Event] | None, scrubber: Scrubber) -> bytes:
    """Return a response body without its secrets, be it a stream, JSON or text. Binary data is unchanged.

    JSON keeps its other bytes, unless only its structure shows a secret.
    """
    if events and (scrubbed := scrubber.events(events)) != events:
        return b"".join(SSE.encode(scrubbed))
    if (value := decode_or(body, _NOT_JSON)) is not _NOT_JSON:
        scrubber.learn_fields(value)
        clean = scrubber.value(value)
        in_place = scrubber.text(body.decode(errors="replace")).encode()
        return in_place if decode_or(in_place, _NOT_JSON) == clean else encode(clean)
    if (text := _text(body)) is not None:
        return scrubber.text(text).encode()
    return body


def read_exchange(node: Node) -> Exchange:
    """Read one entry of `exchanges`."""
    fields = node.fields(("request", "response"), ("request", "response"))
    request = fields["request"].fields(("method", "path", "json", "parts", "sha256"), ("method", "path"))
    response = fields["response"].fields(("status", "headers", "json", "text", "base64"))
    body = _read_body(response)
    path, mark, query = request["path"].text().partition("?")
    target = proper_path(path) + mark + query
    return Exchange(
        request={**fields["request"].object(), "method": request["method"].text(), "path": target},
        status=optional(response, "status", read_status, 200),
        headers=optional(response, "headers", read_headers, {"content-type": "application/json"}),
        body=body,
        place=node.document.short_place(node.at),
    )


def _read_body(response: dict[str, Node]) -> bytes:
    if "base64" in response:
        try:
            return base64.b64decode(response["base64"].text())
        except ValueError:
            response["base64"].expected("base64")
    if "json" in response:
        return encode(response["json"].json())
    if "text" in response:
        return response["text"].text().encode()
    return b""
