"""Each run is a process of its own, with the page's conftest.py, so frameworks are imported as a user's are."""

import json
import re
import shutil
from importlib.metadata import version
from pathlib import Path

from _looptape_server.cassette.load import load
from tests.support.docs import read
from tests.support.examples import AGENTS_PAGE, PAGE

HERE = Path(__file__).parent


def run(pytester, mode, *more):
    """Run the page's tests, and return how many there were."""
    shutil.copy(HERE / "modes.py", pytester.path)
    options = ["-p", "modes", f"--examples={mode}", "-W", "error::looptape.LooptapeWarning", "--strict-markers"]
    result = pytester.runpytest_subprocess(*options, "-v", "--tb=short", *more, timeout=600)
    assert result.ret == 0
    outcomes = result.parseoutcomes()
    assert outcomes.keys() <= {"passed", "warnings"}
    for file in pytester.path.glob("test_*.py"):
        result.stdout.fnmatch_lines([f"{file.name}::* PASSED*"])
    return outcomes["passed"]


def test_scripted(examples, pytester):
    run(pytester, "scripted")


def test_recorded_then_replayed(examples, pytester):
    count = run(pytester, "recorded")
    recordings = list(examples.glob("cassettes/recorded/*.yaml"))
    assert len(recordings) == count
    assert all(load(file).is_recording for file in recordings)
    for script in examples.glob("cassettes/*.yaml"):
        script.unlink()
    assert run(pytester, "replayed") == count


def test_the_tables_have_the_versions_that_ran():
    tables = "\n".join(line for line in (read(PAGE) + read(AGENTS_PAGE)).splitlines() if line.startswith("|"))
    pins = dict(re.findall(r"^(\S+)==(\S+)$", (HERE / "requirements.txt").read_text(), re.M))
    assert {name: version(name) for name in pins} == pins
    npm = json.loads((HERE / "package.json").read_text())["dependencies"]
    assert not [(name, pin) for name, pin in [*pins.items(), *npm.items()] if pin not in tables]
