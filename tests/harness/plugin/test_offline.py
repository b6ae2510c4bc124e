"""`looptape_offline`, through nested pytest runs. A decoy on loopback plays the provider."""

import os
import textwrap

import anthropic  # noqa: F401  (pytester unloads whatever a nested run imports)
import pytest

from looptape import MockServer
from looptape.plugin import run as _loaded  # noqa: F401

APP = """\
import contextlib, json, os, urllib.request

URL, KEY = os.environ["ANTHROPIC_BASE_URL"], os.environ["ANTHROPIC_API_KEY"]
ASK = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}

def ask():
    headers = {"x-api-key": KEY, "anthropic-version": "2023-06-01", "content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(URL + "/v1/messages", json.dumps(ASK).encode(), headers)) as got:
        return json.load(got)["content"][0]["text"]

def swallow():
    with contextlib.suppress(Exception):
        ask()
"""
OFFLINE = ("-o", "looptape_offline=true")


@pytest.fixture
def decoy(monkeypatch):
    with MockServer([{"text": "Decoy", "times": "forever"}]) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "pretend-secret")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.fixture
def run(pytester, decoy):
    pytester.makepyfile(app=APP)
    pytester.makeconftest("import app")

    def run(source, *args, **outcomes):
        pytester.makepyfile(test_it="import pytest\nfrom app import *\n" + textwrap.dedent(source))
        before = dict(os.environ)
        result = pytester.runpytest("-p", "no:anyio", "-p", "no:hypothesispytest", *args)
        result.assert_outcomes(**outcomes)
        assert {name for name, _ in os.environ.items() ^ before.items()} <= {"PYTEST_CURRENT_TEST"}
        return result.stdout.str()

    return run


def test_a_client_from_import_reaches_each_tape_unless_offline_is_false(run, decoy):
    source = """
        import anthropic
        client = anthropic.Anthropic()

        @pytest.mark.parametrize("text", ["one", "two"])
        def test_it(tape, text):
            tape.reply(text)
            assert client.messages.create(**ASK).content[0].text == text
    """
    run(source, *OFFLINE, passed=2)
    run(source, passed=2)
    printed = run(source, "-o", "looptape_offline=false", failed=2)
    assert "(live-call)" in printed and "looptape_offline" in printed and "pretend-secret" not in printed
    assert not decoy.requests


@pytest.mark.parametrize("record", ["none", "all"])
def test_an_async_client_from_import_outlasts_each_tests_event_loop(run, decoy, record):
    source = f"""
        import anthropic, asyncio
        client = anthropic.AsyncAnthropic(max_retries=0)

        @pytest.mark.cassette({"" if record == "all" else ["Decoy"]})
        @pytest.mark.parametrize("n", range(3))
        def test_it(n):
            assert asyncio.run(client.messages.create(**ASK)).content[0].text == "Decoy"
    """
    run(source, *OFFLINE, f"--tape-record={record}", f"--tape-upstream={decoy.url}", passed=3)


def test_a_request_that_ignores_the_runs_url_is_stopped_with_or_without_a_tape(run, decoy):
    source = f"""
        def test_with(tape):
            urllib.request.urlopen("{decoy.url}")

        def test_without():
            urllib.request.urlopen("{decoy.url}")
    """
    printed = run(source, *OFFLINE, failed=2)
    assert "`looptape_offline` is on, but" in printed and "was stopped while no tape was open" in printed
    assert not decoy.requests


def test_the_door_leads_to_the_innermost_tape_from_a_subprocess_too(run):
    source = """
        import subprocess, sys
        from looptape import Tape

        @pytest.mark.cassette(["outer"])
        def test_it(tape):
            assert os.environ["ANTHROPIC_BASE_URL"] == URL != tape.url
            assert str(tape.anthropic.base_url).rstrip("/") == tape.url
            with Tape(["inner"]):
                subprocess.run([sys.executable, "-c", "import app; assert app.ask() == 'inner'"], check=True)
            assert ask() == "outer"
    """
    run(source, *OFFLINE, passed=1)


def test_a_call_outside_any_tape_fails_its_test(run, decoy):
    source = """
        import anthropic, unittest

        @pytest.fixture(scope="module")
        def early():
            swallow()

        def test_swallowed():
            swallow()

        def test_raised():
            with anthropic.Anthropic() as client:
                client.messages.create(**ASK)

        def test_own_failure():
            swallow()
            assert 1 == 2

        def test_fixture(early, tape):
            pass

        class Case(unittest.TestCase):
            def test_it(self):
                swallow()

        def test_innocent():
            pass
    """
    printed = run(source, *OFFLINE, "-rN", failed=4, errors=1, passed=1)
    assert printed.count("looptape: a call was made outside any tape (no-cassette)") == 5
    assert "The code raised BadRequestError" in printed and "assert 1 == 2" in printed
    assert "site-packages" not in printed and not decoy.requests


@pytest.mark.parametrize("call", ["ask()", "swallow()"])
def test_a_call_at_import_fails_the_collection(run, call):
    assert "a call was made at import" in run(f"{call}\ndef test_it(): pass", *OFFLINE, errors=1)


def test_a_call_in_a_conftest_fails_the_run(run, pytester):
    pytester.makeconftest("import app; app.swallow()")
    assert "while pytest was starting" in run("def test_it(): pass", *OFFLINE, errors=1)


def test_a_wrong_value_is_a_usage_error(pytester):
    assert pytester.runpytest("-o", "looptape_offline=perhaps").ret == pytest.ExitCode.USAGE_ERROR


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_recording_uses_the_real_key(run, decoy, pytester, workers):
    if workers:
        pytest.importorskip("xdist")
    source = """
        @pytest.mark.cassette
        @pytest.mark.parametrize("n", range(2))
        def test_it(n):
            assert not any("pretend-" + "secret" in value for value in os.environ.values())
            assert ask() == "Decoy"
    """
    run(source, *OFFLINE, *workers, "--tape-record=missing", f"--tape-upstream={decoy.url}", passed=2)
    assert [request._headers["x-api-key"] for request in decoy.requests] == ["pretend-secret"] * 2
    run(source, *OFFLINE, passed=2)
    assert len(decoy.requests) == 2


@pytest.mark.parametrize("options", [(), OFFLINE])
def test_a_leftover_thread_cannot_take_the_next_tests_replies(run, options):
    source = """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        pool, go, left = ThreadPoolExecutor(2), threading.Event(), []

        def late(client):
            go.wait(20)
            return client().with_options(max_retries=0).messages.create(**ASK)

        def test_first(anthropic_client):
            left.append(pool.submit(late, lambda: anthropic_client))

        def test_first_with_no_client_yet(tape):
            left.append(pool.submit(late, lambda: tape.anthropic))

        @pytest.mark.cassette(["mine"])
        def test_next(tape, anthropic_client):
            go.set()
            with pool:
                assert all(future.exception() for future in left)
            assert anthropic_client.messages.create(**ASK).content[0].text == "mine"
            tape.assert_call_count(1)
    """
    run(source, *options, passed=3)


def test_a_client_that_was_built_without_a_key_is_explained(pytester):
    with MockServer() as decoy:
        pytester.makepyfile(f"""
            import anthropic

            client = anthropic.Anthropic(base_url="{decoy.url}")

            def test_it(tape):
                client.messages.create(model="m", max_tokens=9, messages=[{{"role": "user", "content": "Hi"}}])
        """)
        result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["looptape: the client has no key*", "Fix: *looptape_offline = true*"])
