"""The commands that make and read recordings. Every upstream is a server on loopback."""

import gzip
import json
import os
import signal
import sys
import tempfile
import zlib
from pathlib import Path

import pytest
import yaml

from _looptape_server.cassette.load import load
from _looptape_server.engine.preview import preview
from looptape import MockServer, Tape
from tests import ROOT
from tests.support.cli import (
    ANSWER,
    ASK,
    CASSETTES,
    HEAD,
    HELLO,
    KEY,
    looptape,
    posix,
    post,
    started,
    vcr_response,
    write_vcr,
)
from tests.support.wire import CHAT, MESSAGES, Raw, Talk, client_for

FILE = Path("new.yaml")
OLD = "- Old\n"
LOCAL_MODEL = ROOT / "tests" / "local_model" / "smollm2.yaml"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "rescued").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "rescued"))
    monkeypatch.setenv("TMPDIR", tempfile.tempdir)
    monkeypatch.chdir(tmp_path)
    for name in [one for one in os.environ if one.startswith(("ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def upstream():
    with MockServer([{"text": "Hello", "times": "forever"}]) as server:
        yield server


def python(code):
    return "--", sys.executable, "-c", ASK + code


def chunks(*texts):
    choices = [{"delta": {"role": "assistant", "content": text}} for text in texts]
    choices.append({"delta": {}, "finish_reason": "stop"})
    return [{**HEAD, "object": "chat.completion.chunk", "choices": [{"index": 0, **one}]} for one in choices]


def stream(*texts):
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks(*texts)), "[DONE]"])


@pytest.mark.parametrize("command", [["record"], ["run", "--record", "missing"], ["run", "--record", "changed"]])
def test_a_command_is_recorded_and_replays(command, upstream):
    result = looptape(*command, FILE, "--upstream", upstream.url, *python("ask()"))
    cost, saved = result.output.splitlines()
    assert cost.startswith("looptape: 1 call, 8 tokens in, 1 out")
    assert (result.exit_code, saved) == (0, "Saved 1 call to new.yaml.")
    assert looptape("run", FILE, *python("ask()")).exit_code == 0
    again = looptape("run", FILE, "--record", "changed", "--upstream", upstream.url, *python("ask()"))
    assert "new.yaml is unchanged" in again.output
    assert len(upstream.calls) == 1


@pytest.mark.parametrize(("code", "status"), [("ask(); exit(3)", 3), ("pass", 0)])
def test_a_failed_or_idle_command_leaves_the_cassette(code, status, upstream):
    FILE.write_text(OLD)
    result = looptape("record", FILE, "--upstream", upstream.url, *python(code))
    assert (result.exit_code, FILE.read_text()) == (status, OLD)
    assert "new.yaml is unchanged" in result.output
    assert len(list(Path("rescued").rglob("new.yaml"))) == len(upstream.calls)


def test_an_error_stops_the_save_though_the_command_exits_0(upstream):
    looptape("record", FILE, "--upstream", upstream.url, *python("ask(); ask()"))
    FILE.write_text(before := FILE.read_text().replace("Hi", "Bye"))
    result = looptape("run", FILE, "--record", "accept", *python("ask()"))
    assert (result.exit_code, FILE.read_text()) == (1, before)
    assert "unused-replies" in result.output


@posix
@pytest.mark.parametrize("calls", [0, 2])
def test_the_proxy_saves_as_it_goes(calls, upstream):
    FILE.write_text(OLD)
    with started("record", FILE, "--port", "0", "--upstream", upstream.url) as proxy:
        url = proxy.stdout.readline().strip()
        for done in range(calls):
            assert post(url, HELLO) == 200
            assert [reply.parts[0].text for reply in load(FILE).replies] == ["Hello"] * (done + 1)
        proxy.terminate()
        said = proxy.communicate(timeout=10)[1]
    assert proxy.returncode == 0
    assert ("Saved 2 calls to new.yaml" if calls else "new.yaml is unchanged") in said
    assert (FILE.read_text() == OLD) == (not calls)


@posix
def test_the_proxy_keeps_the_cassette_until_a_call_succeeds():
    FILE.write_text(OLD)
    with MockServer([{"error": 401}]) as upstream:
        with started("record", FILE, "--port", "0", "--upstream", upstream.url) as proxy:
            url = proxy.stdout.readline().strip()
            assert (Raw(url, "/v1/models", method="GET").status, post(url, HELLO)) == (200, 401)
            proxy.terminate()
            said = proxy.communicate(timeout=10)[1]
    assert FILE.read_text() == OLD and "new.yaml is unchanged" in said
    assert len(list(Path("rescued").rglob("new.yaml"))) == 1


