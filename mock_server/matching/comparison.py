"""When two requests are the same: in their wire form, less what is harmless, secret or ignored."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from looptape.mock_server.cassette.ignore import Ignore, without_path
from looptape.mock_server.model.conversation import Conversation
from looptape.mock_server.model.reply import RecordedRequest
from looptape.mock_server.providers.interface import Api
from looptape.mock_server.providers.registry import APIS
from looptape.mock_server.redaction.scrubber import Scrubber
from looptape.mock_server.wire.json_values import JsonObject, canonical, encode, map_text, without

Fingerprint = tuple[bytes, ...]
"""A digest of the API and the settings, and then one for each item of history."""

_CACHED_BYTES = 32 * 2**20


def recorded_request(conversation: Conversation) -> RecordedRequest:
    """Return a call as a recording holds it. Stored history is spelled out, in place of the key that names it."""
    api = APIS[conversation.api]
    settings = without(conversation.body, api.history_key, *api.transport_keys)
    if not conversation.partial:
        settings = without(settings, *api.continuation_keys)
    return RecordedRequest(api.name, settings, conversation.items)


class Comparison:
    def __init__(self, ignore: Iterable[Ignore], scrubber: Scrubber) -> None:
        self._paths = [one for one in ignore if isinstance(one, tuple)]
        self._regexes = [one for one in ignore if not isinstance(one, tuple)]
        self._scrubber = scrubber
        self._digests: dict[tuple[str, int, bytes], bytes] = {}
        self._cached = 0

    def view(self, asked: RecordedRequest) -> JsonObject:
        """The request as it is compared."""
        api = APIS[asked.api]
        items = [self._item(api, position, item) for position, item in enumerate(asked.items)]
        return {**self._settings(api, asked.settings), api.history_key: items}

    def other(self, request: JsonObject) -> JsonObject:
        """A request to another endpoint as it is compared. A path to ignore starts inside its JSON."""
        for path in self._paths:
            request = without_path(request, ("json", *path))
        return dict(self._masked(request))

    def fingerprint(self, asked: RecordedRequest, known: dict[int, bytes] | None = None) -> Fingerprint:
        """`known` gives digests by the identity of an item, for requests that share their items."""
        api = APIS[asked.api]
        digests = [self._digest(api, -1, asked.settings)]
        for position, item in enumerate(asked.items):
            digest = known.get(id(item)) if known is not None else None
            if digest is None:
                digest = self._digest(api, position, item)
                if known is not None and isinstance(item, dict) and not self._paths:
                    known[id(item)] = digest
            digests.append(digest)
        return tuple(digests)

    def _digest(self, api: Api, position: int, value: Any) -> bytes:
        """Each call repeats the history of the one before, so nearly every digest has been made already."""
        key = api.name, position if self._paths or position < 0 else 0, encode(value)
        digest = self._digests.get(key)
        if digest is None:
            view = self._item(api, position, value) if position >= 0 else [api.name, self._settings(api, value)]
            self._cached += len(key[2]) + 200
            if self._cached > _CACHED_BYTES:
                self._digests, self._cached = {}, 0
            digest = self._digests[key] = blake2b(canonical(view), digest_size=16).digest()
        return digest

    def _settings(self, api: Api, settings: JsonObject) -> JsonObject:
        plain = {key: _whole_if_it_is(value) for key, value in settings.items() if value is not None}
        for path in self._paths:
            plain = without_path(plain, path)
        return dict(self._masked(api.normalize_settings(plain)))

    def _item(self, api: Api, position: int, item: Any) -> Any:
        paths = [
            path[2:] for path in self._paths if path[0] == api.history_key and path[1:2] in ((), ("*",), (position,))
        ]
        if () in paths:
            return None
        for path in paths:  # A path may be written for the request as it was sent, or as it is compared.
            item = without_path(item, path)
        item = api.normalize(item)
        for path in paths:
            item = without_path(item, path)
        return self._masked(item)

    def _masked(self, value: Any) -> Any:
        value = self._scrubber.value(value)
        for regex in self._regexes:
            value = map_text(value, lambda text: regex.sub("<ignored>", text))  # noqa: B023 (used at once)
        return value


def _whole_if_it_is(value: Any) -> Any:
    """Python sends `1.0` where JavaScript sends `1`."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
