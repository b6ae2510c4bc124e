"""Decide whether a run goes offline. Until it does, nothing is imported and nothing is patched."""

import os
import re
import sys
from collections.abc import Generator

import pytest

from looptape.plugin import settings
from looptape.plugin.marker import asks_for_tape

_TAPE_MODULE = "looptape.tape"
_NO_KEY = re.compile(r"Could not resolve authentication method|OpenAIError: .*api_key|No API key was provided")
"""What the SDKs raise for a client that has no key. Under a tape, they always find one."""
_NO_KEY_HINT = (
    "looptape: the client has no key, so it was built before its tape opened, or with settings of its own.\n"
    "Fix: You need no real key. Build the client inside the test, or set `looptape_offline = true` in pytest's "
    "configuration."
)


class GoingOffline:
    """Takes the run offline at once for `looptape_offline = true`, and for `auto` once it has found a looptape test."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._setting = settings.offline(config)
        self._environment = dict(os.environ)
        self._had_tape_module = _TAPE_MODULE in sys.modules
        self._uses_looptape = False
        if self._setting is True:
            self._go_offline()

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Look at every test of a module, also those that the command line leaves out."""
        report = yield
        if not self._uses_looptape:
            self._uses_looptape = any(isinstance(node, pytest.Item) and asks_for_tape(node) for node in report.result)
        if report.failed and _NO_KEY.search(report.longreprtext) and _mentions_looptape(collector):
            report.sections.append(("looptape", _NO_KEY_HINT))
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and asks_for_tape(item) and _NO_KEY.search(report.longreprtext):
            report.sections.append(("looptape", _NO_KEY_HINT))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        imports_tape = _TAPE_MODULE in sys.modules and not self._had_tape_module
        if self._setting == "auto" and (self._uses_looptape or imports_tape):
            self._go_offline()

    def _go_offline(self) -> None:
        from looptape.plugin.offline import Offline

        offline = Offline(self._config, self._environment, holds_environment=self._setting is True)
        self._config.pluginmanager.register(offline, "looptape-offline")


def _mentions_looptape(collector: pytest.Collector) -> bool:
    """True if a module that could not be imported has the words of a looptape test."""
    return collector.path.is_file() and bool(re.search(rb"mark\.cassette|tape\b", collector.path.read_bytes()))
