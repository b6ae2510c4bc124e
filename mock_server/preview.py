"""The calls that a cassette stands for, made by playing its own requests with no socket."""

from msgspec.structs import replace

from mock_server.apis import APIS
from mock_server.call import Call
from mock_server.cassette.load import Cassette
from mock_server.cassette.passes import Pass
from mock_server.cassette.player import Cue, Player
from mock_server.catalog import RULE_IDS
from mock_server.conversation import Conversation
from mock_server.log import Log
from mock_server.messages import Incoming
from mock_server.pipeline import Pipeline
from mock_server.reply import Asked, Reply
from mock_server.wire import encode, without

_STAND_IN = Asked("anthropic-messages", {"model": "script", "max_tokens": 10**9}, [{"role": "user", "content": "?"}])


class _InOrder(Player):
    """Gives the reply at `position`, whatever the call is."""

    position = 0

    def find(self, c: Conversation) -> Cue:
        reply = self.cassette.replies[self.position]
        return Cue(self.position, replace(reply, expect=()), Pass(), matched=reply.asked is not None)


def played(cassette: Cassette) -> list[tuple[Reply, Call]]:
    """Each reply, served once with no rule in force. A scripted one has no request, so it answers a stand-in."""
    pipeline = Pipeline(Cassette(), Log())
    pipeline.log.disabled.update(RULE_IDS)
    pipeline.player = player = _InOrder(Cassette(cassette.replies, match="order"), pipeline.player.scrubber)
    for position, reply in enumerate(cassette.replies):
        player.position = position
        pipeline.handle(_request(reply))
    return list(zip(cassette.replies, pipeline.log.calls, strict=True))


def _request(reply: Reply) -> Incoming:
    asked = reply.asked or _STAND_IN
    api = APIS[asked.api]
    # The items already spell out the history that a `conversation` held.
    body = {**without(asked.settings, "conversation"), api.history_key: asked.items}
    if reply.recorded and reply.recorded.events is not None:
        body["stream"] = True
    return Incoming("POST", api.path, {"content-type": "application/json"}, encode(body))
