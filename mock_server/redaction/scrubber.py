"""Find secrets in text and JSON, and scrub them from whatever a cassette will hold."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from looptape.mock_server.redaction.accounts import pieces_without_accounts, without_accounts
from looptape.mock_server.redaction.fields import FieldIndex
from looptape.mock_server.redaction.headers import credentials_in, is_private_header
from looptape.mock_server.redaction.learned import LearnedValues
from looptape.mock_server.redaction.patterns import FIRST_PASS, NAME_CLUE, SECOND_PASS, TEXT_CLUE, Span, search
from looptape.mock_server.redaction.spans import REDACTED as REDACTED
from looptape.mock_server.redaction.spans import blanked, marks, merged, redacted, redacted_pieces
from looptape.mock_server.wire.events import Event, channels
from looptape.mock_server.wire.json_values import JsonObject, replaced

PLACEHOLDER_KEY = "looptape-placeholder-key"

_ATTACHMENT = re.compile(r"(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/]{1000,}={0,2}")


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
            if len(path) == 2 and path[1] != "value":  # One of several headers or variables. Its name says what it is.
                self.learn([(str(path[1]), text)])
            else:
                self.learn_value(re.sub(r"^(?i:bearer|basic|token) ", "", text))

    def learn_value(self, secret: str) -> None:
        """Scrub this value from now on, unless it is too short to tell from ordinary text."""
        if secret != PLACEHOLDER_KEY:
            self._learned.add(secret)

    def holds_learned(self, text: str) -> bool:
        """True if the text has a secret that was learned."""
        return any(self._learned.find(text))

    def find(self, text: str) -> list[Span]:
        """Where each secret starts and ends, and what it is. In order, with no overlaps."""
        spans = [(*hit.span(), "text that `redact` names") for own in self._own for hit in own.finditer(text) if hit[0]]
        spans += [(start, end, "a credential") for start, end in self._learned.find(text)]
        if not spans and not TEXT_CLUE.search(text):
            return []
        spans = merged([*spans, *search(FIRST_PASS, text), *marks(text)])
        spans = merged([*spans, *search(SECOND_PASS, blanked(text, spans) if spans else text)])
        return [(start, end, kind or "a credential") for start, end, kind in spans if text[start:end] != REDACTED]

    def find_in_member(self, holder: JsonObject, key: str) -> list[Span]:
        """The same for a string in an object. Its key counts as it would in JSON text, in which a stream sends it."""
        text = holder[key]
        if self.fields.is_opaque(holder, key) or _is_attachment(text):
            return []
        spans = self.find(text)
        if NAME_CLUE.search(key):
            name = f'"{key}": "'
            named = self.find(name + text)
            spans += [(start - len(name), end - len(name), kind) for start, end, kind in named if start >= len(name)]
        return merged(spans)

    def text(self, text: str) -> str:
        return without_accounts(redacted(text, self.find(text)))

    def value(self, value: Any, *, is_schema: bool = False) -> Any:
        """A scrubbed copy. Signatures, encrypted content and attachments stay whole. A schema's keys name no secret."""
        if isinstance(value, str):
            return value if _is_attachment(value) else self.text(value)
        if isinstance(value, list):
            return [self.value(member, is_schema=is_schema) for member in value]
        if not isinstance(value, dict):
            return value
        if not is_schema:
            value = self.without_credentials(value)
        scrubbed = {}
        for key, member in value.items():
            if isinstance(member, str) and not is_schema:
                member = without_accounts(redacted(member, self.find_in_member(value, key)))
            else:
                member = self.value(member, is_schema=is_schema or self.fields.is_schema(key, member))
            scrubbed[self.text(key) if len(key) >= 20 else key] = member
        return scrubbed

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


def _is_attachment(text: str) -> bool:
    return len(text) >= 1000 and _ATTACHMENT.fullmatch(text) is not None
