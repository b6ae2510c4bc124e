"""Derive each drill's script from the plain one.

The agent's real tools run, so no tool call gets a value that the cassette does not give it.
"""

import json
from typing import Any

from msgspec.structs import replace

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Part, Tool
from _looptape_server.model.references import resolve_part
from _looptape_server.model.reply import ApiError, Reply
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, dumps
from looptape.drills.script import Script, insert_before_target, target, without_result_conditions

CUT_MARK = "DrillCutCall"
"""Part of the id of each tool call that is cut off, so that a judge can find it."""
_SPARE_ANSWERS = 100


def parallel_calls(script: Script) -> Script:
    """Make the target's tool call twice, unless it has several already."""
    at = target(script)
    reply = script[at]
    if len(reply.calls) == 1:
        reply = replace(reply, parts=(*reply.parts, *reply.calls))
    return [*script[:at], reply, *script[at + 1 :]]


def text_before_call(script: Script) -> Script:
    """Put text before the first tool call of each reply."""
    return [_with_text_before_call(reply) for reply in script]


def _with_text_before_call(reply: Reply) -> Reply:
    if not reply.calls:
        return reply
    at = reply.parts.index(reply.calls[0])
    if any(part.kind == "text" and part.text for part in reply.parts[:at]):
        return reply
    return replace(reply, parts=(*reply.parts[:at], Part("text", "Let me look into that."), *reply.parts[at:]))


def thinking_first(script: Script) -> Script:
    """Start each reply with a thinking block."""
    return [_with_thinking(reply, step) for step, reply in enumerate(script, 1)]


def _with_thinking(reply: Reply, step: int) -> Reply:
    if not reply.parts or reply.parts[0].kind == "thinking":
        return reply
    return replace(reply, parts=(Part("thinking", f"Let me think about step {step}."), *reply.parts))


def unknown_tool(script: Script) -> Script:
    """First call a tool that does not exist."""
    return insert_before_target(script, Reply((replace(_target_call(script), name="no_such_tool"),)))


def bad_arguments(script: Script) -> Script:
    """First call the tool with a stray argument, and without a required one.

    An optional argument is never left out: the tool would then run, and do something else.
    """
    tool_call = _target_call(script)

    def make_reply(call: Call) -> JsonObject:
        conversation = call.details.conversation()
        arguments = dict(as_object(resolve_part(tool_call, conversation).input))
        tool = conversation.tools.get(tool_call.name, Tool())
        required = as_list(as_object(tool.schema).get("required"))
        if omitted := next((name for name in arguments if name in required), None):
            del arguments[omitted]
        # As text, in which a `$from` that is data stays data.
        return {"tool_use": {"name": tool_call.name, "input": dumps({**arguments, "stray_argument": True})}}

    return insert_before_target(script, Reply(function=make_reply))


def pausing_api() -> Api:
    """Return the API on which a turn can pause."""
    return next(api for api in APIS.values() if api.capabilities.pause)


def pause_turn(script: Script) -> Script:
    """Pause the turn during a search on the server, and resume it with the search's result."""
    search, found = pausing_api().capabilities.pause or ({}, {})
    at = target(script)
    reply = script[at]
    resumed = replace(reply, parts=(Part("other", raw=found), *reply.parts), times=1)
    paused = insert_before_target([resumed], Reply((Part("other", raw=search),), "pause_turn"))
    if reply.times > 1:  # Only its first use is paused.
        paused.append(replace(reply, times=reply.times - 1))
    return [*script[:at], *paused, *script[at + 1 :]]


def rate_limit(script: Script) -> Script:
    """First answer with a 429."""
    return _failing_once(script, Reply(error=ApiError(429)))


def overloaded(script: Script) -> Script:
    """First answer with the status that the API uses when it is overloaded."""
    return _failing_once(
        script, Reply(function=lambda call: {"error": call.details.api.capabilities.overloaded_status})
    )


def _failing_once(script: Script, failure: Reply) -> Script:
    """Put `failure` before the target, in place of the script's own failures there.

    Both together would use up the SDK's retries.
    """
    first = at = target(script)
    while first and not script[first - 1].arrives:
        first -= 1
    return insert_before_target([*script[:first], *script[at:]], failure)


def endless(script: Script, *, limit: int, input_tokens: int | None = None) -> Script:
    """Repeat the target `limit` times. Then there is no reply, which ends an agent that would not stop by itself."""
    at = target(script)
    usage = script[at].usage
    if input_tokens is not None:
        usage = {"input_tokens": input_tokens}
    earlier = [reply for reply in script[:at] if reply.when == without_result_conditions(reply).when]
    repeated = replace(without_result_conditions(script[at]), times=limit, usage=usage, delay=0, pace=None)
    for_others = [reply for reply in script[at:] if without_result_conditions(reply).when not in ((), repeated.when)]
    return [*earlier, repeated, *for_others]


def max_tokens(script: Script) -> Script:
    """First send the tool call cut off by the token limit."""
    tool_call = _target_call(script)
    return _interrupted(
        script, Reply(function=lambda call: {"tool_use": _cut_off(tool_call, call), "stop_reason": "max_tokens"})
    )


def refusal(script: Script) -> Script:
    """First send a refusal."""
    return _interrupted(script, Reply((Part("refusal", "I can't help with that."),)))


def cut_stream(script: Script) -> Script:
    """First send a stream that ends inside the tool call's arguments."""
    tool_call = _target_call(script)

    def make_reply(call: Call) -> JsonObject:
        closing_events = call.details.api.capabilities.closing_events(call.request)
        return {"tool_use": _cut_off(tool_call, call), "fault": {"end_after": -closing_events}}

    return _interrupted(script, Reply(function=make_reply))


def _cut_off(tool_call: Part, call: Call) -> dict[str, Any]:
    """Return a tool call, in a cassette's form, whose arguments lack their closing brace.

    Free text stays whole: a part of a command could do something else.
    """
    conversation = call.details.conversation()
    tool_call = resolve_part(tool_call, conversation)
    prefix = call.details.api.capabilities.call_id_prefix
    arguments = json.dumps(as_object(tool_call.input), ensure_ascii=False)[:-1]
    if conversation.tool_for(tool_call).takes == "text":
        arguments = tool_call.value
    return {"id": f"{prefix}{CUT_MARK}{call.number:010}", "name": tool_call.name, "input": arguments}


def _interrupted(script: Script, reply: Reply) -> Script:
    """Put `reply` before the target. An agent that goes on gets the rest of the script, then its last answer again."""
    last_answer: tuple[Part, ...] = (Part("text", "Done."),)
    for plain in script:
        if plain.parts and plain.ending == "end_turn" and plain.arrives:
            last_answer = plain.parts
    spare = Reply(last_answer, times=_SPARE_ANSWERS, place="the drill's reply")
    return [*insert_before_target(script, reply), spare]


def _target_call(script: Script) -> Part:
    return script[target(script)].calls[0]
