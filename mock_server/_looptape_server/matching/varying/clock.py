"""Find the date and the time of a recording in their common spellings, and today's in their place.

A recorded time is one from five minutes before the recording to a minute after it. Today's is one that the clock
showed from five minutes before looptape was imported, but at most three hours back, to a minute from now.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache

from _looptape_server.cassette.vary import Period
from _looptape_server.matching.varying.labels import is_amount
from _looptape_server.model import real_time

_MONTHS = "January February March April May June July August September October November December".split()
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_BEFORE = timedelta(minutes=5)
"""A program may read the clock some time before its first call."""
_AFTER = timedelta(minutes=1)
_IMPORTED = real_time.now()
_LONGEST_RUN = 3 * 3600
"""The seconds for which a time that a program read as it started still counts as today's."""
_RULE = (
    "A date or a time may vary only if it shows today's clock. Check where the code gets it. To replay on another day, "
    "freeze the clock with freezegun or time-machine."
)


def _names(names: list[str]) -> str:
    return "(?:" + "|".join(f"{name}|{name[:3]}" for name in names) + ")"


_DATE_FORMS = (
    r"{A} {B} {d} \d\d:\d\d:\d\d(?: [A-Z]{{2,5}})? {Y}",
    r"(?:{A},? )?{B} {d},? {Y}",
    r"(?:{A},? )?{d}[ -](?:of )?{B},?[ -]{Y}",
    r"(?:{A},? )?{Y}[-/.]{mm}[-/.]{dd}(?:,? \(?{A}\)?)?",
    r"(?:{A},? )?(?:{m}/{d}|{d}[/.-]{m})[/.-]{Y}",
    r"{Y}-{mm}-{dd}[T_-]\d\d-?\d\d-?\d\d",
    r"{Y}{mm}{dd}(?:[T_-]?\d{{6}}Z?)?",
    r"{dd}/{B}/{Y}(?::\d\d:\d\d:\d\d)?",
    r"{A},? {B} {d}",
    r"{A},? {d} {B}",
    r"{B} {d}(?= \d\d:\d\d:\d\d)",
    r"{B} {Y}",
)
_AMERICAN_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_OTHER_ZONES = {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "IST": 5.5, "JST": 9, "AEST": 10, "AEDT": 11}
_ZONE_HOURS = {**_AMERICAN_ZONES, **_OTHER_ZONES}
_TIME = re.compile(
    r"(?<![\d:+.-])(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d{1,9})?)?(?:\s?([AaPp][Mm])\b)?"
    rf"(?:Z\b|\s?(?:GMT|UTC)?([+-]\d\d):?(\d\d)\b| ({'|'.join(_ZONE_HOURS)})\b)?(?![\d:])"
)
_DATE_WITH_OFFSET = re.compile(r"(\d{4}-\d\d-\d\d)(?=[T ](\d\d:\d\d:\d\d)(?:\.\d+)? ?([+-]\d\d:?\d\d))")
_EPOCH = re.compile(r"(?<![\w.])([12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?(?!\w)")


