"""The shapes of the values that differ from run to run: ids and clocks.

Each is the source of a regex, since hints and learned patterns show it to the user. A shape only says what a value
looks like. Whether a recorded one may vary on replay is decided in `matching.varying`.
"""

import re
from collections.abc import Sequence

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
HEX_ID = r"\b[0-9a-f]{32}\b"

ISO_DATE = r"\d{4}-\d\d-\d\d"
SLASHED_DATE = r"\b\d\d?/\d\d?/\d{4}\b"
WRITTEN_DATE = r"\b[A-Z][a-z]{2,8} \d\d?, \d{4}\b"
DATE_AND_TIME = ISO_DATE + r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?"
TIME_OF_DAY = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
UNIX_TIME = r"\b1\d{9}(\d{3}|\.\d+)?\b"

TIME_WITH_SECONDS = r"\b\d\d:\d\d:\d\d\b"
"""Unlike `TIME_OF_DAY`, it takes no `9:30`, which is more often an appointment than a reading of the clock."""
TIMESTAMP = ISO_DATE + r"[T ]\d\d:\d\d:\d\d(?:\.\d+)?|\d\d:\d\d:\d\d(?:\.\d+)?"
"""A time to the second, with its date if it has one. It has no group, so that a pattern can capture it whole."""

IDS_AND_CLOCKS = (UUID, HEX_ID, DATE_AND_TIME, ISO_DATE, SLASHED_DATE, WRITTEN_DATE, TIME_OF_DAY, UNIX_TIME)
"""A shape comes before any that would match only its start."""


def blurred(text: str, shapes: Sequence[str] = IDS_AND_CLOCKS) -> str:
    """Put one mark in place of each value of these shapes, so that texts which differ only in them become equal."""
    return re.sub("|".join(shapes), "<varies>", text)
