"""Which headers are never shown, and which of those carry a credential."""

import re
from functools import lru_cache

from _looptape_server.redaction.patterns import looks_random

_PRIVATE = re.compile(r"auth|api-?key|-key$|token$|secret|cookie|password|organi[sz]ation|project|credential", re.I)
_CREDENTIAL = re.compile(r"auth(orization|entication)?$|api-?key|-key$|token$|secret|cookie|password|credential")
_LOOKALIKE = re.compile(
    r"(idempotency|cache|routing|partition|shard|affinity|public|websocket|project|page|next|continuation)-(key|token)$"
    r"|-(id|name|type|url|user|email|mode|source)$"
)
_LOGIN_COOKIE = re.compile(r"sess|sid|auth|token|jwt|key|secret", re.IGNORECASE)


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
