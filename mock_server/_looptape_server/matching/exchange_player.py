"""Choose the recorded exchange for a request that is not a model call."""

from collections import Counter

from msgspec import Struct

from _looptape_server.cassette.exchanges import Exchange, describe_request
from _looptape_server.matching.difference import request_changed
from _looptape_server.matching.player import Player
from _looptape_server.model.http import HttpRequest
from _looptape_server.wire.json_values import JsonObject


class Replay(Struct, frozen=True):
    """An exchange that was chosen for a request."""

    exchange: Exchange
    sent: JsonObject
    """The request, as a recording would hold it."""
    is_first: bool
    """Whether the exchange is served for the first time."""


class ExchangePlayer:
    """Plays the `exchanges` of a player's cassette."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._taken: Counter[int] = Counter()

    def has_route(self, request: HttpRequest) -> bool:
        """True if the cassette has only exchanges to answer with, and one is for this method and path."""
        cassette = self._player.cassette
        routes = (_route(exchange.request) for exchange in cassette.exchanges)
        return not cassette.replies and (request.method, request.path) in routes

    def take(self, request: HttpRequest, *, any_content: bool) -> Replay | None:
        """Choose the exchange for a request, and count it as served. None if its route was never recorded.

        Raises `request-changed` if the route was recorded only with other content, unless `any_content` is set.
        Equal requests get their responses in order, and then the last one again, so that polling may take longer.
        """
        cassette = self._player.cassette
        if not cassette.exchanges:
            return None
        sent = describe_request(request, self._player.scrubber)
        same_route = [n for n, exchange in enumerate(cassette.exchanges) if _route(exchange.request) == _route(sent)]
        if not same_route:
            return None
        view = self._player.recordings.comparison.other
        is_same = self._player.recordings.equal
        wanted = view(sent)
        equal = [n for n in same_route if is_same(view(cassette.exchanges[n].request), wanted)]
        candidates = equal or same_route
        position = next((n for n in candidates if not self._taken[n]), candidates[-1])
        exchange = cassette.exchanges[position]
        if not (equal or any_content or cassette.match == "order"):
            raise request_changed(view(exchange.request), wanted, exchange.place, self._player.next_steps)
        self._taken[position] += 1
        return Replay(exchange, sent, is_first=self._taken[position] == 1)


def _route(request: JsonObject) -> tuple[str, str]:
    return request["method"], request["path"].partition("?")[0]
