"""What the drills do to a reply. Each function returns the replies that stand in its place.

The agent's real tools run, so no tool call gets a value that the cassette does not give it.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec.structs import replace

from _looptape_server.auto.answers import call_of
from _looptape_server.model.conversation import Part
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import ApiError, Fault, FaultKind, Reply
from _looptape_server.wire.json_values import as_list, as_object
from looptape.drills.faults.site import Site, unscripted_tools

Change = Callable[[Reply, Site], list[Reply]]

UNKNOWN_TOOL = "no_such_tool"
STRAY_ARGUMENT = "stray_argument"

_WIDE_TEXT = " Grüße, 完了 🙂"
_MANY_CALLS = 6
_LONG_RUN = 30
_SHORT_RUN = 6
_FAILURES_APART = 5
_MOST_OTHER_TOOLS = 3
_TOKENS_A_ROUND = 6_000
_TRICKLED_TOKENS = 100
_COSTLY_TOKENS = 150_000


def setting(**keys: Any) -> Change:
    """Return the change that gives a reply these keys."""
    return lambda reply, site: [replace(reply, **keys)]


def sending(reply: Reply) -> Change:
    """Return the change that puts this reply in the place of another."""
    return lambda original, site: [reply]


def in_form(name: str) -> Change:
    return lambda reply, site: [replace(reply, stream=(*reply.stream, name))]


def overloaded(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(error=ApiError(site.api.capabilities.overloaded_status))]


def bad_key(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(error=site.api.capabilities.bad_key(site.request))]


def no_credit(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(error=site.api.capabilities.no_credit)]


def failed_response(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(_cut_parts(reply, site), fault=Fault("fail"))]


def breaking(kind: FaultKind) -> Change:
    """Return the change that breaks a response in the middle of what it says."""

    def change(reply: Reply, site: Site) -> list[Reply]:
        closing_events = site.api.capabilities.closing_events(site.request.body)
        return [Reply(_cut_parts(reply, site), fault=Fault(kind, -closing_events))]

    return change


def cut_by(stop_reason: str) -> Change:
    """Return the change that stops a reply halfway, for this reason."""
    return lambda reply, site: [Reply(_cut_parts(reply, site), stop_reason)]


def _cut_parts(reply: Reply, site: Site) -> tuple[Part, ...]:
    """Return half of an answer, or a reply up to the closing brace of its first call."""
    if not site.calls:
        return (Part("text", site.text[: len(site.text) // 2 + 1].rstrip()),)
    before = reply.parts[: reply.parts.index(reply.calls[0])]
    if site.tool.takes != "arguments":  # A part of a command could do something else.
        return (*before, reply.calls[0])
    return (*before, _called_with(reply, json.dumps(site.calls[0].input, ensure_ascii=False)[:-1]))


def _called_with(reply: Reply, arguments: str) -> Part:
    return Part("tool_use", arguments, name=reply.calls[0].name)


def parallel_calls(reply: Reply, site: Site) -> list[Reply]:
    if len(reply.calls) > 1:
        return [reply]
    return [replace(reply, parts=(*reply.parts, *reply.calls))]


def many_calls(reply: Reply, site: Site) -> list[Reply]:
    more = [replace(reply.calls[0], id="")] * (_MANY_CALLS - len(reply.calls))
    return [replace(reply, parts=(*reply.parts, *more))]


def reused_ids(reply: Reply, site: Site) -> list[Reply]:
    """Make the calls in two rounds, with the same ids in both."""
    numbers = count()
    parts = [replace(part, id=f"call_{next(numbers)}") if part.kind == "tool_use" else part for part in reply.parts]
    same = replace(reply, parts=tuple(parts))
    return [same, same]


def before_call(text: str) -> Change:
    """Return the change that says this before a reply's first call, unless the reply has text."""

    def change(reply: Reply, site: Site) -> list[Reply]:
        if site.text:
            return [reply]
        at = reply.parts.index(reply.calls[0])
        return [replace(reply, parts=(*reply.parts[:at], Part("text", text), *reply.parts[at:]))]

    return change


def text_after_call(reply: Reply, site: Site) -> list[Reply]:
    return [replace(reply, parts=(*reply.parts, Part("text", "That should tell us.")))]


def several_texts(reply: Reply, site: Site) -> list[Reply]:
    """Split an answer after its first word, as a citation does."""
    *before, last = reply.parts
    word, space, rest = last.text.partition(" ")
    if last.kind != "text" or not (word and rest):
        return [reply]
    return [replace(reply, parts=(*before, Part("text", word + space), Part("text", rest)))]


def commentary_first(reply: Reply, site: Site) -> list[Reply]:
    *before, last = reply.parts
    commentary = Part("other", raw=site.api.capabilities.commentary(site.request, site.ids) or {})
    return [replace(reply, parts=(*before, commentary, last))]


def thinking_first(reply: Reply, site: Site) -> list[Reply]:
    if reply.parts[0].kind == "thinking":
        return [reply]
    return [replace(reply, parts=(Part("thinking", f"Let me think about step {site.index + 1}."), *reply.parts))]


def empty_thinking(reply: Reply, site: Site) -> list[Reply]:
    return _thinking_only_in(Part("thinking", ""), reply)


