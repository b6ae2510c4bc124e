"""Calls as a few short lines each."""

from collections.abc import Collection, Sequence

from looptape.mock_server.model.call import Call, details_of, error_message
from looptape.mock_server.model.conversation import Conversation, Part
from looptape.mock_server.model.wording import clip, count
from looptape.mock_server.wire.json_values import as_text, dumps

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
    if details_of(call).refused and not details_of(call).new_results and not isinstance(call.request, dict):
        return [("sent", _words(call.body[:1000].decode(errors="replace")))]
    conversation = details_of(call).conversation()
    results = conversation.results[-details_of(call).new_results :] if details_of(call).new_results else []
    names = {part.key: f"{clip(part.name, 64)} " for part in conversation.calls}
    rows = [
        ("result", f"{names.get(part.key, '')}{_id(part)}{' (error)' * part.is_error}: {_words(part.text)}")
        for part in results
    ]
    return rows + [("user", describe(part)) for part in _new_words(conversation)] or [
        ("sent", count(len(conversation.items), "message"))
    ]


def _new_words(conversation: Conversation) -> list[Part]:
    """What the user said since the last reply or result."""
    words: list[Part] = []
    for turn in reversed(conversation.turns):
        for part in reversed(turn.parts):
            if turn.role == "assistant" or part.kind == "tool_result":
                return words[::-1]
            if turn.role == "user":
                words.append(part)
    return words[::-1]


def _answered(call: Call) -> list[tuple[str, str]]:
    known = details_of(call)
    rows = []
    if known.served:
        rows = [("reply", describe(part)) for part in known.served.parts] or [("reply", "(empty)")]
        if (reason := known.served.stop_reason) not in ("end_turn", "tool_use"):
            rows.append(("stop", clip(reason)))
    elif known.refused:
        rows = [("refused", str(call.status))]
    elif call.status >= 400:
        message = error_message(call)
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
