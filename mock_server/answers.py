"""Turn a response, a stream or an error into the bytes of an answer, with any fault that a reply asks for."""

from typing import Any

from mock_server.apis.api import Api, Provider
from mock_server.messages import Answer
from mock_server.problem import Problem
from mock_server.reply import ApiError, Fault
from mock_server.sse import Event, frames
from mock_server.wire import decode_or, encode

_RETRIED = (408, 409, 429)
_GARBAGE = b'{"id": <garbage that is not JSON'


def is_retried(status: int) -> bool:
    return status in _RETRIED or status >= 500


def _headers(provider: Provider, request_id: str, content_type: str = "application/json") -> dict[str, str]:
    return {"content-type": content_type, provider.request_id_header: request_id}


def plain(provider: Provider, request_id: str, body: Any, status: int = 200) -> Answer:
    answer = Answer(status, _headers(provider, request_id), [body.encode() if isinstance(body, str) else encode(body)])
    if is_retried(status):  # The SDKs prefer this header, so they retry at once whatever `retry-after` says.
        answer.headers["retry-after-ms"] = "1"
    return answer


def streamed(api: Api, request_id: str, events: list[Event]) -> Answer:
    headers = _headers(api.provider, request_id, "text/event-stream; charset=utf-8")
    return Answer(200, headers, frames(events, named=api.names_events), streamed=True)


def error(provider: Provider, request_id: str, error: ApiError) -> Answer:
    answer = plain(provider, request_id, provider.error_body(error, request_id), error.status)
    if error.retry_after is not None or error.status == 429:
        answer.headers["retry-after"] = f"{1 if error.retry_after is None else error.retry_after:g}"
    return answer


def own_error(provider: Provider, request_id: str, problem: Problem, status: int = 400) -> Answer:
    kind = "not_found_error" if status == 404 and provider.name == "anthropic" else "invalid_request_error"
    message = f"looptape: {problem.message} ({problem.rule})\n{problem.hint}"
    answer = error(provider, request_id, ApiError(status, message, kind))
    answer.headers["x-should-retry"] = "false"
    return answer


def json_of(answer: Answer) -> Any:
    return None if answer.streamed else decode_or(answer.chunks[0], None)


def spoil(answer: Answer, fault: Fault, api: Api, request_id: str) -> Answer:
    """A plain answer has no events to count, so it breaks in its middle, or is the error itself."""
    match fault.kind:
        case "drop":
            answer.drop, answer.status = True, 0
        case "stall":
            answer.stall = fault.amount
        case "garbage":
            answer.chunks = [b"event: message_start\ndata: %b\n\n" % _GARBAGE if answer.streamed else _GARBAGE]
        case "error_after" if not answer.streamed:
            return error(api.provider, request_id, api.complete_error(ApiError(500), ""))
        case _:
            body = answer.chunks[0] if answer.chunks else b""
            events = [chunk for chunk in answer.chunks if not chunk.startswith(b"event: ping\n")]
            answer.chunks = events[: int(fault.amount)] if answer.streamed else [body[: len(body) // 2]]
            answer.cut = fault.kind == "cut_after"
            if fault.kind == "error_after":
                answer.chunks += frames([api.error_event], named=api.names_events)
    return answer
