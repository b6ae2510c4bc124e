"""Everything that a server does between a request's last byte and its answer's first."""

import threading
import time

from mock_server import answers
from mock_server.apis import ANTHROPIC, APIS, CHAT
from mock_server.apis.api import Provider
from mock_server.call import Request
from mock_server.calls import Pacing, Recording, Round
from mock_server.cassette.load import Cassette
from mock_server.cassette.player import Player
from mock_server.cassette.secrets import Scrubber
from mock_server.ids import Ids
from mock_server.log import Log
from mock_server.messages import Answer, Incoming, Relay
from mock_server.problem import Problem, own_problem
from mock_server.wording import clip

_BY_PATH = {api.path: api for api in APIS.values()}


class Pipeline:
    def __init__(self, cassette: Cassette, log: Log) -> None:
        self.log = log
        self.player = Player(cassette, Scrubber(cassette.redact))
        self.recording: Recording | None = None
        self.pacing: Pacing | None = None
        self.lock = threading.RLock()
        """Requests come on the event loop's thread, and replies are added on the test's."""

    def handle(self, incoming: Incoming) -> Answer | Relay:
        with self.lock:
            if self.recording or self.player.by_request:
                self.player.scrubber.learn(incoming.headers.items())
            if incoming.method == "POST" and (api := _BY_PATH.get(incoming.path)):
                return Round(api, incoming, self.log).play(self.player, self.recording, int(time.time()), self.pacing)
            request, problem = Request(incoming), _unknown_route(incoming)
            self.log.add(request)
            self.log.report(problem)
            provider = provider_of(incoming)
            answer = answers.own_error(provider, provider.request_id(Ids("")), problem, 404)
            request.status, request.response = answer.status, answers.json_of(answer)
            self.log.settle(request, 0)
            return answer


def provider_of(incoming: Incoming) -> Provider:
    is_anthropic = "anthropic-version" in incoming.headers or "/messages" in incoming.path
    return ANTHROPIC.provider if is_anthropic else CHAT.provider


def _unknown_route(incoming: Incoming) -> Problem:
    hint = f"The routes are {', '.join(f'POST {path}' for path in _BY_PATH)}."
    if incoming.path.startswith("/v1/v1/"):
        hint = f"The path has /v1 twice: Anthropic's base URL has no /v1. {hint}"
    elif f"/v1{incoming.path}" in _BY_PATH:
        hint = f"The path lacks /v1: OpenAI's base URL ends in /v1. {hint}"
    return own_problem("unknown-route", f"there is no route {incoming.method} {clip(incoming.path, 200)}", hint)
