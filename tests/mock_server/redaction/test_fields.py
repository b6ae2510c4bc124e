"""The APIs' own credential fields. The token has no shape that a pattern knows."""

import anthropic
import openai
import pytest

from _looptape_server.cassette.leaks import lint_cassette
from _looptape_server.inspector.sessions import server_session
from _looptape_server.providers.registry import secret_fields
from _looptape_server.redaction.scrubber import Scrubber
from looptape import MockServer
from tests.support.upstream import recording

TOKEN = "open-sesame-please"


def ask_anthropic(url, token, stream):
    server = {"type": "url", "url": "https://mcp.example", "name": "m", "authorization_token": token}
    with anthropic.Anthropic(base_url=url, api_key="key") as client:
        messages = [{"role": "user", "content": f"Use {token}"}]
        list(
            client.beta.messages.create(model="m", max_tokens=9, messages=messages, mcp_servers=[server], stream=stream)
        )


def ask_openai(url, token, stream):
    tool = {"type": "mcp", "server_label": "m", "server_url": "https://mcp.example"}
    tool |= {"authorization": token, "headers": {"x-mine": token}}
    with openai.OpenAI(base_url=f"{url}/v1", api_key="key") as client:
        list(client.responses.create(model="m", input=f"Use {token}", tools=[tool], stream=stream))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", [ask_anthropic, ask_openai])
def test_a_credential_field_is_not_stored_and_any_token_matches(path, ask, stream):
    with recording(path, ["ok"]) as recorder:
        ask(recorder.url, TOKEN, stream)
    assert TOKEN not in path.read_text() + str(server_session(recorder.core.state))
    assert lint_cassette(path) == []
    with MockServer(path) as server:
        ask(server.url, "another-token-of-mine", stream)
    assert server.problems == []


@pytest.mark.parametrize("token", [TOKEN, "another-token-of-mine"])
def test_a_cassette_that_holds_one_in_clear_matches_and_lint_finds_it(path, token):
    with recording(path, ["ok"]) as recorder:
        ask_anthropic(recorder.url, TOKEN, False)
    path.write_text(path.read_text().replace("[redacted]", TOKEN))
    lines = [number for number, line in enumerate(path.read_text().splitlines(), 1) if TOKEN in line]
    assert lint_cassette(path) == [(line, "a credential") for line in lines] != []
    with MockServer(path) as server:
        ask_anthropic(server.url, token, False)
    assert server.problems == []


@pytest.mark.parametrize(
    "body",
    [
        {"auth": {"type": "static_bearer", "token": TOKEN}},
        {"auth": {"type": "mcp_oauth", "access_token": TOKEN, "refresh": {"refresh_token": TOKEN}}},
        {"auth": {"type": "bearer", "headers": [{"name": "x-mine", "value": TOKEN}]}},
        {"network_policy": {"domain_secrets": [{"domain": "x.example", "name": "KEY", "value": TOKEN}]}},
        *(
            {"data_sources": [{"parameters": {"embedding_dependency": {"authentication": {key: TOKEN}}}}]}
            for key in ("key", "connection_string", "encoded_api_key", "access_token", "password")
        ),
        {"dataSources": [{"parameters": {"indexName": "docs", "key": TOKEN, "embeddingKey": TOKEN}}]},
        {"tools": [{"type": "mcp_server", "headers": {"authorization": TOKEN}}]},
        {"type": "oauth2", "client_secret": TOKEN, "refresh_token": TOKEN},
        {"id": "hook", "signing_secret": TOKEN},
    ],
)
def test_the_fields_of_other_endpoints_are_scrubbed_and_learned(body):
    scrubber = Scrubber(fields=secret_fields())
    assert str(scrubber.value(body)) == str(body).replace(TOKEN, "[redacted]")
    scrubber.learn_fields(body)
    assert scrubber.text(f"Use {TOKEN}") == "Use [redacted]"


@pytest.mark.parametrize(
    "value",
    [
        *({"type": "mcp", "authorization": masked} for masked in ("<redacted>", "********", "sk-...abcd", None)),
        {
            "parameters": {
                "type": "object",
                "examples": [{"type": "mcp", "authorization": TOKEN, "token": "a1b2c3d4" * 3}],
            }
        },
        {"input_schema": {"properties": {"authorization_token": {"type": "string"}, "headers": {"type": "object"}}}},
    ],
)
def test_masked_values_and_schemas_stay(value):
    assert Scrubber(fields=secret_fields()).value(value) == value
