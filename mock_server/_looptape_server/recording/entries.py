"""Turn an upstream's response into an entry of a cassette, with its secrets scrubbed."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError, Document
from _looptape_server.cassette.exchanges import Exchange, describe_request, scrubbed_body
from _looptape_server.cassette.node import Node
from _looptape_server.cassette.packing import pack
from _looptape_server.cassette.recorded import checksum_of, recorded_events, recorded_response
from _looptape_server.cassette.replies import PART_KEYS, read_reply
from _looptape_server.cassette.template import split
from _looptape_server.model.conversation import Part
from _looptape_server.model.http import HttpRequest, UpstreamResponse
from _looptape_server.model.reply import Recorded, Reply
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import APIS
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.events import Event
from _looptape_server.wire.json_values import JsonObject, canonical, decode_or, dumps, encode, without
from _looptape_server.wire.sse import SSE


def reply_from(api: Api, upstream: UpstreamResponse, despite: Sequence[str], scrubber: Scrubber) -> Reply:
    """Return the reply that replays the response to a call."""
    recorded = Recorded(api.name, upstream.status, upstream.headers, seconds=upstream.seconds, despite=tuple(despite))
    recorded = replace(recorded, secrets=(), unscrubbed=partial(_unscrubbed_parts, api, upstream))
    if upstream.events is None:
        return _from_body(api, upstream.body, upstream.content_type, recorded, scrubber)
    return _from_stream(api, upstream.events, recorded, scrubber)


def exchange_from(request: HttpRequest, upstream: UpstreamResponse, scrubber: Scrubber) -> Exchange:
    """Return the exchange that replays the response to any other request."""
    headers = {"content-type": upstream.content_type, **upstream.headers}
    body = scrubbed_body(upstream.body, upstream.events, scrubber)
    return Exchange(describe_request(request, scrubber), upstream.status, headers, body)


def scrub_reply(reply: Reply, scrubber: Scrubber) -> Reply:
    """Scrub a reply again, for the secrets that have been learned since it was recorded."""
    recorded = reply.recorded
    source = scrubber.value(reply.source)
    if recorded is None:
        return replace(reply, source=source)
    api = APIS[recorded.api]
    response = recorded_response(reply)
    events = recorded_events(recorded, response)
    bare = replace(recorded, body=None, events=None, checksum="")
    if events and scrubber.events(events) != events:
        scrubbed = _from_stream(api, events, bare, scrubber)
    elif response and scrubber.value(response) != response:
        scrubbed = _from_body(api, encode(response), "application/json", bare, scrubber)
    else:
        return replace(reply, source=source, recorded=replace(recorded, body=scrubber.value(recorded.body)))
    how_to_serve = without(source, *PART_KEYS, "content", "stop_reason", "usage")
    return replace(scrubbed, source=scrubbed.source | how_to_serve)


def scrub_exchange(exchange: Exchange, scrubber: Scrubber) -> Exchange:
    """Scrub an exchange again, for the secrets that have been learned since it was recorded."""
    reader = SSE.reader()
    if exchange.headers.get("content-type", "").startswith("text/event-stream"):
        reader.feed(exchange.body)
    body = scrubbed_body(exchange.body, reader.events, scrubber)
    return replace(exchange, request=scrubber.value(exchange.request), body=body)


def _unscrubbed_parts(api: Api, upstream: UpstreamResponse) -> tuple[Part, ...]:
    response = decode_or(upstream.body, None) if upstream.events is None else api.fold(upstream.events)
    reply = _readable(api, response, Recorded(api.name)) if isinstance(response, dict) else None
    return reply.parts if reply else ()


def _from_stream(api: Api, events: list[Event], recorded: Recorded, scrubber: Scrubber) -> Reply:
    """Make a reply of a stream. One that cannot be folded, or packed without loss, is kept as its events."""
    events = scrubber.events(events)
    response = api.fold(events)
    if not response or (reply := _readable(api, response, recorded)) is None or reply.recorded is None:
        return Reply(recorded=replace(recorded, events=events))
    if packed := pack(events, response):
        return replace(reply, recorded=replace(reply.recorded, events=packed, checksum=checksum_of(api, response)))
    return replace(reply, recorded=replace(reply.recorded, events=events))


def _from_body(api: Api, body: bytes, content_type: str, recorded: Recorded, scrubber: Scrubber) -> Reply:
    """Make a reply of a whole body. One that has no readable form is kept as its text."""
    response: Any = scrubber.value(decode_or(body, None))
    if not isinstance(response, dict):
        text = scrubber.text(body.decode(errors="replace"))
        return Reply(recorded=replace(recorded, body=text, headers={**recorded.headers, "content-type": content_type}))
    if recorded.status != 200:
        return Reply(recorded=replace(recorded, body=response))
    return _readable(api, response, recorded) or Reply(recorded=replace(recorded, body=dumps(response)))


def _readable(api: Api, response: JsonObject, recorded: Recorded) -> Reply | None:
    """Make a reply with readable keys. None if it would not give exactly this response back."""
    keys, template = split(api, response)
    try:
        reply = read_reply(Node(Document(keys), (), {**keys, "recorded": None}))
    except CassetteError:
        return None
    reply = replace(reply, recorded=replace(recorded, body=template), source=without(reply.source, "recorded"))
    if canonical(recorded_response(reply)) != canonical(response):
        return None
    return reply
