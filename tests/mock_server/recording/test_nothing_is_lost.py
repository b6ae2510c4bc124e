"""A recording survives other writers, kills, commit hooks, retries and later rules, and keeps what a person added."""

import errno
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import pytest

from _looptape_server.cassette.load import load
from _looptape_server.standalone import Standalone
from looptape import CassetteError, MockServer, Tape
from tests import ROOT
from tests.support.attachments import attachment, binary, say
from tests.support.upstream import recording
from tests.support.wire import CHAT, MESSAGES, RESPONSES, Raw, Talk, both_forms, every_api, rules_of

SECRET = "made-up-0123456789-credential"


def test_cassettes_that_differ_in_their_suffix_keep_each_others_side_files(path):
    for seed, file in ((1, path), (2, path.with_suffix(".yml")), (3, path)):
        with recording(file, ["ok"]) as server:
            say(server, binary(seed))
    assert len(list(path.with_suffix(".files").iterdir())) == 2
    for seed, file in ((3, path), (2, path.with_suffix(".yml"))):
        with Tape(file) as tape:
            assert say(tape, binary(seed)) == "ok"


def test_a_linked_cassette_finds_its_side_files(path, tmp_path):
    link = tmp_path / "link.yaml"
    link.symlink_to(path)
    with recording(link, ["ok"]) as server:
        say(server, binary(1))
    assert link.is_symlink()
    with Tape(link) as tape:
        assert say(tape, binary(1)) == "ok"


