"""The replies of each drill. Real tools run, so no call gets a value that the cassette does not give it."""

import json
from typing import Any

from msgspec.structs import replace

from looptape.harness.drills.script import Script, loosened, preceded, target
from looptape.mock_server.for_harness import APIS, Api
from looptape.mock_server.model.call import Call, details_of
from looptape.mock_server.model.conversation import Part, Tool
from looptape.mock_server.model.reply import ApiError, Reply
from looptape.mock_server.wire.json_values import JsonObject, as_list, as_object

CUT_MARK = "DrillCutCall"
"""In the id of each call that is cut off."""
_SPARE_ANSWERS = 100


def parallel_calls(script: Script) -> Script:
    """A lone call is made twice."""
    at = target(script)
    reply = script[at]
    doubled = reply if len(reply.calls) > 1 else replace(reply, parts=(*reply.parts, *reply.calls))
    return [*script[:at], doubled, *script[at + 1 :]]


def text_before_call(script: Script) -> Script:
    return [_talking(reply) if reply.calls else reply for reply in script]


def _talking(reply: Reply) -> Reply:
    at = reply.parts.index(reply.calls[0])
    if any(part.kind == "text" and part.text for part in reply.parts[:at]):
        return reply
    return replace(reply, parts=(*reply.parts[:at], Part("text", "Let me look into that."), *reply.parts[at:]))


def thinking_first(script: Script) -> Script:
    return [
        replace(reply, parts=(Part("thinking", f"Let me think about step {step}."), *reply.parts))
        if reply.parts and reply.parts[0].kind != "thinking"
        else reply
        for step, reply in enumerate(script, 1)
    ]


def unknown_tool(script: Script) -> Script:
    return preceded(script, Reply((replace(_call(script), name="no_such_tool"),)))


def bad_arguments(script: Script) -> Script:
    """Only a required argument is left out: without an optional one, the tool would do something else."""
    own = _call(script)

    def make(call: Call) -> JsonObject:
        given = dict(as_object(own.input))
        tool = details_of(call).conversation().tools.get(own.name, Tool())
        required = as_list(as_object(tool.schema).get("required"))
        if omitted := next((name for name in given if name in required), None):
            del given[omitted]
        return {"tool_use": {"name": own.name, "input": {**given, "stray_argument": True}}}

    return preceded(script, Reply(function=make))


def pausing_api() -> Api:
    """Return the API on which a turn can pause."""
    return next(api for api in APIS.values() if api.capabilities.pause)


def pause_turn(script: Script) -> Script:
    """The turn pauses during a search on the server, and goes on with its result."""
    search, found = pausing_api().capabilities.pause or ({}, {})
    at = target(script)
    reply = script[at]
    resumed = replace(reply, parts=(Part("other", raw=found), *reply.parts), times=1)
    again = [replace(reply, times=reply.times - 1)] if reply.times > 1 else []
    paused = preceded([resumed], Reply((Part("other", raw=search),), "pause_turn"))
    return [*script[:at], *paused, *again, *script[at + 1 :]]


def rate_limit(script: Script) -> Script:
    return _failing_once(script, Reply(error=ApiError(429)))


def overloaded(script: Script) -> Script:
    return _failing_once(
        script, Reply(function=lambda call: {"error": details_of(call).api.capabilities.overloaded_status})
    )


def _failing_once(script: Script, failure: Reply) -> Script:
    """It replaces the script's own failures at that place, which together with it would use up the SDK's retries."""
    first = at = target(script)
    while first and not script[first - 1].arrives:
        first -= 1
    return preceded([*script[:first], *script[at:]], failure)


def endless(script: Script, *, limit: int, input_tokens: int | None = None) -> Script:
    """Beyond `limit` there is no reply, which ends an agent that would not stop by itself."""
    at = target(script)
    usage = script[at].usage if input_tokens is None else {"input_tokens": input_tokens}
    earlier = [reply for reply in script[:at] if reply.when == loosened(reply).when]
    return [*earlier, replace(loosened(script[at]), times=limit, usage=usage, delay=0, pace=None)]


def max_tokens(script: Script) -> Script:
    own = _call(script)
    return _interrupted(script, Reply(function=lambda call: {"tool_use": _cut(own, call), "stop_reason": "max_tokens"}))


def refusal(script: Script) -> Script:
    return _interrupted(script, Reply((Part("refusal", "I can't help with that."),)))


def cut_stream(script: Script) -> Script:
    own = _call(script)

    def make(call: Call) -> JsonObject:
        closing_events = details_of(call).api.capabilities.closing_events(call.request)
        return {"tool_use": _cut(own, call), "fault": {"end_after": -closing_events}}

    return _interrupted(script, Reply(function=make))


def _cut(own: Part, call: Call) -> dict[str, Any]:
    prefix = details_of(call).api.capabilities.call_id_prefix
    arguments = json.dumps(as_object(own.input), ensure_ascii=False)
    return {"id": f"{prefix}{CUT_MARK}{call.number:010}", "name": own.name, "input": arguments[:-1]}


def _interrupted(script: Script, reply: Reply) -> Script:
    """An agent that asks again gets the rest of the script, and then its last words again."""
    words = [one.parts for one in script if one.parts and one.ending == "end_turn" and one.arrives]
    spare = Reply(words[-1] if words else (Part("text", "Done."),), times=_SPARE_ANSWERS, place="the drill's reply")
    return [*preceded(script, reply), spare]


def _call(script: Script) -> Part:
    return script[target(script)].calls[0]
