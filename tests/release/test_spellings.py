"""Every name that the release's manual gave still works as it was spelled there. Later releases may add more."""

import asyncio
import http.client
import importlib.metadata
import json
import os
import re
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import anthropic
import openai
import pytest

from looptape import Call, CassetteError, LooptapeWarning, MockServer, Problem, Request, Tape, start
from looptape.loop import Result, Usage, arun, run

ORDER = [
    {"tool_use": {"id": "call_1", "name": "get_status", "input": {"order": "481516"}}},
    {"text": "It has shipped."},
]
COUNTED = [{**reply, "usage": {"input_tokens": 10, "output_tokens": 3}} for reply in ORDER]
HEADERS = {"content-type": "application/json", "authorization": "Bearer any"}
HI = {"role": "user", "content": "Hi"}


def get_status(order: str) -> str:
    """Look up an order."""
    return "shipped"


def send(url, method, path, body=None):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request(method, path, body and json.dumps(body), HEADERS)
        response = connection.getresponse()
        return response.status, response.read().decode()


def chat(server, *messages):
    """The text of the reply, or the status of an error."""
    status, body = send(server.url, "POST", "/v1/chat/completions", {"model": "gpt-5.5", "messages": messages or [HI]})
    return json.loads(body)["choices"][0]["message"]["content"] if status == 200 else status


def user(text):
    return {"role": "user", "content": text}


def members(value, names):
    return tuple(getattr(value, name) for name in names.split())


# The server and the tape

servers = pytest.mark.parametrize("server_class", [MockServer, Tape])


def test_a_tape_is_a_mock_server():
    assert issubclass(Tape, MockServer)
    with Tape() as tape:
        assert isinstance(tape, MockServer)


def test_start_returns_a_running_server():
    server = start(["Hello"])
    try:
        assert isinstance(server, MockServer)
        assert chat(server) == "Hello"
    finally:
        server.stop()


@servers
def test_a_missing_or_bad_cassette_raises(server_class, tmp_path):
    for cassette in (tmp_path / "missing.yaml", [{"txet": "Hello"}]):
        with pytest.raises(CassetteError):
            server_class(cassette)


@servers
def test_load_and_reply_chain(server_class, tmp_path):
    (tmp_path / "one.yaml").write_text("- One")
    with server_class() as server:
        server.load(tmp_path / "one.yaml").reply("Two").reply(text="Three").reply(lambda call: f"Call {call.number}")
        assert [chat(server) for _ in range(4)] == ["One", "Two", "Three", "Call 4"]


@servers
@pytest.mark.parametrize(("play", "second"), [("once", "Two"), ("repeat", "Two"), ("per-conversation", "One")])
def test_play(server_class, play, second):
    server = server_class(cassette={"looptape": 1, "replies": ["One", "Two"]}, play=play)
    server.start()
    try:
        assert [chat(server) for _ in range(3)] == ["One", second, 400 if play == "once" else "One"]
    finally:
        server.stop()


@servers
def test_disable_as_an_argument_and_as_a_method(server_class):
    with server_class(["Unused"], disable=["unused-replies"]) as first, server_class(["Unused"]) as second:
        second.disable("unused-replies", "turn-altered", "live-call")
    assert first.problems == second.problems == []


@servers
def test_the_arguments_of_recording(server_class, tmp_path):
    file = tmp_path / "recorded.yaml"
    with MockServer(["One", "Two", "Not saved"]) as provider:
        upstream = {"anthropic": provider.url, "openai": provider.url}
        for record, text, options, answer in [
            ("all", "Hi ACCT-1", {"redact": [r"ACCT-\d"]}, "One"),
            ("missing", "Bye", {"match": "order"}, "One"),
            ("changed", "Day 1", {}, "Two"),
            ("accept", "Week 1", {}, "Two"),
            ("none", "Week 2", {"ignore": [{"regex": r"\d"}]}, "Two"),
        ]:
            with server_class(file, record=record, upstream=upstream, **options) as server:
                assert chat(server, user(text)) == answer
            assert "ACCT-1" not in file.read_text()
        before = file.read_bytes()
        server = server_class(file, record="all", upstream=provider.url)
        server.start()
        try:
            assert chat(server) == "Not saved"
        finally:
            server.stop(save=False)
    assert file.read_bytes() == before


