"""How a request differs from a recorded one, and what to do about it."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

from msgspec import Struct

from _looptape_server.matching.alignment import counterparts
from _looptape_server.model import varying
from _looptape_server.model.next_steps import NextSteps
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.wording import clip, printable
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.json_values import JsonPath, as_object, canonical, dumps, show_path

_SHOWN = 5
_SHOWN_SPANS = 12
_CONTEXT_WORDS = 4
_COMPARED_WORDS = 600
_ABSENT: Any = object()
_SAFE_TO_IGNORE = (
    varying.UUID,
    varying.DATE_AND_TIME,
    varying.ISO_DATE,
    varying.SLASHED_DATE,
    varying.WRITTEN_DATE,
    varying.TIME_WITH_SECONDS,
    varying.HEX_ID,
)


class Difference(Struct, frozen=True):
    """A path at which two values differ. A side that has nothing there is `_ABSENT`."""

    at: JsonPath
    recorded: Any
    sent: Any
    moved_from: int | None = None
    """The index that a member of a list had, if only its place differs."""

    @property
    def is_removal(self) -> bool:
        """Whether today's side has nothing there, so that `at` is a place in the recording."""
        return self.sent is _ABSENT


def differences(recorded: Any, sent: Any, at: JsonPath = ()) -> Iterator[Difference]:
    """Yield each innermost place at which two JSON values differ. Lists are aligned first."""
    if isinstance(recorded, dict) and isinstance(sent, dict):
        for key in {**recorded, **sent}:
            yield from differences(recorded.get(key, _ABSENT), sent.get(key, _ABSENT), (*at, key))
    elif isinstance(recorded, list) and isinstance(sent, list):
        yield from _list_differences(recorded, sent, at)
    elif _holds_tools(at) and recorded is _ABSENT and isinstance(sent, list) and sent:
        yield from _list_differences([], sent, at)
    elif _holds_tools(at) and sent is _ABSENT and isinstance(recorded, list) and recorded:
        yield from _list_differences(recorded, [], at)
    elif recorded is _ABSENT or sent is _ABSENT or canonical(recorded) != canonical(sent):
        yield Difference(at, recorded, sent)


def _list_differences(recorded: list[Any], sent: list[Any], at: JsonPath) -> Iterator[Difference]:
    """Yield the members that were added, removed or moved, and the differences in the others. Tools pair by name."""
    if _holds_tools(at):
        members = counterparts(list(map(_tool_name, recorded)), list(map(_tool_name, sent)), exact=True)
    else:
        members = counterparts(recorded, sent)
    for member in members:
        old = _ABSENT if member.recorded is None else recorded[member.recorded]
        new = _ABSENT if member.sent is None else sent[member.sent]
        if member.moved:
            yield Difference((*at, member.position), old, new, moved_from=member.recorded)
        yield from differences(old, new, (*at, member.position))


def _holds_tools(at: JsonPath) -> bool:
    return at[-1:] == ("tools",)


def _tool_name(tool: Any) -> str:
    """Return the name in a tool's definition, which may be one level down. A built-in tool goes by its type."""
    fields = as_object(tool)
    names = [fields.get("name"), *(as_object(inner).get("name") for inner in fields.values()), fields.get("type"), tool]
    return next((name for name in names if isinstance(name, str)), dumps(tool))


