"""Recording through the plugin's flags, marker and ini options."""

import re
import tempfile
from pathlib import Path

import pytest

from looptape import Tape
from tests.support.project import HEAD, ask, live, put, recording, run

ONE = "@pytest.mark.cassette('a.yaml')\ndef test_a(): assert ask({!r}) == {!r}"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("old") / "old.yaml")


@pytest.fixture
def upstream(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with live() as server:
        yield server


def flags(mode, upstream):
    return f"--tape-record={mode}", f"--tape-upstream={upstream.url}"


@pytest.mark.parametrize("workers", [(), ("-n2",)])
def test_only_a_passing_test_is_saved(pytester, upstream, workers):
    source = """
        pytestmark = pytest.mark.cassette
        def test_passes(): ask()
        def test_fails(): assert ask() == "Other"
        def test_skips(): ask(); pytest.skip()
        def test_xfails(): ask(); pytest.xfail()
        @pytest.mark.xfail(strict=True)
        def test_strict(): ask()
    """
    output = run(pytester, source, *flags("missing", upstream), *workers, passed=1, failed=2, skipped=1, xfailed=1)
    assert [file.name for file in pytester.path.rglob("*.yaml")] == ["test_passes.yaml"]
    assert f"\nsaved {Path('cassettes/test_it/test_passes.yaml')}" in output
    kept = re.findall(r"(?m)^not saved: .* is at (.*)$", output)
    assert len(kept) == 4 and all("Live" in Path(file).read_text() for file in kept)
    assert "looptape recordings" not in run(pytester, source, "-k", "passes", passed=1)
    assert len(upstream.calls) == 5


def test_ctrl_c_while_recording_keeps_the_old_cassette_and_the_new_calls(pytester, upstream, old):
    [file] = put(pytester, old, "a.yaml")
    source = "@pytest.mark.cassette('a.yaml')\ndef test_a(): ask(); signal.raise_signal(signal.SIGINT)"
    pytester.makepyfile(
        test_it=f"{HEAD}import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n{source}"
    )
    result = pytester.runpytest_subprocess(*flags("all", upstream))
    assert (result.ret, file.read_text()) == (pytest.ExitCode.INTERRUPTED, old)
    [kept] = re.findall(r"(?m)was not saved. The recording is at (.*)$", result.stderr.str())
    assert "Live" in Path(kept).read_text()


def test_the_modes(pytester, upstream, old):
    [file] = put(pytester, old, "a.yaml")
    for mode in ("none", "missing", "changed"):
        assert "saved" not in run(pytester, ONE.format("Hi", "Old"), *flags(mode, upstream), passed=1)
    assert "saved" in run(pytester, ONE.format("New", "Old"), "--tape-accept", flags("", upstream)[1], passed=1)
    assert "New" in file.read_text() and not upstream.calls
    run(pytester, ONE.format("Newer", "Live"), *flags("changed", upstream), passed=1)
    run(pytester, ONE.format("Newer", "Live"), *flags("all", upstream), passed=1)
    assert len(upstream.calls) == 2


def test_flags_spare_what_is_hand_written_or_pinned(pytester, upstream, old):
    files = [*put(pytester, "- Mine", "a.yaml"), *put(pytester, "a: [", "b.yaml"), *put(pytester, old, "c.yaml")]
    source = """
        @pytest.mark.cassette("a.yaml")
        def test_a(): assert ask() == "Mine"
        @pytest.mark.cassette("b.yaml")
        def test_b(): ask()
        @pytest.mark.cassette("c.yaml", record="none")
        def test_c(): assert ask() == "Old"
        @pytest.mark.cassette(["Inline"])
        def test_d(): assert ask() == "Inline"
    """
    run(pytester, source, *flags("all", upstream), passed=3, failed=1)
    assert [file.read_text() for file in files] == ["- Mine", "a: [", old] and not upstream.calls


def test_marker_and_ini_options_add_up(pytester, upstream):
    pytester.makeini("[pytest]\nlooptape_redact = plum-\\d+")
    source = f"""
        @pytest.mark.cassette("a.yaml", record="missing", upstream={upstream.url!r}, redact="pear-[0-9]+")
        def test_a(): ask("plum-12 pear-34")
    """
    run(pytester, source, passed=1)
    run(pytester, source, passed=1)
    assert not re.search("plum-12|pear-34", (pytester.path / "cassettes/a.yaml").read_text())
    assert len(upstream.calls) == 1


@pytest.mark.parametrize(
    "line",
    [
        r"\d{2}",
        r"regex: \d{2}",
        r"{regex: '\d{2}'}",
        r'{regex: "\\d{2}"}',
        r"ignore: [{regex: 'x'}, {regex: '\d{2}'}]",
        "path: messages[*].content",
        "{path: messages[*].content}",
    ],
)
def test_ignore_lines(pytester, old, line):
    put(pytester, old.replace("Hi", "Hi 11"), "a.yaml")
    pytester.makeini(f"[pytest]\nlooptape_ignore =\n  {line}")
    run(pytester, ONE.format("Hi 22", "Old"), passed=1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--tape-record=some", "invalid choice"),
        ("--tape-record=none --tape-accept", "cannot be given with"),
        ("--tape-upstream=nowhere", "--tape-upstream: the upstream must be a URL"),
        ("-o looptape_ignore=(", "looptape_ignore: "),
        ("-o looptape_ignore=path:", "has no path"),
        ("-o looptape_redact=(", "looptape_redact: "),
    ],
)
def test_usage_errors(pytester, args, message):
    result = pytester.runpytest(*args.split())
    assert result.ret == pytest.ExitCode.USAGE_ERROR and message in result.stderr.str()


@pytest.mark.parametrize("args", [(), ("--tape-accept",)])
@pytest.mark.parametrize("name", ["", "'a.yaml'"])
def test_a_missing_cassette_says_how_to_record(pytester, name, args):
    source = f"@pytest.mark.cassette({name})\ndef test_a(): ask()"
    assert "--tape-record=missing" in run(pytester, source, *args, failed=1)


def test_a_save_that_fails(pytester, upstream):
    source = "@pytest.mark.cassette('a.yaml')\ndef test_a(): ask(); open('cassettes', 'w').close()"
    output = run(pytester, source, *flags("all", upstream), passed=1, errors=1)
    assert "a.yaml was not saved" in output and "not saved: " in output
    assert "_looptape_server/" not in output and "looptape/" not in output


def test_a_tape_saves_only_without_errors(tmp_path, upstream):
    file = tmp_path / "a.yaml"
    with pytest.raises(KeyError), Tape(file, record="all", upstream=upstream.url) as tape:
        ask(tape)
        raise KeyError
    with pytest.raises(AssertionError), Tape(file, record="all", upstream=upstream.url) as tape:
        ask(tape)
        with pytest.raises(Exception, match="400"):
            tape.anthropic.messages.create(model="m", max_tokens=9, messages=[])
    assert not file.exists()
    with Tape(file, record="all", upstream=upstream.url) as tape:
        ask(tape)
    assert file.exists()
