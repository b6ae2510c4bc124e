"""The ini options."""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("looptape_cassettes", "The cassette folder, from the root directory.", default="cassettes")
    parser.addini("looptape_disable", "Rules that are off in every test.", type="args")


def cassette_folder(config: pytest.Config) -> Path:
    return config.rootpath / str(config.getini("looptape_cassettes"))


def disabled_rules(config: pytest.Config) -> list[str]:
    return [rule for entry in config.getini("looptape_disable") for rule in entry.replace(",", " ").split()]