@posix
def test_a_second_ctrl_c_drops_the_answer_that_the_proxy_waits_for():
    with MockServer(["Hello", {"text": "Late", "fault": {"stall": 60}}]) as upstream:
        with started("record", FILE, "--port", "0", "--upstream", upstream.url) as proxy:
            url = proxy.stdout.readline().strip()
            assert post(url, HELLO) == 200
            with client_for(CHAT, url) as client, client.chat.completions.create(**HELLO, stream=True):
                proxy.send_signal(signal.SIGINT)
                assert any("Ctrl-C again" in line for line in proxy.stderr)
                proxy.send_signal(signal.SIGINT)
                assert "Saved 1 call to new.yaml" in proxy.stderr.read()


@posix
def test_a_closed_terminal_loses_no_recording(upstream):
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        pytest.skip("under nohup")
    command = python("ask(); import os, signal, time; os.kill(os.getppid(), signal.SIGHUP); time.sleep(20)")
    with started("record", FILE, "--upstream", upstream.url, *command) as recorder:
        assert "The recording is at" in recorder.communicate(timeout=30)[1]
    [rescued] = Path("rescued").rglob("new.yaml")
    assert len(load(rescued).replies) == 1


def test_a_recording_that_is_replaced_by_one_with_no_call_is_copied(upstream):
    looptape("record", FILE, "--upstream", upstream.url, *python("ask()"))
    before = FILE.read_text()
    code = "import os, urllib.request; urllib.request.urlopen(os.environ['OPENAI_BASE_URL'] + '/models')"
    assert "A copy of the file" in looptape("record", FILE, "--upstream", upstream.url, *python(code)).output
    assert [copy.read_text() for copy in Path("rescued").rglob("new.yaml")] == [before]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("record new.yaml --upstream nowhere", "must be a URL"),
        ("record . --upstream URL", "is a folder"),
        ("record new.yaml --upstream URL --port 0 -- true", "--port is for the proxy"),
        ("run new.yaml --upstream URL -- true", "Add --record"),
        ("run new.yaml --record accept -- true", "new.yaml"),
        ("show new.yaml", "new.yaml"),
        ("import absent.yaml -o new.yaml", "there is no cassette at"),
    ],
)
def test_bad_usage_exits_2(arguments, words, upstream):
    result = looptape(*arguments.replace("URL", upstream.url).split())
    assert (result.exit_code, FILE.exists()) == (2, False)
    assert words in result.output


@pytest.mark.parametrize(
    ("response", "streamed"),
    [
        (vcr_response(ANSWER), False),
        (vcr_response(gzip.compress(ANSWER.encode()), encoding="gzip"), False),
        (vcr_response(zlib.compress(ANSWER.encode()), encoding="deflate"), False),
        ({"status_code": 200, "headers": {"content-type": ["application/json"]}, "content": ANSWER}, False),
        (vcr_response(stream("Hel", "lo"), "text/event-stream"), True),
        (vcr_response(gzip.compress(stream("Hel", "lo").encode()), "text/event-stream", "gzip"), True),
    ],
)
def test_an_import_replays(response, streamed):
    write_vcr(response, stream=streamed)
    result = looptape("import", "vcr.yaml", "-o", FILE)
    assert result.output == "Saved 1 call to new.yaml.\nLeft out 1 request to other services.\n"
    assert KEY not in FILE.read_text()
    with Tape(FILE) as tape:
        answer = tape.openai.chat.completions.create(**HELLO, stream=streamed)
        if streamed:
            assert [chunk.choices[0].delta.content for chunk in answer] == ["Hel", "lo", None]
        else:
            assert answer.choices[0].message.content == "Hello"


def test_import_reads_the_json_serializer():
    write_vcr(vcr_response(ANSWER.replace("Hello", "😀")))
    Path("vcr.json").write_text(json.dumps(yaml.safe_load(Path("vcr.yaml").read_text())))
    assert looptape("import", "vcr.json", "-o", FILE).exit_code == 0
    assert load(FILE).replies[0].parts[0].text == "😀"


