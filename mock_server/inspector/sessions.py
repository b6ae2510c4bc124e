"""All that a static page needs to know of one server, or of one cassette."""

from pathlib import PurePath

from mock_server.call import Call, notes
from mock_server.cassette.load import Cassette
from mock_server.cassette.secrets import Scrubber
from mock_server.inspector.feed import Feed, overview
from mock_server.inspector.raw import Store
from mock_server.inspector.views import Views, filled
from mock_server.log import Log
from mock_server.pipeline import Pipeline
from mock_server.preview import played
from mock_server.reply import Reply
from mock_server.wire import Object


def of_server(pipeline: Pipeline) -> Object:
    with pipeline.lock:
        store = Store(pipeline.player.scrubber)
        calls = _calls(pipeline.log, pipeline.player.scrubber, store)
        return {"calls": calls, "overview": overview(pipeline), "store": store.tables()}


def of_cassette(cassette: Cassette) -> Object:
    """Scripted replies have no request, so they make up one conversation of their own."""
    scrubber, log, replies = Scrubber(cassette.redact), Log(), played(cassette)
    store, views = Store(scrubber), Views(scrubber)
    for reply, call in replies:
        if reply.asked:
            log.add(call)
    calls = _calls(log, scrubber, store)
    calls += [_scripted(reply, call, views, store) for reply, call in replies if not reply.asked]
    calls.sort(key=lambda call: call["number"])
    return {"calls": calls, "overview": {"cassette": views.text(PurePath(cassette.name).name)}, "store": store.tables()}


def _calls(log: Log, scrubber: Scrubber, store: Store) -> list[Object]:
    feed = Feed()
    feed.catch_up(log, scrubber)
    return [view | {"raw": store.call(call)} for view, call in zip(feed.since(0), log.calls, strict=True)]


def _scripted(reply: Reply, call: Call, views: Views, store: Store) -> Object:
    view = {
        "number": call.number,
        "scripted": True,
        "title": "Scripted replies",
        "sent": [{"role": label, "kind": "text", "text": views.text(text)} for label, text in reply.terms()],
        "reply": [views.part("assistant", part) for part in reply.parts],
        "stop": reply.stop_reason,
        "status": reply.error.status if reply.error else 200,
        "error": views.text(reply.error.message or "") if reply.error else "",
        "fault": str(notes(call).fault or ""),
        "input": call.usage.total_input_tokens if "input_tokens" in reply.usage else 0,
        "output": call.usage.output_tokens,
        "estimated": "output_tokens" not in reply.usage,
        "raw": {"Reply": store.put(reply.source, whole=True)},
    }
    return filled(view) | {"thread": 0}