def test_the_members_of_calls_and_requests():
    with Tape(COUNTED) as tape:
        run(tape.anthropic, "Where is it?", model="claude-sonnet-5-5", tools=[get_status])
    first, second = tape.calls
    assert isinstance(first, Call)
    assert members(second, "number api status stream retry") == (2, "anthropic-messages", 200, False, 0)
    assert second.request["model"] == "claude-sonnet-5-5"
    assert second.response["content"][0]["text"] == "It has shipped."
    assert second.headers["content-type"] == "application/json"
    assert members(first.usage, "input_tokens output_tokens total_input_tokens") == (10, 3, 10)
    assert members(first.usage, "cache_read_input_tokens cache_creation_input_tokens") == (0, 0)
    assert members(first.tool_calls[0], "id name input") == ("call_1", "get_status", {"order": "481516"})
    assert members(second.tool_results[0], "id name content is_error") == ("call_1", "get_status", "shipped", False)
    request = tape.requests[0]
    assert isinstance(request, Request)
    assert members(request, "method path status") == ("POST", "/v1/messages", 200)
    assert members(request, "headers request response") == members(first, "headers request response")
    assert json.loads(request.body) == request.request


def test_the_members_of_a_problem():
    with MockServer() as server:
        assert chat(server, HI, {"role": "tool", "tool_call_id": "call_1", "content": "shipped"}) == 400
    [problem] = server.problems
    assert isinstance(problem, Problem)
    assert members(problem, "rule severity call") == ("chat-tool-message-without-call", "error", 1)
    assert problem.path.startswith("messages[1]")
    assert "tool_calls" in problem.message
    assert problem.hint


def test_an_error_fails_a_tape_unless_it_is_allowed():
    with pytest.raises(AssertionError, match="no-cassette"), Tape() as tape:
        chat(tape)
    with Tape() as tape:
        tape.allow("no-cassette", "no-reply-left")
        assert chat(tape) == 400


def test_a_tape_gives_looptape_warnings():
    with pytest.warns(LooptapeWarning, match="unknown-route"), Tape() as tape:
        send(tape.url, "GET", "/v1/no-such-route")


def test_a_tape_points_the_environment_at_itself():
    with Tape() as tape:
        assert (os.environ["ANTHROPIC_BASE_URL"], os.environ["OPENAI_BASE_URL"]) == (tape.url, tape.url + "/v1")
        assert os.environ["ANTHROPIC_API_KEY"]
        assert os.environ["OPENAI_API_KEY"]


@pytest.mark.parametrize(
    ("assertion", "true", "false"),
    [
        ("assert_call_count", [2], [3]),
        ("assert_call_count", {"at_most": 2}, {"at_most": 1}),
        ("assert_tool_ids", {"ids": ["call_1"]}, {"ids": ["call_2"]}),
        ("assert_tool_ids", [{"call_1"}], [{"call_2"}]),
        ("assert_tool_called", ["get_status"], ["refund"]),
        (
            "assert_tool_called",
            {"name": "get_status", "input": {"order": "481516"}},
            {"name": "get_status", "input": {}},
        ),
        ("assert_tool_called", {"name": "get_status", "result": "ship"}, {"name": "get_status", "result": "lost"}),
        ("assert_tool_called", {"name": "get_status", "is_error": False}, {"name": "get_status", "is_error": True}),
        ("assert_tool_order", {"names": ["get_status"]}, [["refund"]]),
        ("assert_token_budget", {"input_tokens": 20}, {"input_tokens": 19}),
        ("assert_token_budget", {"output_tokens": 6}, {"output_tokens": 5}),
    ],
)
def test_assertions(assertion, true, false):
    def check(arguments):
        method = getattr(tape, assertion)
        return method(**arguments) if isinstance(arguments, dict) else method(*arguments)

    with Tape(COUNTED) as tape:
        run(tape.openai, "Where is it?", model="gpt-5.5", tools=[get_status])
        check(true)
        with pytest.raises(AssertionError):
            check(false)


@pytest.mark.parametrize("assertion", ["assert_tool_ids", "assert_replay_order"])
def test_assertions_without_arguments(assertion):
    with Tape(ORDER) as tape:
        with pytest.raises(AssertionError):
            getattr(tape, assertion)()
        run(tape.openai, "Where is it?", model="gpt-5.5", tools=[get_status])
        getattr(tape, assertion)()


def test_control_routes():
    def control(method, route, body=None):
        status, text = send(server.url, method, "/_looptape/" + route, body)
        assert status == 200
        return json.loads(text)

    with MockServer(["One", "Two"]) as server:
        assert chat(server) == "One"
        assert control("GET", "health").items() >= {"ok": True, "calls": 1, "dropped": 0}.items()
        [call] = control("GET", "calls")
        assert set(call) >= set("number api request response status stream retry headers usage".split())
        assert call["tool_calls"] == call["tool_results"] == []
        assert control("GET", "problems") == []
        [problem] = control("GET", "problems?final=1")
        assert set(problem) >= {"rule", "severity", "call", "path", "message", "hint"}
        assert problem["rule"] == "unused-replies"
        control("POST", "reset")
        assert chat(server) == "One"
        control("PUT", "cassette", ["New"])
        assert chat(server) == "New"
        status, page = send(server.url, "GET", "/_looptape/")
        assert status == 200
        assert "<html" in page


