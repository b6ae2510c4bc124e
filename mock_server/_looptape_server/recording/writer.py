"""Write a recording as YAML. Each request is written as what it adds to an earlier one."""

from collections.abc import Callable
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.document import CassetteError
from _looptape_server.cassette.exchanges import Exchange
from _looptape_server.cassette.load import VERSION_WITH_SECRETS, Cassette
from _looptape_server.cassette.recorded import Link, link, stored_echo
from _looptape_server.cassette.side_files import extract
from _looptape_server.cassette.vary import home_folder, without_home
from _looptape_server.cassette.yaml_writer import yaml_lines, yaml_member
from _looptape_server.matching.comparison import Comparison, Fingerprint
from _looptape_server.matching.varying.marks import marks_in_reply
from _looptape_server.model.reply import Mark, Recorded, RecordedRequest, Reply, SecretOrigin
from _looptape_server.providers.registry import APIS
from _looptape_server.recording.sharing import share_long_values
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, canonical, dumps, encode, without

_WORTH_SHARING = 1000
"""The bytes that an unrelated request must have in common with an earlier one to build on it."""


class _Earlier(Struct):
    """A numbered call that later requests can continue."""

    number: int
    link: Link


class Written(Struct, frozen=True):
    """A cassette as it goes to disk."""

    text: str
    files: dict[str, bytes]
    """The data of its side files, by name."""
    check: Callable[[Cassette], None]
    """Raises CassetteError unless a cassette that was loaded from the text holds every request."""


class Writer:
    """Makes the text of a cassette, entry by entry. Format 2 becomes 3 where it needs `secrets` or `provider`."""

    def __init__(self, heading: str, version: int, scrubber: Scrubber) -> None:
        self._replies: list[JsonObject] = []
        self._reply_texts: list[str] = []
        self._fingerprints: list[Fingerprint | None] = []
        self._exchanges: list[str] = []
        self._files: dict[str, bytes] = {}
        self._heading = heading
        self._version = version
        self._home = home_folder() if version > 1 else ""
        self._scrubber = scrubber
        self._comparison = Comparison((), scrubber)
        self._by_prefix: dict[int, _Earlier] = {}
        self._answered = 0
        """How many calls have a 200, and so a number."""

    def written(self, settings: JsonObject, *, share: bool) -> Written:
        """Return the whole cassette. Without `share`, the text of the earlier entries is reused, which is quicker."""
        if share and self._version > 1:
            replies = [yaml_member(keys) for keys in share_long_values(self._replies)]
        else:
            replies = self._reply_texts
            replies += map(yaml_member, self._replies[len(replies) :])
        version = VERSION_WITH_SECRETS if "provider" in settings and self._version > 1 else self._version
        text = self._heading + yaml_lines({"looptape": version, **without_home(settings, self._home)})
        text += "replies:\n" + "\n".join(replies) if replies else "replies: []\n"
        if self._exchanges:
            text += "\nexchanges:\n" + "\n".join(self._exchanges)
        return Written(text, self._files, self._check)

    def _check(self, loaded: Cassette) -> None:
        read = [reply.request and self._comparison.fingerprint(reply.request) for reply in loaded.replies]
        if read != self._fingerprints or len(loaded.exchanges) != len(self._exchanges):
            raise CassetteError("the new text does not load back as it was recorded, which is a bug in looptape")

    def add_exchange(self, exchange: Exchange) -> None:
        self._exchanges.append(yaml_member(self._as_stored(exchange.document())))

    def add_reply(self, reply: Reply, request: RecordedRequest | None) -> None:
        """Add a reply that has been scrubbed, with its request if it has one."""
        keys = dict(reply.source)
        fingerprint = parent = None
        if request:
            fingerprint = self._comparison.fingerprint(request)
            request = replace(request, settings=self._scrubber.value(request.settings))
            parent, keep = self._parent(request, fingerprint)
            keys["request"] = self._request_keys(request, parent, keep)
            if reply.recorded and reply.recorded.status == 200:
                self._answered += 1
                keys["request"] = {"call": self._answered, **keys["request"]}
                labelled = replace(reply, label=f"call {self._answered}")
                self._index(_Earlier(self._answered, link(labelled, request, echo_refers=self._version > 1)))
        if reply.recorded:
            inherited_echo = parent.link.echo if parent else {}
            referred_to = request if self._version > 1 else None
            keys["recorded"] = _recorded_keys(reply.recorded, inherited_echo, referred_to, name_api=not request)
            if request and _needs_origins(reply, reply.recorded):
                origins = list(map(_origin_keys, reply.recorded.secrets or ()))
                keys["recorded"] = {"secrets": origins, **keys["recorded"]}
                self._version = VERSION_WITH_SECRETS
        self._replies.append(self._as_stored(keys))
        self._fingerprints.append(fingerprint)

    def _as_stored(self, keys: JsonObject) -> JsonObject:
        """Return an entry with references in place of its large files, and without the author's home folder."""
        return dict(without_home(extract(keys, self._files), self._home))

    def _index(self, earlier: _Earlier) -> None:
        """File a call under every prefix of its history, for `_parent` to find."""
        history = self._comparison.fingerprint(replace(earlier.link.request, items=earlier.link.history))
        for prefix in _prefixes(earlier.link.request.api, history):
            self._by_prefix[prefix] = earlier

    def _parent(self, request: RecordedRequest, fingerprint: Fingerprint) -> tuple[_Earlier | None, int]:
        """Return the latest call with the longest start of history in common, and the length of that start.

        There is no parent if the request neither extends that call's whole history nor shares much with it.
        """
        prefixes = _prefixes(request.api, fingerprint)
        for keep in reversed(range(len(prefixes))):
            if earlier := self._by_prefix.get(prefixes[keep]):
                before = earlier.link.request.settings
                same = [value for key, value in request.settings.items() if before.get(key) == value]
                if keep == len(earlier.link.history) or len(encode([same, request.items[:keep]])) > _WORTH_SHARING:
                    return earlier, keep
                break
        return None, 0

    def _request_keys(self, request: RecordedRequest, parent: _Earlier | None, keep: int) -> JsonObject:
        """Return the `request` key of a reply: what differs from its parent, of which it keeps `keep` items."""
        before = parent.link.request.settings if parent else {}
        body = {
            key: value
            for key, value in request.settings.items()
            if key not in before or canonical(before[key]) != canonical(value)
        }
        body[APIS[request.api].history_key] = self._scrubber.value(request.items[keep:])
        if parent is None:
            return {"api": request.api, "body": body}
        keys: JsonObject = {"continues": parent.number}
        if keep < len(parent.link.history):
            keys["keep"] = keep
        if removed := [key for key in before if key not in request.settings]:
            keys["removed"] = removed
        return {**keys, "body": body}


