"""The long-running server: control routes, who may call it, reloading and pace."""

import pytest

from _looptape_server.model.http import HttpRequest
from _looptape_server.standalone import Standalone
from _looptape_server.wire.json_values import encode
from looptape import MockServer
from looptape.cli import demo_loops
from tests.support.upstream import recording
from tests.support.wire import CHAT, LOOP, MESSAGES, PATHS, Raw, Talk, body_for, rules_of, text_of

APP = "http://localhost:5173"


def control(server, route, body=None, **headers):
    method, path = route.split()
    return Raw(server.url, f"/_looptape/{path}", body, method, headers)


def ask(server):
    return text_of(CHAT, Talk(CHAT, server.url).send())


def test_the_control_routes():
    with MockServer([*LOOP, "spare"]) as server:
        Talk(CHAT, server.url).loop()
        Raw(server.url, CHAT, {})
        assert control(server, "GET health").json == {"ok": True, "calls": 3, "dropped": 0}
        first, second, _ = control(server, "GET calls").json
        assert (first["request"], first["tool_calls"][0]["id"]) == (body_for(CHAT), second["tool_results"][0]["id"])
        assert "authorization" not in first["headers"]
        assert [(one["rule"], one["call"]) for one in control(server, "GET problems").json] == [
            ("chat-model-missing", 3)
        ]
        assert control(server, "GET problems?final=1").json[-1]["rule"] == "unused-replies"

        assert control(server, "POST reset").status == 200
        assert (server.requests, server.problems, Talk(CHAT, server.url).loop()) == ([], [], LOOP[1])
        assert control(server, "PUT cassette", "- Grüße".encode()).status == 200
        assert (server.calls, ask(server)) == ([], "Grüße")
        assert "PUT cassette" in control(server, "GET nope").json["error"]["message"]
    assert server.problems == []


@pytest.mark.parametrize("form", ["{path}", '"{path}"', "replies: {path}", "- <looptape-file {name}>", "- txet: a"])
def test_put_cassette_reads_no_file_and_a_bad_one_changes_nothing(tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / ("a" * 32)).write_text("- private")
    with MockServer(["Hi"]) as server:
        answer = control(server, "PUT cassette", form.format(path=path, name=path.name).encode())
        assert (answer.status, ask(server)) == (400, "Hi")
    assert answer.json["error"]["message"].startswith("looptape: cassette:1: ")


def test_a_recorder_cannot_be_reset(tmp_path):
    with recording(tmp_path / "c.yaml", []) as server:
        assert control(server, "POST reset").status == 409


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "rebound.example"}, 403),
        ({"host": "127.0.0.1.example"}, 403),
        ({"host": "["}, 403),
        ({"origin": APP}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-mode": "no-cors"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(headers, status):
    with MockServer(["Hi"]) as server:
        assert Raw(server.url, CHAT, body_for(CHAT), headers=headers).status == status
        assert control(server, "GET calls", **headers).status == status
    assert len(server.calls) == (status == 200)


@pytest.mark.parametrize(("allowed", "log_status"), [(f"{APP}/", 200), ("*", 403)])
def test_cors(allowed, log_status):
    with Standalone(["Hi"], cors=[allowed]) as server:
        asking = {"origin": APP, "access-control-request-headers": "authorization"}
        preflight = Raw(server.url, CHAT, method="OPTIONS", headers=asking)
        assert (preflight.status, preflight.headers["access-control-allow-headers"]) == (204, "authorization")
        for answer in (preflight, Raw(server.url, CHAT, body_for(CHAT), headers={"origin": APP})):
            assert answer.headers["access-control-allow-origin"] == APP
        assert control(server, "GET calls", origin=APP).status == log_status
        assert control(server, "GET calls", origin="http://localhost:5174").status == 403


def test_a_refused_page_is_named_once():
    news = []
    with Standalone(["Hi"], on_news=news.append) as server:
        for _ in range(2):
            assert Raw(server.url, CHAT, body_for(CHAT), headers={"origin": APP}).status == 403
    [said] = news
    assert APP in said and "--cors" in said


def test_off_loopback_the_control_routes_need_the_token_and_recording_is_refused(tmp_path):
    server = Standalone(["Hi"], host="0.0.0.0")  # It is never started.

    def status(method, path, query="", **headers):
        return server.handle(
            HttpRequest(method, path, {"host": "models", **headers}, encode(body_for(CHAT)), query)
        ).status

    assert status("POST", PATHS[CHAT]) == 200
    assert [status("GET", f"/_looptape/{path}", "token=wrong") for path in ("", "calls")] == [401, 401]
    assert status("GET", "/_looptape/calls", f"token={server.token}") == 200
    assert status("POST", "/_looptape/reset", authorization=f"Bearer {server.token}") == 200
    with pytest.raises(ValueError, match="loopback only"):
        Standalone(tmp_path / "c.yaml", host="0.0.0.0", record="all", upstream="http://127.0.0.1:1")


def test_a_changed_cassette_is_reloaded_and_a_broken_edit_is_not(tmp_path):
    (path := tmp_path / "c.yaml").write_text("- one")
    news = []
    with Standalone(path, on_news=news.append) as server:
        answers = [ask(server)]
        for edit in ("- second", "- txet: third", "- one"):
            path.write_text(edit)
            answers += [ask(server), ask(server)]
    assert answers == ["one", *["second"] * 4, "one", "one"]
    assert len({call.response["id"] for call in server.calls}) == 7
    assert [text.split()[0] for text in news] == ["Reloaded", f"{path}:1:", "Reloaded"]


@pytest.mark.parametrize(("pace", "timing"), [(None, (0, 0)), (20, (0, 5)), ("recorded", (1.5, 2.5))])
def test_pace(pace, timing):
    reply = {"text": "Hi", "usage": {"output_tokens": 100}, "recorded": {"api": MESSAGES, "seconds": [1.5, 2.5]}}
    with Standalone([reply], pace=pace) as server:
        answer = server.handle(HttpRequest("POST", PATHS[MESSAGES], {}, encode(body_for(MESSAGES, stream=True))))
    assert (answer.delay, answer.duration) == timing


def test_the_served_demo_plays_every_bundled_loop(pytestconfig):
    with Standalone(None) as server:
        demo_loops.play_on(server)
        assert rules_of(server) == ["anthropic-tool-result-without-use"]
    asked = {str(call.request.get("messages", call.request.get("input"))[0]) for call in server.calls}
    loops = {path.name for path in (pytestconfig.rootpath / "cassettes").iterdir()} - {"chat.yaml"}
    assert len(asked) == len(loops) + 1  # the broken loop
    assert [call.status for call in server.calls if call.status != 200] == [429, 400]
    assert [result.is_error for call in server.calls for result in call.tool_results].count(True) == 1
