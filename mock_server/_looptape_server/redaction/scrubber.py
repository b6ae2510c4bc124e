"""Find secrets in text and JSON, and scrub them from whatever a cassette will hold."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from _looptape_server.redaction.attached import attached_text, is_attachment
from _looptape_server.redaction.credentials import credentials_in, credentials_of, is_private_header
from _looptape_server.redaction.fields import FieldIndex
from _looptape_server.redaction.labels import (
    Label,
    label_in_group,
    label_in_record,
    label_of,
    opens_group,
    secret_start,
)
from _looptape_server.redaction.layouts import labelled_secrets
from _looptape_server.redaction.learned import LearnedValues
from _looptape_server.redaction.patterns import FIRST_PASS, NAME_CLUE, SECOND_PASS, TAKEN, TEXT_CLUE, Span, search
from _looptape_server.redaction.spans import REDACTED as REDACTED
from _looptape_server.redaction.spans import (
    Rewritten,
    blanked,
    marks,
    merged,
    pieces_without_accounts,
    redacted,
    redacted_pieces,
    without_accounts,
)
from _looptape_server.wire.events import Event, channels
from _looptape_server.wire.json_values import JsonObject, replaced

PLACEHOLDER_KEY = "looptape-placeholder-key"

_SHORTEST = 8
"""No label makes a secret of a shorter value."""


class Scrubber:
    """Knows secrets by their shape, by the user's `patterns`, by the providers' `fields`, and by having seen them."""

    def __init__(self, patterns: Iterable[re.Pattern[str]] = (), fields: FieldIndex | None = None) -> None:
        self.fields = fields or FieldIndex()
        self._own = list(patterns)
        self._learned = LearnedValues()

    @property
    def version(self) -> int:
        """Rises whenever it learns a secret, so that what was scrubbed before can be scrubbed again."""
        return len(self._learned)

    def add(self, patterns: Iterable[re.Pattern[str]]) -> None:
        self._own = list(dict.fromkeys([*self._own, *patterns]))

    def learn(self, headers: Iterable[tuple[str, str]]) -> None:
        """Whatever was sent as a credential is a secret wherever else it turns up, whatever it looks like."""
        for name, value in headers:
            for secret in credentials_in(name, value):
                self.learn_value(secret)

    def learn_fields(self, value: Any) -> None:
        """Learn what the credential fields of a request or a response hold."""
        for path, text in self.fields.all_credentials(value):
            if path[-2:-1] in (("headers",), ("env",)):  # One of several, and its name says what it is.
                self.learn([(str(path[1]), text)])
            else:
                self.learn_value(re.sub(r"^(?i:bearer|basic|token) ", "", text))

    def learn_environment(self, environment: Mapping[str, str]) -> None:
        """Learn the credentials that these variables hold."""
        for secret in credentials_of(environment):
            self.learn_value(secret)

    def learn_value(self, secret: str) -> None:
        """Scrub this value from now on, unless it is too short to tell from ordinary text."""
        if secret != PLACEHOLDER_KEY:
            self._learned.add(secret)

    def holds_learned(self, text: str) -> bool:
        """True if the text has a secret that was learned."""
        return any(self._learned.find(text))

    def find(self, text: str) -> list[Span]:
        """Where each secret starts and ends, and what it is. In order, with no overlaps."""
        return _with_labelled(text, self._find_known(text))

    def find_in_member(self, holder: JsonObject, key: str, *, in_group: bool = False) -> list[Span]:
        """The same for a string in an object. Its key counts as it would in JSON text, in which a stream sends it.

        `in_group` says that the object stands under a label such as `cookies`.
        """
        text = holder[key]
        if self.fields.is_opaque(holder, key) or is_attachment(text):
            return []
        spans = self._find_known(text)
        if NAME_CLUE.search(key):
            name = f'"{key}": "'
            named = self._find_known(name + text)
            spans += [(start - len(name), end - len(name), kind) for start, end, kind in named if start >= len(name)]
            spans = merged(spans)
        label = label_in_record(holder, key) or (label_in_group(key) if in_group else label_of(key))
        return _with_labelled(text, spans, label)

    def find_in_item(self, items: list[Any], index: int, *, in_group: bool = False) -> list[Span]:
        """The same for a string in a list. Its label is a flag before it, or the first of a list of two."""
        text = items[index]
        if is_attachment(text):
            return []
        label = Label.TOKEN if in_group else None
        before = items[index - 1] if index else None
        if isinstance(before, str) and (len(items) == 2 or before.startswith("-")):
            label = label_of(before) or label
        return _with_labelled(text, self._find_known(text), label)

    def _find_known(self, text: str) -> list[Span]:
        """Find the secrets that are known by their value or their shape, and the marks of earlier scrubbing."""
        spans = [(*hit.span(), "text that `redact` names") for own in self._own for hit in own.finditer(text) if hit[0]]
        spans += [(start, end, "a credential") for start, end in self._learned.find(text)]
        if not spans and not TEXT_CLUE.search(text):
            return []
        spans = merged([*spans, *search(FIRST_PASS, text), *marks(text)])
        return merged([*spans, *search(SECOND_PASS, blanked(text, spans) if spans else text)])

    def text(self, text: str) -> str:
        return without_accounts(redacted(text, self.find(text)))

    def value(self, value: Any, *, is_schema: bool = False, in_group: bool = False) -> Any:
        """A scrubbed copy. Signatures, encrypted content and binary data stay whole. A schema's keys name no secret."""
        if isinstance(value, str):
            return self._string(value, [] if is_attachment(value) else self.find(value))
        if isinstance(value, list):
            return [self._item(value, index, is_schema, in_group) for index in range(len(value))]
        if not isinstance(value, dict):
            return value
        if not is_schema:
            value = self.without_credentials(value)
        scrubbed = {}
        for key in value:
            scrubbed[self.text(key) if len(key) >= 20 else key] = self._member(value, key, is_schema, in_group)
        return scrubbed

    def _item(self, items: list[Any], index: int, is_schema: bool, in_group: bool) -> Any:
        item = items[index]
        if isinstance(item, str) and not is_schema:
            return self._string(item, self.find_in_item(items, index, in_group=in_group))
        return self.value(item, is_schema=is_schema, in_group=in_group)

    def _member(self, holder: JsonObject, key: str, is_schema: bool, in_group: bool) -> Any:
        member = holder[key]
        if is_schema or self.fields.is_schema(key, member):
            return self.value(member, is_schema=True)
        if not isinstance(member, str):
            return self.value(member, in_group=in_group or opens_group(key))
        if self.fields.is_opaque(holder, key):
            return member
        return self._string(member, self.find_in_member(holder, key, in_group=in_group), key)

    def _string(self, text: str, spans: list[Span], key: str = "") -> str:
        """Replace these spans, or else the secrets in the text that the string holds as base64."""
        if not spans and (attached := attached_text(text, key)) and (inside := self.find(attached.text)):
            return attached.packed(redacted(attached.text, inside))
        return without_accounts(redacted(text, spans))

    def without_credentials(self, holder: JsonObject) -> JsonObject:
        """Scrub an object's own credential fields, and nothing else."""
        for path, _ in list(self.fields.credentials(holder)):
            holder = replaced(holder, path, REDACTED)
        return holder

    def events(self, events: list[Event]) -> list[Event]:
        """A scrubbed copy. A secret that is split over deltas is replaced in the first of them."""
        events = list(events)
        for pieces in channels(events):
            texts = [text for _, _, text in pieces]
            is_spelled = len(set(texts)) > 1 and self.fields.opaque.keys().isdisjoint(pieces[0][1])
            if not is_spelled:
                continue
            scrubbed = pieces_without_accounts(list(redacted_pieces(texts, self.find("".join(texts)))))
            for (number, path, old), new in zip(pieces, scrubbed, strict=True):
                if new != old:
                    events[number] = replaced(events[number], path, new)
        return [self.value(event) for event in events]

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {name.lower(): self.text(value) for name, value in headers.items() if not is_private_header(name)}


def _with_labelled(text: str, known: list[Span], label: Label | None = None) -> list[Span]:
    """Add the labelled secrets to those that are `known`, and leave out the marks. `label` is that of the whole text.

    Labels are read with one character in place of each known secret. So the result is the same for a text and for a
    recording of it that holds marks in those places.
    """
    if not known and len(text) < _SHORTEST:
        return []
    rest = Rewritten(text, [(start, end, TAKEN) for start, end, _ in known])
    found = labelled_secrets(rest.text)
    if label and (start := secret_start(label, rest.text)) is not None:
        found.append((start, len(rest.text), label.kind))
    spans = merged([*known, *rest.in_original(found)])
    return [(start, end, kind or "a credential") for start, end, kind in spans if text[start:end] != REDACTED]
