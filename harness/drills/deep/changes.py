"""What the deep drills do to a reply. Each function returns the replies that stand in its place.

The agent's real tools run, so no tool call gets a value that the cassette does not give it.
"""

import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from looptape.harness.drills.deep.site import Site
from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.reply import ApiError, Condition, Fault, FaultKind, Reply

Change = Callable[[Reply, Site], list[Reply]]

_WIDE_TEXT = " Grüße, 完了 🙂"
_LONG_RUN = 30
_SHORT_RUN = 6
_TOKENS_A_ROUND = 6_000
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


def text_before_call(reply: Reply, site: Site) -> list[Reply]:
    if site.text:
        return [reply]
    at = reply.parts.index(reply.calls[0])
    return [replace(reply, parts=(*reply.parts[:at], Part("text", "Let me look into that."), *reply.parts[at:]))]


def thinking_first(reply: Reply, site: Site) -> list[Reply]:
    if reply.parts[0].kind == "thinking":
        return [reply]
    return [replace(reply, parts=(Part("thinking", f"Let me think about step {site.index + 1}."), *reply.parts))]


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


def broken_arguments(reply: Reply, site: Site) -> list[Reply]:
    return [Reply(_cut_parts(reply, site))]


def unknown_tool(reply: Reply, site: Site) -> list[Reply]:
    return [Reply((replace(reply.calls[0], name="no_such_tool"),))]


def same_call(reply: Reply, site: Site) -> list[Reply]:
    return [reply]


def costly_call(reply: Reply, site: Site) -> list[Reply]:
    return [replace(reply, usage={"input_tokens": _COSTLY_TOKENS})]


def long_run(reply: Reply, site: Site) -> list[Reply]:
    return _rounds(reply, site, _LONG_RUN)


def window_fills(reply: Reply, site: Site) -> list[Reply]:
    window = _SHORT_RUN * _TOKENS_A_ROUND
    overflow = Reply(error=site.api.too_long(window + _TOKENS_A_ROUND, window))
    return [*_rounds(reply, site, _SHORT_RUN), overflow]


def _rounds(reply: Reply, site: Site, number: int) -> list[Reply]:
    """Repeat a call with growing usage. Every third round is longer, so that no fixed count of messages fits all.

    A request that does not offer the tool, such as one for a summary, gets none of them.
    """
    offered = tuple(Condition("tools", call.name) for call in reply.calls if call.name in site.request.tools)
    rounds = []
    for count in range(1, number + 1):
        one = replace(reply, usage={"input_tokens": count * _TOKENS_A_ROUND}, when=offered, times=1)
        if count % 3 == 0 and site.request.tool_choice.parallel:
            [one] = parallel_calls(one, site)
        rounds.append(one)
    return rounds
