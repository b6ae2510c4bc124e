"""A whole two-call pytest test: set-up, client, calls and teardown. Each plugin is used as its own README shows."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import ratio_row
from benchmarks.workloads import script

ROUNDS = 200
CONFTEST = """
import collections, json, pathlib

seconds = collections.Counter()

def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.callspec.params["number"] // 10)  # in turns of ten tests

def pytest_runtest_logreport(report):
    seconds[report.head_line] += report.duration

def pytest_sessionfinish():
    pathlib.Path("seconds.json").write_text(json.dumps(seconds))
"""
TESTS = f"""
import anthropic, pytest
from benchmarks.workloads import loop

pytestmark = pytest.mark.parametrize("number", range({ROUNDS}))

@pytest.mark.cassette("loop.yaml")
def test_looptape(tape, number):
    assert loop(tape.anthropic) == 2

def test_llmock(llmock, number):
    llmock.call_tool("get_order_status", {{"order_id": "0"}})
    llmock.reply("It has shipped.")
    assert loop(anthropic.Anthropic()) == 2

def test_aimock(aimock_session, number):  # its faster fixture: the other starts Node for every test
    aimock_session.reset()
    call = {{"toolCalls": [{{"name": "get_order_status", "arguments": {{"order_id": "0"}}}}]}}
    aimock_session.add_fixture(match={{"hasToolResult": False}}, response=call)
    aimock_session.add_fixture(match={{"hasToolResult": True}}, response={{"content": "It has shipped."}})
    assert loop(anthropic.Anthropic(base_url=aimock_session.base_url, api_key="k")) == 2
"""


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cassettes").mkdir()
        for file, text in {
            "conftest.py": CONFTEST,
            "test_it.py": TESTS,
            "cassettes/loop.yaml": json.dumps(script(2)),
        }.items():
            (folder / file).write_text(text)
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-qx"], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout
        seconds = json.loads((folder / "seconds.json").read_text())
    ours, llmock, aimock = (
        median(seconds[f"test_{name}[{number}]"] for number in range(ROUNDS))
        for name in ("looptape", "llmock", "aimock")
    )
    yield ratio_row("A whole two-call test", ours, {"llmock": llmock, "aimock-pytest": aimock}, 1 / 4)
