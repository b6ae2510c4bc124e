"""Answer what a WebSocket has beside its calls: the handshake, warm-ups, and messages that are turned away."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from _looptape_server.checks.rules import first_refusal
from _looptape_server.engine.log import Log
from _looptape_server.engine.respond import Responder
from _looptape_server.engine.state import State
from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, RequestContext
from _looptape_server.model.http import HttpResponse, json_response
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.problem import Unanswerable, as_warning
from _looptape_server.model.reply import Reply
from _looptape_server.model.websocket import Probe, SocketMessage, Upgrade
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import APIS, Route
from _looptape_server.recording.live import LiveRecorder
from _looptape_server.wire.json_values import JsonObject, decode_or

_NO_OUTPUT = Reply(usage={"output_tokens": 0})


def socket_api(route: Route) -> Api | None:
    """Return the API that has a WebSocket at a request's path."""
    if route.compatible:  # None of these servers is known to have one.
        return None
    path = route.native.path
    return next((api for api in APIS.values() if api.socket and api.path == path), None)


def accept(state: State, route: Route, api: Api, refuse: Callable[[Unanswerable], HttpResponse]) -> HttpResponse:
    """Accept a handshake. While calls go upstream, that holds only if the upstream has a WebSocket too."""
    assert api.socket
    probe = None
    if isinstance(state.recorder, LiveRecorder) and state.recorder.live:

        def refuse_for_upstream() -> HttpResponse:
            hint = "Record over HTTP. The cassette then replays over a WebSocket too."
            with state.lock:
                return refuse(Unanswerable("unknown-route", "the upstream has no WebSocket", hint))

        request = replace(route.request.without_upgrade(), socket=SocketMessage())
        with suppress(Unanswerable):  # The first call will report it.
            url, headers = state.recorder.destination.outgoing(replace(route, request=request))
            probe = Probe(url, headers, refuse_for_upstream)
    return HttpResponse(101, {}, [b""], upgrade=Upgrade(api.socket.connect(), probe))


def answer_message(state: State, route: Route, api: Api, message: SocketMessage, request_id: str) -> HttpResponse:
    """Answer a message that calls no model."""
    if rejection := message.rejection:
        state.log.report(rejection.problem)
        return json_response(rejection.event, rejection.status)
    if message.is_warm_up:
        return _warm_up(state, route, api, message, request_id)
    return HttpResponse(204, {}, [], streamed=True)


def _warm_up(state: State, route: Route, api: Api, message: SocketMessage, request_id: str) -> HttpResponse:
    """Keep a warm-up's history, and give it an empty response.

    It is no call, takes no reply and is not recorded, so a cassette and its assertions are the same over HTTP. Nor does
    it go upstream: the call that goes on from it has its history spelled out there.
    """
    assert api.socket
    log = state.log
    body = decode_or(route.native.body, None)
    if not isinstance(body, dict):
        raise Unanswerable("invalid-json", "the warm-up cannot be read", "Send one JSON object.")
    stored_history = api.stored_history(body, log.memory)
    context = RequestContext(route.request.headers, log.memory, stored_history, over_socket=True, held=message.held)
    conversation = api.read(body, context)
    violations = api.rules.violations(conversation, {*log.settings.disabled, *api.socket.not_for_warm_ups})
    if refusal := first_refusal(violations):
        log.report(refusal.problem)
        return api.provider.error_response(request_id, refusal.error)
    responder = Responder(api, replace(route, api=api), conversation, request_id, None)
    built = responder.build(_NO_OUTPUT, state.store.ids, as_recorded=False)
    if not conversation.partial:
        log.memory.remember_warm_up(_as_served(api, conversation, built.json))
    return responder.encode(built)


def _as_served(api: Api, conversation: Conversation, response: JsonObject) -> ServedReply:
    stored_history = conversation.context.stored_history
    return ServedReply(
        call=(stored_history and stored_history.last_call) or 0,
        api=api.name,
        response=response,
        stop_reason=api.stop_reason(response),
        ids=api.response_ids(response),
        output=[],
        parts=[],
        calls=[],
        request=conversation.body,
        stored_history=stored_history,
        stored=conversation.stored,
        conversation_id="",
        upstream=False,
    )


def note_recovery(log: Log, call: Call) -> None:
    """Note a call that is refused for what its connection does not hold, or one that then sends that history itself.

    The second makes the error a warning: a client cannot always know what is forgotten, and OpenAI advises just this.
    """
    socket = call.details.api.socket
    if socket is None or log.settings.strict:
        return
    follows = call.details.place.follows
    if call.details.refused and call.details.context.over_socket:
        last = log.problems[-1] if log.problems else None
        if last and last.call == call.number and last.rule == socket.not_held_rule:
            log.not_held.setdefault(follows, []).append(last)
    elif call.status == 200:
        for problem in log.not_held.pop(follows, []):
            with suppress(ValueError):  # A log with a cap has dropped it.
                log.problems[log.problems.index(problem)] = as_warning(problem)
