"""The guard. Every request here goes to loopback: a decoy plays the host that must not be reached."""

import asyncio
import http.client
import json
import os
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.util import find_spec

import aiohttp
import anthropic
import openai
import pytest

from looptape import MockServer, Tape
from looptape.intercept import INTERCEPTOR
from looptape.intercept.destinations import Address, Target, is_provider_host, model_route
from looptape.intercept.environment import variables
from looptape.intercept.patches import LiveCallError

ASK = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
HTTPX = [name for name in ("httpx", "httpx2") if find_spec(name)]


@pytest.fixture
def decoy(monkeypatch):
    with MockServer([{"text": "Decoy", "times": "forever"}]) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "pretend-secret")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        yield server


@contextmanager
def stopped(decoy=None):
    with pytest.raises(AssertionError, match=r"(?s)\(live-call\).*looptape_offline") as caught, Tape() as tape:
        yield tape
    assert "secret" not in str(caught.value).partition("The code raised")[0]
    assert decoy is None or not decoy.requests


def by_urllib(url):
    with urllib.request.urlopen(url) as response:
        return response.status


def by_urllib3(url):
    with pytest.importorskip("urllib3").PoolManager() as pool:
        return pool.request("GET", url, retries=False).status


def by_aiohttp(url):
    async def get():
        async with aiohttp.ClientSession() as session, session.get(url) as response:
            return response.status

    return asyncio.run(get())


@pytest.mark.parametrize(
    ("host", "path", "expected"),
    [
        ("api.anthropic.com", "", True),
        ("API.OpenAI.com.", "", True),
        ("eu.api.openai.com", "", True),
        ("mine.openai.azure.com", "", True),
        ("generativelanguage.googleapis.com", "", True),
        ("claude.googleapis.com", "", True),
        ("aws-external-anthropic.us-east-1.api.aws", "", True),
        ("bedrock-mantle.us-east-1.api.aws", "/openai/v1", True),
        ("mine.services.ai.azure.com", "", True),
        ("mine.cognitiveservices.azure.com", "/openai/responses", True),
        ("bedrock-runtime.us-east-1.amazonaws.com", "", True),
        ("bedrock-runtime-fips.us-east-1.amazonaws.com", "", True),
        ("bedrock-mantle.us-east-1.api.aws", "", True),
        ("aiplatform.googleapis.com", "", True),
        ("us-east5-aiplatform.googleapis.com", "", True),
        ("aiplatform.eu.rep.googleapis.com", "", True),
        ("mine.cognitiveservices.azure.com", "/vision/analyze", False),
        ("s3.us-east-1.amazonaws.com", "", False),
        ("storage.googleapis.com", "", False),
        ("docs.anthropic.com", "", False),
        ("api.openai.com.example", "", False),
        ("127.0.0.1", "/v1/messages", False),
    ],
)
def test_provider_hosts(host, path, expected):
    assert is_provider_host(host, path) is expected


def test_an_earlier_client_is_stopped_even_on_a_pooled_connection(decoy):
    with anthropic.Anthropic(default_query={"key": "secret"}) as client:
        client.messages.create(**ASK)
        with stopped() as tape, pytest.raises(anthropic.BadRequestError, match="ANTHROPIC_BASE_URL") as caught:
            client.messages.create(**ASK)
        assert caught.value.body["type"] == "error"
        assert len(tape.problems) == len(decoy.requests) == 1
        assert client.messages.create(**ASK).content[0].text == "Decoy"


def test_an_async_stream_is_stopped(decoy):
    async def ask():
        async with openai.AsyncOpenAI(base_url=f"{decoy.url}/v1", api_key="pretend-secret") as client:
            await client.responses.create(model="m", input="Hi", stream=True)

    with stopped(decoy), pytest.raises(openai.BadRequestError) as caught:
        asyncio.run(ask())
    assert caught.value.type == "invalid_request_error"


