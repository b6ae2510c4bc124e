"""Find secrets in text, and scrub them from whatever a cassette will hold."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from looptape.mock_server.wire.events import Event, channels
from looptape.mock_server.wire.json_values import replaced

REDACTED = "[redacted]"
PLACEHOLDER_KEY = "looptape-placeholder-key"

# Not inside a word, though after any escape: JSON's, a URL's, or a terminal's colour code.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9a-fA-F]{2})|(?<=[\d\[]m))"
_TOKEN = r"[A-Za-z0-9._~+/=%-]"
_HAS_A_DIGIT = r"(?=[A-Za-z._~+/=%-]{0,200}[0-9])"
# Where a pattern has a group, only the group is secret.
PATTERNS = {
    "an API key": re.compile(rf"{_START}sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{{8,}}|[A-Za-z0-9]{{20}}[\w-]*)"),
    "an organisation or project id": re.compile(rf"{_START}(?:org-|proj_)[A-Za-z0-9]{{20,}}"),
    "an access token": re.compile(
        rf"{_START}(?:gh[pousr]_[A-Za-z0-9]{{30,}}|github_pat_\w{{40,}}|xox[abeprs]-[A-Za-z0-9-]{{10,}}|hf_[A-Za-z0-9]{{30,}}"
        rf"|[sr]k_(?:live|test)_[A-Za-z0-9]{{16,}}|AIza[\w-]{{35}}(?![\w-])|ya29\.[\w-]{{20,}}|A[KS]IA[A-Z0-9]{{16}}\b)"
    ),
    "a JSON web token": re.compile(rf"{_START}eyJ[\w-]{{8,1000}}\.[\w-]{{8,}}\.[\w-]{{8,}}"),
    "a private key": re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[^-]|-(?!----)){40,8000})-----END"),
    "a bearer token": re.compile(rf"\b[Bb]earer {_HAS_A_DIGIT}({_TOKEN}{{16,}})"),
    "a cookie": re.compile(r"(?i)\bcookie\\?[\"']?: ?\\?[\"']?([\w.-]{1,100}=[^\s\"'\\;]+(?:; [\w.-]+=[^\s\"'\\;]+)*)"),
    "a password in a URL": re.compile(r"://[^\s/:@\"'\[]{0,100}:([^\s/?\"'\[]{3,200})@"),
    "a credential in a URL": re.compile(
        rf"(?i)[?&](?:(?:api[_-]?)?key|(?:access_)?token|(?:client_)?secret|password)={_HAS_A_DIGIT}({_TOKEN}{{12,}})"
    ),
}
# Every match of a pattern above holds one of these, and looking for them is far quicker.
_TELLTALES = (
    *"sk- org- proj_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ xox hf_ k_live_ k_test_ AIza ya29. AKIA ASIA eyJ".split(),
    *("PRIVATE KEY", "earer ", "ookie", "OOKIE", "@", "="),
)
_SECRET_HEADER = re.compile(
    r"auth|api-?key|-key$|token$|secret|cookie|password|organi[sz]ation|project|credential", re.I
)
_OPAQUE_KEYS = frozenset({"signature", "encrypted_content", "encrypted_index", "encrypted_stdout"})
_OPAQUE_TEXT = re.compile(r"[A-Za-z0-9+/=_-]{16,}")
_ATTACHMENT = re.compile(r"(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/]{1000,}={0,2}")
_LEAST_LENGTH = 12


def is_secret_header(name: str) -> bool:
    return _SECRET_HEADER.search(name) is not None


class Scrubber:
    def __init__(self, patterns: Iterable[re.Pattern[str]] = ()) -> None:
        self._own = list(patterns)
        self._learnt: dict[str, re.Pattern[str]] = {}
        self.version = 0
        """Rises whenever it learns a secret, so that what was scrubbed before can be scrubbed again."""

    def add(self, patterns: Iterable[re.Pattern[str]]) -> None:
        self._own = list(dict.fromkeys([*self._own, *patterns]))

    def learn(self, headers: Iterable[tuple[str, str]]) -> None:
        """Whatever was sent as a credential is a secret wherever else it turns up, whatever it looks like."""
        for name, value in headers:
            if len(value) < _LEAST_LENGTH or not is_secret_header(name):
                continue
            if "cookie" in name.lower():
                pairs = value.split(";")[: 1 if name.lower() == "set-cookie" else None]
                secrets = [pair.partition("=")[2] for pair in pairs]
            else:
                secrets = [value.rpartition(" ")[2]]
            for secret in secrets:
                self.learn_value(secret)

    def learn_value(self, secret: str) -> None:
        """Scrub this value from now on, unless it is too short to tell from ordinary text."""
        if len(secret) >= _LEAST_LENGTH and secret != PLACEHOLDER_KEY and secret not in self._learnt:
            self._learnt[secret] = re.compile(re.escape(secret))
            self.version += 1

    def holds_learned(self, text: str) -> bool:
        """True if the text has a secret that was learned."""
        return any(secret in text for secret in self._learnt)

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Where each secret starts and ends, and what it is. In order, with no overlaps."""
        spans = []
        if any(telltale in text for telltale in _TELLTALES):
            spans += [
                (*hit.span(hit.lastindex or 0), what) for what, one in PATTERNS.items() for hit in one.finditer(text)
            ]
        for pattern in (*self._own, *self._learnt.values()):
            spans += [(*hit.span(), "text that `redact` names") for hit in pattern.finditer(text) if hit[0]]
        found: list[tuple[int, int, str]] = []
        for start, end, what in sorted(spans):
            if found and start < found[-1][1]:
                found[-1] = found[-1][0], max(end, found[-1][1]), found[-1][2]
            elif text[start:end] not in REDACTED and not text[start:end].endswith(REDACTED):
                found.append((start, end, what))
        return found

    def text(self, text: str) -> str:
        for start, end, _ in reversed(self.find(text)):
            text = text[:start] + REDACTED + text[end:]
        return text

    def value(self, value: Any) -> Any:
        """A scrubbed copy. Signatures, encrypted content and attachments stay whole."""
        if isinstance(value, str):
            return value if len(value) >= 1000 and _ATTACHMENT.fullmatch(value) else self.text(value)
        if isinstance(value, dict):
            return {
                self.text(key) if len(key) >= 20 else key: member if _is_opaque(value, key) else self.value(member)
                for key, member in value.items()
            }
        return [self.value(member) for member in value] if isinstance(value, list) else value

    def events(self, events: list[Event]) -> list[Event]:
        """A scrubbed copy. A secret that is split over deltas is replaced in the first of them."""
        events = list(events)
        for pieces in channels(events):
            texts = [text for _, _, text in pieces]
            is_spelled = len(set(texts)) > 1 and _OPAQUE_KEYS.isdisjoint(pieces[0][1])
            spans, offset = self.find("".join(texts)) if is_spelled else [], 0
            for number, path, text in pieces if spans else ():
                scrubbed = text
                for start, end, _ in reversed(spans):
                    if start < offset + len(text) and end > offset:
                        mark = REDACTED if start >= offset else ""
                        scrubbed = scrubbed[: max(start - offset, 0)] + mark + scrubbed[end - offset :]
                events[number] = replaced(events[number], path, scrubbed)
                offset += len(text)
        return [self.value(event) for event in events]

    def headers(self, headers: Mapping[str, str]) -> dict[str, str]:
        return {name.lower(): self.text(value) for name, value in headers.items() if not is_secret_header(name)}


def _is_opaque(holder: dict[str, Any], key: str) -> bool:
    sealed = key in _OPAQUE_KEYS or (key == "data" and holder.get("type") == "redacted_thinking")
    return sealed and isinstance(holder[key], str) and _OPAQUE_TEXT.fullmatch(holder[key]) is not None
