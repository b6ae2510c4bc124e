"""The plugin's flags and ini options, with one option for each of the server's `OPTIONS`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pytest

from looptape.options import OPTIONS, Option

_READ_LATE = ("disable",)
"""A rule that does not exist fails only the tests that use a tape."""
_OFFLINE_HELP = (
    "When model calls are stopped. auto: in a run that collects a looptape test. "
    "true: also before collection, with the environment pointed at looptape. false: only inside a tape."
)
_VALUES: pytest.StashKey[dict[str, Any]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    _add_flags(parser)
    parser.addini("looptape_cassettes", "The cassette folder, from the root directory.", default="cassettes")
    parser.addini("looptape_offline", _OFFLINE_HELP, "bool", default="auto")
    parser.addini("looptape_baseline", "The file of known drill findings, from the root directory.", default="")
    parser.addini("looptape_fail_on", "The least drill finding that fails a test: failed or weak.", default="failed")
    for option in OPTIONS:
        parser.addini(f"looptape_{option.name}", option.help, option.type)


def pytest_configure(config: pytest.Config) -> None:
    """Reject a bad setting before any test runs."""
    _check_flags(config)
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
    from _looptape_server.server import as_entries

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


def _add_flags(parser: pytest.Parser) -> None:
    group = parser.getgroup("looptape")
    group.addoption(
        "--tape-record",
        choices=("none", "missing", "changed", "all"),
        metavar="MODE",
        help="Record cassettes: none, missing, changed or all. One is saved only if its test passes.",
    )
    group.addoption(
        "--tape-draft",
        action="store_true",
        help="Run only the tests whose cassette is missing, and write each a script from what it asks for.",
    )
    group.addoption(
        "--tape-upstream", metavar="URL", help="The origin to record from. Default: as the environment says."
    )
    group.addoption(
        "--tape-accept",
        action="store_true",
        help="Keep the recorded replies, and rewrite the recorded requests to today's. Uses no network.",
    )
    group.addoption(
        "--tape-learn",
        action="store_true",
        help="Replay, find the values that vary between runs, and write patterns for them. Uses no network.",
    )
    group.addoption(
        "--tape-prune",
        action="store_true",
        help="After a complete, passing run, move the recordings whose test is gone to .looptape-pruned.",
    )
    group.addoption(
        "--tape-update-baseline",
        action="store_true",
        help="Write today's drill findings to their baseline, and let none of them fail.",
    )
    group.addoption(
        "--tape-report", metavar="FILE", help="Write the calls of every test to one HTML file, failed tests first."
    )
    group.addoption(
        "--tape-usage", metavar="FILE", help="Write each test's calls, tokens, cache hit rate and cost to a JSON file."
    )


def _check_flags(config: pytest.Config) -> None:
    others = ("tape_record", "tape_accept", "tape_learn", "tape_prune")
    if config.getoption("tape_draft") and any(map(config.getoption, others)):
        raise pytest.UsageError(
            "--tape-draft is a run of its own: give it without the other flags that write cassettes"
        )
    if config.getoption("tape_accept") and config.getoption("tape_record"):
        raise pytest.UsageError("--tape-accept records nothing, so it cannot be given with --tape-record")
    if config.getoption("tape_learn") and (config.getoption("tape_record") or config.getoption("tape_accept")):
        raise pytest.UsageError("--tape-learn is a run of its own: give it without --tape-record and --tape-accept")
    if (upstream := config.getoption("tape_upstream")) is not None:
        from _looptape_server.recording.destination import check_origin

        try:
            check_origin(upstream)
        except ValueError as error:
            raise pytest.UsageError(f"--tape-upstream: {error}") from None
