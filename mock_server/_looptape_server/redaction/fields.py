"""The places in an API's JSON that hold a credential, and those that must stay as they are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from _looptape_server.wire.json_values import JsonObject, JsonPath

_MASKED = re.compile(r"|(?i:\W?(?:redacted|masked|hidden)\W?)|[\w -]{0,16}(?:[*•]{3,}|\.{3}|…)\w{0,6}")
_OPAQUE_TEXT = re.compile(r"[A-Za-z0-9+/=_-]{16,}")


class Field(Struct, frozen=True):
    """A field, known by the object that holds it, wherever in a request or a response that object stands."""

    path: str
    """Its key, or the keys that lead to it, joined by dots. After the first, `*` is any key or index."""
    of_type: str = ""
    """The `type` that the object must have."""
    beside: str = ""
    """Another key that the object must have."""

    def is_in(self, holder: JsonObject) -> bool:
        if self.of_type and holder.get("type") != self.of_type:
            return False
        return not self.beside or self.beside in holder


class SecretFields(Struct, frozen=True, kw_only=True):
    """What a provider tells the scrubber about its JSON."""

    credentials: tuple[Field, ...] = ()
    opaque: tuple[Field, ...] = ()
    """Signatures and encrypted content. A pattern may match inside one by chance, and must not change it."""
    schema_keys: tuple[str, ...] = ()
    """The keys that hold a user's JSON Schema, in which no key is one of the provider's fields."""


class FieldIndex:
    """The fields of several providers, by key."""

    def __init__(self, providers: Iterable[SecretFields] = ()) -> None:
        self._credentials: defaultdict[str, list[Field]] = defaultdict(list)
        self._schema_keys: set[str] = set()
        self.opaque: defaultdict[str, list[Field]] = defaultdict(list)
        for fields in providers:
            self._schema_keys.update(fields.schema_keys)
            for field in fields.credentials:
                self._credentials[field.path.partition(".")[0]].append(field)
            for field in fields.opaque:
                self.opaque[field.path].append(field)

    def credentials(self, holder: JsonObject) -> Iterator[tuple[JsonPath, str]]:
        """Yield the place and the text of each credential that this object holds, unless it is masked already."""
        for key in self._credentials.keys() & holder.keys():
            for field in self._credentials[key]:
                if field.is_in(holder):
                    texts = _texts_at(holder, field.path.split("."), ())
                    yield from ((path, text) for path, text in texts if not _MASKED.fullmatch(text))

    def all_credentials(self, value: Any) -> Iterator[tuple[JsonPath, str]]:
        """The same for every object inside a value. Each place starts at the object that holds the credential."""
        if isinstance(value, list):
            for member in value:
                yield from self.all_credentials(member)
        elif isinstance(value, dict):
            yield from self.credentials(value)
            for key, member in value.items():
                if isinstance(member, dict | list) and not self.is_schema(key, member):
                    yield from self.all_credentials(member)

    def is_schema(self, key: str, value: Any) -> bool:
        return key in self._schema_keys and isinstance(value, dict) and ("properties" in value or "type" in value)

    def is_opaque(self, holder: JsonObject, key: str) -> bool:
        if key not in self.opaque or not any(field.is_in(holder) for field in self.opaque[key]):
            return False
        return _OPAQUE_TEXT.fullmatch(holder[key]) is not None


def _texts_at(value: Any, steps: list[str], at: JsonPath) -> Iterator[tuple[JsonPath, str]]:
    if not steps:
        if isinstance(value, str):
            yield at, value
    elif isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            if steps[0] in ("*", key):
                yield from _texts_at(member, steps[1:], (*at, key))
