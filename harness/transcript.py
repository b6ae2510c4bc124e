"""Calls as a few short lines each."""

from collections.abc import Collection, Sequence

from mock_server.call import Call, notes
from mock_server.conversation import Conversation, Part
from mock_server.wire import as_object, as_text, dumps
from mock_server.wording import clip, count

_WIDTH = 70
_MAX_PARTS = 6
_MAX_CALLS = 8


def transcript(calls: Sequence[Call], marked: Collection[int] = (), cassette_name: str = "") -> str:
    """Of many calls, only the first, the last and those that lead to a marked number are shown."""
    apis = ", ".join(dict.fromkeys(call.api for call in calls))
    title = f"{count(len(calls), 'call')} to {apis}" if calls else "No calls"
    lines = [f"{title}, with {cassette_name}" if cassette_name else title]
    width = len(str(calls[-1].number)) if calls else 0
    done = 0
    for position in _shown(calls, marked):
        if position > done:
            lines.append(f"  {'':{width}}  ... {count(position - done, 'call')} ...")
        call, done = calls[position], position + 1
        first, *rest = call_lines(call)
        lines.append(f"{'>' if call.number in marked else ' '} {call.number:{width}}  {first}")
        lines += [f"  {'':{width}}  {line}" for line in rest]
    return "\n".join(lines)


def call_lines(call: Call) -> list[str]:
    """What is new in one call, and what was answered."""
    rows = [*_abridged(_sent(call)), *_abridged(_answered(call))]
    return [f"{label:8} {text}".rstrip() for label, text in rows]


def signature(name: str, input: object) -> str:
    return f"{clip(name, 64)}({clip(dumps(input), _WIDTH)})"


def describe(part: Part) -> str:
    """A part of a request or of a reply, on one line."""
    if part.kind == "tool_use":
        return f"{signature(part.name, part.input)} {_id(part)}"
    if part.kind == "tool_result":
        return f"result for {_id(part)}: {_words(part.text)}"
    if part.kind == "other":
        return f"({clip(as_text(part.raw.get('type')), 40) or 'unknown'})"
    return _words(part.text) if part.kind == "text" else f"({part.kind}) {clip(part.text, _WIDTH)}".rstrip()


def _shown(calls: Sequence[Call], marked: Collection[int]) -> list[int]:
    if len(calls) <= _MAX_CALLS:
        return list(range(len(calls)))
    last = len(calls) - 1
    ends = [position for position, call in enumerate(calls) if call.number in marked] or [last]
    return sorted({0, last, *(position for end in ends for position in range(max(end - 2, 0), end + 1))})


def _sent(call: Call) -> list[tuple[str, str]]:
    if call.retry:
        return [("retry", f"attempt {call.retry + 1}")]
    if notes(call).refused and not notes(call).new_results and not isinstance(call.request, dict):
        return [("sent", _words(call.body[:1000].decode(errors="replace")))]
    c = notes(call).conversation()
    results = c.results[-notes(call).new_results :] if notes(call).new_results else []
    names = {part.id: f"{clip(part.name, 64)} " for part in c.calls}
    rows = [
        ("result", f"{names.get(part.id, '')}{_id(part)}{' (error)' * part.is_error}: {_words(part.text)}")
        for part in results
    ]
    return rows + [("user", describe(part)) for part in _new_words(c)] or [("sent", count(len(c.items), "message"))]


def _new_words(c: Conversation) -> list[Part]:
    """What the user said since the last reply or result."""
    words: list[Part] = []
    for turn in reversed(c.turns):
        for part in reversed(turn.parts):
            if turn.role == "assistant" or part.kind == "tool_result":
                return words[::-1]
            if turn.role == "user":
                words.append(part)
    return words[::-1]


def _answered(call: Call) -> list[tuple[str, str]]:
    known = notes(call)
    rows = []
    if known.served:
        rows = [("reply", describe(part)) for part in known.served.parts] or [("reply", "(empty)")]
        if (reason := known.api.stop_reason(known.served.response)) not in ("end_turn", "tool_use"):
            rows.append(("stop", clip(reason)))
    elif known.refused:
        rows = [("refused", str(call.status))]
    elif call.status >= 400:
        message = as_text(as_object(as_object(call.response).get("error")).get("message"))
        said = "from looptape" if message.startswith("looptape:") else clip(message, _WIDTH)
        rows = [("error", f"{call.status} {said}")]
    if known.fault:
        rows.append(("fault", str(known.fault)))
    return rows or [("reply", "(none)")]


def _abridged(rows: list[tuple[str, str]]) -> list[tuple[str, str]]:
    if len(rows) <= _MAX_PARTS:
        return rows
    return [*rows[: _MAX_PARTS - 2], ("", f"... {len(rows) - _MAX_PARTS + 1:,} more ..."), rows[-1]]


def _id(part: Part) -> str:
    return f"[{clip(part.id, 64) or 'no id'}]"


def _words(text: str) -> str:
    return clip(text, _WIDTH) or "(empty)"
