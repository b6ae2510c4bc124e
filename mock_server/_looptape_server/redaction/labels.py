"""Judge a label and a value: whether the one names a credential, and whether the other looks like one."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache
from typing import Any

from _looptape_server.redaction.patterns import TAKEN, looks_random


class Label(Enum):
    """What a name says of the value beside it."""

    PASSWORD = "password"
    """A person may have chosen it."""
    TOKEN = "token"
    """It is secret if it looks generated."""
    SOME_KEY = "some key"
    """It may as well be a database's key, so a hash or a uuid is no secret here."""

    @property
    def kind(self) -> str:
        """What a message calls the secret."""
        return "a password" if self is Label.PASSWORD else "a credential"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


CLUES = tuple("key token secret pass pw cred auth cookie sess bearer jwt secure _pat".split())
"""Every label holds one of these, in lower case."""
LONGEST_LABEL = 100
LONGEST_VALUE = 4000

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(r"\w*(?:password|passwd)|passphrase|passcode|pass|pwd|pw")
_TOKEN = re.compile(r"(?:api|auth|access|refresh|client|app|secret|private)(?:key|token|secret)|token|bearer|jwt")
_NOUNS = _set("secret secrets credential credentials creds cookie cookies tokens passwords auth authorization")
_FILLERS = _set("value string str data plain plaintext raw base b hex prod production dev staging test live old new")
_KEY_KINDS = _set(
    "api access secret private account auth app application client license licence master session signing encryption "
    "subscription admin service deploy webhook hmac jwt ssh consumer shared write functions openai anthropic stripe"
)
_NO_TOKEN = _set(
    "page next prev previous pagination paging continuation cursor sync delta resume resumption scroll idempotency "
    "request cancel cancellation change lock fencing start starting end stop eos bos pad context public publishable "
    "hashed first second last max total input output"
)
_NO_KEY = _NO_TOKEN | _set(
    "cache sort primary foreign partition range hash row shard routing affinity unique index lookup object s file "
    "blob bucket storage item record entity node parent issue project dedup dedupe deduplication group message event "
    "trace correlation pub site host kms websocket translation map search query build commit artifact gpg flag "
    "redis state task job run order product document doc composite surrogate business natural"
)
_NO_SECRET_INSIDE = _set(
    "id ids uuid guid name names username user login email account tenant owner arn url uri endpoint host domain path "
    "file type kind version revision etag sha hash digest checksum commit fingerprint thumbprint ref kid sku address "
    "contract mint at by date time created updated expires expiry expiration description scope issuer audience prefix"
)
_NAME_KEYS = _set("name key type header variable var label field parameter option setting")
_VALUE_KEYS = _set("value val text")

_SCHEME = re.compile(r"(?i:bearer|basic|token|api-?key|bot|ssws|key) +")
_PLACEHOLDER = re.compile(
    r"\$\{|\$\(|\{\{|%\(|\*{3}|•|…|\.{3}|(?i:x{6}|(?<![a-z])(?:your|placeholder|redacted|change_?me)(?![a-z]))"
    r"|^(?:\$[A-Za-z_][\w:]*|%\w+%|<.*>|\{.*\}|\[.*\])$"
)
_PLACE = re.compile(
    r"[a-z][a-z0-9+.-]*://|arn:|sha\d+[:-]|projects/|[A-Za-z]:[\\/]|(?:~|\.\.?)[\\/]|/[a-z._-]+/|\d{4}-\d\d-\d\d"
    r"|[\w./-]+\.(?:json|ya?ml|pem|key|txt|csv|env|p12|pdf|png|jpe?g|gz|zip)$|[\w.+\0-]+@[\w-]+\.[a-z]{2}"
)
_CODE = re.compile(r"[&*!@(\[]*[A-Za-z_$][\w$]*(?:(?:\??\.|->|::)[A-Za-z_][\w$]*)*(?P<call>[(\[<{].*)?[!?]?")
_REGEX = re.compile(r"\\[\w.]|\(\?|\|\w+\|")
_END_OF_STRING = re.compile(r'"[,:}\]]')


def words_of(name: str) -> list[str]:
    """Split a name in any style into its words, in lower case and without its digits."""
    return [word.lower() for word in _WORD.findall(name)]


def label_of(name: str) -> Label | None:
    """Return what a name says of its value. None unless that is a credential, so for `token_id` or `cache_key`."""
    return _label_of(name) if len(name) <= LONGEST_LABEL else None


@lru_cache(maxsize=4096)
def _label_of(name: str) -> Label | None:
    words = ["", *words_of(name)]
    if words[-2:] == ["secure", "string"]:
        return Label.PASSWORD
    while words[-1] in _FILLERS:
        words.pop()
    if len(words) < 2:
        return None
    kind, noun = words[-2:]
    if noun in ("key", "keys"):
        return _label_of_key(kind, is_plural=noun == "keys", is_variable=name.isupper())
    if kind in _NO_TOKEN or name in ("PWD", "PASS"):
        return None
    if _PASSWORD.fullmatch(noun):
        return Label.PASSWORD
    if noun in _NOUNS or _TOKEN.fullmatch(noun) or (kind and noun == "pat"):
        return Label.TOKEN
    says_whose = name.isupper() and kind in ("token", "secret", "password") and noun not in _NO_SECRET_INSIDE
    return Label.SOME_KEY if says_whose else None


