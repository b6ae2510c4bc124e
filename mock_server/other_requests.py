"""A request that is no model call: relayed, replayed, answered by a built-in endpoint, or turned away."""

import time

from mock_server import answers
from mock_server.apis import ANTHROPIC, APIS, CHAT
from mock_server.apis.api import Api
from mock_server.call import Request
from mock_server.cassette.exchange_player import ExchangePlayer, Replay
from mock_server.cassette.player import Player
from mock_server.endpoints import ENDPOINTS
from mock_server.endpoints.stored import overhear
from mock_server.endpoints.table import Refusal, Shelf, Visit
from mock_server.log import Log
from mock_server.messages import MAX_BODY, Answer, Incoming, Relay
from mock_server.problem import Unanswerable, internal_error
from mock_server.recording.recorder import Recorder
from mock_server.rounds import Round
from mock_server.wire import Object, encode
from mock_server.wording import clip

_STATUS = {"unknown-route": 404, "request-too-large": 413}
_MODEL_PATHS = [api.path for api in APIS.values()]


class OtherRequests:
    def __init__(self, log: Log, player: Player) -> None:
        self._log, self._player = log, player
        self._exchanges = ExchangePlayer(player)
        self._shelf = Shelf(log.memory, log.cap and log.cap // 3)

    def handle(self, incoming: Incoming, native: Incoming, recorder: Recorder | None) -> Answer | Relay:
        """`native` is the request in the provider's own form, which that of a cloud client is not."""
        request, api = Request(incoming), ANTHROPIC if _is_anthropics(native) else CHAT
        provider, request_id = api.provider, api.provider.request_id(self._shelf.ids)
        self._log.add(request)

        def settle(answer: Answer) -> Answer:
            request.status, request.response = answer.status, answers.json_of(answer)
            self._log.settle(request, 5 * sum(map(len, answer.chunks)))
            return answer

        def follow(answer: Answer, upstream: bool = True) -> Answer:
            if settle(answer).status == 200:
                overhear(native, request.response, self._log.memory, upstream=upstream)
            return answer

        def fail(error: Unanswerable) -> Answer:
            self._log.report(error.problem)
            return settle(answers.own_error(provider, request_id, error.problem, _STATUS.get(error.problem.rule, 400)))

        try:
            _check(incoming)
            if replay := self._replay(incoming, recorder):
                return follow(replay.exchange.answer(), upstream=False)
            if recorder and recorder.relays and incoming.path.count("/") > 1:
                return recorder.relay_other(provider, incoming, follow, fail)
            return settle(self._built_in(native, api, request_id))
        except Unanswerable as error:
            return fail(error)
        except Exception as error:
            return fail(internal_error(error))

    def _replay(self, incoming: Incoming, recorder: Recorder | None) -> Replay | None:
        if recorder is None:
            return self._exchanges.take(incoming, any_content=False)
        try:
            replay = None if recorder.live else self._exchanges.take(incoming, any_content=not recorder.relays)
        except Unanswerable:  # It has changed, so it goes upstream.
            return None
        if replay and replay.is_first:
            recorder.replayed_other(replay.exchange, replay.sent)
        return replay

    def _built_in(self, incoming: Incoming, api: Api, request_id: str) -> Answer:
        now = int(time.time())

        def call(api: Api, body: Object) -> Answer:
            item = Incoming("POST", api.path, incoming.headers, encode(body))
            answer = Round(api, item, self._log, item.body).play(self._player, None, now, None)
            assert isinstance(answer, Answer), "only a recorder relays"
            return answer

        try:
            found = ENDPOINTS.answer(Visit(incoming, api is ANTHROPIC, self._log.memory, self._shelf, now, call))
        except Refusal as refusal:
            return answers.error(api.provider, request_id, api.complete_error(refusal.error, ""))
        if found is None:
            raise _unknown_route(incoming)
        return found if isinstance(found, Answer) else answers.plain(api.provider, request_id, found)


def _check(incoming: Incoming) -> None:
    if incoming.oversized:
        message = f"the request is over {MAX_BODY // 2**20} MiB"
        raise Unanswerable("request-too-large", message, "Use a smaller file in tests.")
    if incoming.headers.get("upgrade", "").lower() == "websocket":
        message = f"WebSockets are not supported, and {clip(incoming.path, 200)} was asked for one"
        raise Unanswerable("unknown-route", message, "Use the HTTP form of the API, with `stream=True`.")


def _is_anthropics(incoming: Incoming) -> bool:
    return "anthropic-version" in incoming.headers or incoming.path.startswith(("/v1/messages", "/v1/v1/messages"))


def _unknown_route(incoming: Incoming) -> Unanswerable:
    routes = ", ".join([*(f"POST {path}" for path in _MODEL_PATHS), *ENDPOINTS.roots])
    hint = f"The routes are {routes}. Any other endpoint can be recorded."
    if incoming.path.startswith("/v1/v1/"):
        hint = f"The path has /v1 twice: Anthropic's base URL has no /v1. {hint}"
    elif incoming.path.startswith("/model/") and incoming.path.endswith(("/converse", "/converse-stream")):
        hint = "Bedrock's Converse API is not supported. `anthropic.AnthropicBedrock` is."
    elif f"/v1{incoming.path}" in _MODEL_PATHS:
        hint = f"The path lacks /v1: OpenAI's base URL ends in /v1. {hint}"
    return Unanswerable("unknown-route", f"there is no route {incoming.method} {clip(incoming.path, 200)}", hint)