@pytest.mark.parametrize("get", [by_urllib, by_urllib3, by_aiohttp])
def test_other_libraries_get_an_exception(decoy, get):
    with stopped(decoy) as tape:
        assert get(f"{tape.url}/v1/models") == 200
        with pytest.raises(LiveCallError, match="looptape_offline"):
            get(f"{decoy.url.replace('127.0.0.1', 'localhost')}/v1/models?key=secret")


def test_a_proxy_does_not_hide_the_target(decoy):
    with MockServer() as proxy, stopped(proxy):
        with closing(http.client.HTTPConnection(proxy.url.removeprefix("http://"))) as connection:
            with pytest.raises(LiveCallError):
                connection.request("GET", f"{decoy.url}/v1/models")
            connection.set_tunnel(decoy.url.removeprefix("http://"))
            with pytest.raises(LiveCallError):
                connection.connect()


def test_only_the_former_path_is_stopped(decoy, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{decoy.url}/v1/mod")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{decoy.url}/secret/")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://[malformed")
    with stopped():
        assert by_urllib(f"{decoy.url}/v1/models") == 200
        with pytest.raises(LiveCallError, match="AZURE_OPENAI_ENDPOINT"):
            by_urllib(f"{decoy.url}/secret/openai/models")
    assert len(decoy.requests) == 1


@pytest.mark.parametrize("name", HTTPX)
def test_a_mock_transport_is_left_alone(decoy, name):
    httpx = import_module(name)
    with Tape(), httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(204))) as client:
        assert client.get(decoy.url).status_code == 204


def test_respx_is_left_alone(decoy):
    respx = import_module("respx")
    with Tape(), respx.mock() as router:
        router.get(decoy.url).respond(204)
        assert import_module("httpx").get(decoy.url).status_code == 204

        async def get():
            async with import_module("httpx").AsyncClient() as client:
                return await client.get(decoy.url)

        assert asyncio.run(get()).status_code == 204


def test_vcrpy_is_left_alone_while_it_replays(decoy, tmp_path):
    vcr, httpx = import_module("vcr"), import_module("httpx")
    url, file = f"{decoy.url}/v1/models", str(tmp_path / "vcr.yaml")
    with vcr.use_cassette(file):
        httpx.get(url)
    with Tape(), vcr.use_cassette(file, allow_playback_repeats=True):
        assert httpx.get(url).status_code == by_urllib3(url) == by_aiohttp(url) == 200
    assert len(decoy.requests) == 1
    with stopped(), vcr.use_cassette(str(tmp_path / "new.yaml")):
        assert httpx.get(url).status_code == 400
    assert len(decoy.requests) == 1


@pytest.mark.parametrize(
    ("path", "body", "route"),
    [
        ("/llm/anthropic/v1/messages", ASK, "/messages"),
        ("/openai/v1/chat/completions", ASK, "/chat/completions"),
        ("/api/responses", {"model": "m", "input": "Hi"}, "/responses"),
        ("/v1/embeddings", {"model": "m", "input": "Hi"}, "/embeddings"),
        ("/g/v1beta/models/m:generateContent", {"contents": []}, "/models/m:generateContent"),
        ("/aws/model/m/converse", {"messages": []}, "/model/m/converse"),
        ("/openai/deployments/d/chat/completions", {"messages": []}, "/openai/deployments/d/chat/completions"),
        ("/v1/messages", {"to": "+15550100", "messages": ["Hi"]}, None),
        ("/surveys/7/responses", {"input": "Yes"}, None),
        ("/cars", {"model": "Beetle", "messages": []}, None),
    ],
)
def test_a_model_call_is_known_by_its_route_and_its_shape(path, body, route):
    assert model_route(Target(Address("gateway", 443), path, lambda: json.dumps(body).encode())) == route


def test_it_can_be_turned_off(decoy):
    with anthropic.Anthropic() as client, Tape(disable=["live-call"]):
        assert client.messages.create(**ASK).content[0].text == "Decoy"


