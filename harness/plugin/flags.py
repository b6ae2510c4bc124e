"""The command-line options."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("looptape")
    group.addoption(
        "--tape-record",
        choices=("none", "missing", "changed", "all"),
        metavar="MODE",
        help="Record cassettes: none, missing, changed or all. One is saved only if its test passes.",
    )
    group.addoption(
        "--tape-upstream", metavar="URL", help="The origin to record from. Default: your base URL, or the provider's."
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
        help="After a complete, passing run, move the recordings that are proved unused to .looptape-pruned.",
    )
    group.addoption(
        "--tape-report", metavar="FILE", help="Write the calls of every test to one HTML file, failed tests first."
    )
    group.addoption(
        "--tape-usage", metavar="FILE", help="Write each test's calls, tokens, cache hit rate and cost to a JSON file."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("tape_accept") and config.getoption("tape_record"):
        raise pytest.UsageError("--tape-accept records nothing, so it cannot be given with --tape-record")
    if config.getoption("tape_learn") and (config.getoption("tape_record") or config.getoption("tape_accept")):
        raise pytest.UsageError("--tape-learn is a run of its own: give it without --tape-record and --tape-accept")
    if (upstream := config.getoption("tape_upstream")) is not None:
        from looptape.mock_server.for_harness import check_origin

        try:
            check_origin(upstream)
        except ValueError as error:
            raise pytest.UsageError(f"--tape-upstream: {error}") from None
