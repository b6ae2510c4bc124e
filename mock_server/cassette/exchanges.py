"""Requests to any other endpoint, such as files, audio or batches: recorded and replayed raw."""

import base64
import hashlib
from email.parser import BytesParser
from typing import Any

from msgspec import Struct

from mock_server.cassette.node import Node
from mock_server.cassette.recorded import read_headers
from mock_server.cassette.secrets import Scrubber
from mock_server.messages import Answer, Incoming
from mock_server.sse import Event, frames
from mock_server.wire import Object, decode_or, encode

_NOT_JSON = object()
_READABLE_PART = 2000


class Exchange(Struct, frozen=True):
    request: Object
    """`method`, `path`, and its content as `json`, `parts` or `sha256`."""
    status: int
    headers: dict[str, str]
    body: bytes
    place: str = ""

    def document(self) -> Object:
        if (value := decode_or(self.body, _NOT_JSON)) is not _NOT_JSON:
            content = {"json": value}
        elif (text := _text(self.body)) is not None:
            content = {"text": text}
        else:
            content = {"base64": base64.b64encode(self.body).decode()}
        return {"request": self.request, "response": {"status": self.status, "headers": self.headers, **content}}

    def answer(self) -> Answer:
        at_once = {"retry-after-ms": "1"} if self.status >= 400 else {}
        return Answer(self.status, {**self.headers, **at_once}, [self.body])


def _text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def describe(incoming: Incoming, scrubber: Scrubber) -> Object:
    """A request as it is stored and compared. A multipart body is its parts, since its boundary is random."""
    request: Object = {"method": incoming.method, "path": incoming.target}
    if incoming.headers.get("content-type", "").startswith("multipart/"):
        request["parts"] = [{"name": name, **_part(data)} for name, _, data in form_parts(incoming)]
    elif (value := decode_or(incoming.body, _NOT_JSON)) is not _NOT_JSON:
        request["json"] = value
    elif incoming.body:
        request["sha256"] = hashlib.sha256(incoming.body).hexdigest()
    return dict(scrubber.value(request))


def form_parts(incoming: Incoming) -> list[tuple[str, str, bytes]]:
    """The name, file name and content of each part of a multipart body."""
    header = f"content-type: {incoming.headers.get('content-type', '')}\r\n\r\n".encode(errors="replace")
    parts: list[Any] = [
        part for part in BytesParser().parsebytes(header + incoming.body).walk() if not part.is_multipart()
    ]
    return [
        (str(part.get_param("name", "", "content-disposition")), part.get_filename(""), part.get_payload(decode=True))
        for part in parts
    ]


def _part(data: bytes) -> Object:
    text = _text(data) if len(data) <= _READABLE_PART else None
    return {"sha256": hashlib.sha256(data).hexdigest()} if text is None else {"text": text}


def scrubbed_body(body: bytes, events: list[Event] | None, scrubber: Scrubber) -> bytes:
    if events and (scrubbed := scrubber.events(events)) != events:
        return b"".join(frames(scrubbed, named=True))
    if (value := decode_or(body, _NOT_JSON)) is not _NOT_JSON:
        return encode(scrubber.value(value))
    return body if (text := _text(body)) is None else scrubber.text(text).encode()


def with_local_results(body: bytes) -> bytes:
    """An SDK follows a batch's absolute `results_url` to any host, with its key. A relative one stays here."""
    value = decode_or(body, None) if b'"results_url"' in body else None
    if not isinstance(value, dict):
        return body
    for batch in value["data"] if isinstance(value.get("data"), list) else [value]:
        if isinstance(batch, dict) and batch.get("results_url"):
            batch["results_url"] = f"/v1/messages/batches/{batch.get('id')}/results"
    return encode(value)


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
        with_local_results(body),
        node.document.place(node.at),
    )
