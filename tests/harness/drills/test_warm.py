"""Warm runs of a drilled command, with a small library in place of an SDK."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from looptape import MockServer
from looptape.cli import main
from looptape.drills.run import Run, Setup
from looptape.drills.targets.command import CommandTarget
from looptape.drills.targets.program import Program

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork")

LIBRARY = """
import json, os, urllib.request
open("imports", "a").write("library ")
URL_AT_IMPORT = os.environ["ANTHROPIC_BASE_URL"]
MODEL = os.environ.get("MODEL", "m")

def ask(text="Hi", url=None):
    body = json.dumps({"model": MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"content-type": "application/json", "x-api-key": "placeholder", "anthropic-version": "2023-06-01"}
    request = urllib.request.Request((url or os.environ["ANTHROPIC_BASE_URL"]) + "/v1/messages", body, headers)
    return "".join(block.get("text", "") for block in json.load(urllib.request.urlopen(request))["content"])
"""
OBEYS = "import library, os, sys, time\nlibrary.ask()\nexec(open('ending.py').read())"
"""An agent that runs a file, so that a test can choose how each run ends."""
PYTHON = [sys.executable, "-S", "-B"]
TWO_DRILLS = ["--only", "refusal", "--only", "rate-limit"]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))
    Path("site-packages").mkdir()
    Path("site-packages/library.py").write_text(LIBRARY)
    Path("own.py").write_text("open('imports', 'a').write('own ')")
    Path("hi.yaml").write_text(json.dumps(["pass"]))


def drill(code, *options, program=("agent.py",)):
    Path("agent.py").write_text(code)
    arguments = ["drill", "hi.yaml", *TWO_DRILLS, *options, "--", *PYTHON, *program]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def imports_of(name):
    return Path("imports").read_text().split().count(name)


@contextmanager
def player(*, cold=False, timeout=30):
    """Yield a function that runs the agent to an ending, and returns its turn."""
    Path("agent.py").write_text(OBEYS)
    program = Program(command=[*PYTHON, "agent.py"], timeout=timeout)
    with closing(CommandTarget(program, lambda: MockServer("hi.yaml"), pytest.fail, cold=cold)) as target:

        def play(ending):
            Path("ending.py").write_text(ending)
            run = Run((), None, Setup())
            target.play(run)
            return run.trace.turns[0]

        play("")
        yield play


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return not state.strip() or state.strip().startswith("Z")


CODE = "import library, own, sys\nprint(__name__, sys.argv, sys.path[0], globals().get('__file__'), library.ask())"


@pytest.mark.parametrize("program", [["agent.py", "-x"], ["-X", "utf8", "-m", "agent", "a b"], ["-u", "-c", CODE, "1"]])
def test_a_library_is_imported_once_for_all_drills_and_own_modules_each_time(program):
    result = drill(CODE, program=program)
    assert "starts cold" not in result.stderr
    assert (imports_of("library"), imports_of("own")) == (2, 5)


def test_cold_imports_each_time_and_gives_the_same_verdicts():
    cold = drill(CODE, "--cold", "--json")
    assert (imports_of("library"), imports_of("own")) == (5, 5)
    warm = drill(CODE, "--json")
    assert (warm.exit_code, warm.stdout) == (cold.exit_code, cold.stdout.replace(" --cold", ""))
    assert "HTTP Error 429" in warm.stdout


@pytest.mark.parametrize(
    "code",
    [
        "import library\nlibrary.ask(url=library.URL_AT_IMPORT)",
        "import os\nprint(os.getenv('MODEL'))\nos.environ['MODEL'] = 'other'\nimport library\nlibrary.ask()",
        "import library, time, uuid\nprint(time.time())\nlibrary.ask(f'Request {uuid.uuid4()}')",
    ],
    ids=["a URL kept from the import", "a variable set before the import", "values that vary"],
)
def test_what_does_not_keep_it_cold(code):
    result = drill(code)
    assert "starts cold" not in result.stderr and "1 passed, 1 failed" in result.stdout
    assert imports_of("library") == 2


@pytest.mark.parametrize(
    ("addition", "code", "reason"),
    [
        (
            "PID = os.getpid()",
            "assert library.PID == os.getpid(); library.ask()",
            "a plain run in a fork went otherwise",
        ),
        ("import own", "library.ask()", "imports the command's module `own`"),
        ("import threading; threading.Timer(0.5, int).start()", "library.ask()", "starts a thread"),
        ("", "library.ask(); os._exit(0)", "without running its exit handlers"),
    ],
)
def test_it_says_why_it_stays_cold(addition, code, reason):
    Path("site-packages/library.py").write_text(LIBRARY + addition)
    result = drill(f"import library, os\n{code}")
    assert "each run starts cold" in result.stderr and reason in result.stderr
    assert "1 passed, 1 failed" in result.stdout


ENDINGS = [
    "print('out'); print('err', file=sys.stderr); sys.exit(3)",
    "sys.exit('in words')",
    "{}['key']",
    "os.kill(os.getpid(), 15)",
    "import atexit; atexit.register(print, 'at exit')",
    "import threading; threading.Timer(0.1, print, ['late']).start()",
    "log = open(1, 'w', closefd=False); log.write('never flushed')",
    "print(repr(sys.stdin.read()), os.getsid(0) == os.getpid(), os.system('exit 2'))",
]


def test_a_warm_run_ends_as_a_cold_one_does():
    def endings(cold):
        with player(cold=cold) as play:
            return [(turn.status, turn.crashes, turn.stdout, turn.stderr) for turn in map(play, ENDINGS)]

    warm = endings(cold=False)
    assert imports_of("library") == 2
    assert warm == endings(cold=True)
    assert [status for status, *_ in warm] == [3, 1, 1, -15, 0, 0, 0, 0]


def test_a_hung_run_is_ended_with_its_children():
    with player(timeout=3) as play:
        turn = play("print(os.fork() or '', end='', flush=True); time.sleep(60)")
        assert turn.ending == "hung"
        wait_until(lambda: has_ended(int(turn.stdout)))
        assert play("").status == 0


def test_a_signal_ends_the_run_and_the_fork_server():
    Path("site-packages/library.py").write_text(LIBRARY + "PID = os.getpid()")
    Path("agent.py").write_text(
        "import library, os, time\nif library.ask() != 'pass':\n"
        "    open('new', 'w').write(f'{library.PID} {os.getpid()}'); os.rename('new', 'pids'); time.sleep(60)"
    )
    command = [sys.executable, "-m", "looptape", "drill", "hi.yaml", "--", *PYTHON, "agent.py"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(Path("pids").exists)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    pids = set(Path("pids").read_text().split())
    assert len(pids) == 2
    wait_until(lambda: all(map(has_ended, pids)))


def test_runs_go_on_cold_if_the_fork_server_is_killed():
    Path("site-packages/library.py").write_text(LIBRARY + "PID = os.getpid()")
    with player() as play:
        server = int(play("print(library.PID)").stdout)
        os.kill(server, signal.SIGKILL)
        wait_until(lambda: has_ended(server))
        assert play("print(library.PID == os.getpid())").stdout == "True\n"