def test_the_recorder_and_outer_tapes_are_exempt(decoy, tmp_path):
    with Tape(tmp_path / "new.yaml", record="all", upstream=decoy.url) as outer, Tape():
        assert outer.anthropic.messages.create(**ASK).content[0].text == "Decoy"


def test_a_client_cached_under_an_earlier_tape_is_explained():
    with Tape(["one"]) as first:
        client = anthropic.Anthropic(max_retries=0)
        client.messages.create(**ASK)
    with client:
        with stopped(), pytest.raises(anthropic.BadRequestError, match="an earlier tape"):
            client.messages.create(**ASK)
        for get in (by_urllib, by_aiohttp):
            with stopped(), pytest.raises(LiveCallError, match="an earlier tape"):
                get(first.url)
        with Tape(), ThreadPoolExecutor(1) as thread, pytest.raises(anthropic.APIConnectionError):
            thread.submit(client.messages.create, **ASK).result()


def test_nothing_stays_patched():
    code = """
import aiohttp, http.client, httpcore, subprocess, sys, urllib3
from looptape import Tape

pool, connection = httpcore.ConnectionPool, urllib3.connection.HTTPConnection
owners = [http.client.HTTPConnection, aiohttp.BaseConnector, subprocess.Popen, pool, connection]

def state():
    return [list(sys.meta_path), *(dict(vars(owner)) for owner in owners)]

before = state()
first, second = Tape().start(), Tape().start()
first.stop()
assert all(now != then for now, then in zip(state(), before, strict=True))
second.stop()
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_patch_that_outlasts_the_tape_is_not_undone(decoy):
    original = http.client.HTTPConnection.putrequest
    with pytest.MonkeyPatch.context() as patch:
        with Tape():
            patch.setattr(http.client.HTTPConnection, "putrequest", print)
        assert http.client.HTTPConnection.putrequest is print
    assert by_urllib(f"{decoy.url}/v1/models") == 200
    with Tape():
        pass
    assert http.client.HTTPConnection.putrequest is original


def test_a_library_imported_during_the_tape_is_guarded(decoy):
    code = f"""
import sys
from looptape import Tape
tape = Tape().start()
assert not {{"anthropic", "openai", "httpx", "httpx2"}} & set(sys.modules)
import {HTTPX[-1]} as httpx
assert httpx.get("{decoy.url}", verify=False).status_code == 400
assert [problem.rule for problem in tape.problems] == ["live-call"]
assert type(httpx.__loader__).__name__ == "SourceFileLoader"
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not decoy.requests


def test_cloud_variables(monkeypatch):
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_BASE_URL", "http://127.0.0.1:1/anthropic")
    with Tape() as tape:
        assert os.environ["ANTHROPIC_BEDROCK_BASE_URL"] == tape.url
        assert os.environ["ANTHROPIC_BEDROCK_MANTLE_BASE_URL"] == f"{tape.url}/bedrock-mantle"
        assert os.environ["ANTHROPIC_VERTEX_BASE_URL"] == f"{tape.url}/v1"
        assert os.environ["ANTHROPIC_FOUNDRY_BASE_URL"] == f"{tape.url}/anthropic"
        assert "AZURE_OPENAI_ENDPOINT" not in os.environ
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "http://127.0.0.1:1")
    assert variables(tape.url)["AZURE_OPENAI_ENDPOINT"] == tape.url
    assert "AZURE_OPENAI_ENDPOINT" not in variables(tape.url, clouds=False)


def test_the_real_keys_are_the_last_that_looptape_did_not_set(decoy):
    with Tape():
        os.environ["OPENAI_API_KEY"] = "set-later"
        with Tape():
            assert INTERCEPTOR.environment.untouched()["ANTHROPIC_API_KEY"] == "pretend-secret"
            assert INTERCEPTOR.environment.untouched()["OPENAI_API_KEY"] == "set-later"
