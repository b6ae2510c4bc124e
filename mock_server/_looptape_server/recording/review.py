"""Review a changed request before it is accepted: say what has changed, and whether the recorded reply still fits.

A reply no longer fits if it calls a tool that is not offered, if its input breaks today's schema, or if a tool's
result has turned into an error. Such a result has `is_error`, starts with "error" or "failed", or names an exception,
or is a JSON object whose `error`, `errors`, `status`, `ok` or `success` says so.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from _looptape_server.checks.script_fit import check_tool_call
from _looptape_server.matching.difference import describe_difference, differences
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.reply import RecordedRequest, Reply
from _looptape_server.model.wording import clip, printable
from _looptape_server.providers.interface import NO_CONTEXT
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.json_values import JsonObject, decode_or, dumps

_FAILURE = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b|Traceback \(most recent|^\W*(?i:error|failed|exception)\b")


class Change(NamedTuple):
    """A difference that was accepted. Equal ones are the same change, in whichever call or cassette."""

    subject: str
    """What has changed, such as `system`, `tools` or `tool result`."""
    description: str


def objection(reply: Reply, today: Conversation) -> str | None:
    """Say why a recorded reply cannot be kept for today's request. None if a model might have given it all the same."""
    assert reply.request
    api = APIS[reply.request.api]
    recorded = api.read({**reply.request.settings, api.history_key: reply.request.items}, NO_CONTEXT)
    for call in reply.calls:
        problem = check_tool_call(call, reply.place, today)
        if problem and not check_tool_call(call, reply.place, recorded):  # A model may have erred when it was recorded.
            return problem.message
    names = {call.key: call.name for call in today.calls}
    succeeded = {result.key for result in recorded.results if not _has_failed(result)}
    for result in today.results:
        if result.key in succeeded and _has_failed(result):
            return f"the result of {clip(names.get(result.key, 'a tool'))!r} is now an error: {clip(result.text, 200)}"
    return None


def changes(recorded: JsonObject, accepted: JsonObject, conversation: Conversation) -> Iterator[Change]:
    """Yield the differences between two views of a call's request."""
    history_key = APIS[conversation.api].history_key
    for difference in differences(recorded, accepted):
        key, *inside = difference.at
        subject = _subject_of_item(conversation, inside[0]) if key == history_key and inside else str(key)
        if key == history_key and len(inside) == 1 and difference.is_removal:  # Today's turns cannot say what it was.
            subject = "history"
        yield Change(printable(subject), describe_difference(difference))


def _subject_of_item(conversation: Conversation, position: str | int) -> str:
    turns = [turn for turn in conversation.turns if turn.start <= int(position) < len(conversation.items)]
    if not turns:
        return "history"
    return "tool result" if turns[-1].results else turns[-1].role


def _has_failed(result: Part) -> bool:
    if result.is_error:
        return True
    text = result.text
    fields = decode_or(text, None)
    if isinstance(fields, dict):
        if fields.get("error") or fields.get("errors") or fields.get("status") in ("error", "failed"):
            return True
        if fields.get("ok") is False or fields.get("success") is False:
            return True
        text = dumps({key: value for key, value in fields.items() if value})  # `"error": null` reports none.
    return _FAILURE.search(text[:500]) is not None


def added_text(recorded: JsonObject, accepted: JsonObject) -> list[str]:
    """Return the words that only the accepted request has, in which today's clock or folders may show."""
    old, new = (set(re.split(r'\\n|"', dumps(view))) for view in (recorded, accepted))
    old_words = {word for line in old for word in line.split()}
    return [line for line in new - old if not old_words.issuperset(line.split())]


def with_echo_of(accepted: RecordedRequest, reply: Reply) -> Reply:
    """Return a recorded reply whose response repeats the accepted request, where it repeated the recorded one."""
    recorded = reply.recorded
    if not (reply.request and recorded and recorded.status == 200 and isinstance(recorded.body, dict)):
        return reply
    settings = reply.request.settings
    repeated = [key for key in APIS[recorded.api].echoed if key in settings and recorded.body.get(key) == settings[key]]
    echo = {key: accepted.settings.get(key) for key in repeated}
    return replace(reply, recorded=replace(recorded, body=recorded.body | echo))
