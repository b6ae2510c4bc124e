"""looptape as a user gets it: installed in a new environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NEW_TEST = """
import pytest
from looptape.loop import run

def get_order_status(order_id: str) -> str:
    return "shipped"

@pytest.mark.cassette("order_status.yaml")
def test_order_status(tape):
    result = run(tape.anthropic, "Where is order 481516?", model="claude-sonnet-5-5", tools=[get_order_status])
    assert "shipped" in result.text
    tape.assert_call_count(2)
    tape.assert_tool_ids()
"""

pytestmark = pytest.mark.skipif(
    os.environ.get("LOOPTAPE_SLOW") != "1", reason="installs every dependency; set LOOPTAPE_SLOW=1 to run it"
)


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "PYTEST_"))}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_and_a_new_project(source, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    call(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    scripts = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    if source == "wheel":
        call(scripts / "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT, cwd=tmp_path)
    target = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    call(scripts / "pip", "install", "--no-compile", target, cwd=tmp_path)

    project = tmp_path / "project"
    (project / "cassettes").mkdir(parents=True)
    assert "the broken one was caught" in call(scripts / "looptape", "demo", cwd=project)
    shutil.copy(ROOT / "cassettes/order_status.yaml", project / "cassettes")
    (project / "test_orders.py").write_text(NEW_TEST)
    assert "1 passed" in call(scripts / "pytest", cwd=project)
