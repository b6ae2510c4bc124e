"""Read the spans out of OTLP's JSON."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects

_BASE64_TRACE_ID = re.compile(r"[A-Za-z0-9+/]{22}==")
_INTEGER = re.compile(r"-?[0-9]{1,20}")


class Span(Struct, frozen=True, eq=False):
    """A span, with its attributes as plain JSON."""

    trace_id: str
    id: str
    parent_id: str
    scope: str
    """The name of the instrumentation that made it."""
    start: int
    end: int
    has_failed: bool
    attributes: JsonObject

    def text(self, *keys: str) -> str:
        """Return the first of these attributes that is text and is not empty."""
        for key in keys:
            if text := as_text(self.attributes.get(key)):
                return text
        return ""


def read_spans(documents: list[JsonObject]) -> list[Span]:
    """Return the spans of these exports. One that was exported twice is there once."""
    spans: dict[object, Span] = {}
    for document in documents:
        for span in _spans_of(document):
            key = (span.trace_id, span.id, span.start) if span.id else span
            spans[key] = span
    return list(spans.values())


def _spans_of(document: JsonObject) -> Iterator[Span]:
    for resource in objects(document.get("resourceSpans")):
        for group in objects(resource.get("scopeSpans")):
            scope = as_text(as_object(group.get("scope")).get("name"))
            for span in objects(group.get("spans")):
                yield _span(span, scope)


def _span(span: JsonObject, scope: str) -> Span:
    attributes: JsonObject = {}
    for event in objects(span.get("events")):  # The conventions let an event hold the messages.
        attributes |= _mapping(event.get("attributes"))
    return Span(
        trace_id=_trace_id(as_text(span.get("traceId"))),
        id=as_text(span.get("spanId")),
        parent_id=as_text(span.get("parentSpanId")),
        scope=scope,
        start=_integer(span.get("startTimeUnixNano")),
        end=_integer(span.get("endTimeUnixNano")),
        has_failed=as_object(span.get("status")).get("code") in (2, "STATUS_CODE_ERROR"),
        attributes=attributes | _mapping(span.get("attributes")),
    )


def _trace_id(given: str) -> str:
    """Return a trace's id in hex, as OTLP and every viewer spell it. Protobuf's own JSON has it in base64."""
    if _BASE64_TRACE_ID.fullmatch(given):
        return base64.b64decode(given).hex()
    return given


def _integer(given: Any) -> int:
    """Read a 64-bit integer, which may be a number or a string."""
    return int(given) if _INTEGER.fullmatch(str(given)) else 0


def _mapping(pairs: Any) -> JsonObject:
    return {as_text(pair.get("key")): _value(as_object(pair.get("value"))) for pair in objects(pairs)}


def _value(typed: JsonObject) -> Any:
    if "arrayValue" in typed:
        return [_value(member) for member in objects(as_object(typed["arrayValue"]).get("values"))]
    if "kvlistValue" in typed:
        return _mapping(as_object(typed["kvlistValue"]).get("values"))
    if "intValue" in typed:
        return _integer(typed["intValue"])
    return next(iter(typed.values()), None)
