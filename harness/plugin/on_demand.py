"""The parts of the plugin that are imported only for a run that needs them."""

import pytest

from harness.plugin import settings


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Pruning has to see it if a `conftest.py` loads a cassette as it is imported."""
    if settings.cassette_folder(early_config).is_dir():
        _start_pruning(early_config)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("tape_prune") or settings.cassette_folder(config).is_dir():
        _start_pruning(config)
    if (name := config.getoption("tape_report")) is not None:
        from harness.plugin import html_report

        html_report.register(config, name)


def _start_pruning(config: pytest.Config) -> None:
    from harness.plugin import pruning

    pruning.register(config)