class Today:
    """The clock of a replay: the real one, and what it has shown where a test has frozen or moved it."""

    def __init__(self, recorded: Sequence[Period]) -> None:
        self._recorded_zones = {timezone(period.start.utcoffset() or timedelta()) for period in recorded}
        self._shown: set[float] = set()
        self._read()

    def periods(self) -> list[Period]:
        """Return when the program may have read the clock, in this machine's zone and in the recording's."""
        now = real_time.now()
        zones = {self._read(), *self._recorded_zones}
        stretches = [(min(now, max(_IMPORTED, now - _LONGEST_RUN)), now), *((one, one + 60) for one in self._shown)]
        return [
            Period(_moment(start, zone) - _BEFORE, _moment(end, zone) + _AFTER)
            for start, end in stretches
            for zone in zones
        ]

    def _read(self) -> timezone:
        """Note the minute that the program's clock shows, if that is not the real one. Returns its zone."""
        shown = datetime.now(timezone.utc)
        seconds = (shown - _moment(0, timezone.utc)).total_seconds()
        if abs(seconds - real_time.now()) > 30:
            self._shown.add(seconds // 60 * 60)
        return timezone(shown.astimezone().utcoffset() or timedelta())


class Dates:
    """The days of a recording, in one spelling."""

    is_id = False
    rule = _RULE

    def __init__(self, form: str, days: frozenset[date], today: Today) -> None:
        self._form = form
        self._today = today
        self._recorded = _spelled(form, days)
        self._signs = {sign for day in days for sign in (str(day.year), _MONTHS[day.month - 1][:3])}

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if any(sign in text for sign in self._signs):  # Far quicker than the regex, and most texts have no date.
            yield from (found.span() for found in self._recorded.finditer(text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        nearby = _TIME.finditer(text, max(0, start - 40), start + 80)
        zones = [timezone(offset) for time in nearby if (offset := _named_offset(time))]
        moments = [moment for period in self._today.periods() for moment in period]
        days = {day for moment in moments for day in _days_of(moment)}
        days |= {moment.astimezone(zone).date() for moment in moments for zone in zones}
        if found := _spelled(self._form, frozenset(days)).match(text[start : start + 80]):
            yield found[0]


class Times:
    """The times of day, and the seconds since the epoch, that fall within a recording."""

    is_id = False
    rule = _RULE

    def __init__(self, periods: Sequence[Period], today: Today) -> None:
        self._periods = periods
        self._today = today
        self._epoch_starts = {str(int(moment.timestamp()))[:4] for period in periods for moment in period}

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if ":" in text:
            yield from (found.span() for found in _TIME.finditer(text) if _is_time_within(found, self._periods))
        if any(start in text for start in self._epoch_starts):
            yield from (found.span() for found in _EPOCH.finditer(text) if _is_epoch_within(found, self._periods))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        regex, is_within = (_TIME, _is_time_within) if ":" in recorded else (_EPOCH, _is_epoch_within)
        found = regex.match(text, start)
        if found and is_within(found, self._today.periods()):
            yield found[0]


class DatesElsewhere:
    """The date in a timestamp of a recording, in a zone where it may already or still have been another day."""

    is_id = False
    rule = _RULE

    def __init__(self, periods: Sequence[Period], today: Today) -> None:
        self._periods = periods
        self._today = today

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if ":" in text:
            timestamps = _DATE_WITH_OFFSET.finditer(text)
            yield from (found.span() for found in timestamps if _is_timestamp_within(found, self._periods))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        found = _DATE_WITH_OFFSET.match(text, start)
        if found and _is_timestamp_within(found, self._today.periods()):
            yield found[0]


def clock_kinds(periods: Sequence[Period]) -> list[Dates | DatesElsewhere | Times]:
    """Return the kinds of value that show when these recordings were made."""
    if not periods:
        return []
    today = Today(periods)
    days = frozenset(day for period in periods for moment in period for day in _days_of(moment))
    widened = [Period(start - _BEFORE, end + _AFTER) for start, end in periods]
    return [*(Dates(form, days, today) for form in _DATE_FORMS), DatesElsewhere(widened, today), Times(widened, today)]


def _is_epoch_within(found: re.Match[str], periods: Sequence[Period]) -> bool:
    text = found.string
    if is_amount(text[max(0, found.start() - 40) : found.start()], text[found.end() : found.end() + 10]):
        return False
    return any(start.timestamp() <= int(found[1]) <= end.timestamp() for start, end in periods)


def _is_time_within(found: re.Match[str], periods: Sequence[Period]) -> bool:
    """True if a clock showed this during one of the periods: in the zone that it names, the period's, or UTC."""
    hour, minute, second, half, offset_hours, _, _ = found.groups()
    hours = int(hour) % 12 if half else int(hour)
    if half in ("pm", "PM"):
        hours += 12
    shown = timedelta(hours=hours, minutes=int(minute), seconds=int(second or 0))
    named = _named_offset(found) or timedelta()
    for start, end in periods:
        # Some names stand for several zones, so only an offset in figures rules the machine's zone out.
        offsets = [named] if offset_hours else [named, timedelta(), start.utcoffset() or timedelta()]
        for offset in offsets:
            since_start = ((shown - offset).total_seconds() - start.timestamp()) % 86_400
            if since_start <= (end - start).total_seconds():
                return True
    return False


def _named_offset(time: re.Match[str]) -> timedelta | None:
    """Return the offset from UTC that a time gives, in figures or by the name of its zone."""
    hours, minutes, zone = time.groups()[4:]
    if hours and abs(int(hours)) <= 14:
        return timedelta(hours=int(hours), minutes=int(hours[0] + minutes))
    return timedelta(hours=_ZONE_HOURS[zone]) if zone else None


def _is_timestamp_within(found: re.Match[str], periods: Sequence[Period]) -> bool:
    try:
        moment = datetime.strptime(" ".join(found.groups()), "%Y-%m-%d %H:%M:%S %z")
    except ValueError:
        return False
    return any(start <= moment <= end for start, end in periods)


def _moment(seconds: float, zone: timezone) -> datetime:
    return (datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=seconds)).astimezone(zone)


@lru_cache(maxsize=256)
def _spelled(form: str, days: frozenset[date]) -> re.Pattern[str]:
    """Return a regex for these days in one spelling."""
    spelled = "|".join(form.format(**_fields_of(day)) for day in sorted(days))
    return re.compile(rf"(?<![\d:])(?=\w)(?:{spelled})(?!\d)")


def _days_of(moment: datetime) -> tuple[date, date]:
    return moment.date(), moment.astimezone(timezone.utc).date()


def _fields_of(day: date) -> dict[str, str]:
    """Return regexes for the parts of one day, under the names that `_DATE_FORMS` uses."""
    return {
        "Y": str(day.year),
        "m": f"0?{day.month}",
        "d": f"[ 0]?{day.day}(?:st|nd|rd|th)?",
        "mm": f"{day.month:02}",
        "dd": f"{day.day:02}",
        "B": _names([_MONTHS[day.month - 1]]),
        "A": _names([_WEEKDAYS[day.weekday()]]),
    }
