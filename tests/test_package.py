"""looptape as a user gets it: installed in a new environment, away from the checkout."""

import os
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
OLD_NAMES = """
import harness, harness.loop, harness.tape, looptape, looptape.loop, mock_server
from harness.loop import run

assert (harness.Tape, harness.LooptapeWarning) == (looptape.Tape, looptape.LooptapeWarning)
assert harness.loop is looptape.loop and run is looptape.loop.run and harness.tape.Tape is looptape.Tape
assert all(getattr(mock_server, name) is getattr(looptape, name) for name in mock_server.__all__)
"""
TYPED = """
from harness import Tape as OldTape
from harness.loop import run
from looptape import Tape, loop
from mock_server import MockServer

reveal_type((Tape().calls, OldTape().url, MockServer().problems))
reveal_type((loop.run(1, "", model="").steps, run(1, "", model="").text))
"""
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


def test_the_old_names_give_the_same_objects(scripts, tmp_path):
    (tmp_path / "harness").mkdir()  # A folder with no code in it is no clash.
    call(scripts / "python", "-c", OLD_NAMES, cwd=tmp_path)
    for name in ("looptape", "harness"):
        assert call(scripts / "python", "-m", name, "--version", cwd=tmp_path).startswith("looptape ")


def test_new_and_old_names_type_check(scripts, tmp_path):
    write(tmp_path / "typed.py", TYPED)
    write(
        tmp_path / "mypy.ini", "[mypy]\n[mypy-anthropic.*,openai.*,aiohttp.*]\nfollow_imports = skip"
    )  # They are slow.
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", scripts / "python"]
    output = call(*mypy, "typed.py", cwd=tmp_path)
    assert "model.call.Call]" in output and "Any" not in output


@pytest.mark.parametrize("layout", CLASHES)
def test_a_project_keeps_its_own_harness_and_mock_server(scripts, tmp_path, layout):
    for name in ("harness", "mock_server"):
        write(tmp_path / CLASHES[layout].format(name), "MINE = True")
    write(tmp_path / "tests/test_it.py", LIGHT_TEST)
    assert "1 passed" in call(scripts / "python", "-m", "pytest", cwd=tmp_path)
    assert "1 passed" in call(scripts / "pytest", "-o", "pythonpath=.", cwd=tmp_path)


def test_a_users_module_wins_from_later_on_the_path_or_with_no_init(scripts, tmp_path):
    write(tmp_path / "later/harness/__init__.py", "from .inner import MINE")
    write(tmp_path / "later/harness/inner.py", "MINE = True")
    write(tmp_path / "mock_server/part.py", "MINE = True")
    code = (
        "import sys; sys.path.append('later'); import harness, mock_server.part as part; print(harness.MINE, part.MINE)"
    )
    assert call(scripts / "python", "-c", code, cwd=tmp_path) == "True True\n"
