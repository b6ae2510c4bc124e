"""The credentials that environment variables hold."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from _looptape_server.redaction.labels import Label, label_of, secret_start, words_of
from _looptape_server.redaction.layouts import labelled_secrets

_HOLDS_SEVERAL = ("url", "uri", "dsn", "proxy", "string", "headers")
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}:([^\s/]{1,200})@")


def credentials_of(environment: Mapping[str, str]) -> Iterator[str]:
    """Yield each value that looks like a credential, and whose variable is named like one."""
    for name in list(environment):
        if _may_hold_one(name):
            yield from _credentials_in(name, environment.get(name, ""))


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
def _credentials_in(name: str, value: str) -> list[str]:
    value = value.strip()
    label = _label_of_variable(name)
    found = [value[start:end] for start, end, _ in labelled_secrets(value)]
    if label and (start := secret_start(label, value)) is not None:
        found.append(value[start:])
    for password in _URL_PASSWORD.findall(value):
        if secret_start(Label.PASSWORD, password) == 0:
            found.append(password)
    return found
