"""A forked child shares its parent's sockets, and has a copy of everything else."""

import pytest

from tests.support.project import run
from tests.support.script import output_of

HEAD = """
    import os, signal, socket, sys, threading, time
    from looptape import MockServer, Tape

    def in_child():
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
            return False
        signal.alarm(20)
        return True
"""


@pytest.mark.parametrize("leave", ["sys.exit()", "raise Left"])
def test_a_child_that_leaves_with_does_not_stop_judge_or_save_the_tape(tmp_path, leave):
    script = f"""
        class Left(Exception): pass
        try:
            with MockServer(["1", "2", "3"]) as up, Tape("a.yaml", record="all", upstream=up.url) as tape:
                print(say(tape, "a"))
                if in_child():
                    print(say(tape, "b"))
                    {leave}
                print(os.listdir(), say(tape, "c"))
        except Left:
            sys.exit()
        with Tape("a.yaml") as tape:
            print(*(say(tape, text) for text in "abc"))
    """
    assert output_of(tmp_path, HEAD, script) == ["1", "2", "[] 3", "1 2 3"]


def test_a_child_is_told_that_the_calls_are_in_the_parent_and_may_open_its_own_tape(tmp_path):
    script = """
        with Tape(["parent"]) as tape:
            if is_child := in_child():
                for use in (lambda: tape.assert_call_count(0), lambda: tape.reply("lost")):
                    try:
                        use()
                    except RuntimeError as error:
                        print("before a fork" in str(error))
                with Tape(["child"]):
                    print(say(os.environ["ANTHROPIC_BASE_URL"]))
            else:
                print(say(tape))
    """
    assert output_of(tmp_path, HEAD, script) == ["True", "True", "child", "parent"]


def test_a_child_does_not_keep_a_closed_port_open(tmp_path):
    script = """
        here, there = socket.socketpair()
        with Tape() as tape:
            if not os.fork():
                there.send(b"started")
                there.recv(1)
                os._exit(0)
            here.recv(1)
        with socket.socket() as client:
            print(client.connect_ex(("127.0.0.1", int(tape.url.rpartition(":")[2]))) != 0)
        here.send(b"x")
    """
    assert output_of(tmp_path, HEAD, script) == ["True"]


def test_a_lock_that_another_thread_holds_at_the_fork_is_free_in_the_child(tmp_path):
    script = """
        from _looptape_server.net.forks import fork_safe_lock
        lock, held = fork_safe_lock(), threading.Event()

        def hold():
            with lock:
                held.set()
                time.sleep(0.1)

        threading.Thread(target=hold).start()
        held.wait()
        if in_child():
            print(lock.acquire(blocking=False))
    """
    assert output_of(tmp_path, HEAD, script) == ["True"]


@pytest.mark.skipif(
    pytest.version_tuple >= (9, 2), reason="pytest-forked 1.7 cannot send back any report of pytest 9.2"
)
def test_offline_leads_a_client_from_import_to_each_forked_tests_tape(pytester, monkeypatch):
    monkeypatch.setattr(pytester, "runpytest", pytester.runpytest_subprocess)
    source = """
        import anthropic, contextlib
        client = anthropic.Anthropic(max_retries=0, timeout=10)

        def early():
            messages = [{"role": "user", "content": "Hi"}]
            return client.messages.create(model="m", max_tokens=9, messages=messages).content[0].text

        @pytest.mark.parametrize("text", [pytest.param("a", marks=pytest.mark.forked), "b", "c"])
        def test_it(tape, text):
            tape.reply(text, times=2)
            assert (early(), ask("Again")) == (text, text)

        @pytest.mark.forked
        def test_stray():
            with contextlib.suppress(Exception):
                early()
    """
    printed = run(pytester, source, "-o", "looptape_offline=true", passed=3, failed=1)
    assert "test_stray" in printed and "outside any tape (no-cassette)" in printed


def test_offline_lets_a_child_reach_a_tape_of_its_own(pytester):
    source = """
        import multiprocessing
        from looptape import Tape

        def own_tape():
            with Tape(["own"]):
                assert ask() == "own"

        def test_it():
            child = multiprocessing.get_context("fork").Process(target=own_tape)
            child.start()
            child.join()
            assert child.exitcode == 0
    """
    run(pytester, source, "-o", "looptape_offline=true", passed=1)
