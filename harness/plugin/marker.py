"""The markers. `cassette` gives a test a tape whether or not it asks for the fixture."""

import pytest

from looptape.harness.options import OPTIONS


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cassette(name=None, **options): answer the test's model calls from this cassette. "
        "With no name, from the one that is named after the test. "
        f"Options: record, upstream, play, match, {', '.join(option.name for option in OPTIONS)}.",
    )
    config.addinivalue_line(
        "markers",
        "drills(*names, deep=False, skip=()): repeat the test with variants of its cassette: these drills, or all.",
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if isinstance(item, pytest.Function) and item.get_closest_marker("cassette"):
            _open_tape_first(item)


def _open_tape_first(item: pytest.Function) -> None:
    """Put `tape` before the test's other function-scoped fixtures, so that a client that they build reaches it."""
    definitions = item._fixtureinfo.name2fixturedefs
    names = [name for name in item.fixturenames if name != "tape"]
    position = len(names)
    for index, name in enumerate(names):
        if name in definitions and definitions[name][-1].scope == "function":
            position = index
            break
    names.insert(position, "tape")
    item.fixturenames = names  # A new list: the cases of a parametrised test share the old one.