def _label_of_key(kind: str, *, is_plural: bool, is_variable: bool) -> Label | None:
    if kind in _KEY_KINDS:
        return Label.TOKEN
    if not kind or kind in _NO_KEY or is_plural:
        return None
    return Label.TOKEN if is_variable else Label.SOME_KEY


def opens_group(name: str) -> bool:
    """True if the values in a mapping or a list of this name are credentials."""
    return label_of(name) not in (None, Label.SOME_KEY)


def label_in_group(name: str) -> Label | None:
    """Return the label of a member of a group, such as one of `secrets`. None for one that only describes it."""
    words = ["", "", *words_of(name[-LONGEST_LABEL:])]
    if words[-1] in ("key", "token") and words[-2] in _NO_KEY:
        return None
    if words[-1] in _NO_SECRET_INSIDE and "session" not in words:
        return None
    return label_of(name) or Label.TOKEN


def label_in_record(record: Mapping[str, Any], key: str) -> Label | None:
    """Return the label that a record's `name` gives to its member `key`, if that is its `value`."""
    if _last_word(key) not in _VALUE_KEYS or len(record) > 20:
        return None
    for other, name in record.items():
        if isinstance(name, str) and _last_word(other) in _NAME_KEYS and (label := label_of(name)):
            return label
    return None


@lru_cache(maxsize=4096)
def _last_word(name: str) -> str:
    return "".join(words_of(name)[-1:])


def secret_start(label: Label, value: str, *, is_quoted: bool = True) -> int | None:
    """Return where the secret starts in a labelled value, after any scheme such as `Bearer`. None if it is none."""
    if len(value) > LONGEST_VALUE:
        return None
    scheme = _SCHEME.match(value)
    start = scheme.end() if scheme else 0
    return start if _is_secret(label, value[start:], is_quoted) else None


def _is_secret(label: Label, value: str, is_quoted: bool) -> bool:
    if _PLACEHOLDER.search(value) or _PLACE.match(value) or _END_OF_STRING.search(value) or "\n" in value:
        return False
    if " " in value:
        return label is Label.PASSWORD and value.count(" ") < 4 and _is_phrase_with_a_secret(value)
    if TAKEN in value:  # A pattern has found a part of it.
        rest = value.replace(TAKEN, "")
        has_more = label is Label.PASSWORD or looks_random(rest) or re.search(r"[!#$^&*]\w", rest)
        return bool(has_more and re.search(r"[A-Za-z0-9]", rest))
    if not is_quoted and _is_code(value):
        return False
    if label is Label.PASSWORD:
        return _looks_chosen(value)
    if label is Label.SOME_KEY:
        return any(map(_mixes_cases_and_digits, re.findall(r"[A-Za-z0-9]{20,}", value)))
    return _looks_generated(value)


def _is_phrase_with_a_secret(value: str) -> bool:
    """False for a message about a password, which has plain words in it."""
    words = value.split()
    return not any(word.isalpha() and word.islower() for word in words) and _looks_chosen("".join(words))


def _is_code(value: str) -> bool:
    """True for a name, an attribute or a call, unless that name is itself generated."""
    code = _CODE.fullmatch(value)
    if not code:
        return False
    name = value[: code.start("call")] if code["call"] else value
    has_parts = re.search(r"[._:>]", name) is not None
    if _alternates(name):
        return False
    if looks_random(name):
        return has_parts and bool(code["call"])
    return has_parts or bool(code["call"])


def _looks_generated(value: str) -> bool:
    if len(value) < 12 or not value.isascii() or _REGEX.search(value):
        return False
    if len(value) < 16 and value.islower() and not _alternates(value):  # It may be a word with a year in it.
        return False
    has_symbols = re.search(r"[!@#$%^&*?~|;]", value) is not None
    return looks_random(value) or (_alternates(value) and (has_symbols or _mixes_cases_and_digits(value, least=4)))


def _looks_chosen(value: str) -> bool:
    """True for what a person takes as a password: letters with digits or symbols, and no variable's name."""
    if len(value) < 8 or not re.search(r"[A-Za-z]", value):
        return False
    if looks_random(value) or _alternates(value):
        return True
    if re.search(r"[!@#$%^&*]", value):
        return bool(re.search(r"[0-9]|[A-Za-z][!@#$%^&][A-Za-z]", value)) and not value.startswith(("^", "%", "$2"))
    is_name = re.search(r"(?i)pass|pwd|\||^[0-9]+/|^[a-z0-9]+[_.-][\w.-]+$", value)
    return not is_name and bool(re.search(r"[0-9]", value) and re.search(r"[A-Za-z]{3}", value) and value.isascii())


def _alternates(value: str) -> bool:
    """True if letters and digits take turns, as they do in no name."""
    return len(re.findall(r"[0-9](?=[A-Za-z])|[a-z](?=[0-9])(?!\d*[_.-])", value)) >= 4


def _mixes_cases_and_digits(value: str, least: int = 1) -> bool:
    return all(len(re.findall(kind, value)) >= least for kind in ("[a-z]", "[A-Z]", "[0-9]"))
