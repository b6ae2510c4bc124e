"""Cloud clients, with static dummy credentials so that no credential chain runs."""

import os

import anthropic
import openai
import pytest

from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Unanswerable
from _looptape_server.providers.registry import find_route
from _looptape_server.recording.destination import Destination
from looptape import MockServer, Tape
from tests.support.upstream import recording
from tests.support.wire import (
    CHAT,
    LOOP,
    MESSAGES,
    PATHS,
    QUESTION,
    RESPONSES,
    Talk,
    body_for,
    both_forms,
    results_for,
    sdk_of,
)

pytestmark = pytest.mark.newest_sdks

CLIENTS = {
    "azure": lambda url, **more: openai.AzureOpenAI(azure_endpoint=url, api_key="k", api_version="v", **more),
    "foundry": lambda url, **more: anthropic.AnthropicFoundry(base_url=f"{url}/anthropic", api_key="k", **more),
    "vertex": lambda url, **more: anthropic.AnthropicVertex(
        base_url=f"{url}/v1", access_token="t", project_id="p", region="r", **more
    ),
    "bedrock": lambda url, **more: anthropic.AnthropicBedrock(
        base_url=url, aws_access_key="a", aws_secret_key="s", aws_region="r", **more
    ),
}
CASES = [("azure", CHAT), ("azure", RESPONSES), ("foundry", MESSAGES), ("vertex", MESSAGES), ("bedrock", MESSAGES)]


def talk_to(cloud, api, url, stream=False):
    talk = Talk(api, url, stream)
    talk.client = CLIENTS[cloud](url, http_client=sdk_of(api).DefaultHttpxClient(trust_env=False))
    return talk


@both_forms
@pytest.mark.parametrize(("cloud", "api"), CASES)
def test_the_same_cassette_and_rules(cloud, api, stream):
    with MockServer([{**LOOP[0], "expect": {"model": "-test"}}, LOOP[1]]) as server:
        talk = talk_to(cloud, api, server.url, stream)
        assert talk.loop() == LOOP[1]
        assert server.problems == []
        with pytest.raises(sdk_of(api).BadRequestError, match="tool"):
            talk.send([QUESTION, *results_for(api, ["stray"])])
    assert (server.calls[1].api, server.calls[1].stream, server.calls[1].tool_results[0].content) == (
        api,
        stream,
        "shipped",
    )
    assert "without" in server.problems[0].rule


def test_an_azure_deployment_stands_for_a_null_model():
    with MockServer(["Hi"]) as server, CLIENTS["azure"](server.url, azure_deployment="mine") as client:
        assert client.chat.completions.create(model=None, messages=[QUESTION]).model == "mine"


def test_an_azure_application_keeps_its_module_level_client(monkeypatch):
    for name in ("api_type", "api_version"):  # The SDK keeps what it finds in the environment.
        monkeypatch.setattr(openai, name, None)
    for name, value in {"AZURE_OPENAI_ENDPOINT": "http://127.0.0.1:1", "AZURE_OPENAI_API_KEY": "k"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENAI_API_VERSION", "v")
    for text in ("one", "two"):
        with Tape([text]) as tape:
            assert openai.chat.completions.create(model="m", messages=[QUESTION]).choices[0].message.content == text
            assert tape.calls[0].path.startswith("/openai/") and "OPENAI_API_BASE" not in os.environ


@pytest.mark.parametrize("cloud", ["foundry", "vertex", "bedrock"])
def test_counting_tokens(cloud):
    with MockServer(["Hi"]) as server:
        talk, body = talk_to(cloud, MESSAGES, server.url), body_for(MESSAGES)
        counted = talk.client.messages.count_tokens(model="m", messages=body["messages"], tools=body["tools"])
        assert counted.input_tokens == talk.send().usage.input_tokens


@both_forms
@pytest.mark.parametrize(("cloud", "api"), CASES)
def test_a_recording_answers_a_cloud_client(tmp_path, cloud, api, stream):
    with recording(tmp_path / "c.yaml", LOOP) as recorder:
        talk_to(cloud, api, recorder.url, stream).loop()
    assert "text: Your order has shipped." in (tmp_path / "c.yaml").read_text()
    with MockServer(tmp_path / "c.yaml") as server:
        assert talk_to(cloud, api, server.url, stream=True).loop() == LOOP[1]
    assert server.problems == []


def test_a_clouds_credentials_never_go_to_the_provider():
    with pytest.raises(Unanswerable, match="no default upstream"):
        Destination(None, {}).outgoing(find_route(HttpRequest("POST", "/openai/responses", {})))
    bedrock = find_route(HttpRequest("POST", "/model/m/invoke", {}))
    assert ".amazonaws.com/" in Destination({"anthropic": "http://127.0.0.1:1"}, {}).outgoing(bedrock)[0]


REDIRECTED = {
    "aws": (MESSAGES, lambda: anthropic.AnthropicAWS(api_key="k", workspace_id="w", aws_region="us-east-1")),
    "mantle": (MESSAGES, lambda: anthropic.AnthropicBedrockMantle(api_key="k", aws_region="us-east-1")),
    "google": (
        MESSAGES,
        lambda: anthropic.AnthropicGoogleCloud(token_provider=lambda: "t", project="p", workspace_id="w"),
    ),
    "bedrock": (RESPONSES, lambda: openai.BedrockOpenAI(api_key="k", aws_region="us-east-1")),
}


@pytest.mark.parametrize("cloud", REDIRECTED)
def test_a_redirected_client_is_recorded_from_a_named_upstream(cloud, tmp_path):
    api, make_client = REDIRECTED[cloud]
    with MockServer(LOOP) as provider:
        for options in ({"record": "all", "upstream": provider.url}, {}):
            with Tape(tmp_path / "c.yaml", **options) as tape:
                talk = Talk(api, tape.url)
                talk.client = make_client()
                assert talk.loop() == LOOP[1]
    assert [call.path for call in provider.calls] == [PATHS[api]] * 2


@both_forms
@pytest.mark.parametrize("cloud", REDIRECTED)
def test_a_tape_redirects_a_cloud_client(cloud, stream):
    api, make_client = REDIRECTED[cloud]
    with Tape(LOOP) as tape:
        talk = Talk(api, tape.url, stream)
        talk.client = make_client()
        assert str(talk.client.base_url).startswith(tape.url)
        assert talk.loop() == LOOP[1]
    with pytest.raises(Unanswerable, match="its own host is not known"):
        Destination(None, {}).outgoing(find_route(HttpRequest("POST", tape.calls[0].path, {})))
