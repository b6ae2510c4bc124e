"""The way to the upstream, an upstream that fails, and saving."""

import os
import socket
import ssl
import subprocess
import sys
import threading

import pytest
import trustme

from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Unanswerable
from _looptape_server.net import upstream as edge
from _looptape_server.providers.registry import find_route
from _looptape_server.recording.destination import Destination
from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape import CassetteError, MockServer
from tests.support.upstream import recording, upstream
from tests.support.wire import CHAT, MESSAGES, Raw, Talk, body_for, client_for, every_api, rules_of, sdk_of, text_of

HELLO = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}]}
PIECE = b'data: {"choices":[{"index":0,"delta":{"content":"Hel"}}]}\n\n'
END = b'data: {"choices":[{"index":0,"delta":{"content":"lo"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
OLD = "- the old cassette\n"


def record_one(path, url, **more):
    with MockServer(path, record="all", upstream=url) as server:
        return server, Raw(server.url, CHAT, body_for(CHAT), **more)


@pytest.mark.parametrize("trusted", [True, False])
def test_https_with_the_systems_trust(path, tmp_path, monkeypatch, trusted):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with upstream(lambda to: to.answer(HELLO), tls) as provider:
        _, answer = record_one(path, provider.url)
    assert (answer.status, path.exists()) == ((200, True) if trusted else (400, False))
    assert trusted or "certificate" in answer.json["error"]["message"]


def test_the_systems_proxy_is_used(path, monkeypatch):
    with upstream(lambda to: to.answer(HELLO)) as proxy, upstream(None) as provider:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        record_one(path, provider.url)
    assert ([to.path for to in proxy.seen], provider.seen) == ([f"{provider.url}/v1/chat/completions"], [])


@pytest.mark.parametrize(
    ("held", "before", "sent"),
    [("own", "real", "own"), (PLACEHOLDER_KEY, "real", "real"), (PLACEHOLDER_KEY, "", PLACEHOLDER_KEY)],
)
def test_which_key_goes_upstream(path, monkeypatch, held, before, sent):
    monkeypatch.setenv("OPENAI_API_KEY", before)
    with upstream(lambda to: to.answer(HELLO)) as provider:
        record_one(path, f"{provider.url}/v1/", headers={"authorization": f"Bearer {held}"})
    assert (provider.seen[0].path, provider.seen[0].headers["authorization"]) == (
        "/v1/chat/completions",
        f"Bearer {sent}",
    )


def test_with_no_key_the_providers_own_origin_is_not_tried():
    incoming = HttpRequest("POST", "/v1/responses", {"authorization": f"Bearer {PLACEHOLDER_KEY}"})
    with pytest.raises(Unanswerable, match="OPENAI_API_KEY was not set"):
        Destination(None, {}).outgoing(find_route(incoming))


def test_a_redirect_is_never_followed_or_passed_on(path):
    with upstream(None) as decoy, upstream(lambda to: to.answer(b"", 307, location=decoy.url)) as provider:
        server, answer = record_one(path, provider.url)
    assert (answer.status, answer.headers["location"], decoy.seen) == (400, None, [])
    assert "redirect" in server.problems[0].message


@pytest.mark.parametrize("client_stays", [True, False])
def test_each_event_is_relayed_as_it_arrives_and_the_whole_is_recorded(path, client_stays):
    received = threading.Event()

    def act(to):
        to.begin()
        to.chunk(PIECE)
        if received.wait(20):
            to.chunk(END)
        to.chunk(b"")

    with upstream(act) as provider, MockServer(path, record="all", upstream=provider.url) as server:
        stream = client_for(CHAT, server.url).chat.completions.create(**body_for(CHAT), stream=True)
        assert next(stream).choices[0].delta.content == "Hel"
        if not client_stays:
            stream.close()
        received.set()
        assert not client_stays or len(list(stream)) == 1
    assert "- text: Hello\n" in path.read_text()


def test_an_upstream_that_is_down(path):
    path.write_text(OLD)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        server, answer = record_one(path, f"http://127.0.0.1:{bound.getsockname()[1]}")
    assert (answer.status, answer.headers["x-should-retry"], rules_of(server)) == (400, "false", ["upstream-failed"])
    assert path.read_text() == OLD


