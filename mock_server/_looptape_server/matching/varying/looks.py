"""Judge whether today's value looks like the recorded one, or like what a broken program puts in its place."""

import re
from itertools import pairwise

_MISSING = re.compile(r"(?i)none|null|nil|undefined|nan|true|false|unknown")
_UNFILLED = re.compile(
    r"^(?:[<{\[*]|\$[A-Za-z_{(]|%[(sA-Z_]|None|null|undefined)"  # A template, a mask, or nothing.
    r"|\{[\w.]*\}|^[A-Za-z_.]+[(\[]"  # A field to format, a call, or an object's repr.
    r"|^[A-Za-z_]+(?:\.[A-Za-z_]+)+$|^[A-Z]+(?:_[A-Z]+)+$"  # The name of a variable.
)
_LEAST_SECRET = 12
_RANDOM_UUID_VERSIONS = "1467"
_NAME_BASED_UUID_VERSIONS = "35"
_SEPARATOR = re.compile(r"[-_.:]")
_WORDS = re.compile(r"[a-z]{4,}|[A-Z]{4,}|(?:[a-z]{3,})?(?:[A-Z][a-z]{2,})+")
_UNSAYABLE = re.compile(r"[^aeiouy]{4}|[aeiou]{3}|^[^aeiouy]+$|(.)\1\1")
_WORD_START = re.compile(r"[aeiou]|(?:[a-z]|[bcfgps]l|[bcdfgptw]r|[cpstw]h|s[cmnpktw]|s[cpt]r|thr|sch)[aeiouy]")
_WORD_END = re.compile(
    r"(?:e[dnrstwx]|ing|o[nrtw]|a[dlmnty]|[cdglmnprstuv]e|[cln]k|[lrtdn]y|[clnprsu]t|[nlir]d|[stu]s|[cs]h|ll|wn|ic|up)$"
)
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwy b:aeijlmorsuy c:acehiklortuy d:adegilmorsuy e:abcdefgjlmnpqrstuvwxy f:aefilortu g:aeghilnorsu
    h:aeiortuy i:abcdefglmnoprstvxz j:aeou k:aeins l:adeilostuvy m:abeimopsuy n:acdefgiknostuvy o:abcdefgiklmnoprstuvw
    p:adehiloprstu q:u r:acdegikmnorstuvy s:acehikopstuwy t:acehilorstuy u:abcdegilmnprst v:aeio w:aehino x:aceipt
    y:eimps z:aeo
"""
"""Each letter, with those that commonly follow it in an English word."""
_COMMON_PAIRS = {(entry[0], follower) for entry in _FOLLOWERS.split() for follower in entry[2:]}


def looks_like_a_secret(text: str) -> bool:
    """False for a short word, an unfilled template, a variable's name and the repr of an object."""
    if _UNFILLED.search(text):
        return False
    return len(text) >= _LEAST_SECRET or any(map(str.isdigit, text))


def is_generated_uuid(uuid: str) -> bool:
    """False for a uuid that is the same on every run: nil, max, one that was typed, or one made from a name."""
    return len(set(uuid)) > 6 and _uuid_version(uuid) not in set(_NAME_BASED_UUID_VERSIONS)


def uuid_looks_like(recorded: str, today: str) -> bool:
    """True if today's uuid was generated in the same way as the recorded one."""
    version = _uuid_version(recorded)
    if version in set(_RANDOM_UUID_VERSIONS):
        return is_generated_uuid(today) and _uuid_version(today) == version
    return len(set(today)) > 6  # It is 128 random bits, which may spell any version.


def _uuid_version(uuid: str) -> str | None:
    return uuid[14] if uuid[19] in "89abAB" else None


def id_looks_like(recorded: str, today: str) -> bool:
    """True unless today's id, or a part of it, is a word or a filler where the recorded one looks generated."""
    old, new = _SEPARATOR.split(recorded), _SEPARATOR.split(today)
    if list(map(len, old)) != list(map(len, new)) and len(recorded) == len(today) >= 20:
        return _part_looks_like(recorded, today)  # In a Nano ID, a separator may fall anywhere.
    if len(old) != len(new):
        return _part_looks_like(recorded, today)
    return all(map(_part_looks_like, old, new))


def _part_looks_like(recorded: str, today: str) -> bool:
    if recorded == today or _is_word(recorded):
        return True
    has_one_case = recorded.isalpha() and (recorded.islower() or recorded.isupper() or recorded.istitle())
    if has_one_case:  # A name, or random letters, which may well spell a word.
        return not _MISSING.fullmatch(today)
    is_filler = len(today) >= 6 and len(set(today)) == 1 and not recorded.isdecimal()
    is_zero = set(today) == {"0"} and len(recorded) >= 6
    is_too_short = len(recorded) >= 6 and 2 * len(today) < len(recorded) and not recorded.isdecimal()
    if is_filler or is_zero or is_too_short or _MISSING.fullmatch(today):
        return False
    is_hex = re.fullmatch("(?i)[0-9a-f]+", recorded + today) is not None
    return is_hex or not _is_word(today)


def _is_word(text: str) -> bool:
    """True for what reads as English, such as `pending` or `NotFound`. Random letters very seldom do."""
    if not _WORDS.fullmatch(text):
        return False
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)]
    return all(map(_is_spelled_as_english, words))


def _is_spelled_as_english(word: str) -> bool:
    if not _COMMON_PAIRS.issuperset(pairwise(word)) or _UNSAYABLE.search(word):
        return False
    return bool(_WORD_START.match(word) and _WORD_END.search(word))
