"""Put today's values into a recorded reply, in place of those that the model saw when it was recorded."""

import re
from typing import Any

from msgspec.structs import replace

from _looptape_server.matching.varying.bindings import Bindings, Pair, is_short, occurrences, without_overlaps
from _looptape_server.matching.varying.labels import ID_WORDS, is_data, label_before, words_of
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import Reply
from _looptape_server.wire.json_values import decode_or, dumps, map_text

_SPOKEN = ("text", "refusal", "tool_use", "content")


def carry(reply: Reply, bindings: Bindings, conversation: Conversation) -> Reply:
    """Return the reply with today's values in its text and its tool inputs. Thinking is signed, so it stays."""
    changed = bindings.changed()
    if not changed:
        return reply
    carrier = _Carrier(changed, conversation)
    parts = tuple(
        part if part.kind == "thinking" else replace(part, value=carrier.value(part.value, part.name))
        for part in reply.parts
    )
    recorded = reply.recorded
    if recorded is None or not isinstance(recorded.body, dict):
        return replace(reply, parts=parts)
    body = map_text(recorded.body, carrier.long_values)
    if parts == reply.parts and body == recorded.body:
        return reply
    source = {key: carrier.value(value) if key in _SPOKEN else value for key, value in reply.source.items()}
    return replace(reply, parts=parts, source=source, recorded=replace(recorded, body=body, events=None, checksum=""))


class _Carrier:
    """Replaces values. A short one, such as a row's number, is replaced only where its label says that it is an id."""

    def __init__(self, changed: dict[str, list[Pair]], conversation: Conversation) -> None:
        self._changed = changed
        self._conversation = conversation

    def value(self, value: Any, tool: str = "", key: str = "") -> Any:
        """Copy a text, or the input of a tool. `key` is the one that the value stands under."""
        if isinstance(value, dict):
            return {name: self.value(member, tool, name) for name, member in value.items()}
        if isinstance(value, list):
            return [self.value(member, tool, key) for member in value]
        if isinstance(value, str) and value not in self._changed:
            return self._text(value, tool, short=True)
        text = value if isinstance(value, str) else dumps(value)
        today = self._today(text, key, tool) if text in self._changed else text
        if today == text:
            return value
        return today if isinstance(value, str) else decode_or(today, value)

    def long_values(self, text: str) -> str:
        """Replace only the values that cannot be there by chance."""
        return self._text(text, "", short=False)

    def _text(self, text: str, tool: str, *, short: bool) -> str:
        pieces = []
        done = 0
        for start, end in without_overlaps(occurrences(text, self._changed)):
            label = label_before(text, start) if short else ""
            pieces += [text[done:start], self._today(text[start:end], label, tool)]
            done = end
        return "".join([*pieces, text[done:]])

    def _today(self, recorded: str, label: str, tool: str) -> str:
        """Choose today's value. Of several things with one short id, the label says which, and else the tool's name."""
        newest_first = self._changed[recorded][::-1]
        if recorded.isdecimal() and is_data(label, recorded):
            return recorded
        if not is_short(recorded):
            return newest_first[0].today
        words = words_of(label)
        if label != "#" and ID_WORDS.isdisjoint(words[-1:]):  # It may still name the thing, as in `ticket 7`.
            named = _best_named(newest_first, words[-1:])
            return named.today if named else recorded
        things = [word for word in words if word not in ID_WORDS]
        if named := _best_named(newest_first, things):
            return named.today
        if things and self._is_unchanged(label, recorded):
            return recorded
        return (_best_named(newest_first, words_of(tool)) or newest_first[0]).today

    def _is_unchanged(self, label: str, recorded: str) -> bool:
        """True if one of today's results has the recorded value under this very label."""
        labelled = re.compile(rf"\b{re.escape(label)}\W{{1,5}}{re.escape(recorded)}\b")
        return any(labelled.search(result.text) for result in self._conversation.results)


def _best_named(pairs: list[Pair], words: list[str]) -> Pair | None:
    """Return the first of the pairs whose source has most of these words. None if no source has any."""

    def shared(pair: Pair) -> int:
        return len(set(words).intersection(words_of(pair.source)))

    return max(filter(shared, pairs), key=shared, default=None)
