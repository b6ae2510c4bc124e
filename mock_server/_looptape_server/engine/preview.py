"""Make the calls that a cassette stands for, by playing its own requests with no socket."""

from msgspec.structs import replace

from _looptape_server.cassette.load import Cassette
from _looptape_server.engine.log import Log
from _looptape_server.engine.model_call import ModelCall
from _looptape_server.engine.state import State
from _looptape_server.history.call import Call
from _looptape_server.history.places import Place
from _looptape_server.matching.cursor import Cursor
from _looptape_server.matching.player import Match, Player
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.reply import Reply
from _looptape_server.providers.registry import APIS, STAND_IN_REQUEST, Route, rule_ids
from _looptape_server.settings import Settings
from _looptape_server.wire.json_values import encode


class _InOrder(Player):
    """Gives the reply at `position`, whatever the call is."""

    position = 0

    def find(self, conversation: Conversation, place: Place) -> Match:
        reply = self.cassette.replies[self.position]
        as_written = tuple(replace(part, references=()) for part in reply.parts)
        reply = replace(reply, parts=as_written, expect=())
        return Match(self.position, reply, Cursor(), matched=reply.request is not None)


def preview(cassette: Cassette) -> list[tuple[Reply, Call]]:
    """Serve each reply once, with no rule in force. A scripted one has no request, so it answers a stand-in."""
    state = State(Cassette(), Log(Settings(disabled=frozenset(rule_ids()))))
    state.player = player = _InOrder(Cassette(cassette.replies, match="order"), state.player.scrubber)
    for position, reply in enumerate(cassette.replies):
        player.position = position
        recorded = reply.request or STAND_IN_REQUEST
        api = APIS[recorded.api]
        body = {**recorded.settings, api.history_key: recorded.items}
        if reply.recorded and reply.recorded.events is not None:
            body["stream"] = True
        request = HttpRequest("POST", api.path, {"content-type": "application/json"}, encode(body))
        ModelCall(state, Route(api.provider, request, api=api), api).run()
    return list(zip(cassette.replies, state.log.calls, strict=True))
