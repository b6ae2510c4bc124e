"""The server keeps the real time, whatever a test does to the clock."""

import asyncio
import time
from unittest import mock

import freezegun
import pytest
import time_machine

from looptape import Tape
from tests.support.script import output_of

SLOW = {"text": "one two three", "delay": 0.02, "pace": 500}
CLOCKS = {
    "frozen": lambda: freezegun.freeze_time("2024-01-01"),
    "ticking": lambda: freezegun.freeze_time("2024-01-01", tick=True),
    "time-machine": lambda: time_machine.travel(0, tick=False),
    "monotonic patched": lambda: mock.patch("time.monotonic", return_value=0),
    "sleep patched": lambda: mock.patch("asyncio.sleep", side_effect=AssertionError),
}


def stream(tape):
    client = tape.openai.with_options(timeout=5, max_retries=0)
    return client.chat.completions.create(model="gpt-4.1", messages=[{"role": "user", "content": "Hi"}], stream=True)


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_pauses_end_whether_the_clock_or_the_tape_came_first(clock):
    with Tape([SLOW]) as tape, clock():
        assert text_of(stream(tape)) == SLOW["text"]
    with clock(), Tape([SLOW]) as tape:
        assert text_of(stream(tape)) == SLOW["text"]


def test_pauses_end_when_the_clock_is_moved_back_meanwhile():
    with freezegun.freeze_time("2024-01-01") as frozen, Tape([SLOW]) as tape:
        chunks = stream(tape)
        frozen.move_to("2000-01-01")
        assert text_of(chunks) == SLOW["text"]


def test_a_frozen_clock_does_not_reach_the_times_of_a_call():
    before = time.time()
    with freezegun.freeze_time("2024-01-01"), Tape([SLOW]) as tape:
        text_of(stream(tape))
    assert before <= tape.calls[0].started < tape.calls[0].ended <= time.time()


def test_the_clock_may_be_frozen_before_the_import(tmp_path):
    script = """
        import freezegun
        with freezegun.freeze_time("2024-01-01"):
            from looptape import MockServer
            server = MockServer([{"text": "ok", "delay": 0.01, "times": 2}]).start()
            print(say(server))
        print(say(server))
    """
    assert output_of(tmp_path, script) == ["ok", "ok"]


def test_an_async_reply_function_may_sleep_with_real_asyncio():
    with freezegun.freeze_time("2024-01-01", real_asyncio=True), Tape([lambda call: asyncio.sleep(0.01, "up")]) as tape:
        assert text_of(stream(tape)) == "up"
