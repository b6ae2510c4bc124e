"""Read the two keys that the recorder writes: `request` and `recorded`."""

import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.node import Node, members_of, optional
from _looptape_server.cassette.packing import unpack
from _looptape_server.cassette.template import checksum, fill
from _looptape_server.model.ids import Ids
from _looptape_server.model.reply import ApiError, Mark, Recorded, RecordedRequest, Reply, SecretOrigin, Usage
from _looptape_server.providers.interface import NO_CONTEXT, Api, RenderContext
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.events import Event
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, decode, encode, without

REQUEST_KEYS = ("call", "api", "continues", "keep", "removed", "body")
RECORDED_KEYS = tuple("api status headers seconds despite added_tokens secrets echo body text checksum events".split())

_HEADER = re.compile(r"[a-z0-9-]+: [ -~]*")
LONG_VALUE = 200
"""The bytes from which a value is written only once."""

_AS_REQUESTED = {"$": "request"}
_MAX_ITEMS = 5_000_000


class Link(Struct, frozen=True):
    """A recorded call, as a later one builds on it."""

    request: RecordedRequest
    history: list[Any]
    """Its request's items, and then its reply's."""
    echo: JsonObject
    """Its `echo`, as that is stored."""


def recorded_response(reply: Reply) -> JsonObject | None:
    """Return the provider's own response, with any edits that were made to the readable keys.

    None if the reply has no recorded JSON, or has been edited so that it no longer fits it.
    """
    recorded = reply.recorded
    if recorded is None or not isinstance(recorded.body, dict):
        return None
    if recorded.status != 200:
        return recorded.body
    return fill(APIS[recorded.api], reply, recorded.body)


def recorded_error(recorded: Recorded) -> ApiError:
    """Return a recorded error in terms that any API can render."""
    return ApiError(recorded.status, APIS[recorded.api].provider.error_message(recorded.body) or None)


def recorded_events(recorded: Recorded, response: JsonObject | None) -> list[Event] | None:
    """Return the provider's own events. None if there were none, or if the reply has been edited since."""
    if recorded.events is None or not recorded.checksum:
        return recorded.events
    if response is None:
        return None
    # In format 1, the checksum covers the echo too.
    if recorded.checksum != checksum_of(APIS[recorded.api], response) and recorded.checksum != checksum(response):
        return None
    try:
        return unpack(recorded.events, response)
    except ValueError:
        return None


def checksum_of(api: Api, response: JsonObject) -> str:
    """Return the checksum of what a response says itself, so that it holds when a changed request is accepted."""
    return checksum(without(response, *api.echoed))


def stored_echo(api: Api, body: JsonObject, request: RecordedRequest | None) -> JsonObject:
    """Return what a response repeats of its request. If that is given, a long value in it is only referred to."""
    echo = {key: body[key] for key in api.echoed if key in body}
    if request is None:
        return echo
    for key, value in request.settings.items():
        if key in echo and len(encoded := encode(value)) >= LONG_VALUE and encoded == encode(echo[key]):
            echo[key] = _AS_REQUESTED
    return echo


def link(reply: Reply, request: RecordedRequest, *, echo_refers: bool) -> Link:
    """Return what a later request inherits if it `continues` this call."""
    api = APIS[request.api]
    recorded = reply.recorded
    if reply.error or (recorded and recorded.status != 200):
        return Link(request, request.items, {})
    response = recorded_response(reply)
    if response is None:  # It plays as a script, so that is what the next request will repeat.
        context = RenderContext(api.read(request.settings, NO_CONTEXT), Usage(), Ids(reply.seed(0)), 0)
        response = api.render(reply, context)
    body = as_object(recorded and recorded.body)
    return Link(request, request.items + api.output(response), stored_echo(api, body, request if echo_refers else None))


def read_status(node: Node) -> int:
    """Read the HTTP status of a recorded response."""
    return node.whole(200, 599)


def read_headers(node: Node) -> dict[str, str]:
    """Read a mapping of HTTP headers, with the names in lower case."""
    headers = {name.lower(): str(value) for name, value in node.object().items()}
    if not all(_HEADER.fullmatch(f"{name}: {value}") for name, value in headers.items()):
        node.expected("header names with plain text values")
    return headers


