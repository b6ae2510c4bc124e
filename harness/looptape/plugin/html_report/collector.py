"""Put on a test's reports what the page needs to know of it. xdist brings them back from a worker."""

from __future__ import annotations

import json
import re
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from looptape.fake_files import real_files
from looptape.plugin.fixtures import RUN
from looptape.plugin.parameters import marker_patterns, secrets_in_id

if TYPE_CHECKING:
    from looptape.plugin.run import Run

FACTS = "looptape_page"
"""The attribute of a report. It holds a JSON object, and those of a test's reports add up to its session."""


class Collector:
    """Marks each report of a test that asks for a tape, and puts the calls on the last."""

    def __init__(self) -> None:
        self._runs: dict[str, Run] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        if run := item.stash.get(RUN, None):  # It is gone by the last report.
            self._runs[item.nodeid] = run
        report = yield
        if item.nodeid in self._runs or _asks_for_tape(item):
            with real_files():
                facts = {"redact": [*marker_patterns(item), *map(re.escape, secrets_in_id(item))]}
                if report.when == "teardown":
                    facts |= self.take_session(item.nodeid)
            add_facts(report, facts)
        return report

    def take_session(self, nodeid: str) -> dict[str, Any]:
        """Return what the page shows of a test's tape, and forget that. Empty if none was opened in this process."""
        from _looptape_server.inspector.sessions import server_session

        if (run := self._runs.pop(nodeid, None)) is None:
            return {}
        core = run.tape.core
        return server_session(core.state, name=nodeid) | {
            "allowed": sorted(core.excused_rules()),
            "reported": run.reported,
        }


def add_facts(report: pytest.TestReport, facts: dict[str, Any]) -> None:
    vars(report)[FACTS] = json.dumps(json.loads(getattr(report, FACTS, "{}")) | facts)


def _asks_for_tape(item: pytest.Item) -> bool:
    return "tape" in getattr(item, "fixturenames", ()) or item.get_closest_marker("drills") is not None
