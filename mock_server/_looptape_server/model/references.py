"""Fill in the values that a script takes from tool results, with `$from`."""

import json
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.reply import Reply
from _looptape_server.model.wording import clip, printable
from _looptape_server.wire.json_values import JsonPath, decode, dumps, show_path


class Reference(Struct, frozen=True):
    """One `$from` of a script."""

    at: JsonPath
    """Where it stands in the tool's input, or in the `json` value."""
    tool: str
    selector: JsonPath | re.Pattern[str]
    """A path into the result's JSON, or a regex for its text."""
    place: str
    """Its file and line."""

    def error(self, found: str, hint: str) -> Unanswerable:
        """Return the error that says what this looked for, and what it `found`."""
        if isinstance(self.selector, re.Pattern):
            wanted = f"/{self.selector.pattern}/"
        else:
            wanted = f"`{show_path(self.selector)}`"
        message = f"{self.place} takes {printable(wanted)} from the latest result of {self.tool!r}, but {found}"
        return Unanswerable("reply-failed", message, hint)


def resolve_reply(reply: Reply, conversation: Conversation) -> Reply:
    """Return the reply with a value in place of each reference. Raises Unanswerable if one has none."""
    if not any(part.references for part in reply.parts):
        return reply
    return replace(reply, parts=tuple(resolve_part(part, conversation) for part in reply.parts))


def resolve_part(part: Part, conversation: Conversation) -> Part:
    """Return a tool call, or the text of a `json` key, with a value in place of each reference."""
    if not part.references:
        return part
    is_call = part.kind == "tool_use"
    whole = part.value if is_call else json.loads(part.value)
    for reference in part.references:
        value = _value_of(reference, conversation)
        if is_call and not reference.at and not isinstance(value, dict | str):
            found = f"that is {clip(dumps(value))}, and a tool's whole input is a mapping or text"
            raise reference.error(found, "Put the `$from` under the name of an argument.")
        whole = _with_value(whole, reference.at, value)
    return replace(part, value=whole if is_call else json.dumps(whole, ensure_ascii=False), references=())


def _with_value(whole: Any, at: JsonPath, value: Any) -> Any:
    """Return a copy of a JSON value that has `value` at this path."""
    if not at:
        return value
    changed = whole.copy()
    changed[at[0]] = _with_value(whole[at[0]], at[1:], value)
    return changed


def _value_of(reference: Reference, conversation: Conversation) -> Any:
    text = _latest_result(reference, conversation).text
    if not isinstance(reference.selector, re.Pattern):
        return _follow(reference, reference.selector, text)
    match = reference.selector.search(text)
    group = 1 if reference.selector.groups else 0
    if match is None or match[group] is None:
        raise reference.error(f"it has no match: {clip(text, 200)!r}", "Mend the `regex`, or the tool.")
    return match[group]


def _follow(reference: Reference, path: JsonPath, text: str) -> Any:
    """Return the value at a path in a result's JSON."""
    try:
        value = decode(text.encode(errors="backslashreplace"))
    except ValueError:
        hint = "Have the code send the result as JSON, or take the value with `regex`."
        raise reference.error(f"it is not JSON: {clip(text, 200)!r}", hint) from None
    for depth, step in enumerate(path, 1):
        if not _has(value, step):
            found = f"it has no `{printable(show_path(path[:depth]))}`: {clip(text, 200)}"
            raise reference.error(found, "Mend the `path`, or the tool.")
        value = value[step]
    return value


def _has(value: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(value, list) and -len(value) <= step < len(value)
    return isinstance(value, dict) and step in value


def _latest_result(reference: Reference, conversation: Conversation) -> Part:
    latest = _latest_results(conversation)
    name = reference.tool
    if tool := conversation.tools.get(name):  # A script may say `crm.find` for a call that is named `find`.
        name = tool.name or name
    if name in latest:
        return latest[name]
    found = "this conversation has no tool result"
    if latest:
        found = f"this conversation has results only of {clip(', '.join(latest), 200)}"
    raise reference.error(found, "Name a tool that an earlier reply calls, and keep its result in the history.")


def _latest_results(conversation: Conversation) -> dict[str, Part]:
    """Return each tool's last result, by the tool's name. A result belongs to the last call with its key."""
    names: dict[str, str] = {}
    latest = {}
    for turn in conversation.turns:
        names.update((call.key, call.name) for call in turn.calls)
        latest.update({names[result.key]: result for result in turn.results if result.key in names})
    return latest
