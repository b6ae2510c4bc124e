"""The parts of the plugin that are imported only for a run that needs them."""

import pytest

from looptape.plugin import settings
from looptape.plugin.going_offline import GoingOffline


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Register the early parts before any `conftest.py`, which may build a client or load a cassette on import."""
    _register_early_parts(early_config, prunes=early_config.known_args_namespace.tape_prune)


def pytest_configure(config: pytest.Config) -> None:
    """Register what the flags ask for, and the early parts too if a `conftest.py` loaded the plugin late."""
    _register_early_parts(config, prunes=config.getoption("tape_prune"))
    if (name := config.getoption("tape_report")) is not None:
        from looptape.plugin import html_report

        html_report.register(config, name)
    if (name := config.getoption("tape_usage")) is not None:
        from looptape.plugin import usage

        usage.register(config, name)
    if config.getoption("tape_draft"):
        import looptape.plugin.drafts as drafts

        config.pluginmanager.register(drafts)
    if config.getoption("usepdb", False):
        from looptape.plugin.debugger import Debugger

        config.pluginmanager.register(Debugger(config))


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Expand the `drills` marker.

    This runs last, so that a drill's name ends the test's id, and each plain case comes right before its drills.
    """
    if marker := metafunc.definition.get_closest_marker("drills"):
        import looptape.plugin.drills as drills  # `from` could find a copy that pytester has unloaded.

        if not metafunc.config.pluginmanager.is_registered(drills):
            metafunc.config.pluginmanager.register(drills)
        drills.parametrize(metafunc, marker)


def _register_early_parts(config: pytest.Config, *, prunes: bool) -> None:
    """Register offline mode and pruning, if the run needs them and they are not registered yet."""
    plugins = config.pluginmanager
    if not plugins.has_plugin("looptape-going-offline"):
        plugins.register(GoingOffline(config), "looptape-going-offline")
    if (prunes or settings.cassette_folder(config).is_dir()) and not plugins.has_plugin("looptape-pruning"):
        from looptape.plugin.pruning import Pruning

        plugins.register(Pruning(config), "looptape-pruning")
