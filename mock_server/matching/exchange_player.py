"""Choose the recorded exchange for a request that is no model call."""

from collections import Counter

from msgspec import Struct

from looptape.mock_server.cassette.exchanges import Exchange, describe_request
from looptape.mock_server.matching.difference import request_changed
from looptape.mock_server.matching.player import Player
from looptape.mock_server.model.http import HttpRequest
from looptape.mock_server.wire.json_values import JsonObject


class Replay(Struct, frozen=True):
    exchange: Exchange
    sent: JsonObject
    """The request, as a recording would hold it."""
    is_first: bool


class ExchangePlayer:
    def __init__(self, player: Player) -> None:
        self._player = player
        self._taken: Counter[int] = Counter()

    def take(self, request: HttpRequest, *, any_content: bool) -> Replay | None:
        """None if the route was never recorded. Raises `request-changed` if it was, but with other content.

        Equal requests get their answers in order, and then the last one again, so that polling may take longer.
        """
        cassette, view = self._player.cassette, self._player.comparison.other
        sent = describe_request(request, self._player.scrubber) if cassette.exchanges else {}
        route = [n for n, one in enumerate(cassette.exchanges) if _route(one.request) == _route(sent)]
        if not route:
            return None
        wanted = view(sent)
        equal = [n for n in route if view(cassette.exchanges[n].request) == wanted]
        position = next((n for n in equal or route if not self._taken[n]), (equal or route)[-1])
        exchange = cassette.exchanges[position]
        if not (equal or any_content or cassette.match == "order"):
            raise request_changed(view(exchange.request), wanted, exchange.place)
        self._taken[position] += 1
        return Replay(exchange, sent, self._taken[position] == 1)


def _route(request: JsonObject) -> tuple[str, str]:
    return request["method"], request["path"].partition("?")[0]
