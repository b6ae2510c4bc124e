"""What a run stops with no setting at all. Each is a process of its own, so the decoy is another program's server."""

import os
import subprocess
import sys
import textwrap

import pytest

from looptape import MockServer

APP = """\
import json, os, urllib.request

ASK = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}

def ask(url=None):
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    url = (url or os.environ["ANTHROPIC_BASE_URL"]) + "/v1/messages"
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(ASK).encode(), headers)) as reply:
        return json.load(reply)["content"][0]["text"]

def ask_with(client, url):
    headers = {"x-api-key": "pretend-gateway-key", "anthropic-version": "2023-06-01"}
    return client.post(url + "/v1/messages", json=ASK, headers=headers).json()["content"][0]["text"]
"""
TAPED = "@pytest.mark.cassette(['Taped'])\ndef test_taped(): assert ask() == 'Taped'\n"


@pytest.fixture
def decoy():
    with MockServer([{"text": "Paid", "times": "forever"}]) as server:
        yield server


@pytest.fixture
def run(tmp_path, decoy):
    """Runs a test module, with the decoy in `variable`. Returns the exit status, and what was printed."""
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "pytest.ini").write_text("[pytest]\n")

    def run(source, *flags, variable="ANTHROPIC_BASE_URL"):
        (tmp_path / "test_it.py").write_text("import pytest\nfrom app import *\n" + textwrap.dedent(source))
        environment = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        environment |= {"ANTHROPIC_API_KEY": "pretend-secret", variable: decoy.url}
        command = [sys.executable, "-m", "pytest", "-p", "looptape", "--strict-markers", *flags]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_nothing_that_lacks_a_tape_goes_live(run, decoy):
    source = """
        import atexit, subprocess, sys, threading

        @pytest.fixture(scope="module")
        def summary(): return ask()

        def test_wide_fixture(summary, tape): pass

        def test_forgotten_marker(): ask()

        @pytest.mark.parametrize("copy", [False, True])
        def test_child(copy):
            subprocess.run([sys.executable, "-c", "import app; app.ask()"], env=dict(os.environ) if copy else None)

        def test_leaves_work_behind(tape):
            atexit.register(ask)
            threading.Thread(target=lambda: threading.main_thread().join() or ask()).start()
    """
    _, printed = run(source)
    assert "3 failed, 1 passed, 1 error" in printed and "@pytest.mark.live" in printed
    assert printed.count("which has outlasted its test") == 2
    assert not decoy.requests


def test_a_test_that_is_selected_alone_is_offline_too(run, decoy):
    status, _ = run(TAPED + "def test_forgotten(): ask()", "test_it.py::test_forgotten")
    assert status == 1 and not decoy.requests


def test_importing_tape_is_enough(run, decoy):
    status, _ = run("from looptape import Tape\ndef test_forgotten(): ask()")
    assert status == 1 and not decoy.requests


def test_a_project_that_does_not_use_looptape_notices_nothing(run):
    source = """
        import sys

        @pytest.fixture
        def tape(): return "its own"

        def test_it(tape):
            assert ask() == "Paid" and "aiohttp" not in sys.modules
    """
    assert run(source)[0] == 0


def test_a_gateway_in_a_setting_of_the_apps_own(run, decoy):
    source = """
        import httpx

        @pytest.mark.cassette(["Taped"])
        def test_httpx_is_led_to_the_tape():
            assert ask_with(httpx, os.environ["LLM_URL"] + "/team/anthropic") == "Taped"

        def test_urllib_is_stopped(tape):
            ask(os.environ["LLM_URL"])
    """
    _, printed = run(source, variable="LLM_URL")
    assert "1 failed, 1 passed" in printed and "(live-call)" in printed
    assert not decoy.requests


def test_a_client_that_is_led_to_the_tape_records_from_its_own_url(run, decoy):
    source = """
        import httpx

        @pytest.mark.cassette
        def test_it():
            assert ask_with(httpx, os.environ["LLM_URL"]) == "Paid"
    """
    assert run(source, "--tape-record=missing", variable="LLM_URL")[0] == 0
    assert run(source, variable="LLM_URL")[0] == 0
    [call] = decoy.calls
    assert call._headers["x-api-key"] == "pretend-gateway-key" and "x-looptape-detour" not in call._headers


def test_a_thread_that_a_taped_test_left_stays_offline_in_a_live_test(run, decoy):
    source = """
        import threading
        go = threading.Event()
        worker = threading.Thread(target=lambda: go.wait(30) and ask())

        def test_taped(tape): worker.start()

        @pytest.mark.live
        def test_live(): go.set(); worker.join()
    """
    status, _ = run(source)
    assert status == 1 and not decoy.requests


