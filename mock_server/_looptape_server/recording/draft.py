"""The entries of a cassette that is being recorded. They become text only when it is saved."""

import math
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.exchanges import Exchange
from _looptape_server.matching.varying.marks import marks_in_reply
from _looptape_server.matching.varying.origins import find_origins, moved_origins, secrets_in_reply
from _looptape_server.model.reply import Mark, RecordedRequest, Reply
from _looptape_server.recording.entries import scrub_exchange, scrub_reply
from _looptape_server.recording.writer import Writer, Written
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, dumps, encode


class Entry(Struct, eq=False):
    """A reply of the new cassette, with its request if it has one."""

    reply: Reply
    request: RecordedRequest | None
    position: float = math.inf
    """That of the old cassette's reply which it keeps or replaces. The new cassette is in this order."""
    scrubbed_at: int | None = None
    """The version of the scrubber that has been over its reply."""
    as_added: Reply | None = None
    """Its reply before the draft scrubbed it."""

    def secrets(self) -> dict[Mark, str]:
        """Return the secrets behind the marks of its reply, as far as this run has seen them."""
        added = self.as_added or self.reply
        if not (added.recorded and marks_in_reply(self.reply.parts)):
            return {}
        clear = added.recorded.unscrubbed() if added.recorded.unscrubbed else added.parts
        return secrets_in_reply(self.reply.parts, clear)


class Draft:
    """A cassette that is being recorded."""

    def __init__(self, heading: str, version: int, scrubber: Scrubber) -> None:
        self.replies: list[Entry] = []
        self.exchanges: list[Exchange] = []
        self._new_writer = partial(Writer, heading, version, scrubber)
        self._version = version
        self._scrubber = scrubber
        self._items: dict[bytes, Any] = {}
        self._item_ids: set[int] = set()
        """The identities of `_items`, by which one that comes again is known without being encoded."""
        self._writer = self._new_writer()
        self._written: list[Entry | Exchange] = []
        self._last_text = ""

    @property
    def has_answer(self) -> bool:
        """Whether a call has been answered with a 200."""
        return any(entry.reply.recorded and entry.reply.recorded.status == 200 for entry in self.replies)

    @property
    def apis(self) -> set[str]:
        """The names of the APIs that its requests were sent to."""
        return {entry.request.api for entry in self.replies if entry.request}

    def add(self, entry: Entry) -> None:
        if entry.request:
            items = [self._kept_once(item) for item in entry.request.items]
            entry.request = replace(entry.request, items=items)
            for secret in entry.secrets().values():
                if secret in dumps([entry.request.settings, items]):  # There it may have had no label.
                    self._scrubber.learn_value(secret)
        entry.as_added = entry.reply
        self.replies.append(entry)

    def remove(self, entry: Entry | Exchange | None) -> None:
        self.replies = [one for one in self.replies if one is not entry]
        self.exchanges = [one for one in self.exchanges if one is not entry]

    def request_text(self) -> str:
        """Return all that the requests say, as JSON, to look for values in."""
        settings = {encode(entry.request.settings) for entry in self.replies if entry.request}
        return b" ".join([*settings, *self._items, *(encode(one.request) for one in self.exchanges)]).decode()

    def write(self, settings: JsonObject) -> Written:
        """Write all the entries, with every secret scrubbed that is known by now."""
        self._start_again()
        return self._write_the_rest().written(settings, share=True)

    def write_quickly(self, settings: JsonObject) -> Written:
        """Add the new entries to the text of the last time, unless that is out of date. A proxy does this each call."""
        current = {id(entry) for entry in (*self.replies, *self.exchanges)}
        if any(id(entry) not in current for entry in self._written) or self._scrubber.holds_learned(self._last_text):
            self._start_again()
        written = self._write_the_rest().written(settings, share=False)
        self._last_text = written.text
        return written

    def _kept_once(self, item: Any) -> Any:
        """Return the draft's own copy of an item, since each request repeats the history of the one before."""
        if id(item) not in self._item_ids:
            item = self._items.setdefault(encode(item), item)
            self._item_ids.add(id(item))
        return item

    def _start_again(self) -> None:
        self._writer = self._new_writer()
        self._written = []

    def _write_the_rest(self) -> Writer:
        written = {id(entry) for entry in self._written}
        for entry in sorted(self.replies, key=lambda entry: entry.position):
            if id(entry) not in written:
                if entry.request and entry.scrubbed_at != self._scrubber.version:
                    entry.reply = scrub_reply(entry.reply, self._scrubber)
                    entry.scrubbed_at = self._scrubber.version
                self._writer.add_reply(self._with_origins(entry), entry.request)
        for exchange in self.exchanges:
            if id(exchange) not in written:
                self._writer.add_exchange(scrub_exchange(exchange, self._scrubber))
        self._written = [*self.replies, *self.exchanges]
        return self._writer

    def _with_origins(self, entry: Entry) -> Reply:
        """Return an entry's reply, with the places in its request that held its secrets."""
        reply, added = entry.reply, entry.as_added
        marks = marks_in_reply(reply.parts)
        if not (marks and entry.request and reply.recorded and added):
            return reply
        secrets = entry.secrets()
        if reply.recorded.secrets is None and (not secrets or self._version == 1):
            return reply
        origins = find_origins(secrets, entry.request, self._scrubber) if secrets else []
        if added.request:  # It comes from the old cassette, which knows of secrets that this run has not seen.
            kept = moved_origins(reply.recorded.secrets or (), added.request, entry.request, self._scrubber)
            origins += [origin for origin in kept if origin.target in marks and origin.target not in secrets]
        return replace(reply, recorded=replace(reply.recorded, secrets=tuple(origins)))
