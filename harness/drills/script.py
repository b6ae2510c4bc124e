"""A cassette's replies as a script that a drill can edit."""

from msgspec.structs import replace

from looptape.mock_server.for_harness import Cassette, recorded_error
from looptape.mock_server.model.reply import Fault, Reply

Script = list[Reply]


def scripted(cassette: Cassette) -> Script:
    """With fresh ids, and without what ties a reply to one exact request."""
    return [_scripted(reply) for reply in cassette.replies]


def _scripted(reply: Reply) -> Reply:
    if (recorded := reply.recorded) and recorded.status != 200:
        reply = replace(reply, error=recorded_error(recorded))
    elif recorded and recorded.body is None and not reply.parts:  # a stream that never finished
        reply = replace(reply, fault=reply.fault or Fault("end_after", 1))
    return replace(reply.without_ids(), expect=(), request=None, recorded=None, label="")


def target(script: Script) -> int:
    """Where a drill strikes: at the first tool call, or else at the first reply that arrives."""
    whole = [at for at, reply in enumerate(script) if reply.arrives]
    return next((at for at in whole if script[at].calls), whole[0] if whole else 0)


def loosened(reply: Reply) -> Reply:
    """For a reply that no longer follows the tool result that it waited for."""
    return replace(reply, when=tuple(one for one in reply.when if one.subject != "tool_result"))


def preceded(script: Script, reply: Reply) -> Script:
    """`reply` answers the call that the target would have answered, and the target answers the next."""
    at = target(script)
    first = replace(reply, when=script[at].when, place="the drill's reply")
    return [*script[:at], first, loosened(script[at]), *script[at + 1 :]]
