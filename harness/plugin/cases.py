"""Tell apart the cases that the `drills` marker makes of a test."""

import pytest

PARAMETER = "looptape_drill"
PLAIN = "plain"


def drill_of(item: pytest.Item) -> str | None:
    """A drill's name, `plain`, or None for a test without the marker."""
    name: str | None = item.callspec.params.get(PARAMETER) if hasattr(item, "callspec") else None
    return name


def is_drilled(item: pytest.Item) -> bool:
    return drill_of(item) not in (None, PLAIN)


def undrilled_name(item: pytest.Item) -> str:
    """The name that the test would have without the marker."""
    if (drill := drill_of(item)) is None:
        return item.name
    if item.name.endswith(f"-{drill}]"):
        return f"{item.name.removesuffix(f'-{drill}]')}]"
    return item.name.removesuffix(f"[{drill}]")
