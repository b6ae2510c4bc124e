"""How the CPU for naming cassettes grows with the number of test files in a folder."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import interleaved, ratio_row

CONFTEST = """
import time
from looptape.plugin.naming import default_name

def pytest_collection_finish(session):
    started = time.process_time()
    for item in session.items:
        default_name(item)
    (session.config.rootpath / "seconds").write_text(str(time.process_time() - started))
"""


def name_cassettes(files):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "conftest.py").write_text(CONFTEST)
        for number in range(files):
            Path(folder, f"test_API_{number}.py").write_text("def test_it(): pass")
        command = [sys.executable, "-m", "pytest", "--collect-only", "--assert=plain", f"--rootdir={folder}"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return float(Path(folder, "seconds").read_text())


def rows():
    seconds = interleaved(3, {files: partial(name_cassettes, files) for files in (200, 2000)})
    yield ratio_row("CPU to name the cassettes of 2,000 test files", seconds[2000], {"200:": seconds[200]}, 12)
