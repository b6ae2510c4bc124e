"""The options that the commands share, the files that `run` writes, and `import` of a folder."""

import json
import sys
from pathlib import Path

import pytest
import yaml

from _looptape_server.cassette.load import load
from looptape import MockServer
from tests.support.cli import ANSWER, ASK, HELLO, KEY, looptape, project, started, vcr_response, write_vcr  # noqa: F401
from tests.support.upstream import recording
from tests.support.wire import CHAT, Raw

WARNS = {**HELLO, "tools": []}


def asking(body=HELLO, then=""):
    """The end of a command line whose program sends this request."""
    code = ASK.replace(str(json.dumps(HELLO).encode()), str(json.dumps(body).encode()))
    return "--", sys.executable, "-c", f"{code}ask()\n{then}"


def saying(text):
    return {**HELLO, "messages": [{"role": "user", "content": text}]}


@pytest.fixture
def recorded():
    with recording(Path("old.yaml"), ["Hello"]) as server:
        Raw(server.url, CHAT, saying("Run 1"))
    return "old.yaml"


@pytest.mark.parametrize(
    ("flags", "status", "is_named"),
    [
        ("", 0, True),
        ("--allow chat-tools-empty", 0, False),
        ("--strict", 1, True),
        ("--strict --allow turn-altered --allow live-call,chat-tools-empty", 0, False),
        ("--strict --disable chat-tools-empty", 0, False),
    ],
)
def test_strict_allow_and_disable(flags, status, is_named):
    result = looptape("run", "hello.yaml", *flags.split(), *asking(WARNS))
    assert (result.exit_code, "chat-tools-empty" in result.stderr) == (status, is_named)


@pytest.mark.parametrize("flags", [("--ignore", r"regex: \d"), ("--ignore", "path: messages"), ("--match", "order")])
def test_what_is_compared(recorded, flags):
    assert looptape("run", recorded, *flags, *asking(saying("Run 2"))).exit_code == 0


def test_play():
    assert looptape("run", "hello.yaml", *asking(then="ask()")).exit_code == 1
    assert looptape("run", "hello.yaml", "--play", "repeat", *asking(then="ask()")).exit_code == 0


def test_record_redacts():
    with MockServer(["Hello"]) as upstream:
        looptape("record", "new.yaml", "--upstream", upstream.url, "--redact", r"plum-\d", *asking(saying("plum-7")))
    assert "plum-7" not in Path("new.yaml").read_text()


def test_drill_is_strict_and_allows():
    assert "(chat-tools-empty)" in looptape("drill", "hello.yaml", "--strict", *asking(WARNS)).stdout
    flags = ("--strict", "--allow", "chat-tools-empty", "--only", "refusal")
    assert "no case ran" in looptape("drill", "hello.yaml", *flags, *asking(WARNS)).stderr  # Its one call is refused.


def test_serve_is_strict_and_prints_no_allowed_problem():
    with started("serve", "hello.yaml", "--port", "0", "-q", "--strict", "--allow", "chat-tools-empty") as process:
        url = process.stdout.readline().strip()
        assert Raw(url, CHAT, WARNS).status == 400
        assert Raw(url, CHAT, HELLO, headers={"authorization": None}).status == 401
        assert process.stderr.readline().startswith("error chat-auth-missing")


@pytest.mark.parametrize("command", ["run", "drill", "record"])
@pytest.mark.parametrize("flag", ["--allow=x", "--disable=x", "--ignore=(", "--ignore=path:", "--redact=("])
def test_a_bad_value_is_a_usage_error(command, flag):
    result = looptape(command, "hello.yaml", flag, "--", "no-such-program")
    assert result.exit_code == 2 and f"Invalid value for '{flag.partition('=')[0]}'" in result.stderr


