"""gevent turns the server's thread into a greenlet, or leaves it a thread among patched locks and sockets."""

import pytest

from tests.support.script import output_of

PATCH = "from gevent import monkey; monkey.patch_all(ssl=False)"
IMPORT = "import asyncio; from looptape import Tape"
FIRST_TAPE = "with Tape(['first']) as tape: say(tape)"


@pytest.mark.parametrize(
    "start",
    [[PATCH, IMPORT], [IMPORT, PATCH], [IMPORT, FIRST_TAPE, PATCH]],
    ids=["before the import", "after the import", "after a tape"],
)
def test_tapes_and_asyncio_take_turns(tmp_path, start):
    script = """
        async def inside_a_loop():
            loop = asyncio.get_running_loop()
            with Tape([{"text": "one", "delay": 0.01}]) as tape:
                print(say(tape))
                await asyncio.sleep(0.01)
            print(asyncio.get_running_loop() is loop)

        async def reply(call):
            return await asyncio.sleep(0.01, "three")

        asyncio.run(inside_a_loop())
        with Tape([{"text": "two", "delay": 0.01}]) as tape:
            print(say(tape.reply(reply)), say(tape))
        print(asyncio.run(asyncio.sleep(0, "four")))
    """
    assert output_of(tmp_path, *start, script) == ["one", "True", "two three", "four"]


def test_the_servers_greenlet_does_not_answer_in_a_forked_child(tmp_path):
    script = """
        import os, time
        with Tape([{"text": "ok", "times": 20}]) as tape:
            if not (child := os.fork()):
                print({say(tape, str(number)) for number in range(20)})
                os._exit(0)
            os.waitpid(child, 0)
            print(len(tape.calls))
    """
    assert output_of(tmp_path, PATCH, IMPORT, script) == ["{'ok'}", "20"]
