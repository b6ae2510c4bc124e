"""The `looptape` command."""

import json
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from looptape.cli.shared_options import join_words
from tests.support.cli import (
    ASK,
    CASSETTES,
    HELLO,
    KEY,
    LOOPTAPE,
    looptape,
    posix,
    post,
    project,  # noqa: F401
    started,
)
from tests.support.docs import blocks


def run_python(code):
    return looptape("run", "hello.yaml", "--", sys.executable, "-c", ASK + code)


def test_demo(monkeypatch):
    monkeypatch.chdir(CASSETTES.parent)  # A report names its cassette from here.
    result = looptape("demo")
    assert result.exit_code == 0
    assert result.output.count("Passed:") == 4
    for words in ("openai-chat", "openai-responses", "has shipped", "Tokyo", "anthropic-tool-result-without-use"):
        assert words in result.output
    assert "left that of call 1 at system[0]" in result.output
    broken, mended = map(float, re.search(r"cost \$([\d.]+)\. With .* \$([\d.]+)\.", result.output).groups())
    assert broken > 4 * mended > 0
    finding, refusal, cache = (body for _, language, _, body in blocks("README.md") if language == "text")
    for shown in (refusal, cache):
        assert " ".join(shown.split()) in " ".join(result.output.split())
    assert any(finding in body for *_, body in blocks("docs/tutorial.md"))  # Its own test checks that output.


def test_help_imports_no_sdk_and_no_server():
    code = "import sys, looptape.cli; print(*{'anthropic', 'openai', 'aiohttp', 'pytest'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("serve bad.yaml", "bad.yaml:2: unknown key 'txet'. Did you mean 'text'?"),
        ("run bad.yaml -- true", "bad.yaml:2"),
        ("lint bad.yaml hello.yaml", "bad.yaml:2"),
        ("serve missing.yaml", "there is no cassette at"),
        ("lint missing.yaml", "there is no cassette at"),
        ("run . -- true", "cannot be read"),
        ("run hello.yaml", "Missing argument"),
        ("serve hello.yaml --port 70000", "--port"),
        ("serve hello.yaml --play twice", "per-conversation"),
    ],
)
def test_what_cannot_be_used_exits_2(arguments, words):
    result = looptape(*arguments.split())
    assert result.exit_code == 2
    assert words in result.output


