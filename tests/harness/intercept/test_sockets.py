"""A WebSocket reaches the tape, and cannot go live. The decoy stands for the provider."""

import asyncio
import os
import subprocess
import sys

import openai
import pytest

from looptape import MockServer, Tape
from tests.support.sockets import chained_loop, sdk

TESTS = """
import asyncio, json, os
import openai, pytest, websocket
from websockets.sync.client import connect

client, async_client = openai.OpenAI(), openai.AsyncOpenAI()
URL = os.environ["OPENAI_BASE_URL"].replace("http", "ws") + "/responses"
ASK = {"type": "response.create", "model": "gpt-5.5", "input": "Hi"}

def ask():
    with client.responses.connect() as connection:
        connection.send(ASK)
        return next(event.text for event in connection if event.type == "response.output_text.done")

async def ask_async():
    async with async_client.responses.connect() as connection:
        await connection.send(ASK)
        async for event in connection:
            if event.type == "response.output_text.done":
                return event.text

def ask_bare(url):
    socket = websocket.create_connection(url, header=["Authorization: Bearer any"])
    socket.send(json.dumps(ASK))
    text = next(event["text"] for event in map(json.loads, socket) if "text" in event)
    socket.close()
    return text

@pytest.mark.cassette(["1", "2", "3", "4"])
def test_taped():
    assert [ask(), asyncio.run(ask_async()), ask_bare(URL), ask_bare(os.environ["GATEWAY"])] == ["1", "2", "3", "4"]

@pytest.mark.cassette("recorded.yaml", record="all")
def test_recorded():
    assert ask() == "Paid"

@pytest.mark.parametrize("call", [ask, lambda: connect(URL).__enter__().close()])
def test_forgotten(call):
    call()

@pytest.mark.live
def test_live():
    assert ask() == "Paid"
"""


@pytest.fixture
def decoy(monkeypatch):
    with MockServer([{"text": "Paid", "times": "forever"}]) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        yield server


@pytest.mark.parametrize("offline", ["auto", "true"])
def test_a_client_that_was_built_at_import(decoy, tmp_path, offline):
    pytest.importorskip("websocket")
    (tmp_path / "test_it.py").write_text(TESTS)
    environment = {name: os.environ[name] for name in ("PATH", "OPENAI_BASE_URL")}
    environment |= {"OPENAI_API_KEY": "pretend-secret", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    environment["GATEWAY"] = decoy.url.replace("http", "ws") + "/gateway/v1/responses"
    command = [sys.executable, "-m", "pytest", "-p", "looptape", "-o", f"looptape_offline={offline}"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "2 failed, 3 passed" in done.stdout and done.stdout.count("FAILED test_it.py::test_forgotten") == 2, (
        done.stdout
    )
    assert [call._headers["authorization"] for call in decoy.calls] == ["Bearer pretend-secret"] * 2


async def connect_async(client):
    async with client.responses.connect():
        pass


@pytest.mark.parametrize("is_async", [False, True])
def test_a_plain_tape_stops_a_socket_to_the_former_url(decoy, monkeypatch, is_async):
    url = decoy.url.replace("http", "ws") + "/v1"
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_WEBSOCKET_BASE_URL", url)
    with pytest.raises(AssertionError, match="live-call"), Tape(), pytest.raises(RuntimeError, match="live-call"):
        if is_async:
            asyncio.run(connect_async(openai.AsyncOpenAI(websocket_base_url=url)))
        else:
            chained_loop(openai.OpenAI(websocket_base_url=url))
    assert decoy.requests == []


def test_a_socket_to_a_tape_that_has_closed_is_explained():
    with Tape() as earlier:
        client = sdk(earlier.url)
    with pytest.raises(AssertionError, match="live-call"), Tape(), pytest.raises(RuntimeError, match="earlier tape"):
        chained_loop(client)


def test_a_socket_to_the_tests_own_server_is_left_alone():
    with MockServer(["Own"]) as own, Tape():
        assert chained_loop(sdk(own.url)) == "Own"
