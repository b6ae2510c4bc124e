"""Read the two keys that the recorder writes: `request` and `recorded`."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from looptape.mock_server.cassette.node import Node
from looptape.mock_server.cassette.packing import unpack
from looptape.mock_server.cassette.template import checksum, fill
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.reply import ApiError, Recorded, RecordedRequest, Reply, Usage
from looptape.mock_server.providers.interface import NO_CONTEXT, RenderContext
from looptape.mock_server.providers.registry import APIS
from looptape.mock_server.wire.events import Event
from looptape.mock_server.wire.json_values import JsonObject, as_list, as_object, decode, without

REQUEST_KEYS = ("call", "api", "continues", "keep", "removed", "body")
RECORDED_KEYS = ("api", "status", "headers", "seconds", "despite", "echo", "body", "text", "checksum", "events")

_HEADER = re.compile(r"[a-z0-9-]+: [ -~]*")
_MAX_ITEMS = 5_000_000


class Link(Struct, frozen=True):
    """A recorded call, as a later one builds on it."""

    request: RecordedRequest
    history: list[Any]
    """Its request's items, and then its reply's."""
    echo: JsonObject


def recorded_response(reply: Reply) -> JsonObject | None:
    """The provider's own response, with the edits made to the readable keys. None if there is none, or no longer."""
    recorded = reply.recorded
    if recorded is None or not isinstance(recorded.body, dict):
        return None
    return fill(APIS[recorded.api], reply, recorded.body) if recorded.status == 200 else recorded.body


def recorded_error(recorded: Recorded) -> ApiError:
    """Return a recorded error in terms that any API can render."""
    return ApiError(recorded.status, APIS[recorded.api].provider.error_message(recorded.body) or None)


def recorded_events(recorded: Recorded, response: JsonObject | None) -> list[Event] | None:
    """The provider's own events. None if there were none, or if the reply has been edited since."""
    if recorded.events is None or not recorded.checksum:
        return recorded.events
    if response is None or recorded.checksum != checksum(response):
        return None
    try:
        return unpack(recorded.events, response)
    except ValueError:
        return None


def link(reply: Reply, asked: RecordedRequest) -> Link:
    api, recorded = APIS[asked.api], reply.recorded
    if reply.error or (recorded and recorded.status != 200):
        return Link(asked, asked.items, {})
    response = recorded_response(reply)
    if response is None:  # It plays as a script, so that is what the next request will repeat.
        context = RenderContext(api.read(asked.settings, NO_CONTEXT), Usage(), Ids(reply.seed(0)), 0)
        response = api.render(reply, context)
    body = as_object(recorded and recorded.body)
    return Link(asked, asked.items + api.output(response), {key: body[key] for key in api.echoed if key in body})


def read_headers(node: Node) -> dict[str, str]:
    headers = {name.lower(): str(value) for name, value in node.object().items()}
    if not all(_HEADER.fullmatch(f"{name}: {value}") for name, value in headers.items()):
        node.expected("header names with plain text values")
    return headers


class RecordingReader:
    """Reads replies in order, since a request holds only what is new since the call that it continues."""

    def __init__(self) -> None:
        self._links: dict[int, Link] = {}
        self._items = 0

    def read(self, node: Node, reply: Reply) -> Reply:
        fields = node.fields(reply.source)
        request = fields["request"].fields(REQUEST_KEYS, ("body",)) if "request" in fields else {}
        parent = self._parent(request["continues"]) if "continues" in request else None
        asked = self._asked(fields["request"], request, parent) if request else None
        recorded = _recorded(fields["recorded"], asked, parent) if "recorded" in fields else None
        label = f"call {request['call'].whole()}" if "call" in request else ""
        source = without(reply.source, "request", "recorded")
        reply = replace(reply, request=asked, recorded=recorded, source=source, label=label)
        if asked and "call" in request:
            self._links[request["call"].whole()] = link(reply, asked)
        return reply

    def _parent(self, node: Node) -> Link:
        if node.whole() not in self._links:
            node.fail(f"no earlier request has `call: {node.value}`. Put that reply back, or record again.")
        return self._links[node.whole()]

    def _asked(self, node: Node, fields: dict[str, Node], parent: Link | None) -> RecordedRequest:
        if "api" not in fields and parent is None:
            node.fail("`api` is missing. A request has `api` or `continues`.")
        api = APIS[parent.request.api if parent and "api" not in fields else fields["api"].choice(APIS)]
        body = fields["body"].object()
        removed = [key.text() for key in fields["removed"].members()] if "removed" in fields else []
        settings = without({**(parent.request.settings if parent else {}), **body}, api.history_key, *removed)
        history = parent.history if parent else []
        items = history[: fields["keep"].whole() if "keep" in fields else None] + as_list(body.get(api.history_key))
        self._items += len(items)
        if self._items > _MAX_ITEMS:
            node.fail(f"the requests of a cassette may hold {_MAX_ITEMS:,} messages in all. Split it.")
        return RecordedRequest(api.name, settings, items)


def _recorded(node: Node, asked: RecordedRequest | None, parent: Link | None) -> Recorded:
    fields = node.fields(RECORDED_KEYS, () if asked else ("api",))
    body: Any = _json(fields["body"], dict) if "body" in fields else fields["text"].text() if "text" in fields else None
    status = fields["status"].whole(200, 599) if "status" in fields else 200
    if isinstance(body, dict) and status == 200:
        body.update(_json(fields["echo"], dict) if "echo" in fields else parent.echo if parent else {})
    events = _json(fields["events"], list) if "events" in fields else None
    if events and not all(isinstance(event, dict | str) for event in events):
        fields["events"].expected("a list of events")
    seconds = [one.number() for one in fields["seconds"].members()] if "seconds" in fields else []
    return Recorded(
        api=asked.api if asked and "api" not in fields else fields["api"].choice(APIS),
        status=status,
        headers=read_headers(fields["headers"]) if "headers" in fields else {},
        body=body,
        events=events,
        checksum=fields["checksum"].text() if "checksum" in fields else "",
        seconds=(seconds[0], seconds[-1]) if seconds else None,
        despite=tuple(rule.text() for rule in fields["despite"].members()) if "despite" in fields else (),
    )


def _json(node: Node, kind: type) -> Any:
    text = node.text()
    try:
        value = decode(text)
    except ValueError as error:
        node.fail(f"the recorded JSON is damaged: {error}. Undo the edit, or record again.")
    if not isinstance(value, kind):
        node.expected(f"the JSON text of {'an object' if kind is dict else 'a list'}")
    return value
