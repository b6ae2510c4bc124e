"""Find the date and the time at which a recording was made, in their common spellings. Any other is data."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timedelta, timezone

from looptape.mock_server.cassette.vary import Period

_MONTHS = "January February March April May June July August September October November December".split()
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_BEFORE = timedelta(minutes=5)
"""A program may read the clock some time before its first call."""
_AFTER = timedelta(minutes=1)


def _names(names: list[str]) -> str:
    return "(?:" + "|".join(f"{name}|{name[:3]}" for name in names) + ")"


_ANY_DAY = {
    "Y": r"\d{4}",
    "m": r"\d\d?",
    "d": r" ?\d\d?(?:st|nd|rd|th)?",
    "mm": r"\d\d",
    "dd": r"\d\d",
    "B": _names(_MONTHS),
    "A": _names(_WEEKDAYS),
}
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


class Dates:
    """The days of a recording, in one spelling."""

    is_id = False

    def __init__(self, form: str, days: Collection[date]) -> None:
        spelled = "|".join(form.format(**_fields_of(day)) for day in sorted(days))
        self._recorded = re.compile(rf"(?<![\d:])(?=\w)(?:{spelled})(?!\d)")
        self._any = re.compile(form.format(**_ANY_DAY))
        self._signs = {sign for day in days for sign in (str(day.year), _MONTHS[day.month - 1][:3])}

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if any(sign in text for sign in self._signs):  # Far quicker than the regex, and most texts have no date.
            yield from (found.span() for found in self._recorded.finditer(text))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if found := self._any.match(text, start):
            yield found[0]


class Times:
    """The times of day, and the seconds since the epoch, that fall within a recording."""

    is_id = False

    def __init__(self, periods: Sequence[Period]) -> None:
        self._periods = [Period(start - _BEFORE, end + _AFTER) for start, end in periods]
        self._epoch_starts = {str(int(moment.timestamp()))[:4] for period in self._periods for moment in period}

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if ":" in text:
            yield from (found.span() for found in _TIME.finditer(text) if self._is_time_within(found))
        if any(start in text for start in self._epoch_starts):
            yield from (found.span() for found in _EPOCH.finditer(text) if self._is_epoch_within(int(found[1])))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if found := (_TIME if ":" in recorded else _EPOCH).match(text, start):
            yield found[0]

    def _is_epoch_within(self, seconds: int) -> bool:
        return any(start.timestamp() <= seconds <= end.timestamp() for start, end in self._periods)

    def _is_time_within(self, found: re.Match[str]) -> bool:
        """True if a clock showed this during a recording: in the zone that it names, the machine's, or UTC."""
        hour, minute, second, half, offset_hours, offset_minutes, zone = found.groups()
        hours = int(hour) % 12 if half else int(hour)
        if half in ("pm", "PM"):
            hours += 12
        shown = timedelta(hours=hours, minutes=int(minute), seconds=int(second or 0))
        for start, end in self._periods:
            offsets = [timedelta(), start.utcoffset() or timedelta()]
            if offset_hours:
                sign = offset_hours[0]
                offsets = [timedelta(hours=int(offset_hours), minutes=int(sign + offset_minutes))]
            if zone:  # Some names stand for several zones, so the machine's stays a candidate.
                offsets.append(timedelta(hours=_ZONE_HOURS[zone]))
            for offset in offsets:
                since_start = ((shown - offset).total_seconds() - start.timestamp()) % 86_400
                if since_start <= (end - start).total_seconds():
                    return True
        return False


class DatesElsewhere:
    """The date in a timestamp of a recording, in a zone where it may already or still have been another day."""

    is_id = False

    def __init__(self, periods: Sequence[Period]) -> None:
        self._periods = periods

    def spans(self, text: str, tool: str) -> Iterator[tuple[int, int]]:
        if ":" in text:
            yield from (found.span() for found in _DATE_WITH_OFFSET.finditer(text) if self._is_within(found))

    def values_at(self, text: str, start: int, recorded: str) -> Iterator[str]:
        if found := _DATE_WITH_OFFSET.match(text, start):
            yield found[0]

    def _is_within(self, found: re.Match[str]) -> bool:
        try:
            moment = datetime.strptime(" ".join(found.groups()), "%Y-%m-%d %H:%M:%S %z")
        except ValueError:
            return False
        return any(start - _BEFORE <= moment <= end + _AFTER for start, end in self._periods)


def clock_kinds(periods: Sequence[Period]) -> list[Dates | DatesElsewhere | Times]:
    """Return the kinds of value that show when these recordings were made."""
    if not periods:
        return []
    days = {day for period in periods for moment in period for day in _days_of(moment)}
    return [*(Dates(form, days) for form in _DATE_FORMS), DatesElsewhere(periods), Times(periods)]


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
