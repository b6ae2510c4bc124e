"""A reply function runs beside the server, and holds up nothing."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from looptape import MockServer, Tape
from tests.support.wire import CHAT, MESSAGES, Raw, Talk, body_for, every_api


def ask(server, api=MESSAGES):
    return Talk(api, server.url, max_retries=0).loop()


@every_api
def test_it_may_be_async(api):
    async def reply(call):
        await asyncio.sleep(0)
        return {"text": f"call {call.number}"}

    with MockServer([reply]) as server:
        assert ask(server, api) == "call 1"


def test_many_may_wait_for_one_another():
    together = threading.Barrier(40, timeout=30)
    with MockServer([{"content": lambda call: str(together.wait()), "times": 40}]) as server:
        with ThreadPoolExecutor(40) as pool:
            answers = list(pool.map(lambda _: Raw(server.url, CHAT, body_for(CHAT)).json, range(40)))
    assert {answer["choices"][0]["message"]["content"] for answer in answers} == set(map(str, range(40)))


def test_it_may_call_another_server_or_its_own():
    with MockServer(["from afar"]) as other, MockServer() as server:
        server.reply(lambda call: f"{ask(other)}, {ask(server)}").reply("from here")
        assert ask(server) == "from afar, from here"


def test_it_may_call_another_server_from_a_batch():
    with MockServer(["from afar"]) as other, MockServer([lambda call: ask(other)]) as server:
        Raw(server.url, "/v1/messages/batches", {"requests": [{"custom_id": "a", "params": body_for(MESSAGES)}]})
    assert server.calls[0].response["content"][0]["text"] == "from afar"


def test_it_is_under_the_guard(monkeypatch):
    with MockServer(["live"]) as gateway:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", gateway.url)
        with pytest.raises(AssertionError, match="live-call"), Tape([lambda call: ask(gateway)]) as tape:
            Raw(tape.url, CHAT, body_for(CHAT))
    assert gateway.calls == []
