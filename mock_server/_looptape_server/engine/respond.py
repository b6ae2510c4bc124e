"""Turn a reply into a response: build it, break it as its `fault` asks, and encode it."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.recorded import recorded_error, recorded_events, recorded_response
from _looptape_server.model.cache import CacheUse
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpResponse
from _looptape_server.model.ids import Ids
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import STREAM_OPTIONS, ApiError, Fault, Recorded, Reply, Usage
from _looptape_server.providers.interface import Api, RenderContext
from _looptape_server.providers.registry import Route
from _looptape_server.usage import tokens
from _looptape_server.wire.events import Event, expand
from _looptape_server.wire.forms import COMMENT, FORMS
from _looptape_server.wire.json_values import JsonObject

_GARBAGE = b'{"id": <garbage that is not JSON'


class BuiltResponse(Struct):
    """A response before it is encoded, so that a fault can still count its events."""

    json: Any
    """The whole response. None if it has no such form."""
    status: int = 200
    error: ApiError | None = None
    events: list[Event] | None = None
    """None unless it is sent as a stream."""
    text: str | None = None
    """A recorded body that is sent as it is."""
    headers: dict[str, str] = {}
    estimated: bool = False
    """Whether its input tokens are an estimate."""


class Responder:
    """Builds and encodes the response to one call."""

    def __init__(
        self, api: Api, route: Route, conversation: Conversation, request_id: str, cache: CacheUse | None
    ) -> None:
        self.api = api
        self.codec = route.codec
        self._first_events = route.cloud.first_events if route.cloud else ()
        self._conversation = conversation
        self._now = int(route.request.received)
        self._request_id = request_id
        self._cache = cache

    def build(self, reply: Reply, ids: Ids, *, as_recorded: bool) -> BuiltResponse:
        """Build the response. Without `as_recorded`, a recording plays as a script, so that its ids are new."""
        if reply.error:
            return self.build_error(reply.error)
        recorded = reply.recorded
        if recorded is None:
            return self._from_script(reply, ids)
        keeps_ids = as_recorded and recorded.api == self.api.name
        if keeps_ids and (built := self._from_recording(reply, recorded)):
            return replace(built, headers=recorded.headers)
        if recorded.status != 200:
            return self.build_error(recorded_error(recorded))
        return self._from_script(reply if keeps_ids else reply.without_ids(), ids)

    def build_error(self, error: ApiError) -> BuiltResponse:
        error = self.api.complete_error(error, self._conversation.model)
        return BuiltResponse(self.api.provider.error_body(error, self._request_id), error.status, error)

    def failed(self, built: BuiltResponse) -> BuiltResponse:
        """Turn a response into a 200 that reports a failure. On an API that has none, it becomes a 500."""
        failed = self.api.capabilities.failed
        if failed is None or built.status != 200 or not built.json:
            return self.build_error(ApiError(500))
        json = failed(built.json)
        if built.events is None:
            return replace(built, json=json)
        events = self.api.stream(json, self._conversation.body)
        if not self.api.fold(expand(events)):  # The stream has no way of its own to say so.
            events = [self.api.error_event]
        return replace(built, json=json, events=events)

    def in_forms(self, built: BuiltResponse, names: Collection[str]) -> BuiltResponse:
        """Stream a response anew, in those of the named forms that its API can take."""
        forms = self.api.capabilities.stream_forms
        chosen = [forms[name] for name in FORMS if name in names and name in forms]
        if not chosen or built.events is None or not built.json:
            return built
        events = self.api.stream(built.json, self._conversation.body)
        for form in chosen:
            events = form(events)
        return replace(built, events=[*self._first_events, *events])

    def encode(self, built: BuiltResponse) -> HttpResponse:
        provider = self.api.provider
        if built.error:
            return provider.error_response(self._request_id, built.error)
        if built.events is not None:
            response = provider.stream_response(self._request_id, built.events, self.codec)
        else:
            response = provider.response(
                self._request_id, built.json if built.text is None else built.text, built.status
            )
        response.headers.update(built.headers)
        return response

    def _from_script(self, reply: Reply, ids: Ids) -> BuiltResponse:
        conversation = self._conversation
        usage = self._usage(reply)
        long_lived = min(self._cache.long_lived, usage.cache_creation_input_tokens) if self._cache else 0
        json = self.api.render(reply, RenderContext(conversation, usage, ids, self._now, long_lived))
        if reply.omits_usage and "no-usage" in self.api.capabilities.oddities(conversation):
            del json[self.api.usage_key]
        events = [*self._first_events, *self.api.stream(json, conversation.body)] if conversation.stream else None
        return BuiltResponse(json, events=events, estimated="input_tokens" not in reply.usage)

    def _usage(self, reply: Reply) -> Usage:
        """Return the counts that a reply gives, with estimates for the rest."""
        cache = self._cache or CacheUse(uncached=tokens.input_tokens(self._conversation))
        return cache.usage(reply.usage, tokens.output_tokens(reply.parts, self._conversation.estimator))

    def _stream_recording(self, reply: Reply, recorded: Recorded, json: JsonObject | None) -> BuiltResponse | None:
        """Replay a recording as the stream that this request asks for. Usage that was not recorded is estimated."""
        events = recorded_events(recorded, json)
        if not json or (events and STREAM_OPTIONS in recorded.despite):
            return BuiltResponse(json, events=events) if events else None
        api, request = self.api, self._conversation.body
        estimated = api.wants_usage(request) and not json.get(api.usage_key)
        if estimated:
            json = {**json, api.usage_key: api.write_usage(self._usage(reply))}
        events = api.refit(events, json, request) if events else api.stream(json, request)
        return BuiltResponse(json, events=events, estimated=estimated)

    def _from_recording(self, reply: Reply, recorded: Recorded) -> BuiltResponse | None:
        """Rebuild the provider's own response. None if the reply has been edited out of its shape."""
        json = recorded_response(reply)
        if recorded.status != 200 or isinstance(recorded.body, str):
            return BuiltResponse(json, recorded.status, text=None if json else recorded.body or "")
        if self._conversation.stream:
            return self._stream_recording(reply, recorded, json)
        if recorded.body is None and recorded.events and not reply.parts:
            message = f"{reply.place} is a stream that never finished, so it cannot answer a plain call"
            raise Unanswerable("request-changed", message, "Stream this call, or record it again.")
        return BuiltResponse(json) if json else None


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
