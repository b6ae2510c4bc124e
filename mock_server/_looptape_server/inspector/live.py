"""The routes of the live page."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

from _looptape_server.engine.log import Log
from _looptape_server.engine.state import State
from _looptape_server.inspector import page
from _looptape_server.inspector.feed import Feed, overview
from _looptape_server.inspector.raw import Store
from _looptape_server.model.http import HttpResponse

_POLL_BYTES = 2 * 2**20
"""How much of the log one poll reads. Calls wait meanwhile."""
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}

_feeds: WeakKeyDictionary[Log, Feed] = WeakKeyDictionary()


def inspector_response(state: State, path: str, query: Mapping[str, str]) -> HttpResponse | None:
    """Respond to a GET of `/_looptape/<path>`. None if the path is not the inspector's.

    The caller holds the state's lock.
    """
    if path == "":
        return HttpResponse(200, {"content-type": "text/html; charset=utf-8", **_HEADERS}, [page.live()])
    if path not in ("inspector/feed", "inspector/raw"):
        return None
    if (feed := _feeds.get(state.log)) is None:
        feed = _feeds[state.log] = Feed()
    if query.get("feed") != feed.id:  # The page's numbers are those of a log from before a reset or a restart.
        query = {}
    if path == "inspector/raw":
        return _raw(state, _number(query, "call"))
    more = feed.catch_up(state.log, state.player.scrubber, _POLL_BYTES)
    calls = feed.since(_number(query, "since"))
    update = {"feed": feed.id, "revision": feed.revision, "more": more, "calls": calls}
    return _json({**update, "overview": overview(state)})


def _raw(state: State, number: int) -> HttpResponse:
    call = next((call for call in state.log.calls if call.number == number), None)
    if call is None:
        return _json({"error": "The log no longer holds this call."}, 404)
    store = Store(state.player.scrubber)
    return _json({"raw": store.call(call), "store": store.tables()})


def _number(query: Mapping[str, str], name: str) -> int:
    """Return a whole number from the query, or 0 if it is missing or malformed."""
    given = query.get(name, "")
    return int(given) if given.isdecimal() and len(given) < 16 else 0


def _json(value: object, status: int = 200) -> HttpResponse:
    return HttpResponse(status, {"content-type": "application/json", **_HEADERS}, [page.as_json(value)])
