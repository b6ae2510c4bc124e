"""A request that is no model call: relayed, replayed from the cassette's `exchanges`, or turned away."""

from collections import Counter

from mock_server import answers
from mock_server.apis import ANTHROPIC, APIS, CHAT
from mock_server.call import Request
from mock_server.cassette.difference import request_changed
from mock_server.cassette.exchanges import Exchange, describe
from mock_server.cassette.player import Player
from mock_server.ids import Ids
from mock_server.log import Log
from mock_server.messages import MAX_BODY, Answer, Incoming, Relay
from mock_server.problem import Unanswerable, internal_error
from mock_server.recording.recorder import Recorder
from mock_server.wording import clip

_STATUS = {"unknown-route": 404, "request-too-large": 413}
_MODEL_PATHS = [api.path for api in APIS.values()]


class OtherRequests:
    def __init__(self, log: Log, player: Player) -> None:
        self._log, self._player = log, player
        self._taken: Counter[int] = Counter()

    def handle(self, incoming: Incoming, recorder: Recorder | None) -> Answer | Relay:
        request = Request(incoming)
        self._log.add(request)
        provider = ANTHROPIC.provider if _is_anthropics(incoming) else CHAT.provider

        def settle(answer: Answer) -> Answer:
            request.status, request.response = answer.status, answers.json_of(answer)
            self._log.settle(request, 3 * sum(map(len, answer.chunks)))
            return answer

        def fail(error: Unanswerable) -> Answer:
            self._log.report(error.problem)
            status = _STATUS.get(error.problem.rule, 400)
            return settle(answers.own_error(provider, provider.request_id(Ids("")), error.problem, status))

        try:
            if incoming.oversized:
                message = f"the request is over {MAX_BODY // 2**20} MiB"
                raise Unanswerable("request-too-large", message, "Use a smaller file in tests.")
            relays = recorder is not None and recorder.mode != "accept"
            if not (recorder and recorder.live) and (exchange := self._replay(incoming, recorder, strict=not relays)):
                return settle(exchange.answer())
            if recorder and relays and incoming.path.count("/") > 1:
                return recorder.relay_other(provider, incoming, settle, fail)
            raise _unknown_route(incoming)
        except Unanswerable as error:
            return fail(error)
        except Exception as error:
            return fail(internal_error(error))

    def _replay(self, incoming: Incoming, recorder: Recorder | None, *, strict: bool) -> Exchange | None:
        """Equal requests get their answers in order, and then the last one again, so that polling may take longer."""
        exchanges, view = self._player.cassette.exchanges, self._player.comparison.other
        sent = describe(incoming, self._player.scrubber) if exchanges else {}
        route = [n for n, one in enumerate(exchanges) if _route(one.request) == _route(sent)]
        if not route:
            return None
        wanted = view(sent)
        equal = [n for n in route if view(exchanges[n].request) == wanted]
        takes_any = self._player.cassette.match == "order" or (recorder and recorder.mode == "accept")
        candidates = equal or (route if takes_any else [])
        position = next((n for n in candidates or route if not self._taken[n]), (candidates or route)[-1])
        if not candidates:
            if strict:
                raise request_changed(view(exchanges[position].request), wanted, exchanges[position].place)
            return None
        self._taken[position] += 1
        if recorder and self._taken[position] == 1:
            recorder.replayed_other(exchanges[position], sent, changed=not equal)
        return exchanges[position]


def _route(request: dict[str, str]) -> tuple[str, str]:
    return request.get("method", ""), request.get("path", "").partition("?")[0]


def _is_anthropics(incoming: Incoming) -> bool:
    return "anthropic-version" in incoming.headers or incoming.path.startswith(("/v1/messages", "/v1/v1/messages"))


def _unknown_route(incoming: Incoming) -> Unanswerable:
    hint = f"The routes are {', '.join(f'POST {path}' for path in _MODEL_PATHS)}. Any other endpoint can be recorded."
    if incoming.path.startswith("/v1/v1/"):
        hint = f"The path has /v1 twice: Anthropic's base URL has no /v1. {hint}"
    elif f"/v1{incoming.path}" in _MODEL_PATHS:
        hint = f"The path lacks /v1: OpenAI's base URL ends in /v1. {hint}"
    return Unanswerable("unknown-route", f"there is no route {incoming.method} {clip(incoming.path, 200)}", hint)
