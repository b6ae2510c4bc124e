"""Recording over a WebSocket."""

import json

import pytest

from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape import MockServer
from tests.support.drilling import PLAIN
from tests.support.sockets import chained_loop, connect, http_loop, sdk, socket_upstream, text
from tests.support.upstream import recording

websockets = pytest.importorskip("websockets")

KEY = "a-key-that-only-this-test-has"
LOOPS = {"http": http_loop, "socket": chained_loop, "warmed up": lambda client: chained_loop(client, warm_up=True)}


def rules(server):
    return [problem.rule for problem in server.problems]


@pytest.mark.parametrize("first", LOOPS)
def test_a_recording_replays_over_either_transport(path, first):
    with recording(path, [{"thinking": "Weigh it.", **PLAIN[0]}, PLAIN[1]]) as server:
        answer = LOOPS[first](sdk(server.url))
    assert server.problems == server.provider.problems == []
    assert [call.details.context.over_socket for call in server.provider.calls] == [first != "http"] * 2
    for loop in LOOPS.values():
        with MockServer(path) as replay:
            assert loop(sdk(replay.url)) == answer == "Parcel P7 weighs two kilos."
        assert replay.problems == []
        assert [call.response for call in replay.calls] == [call.response for call in server.calls]


def test_a_recording_does_not_excuse_a_chain_on_another_socket(path):
    with recording(path, ["One.", "Two."]) as server, connect(server.url) as socket:
        socket.ask(store=False, previous_response_id=socket.ask(store=False)["response"]["id"])
    with MockServer(path) as replay, connect(replay.url) as one, connect(replay.url) as other:
        assert other.ask(store=False, previous_response_id=one.ask(store=False)["response"]["id"])["status"] == 400


def test_only_the_changed_call_goes_upstream(path):
    def chat(server, second):
        with connect(server.url) as socket:
            first = socket.ask(store=False)["response"]
            return text(socket.ask(store=False, previous_response_id=first["id"], input=second))

    with recording(path, ["One.", "Two."]) as server:
        chat(server, "Old")
    with recording(path, ["Three."], "changed") as server:
        assert chat(server, "New") == "Three."
    assert [len(call.request["input"]) for call in server.provider.calls] == [3]
    with MockServer(path) as replay:
        assert chat(replay, "New") == "Three."


def test_lanes_share_one_upstream_socket_and_are_not_recorded(path):
    with recording(path, ["One.", "Two."]) as server, connect(server.url) as socket:
        id = socket.ask(store=False, stream_id="lane-a")["response"]["id"]
        assert socket.ask(store=False, stream_id="lane-b", previous_response_id=id)["stream_id"] == "lane-b"
    assert [request.status for request in server.provider.requests] == [101, 200, 200]
    assert "lane-" not in path.read_text()


@pytest.mark.parametrize(
    "reply", [{"error": {"status": 429, "retry_after": 7}}, {"text": "A b.", "fault": {"error_after": 3}}]
)
def test_an_error_replays_as_it_came(path, reply):
    def events(server):
        with connect(server.url) as socket:
            socket.send()
            return socket.events(), text(socket.ask())

    with recording(path, [reply, "Two."]) as server:
        recorded = events(server)
    with MockServer(path) as replay:
        assert events(replay) == recorded
    assert server.problems == replay.problems == []


@pytest.mark.parametrize(
    ("fault", "code", "problems"), [("end_after", 1000, []), ("cut_after", 1006, ["upstream-failed"])]
)
def test_an_upstream_that_closes_closes_the_client(path, fault, code, problems):
    with recording(path, [{"text": "A b.", "fault": {fault: 3}}]) as server, connect(server.url) as socket:
        socket.send()
        assert socket.until_closed()[1] == code
    assert (rules(server), path.exists()) == (problems, not problems)


def test_a_response_is_recorded_though_the_client_has_left(path):
    with recording(path, [{"text": "Paid for.", "fault": {"stall": 0.1}}]) as server, connect(server.url) as socket:
        socket.send()
        socket.receive()
    with MockServer(path) as replay, connect(replay.url) as socket:
        assert text(socket.ask()) == "Paid for."


def test_the_key_goes_to_the_sockets_own_upstream_and_not_into_the_cassette(path, monkeypatch):
    seen = []

    def quote_the_key(socket):
        seen.append((socket.request.path, socket.request.headers["authorization"], json.loads(socket.recv())))
        socket.send(json.dumps({"type": "error", "status": 401, "error": {"message": f"Wrong: {KEY}"}}))
        list(socket)

    with socket_upstream(quote_the_key) as url, MockServer() as decoy:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_BASE_URL", decoy.url)
        monkeypatch.setenv("OPENAI_WEBSOCKET_BASE_URL", url.replace("http", "ws") + "/gateway")
        with MockServer(path, record="all") as server, connect(server.url, key=PLACEHOLDER_KEY) as socket:
            assert socket.ask()["status"] == 401
    assert seen == [
        ("/gateway/responses", f"Bearer {KEY}", {"type": "response.create", "model": "gpt-5.5", "input": "Hi"})
    ]
    assert decoy.requests == []
    assert "Wrong" in path.read_text()
    assert KEY not in path.read_text()


def refusing(status, **headers):
    def refuse(socket, request):
        response = socket.respond(status, "")
        response.headers.update(headers)
        return response

    return socket_upstream(None, process_request=refuse)


def test_a_client_can_fall_back_if_the_upstream_has_no_socket(path):
    with refusing(404) as url, MockServer(path, record="all", upstream=url) as server:
        with pytest.raises(websockets.InvalidStatus) as refused, connect(server.url):
            pass
    assert (refused.value.response.status_code, rules(server)) == (426, ["unknown-route"])


@pytest.mark.parametrize("status", [307, 401])
def test_a_failed_handshake_fails_the_recording_and_is_not_followed(path, status):
    with MockServer() as decoy, refusing(status, location=f"{decoy.url}/v1/responses") as url:
        with MockServer(path, record="all", upstream=url) as server, connect(server.url) as socket:
            assert str(status) in socket.ask()["error"]["message"]
    assert (rules(server), decoy.requests, path.exists()) == (["upstream-failed"], [], False)


def test_the_environments_proxy_is_used(path, monkeypatch):
    with MockServer(["Through the proxy."]) as proxy, MockServer() as decoy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with MockServer(path, record="all", upstream=decoy.url) as server, connect(server.url) as socket:
            assert text(socket.ask()) == "Through the proxy."
    assert decoy.requests == []
