"""`--tape-report`: the inspector as one file, with every test that asked for a tape.

The `collector` runs where the tests do, and puts each one's calls on its reports. The `writer` runs where the reports
arrive, which under xdist is the controller, and `outcomes` reads from them how a test ended.
"""

import os

import pytest

from looptape.plugin.html_report.collector import Collector
from looptape.plugin.html_report.writer import Writer

_RUNS_NO_TEST = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow")


def register(config: pytest.Config, name: str) -> None:
    """Check the report's file name, and register the hooks. A run that only lists things leaves the file alone."""
    file = config.invocation_params.dir / os.path.expanduser(name)  # noqa: PTH111  (it never raises)
    if file.is_dir() or file.suffix == ".py":
        raise pytest.UsageError(f"--tape-report needs the name of a file to write, such as tapes.html, not {name!r}")
    if any(config.getoption(option, None) for option in _RUNS_NO_TEST):
        return
    collector = Collector()
    config.pluginmanager.register(collector, "looptape-report-collector")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Writer(file, config, collector), "looptape-report-writer")
