"""All that a static page needs to know of one server, or of one cassette."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.secrets import scrubber_for
from _looptape_server.engine.log import Log
from _looptape_server.engine.preview import preview
from _looptape_server.engine.state import State
from _looptape_server.history.call import Call
from _looptape_server.inspector import page
from _looptape_server.inspector.feed import Feed, overview
from _looptape_server.inspector.raw import Store
from _looptape_server.inspector.views import Views, without_empty
from _looptape_server.model.problem import Problem
from _looptape_server.model.reply import Reply
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.settings import Settings
from _looptape_server.wire.json_values import JsonObject


def cassette_page(cassette: Cassette) -> bytes:
    """Return the inspector as one file that shows a cassette."""
    return page.static([_cassette_session(cassette)])


def tests_page(sessions: Sequence[JsonObject], notes: Sequence[str] = ()) -> bytes:
    """Return the inspector as one file that shows these tests. `notes` say what else befell the run."""
    return page.static(sessions, "tests", notes)


def drills_page(sessions: Sequence[JsonObject]) -> bytes:
    """Return the inspector as one file that shows the cases of a drill run."""
    return page.static(sessions, "drills")


def server_session(state: State, **texts: str) -> JsonObject:
    """Return all that a static page shows of one server. `texts` are scrubbed and added, such as a test's name."""
    with state.lock:
        scrubber = state.player.scrubber
        store = Store(scrubber)
        calls = _calls(state.log, scrubber, store)
        return {"calls": calls, "overview": overview(state), "store": store.tables(), **for_page(texts, scrubber)}


def calls_session(calls: Sequence[Call], problems: Sequence[Problem], scrubber: Scrubber) -> JsonObject:
    """Return all that a static page shows of some calls, whose server is gone."""
    log = Log(Settings())
    log.problems.extend(problems)
    for call in calls:
        log.add(call)
    store = Store(scrubber)
    views = _calls(log, scrubber, store)
    unattached = [Views(scrubber).problem(problem) for problem in problems if problem.call is None]
    return {"calls": views, "overview": {"problems": unattached}, "store": store.tables()}


def for_page(texts: Any, scrubber: Scrubber) -> Any:
    """Return a text, or JSON with texts in it, scrubbed and without a terminal's escapes."""
    return Views(scrubber).report(texts)


def _cassette_session(cassette: Cassette) -> JsonObject:
    """Return all that a static page shows of a cassette. Its scripted replies make one conversation."""
    scrubber = scrubber_for(cassette)
    store = Store(scrubber)
    views = Views(scrubber)
    replies = preview(cassette)
    log = Log(Settings())
    for reply, call in replies:
        if reply.request:
            log.add(call)
    calls = _calls(log, scrubber, store)
    calls += [_scripted(reply, call, views, store) for reply, call in replies if not reply.request]
    calls.sort(key=lambda call: call["number"])
    return {"calls": calls, "overview": {"cassette": views.text(PurePath(cassette.name).name)}, "store": store.tables()}


def _calls(log: Log, scrubber: Scrubber, store: Store) -> list[JsonObject]:
    feed = Feed()
    feed.catch_up(log, scrubber)
    return [view | {"raw": store.call(call)} for view, call in zip(feed.since(0), log.calls, strict=True)]


def _scripted(reply: Reply, call: Call, views: Views, store: Store) -> JsonObject:
    """Return the view of a reply that has no request. Its conditions are shown in place of one."""
    view = {
        "number": call.number,
        "scripted": True,
        "title": "Scripted replies",
        "sent": [{"role": label, "kind": "text", "text": views.text(text)} for label, text in reply.terms()],
        "reply": [views.part("assistant", part) for part in reply.parts],
        "stop": reply.stop_reason,
        "status": 200,
        "error": "",
        "fault": str(call.details.fault or ""),
        "input": call.usage.total_input_tokens if "input_tokens" in reply.usage else 0,
        "output": call.usage.output_tokens,
        "estimated": "output_tokens" not in reply.usage,
        "raw": {"Reply": store.put(reply.source, whole=True)},
    }
    if reply.error:
        view |= {"status": reply.error.status, "error": views.text(reply.error.message or "")}
    return without_empty(view) | {"thread": 0}