def test_an_upstream_that_stalls(path, monkeypatch):
    monkeypatch.setattr(edge, "PATIENCE", 0.05)
    path.write_text(OLD)
    over = threading.Event()
    with (
        upstream(lambda to: over.wait(20)) as provider,
        MockServer(path, record="all", upstream=provider.url) as server,
        pytest.raises(sdk_of(CHAT).APITimeoutError),
    ):
        Talk(CHAT, server.url, timeout=0.5, max_retries=0).send()
    over.set()
    assert (rules_of(server), path.read_text()) == (["upstream-failed"], OLD)


def test_an_upstream_that_dies_mid_stream_and_what_was_paid_for_is_kept(path, capsys):
    def act(to):
        if b'"stream"' not in to.body:
            return to.answer(HELLO)
        to.begin()
        to.chunk(PIECE)
        to.close_connection = True
        return None

    path.write_text(OLD)
    with upstream(act) as provider, MockServer(path, record="all", upstream=provider.url) as server:
        Talk(CHAT, server.url).send()
        with pytest.raises(Exception, match=r"Connection error|incomplete"):
            list(client_for(CHAT, server.url).chat.completions.create(**body_for(CHAT), stream=True))
    assert (rules_of(server), path.read_text()) == (["upstream-failed"], OLD)
    kept = capsys.readouterr().err.split("The recording is at ")[1].strip()
    assert not kept.startswith(str(path.parent))
    with MockServer(kept) as server:
        assert text_of(CHAT, Talk(CHAT, server.url).send()) == "Hello"


def test_an_exception_leaves_the_old_cassette(path):
    path.write_text(OLD)
    with pytest.raises(ZeroDivisionError), recording(path, ["Hi"]) as server:
        Talk(CHAT, server.url).send()
        raise ZeroDivisionError
    assert path.read_text() == OLD


@every_api
def test_an_error_that_the_sdk_retried_is_left_out(path, api):
    with recording(path, [{"error": 429}, {"error": 500}, "Hi"]) as recorder:
        Talk(api, recorder.url).send()
    with MockServer(path) as server:
        Talk(api, server.url).send()
    assert ([c.status for c in recorder.calls], [c.status for c in server.calls]) == ([429, 500, 200], [200])


def test_an_error_that_the_sdk_gave_up_on_replays_as_that(path):
    error = {"error": {"status": 429, "retry_after": 50}, "times": 3}
    for server in (lambda: recording(path, [error]), lambda: MockServer(path)):
        with server() as running, pytest.raises(sdk_of(MESSAGES).RateLimitError) as raised:
            Talk(MESSAGES, running.url).send()
        assert (raised.value.response.headers["retry-after-ms"], running.problems) == ("1", [])


KILLED = """
import os, sys
from urllib.request import ProxyHandler, build_opener
from looptape import MockServer
os.fsync = lambda file: os._exit(9)
with MockServer(["Hi"]) as provider, MockServer(sys.argv[1], record="all", upstream=provider.url) as server:
    build_opener(ProxyHandler({})).open(f"{server.url}/v1/responses", b'{"model": "m", "input": "Hi"}')
"""


def test_a_recorder_killed_while_saving(path):
    path.write_text(OLD)
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == 9
    assert (path.read_text(), list(path.parent.glob("*.yaml"))) == (OLD, [path])


@pytest.mark.parametrize("errno", [28, 30], ids=["full", "read-only"])
def test_a_disk_that_takes_nothing(path, monkeypatch, errno):
    def refuse(file):
        raise OSError(errno, os.strerror(errno))

    path.write_text(OLD)
    monkeypatch.setattr(os, "fsync", refuse)
    with (
        pytest.raises(CassetteError, match=f"{os.strerror(errno)}. The recording is at "),
        recording(path, ["Hi"]) as server,
    ):
        Talk(CHAT, server.url).send()
    assert (path.read_text(), list(path.parent.iterdir())) == (OLD, [path])


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"record": "al"}, "Did you mean 'all'"),
        ({"record": "all", "upstream": "localhost:8080"}, "must be a URL"),
        ({"record": "all", "upstream": {"openia": "http://127.0.0.1:1"}}, "Did you mean 'openai'"),
    ],
)
def test_a_bad_option(path, options, says):
    with pytest.raises(ValueError, match=says):
        MockServer(path, **options)
