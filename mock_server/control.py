"""The routes under /_looptape/: JSON for tests in other languages, and the inspector."""

from collections.abc import Callable
from urllib.parse import parse_qsl

from mock_server.call import Call
from mock_server.cassette.document import CassetteError, parse_document
from mock_server.cassette.load import Cassette, from_document
from mock_server.gate import CONTROL, refusal
from mock_server.messages import Answer, Incoming, json_answer
from mock_server.pipeline import Pipeline
from mock_server.wire import Object
from mock_server.wording import clip

_ROUTES = "GET health, GET calls, GET problems, POST reset, PUT cassette"
_OF_A_CALL = "number api status stream retry headers request response usage tool_calls tool_results".split()


def control(incoming: Incoming, pipeline: Pipeline, restart: Callable[[Cassette | None], None]) -> Answer:
    """`restart` empties the log, and plays the given cassette, or else the same one, from the top."""
    path, query = incoming.path.removeprefix(CONTROL).removeprefix("/"), dict(parse_qsl(incoming.query))
    log, player = pipeline.log, pipeline.player
    match incoming.method, path:
        case "GET", "health":
            return json_answer({"ok": True, "calls": log.call_count, "dropped": log.dropped})
        case "GET", "calls":
            return json_answer([_described(call) for call in log.calls])
        case "GET", "problems":
            unused = player.unused_problem() if "final" in query else None
            return json_answer([*log.problems, *filter(None, [unused])])
        case ("POST", "reset") | ("PUT", "cassette"):
            if pipeline.recorder:
                return refusal(409, "a server that is recording cannot start over")
            if incoming.oversized:
                return refusal(413, "the cassette is too large")
            try:  # A document that is not from a file cannot refer to one.
                restart(from_document(parse_document(incoming.body, "cassette")) if path == "cassette" else None)
            except CassetteError as error:
                return refusal(400, str(error))
            return json_answer({"ok": True})
        case "GET", _:
            if incoming.path == CONTROL:  # The page's own requests are relative to its folder.
                query_text = f"?{incoming.query}" if incoming.query.isascii() and incoming.query else ""
                return Answer(308, {"location": f"{CONTROL}/{query_text}"}, [])
            from mock_server import inspector  # few servers ever show it

            if answer := inspector.answer(pipeline, path, query):
                return answer
    return refusal(404, f"there is no control route {incoming.method} {clip(path)}. The routes are {_ROUTES}.")


def _described(call: Call) -> Object:
    return {name: getattr(call, name) for name in _OF_A_CALL}
