"""The routes under /_looptape/: JSON for tests in other languages, and the inspector."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from _looptape_server.cassette.document import CassetteError, parse_document
from _looptape_server.cassette.load import Cassette, from_document
from _looptape_server.engine.log import Log
from _looptape_server.engine.state import State
from _looptape_server.inspector.live import inspector_response
from _looptape_server.model.http import HttpRequest, HttpResponse, json_response
from _looptape_server.model.wording import clip
from _looptape_server.net.access import CONTROL, own_refusal
from _looptape_server.wire.json_values import JsonObject

_ROUTES = "GET health, GET calls, GET problems, POST reset, PUT cassette"
_CALL_FIELDS = (
    "number api status stream retry started ended hung_up headers request response usage tool_calls tool_results"
).split()


def control(request: HttpRequest, state: State, restart: Callable[[Cassette | None], None]) -> HttpResponse:
    """Respond to a request under /_looptape/.

    `restart` empties the log, and plays the given cassette, or else the same one, from the top.
    """
    path = request.path.removeprefix(CONTROL).removeprefix("/")
    query = dict(parse_qsl(request.query))
    log = state.log
    match request.method, path:
        case "GET", "health":
            return json_response({"ok": True, "calls": log.call_count, "dropped": log.dropped})
        case "GET", "calls":
            return json_response(described_calls(log))
        case "GET", "problems":
            problems = list(log.problems)
            if "final" in query and (unused := state.player.unused_problem()):
                problems.append(unused)
            return json_response(problems)
        case ("POST", "reset") | ("PUT", "cassette"):
            if state.recorder:
                return own_refusal(409, "a server that is recording cannot start over")
            if request.oversized:
                return own_refusal(413, "the cassette is too large")
            try:
                cassette = None
                if path == "cassette":  # It is parsed with no file, so it cannot refer to side files.
                    cassette = from_document(parse_document(request.body, "cassette"))
                restart(cassette)
            except CassetteError as error:
                return own_refusal(400, str(error))
            return json_response({"ok": True})
        case "GET", _:
            if request.path == CONTROL:  # The page's own requests are relative to its folder.
                query_text = f"?{request.query}" if request.query.isascii() and request.query else ""
                return HttpResponse(308, {"location": f"{CONTROL}/{query_text}"}, [])
            if response := inspector_response(state, path, query):
                return response
    return own_refusal(404, f"there is no control route {request.method} {clip(path)}. The routes are {_ROUTES}.")


def described_calls(log: Log) -> list[JsonObject]:
    """Return the body of `GET calls`."""
    return [{name: getattr(call, name) for name in _CALL_FIELDS} for call in log.calls]