def test_the_hints_name_flags_that_work(recorded):
    changed = asking(saying("Run 2"))
    assert "`looptape run CASSETTE --record accept -- COMMAND`" in looptape("drill", recorded, *changed).stdout
    said = looptape("run", recorded, *changed).stderr
    assert "with `--record accept`" in said and "--tape" not in said
    assert looptape("run", recorded, "--record", "accept", *changed).exit_code == 0
    assert looptape("run", recorded, *changed).exit_code == 0
    assert "`--record missing`" in looptape("run", "missing.yaml", *changed).stderr


def test_the_calls_are_those_of_the_control_route():
    fetch = "urllib.request.urlretrieve(os.environ['ANTHROPIC_BASE_URL'] + '/_looptape/calls', 'served.json')"
    assert looptape("run", "hello.yaml", "--calls", "calls.json", *asking(then=fetch)).exit_code == 0
    written, served = (json.loads(Path(name).read_text()) for name in ("calls.json", "served.json"))
    assert [call["request"] for call in written] == [HELLO]
    assert written == served


def test_a_failed_run_writes_its_files_without_secrets():
    flags = ("--report", "out/run.html", "--calls", "out/calls.json", "--redact", r"plum-\d")
    assert looptape("run", "hello.yaml", *flags, *asking(saying(f"Take {KEY} plum-7"), "exit(3)")).exit_code == 3
    page, calls = Path("out/run.html").read_text(), Path("out/calls.json").read_text()
    assert '"outcome":"failed"' in page and "The command exited 3." in page
    for text in (page, calls):
        assert "Take [redacted] [redacted]" in text and KEY not in text and "plum-7" not in text


def test_the_report_and_the_calls_cannot_share_a_file():
    result = looptape("run", "hello.yaml", "--report", "out", "--calls", "./out", *asking())
    assert result.exit_code == 2 and "the same file" in result.stderr


@pytest.mark.parametrize("flag", ["--report", "--calls"])
def test_no_file_overwrites_the_cassette(flag):
    assert "would overwrite" in looptape("run", "hello.yaml", flag, "./hello.yaml", *asking()).stderr
    assert Path("hello.yaml").read_text() == "- Hello\n"


@pytest.fixture
def folder():
    write_vcr(vcr_response(ANSWER))
    text = Path("vcr.yaml").read_text()
    Path("old/deep").mkdir(parents=True)
    Path("old/one.yaml").write_text(text)
    Path("old/deep/two.json").write_text(json.dumps(yaml.safe_load(text)))
    Path("old/other.yaml").write_text("interactions: []")
    return Path("old")


def test_import_takes_a_folder(folder):
    result = looptape("import", folder, "-o", "old/new")
    assert result.exit_code == 0 and "Skipped: " in result.stdout and "Converted 2 of 3 files." in result.stdout
    assert [len(load(f"old/new/{name}.yaml").replies) for name in ("one", "deep/two")] == [1, 1]
    assert "--force" in looptape("import", folder, "-o", "old/new").stderr
    assert "Converted 2 of 3 files." in looptape("import", folder, "-o", "old/new", "--force").stdout


def test_a_broken_file_does_not_stop_the_import(folder):
    (folder / "a.yaml").write_text("interactions: [")
    result = looptape("import", folder, "-o", "new")
    assert result.exit_code == 2 and "a.yaml" in result.stderr and Path("new/one.yaml").exists()


def test_two_files_are_not_imported_to_one(folder):
    (folder / "one.json").write_text("{}")
    assert "would both be saved" in looptape("import", folder, "-o", "new").stderr
    assert not Path("new").exists()


@pytest.mark.parametrize(("flags", "overflows"), [((), True), (("--context-window", "none"), False)])
def test_the_models_window_holds_unless_it_is_turned_off(flags, overflows):
    Path("one.yaml").write_text("- ok")
    result = looptape("run", "one.yaml", *flags, *asking({**saying("word " * 15_000), "model": "gpt-4"}))
    assert (result.exit_code != 0, "context-window-exceeded" in result.output) == (overflows, overflows)