def _prefixes(api: str, fingerprint: Fingerprint) -> list[int]:
    """Return a hash for each start of a history, from the empty one to the whole."""
    return list(accumulate(fingerprint[1:], lambda so_far, digest: hash((so_far, digest)), initial=hash(api)))


def _needs_origins(reply: Reply, recorded: Recorded) -> bool:
    """True if a reply has a mark to fill, or one in a tool call that format 2's rule might fill wrongly."""
    if recorded.secrets is None:
        return False
    return bool(marks_in_reply(reply.parts if recorded.secrets else reply.calls))


def _origin_keys(origin: SecretOrigin) -> JsonObject:
    keys = {"to": _mark_keys(origin.target), "from": _mark_keys(origin.source)}
    return {**keys, "escaped": True} if origin.is_escaped else keys


def _mark_keys(mark: Mark) -> JsonObject:
    keys: JsonObject = {"at": [mark.position, *mark.path]}
    if mark.of > 1:
        keys |= {"mark": mark.number, "of": mark.of}
    if mark.after:
        keys["after"] = mark.after
    return keys


def _recorded_keys(
    recorded: Recorded, inherited_echo: JsonObject, request: RecordedRequest | None, *, name_api: bool
) -> JsonObject:
    """Return the `recorded` key of a reply, without what is a default or is inherited from its parent."""
    keys: JsonObject = {}
    if name_api:
        keys["api"] = recorded.api
    if recorded.status != 200:
        keys["status"] = recorded.status
    if recorded.headers:
        keys["headers"] = recorded.headers
    if recorded.seconds:
        keys["seconds"] = list(recorded.seconds)
    if recorded.despite:
        keys["despite"] = list(recorded.despite)
    if recorded.added_tokens:
        keys["added_tokens"] = recorded.added_tokens
    body = recorded.body
    if isinstance(body, dict):
        if recorded.status == 200:
            echo = stored_echo(APIS[recorded.api], body, request)
            if canonical(echo) != canonical(inherited_echo):
                keys["echo"] = dumps(echo)
            body = without(body, *echo)
        keys["body"] = dumps(body)
    elif isinstance(body, str):
        keys["text"] = body
    if recorded.checksum:
        keys["checksum"] = recorded.checksum
    if recorded.events is not None:
        keys["events"] = dumps(recorded.events)
    return keys
