"""The markers. `cassette` gives a test a tape whether or not it asks for the fixture."""

import pytest

from looptape.options import OPTIONS
from looptape.plugin import fixtures


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cassette(name=None, **options): answer the test's model calls from this cassette. "
        "With no name, from the one that is named after the test. "
        f"Options: record, upstream, play, match, {', '.join(option.name for option in OPTIONS)}.",
    )
    config.addinivalue_line(
        "markers",
        "drills(*names, deep=False, skip=(), ...): repeat the test under these drills, or under all.",
    )
    config.addinivalue_line("markers", "live: this test, with its fixtures, may reach a real model provider.")


def asks_for_tape(item: pytest.Item) -> bool:
    """True if a test has the marker, or uses looptape's own `tape` fixture."""
    if item.get_closest_marker("cassette"):
        return True
    definitions = item._fixtureinfo.name2fixturedefs.get("tape", ()) if isinstance(item, pytest.Function) else ()
    for definition in reversed(definitions):  # A project may have a fixture of that name, which may build on ours.
        if "tape" not in definition.argnames:
            return bool(definition.func.__module__ == fixtures.__name__)
    return False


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