# The reference loop


@pytest.mark.parametrize("api", ["anthropic-messages", "openai-chat", "openai-responses"])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_reference_loop(api, asynchronous):
    provider = api.partition("-")[0]
    options = {"model": "any", "tools": [get_status], "api": api, "system": "Be brief.", "stream": True}
    limits = {"max_steps": 5, "max_input_tokens": None, "max_result_chars": 500, "max_tokens": 99}
    with Tape(COUNTED) as tape:
        if asynchronous:
            result = asyncio.run(arun(getattr(tape, f"async_{provider}"), "Where is it?", **options, **limits))
        else:
            result = run(getattr(tape, provider), "Where is it?", **options, **limits)
    assert isinstance(result, Result)
    assert members(result, "text stop_reason steps") == ("It has shipped.", "end_turn", 2)
    assert isinstance(result.usage, Usage)
    assert members(result.usage, "input_tokens output_tokens") == (20, 6)
    assert user("Where is it?") in result.messages
    assert [(call.api, call.stream) for call in tape.calls] == [(api, True)] * 2


# Fixtures and the marker


@pytest.mark.parametrize(
    ("fixture", "attribute", "client_class"),
    [
        ("anthropic_client", "anthropic", anthropic.Anthropic),
        ("openai_client", "openai", openai.OpenAI),
        ("async_anthropic_client", "async_anthropic", anthropic.AsyncAnthropic),
        ("async_openai_client", "async_openai", openai.AsyncOpenAI),
    ],
)
def test_fixtures(request, tape, fixture, attribute, client_class):
    assert isinstance(tape, Tape)
    assert request.getfixturevalue(fixture) is getattr(tape, attribute)
    assert isinstance(getattr(tape, attribute), client_class)


@pytest.mark.cassette(
    ["Hello"],
    record="none",
    upstream="http://127.0.0.1",  # never reached, since "none" pins the cassette
    play="repeat",
    match="order",
    ignore=[{"path": "model"}],
    redact=["ACCT"],
    disable=["turn-altered"],
)
def test_the_options_of_the_marker(tape):
    assert [chat(tape), chat(tape)] == ["Hello", "Hello"]


# The plugin, in a project of its own

AGENT = """
import json, os, urllib.error, urllib.request

def ask(text="Hi", route="/chat/completions"):
    body = json.dumps({"model": "gpt-5.5", "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"content-type": "application/json", "authorization": "Bearer any"}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + route, body, headers)
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)["choices"][0]["message"]["content"]
    except urllib.error.HTTPError as error:
        with error:
            return error.code

if __name__ == "__main__":
    print(ask())
"""

HELLO = """
import pytest
from agent import ask

@pytest.mark.cassette(["Hello"])
def test_hello(tape):
    assert ask() == "Hello"
"""


