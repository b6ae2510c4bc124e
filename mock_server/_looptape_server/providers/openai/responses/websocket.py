"""Responses over a WebSocket: each `response.create` is a streamed call.

The events are those of the SDK's `ResponsesClientEvent` and `ResponsesServerEvent`. The lanes, their limits and what a
connection remembers are from https://developers.openai.com/api/docs/guides/websocket-mode.
"""

import re
from typing import Any

from msgspec import Raw
from msgspec.json import Decoder
from msgspec.structs import replace

from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.model.problem import Problem, own_problem
from _looptape_server.model.reply import ApiError
from _looptape_server.model.websocket import NO_CALL, Rejection, SocketApi, SocketMessage, UpstreamMessage
from _looptape_server.model.wording import clip
from _looptape_server.providers.openai import errors
from _looptape_server.providers.openai.responses.stream import ends_stream
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, decode_or, encode, without
from _looptape_server.wire.messages import MESSAGES

_CREATE = "response.create"
_UNSERVED = re.compile(r"response\.(steer|inject)|content_part_buffer\.(create|append|delete)")
_RECEIPT = "response.processed"
"""Some versions of Codex send this after a response, and expect no answer."""

_LANE = re.compile(r"[A-Za-z0-9_.-]{1,256}")
_MAX_LANES = 32
_BAD_LANE = ApiError(
    400,
    "The 'stream_id' field must be a non-empty string with at most 256 characters and may only contain letters, "
    "numbers, underscores, hyphens, and periods.",
    code="invalid_stream_id",
    param="stream_id",
)
_TOO_MANY_LANES = ApiError(
    400,
    f"This WebSocket connection has reached its maximum number of distinct stream IDs ({_MAX_LANES}). "
    "Reuse an existing stream_id or open a new WebSocket connection.",
    code="websocket_stream_limit_reached",
    param="stream_id",
)
TOO_OLD = ApiError(
    400,
    "Responses websocket connection limit reached (60 minutes). Create a new websocket connection to continue.",
    code="websocket_connection_limit_reached",
)
"""A script may give this error by its code. It ends the connection."""
_BACKGROUND = ApiError(400, "'background' is not supported over WebSocket.", param="background")
_FIRST_EVENT = f"Expected a '{_CREATE}' message as the first websocket event."
_HOW_TO_CREATE = f'Send the fields of the request beside `"type": "{_CREATE}"`, in one JSON object.'

_Fields = dict[str, Raw]
_FIELDS = Decoder(_Fields)
"""Leaves the values as bytes, so that a long history is parsed only once, and shared as it is over HTTP."""


