"""Scrub what pytest reports of a test that has a tape: the traceback, the captured output and the warnings.

The terminal, JUnit XML and xdist all read the same report, so it is scrubbed once, where it is made.
"""

from __future__ import annotations

import dataclasses
import linecache
import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from warnings import WarningMessage

import pytest

from looptape.report.secrets import WATCHERS

if TYPE_CHECKING:
    from _looptape_server.core import Core

CASES: pytest.StashKey[list[pytest.Item]] = pytest.StashKey()
"""All the cases of an item's test function, in order. A case whose id holds a secret is known by its place here."""

_REPORTED = ("longrepr", "sections", "user_properties", "wasxfail")
_NOT_TEXT = ("path", "style")
"""The fields of pytest's tracebacks that it reads, and does not only print."""


def pytest_configure(config: pytest.Config) -> None:
    scrubbing = ReportScrubbing()
    config.pluginmanager.register(scrubbing, "looptape-secrets")
    WATCHERS.append(scrubbing.watch)
    config.add_cleanup(lambda: WATCHERS.remove(scrubbing.watch))


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, object, object]:
    """Tell each case of a test about all of them, before any is deselected."""
    made = yield
    if isinstance(made, list):
        for case in made:
            case.stash[CASES] = made
    return made


class ReportScrubbing:
    """Knows the tapes that have been open during the current test, whether a fixture or the test itself opened them."""

    def __init__(self) -> None:
        self._cores: list[Core] = []

    def watch(self, core: Core) -> None:
        self._cores.append(core)

    def pytest_runtest_logstart(self) -> None:
        self._cores = [core for core in self._cores if core.is_running]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if self._cores:
            with self._hiding_secrets():
                for name in _REPORTED:
                    if value := getattr(report, name, None):
                        setattr(report, name, _scrubbed(value))
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: WarningMessage) -> None:
        if not self._cores:
            return
        text = str(warning_message.message)
        line = warning_message.line or linecache.getline(warning_message.filename, warning_message.lineno)
        with self._hiding_secrets():
            warning_message.line = _scrubbed(line)
            if (scrubbed := _scrubbed(text)) != text:
                warning_message.message = scrubbed

    @contextmanager
    def _hiding_secrets(self) -> Iterator[None]:
        with ExitStack() as stack:
            for core in self._cores:
                core.state.player.scrubber.learn_environment(os.environ)
                stack.enter_context(core.hiding_secrets())
            yield


def _scrubbed(value: Any) -> Any:
    """Scrub every string in a part of a report. pytest's tracebacks are dataclasses, and are changed in place."""
    from _looptape_server.redaction.messages import without_secrets

    if isinstance(value, str):
        return without_secrets(value)
    if type(value) in (list, tuple):
        return type(value)(map(_scrubbed, value))
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("_pytest."):
        for name, member in list(vars(value).items()):
            if name == "lines" and member:  # A private key spans several.
                vars(value)[name] = without_secrets("\n".join(member)).split("\n")
            elif name not in _NOT_TEXT:
                vars(value)[name] = _scrubbed(member)
    return value
