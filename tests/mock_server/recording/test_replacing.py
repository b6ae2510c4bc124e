"""What becomes of the file that a recording or an edit replaces."""

import codecs
import subprocess
import sys

import pytest

from _looptape_server.recording.saving import write_report
from looptape import MockServer
from tests.support.upstream import recording
from tests.support.wire import MESSAGES, body_for, client_for


def ask(server, *texts):
    """Ask each question, as code does that handles an error."""
    with client_for(MESSAGES, server.url).with_options(max_retries=0) as client:
        for text in texts:
            try:
                client.messages.create(**body_for(MESSAGES, [{"role": "user", "content": text}]))
            except Exception:
                return


def record(path, replies, *texts, mode="all"):
    with recording(path, replies, mode) as server:
        ask(server, *texts)


def kept_aside(path):
    return [file.read_text() for file in path.parent.parent.glob(f"looptape-*/{path.name}")]


@pytest.mark.parametrize("mode", ["all", "changed"])
@pytest.mark.parametrize("replies", [[{"error": 401}], ["New", {"error": 429}]])
def test_errors_do_not_replace_answers(path, mode, replies):
    record(path, ["One", "Two"], "a", "b")
    before = path.read_text()
    record(path, replies, "c", "d", mode=mode)
    assert path.read_text() == before
    assert [str(replies[-1]["error"]) in text for text in kept_aside(path)] == [True]


def test_a_recording_of_an_error_can_be_renewed(path):
    record(path, [{"error": 404}], "old")
    record(path, [{"error": 404}], "new")
    assert "content: new" in path.read_text()


@pytest.mark.parametrize("mode", ["all", "changed", "accept"])
def test_whatever_is_replaced_is_kept(path, mode):
    record(path, ["One"], "a")
    before = path.read_text()
    record(path, ["Two"], "b", mode=mode)
    assert path.read_text() != before and kept_aside(path) == [before]


@pytest.mark.parametrize("mode", ["all", "changed", "accept"])
def test_line_ends_the_mark_and_permissions_stay(path, mode):
    record(path, ["One"], "a")
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    path.chmod(0o600)
    record(path, ["Two"], "b", mode=mode)
    saved = path.read_bytes()
    assert b"content: b" in saved and saved.count(b"\n") == saved.count(b"\r\n")
    assert saved.startswith(codecs.BOM_UTF8) and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("mode", ["changed", "accept"])
def test_an_edit_keeps_what_a_formatter_and_a_person_did(path, mode):
    record(path, ["One", "Two"], "a", "b")
    head, replies = path.read_text().split("replies:\n")
    dedented = "".join(line.removeprefix("  ") for line in replies.splitlines(keepends=True))
    first, second = dedented.replace("text: One", 'text: "One"  # checked').split("- text: Two")
    path.write_text(f"{head}replies:\n{first}- text: Two\n  # The second.{second}")
    record(path, ["Three"], "a", "c", mode=mode)
    assert first in path.read_text() and "# The second." in path.read_text()
    with MockServer(path) as server:
        ask(server, "a", "c")
    assert not server.problems


def test_a_server_that_is_never_stopped_keeps_its_calls(path):
    code = """
import sys, urllib.request, looptape
server = looptape.start(sys.argv[1], record="all", upstream=sys.argv[2])
urllib.request.urlopen(server.url + "/v1/responses", b'{"model": "m", "input": "Hi"}')
"""
    with MockServer(["Paid"]) as provider:
        subprocess.run([sys.executable, "-c", code, path, provider.url], env={"TMPDIR": path.parent.parent}, check=True)
    assert ["Paid" in text for text in kept_aside(path)] == [True]


def test_a_report_replaces_only_its_own_kind_without_a_copy(path):
    path.write_text("Mine")
    assert write_report(path, b"report 1", b"report").read_text() == "Mine"
    assert write_report(path, b"report 2", b"report") is None