# Starts a writer for each line that it reads, by a fork, since an interpreter takes long to start.
WRITERS = """
import itertools, os, sys
from pathlib import Path
from tests.support.attachments import binary, say
from tests.support.upstream import recording

for name in sys.stdin:
    if pid := os.fork():
        print(pid, flush=True)
        continue
    for round in itertools.count():
        with recording(Path(sys.argv[1]), ["a", "b"]) as server:
            say(server, binary(f"{name}/{round}"))
            say(server, binary(round % 2))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
def test_writers_that_are_killed_at_any_moment_leave_a_cassette_that_loads_whole(path):
    with recording(path, ["a", "b"]) as server:
        say(server, binary("first"))
        say(server, binary(0))
    dice, seen = random.Random(0), set()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with subprocess.Popen([sys.executable, "-c", WRITERS, path], **pipes) as parent:

        def start(name):
            print(name, file=parent.stdin, flush=True)
            return int(parent.stdout.readline())

        writers = [start(name) for name in "abc"]
        try:
            for kill in range(400):
                time.sleep(dice.uniform(0, 0.15))
                os.kill(writers.pop(0), signal.SIGKILL)
                writers.append(start(kill))
                cassette = load(path)
                assert [reply.parts[0].text for reply in cassette.replies] == ["a", "b"]
                seen.add(str(cassette.replies[0].request.items))
                if kill >= 25 and len(seen) >= 8:
                    break
        finally:
            for pid in writers:
                os.kill(pid, signal.SIGKILL)
    assert len(seen) >= 8
    assert len(load(path).replies) == 2


def test_a_hook_that_trims_line_ends_changes_nothing(path):
    texts = ["a  \nb\t\n \n  c ", "one line ", "no-break\xa0\nspace\xa0", '"q" \\ \n\U0001f600\x07 \n']
    table = attachment(b"a, b \r\n" * 2000)
    with recording(path, [*texts, "read"]) as server:
        for content in (*texts, table):
            say(server, content)
    for file in (path, *path.with_suffix(".files").iterdir()):
        if b"\0" not in file.read_bytes():
            file.write_text(re.sub(r"[^\S\n]+\n", "\n", file.read_text()))
    with Tape(path) as tape:
        assert [say(tape, content) for content in (*texts, table)] == [*texts, "read"]
    assert '"a  \\n\\\n' in path.read_text(), "each line still stands on a line of its own"


def test_a_retry_replaces_only_the_attempt_that_failed(path):
    arrived = [threading.Event() for _ in range(4)]

    def provide(call):
        arrived[call.number - 1].set()
        assert arrived[2 if call.number == 1 else 3].wait(20)  # The first fails only once its twins are under way.
        return {"error": 429} if call.number == 1 else f"answer {call.number}"

    def sample(server, after=None):
        assert after is None or after.wait(20)
        return Talk(MESSAGES, server.url).loop()

    with recording(path, [{"content": provide, "times": 4}]) as server, ThreadPoolExecutor(3) as pool:
        answers = sorted(pool.map(sample, [server] * 3, [None, *arrived[:2]]))
    with Tape(path) as tape:
        assert sorted(sample(tape) for _ in range(3)) == answers == ["answer 2", "answer 3", "answer 4"]


def test_a_retry_after_a_timeout_replaces_the_answer_that_nobody_read(path):
    retried = threading.Event()
    replies = [lambda call: retried.wait(20) and "late", lambda call: retried.set() or "prompt"]
    with recording(path, replies) as server:
        timeout = anthropic.Timeout(20, read=0.5)
        assert Talk(MESSAGES, server.url, timeout=timeout).loop() == "prompt"
    assert [reply.parts[0].text for reply in load(path).replies] == ["prompt"]


@pytest.mark.parametrize("mode", ["accept", "changed"])
def test_replies_written_by_hand_stay_in_their_places(path, mode):
    with recording(path, ["one", "two"]) as server:
        say(server, "a")
        say(server, "b")
    first, second = path.read_text().split("\n  - text: two")
    by_hand = "\n  - {when: {user: refund}, text: Refunded, times: forever}\n  - between\n"
    path.write_text(f"{first}{by_hand}  - text: two{second}  - last\n")
    with recording(path, ["new one", "new two"], record=mode) as server:
        server.reply("from code", when={"user": "code"}, times="forever")
        said = [say(server, text, system="changed") for text in ("a", "x", "b", "y")]
    one, two = ("one", "two") if mode == "accept" else ("new one", "new two")
    assert said == [one, "between", two, "last"]
    assert [reply.parts[0].text for reply in load(path).replies] == [one, "Refunded", "between", two, "last"]


def test_a_proxy_copies_the_old_cassette_before_its_first_save(path, capsys):
    path.write_text("- By hand\n")
    with MockServer(["Live"]) as provider, Standalone(path, record="all", upstream=provider.url) as proxy:
        say(proxy, "Hi")
        [copy] = re.findall(r"copy of the file that it replaced is at (.*)", capsys.readouterr().err)
        assert (Path(copy).read_text(), load(path).replies[0].parts[0].text) == ("- By hand\n", "Live")


def test_a_full_disk_is_named_and_the_old_cassette_stays(path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with recording(path, ["old"]) as server:
        say(server, "Hi")
    monkeypatch.setattr("os.fsync", full)
    monkeypatch.setattr("tempfile.mkdtemp", full)
    with pytest.raises(CassetteError, match=r"was not saved: .*No space left.*temporary folder either"):
        with recording(path, ["new"]) as server:
            say(server, "Hi")
    assert (load(path).replies[0].parts[0].text, list(path.parent.iterdir())) == ("old", [path])


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
def test_the_recorded_verdict_outranks_a_rule_that_came_later(path, api):
    rule = {CHAT: "chat-tool-calls-unanswered", RESPONSES: "responses-chained-call-without-output"}[api]

    def leave_a_call_unanswered(server):
        talk = Talk(api, server.url)
        first = talk.send()
        if api == CHAT:
            return talk.send([*talk.history, first.choices[0].message, *talk.history])
        return talk.send(previous_response_id=first.id)

    with MockServer([{"tool_use": {"name": "get_order_status"}}, "ok"], disable=rule) as provider:
        with MockServer(path, record="all", upstream=provider.url, disable=rule) as server:
            leave_a_call_unanswered(server)
    assert "despite" not in path.read_text()
    with MockServer(path) as server:
        leave_a_call_unanswered(server)
    assert rules_of(server) == []


def test_the_recorded_verdict_does_not_cover_what_is_ignored(path):
    with recording(path, ["ok"]) as server:
        say(server, "Hi", temperature=0.5)
    with MockServer(path, ignore=[{"path": "temperature"}]) as server:
        assert say(server, "Hi", temperature=7) == 400
    assert rules_of(server)[0] == "anthropic-sampling-range"


@every_api
@both_forms
def test_a_credential_that_is_seen_late_is_scrubbed_from_all_and_replay_needs_no_header(path, api, stream):
    def talk(server, secret, **options):
        first = Talk(api, server.url, stream, question=f"Is {secret} valid?").loop()
        Raw(server.url, "/v1/embeddings", {"model": "m", "input": f"key {secret}", "dimensions": 2})
        return first, Talk(api, server.url, stream, **options).loop()

    with recording(path, [f"Yes, {SECRET} is.", "Bye"]) as server:
        talk(server, SECRET, key=SECRET)
    assert "0123456789-cred" not in path.read_text()
    for secret in (SECRET, "looptape-placeholder-key"):
        with Tape(path) as tape:
            assert talk(tape, secret) == (f"Yes, {secret} is.", "Bye")
    with MockServer(path) as server:
        assert say(server, "Is nothing valid?") == 400


def test_a_proxy_takes_a_late_credential_out_at_once(path):
    with MockServer(["a", "b"]) as provider, Standalone(path, record="all", upstream=provider.url) as proxy:
        say(proxy, f"Is {SECRET} valid?")
        say(proxy, "Next", headers={"x-api-key": SECRET})
        assert SECRET not in path.read_text()
