"""Write a pattern for a difference that looks generated. A changed word never does, nor a number with no label."""

import re
from collections.abc import Iterator

from _looptape_server.cassette.vary import VaryPattern
from _looptape_server.matching.difference import shared_length
from _looptape_server.matching.varying.labels import is_data, is_setting
from _looptape_server.matching.varying.pairing import Mismatch, ValuePlace
from _looptape_server.model.varying import ISO_DATE, TIMESTAMP

_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[-_.:][A-Za-z0-9]+)*")
_URL_SAFE = re.compile(r"(?<!\\)[A-Za-z0-9_-]{20,}")
_PATH = re.compile(r"/[^\s\"'`<>()\[\],;:\\]*[^\s\"'`<>()\[\],;:\\./]")
_PATH_VALUE = r"/[^\s\"'`<>()\[\],;:\\]+"
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]+(?:[A-Z][a-z]+)+")
_SEPARATOR = re.compile(r"([-_.:])")
_NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
_AMOUNT = re.compile(rf"({_NUMBER})([a-zµ]*)")

_ID_LABEL = re.compile(r"(?i)(?:#|(?<![a-z])(?:ids?|rowid|pid|row|no\.?|number|serial)|(?-i:[a-z]Ids?))\W{0,5}$")
_COUNTER_LABEL = re.compile(
    r"(?i)(?<![a-z])(?:port|seq|sequence|counter|request|run|job|session|process|tokens)\W{0,5}$"
)
_NUMBERED_THING = re.compile(
    r"(?i:job|task|ticket|order|run|req|request|session|user|item|row|id|call|msg|agent)[-_]\d+"
    r"|(?!GPT|UTF|SHA|AES|ISO|RFC)[A-Z]+[-_]\d+"  # A key such as `INV-7`, but not the name of a model or a standard.
)
_EARLIER_IN_LIST = re.compile(r"(?<=\[)(?:\d+, ?)+$")
_FOLDER_LABEL = re.compile(r"(?i)(?:cwd|dir|directory|folder|home|root|workspace|work in)\W{0,6}$")
_ADDRESS = re.compile(r"((?:localhost|\d+\.\d+\.\d+\.\d+):)\d+")
_TIMING_LABEL = r"(?:wall[ _]time|elapsed|took|latency|execution[ _]time|run[ _]?time|duration)"
_MEASURED_LABEL = re.compile(rf"(?i){_TIMING_LABEL}\w*\W{{0,5}}$")
_TIME_UNIT = re.compile(r" ?(?:[mµun]s|s|secs?|seconds?|milliseconds?)\b")
_MEASUREMENT = re.compile(
    rf"(?i)({_TIMING_LABEL}(?:(?:_ms|ms)\W{{1,4}}(?=\d)|\w*\W{{1,4}}(?=\d+\.\d+ ?(?:m?s|sec)|\d+ ?ms\b))){_NUMBER}"
)
_LABEL = re.compile(
    r'(?:(?<![\w/.-])[A-Za-z_]+(?: |": ?\{"))?'  # The word before it, or the key of the object that it opens.
    r"(?<![A-Za-z0-9])[A-Za-z_]+[^\w\n]{0,6}$"
)
_MAX_CONTEXT = 30
_START = "\0"
"""Stands for the start of a text."""


def learn_pattern(mismatch: Mismatch) -> VaryPattern | None:
    """Return the narrowest pattern that accounts for a difference, or None if it does not look generated."""
    recorded, sent = mismatch.recorded, mismatch.sent
    if not (isinstance(recorded, str) and isinstance(sent, str)) or mismatch.wrong_id:
        return None
    shapes = ((_PATH, _path), (re.compile(TIMESTAMP), _timestamp), (_URL_SAFE, _url_safe_id), (_TOKEN, _token))
    for regex, describe in shapes:
        old = _match_around(regex, recorded, mismatch.recorded_offset)
        new = old and regex.match(sent, mismatch.sent_offset - (mismatch.recorded_offset - old.start()))
        if old and new and old[0] != new[0] and (found := describe(old, new[0], mismatch.place)):
            value, is_id = found
            context = _context(recorded, old.start())
            if words := _words_matched(context + value, recorded) & _words_matched(context + value, sent):
                context += f"(?!{'|'.join(sorted(words))})"
            if is_id:
                context += _not_where_equal(context + value, recorded, sent)
            return VaryPattern(re.compile(context + value), is_id, mismatch.place.tool)
    return None


