"""When two requests are the same: in their wire form, less what is harmless, secret or ignored."""

import re
from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from typing import Any

from _looptape_server.cassette.ignore import Ignore, without_path
from _looptape_server.model.conversation import Conversation
from _looptape_server.model.reply import RecordedRequest
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import APIS
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, canonical, encode, map_text, without

Fingerprint = tuple[bytes, ...]
"""A digest of the API and the settings, and then one for each item of history."""

_CACHED_BYTES = 32 * 2**20
SETTINGS_POSITION = -1
"""Stands for a request's settings where the position of an item is expected."""


def recorded_request(conversation: Conversation) -> RecordedRequest:
    """Return a call as a recording holds it. Stored history is spelled out, in place of the key that names it."""
    api = APIS[conversation.api]
    settings = without(conversation.body, api.history_key, *api.transport_keys)
    if not conversation.partial:
        settings = without(settings, *api.continuation_keys)
    return RecordedRequest(api.name, settings, conversation.items)


class Comparison:
    """Reduces requests to what counts when they are compared: a `view` to show, or a `fingerprint` to look up."""

    def __init__(self, ignore: Iterable[Ignore], scrubber: Scrubber) -> None:
        self._paths = [one for one in ignore if isinstance(one, tuple)]
        self._regexes = [one for one in ignore if not isinstance(one, tuple)]
        self._scrubber = scrubber
        self._digests: dict[tuple[str, int, bytes], bytes] = {}
        self._cached_bytes = 0

    def part(self, request: RecordedRequest, position: int) -> Any:
        """Return the item at a position, or the `SETTINGS_POSITION`, as it is compared."""
        api = APIS[request.api]
        if position == SETTINGS_POSITION:
            return self._settings(api, request.settings)
        return self._item(api, position, request.items[position])

    def view(self, request: RecordedRequest) -> JsonObject:
        """Return a model request as it is compared."""
        api = APIS[request.api]
        items = [self._item(api, position, item) for position, item in enumerate(request.items)]
        return {**self._settings(api, request.settings), api.history_key: items}

    def other(self, request: JsonObject) -> JsonObject:
        """Return a request to another endpoint as it is compared. A path to ignore starts inside its JSON."""
        for path in self._paths:
            request = without_path(request, ("json", *path))
        return dict(self._masked(request))

    def fingerprint(self, request: RecordedRequest, item_digests: dict[int, bytes] | None = None) -> Fingerprint:
        """Return digests that are equal for two requests if their views are.

        `item_digests` is a cache by the identity of an item, to pass along for requests that share their items.
        """
        api = APIS[request.api]
        digests = [self._digest(api, SETTINGS_POSITION, request.settings)]
        for position, item in enumerate(request.items):
            digest = item_digests.get(id(item)) if item_digests is not None else None
            if digest is None:
                digest = self._digest(api, position, item)
                if item_digests is not None and isinstance(item, dict) and not self._paths:
                    item_digests[id(item)] = digest
            digests.append(digest)
        return tuple(digests)

    def _digest(self, api: Api, position: int, value: Any) -> bytes:
        """Digest the settings or one item. Cached, since each call repeats the history of the one before."""
        is_settings = position == SETTINGS_POSITION
        position_matters = is_settings or self._paths
        encoded = encode(value)
        key = (api.name, position if position_matters else 0, encoded)
        digest = self._digests.get(key)
        if digest is None:
            view = [api.name, self._settings(api, value)] if is_settings else self._item(api, position, value)
            self._cached_bytes += len(encoded) + 200
            if self._cached_bytes > _CACHED_BYTES:
                self._digests = {}
                self._cached_bytes = 0
            digest = self._digests[key] = blake2b(canonical(view), digest_size=16).digest()
        return digest

    def _settings(self, api: Api, settings: JsonObject) -> JsonObject:
        plain = {key: _int_if_whole(value) for key, value in settings.items() if value is not None}
        for path in self._paths:
            plain = without_path(plain, path)
        return dict(self._masked(api.normalize_settings(plain)))

    def _item(self, api: Api, position: int, item: Any) -> Any:
        """Return one item of history as it is compared. None if all of it is ignored."""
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
        """Replace secrets and ignored text with placeholders."""
        return masked(self._scrubber.value(value), self._regexes)


def masked(value: Any, regexes: Iterable[re.Pattern[str]]) -> Any:
    """Copy a value with a placeholder for whatever these regexes match."""
    for regex in regexes:
        value = map_text(value, partial(regex.sub, "<ignored>"))
    return value


def _int_if_whole(value: Any) -> Any:
    """Turn `1.0` into `1`, since Python sends the first where JavaScript sends the second."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