@pytest.mark.parametrize(
    ("body", "said"), [("*a9", "aliases expand to more than"), ("!!binary a", "vcr.yaml:1: this is not base64")]
)
def test_import_reads_within_the_limits(body, said):
    anchors = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 10)}]" for n in range(10) if "*" in body]
    interactions = f"interactions: [{{request: {{uri: /v1/messages, parsed_body: {body} }}}}]"
    Path("vcr.yaml").write_text("\n".join([*anchors, interactions]))
    result = looptape("import", "vcr.yaml", "-o", FILE)
    assert result.exit_code == 2 and said in result.stderr


def test_import_replaces_a_file_only_by_force():
    write_vcr(vcr_response(ANSWER))
    FILE.write_text(OLD)
    assert (looptape("import", "vcr.yaml", "-o", FILE).exit_code, FILE.read_text()) == (2, OLD)
    assert looptape("import", "vcr.yaml", "-o", FILE, "--force").exit_code == 0
    assert load(FILE).is_recording


@pytest.mark.parametrize("encoding", ["gzip", "br"])
def test_import_refuses_a_body_that_it_cannot_unpack(encoding):
    body = gzip.compress(ANSWER.encode())[:40]
    write_vcr(vcr_response(body, encoding=encoding))
    result = looptape("import", "vcr.yaml", "-o", FILE)
    assert (result.exit_code, FILE.exists()) == (2, False)
    assert "interaction 1" in result.output


def test_show_a_recording():
    shown = looptape("show", LOCAL_MODEL).output
    assert "Call 2, anthropic-messages, SmolLM2-135M-Instruct, streamed\n  user     And what is" in shown
    assert "  reply    The capital of France is Paris.\n  tokens   37 in, 8 out\n" in shown
    assert "  tokens   not reported\n" in shown


def test_show_a_script():
    FILE.write_text("- {error: 429, times: 2}\n- {text: Hi, when: {user: a}, usage: {output_tokens: 5}}\n")
    shown = looptape("show", FILE).output
    assert "Reply 1\n  times    2\n  error    429\n" in shown
    assert "Reply 2\n  when     user: a\n  reply    Hi\n  tokens   5 out\n" in shown
    assert "tokens   ~" in looptape("show", CASSETTES / "order_status.yaml").output


def test_a_preview_has_the_calls_that_were_recorded():
    script = [{"tool_use": {"name": "look"}}, "Done"]
    asked = {"model": "gpt-5.5", "tools": [{"type": "function", "name": "look", "parameters": {"type": "object"}}]}
    with MockServer(script) as upstream, Tape(FILE, record="all", upstream=upstream.url) as tape:
        first = tape.openai.responses.create(input="Hi", **asked)
        result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "seen"}
        tape.openai.responses.create(input=[result], previous_response_id=first.id, **asked)
    for (_, shown), real in zip(preview(load(FILE)), tape.calls, strict=True):
        assert (shown.response, shown.tool_results) == (real.response, real.tool_results)


def recording(**recorded):
    return {"replies": [{"text": "Hi", "recorded": {"api": "openai-chat", **recorded}}]}


@pytest.mark.parametrize(
    "cassette",
    [
        recording(body=json.dumps({"note": KEY})),
        recording(body=json.dumps({"note": KEY}).replace("s", "\\u0073")),
        recording(events=json.dumps(chunks(KEY[:2], KEY[2:9], KEY[9:]))),
        {
            "replies": [],
            "exchanges": [{"request": {"method": "GET", "path": "/"}, "response": {"text": stream(KEY[:2], KEY[2:])}}],
        },
    ],
)
def test_lint_finds_a_secret_in_what_was_recorded(cassette):
    FILE.write_text(yaml.safe_dump(cassette))
    result = looptape("lint", FILE)
    assert (result.exit_code, result.output.count("holds an API key")) == (1, 1)
    assert KEY not in result.output


def test_lint_passes_clean_recordings():
    write_vcr(vcr_response(stream("Use ", KEY[:2], KEY[2:9], KEY[9:]), "text/event-stream"), stream=True)
    looptape("import", "vcr.yaml", "-o", FILE)
    Path("signed.yaml").write_text(yaml.safe_dump(recording(body=json.dumps({"signature": KEY}))))
    assert looptape("lint", FILE, "signed.yaml", LOCAL_MODEL).exit_code == 0


def test_a_hand_written_cassette_that_is_recorded_over_is_kept(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (file := tmp_path / "mine.yaml").write_text("- precious")
    with MockServer(["recorded"]) as provider, MockServer(file, record="all", upstream=provider.url) as server:
        Talk(MESSAGES, server.url).loop()
    assert (tmp_path / capsys.readouterr().err.split("it replaced is at ")[1].strip()).read_text() == "- precious"
