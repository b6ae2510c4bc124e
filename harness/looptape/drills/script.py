"""A cassette's replies as a script that a drill can edit."""

from msgspec.structs import replace

from _looptape_server.cassette.load import Cassette
from _looptape_server.cassette.recorded import recorded_error
from _looptape_server.model.reply import Fault, Reply

Script = list[Reply]


def scripted(cassette: Cassette) -> Script:
    """Return a cassette's replies without their ids, and without what ties each to one exact request."""
    return [_scripted_reply(reply) for reply in cassette.replies]


def _scripted_reply(reply: Reply) -> Reply:
    if (recorded := reply.recorded) and recorded.status != 200:
        reply = replace(reply, error=recorded_error(recorded))
    elif recorded and recorded.body is None and not reply.parts:  # a stream that never finished
        reply = replace(reply, fault=reply.fault or Fault("end_after", 1))
    return replace(reply.without_ids(), expect=(), request=None, recorded=None, label="")


def target(script: Script) -> int:
    """Return the index of the reply that a drill changes: the first with a tool call, or else the first to arrive."""
    arriving = [index for index, reply in enumerate(script) if reply.arrives]
    for index in arriving:
        if script[index].calls:
            return index
    return arriving[0] if arriving else 0


def without_result_conditions(reply: Reply) -> Reply:
    """Drop a reply's conditions on a tool result, for when it no longer follows that result."""
    return replace(reply, when=tuple(condition for condition in reply.when if condition.subject != "tool_result"))


def insert_before_target(script: Script, reply: Reply) -> Script:
    """Insert `reply` to answer the call that the target would have answered. The target answers the next."""
    at = target(script)
    first = replace(reply, when=script[at].when, place="the drill's reply")
    return [*script[:at], first, without_result_conditions(script[at]), *script[at + 1 :]]
