"""Work out the `vary` key of a recording."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from _looptape_server.cassette.vary import Period, Vary, folder_regex
from _looptape_server.matching.varying.clock import clock_kinds
from _looptape_server.matching.varying.kinds import current_folders
from _looptape_server.providers.registry import APIS


class RunFacts:
    """When and where a run takes place. Made as it begins, since a test may change its folder later."""

    def __init__(self) -> None:
        self._started = datetime.now().astimezone().replace(microsecond=0)
        self._folders = current_folders()

    def vary(self, text: str, known: Vary, *, is_recorded_now: bool) -> Vary:
        """Return the clock and the folders, where they show in a cassette's new text and are not `known`."""
        ended = datetime.now(self._started.tzinfo).replace(microsecond=0) + timedelta(seconds=1)
        period = Period(self._started, max(self._started, ended))
        has_clock = is_recorded_now or not _clock_spans(text, [period]) <= _clock_spans(text, known.clock)
        folders = [
            (name, path) for name, path in self._folders.items() if path in text and re.search(folder_regex(path), text)
        ]
        return Vary(clock=(period,) if has_clock else (), folders=tuple(folders))


def _clock_spans(text: str, periods: Sequence[Period]) -> set[tuple[int, int]]:
    return {span for kind in clock_kinds(periods) for span in kind.spans(text, "")}


def always_varying(apis: Iterable[str]) -> Vary:
    """Return what varies in every recording of these APIs."""
    fields = {field for name in apis for field in APIS[name].unseen_fields}
    return Vary(uuids=True, fields=tuple(sorted(fields)))
