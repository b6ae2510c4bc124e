"""`looptape import` on a file that becomes a script. The readers' own tests are in tests/mock_server/importing."""

from pathlib import Path

import pytest

from _looptape_server.cassette.document import MAX_BYTES
from _looptape_server.cassette.load import load
from tests.support.cli import ANSWER, looptape, project, vcr_response, write_vcr  # noqa: F401
from tests.support.importing import CHAT, REPLIES, assistant, lines, user

NEW = Path("out/new.yaml")


def write(values, name="log.txt"):
    Path(name).write_text(lines(values), encoding="utf-8")
    return name


def test_a_file_is_known_by_its_content():
    result = looptape("import", write(CHAT, "log.yaml"), "-o", NEW)
    assert result.exit_code == 0 and "2 replies" in result.stdout and "find" in result.stdout
    assert [reply.source for reply in load(NEW).replies] == REPLIES
    assert looptape("lint", NEW).exit_code == 0


def test_a_file_is_replaced_only_by_force_and_never_the_source():
    assert looptape("import", write(CHAT), "-o", "hello.yaml").exit_code == 2
    assert Path("hello.yaml").read_text() == "- Hello\n"
    assert looptape("import", "log.txt", "-o", "hello.yaml", "--force").exit_code == 0
    assert len(load("hello.yaml").replies) == 2
    assert looptape("import", "log.txt", "-o", "log.txt", "--force").exit_code == 2
    assert Path("log.txt").read_text(encoding="utf-8") == lines(CHAT)


def test_one_of_several_conversations_is_picked():
    write([CHAT, [user("Hi \x1b[2J"), assistant("Hello")]])
    result = looptape("import", "log.txt", "-o", NEW)
    assert (result.exit_code, NEW.exists()) == (2, False)
    assert r"  2  1 reply  Hi \x1b[2J" in result.stderr
    assert looptape("import", "log.txt", "-o", NEW, "--conversation", "2").exit_code == 0
    assert [reply.source for reply in load(NEW).replies] == [{"text": "Hello"}]


@pytest.mark.parametrize("source", ["vcr.yaml", "."])
def test_vcrpys_cassettes_have_no_conversations_to_pick(source):
    write_vcr(vcr_response(ANSWER))
    result = looptape("import", source, "-o", NEW, "--conversation", "1")
    assert (result.exit_code, NEW.exists()) == (2, False)
    assert "--conversation" in result.stderr


def test_a_file_past_the_limit_is_refused():
    with Path("big.json").open("wb") as big:
        big.truncate(MAX_BYTES + 1)
    result = looptape("import", "big.json", "-o", NEW)
    assert result.exit_code == 2 and "64 MiB" in result.stderr


def test_a_missing_file_is_named():
    result = looptape("import", "gone.json", "-o", NEW)
    assert result.exit_code == 2 and "gone.json" in result.stderr
