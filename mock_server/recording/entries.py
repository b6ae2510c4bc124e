"""Turn what an upstream answered into a reply."""

from typing import Any

from msgspec.structs import replace

from mock_server.apis.api import Api
from mock_server.cassette.blanks import checksum, split
from mock_server.cassette.document import CassetteError, Document
from mock_server.cassette.node import Node
from mock_server.cassette.packing import pack
from mock_server.cassette.recorded import recorded_response
from mock_server.cassette.replies import read_reply
from mock_server.cassette.secrets import Scrubber
from mock_server.reply import Recorded, Reply
from mock_server.sse import Event
from mock_server.wire import Object, canonical, decode_or, dumps, without


def from_stream(api: Api, events: list[Event], recorded: Recorded, scrubber: Scrubber) -> Reply:
    """A stream that cannot be folded, or not packed without loss, is kept as its events."""
    events = scrubber.events(events)
    response = api.fold(events)
    reply = _readable(api, response, recorded) if response else None
    if response is None or reply is None or reply.recorded is None:
        return Reply(recorded=replace(recorded, events=events))
    packed = pack(events, response)
    kept = replace(reply.recorded, events=packed or events, checksum=checksum(response) if packed else "")
    return replace(reply, recorded=kept)


def from_body(api: Api, body: bytes, content_type: str, recorded: Recorded, scrubber: Scrubber) -> Reply:
    """A body that has no readable form is kept as its text."""
    response: Any = scrubber.value(decode_or(body, None))
    if not isinstance(response, dict):
        text = scrubber.text(body.decode(errors="replace"))
        return Reply(recorded=replace(recorded, body=text, headers={**recorded.headers, "content-type": content_type}))
    if recorded.status != 200:
        return Reply(recorded=replace(recorded, body=response))
    return _readable(api, response, recorded) or Reply(recorded=replace(recorded, body=dumps(response)))


def _readable(api: Api, response: Object, recorded: Recorded) -> Reply | None:
    """None unless the reply gives exactly this response back."""
    keys, blanked = split(api, response)
    try:
        reply = read_reply(Node(Document(keys), (), {**keys, "recorded": None}))
    except CassetteError:
        return None
    reply = replace(reply, recorded=replace(recorded, body=blanked), source=without(reply.source, "recorded"))
    return reply if canonical(recorded_response(reply)) == canonical(response) else None
