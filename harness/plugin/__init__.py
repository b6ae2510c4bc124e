"""The pytest plugin. Each module listed here is one part of it.

They load on every pytest run, so they import the server only once a test asks for a tape.
"""

from importlib import import_module

import pytest

_PARTS = ("settings", "flags", "marker", "fixtures", "verdict", "saves", "on_demand")


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    """For each name in `pytest_plugins`, pytest would read the entry points of every installed package."""
    for part in _PARTS:
        pluginmanager.register(import_module(f"{__name__}.{part}"))