def _not_where_equal(regex: str, recorded: str, sent: str) -> str:
    """Return lookbehinds that keep a pattern from the places that have the same label, and did not vary."""
    old, new = (list(re.finditer(regex, text)) for text in (recorded, sent))
    if len(old) != len(new):
        return ""
    varied, equal = set(), set()
    for one, other in zip(old, new, strict=True):
        if one[1] == other[1]:
            equal.add(_lead(one))
        else:
            varied |= {_lead(one), _lead(other)}
    distinct = [lead for lead in sorted(equal) if not any(other.endswith(lead) for other in varied)]
    return "".join(f"(?<!{_escaped(lead)})".replace(_START, r"\A").replace("\n", r"\n") for lead in distinct)


def _lead(found: re.Match[str]) -> str:
    """Return the text that leads up to a value, back to the last digit, which may be part of another one."""
    start = found.start(1)
    before = found.string[max(0, start - 2 * _MAX_CONTEXT) : start]
    if start <= 2 * _MAX_CONTEXT:
        before = _START + before
    return re.split(r"\d\w*", before)[-1]


def _words_matched(regex: str, text: str) -> set[str]:
    """Return the plain words that a pattern would take for values, such as a status as long as the ids beside it."""
    return {found[1] for found in re.finditer(regex, text) if found[1].isalpha()}


def measured_durations(result: str, tool: str) -> Iterator[VaryPattern]:
    """Yield a pattern for each duration that a tool has measured. It may be equal on two runs, and not on the next."""
    for found in _MEASUREMENT.finditer(result):
        yield VaryPattern(re.compile(f"{_escaped(found[1])}({_NUMBER})"), is_id=False, tool=tool)


def _match_around(regex: re.Pattern[str], text: str, offset: int) -> re.Match[str] | None:
    """Return the match that holds an offset, or ends at it."""
    for found in regex.finditer(text, max(0, offset - 500), offset + 500):
        if found.start() <= offset <= found.end():
            return found
    return None


def _path(old: re.Match[str], new: str, place: ValuePlace) -> tuple[str, bool] | None:
    """Describe a folder that has moved. What follows it must be the same, so another file is no such change."""
    if old.string[: old.start()][-1:].isalnum() and not old.string.endswith("\\n", 0, old.start()):
        return None
    if old[0].startswith("//"):  # A URL, whose parts are tokens.
        return None
    recorded, today = old[0].split("/"), new.split("/")
    shared = min(shared_length(recorded[::-1], today[::-1]), len(recorded) - 2, len(today) - 2)
    if shared:
        inside = _escaped("/" + "/".join(recorded[-shared:]))
        return f"({_PATH_VALUE}?){inside}", False
    is_folder = "." not in recorded[-1][1:] and "." not in today[-1][1:]
    if (is_folder and _FOLDER_LABEL.search(_before(old))) or _token_shape(recorded[-1], today[-1], place):
        return f"({_PATH.pattern})", False
    return None


def _timestamp(old: re.Match[str], new: str, place: ValuePlace) -> tuple[str, bool] | None:
    """Describe a clock. One that reads a round minute, or the end of a day, on both runs is an appointment."""
    is_appointment = old[0].endswith((":00", "23:59:59")) and new.endswith((":00", "23:59:59"))
    return None if is_appointment else (f"({TIMESTAMP})", False)


def _url_safe_id(old: re.Match[str], new: str, place: ValuePlace) -> tuple[str, bool] | None:
    """Describe a long id with no prefix, such as a Nano ID, in which `-` and `_` may fall anywhere."""
    if len(old[0]) != len(new) or shared_length(old[0], new) > 1:
        return None
    for value in (old[0], new):
        if value.isupper() or not re.search("[A-Z][A-Z0-9]|[0-9][A-Z]", value):
            return None
    one, other = (re.sub("[-_]", "a", value) for value in (old[0], new))
    return (rf"([\w-]{{{len(new)}}})", True) if _looks_random(one, other) else None


def _token(old: re.Match[str], new: str, place: ValuePlace) -> tuple[str, bool] | None:
    """Describe an id, a counter, a port or a duration."""
    if is_setting(_before(old)):
        return None
    recorded, today = _AMOUNT.fullmatch(old[0]), _AMOUNT.fullmatch(new)
    if recorded and today and recorded[2] == today[2] and _is_measured(old, recorded[1], today[1], place):
        return f"({_NUMBER}){recorded[2]}", False
    if is_data(_before(old), old[0]):
        return None
    has_id_label = _ID_LABEL.search(_before(old)) is not None
    if (old[0] + new).isdecimal():
        if _COUNTER_LABEL.search(_before(old)):
            return r"(\d+)", False
        return (r"(\d+)", True) if has_id_label or min(len(old[0]), len(new)) >= 8 else None
    if (address := _ADDRESS.fullmatch(old[0])) and new.startswith(address[1]):
        return rf"{_escaped(address[1])}(\d+)", False
    shape = _token_shape(old[0], new, place, has_id_label=has_id_label)
    return (f"({shape})", True) if shape else None


