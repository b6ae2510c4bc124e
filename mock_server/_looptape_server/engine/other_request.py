"""The way of a request that is no model call: replayed, relayed, answered by a built-in endpoint, or turned away."""

from typing import Any

from msgspec.structs import replace

from _looptape_server.engine.background import note_poll
from _looptape_server.engine.model_call import ModelCall
from _looptape_server.engine.relay import relay
from _looptape_server.engine.state import State
from _looptape_server.engine.waiting import skip_waits
from _looptape_server.engine.websocket import accept, answer_message, socket_api
from _looptape_server.history.call import Request
from _looptape_server.model.http import MAX_BODY, HttpRequest, HttpResponse, Relay, UpstreamResponse
from _looptape_server.model.problem import Unanswerable, as_unanswerable
from _looptape_server.model.reply import ApiError
from _looptape_server.model.wording import clip
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest
from _looptape_server.providers.registry import APIS, Route, find_route, providers
from _looptape_server.recording.live import LiveRecorder
from _looptape_server.recording.rewriting import Accepter
from _looptape_server.wire.json_values import JsonObject, encode, without
from _looptape_server.wire.sse import SSE

_STATUS_BY_RULE = {"unknown-route": 404, "request-too-large": 413}
_UPGRADE_REFUSED = 426
"""Codex falls back to HTTP at once on this status, and on any other only after seven tries."""


