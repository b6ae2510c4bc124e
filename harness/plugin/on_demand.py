"""The parts of the plugin that are imported only for a run that needs them."""

import pytest

from looptape.harness.plugin import settings


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may build a client, or load a cassette, as it is imported."""
    _begin(early_config, prunes=False)


def pytest_configure(config: pytest.Config) -> None:
    """The hook above has passed if it is a `conftest.py` that loads the plugin."""
    _begin(config, prunes=config.getoption("tape_prune"))
    if (name := config.getoption("tape_report")) is not None:
        from looptape.harness.plugin import html_report

        html_report.register(config, name)


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Last, so that a drill's name ends the test's id, and each plain case comes right before its drills."""
    if marker := metafunc.definition.get_closest_marker("drills"):
        from looptape.harness.plugin import drills

        if not metafunc.config.pluginmanager.is_registered(drills):
            metafunc.config.pluginmanager.register(drills)
        drills.parametrize(metafunc, marker)


def _begin(config: pytest.Config, *, prunes: bool) -> None:
    plugins = config.pluginmanager
    if settings.is_offline(config) and not plugins.has_plugin("looptape-offline"):
        from looptape.harness.plugin.offline import Offline

        plugins.register(Offline(config), "looptape-offline")
    if (prunes or settings.cassette_folder(config).is_dir()) and not plugins.has_plugin("looptape-pruning"):
        from looptape.harness.plugin.pruning import Pruning

        plugins.register(Pruning(config), "looptape-pruning")
