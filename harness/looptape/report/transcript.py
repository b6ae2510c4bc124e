"""Calls as a few short lines each."""

from collections.abc import Collection, Sequence

from _looptape_server.history.call import Call, error_message
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.wording import clip, count
from _looptape_server.wire.json_values import as_text, dumps

_WIDTH = 70
_MAX_PARTS = 6
_MAX_CALLS = 8

_Row = tuple[str, str]
"""A label and its text."""


def transcript(calls: Sequence[Call], marked: Collection[int] = (), cassette_name: str = "") -> str:
    """List the calls under a title, with `>` at those whose numbers are `marked`. A long run is abridged."""
    title = "No calls"
    if calls:
        apis = ", ".join(dict.fromkeys(call.api for call in calls))
        title = f"{count(len(calls), 'call')} to {apis}"
    if cassette_name:
        title += f", with {cassette_name}"
    if not calls:
        return title

    lines = [title]
    width = len(str(calls[-1].number))
    next_position = 0
    for position in _positions_to_show(calls, marked):
        if left_out := position - next_position:
            lines.append(f"  {'':{width}}  ... {count(left_out, 'call')} ...")
        next_position = position + 1
        call = calls[position]
        mark = ">" if call.number in marked else " "
        first, *rest = call_lines(call)
        lines.append(f"{mark} {call.number:{width}}  {first}")
        lines += [f"  {'':{width}}  {line}" for line in rest]
    return "\n".join(lines)


def call_lines(call: Call) -> list[str]:
    """Return lines that show what is new in a call's request, and what it was answered."""
    rows = [*_abridge(_request_rows(call)), *_abridge(_response_rows(call))]
    return [f"{label:8} {text}".rstrip() for label, text in rows]


def signature(name: str, input: object) -> str:
    """Show a tool call as `name(input)`."""
    return f"{clip(name, 64)}({clip(dumps(input), _WIDTH)})"


def describe(part: Part) -> str:
    """Describe a part of a request or of a reply, on one line."""
    if part.kind == "tool_use":
        return f"{signature(part.name, part.input)} {_id(part)}"
    if part.kind == "tool_result":
        return f"result for {_id(part)}: {_short_text(part.text)}"
    if part.kind == "other":
        return f"({clip(as_text(part.raw.get('type')), 40) or 'unknown'})"
    if part.kind == "text":
        return _short_text(part.text)
    return f"({part.kind}) {clip(part.text, _WIDTH)}".rstrip()


def _positions_to_show(calls: Sequence[Call], marked: Collection[int]) -> list[int]:
    """Choose the calls to show. Of many, those are the first, the last, and each marked one with the two before it."""
    if len(calls) <= _MAX_CALLS:
        return list(range(len(calls)))
    last = len(calls) - 1
    ends = [position for position, call in enumerate(calls) if call.number in marked] or [last]
    return sorted({0, last, *(position for end in ends for position in range(max(end - 2, 0), end + 1))})


def _request_rows(call: Call) -> list[_Row]:
    """Describe what is new in a request: its tool results, and the user's latest parts."""
    if call.retry:
        return [("retry", f"attempt {call.retry + 1}")]
    details = call.details
    if details.refused and not details.new_results and not isinstance(call.request, dict):
        return [("sent", _short_text(call.body[:1000].decode(errors="replace")))]
    conversation = details.conversation()
    rows = []
    if details.new_results:
        names = {part.key: f"{clip(part.name, 64)} " for part in conversation.calls}
        for result in conversation.results[-len(details.new_results) :]:
            heading = names.get(result.key, "") + _id(result)
            if result.is_error:
                heading += " (error)"
            rows.append(("result", f"{heading}: {_short_text(result.text)}"))
    rows += [("user", describe(part)) for part in _new_user_parts(conversation)]
    return rows or [("sent", count(len(conversation.items), "message"))]


def _new_user_parts(conversation: Conversation) -> list[Part]:
    """Return the user's parts since the last reply or tool result."""
    parts: list[Part] = []
    for turn in reversed(conversation.turns):
        for part in reversed(turn.parts):
            if turn.role == "assistant" or part.kind == "tool_result":
                return parts[::-1]
            if turn.role == "user":
                parts.append(part)
    return parts[::-1]


def _response_rows(call: Call) -> list[_Row]:
    """Describe a call's response: the reply, the refusal or the error, and any fault."""
    details = call.details
    rows = []
    if details.served:
        rows = [("reply", describe(part)) for part in details.served.parts] or [("reply", "(empty)")]
        if (reason := details.served.stop_reason) not in ("end_turn", "tool_use"):
            rows.append(("stop", clip(reason)))
    elif details.refused:
        rows = [("refused", str(call.status))]
    elif call.status >= 400:
        message = error_message(call)
        if message.startswith("looptape:"):
            message = "from looptape"
        rows = [("error", f"{call.status} {clip(message, _WIDTH)}")]
    if details.fault:
        rows.append(("fault", str(details.fault)))
    return rows or [("reply", "(none)")]


def _abridge(rows: list[_Row]) -> list[_Row]:
    """Replace the middle of too many rows with their count."""
    if len(rows) <= _MAX_PARTS:
        return rows
    return [*rows[: _MAX_PARTS - 2], ("", f"... {len(rows) - _MAX_PARTS + 1:,} more ..."), rows[-1]]


def _id(part: Part) -> str:
    return f"[{clip(part.id, 64) or 'no id'}]"


def _short_text(text: str) -> str:
    return clip(text, _WIDTH) or "(empty)"
