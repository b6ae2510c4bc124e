"""looptape as a user gets it: installed in a new environment, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests import ROOT

NEW_TEST = """
import pytest
from looptape import Tape
from looptape.loop import run

def get_order_status(order_id: str) -> str:
    return "shipped"

@pytest.mark.cassette("order_status.yaml")
def test_order_status(tape: Tape) -> None:
    result = run(tape.anthropic, "Where is order 481516?", model="claude-sonnet-5-5", tools=[get_order_status])
    assert "shipped" in result.text
    tape.assert_call_count(2)
    tape.assert_tool_ids()
"""
TYPED = """
from looptape import MockServer, Tape, loop

reveal_type(Tape().calls)
reveal_type(MockServer().problems)
reveal_type(loop.run(1, "", model="").steps)
"""
REVEALED = ["list[Call]", "list[Problem]", "int"]
LIGHT_TEST = """
import harness, mock_server
from looptape import Tape

def test_both_work(tape):
    assert (harness.MINE, mock_server.MINE) == (True, True)
    assert isinstance(tape, Tape)
"""
CLASHES = {
    "a module": "{}.py",
    "a package": "{}/__init__.py",
    "a file in tests": "tests/{}.py",
}

pytestmark = pytest.mark.skipif(
    os.environ.get("LOOPTAPE_SLOW") != "1", reason="installs every dependency; set LOOPTAPE_SLOW=1 to run it"
)


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST_"))}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture(scope="module", params=["wheel", "git", "editable"])
def scripts(request, tmp_path_factory):
    """The folder of programs in an environment that has looptape installed in one of three ways."""
    if request.param == "git" and not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp(request.param)
    uv = [sys.executable, "-m", "uv", "--quiet"]
    call(*uv, "venv", "--python", sys.executable, "venv", cwd=folder)
    if request.param == "wheel":  # By way of the source distribution, as a release is built.
        call(*uv, "build", "--python", sys.executable, "--out-dir", "dist", ROOT, cwd=folder)
        target = [next(folder.glob("dist/*.whl"))]
    else:
        target = [f"git+{ROOT.as_uri()}"] if request.param == "git" else ["--editable", ROOT]
    call(*uv, "pip", "install", "--python", "venv", *target, cwd=folder)
    return folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")


def test_the_demo_and_a_new_project_run(scripts, tmp_path):
    assert "the broken one was caught" in call(scripts / "looptape", "demo", cwd=tmp_path)
    shutil.copytree(ROOT / "cassettes", tmp_path / "cassettes")
    write(tmp_path / "test_orders.py", NEW_TEST)
    assert "1 passed" in call(scripts / "pytest", cwd=tmp_path)


def test_the_source_roots_are_not_import_names(scripts, tmp_path):
    code = "import looptape, importlib.util; print(*map(importlib.util.find_spec, ['harness', 'mock_server']))"
    assert call(scripts / "python", "-c", code, cwd=tmp_path) == "None None\n"
    assert call(scripts / "python", "-m", "looptape", "--version", cwd=tmp_path).startswith("looptape ")


def test_mypy_follows_the_import(scripts, tmp_path):
    write(tmp_path / "typed.py", TYPED)
    slow_to_check = "anthropic.*,openai.*,aiohttp.*"
    write(tmp_path / "mypy.ini", f"[mypy]\n[mypy-{slow_to_check}]\nfollow_imports = skip")
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", scripts / "python"]
    output = call(*mypy, "typed.py", cwd=tmp_path)
    revealed = re.findall(r'Revealed type is "(.*)"', output)
    assert [re.sub(r"\w+\.", "", name) for name in revealed] == REVEALED


@pytest.mark.skipif(not shutil.which("node"), reason="pyright would download Node")
def test_pyright_follows_the_import(scripts, tmp_path):
    write(tmp_path / "typed.py", TYPED)
    # With --outputjson, pyright does not ask the network for a newer version.
    pyright = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", scripts / "python"]
    notes = json.loads(call(*pyright, "typed.py", cwd=tmp_path))["generalDiagnostics"]
    assert [note["message"].split('"')[-2] for note in notes] == REVEALED


@pytest.mark.parametrize("layout", CLASHES)
def test_a_project_keeps_its_own_harness_and_mock_server(scripts, tmp_path, layout):
    for name in ("harness", "mock_server"):
        write(tmp_path / CLASHES[layout].format(name), "MINE = True")
    write(tmp_path / "tests/test_it.py", LIGHT_TEST)
    assert "1 passed" in call(scripts / "python", "-m", "pytest", cwd=tmp_path)
    assert "1 passed" in call(scripts / "pytest", "-o", "pythonpath=.", cwd=tmp_path)