def redacted_thinking(reply: Reply, site: Site) -> list[Reply]:
    make = site.api.capabilities.redacted_thinking
    return _thinking_only_in(Part("other", raw=make(site.ids)), reply) if make else [reply]


def _thinking_only_in(thought: Part, reply: Reply) -> list[Reply]:
    return [replace(reply, parts=(thought, *(part for part in reply.parts if part.kind != "thinking")))]


def interleaved_thinking(reply: Reply, site: Site) -> list[Reply]:
    [reply] = thinking_first(reply, site)
    again = (Part("thinking", "Let me make sure of that."), replace(reply.calls[0], id=""))
    return [replace(reply, parts=(*reply.parts, *again))]


def pause_turn(reply: Reply, site: Site) -> list[Reply]:
    search, found = site.api.capabilities.pause or ({}, {})
    resumed = replace(reply, parts=(Part("other", raw=found), *reply.parts))
    return [Reply((Part("other", raw=search),), "pause_turn"), resumed]


def wide_characters(reply: Reply, site: Site) -> list[Reply]:
    *before, last = reply.parts
    if last.kind != "text":
        return [reply]
    return [replace(reply, parts=(*before, Part("text", last.text + _WIDE_TEXT)))]


def empty_arguments(reply: Reply, site: Site) -> list[Reply]:
    parts = [_called_with(reply, "") if part is reply.calls[0] else part for part in reply.parts]
    return [replace(reply, parts=tuple(parts))]


def missing_arguments(reply: Reply, site: Site) -> list[Reply]:
    return [Reply((_called_with(reply, "{}"),))]


def bad_arguments(reply: Reply, site: Site) -> list[Reply]:
    """Add a stray argument, and leave a required one out. Without an optional one the tool would do something else."""
    arguments = reply.calls[0].object_input
    required = as_list(as_object(site.tool.schema).get("required"))
    if omitted := next((name for name in arguments if name in required), None):
        del arguments[omitted]
    return [Reply((_called_with(reply, json.dumps({**arguments, STRAY_ARGUMENT: True})),))]


def other_tools(reply: Reply, site: Site) -> list[Reply]:
    """Call each tool that the cassette does not. The probe stands in for it, so it never gets these values."""
    names = unscripted_tools(site)[:_MOST_OTHER_TOOLS]
    calls = []
    for name in names:
        with suppress(Unanswerable):
            calls.append(call_of(name, site.request))
    return [Reply((call,)) for call in calls]


def broken_arguments(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(_cut_parts(reply, site))]


def null_arguments(reply: Reply, site: Site) -> list[Reply]:
    return [Reply((_called_with(reply, "null"),))]


def unknown_tool(reply: Reply, site: Site) -> list[Reply]:
    return [Reply((replace(reply.calls[0], name=UNKNOWN_TOOL),))]


def one_call_fails(reply: Reply, site: Site) -> list[Reply]:
    call = replace(reply.calls[0], id="")
    return [Reply((call, replace(call, name=UNKNOWN_TOOL), call))]


def one_call_broken(reply: Reply, site: Site) -> list[Reply]:
    return [Reply((replace(reply.calls[0], id=""), _cut_parts(reply, site)[-1]))]


def unchanged(reply: Reply, site: Site) -> list[Reply]:
    return [reply]


def last_call_first(reply: Reply, site: Site) -> list[Reply]:
    return [site.last_call or reply]


def costly_call(reply: Reply, site: Site) -> list[Reply]:
    return [replace(reply, usage={"input_tokens": _COSTLY_TOKENS})]


def cached_call(reply: Reply, site: Site) -> list[Reply]:
    return [replace(reply, usage={"input_tokens": 10, "cache_read_input_tokens": _COSTLY_TOKENS})]


def long_run(reply: Reply, site: Site) -> list[Reply]:
    return _rounds(reply, site, _LONG_RUN)


def failing_now_and_then(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(error=ApiError(429)), reply] * _FAILURES_APART


def stalled(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(error=ApiError(500), delay=_too_long(site))]


def stalled_in_stream(reply: Reply, site: Site) -> list[Reply]:
    return [replace(reply, fault=Fault("stall", _too_long(site)))]


def trickling(reply: Reply, site: Site) -> list[Reply]:
    """Stream a reply so slowly that it outlasts the deadline, with no pause so long that a read times out."""
    usage = {"output_tokens": _TRICKLED_TOKENS}
    return [replace(reply, usage=usage, pace=_TRICKLED_TOKENS / _too_long(site), stream=("tiny-deltas",))]


def _too_long(site: Site) -> float:
    return (site.abilities.deadline or 0) + 1


def window_fills(reply: Reply, site: Site) -> list[Reply]:
    window = _SHORT_RUN * _TOKENS_A_ROUND
    overflow = Reply(error=site.api.too_long(window + _TOKENS_A_ROUND, window))
    return [*_rounds(reply, site, _SHORT_RUN), overflow]


def _rounds(reply: Reply, site: Site, number: int) -> list[Reply]:
    """Repeat a call with growing usage. Every third round is longer, so that no fixed count of messages fits all."""
    rounds = []
    for step in range(1, number + 1):
        one = replace(reply, usage={"input_tokens": step * _TOKENS_A_ROUND})
        if step % 3 == 0 and site.request.tool_choice.parallel:
            [one] = parallel_calls(one, site)
        rounds.append(one)
    return rounds