def test_a_busy_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        done = subprocess.run([*LOOPTAPE, "serve", "hello.yaml", f"--port={port}"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert f"port {port} is in use" in done.stderr


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_serve_repeats_logs_and_stops_cleanly(number):
    orphan = {**HELLO, "messages": [{"role": "tool", "tool_call_id": "call_1", "content": "x"}]}
    with started("serve", "hello.yaml", "--port=0") as process:
        url = process.stdout.readline().strip()
        assert [post(url, body) for body in (HELLO, HELLO, orphan)] == [200, 200, 400]
        process.send_signal(number)
        out, err = process.communicate()
    assert process.returncode == 0
    assert out.splitlines() == ["call 1 openai-chat 200", "call 2 openai-chat 200", "call 3 openai-chat 400"]
    assert f"export OPENAI_BASE_URL={url}/v1" in err
    assert "chat-tool-message-without-call" in err and "Fix: " in err and "Traceback" not in err


@posix
def test_serve_quiet_and_once():
    with started("serve", "hello.yaml", "--port=0", "--quiet", "--play=once") as process:
        url = process.stdout.readline().strip()
        assert [post(url, HELLO), post(url, HELLO)] == [200, 400]
        process.terminate()
        out, err = process.communicate()
    assert out == ""
    assert err.startswith("error no-reply-left (call 2)")


@posix
def test_serve_outlives_its_reader():
    with started("serve", "hello.yaml", "--port=0") as process:
        url = process.stdout.readline().strip()
        process.stdout.close()
        assert [post(url, HELLO), post(url, HELLO)] == [200, 200]
        process.terminate()
        assert process.wait() == 0


def test_an_untouched_script_runs():
    Path("agent.py").write_text(
        "import anthropic\n"
        "client = anthropic.Anthropic()\n"
        "messages = [{'role': 'user', 'content': 'Hi'}]\n"
        "print(client.messages.create(model='claude-sonnet-5-5', max_tokens=99, messages=messages).content[0].text)\n"
    )
    command = [*LOOPTAPE, "run", "hello.yaml", "--", sys.executable, "agent.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "Hello\n")
    assert re.fullmatch(r"looptape: 1 call, ~\d+ tokens in, ~\d+ out, ~\$0\.\d+\n", done.stderr)


@pytest.mark.parametrize(
    ("code", "status", "rule"),
    [
        ("ask()", 0, ""),
        ("ask(); raise SystemExit(7)", 7, ""),
        ("ask(); ask()", 1, "no-reply-left"),
        ("", 1, "unused-replies"),
        ("raise SystemExit(7)", 7, "unused-replies"),
    ],
)
def test_run_exits_with_the_status_or_1(code, status, rule):
    result = run_python(code)
    assert result.exit_code == status
    problems = re.sub(r"\Alooptape: \d+ calls?, .* tokens in, .*\n", "", result.output)
    assert rule in problems if rule else problems == ""


def test_run_keeps_a_key_from_the_command(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert run_python(f"ask(); assert {KEY!r} not in os.environ.values()").exit_code == 0


@posix
def test_run_forwards_sigterm():
    code = "import time; print('ready', flush=True); time.sleep(60)"
    with started("run", "hello.yaml", "--", sys.executable, "-c", code) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM


@posix
@pytest.mark.parametrize(("program", "status"), [("./no-such-program", 127), ("./hello.yaml", 126)])
def test_a_command_that_cannot_start(program, status):
    result = looptape("run", "hello.yaml", "--", program)
    assert (result.exit_code, result.output.count("\n")) == (status, 1)
    assert f"cannot run {program!r}" in result.output


def test_the_bundled_cassettes_are_clean():
    result = looptape("lint", CASSETTES)
    assert result.exit_code == 0
    assert "no format errors, no secrets" in result.output


@pytest.mark.parametrize(
    ("text", "line", "kind"),
    [
        (f"- Hi\n- text: Use {KEY}\n", 2, "an API key"),
        (f"- Hi\n\n# {KEY}\n", 3, "an API key"),
        (f"- text: |\n    one\n    {KEY}\n", 3, "an API key"),
        (f'- Hi\n- "\\x73{KEY[1:]}"\n', 2, "an API key"),
        (f"- tool_use:\n    name: f\n    input:\n      {KEY}: 1\n", 4, "an API key"),
        ("redact: [made-up]\nreplies:\n  - It is made-up\n", 3, "text that `redact` names"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lint_places_a_secret_and_does_not_show_it(text, line, kind, encoding):
    Path("deep/er").mkdir(parents=True)
    Path("deep/er/leak.yml").write_text(text, encoding=encoding)
    result = looptape("lint", "deep")
    assert result.exit_code == 1
    assert f"leak.yml:{line}: holds {kind}" in result.output
    assert "1 secret." in result.output and "made-up" not in result.output


def test_signatures_and_attachments_are_no_secrets():
    blocks = [{"type": "thinking", "thinking": "", "signature": KEY}, {"type": "image", "data": "A" * 2000}]
    Path("sealed.yaml").write_text(json.dumps({"redact": ["A{50}"], "replies": [{"content": blocks}]}))
    assert looptape("lint", "sealed.yaml").exit_code == 0


def test_a_format_error_shows_no_secret():
    Path("bad.yaml").write_text(f"- {{text: Hi, times: {KEY}}}\n")
    result = looptape("lint", "bad.yaml")
    assert result.exit_code == 2 and "made-up" not in result.output


def test_lint_does_not_pass_an_empty_folder():
    Path("empty").mkdir()
    assert looptape("lint", "empty").exit_code == 2


def test_text_is_neither_markup_nor_escapes():
    assert "[bold]\\x1b[2J.yaml" in looptape("serve", "[bold]\x1b[2J.yaml").output


def test_run_gives_the_cost_at_the_given_prices():
    Path("priced.yaml").write_text("- {text: Hi, usage: {input_tokens: 2000, output_tokens: 10}}\n")
    price = "gpt-5.5: {input: 1, output: 100}"
    result = looptape("run", "priced.yaml", "--prices", price, "--", sys.executable, "-c", f"{ASK}\nask()")
    assert result.output == "looptape: 1 call, 2,000 tokens in, 10 out, $0.0030\n"


@pytest.mark.parametrize("verb", ["run", "drill"])
@pytest.mark.parametrize(("code", "fix"), [("pass", "--say"), ("int('example')", "begin with its own error")])
def test_the_fix_for_unused_replies_follows_from_how_the_command_ended(verb, code, fix):
    result = looptape(verb, "hello.yaml", "--", sys.executable, "-c", code)
    assert result.exit_code == 1
    assert fix in " ".join(result.output.split())
    assert result.output.count(": Hello") == 1


def test_a_service_is_repeated_as_it_was_typed():
    words = ["uvicorn", "app:app", "--port={port}", "--title", "it's mine"]
    assert join_words(words).startswith("uvicorn app:app --port={port} ")
    assert shlex.split(join_words(words)) == words