@pytest.fixture
def project(pytester, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pytester.makepyfile(agent=AGENT)
    return pytester


def run_pytest(project, *arguments):
    quick = ["--assert=plain", "-p", "no:anyio", "-p", "no:hypothesispytest", "-p", "no:xdist"]
    return project.runpytest_subprocess("--strict-markers", "--strict-config", *quick, *arguments, timeout=120)


@pytest.mark.parametrize("autoload", [True, False], ids=["autoload", "no-autoload"])
@pytest.mark.parametrize("named_in", ["conftest", "flag"])
def test_naming_the_plugin(project, monkeypatch, named_in, autoload):
    if not autoload:
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    if named_in == "conftest":
        project.makeconftest('pytest_plugins = ["looptape"]')
    project.makepyfile(HELLO)
    run_pytest(project, *(["-p", "looptape"] if named_in == "flag" else [])).assert_outcomes(passed=1)


def test_turning_the_plugin_off(project):
    project.makepyfile("def test_it(tape): assert tape")
    result = run_pytest(project, "-p", "no:looptape")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*fixture 'tape' not found*"])


@pytest.mark.parametrize("named_in", ["ini", "flag"])
def test_making_warnings_errors(project, named_in):
    project.makepyfile(HELLO + '    assert ask(route="/no-such-route") == 404')
    if named_in == "ini":
        project.makeini("[pytest]\nfilterwarnings = error::looptape.LooptapeWarning")
    result = run_pytest(project, *(["-W", "error::looptape.LooptapeWarning"] if named_in == "flag" else []))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*LooptapeWarning*unknown-route*"])


def test_ini_settings_and_flags(project):
    project.makeini(
        r"""
        [pytest]
        looptape_cassettes = tapes
        looptape_offline = true
        looptape_disable = unused-replies
        looptape_ignore =
            regex: day \d
            path: metadata.user_id
        looptape_redact = ACCT-\d+
        """
    )
    source = """
        import os, pytest
        from agent import ask

        URL_AT_IMPORT = os.environ["OPENAI_BASE_URL"]

        @pytest.mark.cassette
        def test_recorded():
            assert ask({!r}) == "Live"

        @pytest.mark.cassette(["Unused"])
        def test_offline():
            assert os.environ["OPENAI_BASE_URL"] == URL_AT_IMPORT
        """
    cassette = project.path / "tapes/test_it/test_recorded.yaml"
    project.makepyfile(test_it=source.format("ACCT-1, day 1"))
    with MockServer(["Live"]) as provider:
        run_pytest(project, "--tape-record=missing", f"--tape-upstream={provider.url}").assert_outcomes(passed=2)
    assert "[redacted], day 1" in cassette.read_text()

    orphan = cassette.with_name("test_gone.yaml")
    orphan.write_bytes(cassette.read_bytes())
    project.makepyfile(test_it=source.format("ACCT-1, day 2") + "# The day is ignored.")
    run_pytest(project, "--tape-prune", "--tape-report=report.html").assert_outcomes(passed=2)
    assert not orphan.exists()
    assert "test_recorded" in (project.path / "report.html").read_text(encoding="utf-8")

    project.makepyfile(test_it=source.format("Another question"))
    run_pytest(project, "--tape-accept").assert_outcomes(passed=2)
    assert "Another question" in cassette.read_text()


DRILLS = """
    parallel-calls text-before-call thinking-first unknown-tool bad-arguments pause-turn rate-limit overloaded
    endless-calls token-budget max-tokens refusal cut-stream
""".split()


def test_the_drills_marker(project):
    project.makepyfile(
        test_it=f"""
        import pytest
        from agent import ask

        @pytest.mark.drills
        @pytest.mark.cassette({ORDER})
        @pytest.mark.skip
        def test_all(): ...

        @pytest.mark.drills("refusal")
        @pytest.mark.cassette(["Hello"])
        def test_one(looptape_drill):
            if (ask() == "Hello") != (looptape_drill == "plain"):
                pytest.fail(looptape_drill)
        """
    )
    result = run_pytest(project, "-v")
    assert result.ret == 0
    assert set(re.findall(r"test_all\[(.+?)\]", result.stdout.str())) >= {"plain", *DRILLS}
    assert re.findall(r"test_one\[(.+?)\] PASSED", result.stdout.str()) == ["plain", "refusal"]


# The command

LOOPTAPE = [sys.executable, "-m", "looptape"]
RUN_AGENT = ["--", sys.executable, "agent.py"]


def looptape(*arguments):
    return subprocess.run([*LOOPTAPE, *arguments], capture_output=True, encoding="utf-8", timeout=120)


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("demo", "--serve --port"),
        ("run", "--record --upstream"),
        ("drill", "--only --timeout --json"),
        ("serve", "--port --host --play --pace --cors --token --quiet"),
        ("record", "--upstream --port"),
        ("show", "--html"),
        ("import", "-o --force"),
        ("lint", "--help"),
    ],
)
def test_commands_and_their_flags(command, flags, monkeypatch, capsys):
    [script] = importlib.metadata.entry_points(group="console_scripts", name="looptape")
    monkeypatch.setattr(sys, "argv", ["looptape", command, "--help"])
    with pytest.raises(SystemExit) as stopped:
        sys.exit(script.load()())
    assert not stopped.value.code
    assert set(re.findall(r"-[\w-]+", capsys.readouterr().out)) >= set(flags.split())


def test_record_run_show_and_lint(project):
    with MockServer(["Live"]) as provider:
        recorded = looptape("record", "hi.yaml", "--upstream", provider.url, *RUN_AGENT)
    replayed = looptape("run", "hi.yaml", *RUN_AGENT)
    assert members(recorded, "returncode stdout") == members(replayed, "returncode stdout") == (0, "Live\n")
    assert "Live" in looptape("show", "hi.yaml").stdout
    assert looptape("lint", "hi.yaml").returncode == 0
    assert looptape("lint", "missing.yaml").returncode == 2


def test_drill_prints_json(project):
    project.makefile(".yaml", hi="- Hello")
    result = looptape("drill", "hi.yaml", "--only", "refusal", "--timeout", "60", "--json", *RUN_AGENT)
    verdict = json.loads(result.stdout)["refusal"]
    assert (result.returncode, verdict["passed"], type(verdict["reason"])) == (0, True, str)


def test_serve_prints_its_url_first(project):
    project.makefile(".yaml", hi="- Hello")
    with subprocess.Popen([*LOOPTAPE, "serve", "hi.yaml", "--port", "0", "--quiet"], stdout=subprocess.PIPE) as server:
        try:
            status, body = send(server.stdout.readline().decode().strip(), "GET", "/_looptape/health")
        finally:
            server.terminate()
    assert (status, json.loads(body)["ok"]) == (200, True)
