"""pytest's whole run of one empty test, with the plugin installed and unused, and with it left out."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path

from benchmarks.measure import interleaved, ratio_row

OURS = "looptape"


def run(folder, blocked):
    started = time.perf_counter()
    command = [sys.executable, "-m", "pytest", "-q", *(f"-pno:{name}" for name in blocked)]
    with_bytecode = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/.bytecode"}
    subprocess.run(command, cwd=folder, env=with_bytecode, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def rows():
    others = [plugin.name for plugin in entry_points(group="pytest11") if plugin.name != OURS]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text("def test_it(): pass")
        seconds = interleaved(
            100, {"with": partial(run, folder, others), "without": partial(run, folder, [*others, OURS])}
        )
    yield ratio_row("pytest's start-up, plugin unused", seconds["with"], {"without it": seconds["without"]}, 1.03)