@pytest.mark.parametrize("offline", ["auto", "true"])
def test_a_live_test_reaches_the_provider_with_the_real_key(run, decoy, offline):
    source = """
        URL_AT_IMPORT = os.environ["ANTHROPIC_BASE_URL"]

        @pytest.fixture(scope="module")
        def summary(): return ask()

        @pytest.mark.live
        def test_live(summary):
            assert summary == ask() == ask(URL_AT_IMPORT) == "Paid"
    """
    assert run(TAPED + textwrap.dedent(source), "-o", f"looptape_offline={offline}")[0] == 0
    assert [call._headers["x-api-key"] for call in decoy.calls] == ["pretend-secret"] * 3


@pytest.mark.parametrize("offline", ["auto", "true"])
def test_a_service_that_a_live_test_started_is_live_only_during_it(run, decoy, offline):
    source = """
        from subprocess import PIPE, Popen
        import sys

        @pytest.fixture(scope="session")
        def service():
            code = "import app, sys\\nfor line in sys.stdin: print(app.ask(), flush=True)"
            with Popen([sys.executable, "-c", code], stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as process:
                yield lambda: process.stdin.write("Go\\n") and process.stdout.readline().strip()

        @pytest.mark.live
        def test_live(service): assert service() == "Paid"

        @pytest.mark.cassette(["Taped"])
        def test_taped(service): assert service() == "Taped"
    """
    assert run(source, "-o", f"looptape_offline={offline}")[0] == 0
    assert len(decoy.calls) == 1


@pytest.mark.parametrize("workers", [(), ("-p", "xdist", "-n2")])
def test_a_suite_that_mixes_tools_passes(run, decoy, workers):
    source = """
        import httpx, http.server, respx, socket, sqlite3, threading, vcr

        URL = os.environ["ANTHROPIC_BASE_URL"]

        def test_vcrpy():
            with vcr.use_cassette("vcr.yaml"):
                assert ask_with(httpx, os.environ["ANTHROPIC_BASE_URL"]) == "Paid"

        def test_respx():
            with respx.mock() as router:
                router.post(URL + "/v1/messages").respond(json={"content": [{"text": "Mocked"}]})
                assert ask_with(httpx, URL) == "Mocked"

        def test_a_database_and_a_fake_of_its_own(tape):
            assert sqlite3.connect(":memory:").execute("select 1").fetchone() == (1,)
            with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as fake:
                threading.Thread(target=fake.handle_request).start()
                assert httpx.post(f"http://127.0.0.1:{fake.server_port}/v1/messages", json=ASK).status_code == 501

        def test_a_refused_connection():
            with socket.socket() as unused, pytest.raises(httpx.ConnectError):
                unused.bind(("127.0.0.1", 0))
                ask_with(httpx, f"http://127.0.0.1:{unused.getsockname()[1]}")

        @pytest.mark.live
        def test_live(): assert ask() == "Paid"
    """
    source = TAPED + textwrap.dedent(source)
    assert run(source, "-k", "vcrpy", "-o", "looptape_offline=false")[0] == 0
    status, printed = run(source, *workers)
    assert status == 0, printed
    assert len(decoy.calls) == 2  # vcrpy's recording, and the live test


def test_a_client_that_cannot_be_built_at_import_is_given_the_setting(run):
    source = "import openai\nclient = openai.OpenAI()\n" + TAPED
    assert "looptape_offline = true" in run(source)[1]


@pytest.mark.parametrize(("value", "status"), [('"auto"', 1), ("false", 0), ('"perhaps"', 4)])
def test_the_setting_in_toml(run, tmp_path, value, status):
    (tmp_path / "pytest.ini").unlink()
    table = "tool.pytest" if pytest.version_tuple >= (9,) else "tool.pytest.ini_options"
    (tmp_path / "pyproject.toml").write_text(f"[{table}]\nlooptape_offline = {value}\n")
    assert run(TAPED + "def test_forgotten(): ask()")[0] == status


SHARING = """
    import httpx
    pytestmark = pytest.mark.cassette("shared.yaml")

    @pytest.mark.parametrize("text", {texts})
    def test_it(text, monkeypatch):
        monkeypatch.setitem(ASK, "system", text)
        ask()
"""


@pytest.mark.parametrize("workers", [(), ("-p", "xdist", "-n2")])
def test_tests_that_share_a_cassette_record_it_once(run, decoy, workers):
    assert run(SHARING.format(texts=["same"] * 4), "--tape-record=all", *workers)[0] == 0
    assert len(decoy.calls) == 1
    status, printed = run(SHARING.format(texts=["one", "two"]), "--tape-record=all", *workers)
    assert status == 1 and "shares its cassette with test_it.py::test_it[" in printed
    assert len(decoy.calls) == 2


def test_sigterm_keeps_what_was_paid_for(run, tmp_path):
    source = """
        import signal, time

        @pytest.mark.cassette
        def test_it():
            ask()
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(20)
    """
    status, printed = run(source, "--tape-record=all")
    [kept] = tmp_path.glob("looptape-*/test_it.yaml")
    assert status == pytest.ExitCode.INTERRUPTED and "Paid" in kept.read_text() and str(kept) in printed
