"""The ini options: the plugin's own, and one for each of the server's `OPTIONS`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pytest

from looptape.harness.options import OPTIONS, Option

_READ_LATE = ("disable",)
"""A rule that does not exist fails only the tests that use a tape."""
_OFFLINE_HELP = (
    "When model calls are stopped. auto: in a run that collects a looptape test. "
    "true: also before collection, with the environment pointed at looptape. false: only inside a tape."
)
_VALUES: pytest.StashKey[dict[str, Any]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("looptape_cassettes", "The cassette folder, from the root directory.", default="cassettes")
    parser.addini("looptape_offline", _OFFLINE_HELP, "bool", default="auto")
    for option in OPTIONS:
        parser.addini(f"looptape_{option.name}", option.help, option.type)


def pytest_configure(config: pytest.Config) -> None:
    """Reject a bad setting before any test runs."""
    config.stash[_VALUES] = {}
    try:
        for option in OPTIONS:
            if option.name not in _READ_LATE:
                _value(config, option)
    except ValueError as error:
        raise pytest.UsageError(str(error)) from None


def cassette_folder(config: pytest.Config) -> Path:
    return config.rootpath / str(config.getini("looptape_cassettes"))


def offline(config: pytest.Config) -> bool | Literal["auto"]:
    """Return `looptape_offline`. It is declared as a flag, since in TOML pytest would refuse `true` for a string."""
    try:
        value = config.getini("looptape_offline")
    except (TypeError, ValueError, pytest.UsageError) as error:
        if str(error).endswith("'auto'"):
            return "auto"
        raise pytest.UsageError(f"looptape_offline is auto, true or false: {error}") from None
    return "auto" if value == "auto" else bool(value)


def redact_patterns(config: pytest.Config) -> list[str]:
    return list(config.stash[_VALUES]["looptape_redact"] or ())


def with_settings(options: dict[str, Any], config: pytest.Config) -> dict[str, Any]:
    """Add the settings to a marker's options. Raises ValueError.

    Lists are joined and mappings are merged. Where the two conflict, the marker wins.
    """
    from looptape.mock_server.for_harness import as_entries

    merged = dict(options)
    for option in OPTIONS:
        value = _value(config, option)
        if not config.getini(f"looptape_{option.name}"):  # A value of None may be one that was written.
            continue
        if isinstance(value, Mapping):
            given = options.get(option.name) or {}
            merged[option.name] = {**value, **given} if isinstance(given, Mapping) else given
        elif option.is_list:
            merged[option.name] = [*as_entries(options.get(option.name)), *value]
        else:
            merged.setdefault(option.name, value)
    return merged


def _value(config: pytest.Config, option: Option) -> Any:
    """Return an option's setting, or None if it has none. Raises ValueError with the setting's name."""
    values = config.stash[_VALUES]
    name = f"looptape_{option.name}"
    if name not in values:
        try:
            written = config.getini(name)
            values[name] = option.read(written) if written else None
        except (TypeError, ValueError, pytest.UsageError) as error:
            raise ValueError(f"{name}: {error}") from None
    return values[name]