def _is_measured(old: re.Match[str], recorded: str, today: str, place: ValuePlace) -> bool:
    """True if two numbers are durations that were measured. Whole seconds are more likely a setting."""
    found = _TIME_UNIT.match(old.string, old.start() + len(recorded))
    unit = found[0].strip() if found else ""
    is_fine = "." in recorded + today or unit in ("ms", "us", "µs", "ns", "milliseconds")
    if label := _MEASURED_LABEL.search(_before(old)):
        return is_fine or "ms" in label[0].lower() or (bool(unit) and "duration" not in label[0].lower())
    return bool(unit and place.tool) and is_fine


def _token_shape(old: str, new: str, place: ValuePlace, *, has_id_label: bool = False) -> str | None:
    """Return a regex for two ids such as `job-8f3a2c`. The parts that are equal words stay as they are."""
    old_parts, new_parts = _SEPARATOR.split(old), _SEPARATOR.split(new)
    is_date_or_version = re.fullmatch(rf"{ISO_DATE}.*|v?\d+(\.\d+)+", old)
    if old_parts[1::2] != new_parts[1::2] or is_date_or_version:
        return None
    is_numbered = has_id_label or (bool(place.tool) and _NUMBERED_THING.fullmatch(old) is not None)
    shape = ""
    for one, other in zip(old_parts, new_parts, strict=True):
        if _looks_random(one, other):
            shape += _random_shape(one, other)
        elif one == other:
            shape += _escaped(one)
        elif (one + other).isdecimal() and (is_numbered or min(len(one), len(other)) >= 5):
            shape += r"\d+"
        else:
            return None
    return shape


def _looks_random(one: str, other: str) -> bool:
    """True for two strings of about one length that no person would have typed."""
    if min(len(one), len(other)) < 4 or abs(len(one) - len(other)) > 2 or (one + other).isdecimal():
        return False
    both = f"{one} {other}"
    if re.fullmatch("[0-9a-f ]+|[0-9A-F ]+", both):
        return any(character.isdigit() for character in both)
    if len(one) < 6 or (_CAMEL_CASE.fullmatch(one) and _CAMEL_CASE.fullmatch(other)):
        return False
    switches_to_digits = len(re.findall(r"(?=[A-Za-z]\d|\d[A-Za-z])", both))
    switches_of_case = len(re.findall(r"[a-z][A-Z]", both))
    is_unsayable = re.search(r"(?i)[bcdfghjklmnpqrstvwxz]{6}", both) is not None
    if shared_length(one, other) > len(one) // 2:  # One name with another ending, such as `sha256` and `sha512`.
        return False
    return switches_to_digits >= 3 or (
        len(one) == len(other) and (is_unsayable or 3 * switches_of_case >= len(one) + 3)
    )


def _random_shape(one: str, other: str) -> str:
    """Return a regex for the alphabet and the length of two random strings."""
    alphabet = "A-Za-z0-9"
    if len(one) >= 6 and re.fullmatch("[0-9a-f]+", one + other):
        alphabet = "0-9a-f"
    return f"[{alphabet}]{{{len(one)}}}" if len(one) == len(other) else f"[{alphabet}]+"


def _before(found: re.Match[str]) -> str:
    """Return the text that leads up to a value, or to the list of numbers that it is in."""
    start = found.start() - len(_earlier_in_list(found.string, found.start()))
    return found.string[max(0, start - _MAX_CONTEXT) : start]


def _earlier_in_list(text: str, start: int) -> str:
    """Return the numbers that come before the value at `start` in a list, with their commas."""
    found = _EARLIER_IN_LIST.search(text, max(0, start - 500), start)
    return found[0] if found else ""


def _context(text: str, start: int) -> str:
    """Return a regex for what leads up to the value at `start`: its label, and its position if it is in a list."""
    if earlier := _earlier_in_list(text, start):
        return _context(text, start - len(earlier)) + rf"(?:\d+, ?){{{earlier.count(',')}}}"
    before = text[max(0, start - _MAX_CONTEXT) : start]
    label = _LABEL.search(before)
    if label and (label.start() or start <= _MAX_CONTEXT):
        is_whole_word = not re.search(r"\w\Z", before[: label.start()])
        boundary = r"\b" if is_whole_word else ""  # Or `id` would also match the end of `paid`.
        return boundary + _escaped(label[0])
    if start == 0 or before.endswith("\n"):
        return "(?m)^"
    return _escaped(re.split(r"[\w\n]", before)[-1][-6:])


def _escaped(text: str) -> str:
    """Escape text for a regex, as little as is needed, since people read these."""
    return re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", text)
