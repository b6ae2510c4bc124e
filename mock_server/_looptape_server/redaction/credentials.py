"""The credentials that headers and environment variables hold, and which headers are never shown."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from _looptape_server.redaction.labels import Label, label_of, secret_start, words_of
from _looptape_server.redaction.layouts import labelled_secrets
from _looptape_server.redaction.patterns import looks_random

_PRIVATE = re.compile(r"auth|api-?key|-key$|token$|secret|cookie|password|organi[sz]ation|project|credential", re.I)
_CREDENTIAL = re.compile(r"auth(orization|entication)?$|api-?key|-key$|token$|secret|cookie|password|credential")
_LOOKALIKE = re.compile(
    r"(idempotency|cache|routing|partition|shard|affinity|public|websocket|project|page|next|continuation)-(key|token)$"
    r"|-(id|name|type|url|user|email|mode|source)$"
)
_LOGIN_COOKIE = re.compile(r"sess|sid|auth|token|jwt|key|secret", re.IGNORECASE)

_HOLDS_SEVERAL = ("url", "uri", "dsn", "proxy", "string", "headers")
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}:([^\s/]{1,200})@")


def is_private_header(name: str) -> bool:
    """True for a header that holds a credential, or says whose account is used."""
    return _PRIVATE.search(name) is not None


def credentials_in(name: str, value: str) -> list[str]:
    """Return the credentials that a header carries. The name of a project, or an idempotency key, is none."""
    if not _is_credential_header(name):
        return []
    if "cookie" not in name.lower():
        return [value.rpartition(" ")[2]]
    pairs = value.split(";")
    if name.lower() == "set-cookie":  # The rest are its attributes.
        del pairs[1:]
    cookies = (pair.partition("=") for pair in pairs)
    return [text for cookie, _, text in cookies if _LOGIN_COOKIE.search(cookie) or looks_random(text)]


@lru_cache(maxsize=1024)
def _is_credential_header(name: str) -> bool:
    name = name.lower().replace("_", "-")
    return bool(_CREDENTIAL.search(name)) and not _LOOKALIKE.search(name)


def credentials_of(environment: Mapping[str, str]) -> Iterator[str]:
    """Yield each value that looks like a credential, and whose variable is named like one."""
    for name in list(environment):
        if _may_hold_one(name):
            yield from _credentials_in_variable(name, environment.get(name, ""))


@lru_cache(maxsize=4096)
def _may_hold_one(name: str) -> bool:
    return _label_of_variable(name) is not None or any(word in _HOLDS_SEVERAL for word in words_of(name))


def _label_of_variable(name: str) -> Label | None:
    """Judge a name, which may end in whose credential it is, as `API_KEY_EU` and `AWS_BEARER_TOKEN_BEDROCK` do."""
    start, _, last = name.upper().rpartition("_")
    if last in ("ID", "NAME", "FILE", "PATH", "DIR", "URL", "ARN", "VERSION", "HASH", "SHA", "SOCK", "USER", "TENANT"):
        return None
    return label_of(name.upper()) or label_of(start)


@lru_cache(maxsize=256)
def _credentials_in_variable(name: str, value: str) -> list[str]:
    value = value.strip()
    label = _label_of_variable(name)
    found = [value[start:end] for start, end, _ in labelled_secrets(value)]
    if label and (start := secret_start(label, value)) is not None:
        found.append(value[start:])
    for password in _URL_PASSWORD.findall(value):
        if secret_start(Label.PASSWORD, password) == 0:
            found.append(password)
    return found
