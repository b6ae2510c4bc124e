"""The text of a cassette that is being recorded. Each request is written as what it adds to an earlier one."""

from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from looptape.mock_server.cassette.document import CassetteError
from looptape.mock_server.cassette.exchanges import Exchange
from looptape.mock_server.cassette.load import VERSION, Cassette
from looptape.mock_server.cassette.recorded import Link, link
from looptape.mock_server.cassette.side_files import extract
from looptape.mock_server.cassette.yaml_writer import yaml_lines, yaml_member
from looptape.mock_server.matching.comparison import Comparison, Fingerprint
from looptape.mock_server.model.reply import Recorded, RecordedRequest, Reply
from looptape.mock_server.providers.registry import APIS
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import JsonObject, canonical, dumps, encode, without

_WORTH_SHARING = 1000
"""The bytes that an unrelated request must have in common with an earlier one to build on it."""


class Entry(Struct, eq=False):
    text: str
    fingerprint: Fingerprint | None = None


class _Earlier(Struct):
    number: int
    link: Link


class Draft:
    def __init__(self, heading: str, settings: JsonObject, scrubber: Scrubber) -> None:
        self.replies: list[Entry] = []
        self.exchanges: list[Entry] = []
        self.files: dict[str, bytes] = {}
        self._heading, self._settings = heading, settings
        self._scrubber = scrubber
        self._comparison = Comparison((), scrubber)
        self._by_prefix: dict[int, _Earlier] = {}
        self.answered = 0
        """How many calls have a 200, and so a number."""

    def text(self) -> str:
        head = self._heading + yaml_lines({"looptape": VERSION, **self._settings})
        replies = "replies:\n" + "\n".join(entry.text for entry in self.replies) if self.replies else "replies: []\n"
        exchanges = "\nexchanges:\n" + "\n".join(entry.text for entry in self.exchanges) if self.exchanges else ""
        return head + replies + exchanges

    def check(self, loaded: Cassette) -> None:
        """Raises CassetteError unless the text, loaded again, holds every request."""
        known: dict[int, bytes] = {}
        read = [reply.request and self._comparison.fingerprint(reply.request, known) for reply in loaded.replies]
        if read != [entry.fingerprint for entry in self.replies] or len(loaded.exchanges) != len(self.exchanges):
            raise CassetteError("the new text does not load back as it was recorded, which is a bug in looptape")

    def remove(self, entry: Entry | None) -> None:
        self.replies = [one for one in self.replies if one is not entry]
        self.exchanges = [one for one in self.exchanges if one is not entry]

    def add_exchange(self, exchange: Exchange) -> Entry:
        self.exchanges.append(Entry(yaml_member(extract(exchange.document(), self.files))))
        return self.exchanges[-1]

    def add_reply(self, reply: Reply, asked: RecordedRequest | None) -> Entry:
        keys, entry, parent = dict(reply.source), Entry(""), None
        if asked:
            entry.fingerprint = self._comparison.fingerprint(asked)
            asked = replace(asked, settings=self._scrubber.value(asked.settings))
            parent, keep = self._parent(asked, entry.fingerprint)
            keys["request"] = self._request(asked, parent, keep)
            if reply.recorded and reply.recorded.status == 200:  # An error may yet be dropped, so none builds on it.
                self.answered += 1
                keys["request"] = {"call": self.answered, **keys["request"]}
                self._offer(_Earlier(self.answered, link(replace(reply, label=f"call {self.answered}"), asked)))
        if reply.recorded:
            keys["recorded"] = _recorded(reply.recorded, parent.link.echo if parent else {}, name_api=not asked)
        entry.text = yaml_member(extract(keys, self.files))
        self.replies.append(entry)
        return entry

    def _offer(self, earlier: _Earlier) -> None:
        history = self._comparison.fingerprint(replace(earlier.link.request, items=earlier.link.history))
        for prefix in _prefixes(earlier.link.request.api, history):
            self._by_prefix[prefix] = earlier

    def _parent(self, asked: RecordedRequest, fingerprint: Fingerprint) -> tuple[_Earlier | None, int]:
        """The latest call with the longest run of history in common, and the length of that run."""
        for keep, prefix in reversed(list(enumerate(_prefixes(asked.api, fingerprint)))):
            if earlier := self._by_prefix.get(prefix):
                same = [
                    value for key, value in asked.settings.items() if earlier.link.request.settings.get(key) == value
                ]
                if keep == len(earlier.link.history) or len(encode([same, asked.items[:keep]])) > _WORTH_SHARING:
                    return earlier, keep
                break
        return None, 0

    def _request(self, asked: RecordedRequest, parent: _Earlier | None, keep: int) -> JsonObject:
        before = parent.link.request.settings if parent else {}
        body = {
            key: one
            for key, one in asked.settings.items()
            if key not in before or canonical(before[key]) != canonical(one)
        }
        body[APIS[asked.api].history_key] = self._scrubber.value(asked.items[keep:])
        if parent is None:
            return {"api": asked.api, "body": body}
        request: JsonObject = {"continues": parent.number}
        if keep < len(parent.link.history):
            request["keep"] = keep
        if removed := [key for key in before if key not in asked.settings]:
            request["removed"] = removed
        return {**request, "body": body}


def _prefixes(api: str, fingerprint: Fingerprint) -> list[int]:
    """A hash for each length of history, from none on."""
    return list(accumulate(fingerprint[1:], lambda so_far, digest: hash((so_far, digest)), initial=hash(api)))


def _recorded(recorded: Recorded, inherited: JsonObject, *, name_api: bool) -> JsonObject:
    body, echoed = recorded.body, APIS[recorded.api].echoed if recorded.status == 200 else ()
    echo = {key: body[key] for key in echoed if key in body} if isinstance(body, dict) else inherited
    keys = {
        "api": recorded.api if name_api else None,
        "status": None if recorded.status == 200 else recorded.status,
        "headers": recorded.headers or None,
        "seconds": list(recorded.seconds) if recorded.seconds else None,
        "despite": list(recorded.despite) or None,
        "echo": None if recorded.status != 200 or canonical(echo) == canonical(inherited) else dumps(echo),
        "body": dumps(without(body, *echoed)) if isinstance(body, dict) else None,
        "text": body if isinstance(body, str) else None,
        "checksum": recorded.checksum or None,
        "events": None if recorded.events is None else dumps(recorded.events),
    }
    return {key: value for key, value in keys.items() if value is not None}
