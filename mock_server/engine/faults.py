"""Break a response as a reply's `fault` asks. What needs a socket is only noted here, for `net.delivery`."""

from msgspec.structs import replace

from looptape.mock_server.engine.respond import BuiltResponse, Responder
from looptape.mock_server.model.http import HttpResponse
from looptape.mock_server.model.reply import ApiError, Fault
from looptape.mock_server.wire.events import expand
from looptape.mock_server.wire.forms import COMMENT

_GARBAGE = b'{"id": <garbage that is not JSON'


def apply_fault(fault: Fault, built: BuiltResponse, responder: Responder) -> HttpResponse:
    """Encode a response with a fault in it."""
    if fault.kind in ("cut_after", "end_after", "error_after"):
        response = _end_early(fault, built, responder)
        response.cut = fault.kind == "cut_after"
        return response
    if fault.kind == "fail":
        return responder.encode(responder.failed(built))
    response = responder.encode(built)
    if fault.kind == "drop":
        response.drop = True
        response.status = 0
    elif fault.kind == "stall":
        response.stall = fault.amount
    else:
        response.chunks = [responder.codec.garbage if response.streamed else _GARBAGE]
    return response


def _end_early(fault: Fault, built: BuiltResponse, responder: Responder) -> HttpResponse:
    """End a stream after some events. A plain response has none to count: it breaks in its middle, or is the error."""
    if built.events is not None:
        api = responder.api
        events = [event for event in expand(built.events) if event != COMMENT and not api.is_keep_alive(event)]
        events = events[: int(fault.amount)]
        if fault.kind == "error_after":
            events.append(api.error_event)
        return responder.encode(replace(built, events=events))
    if fault.kind == "error_after":
        return responder.encode(responder.build_error(ApiError(500)))
    response = responder.encode(built)
    body = response.chunks[0]
    response.chunks = [body[: len(body) // 2]]
    return response
