"""When two requests are the same: in their wire form, less what is harmless, secret or ignored.

These are harmless: `stream` and `stream_options`; key order; null for absent; empty `annotations`, `logprobs` and
`citations`; what the SDKs' `parse` helpers add; an item's `id` and `status`; `is_error: false`; a direct `caller`; a
string for one text block; and whitespace in `arguments`. Inside tool inputs and schemas, only key order is.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from hashlib import blake2b
from typing import Any

from msgspec import Struct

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


class _Reduced(Struct):
    """The settings of a request, or one of its items, as it is compared."""

    original: Any
    """The latest object that had this content. While it is held, no other object can have its `id`."""
    digest: bytes
    view: Any
    scrubbed_at: int
    """The version of the scrubber that made the view."""


class Comparison:
    """Reduces requests to what counts when they are compared: a `view` to show, or a `fingerprint` to look up.

    Each call repeats the history of the one before, so an item is reduced once, and known again by its identity or
    else by its bytes. Neither the items nor their views may be changed afterwards.
    """

    def __init__(self, ignore: Iterable[Ignore], scrubber: Scrubber) -> None:
        self._paths = [one for one in ignore if isinstance(one, tuple)]
        self._regexes = [one for one in ignore if not isinstance(one, tuple)]
        self._scrubber = scrubber
        self._position_matters = any(len(path) > 1 and isinstance(path[1], int) for path in self._paths)
        """Whether a path picks an item by its index, so that equal items may have different views."""
        self._by_content: dict[tuple[str, int, bytes], _Reduced] = {}
        self._by_identity: defaultdict[str, dict[int, _Reduced]] = defaultdict(dict)
        """For each API, by the `id` of the item."""
        self._cached_bytes = 0

    def part(self, request: RecordedRequest, position: int) -> Any:
        """Return the item at a position, or the `SETTINGS_POSITION`, as it is compared."""
        api = APIS[request.api]
        value = request.settings if position == SETTINGS_POSITION else request.items[position]
        reduced = self._reduced(api, position, value)
        if reduced.scrubbed_at != self._scrubber.version:
            reduced.scrubbed_at = self._scrubber.version
            reduced.view = self._view(api, position, value)
        return reduced.view

    def view(self, request: RecordedRequest) -> JsonObject:
        """Return a model request as it is compared."""
        api = APIS[request.api]
        items = [self.part(request, position) for position in range(len(request.items))]
        return {**self._settings(api, request.settings), api.history_key: items}

    def other(self, request: JsonObject) -> JsonObject:
        """Return a request to another endpoint as it is compared. A path to ignore starts inside its JSON."""
        for path in self._paths:
            request = without_path(request, ("json", *path))
        return dict(self._masked(request))

    def fingerprint(self, request: RecordedRequest) -> Fingerprint:
        """Return digests that are equal for two requests if their views are."""
        api = APIS[request.api]
        digests = [self._reduced(api, SETTINGS_POSITION, request.settings).digest]
        known = self._by_identity[api.name]
        for position, item in enumerate(request.items):
            reduced = known.get(id(item)) or self._reduced(api, position, item)
            digests.append(reduced.digest)
        return tuple(digests)

    def _reduced(self, api: Api, position: int, value: Any) -> _Reduced:
        """Look the settings or an item up by its bytes, and reduce it if it is new."""
        is_same_anywhere = position != SETTINGS_POSITION and not self._position_matters
        encoded = encode(value)
        key = (api.name, 0 if is_same_anywhere else position, encoded)
        reduced = self._by_content.get(key)
        if reduced is None:
            self._make_room(len(encoded))
            reduced = self._by_content[key] = self._reduce(api, position, value)
        if is_same_anywhere:
            # One object is held for each content, or a history that is decoded anew for each call would pile up.
            known = self._by_identity[api.name]
            known.pop(id(reduced.original), None)
            reduced.original = value
            known[id(value)] = reduced
        return reduced

    def _reduce(self, api: Api, position: int, value: Any) -> _Reduced:
        version = self._scrubber.version
        view = self._view(api, position, value)
        digested = [api.name, view] if position == SETTINGS_POSITION else view
        return _Reduced(value, blake2b(canonical(digested), digest_size=16).digest(), view, version)

    def _make_room(self, size: int) -> None:
        """Count a new entry of the cache, and empty the cache if that is full."""
        self._cached_bytes += size + 200
        if self._cached_bytes > _CACHED_BYTES:
            self._by_content.clear()
            self._by_identity.clear()
            self._cached_bytes = 0

    def _view(self, api: Api, position: int, value: Any) -> Any:
        if position == SETTINGS_POSITION:
            return self._settings(api, value)
        return self._item(api, position, value)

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