class RecordingReader:
    """Reads replies in order, since a request holds only what is new since the call that it continues."""

    def __init__(self, *, echo_refers: bool, has_origins: bool) -> None:
        self._has_origins = has_origins
        self._echo_refers = echo_refers
        self._links: dict[int, Link] = {}
        self._items = 0

    def read(self, node: Node, reply: Reply) -> Reply:
        """Return the reply with its `request` and `recorded` keys read."""
        fields = node.fields(reply.source)
        request_fields: dict[str, Node] = {}
        parent = request = recorded = None
        if "request" in fields:
            request_fields = fields["request"].fields(REQUEST_KEYS, ("body",))
            if "continues" in request_fields:
                parent = self._parent(request_fields["continues"])
            request = self._request(fields["request"], request_fields, parent)
        if "recorded" in fields:
            recorded = _recorded(fields["recorded"], request, parent)
            if self._has_origins and recorded.secrets is None:
                recorded = replace(recorded, secrets=())
        reply = replace(reply, request=request, recorded=recorded, source=without(reply.source, "request", "recorded"))
        if request and "call" in request_fields:
            number = request_fields["call"].whole()
            reply = replace(reply, label=f"call {number}")
            self._links[number] = link(reply, request, echo_refers=self._echo_refers)
        return reply

    def _parent(self, node: Node) -> Link:
        if node.whole() not in self._links:
            node.fail(f"no earlier request has `call: {node.value}`. Put that reply back, or record again.")
        return self._links[node.whole()]

    def _request(self, node: Node, fields: dict[str, Node], parent: Link | None) -> RecordedRequest:
        """Rebuild a whole request from what it adds to its parent."""
        if "api" in fields:
            api = APIS[fields["api"].choice(APIS)]
        elif parent:
            api = APIS[parent.request.api]
        else:
            node.fail("`api` is missing. A request has `api` or `continues`.")
        body = fields["body"].object()
        removed = [key.text() for key in members_of(fields, "removed")]
        inherited: JsonObject = {}
        history: list[Any] = []
        if parent:
            inherited = parent.request.settings
            history = parent.history
        if "keep" in fields:
            history = history[: fields["keep"].whole()]
        settings = without({**inherited, **body}, api.history_key, *removed)
        items = history + as_list(body.get(api.history_key))
        self._items += len(items)
        if self._items > _MAX_ITEMS:
            node.fail(f"the requests of a cassette may hold {_MAX_ITEMS:,} messages in all. Split it.")
        return RecordedRequest(api.name, settings, items)


def _integer(node: Node) -> int:
    if type(node.value) is not int:
        node.expected("a whole number")
    return node.value


def _recorded(node: Node, request: RecordedRequest | None, parent: Link | None) -> Recorded:
    """Read the `recorded` key. Its API defaults to the request's, and its `echo` to the parent's."""
    fields = node.fields(RECORDED_KEYS, () if request else ("api",))
    body: Any = None
    if "body" in fields:
        body = _json(fields["body"], dict)
    elif "text" in fields:
        body = fields["text"].text()
    status = optional(fields, "status", read_status, 200)
    if isinstance(body, dict) and status == 200:
        echo = parent.echo if parent else {}
        if "echo" in fields:
            echo = _json(fields["echo"], dict)
        for key, value in echo.items():
            body[key] = request.settings.get(key) if request and value == _AS_REQUESTED else value
    events = None
    if "events" in fields:
        events = _json(fields["events"], list)
        if not all(isinstance(event, dict | str) for event in events):
            fields["events"].expected("a list of events")
    seconds = [member.number() for member in members_of(fields, "seconds")]
    return Recorded(
        api=request.api if request and "api" not in fields else fields["api"].choice(APIS),
        status=status,
        headers=optional(fields, "headers", read_headers, {}),
        body=body,
        events=events,
        checksum=optional(fields, "checksum", Node.text, ""),
        seconds=(seconds[0], seconds[-1]) if seconds else None,
        despite=tuple(rule.text() for rule in members_of(fields, "despite")),
        added_tokens=optional(fields, "added_tokens", _integer, 0),
        secrets=tuple(map(_origin, fields["secrets"].members())) if "secrets" in fields else None,
    )


def _origin(node: Node) -> SecretOrigin:
    fields = node.fields(("to", "from", "escaped"), ("to", "from"))
    is_escaped = "escaped" in fields and fields["escaped"].value is True
    return SecretOrigin(_mark(fields["to"]), _mark(fields["from"]), is_escaped)


def _mark(node: Node) -> Mark:
    fields = node.fields(("at", "mark", "of", "after"), ("at",))
    steps = [step.value if type(step.value) is int else step.text() for step in fields["at"].members()]
    if not steps or not isinstance(steps[0], int):
        fields["at"].expected("a position and then a path, such as [2, content]")
    number, count = (optional(fields, key, lambda value: value.whole(1), 1) for key in ("mark", "of"))
    return Mark(steps[0], tuple(steps[1:]), number, count, optional(fields, "after", Node.text, ""))


def _json(node: Node, kind: type) -> Any:
    """Parse text that holds JSON, which must be of this kind: `dict` or `list`."""
    text = node.text()
    try:
        value = decode(text)
    except ValueError as error:
        node.fail(f"the recorded JSON is damaged: {error}. Undo the edit, or record again.")
    if not isinstance(value, kind):
        node.expected(f"the JSON text of {'an object' if kind is dict else 'a list'}")
    return value
