"""Tell apart the cases that the `drills` marker makes of a test.

This stands apart from `drills`, which loads only when the marker is used.
"""

import pytest

PARAMETER = "looptape_drill"
PLAIN = "plain"


def drill_of(item: pytest.Item) -> str | None:
    """Return the name of the case's drill, `plain`, or None for a test without the marker."""
    if not hasattr(item, "callspec"):
        return None
    name: str | None = item.callspec.params.get(PARAMETER)
    return name


def is_drilled(item: pytest.Item) -> bool:
    """True if the case runs a drill."""
    return drill_of(item) not in (None, PLAIN)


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
