"""Tell apart the cases that the `drills` marker makes of a test, and list those that passed by raising.

This stands apart from `drills`, which loads only when the marker is used, and never in the controller of xdist.
"""

import pytest
from _pytest.terminal import TerminalReporter

PARAMETER = "looptape_drill"
PLAIN = "plain"
PASSED_BY_RAISING = "looptape_drill_raised"
"""The user property that says what a test raised under a drill that it passed."""


def drill_of(item: pytest.Item) -> str | None:
    """Return the name of the case's drill, `plain`, or None for a test without the marker."""
    if not hasattr(item, "callspec"):
        return None
    name: str | None = item.callspec.params.get(PARAMETER)
    return name


def is_drilled(item: pytest.Item) -> bool:
    """True if the case runs a drill's variant of the cassette."""
    return drill_of(item) not in (None, PLAIN)


def is_deep(item: pytest.Item) -> bool:
    """True if the case is one of the deep drills'."""
    marker = item.get_closest_marker("drills")
    return is_drilled(item) and bool(marker and marker.kwargs.get("deep"))


def undrilled_id(item: pytest.Item) -> str:
    """Return the node id without the drill, which a plain case and its drills share."""
    parent_id = item.parent.nodeid if item.parent else ""
    return f"{parent_id}::{undrilled_name(item)}"


def undrilled_name(item: pytest.Item) -> str:
    """Return the name that the test would have without the marker."""
    if (drill := drill_of(item)) is None:
        return item.name
    if item.name.endswith(f"-{drill}]"):
        return item.name.removesuffix(f"-{drill}]") + "]"
    return item.name.removesuffix(f"[{drill}]")


def pytest_terminal_summary(terminalreporter: TerminalReporter) -> None:
    """Show what was raised where any ending passes, since a crash looks the same there as a cap on steps."""
    lines = [
        f"{report.nodeid}: {reason}"
        for report in terminalreporter.stats.get("passed", ())
        for name, reason in getattr(report, "user_properties", ())
        if name == PASSED_BY_RAISING
    ]
    if lines:
        terminalreporter.section("looptape drills that passed by raising")
        for line in sorted(lines):
            terminalreporter.line(line)