def shared_length(one: Sequence[Any], other: Sequence[Any]) -> int:
    """Return the length of the longest start that two sequences have in common."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def request_changed(
    recorded: Any, sent: Any, place: str, steps: NextSteps, *, looks_generated: bool = False, rule: str = ""
) -> Unanswerable:
    """Return the error that lists how a request differs from the recording at `place`.

    `rule` says why a value that may vary has not merely done that.
    """
    found = list(islice(differences(recorded, sent), _SHOWN + 1))
    lines = [f"this request equals no recording. It differs from the nearest, {place}, as [-recorded-]{{+sent+}}:"]
    lines += [f"  {printable(show_path(one.at))}: {describe_difference(one)}" for one in found[:_SHOWN]]
    if len(found) > _SHOWN:
        lines.append("  and more")
    hint = (
        f"If the change is meant, keep the recorded replies with {steps.accept}, or record again from this call on "
        f"with {steps.record_changed}."
    )
    if looks_generated:
        hint += f"\nWhat differs looks generated. If it differs on every run, let it vary: run once with {steps.learn}."
    if rule:
        hint = f"{rule}\n{hint}"
    elif volatile := list(dict.fromkeys(filter(None, map(_volatile, found)))):
        ignore = ", ".join(f"{{regex: '{regex}'}}" for regex in volatile)
        hint += f"\nIf the value differs on every run, add this to the cassette:\n  ignore: [{ignore}]"
    return Unanswerable("request-changed", "\n".join(lines), hint, show_path(found[0].at) if found else "")


def _volatile(difference: Difference) -> str | None:
    """Return the regex for a date, a time or an id that accounts for the whole difference, if there is one."""
    old, new = difference.recorded, difference.sent
    if isinstance(old, str) and isinstance(new, str):
        for shape in _SAFE_TO_IGNORE:
            if varying.blurred(old, [shape]) == varying.blurred(new, [shape]):
                return shape
    return None


def describe_difference(difference: Difference) -> str:
    """Show a difference on one line, as `[-recorded-]{+sent+}` or in words such as `tool added: NAME`."""
    old, new = difference.recorded, difference.sent
    if difference.moved_from is not None:
        return _describe_member(difference.at, new, "moved")
    if difference.at and isinstance(difference.at[-1], int):
        if old is _ABSENT:
            return _describe_member(difference.at, new, "added")
        if new is _ABSENT:
            return _describe_member(difference.at, old, "removed")
    if isinstance(old, str) and isinstance(new, str):
        return _word_by_word(old, new)
    return _marked("" if old is _ABSENT else dumps(old), "" if new is _ABSENT else dumps(new))


def _describe_member(at: JsonPath, member: Any, verb: str) -> str:
    """Say what has happened to the member of a list at this path."""
    if _holds_tools(at[:-1]):
        return f"tool {verb}: {clip(_tool_name(member))}"
    is_history = any(at[:-1] == (api.history_key,) for api in APIS.values())
    return f"{'message' if is_history else 'item'} {verb}: {clip(dumps(member), 160)}"


def _marked(old: str, new: str) -> str:
    """Return `[-old-]{+new+}`, without a side that is empty."""

    def shown(text: str) -> str:
        return repr(text[:20])[1:-1] if text.isspace() else clip(text, 100)

    marked = ""
    if old:
        marked += f"[-{shown(old)}-]"
    if new:
        marked += f"{{+{shown(new)}+}}"
    words = old or new
    if (old and new) or words.isspace():
        return marked
    # Words that were added or removed bring the space that parts them from the rest.
    before = " " if words[:1].isspace() else ""
    after = " " if words[-1:].isspace() else ""
    return f"{before}{marked}{after}"


def _word_by_word(old: str, new: str) -> str:
    """Return the first run of changed words, marked, with a few words of context."""
    before, after = re.findall(r"\s+|\S+", old), re.findall(r"\s+|\S+", new)
    start = max(0, shared_length(before, after) - 2 * _CONTEXT_WORDS)
    shown = "... " if start else ""
    before, after = before[start : start + _COMPARED_WORDS], after[start : start + _COMPARED_WORDS]
    group, *_ = SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(2 * _CONTEXT_WORDS)
    for action, old_start, old_end, new_start, new_end in group[:_SHOWN_SPANS]:
        was, now = "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
        if action == "equal":
            shown += printable(re.sub(r"\s+", " ", was)[-100:])
        else:
            shown += _marked(was, now)
    _, _, group_end, _, _ = group[-1]
    if len(group) > _SHOWN_SPANS or group_end < len(before):
        shown += " ..."
    return shown
