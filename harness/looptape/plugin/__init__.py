"""The pytest plugin. Each module in `_PARTS` is one part of it.

The `tape` fixture opens a `run`, which `tapes` gives its tape. `verdict` asks the run after each phase whether the
test has failed. The parts load on every pytest run, so they import the server only once a test asks for a tape, and
`on_demand` loads the rest: drafts, drills, offline mode, pruning, `--pdb`, the HTML report and the usage file.
"""

from importlib import import_module

import pytest

_PARTS = (
    "settings",
    "marker",
    "fixtures",
    "verdict",
    "leftovers",
    "saves",
    "secrets",
    "shared_cassettes",
    "shared_recordings",
    "drill_baselines",
    "on_demand",
)


def register(pluginmanager: pytest.PytestPluginManager) -> None:
    """Register the parts, once, however often the plugin is named.

    `pytest_plugins` would do this too, but pytest then reads every installed package's entry points for each part.
    """
    for name in _PARTS:
        part = import_module(f"{__name__}.{name}")
        if not pluginmanager.is_registered(part):
            pluginmanager.register(part)