class OtherRequest:
    """One such request, from its arrival until it has its response."""

    def __init__(self, state: State, route: Route) -> None:
        self._state = state
        self._route = route
        self._provider = route.provider
        self._request_id = route.provider.request_id(state.store.ids)
        self._logged = Request(route.request)
        state.log.add(self._logged)

    def run(self) -> HttpResponse | Relay:
        recorder = self._state.recorder
        try:
            self._check_size()
            if self._route.request.socket or self._route.request.is_handshake:
                return self._finish(self._on_websocket())
            if response := self._replay():
                return self._finish_exchange(response, upstream=False)
            if isinstance(recorder, LiveRecorder) and self._route.proper.path.count("/") > 1:
                return self._relay(recorder)
            return self._finish(self._built_in())
        except Exception as error:
            return self._fail(as_unanswerable(error))

    def _check_size(self) -> None:
        if self._route.request.oversized:
            message = f"the request is over {MAX_BODY // 2**20} MiB"
            hint = "Shorten the history." if self._route.request.socket else "Use a smaller file in tests."
            raise Unanswerable("request-too-large", message, hint)

    def _on_websocket(self) -> HttpResponse:
        """Answer a handshake, or a message that is no call."""
        request, api = self._route.request, socket_api(self._route)
        if api is None:
            served = ", ".join(api.path for api in APIS.values() if api.socket)
            message = f"WebSockets are not supported at {clip(request.path, 200)}, but only at {served}"
            raise Unanswerable("unknown-route", message, "Use the HTTP form of the API, with `stream=True`.")
        if request.socket:
            return answer_message(self._state, self._route, api, request.socket, self._request_id)
        return accept(self._state, self._route, api, self._withdraw_acceptance)

    def _withdraw_acceptance(self, error: Unanswerable) -> HttpResponse:
        """Refuse a handshake that is in the log as accepted."""
        self._state.log.report(error.problem)
        self._logged.status = _UPGRADE_REFUSED
        return self._provider.problem_response(self._request_id, error.problem, _UPGRADE_REFUSED)

    def _replay(self) -> HttpResponse | None:
        """Return the recorded response, if the cassette has one that may be used."""
        recorder = self._state.recorder
        if isinstance(recorder, LiveRecorder) and recorder.live:
            return None
        try:
            replay = self._state.exchanges.take(self._route.proper, any_content=isinstance(recorder, Accepter))
        except Unanswerable:
            if isinstance(recorder, LiveRecorder):  # It has changed, so it goes upstream.
                return None
            raise
        if replay is None:
            return None
        if recorder and replay.is_first:
            recorder.keep_exchange(replay.exchange, replay.sent)
        response = replace(replay.exchange, body=self._provider.localize(replay.exchange.body)).response()
        if self._provider.poll_header and "x-stainless-poll-helper" in self._route.request.headers:
            response.headers.setdefault(self._provider.poll_header, "1")  # The SDK's own default is a second.
        skip_waits(self._provider, response)
        return response

    def _relay(self, recorder: LiveRecorder) -> Relay:
        request = self._route.proper
        attempt = recorder.begin(request, self._provider.retry_count(request.headers))

        def on_response(upstream: UpstreamResponse) -> None:
            self._finish_exchange(HttpResponse(upstream.status, {}, [upstream.body]), upstream=True)
            recorder.add_exchange(attempt, request, upstream)

        return relay(self._state, recorder, self._route, on_response, self._fail)

    def _built_in(self) -> HttpResponse:
        """Answer from the endpoints of the client's provider, or else from those of any other that has the path."""
        state, provider, native = self._state, self._provider, self._route.native
        found = next(filter(None, (one.endpoints.find(native) for one in (provider, *providers().values()))), None)
        if found is None:
            raise _unknown_route(native)
        endpoint, ids = found
        try:
            disabled = state.log.settings.disabled
            result = endpoint(EndpointRequest(native, state.log.memory, state.store, self._call_model, disabled), *ids)
        except EndpointError as refusal:
            return provider.error_response(self._request_id, provider.complete_error(refusal.error, ""))
        if isinstance(result, list):
            return provider.stream_response(self._request_id, result, SSE)
        return result if isinstance(result, HttpResponse) else provider.response(self._request_id, result)

    def _call_model(self, path: str, body: JsonObject) -> tuple[int, Any]:
        """Answer an item of a batch as a call. A fault has no socket to happen on here, so it is a server error."""
        item = replace(self._route.native, path=path, query="", body=encode(without(body, "stream")))
        route = find_route(item)
        assert route.api, "an endpoint names its own provider's path"
        response = ModelCall(self._state, route, route.api).run(in_batch=True)
        assert isinstance(response, HttpResponse), "only a recorder relays"
        json = response.json()
        if response.status and json is not None:
            return response.status, json
        return 500, route.provider.error_body(route.api.complete_error(ApiError(500), ""), "")

    def _finish_exchange(self, response: HttpResponse, *, upstream: bool) -> HttpResponse:
        """Log a response that no built-in endpoint made, and note any history that it has stored."""
        self._finish(response)
        if response.status == 200:
            for provider in providers().values():
                provider.follow_exchange(self._route.native, self._logged.response, self._state.log.memory, upstream)
        return response

    def _fail(self, error: Unanswerable) -> HttpResponse:
        self._state.log.report(error.problem)
        status = _UPGRADE_REFUSED if self._route.request.is_handshake else _STATUS_BY_RULE.get(error.problem.rule, 400)
        return self._finish(self._provider.problem_response(self._request_id, error.problem, status))

    def _finish(self, response: HttpResponse) -> HttpResponse:
        self._logged.status = response.status
        self._logged.response = response.json()
        if response.status == 200 and self._state.log.memory:
            note_poll(self._state.log, b"".join(response.chunks))
        self._state.log.finish(self._logged, len(self._logged.body) + 5 * sum(map(len, response.chunks)))
        return response


def _unknown_route(request: HttpRequest) -> Unanswerable:
    routes = [f"POST {api.path}" for api in APIS.values()]
    routes += [root for provider in providers().values() for root in provider.endpoints.roots if root]
    usual = f"The routes are {', '.join(dict.fromkeys(routes))}. Any other endpoint can be recorded."
    hints = (provider.route_hint(request, usual) for provider in providers().values())
    message = f"there is no route {request.method} {clip(request.path, 200)}"
    return Unanswerable("unknown-route", message, next(filter(None, hints), usual))