class ResponsesDialect:
    """One connection. Each of its lanes remembers its latest response, which is all that `store: false` leaves."""

    max_running = 16

    def __init__(self) -> None:
        self._named_lanes: set[str] = set()
        self._latest: dict[str, str] = {}
        self._has_created = False

    def read(self, message: HttpRequest) -> HttpRequest:
        try:
            fields = _FIELDS.decode(message.body)
        except (ValueError, RecursionError):  # It is refused as the same body is over HTTP.
            return replace(message, method="POST", socket=SocketMessage())
        lane = as_text(_value(fields, "stream_id"))
        if _value(fields, "type") == _RECEIPT:
            return replace(message, method=NO_CALL, socket=SocketMessage(None))
        if rejection := self._rejection(fields):
            if _LANE.fullmatch(lane):
                rejection.event["stream_id"] = lane
            return replace(message, method=NO_CALL, socket=SocketMessage(None, rejection=rejection))

        self._has_created = True
        if lane:
            self._named_lanes.add(lane)
        is_warm_up = _value(fields, "generate") is False
        socket = SocketMessage(lane, continues=as_text(_value(fields, "previous_response_id")), is_warm_up=is_warm_up)
        body = encode(without(fields, "type", "stream_id", "generate") | {"stream": True})
        return replace(message, method=NO_CALL if is_warm_up else "POST", body=body, socket=socket)

    def begin(self, request: HttpRequest) -> HttpRequest:
        return replace(request, socket=replace(_socket(request), held=tuple(self._latest.values())))

    def write(self, request: HttpRequest, response: HttpResponse) -> list[bytes]:
        socket = _socket(request)
        messages = list(response.chunks)
        if socket.rejection:
            return messages
        if response.status >= 400:
            messages = [encode(_error_event(response))]
        elif messages and (last := _event(messages[-1])).get("type") == "error":
            # Codex takes an error with no status for no error, and would wait for the rest.
            messages[-1] = encode({"type": "error", "status": 500} | last)
        if not socket.lane:
            return messages
        ending = b',"stream_id":%b}' % encode(socket.lane)
        return [message[:-1] + ending if message.endswith(b"}") else message for message in messages]

    def end(self, request: HttpRequest, last: bytes) -> bool:
        socket = _socket(request)
        if socket.lane is None:
            return True
        event = _event(last)
        if event.get("type") == "error":
            if self._latest.get(socket.lane) == socket.continues:  # A fork that fails leaves its parent alone.
                del self._latest[socket.lane]
            return as_object(event.get("error")).get("code") != TOO_OLD.code
        if ends_stream(event):
            self._latest[socket.lane] = as_text(as_object(event.get("response")).get("id"))
        return ends_stream(event)

    def write_upstream(self, request: HttpRequest, body: bytes) -> bytes:
        lane = _socket(request).lane
        envelope = {"type": _CREATE, "stream_id": lane} if lane else {"type": _CREATE}
        return encode(envelope | without(_FIELDS.decode(body), "stream"))

    def read_upstream(self, message: bytes) -> UpstreamMessage:
        event = _event(message)
        lane = as_text(event.get("stream_id"))
        if event.get("type") != "error":
            body = encode(without(event, "stream_id")) if lane else message
            return UpstreamMessage(lane, body, ends_stream(event), headers={"content-type": MESSAGES.content_type})
        status = event.get("status", event.get("status_code"))
        error = as_object(event.get("error"))
        given = as_object(event.get("headers")) | as_object(error.get("headers"))
        if error:
            event["error"] = without(error, "headers")
        return UpstreamMessage(
            lane,
            encode(without(event, "stream_id", "headers")),
            is_last=True,
            status=status if type(status) is int and 400 <= status < 600 else 500,
            headers={name: str(value) for name, value in given.items()} | {"content-type": "application/json"},
        )

    def _rejection(self, fields: _Fields) -> Rejection | None:
        """Return what is wrong with the parts of a message that a request over HTTP does not have."""
        kind, lane = as_text(_value(fields, "type")), _value(fields, "stream_id")
        if _UNSERVED.fullmatch(kind):
            return _unserved(kind, fields)
        if kind != _CREATE:
            words = f"Unknown event type: {clip(kind)!r}." if self._has_created else _FIRST_EVENT
            return _invalid(ApiError(400, words, param="type"), _HOW_TO_CREATE)
        if lane is not None and not _LANE.fullmatch(as_text(lane)):
            return _invalid(_BAD_LANE, "Change it, or leave it out for the default lane.")
        if lane and lane not in self._named_lanes and len(self._named_lanes) >= _MAX_LANES:
            return _invalid(_TOO_MANY_LANES, "Use the name of a lane that has finished.")
        if _value(fields, "background") is True:
            return _invalid(_BACKGROUND, "Remove it, or make this call over HTTP.")
        return None


def _socket(request: HttpRequest) -> SocketMessage:
    assert request.socket, "`read` made the request"
    return request.socket


def _event(message: bytes) -> JsonObject:
    return as_object(decode_or(message, None))


def _value(fields: _Fields, key: str) -> Any:
    return decode_or(bytes(fields[key]), None) if key in fields else None


def _invalid(error: ApiError, hint: str) -> Rejection:
    problem = own_problem("invalid-socket-event", str(error.message), hint, error.param or "")
    return Rejection(problem, {"type": "error", "status": error.status, **errors.body(error)})


def _unserved(kind: str, fields: _Fields) -> Rejection:
    """Turn away an event that OpenAI has and looptape lacks. A steer comes back, for the client to send as input."""
    problem = own_problem("unknown-route", f"the event {kind} is not supported", f"Send its input in a `{_CREATE}`.")
    if kind != "response.steer":
        return Rejection(problem, {"type": "error", "status": 400, **_own_error(problem, None)})
    steer = {key: _value(fields, key) for key in ("previous_response_id", "input")}
    failed = {"type": "response.steer.failed", "sequence_number": 0, "steer": steer}
    return Rejection(problem, failed | _own_error(problem, "steering_not_supported"))


def _own_error(problem: Problem, code: str | None) -> JsonObject:
    return errors.body(ApiError(400, f"looptape: {problem.message} ({problem.rule})\n{problem.hint}", code=code))


def _error_event(response: HttpResponse) -> JsonObject:
    """Return the event for an HTTP error. A body that is no error of OpenAI's becomes the message."""
    body = b"".join(response.chunks)
    error = as_object(_event(body).get("error"))
    if not error:
        error = errors.body(errors.complete(ApiError(response.status, body.decode(errors="replace")), ""))["error"]
    headers = without(response.headers, "content-type", "connection")
    return {"type": "error", "status": response.status, "error": error | {"headers": headers}}


SOCKET = SocketApi(
    connect=ResponsesDialect,
    not_for_warm_ups=frozenset(
        {
            "responses-approval-unanswered",
            "responses-call-without-output",
            "responses-chained-call-without-output",
            "responses-input-empty",
            "responses-json-object-needs-word",
            "responses-required-parameter",
        }
    ),
    not_held_rule="responses-previous-response-not-found",
)
