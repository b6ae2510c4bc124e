"""Where a recording goes when no upstream is named. No request is sent to any of these hosts."""

import pytest

from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Unanswerable
from _looptape_server.providers.registry import find_route
from _looptape_server.recording.destination import Destination
from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY

GATEWAY = "https://gateway.example/team"
GEMINI = "/v1beta/models/m:generateContent"
VERTEX = "/v1beta1/projects/p/locations/l/publishers/google/models/m:generateContent"
AZURE = "/openai/deployments/d/chat/completions"


def outgoing(destination, path, **headers):
    return destination.outgoing(find_route(HttpRequest("POST", path, {"host": "127.0.0.1:8123", **headers}, b"{}")))


@pytest.mark.parametrize(
    ("variable", "base", "path", "expected"),
    [
        ("ANTHROPIC_BASE_URL", GATEWAY, "/v1/messages", "/v1/messages"),
        ("ANTHROPIC_BASE_URL", f"{GATEWAY}/v1/", "/messages", "/v1/messages"),
        ("ANTHROPIC_API_URL", GATEWAY, "/v1/messages", "/v1/messages"),
        ("OPENAI_BASE_URL", GATEWAY, "/v1/chat/completions", "/chat/completions"),
        ("OPENAI_API_BASE", f"{GATEWAY}/v1", "/v1/embeddings", "/v1/embeddings"),
        ("AZURE_OPENAI_ENDPOINT", GATEWAY, AZURE, AZURE),
        ("ANTHROPIC_FOUNDRY_BASE_URL", GATEWAY, "/anthropic/v1/messages", "/v1/messages"),
        ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", GATEWAY, "/bedrock-mantle/v1/messages", "/v1/messages"),
        ("GOOGLE_GEMINI_BASE_URL", GATEWAY, GEMINI, GEMINI),
        ("GOOGLE_VERTEX_BASE_URL", GATEWAY, VERTEX, VERTEX),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", GATEWAY, "/model/m/converse", "/model/m/converse"),
    ],
)
def test_it_goes_where_the_environment_pointed_that_client(variable, base, path, expected):
    assert outgoing(Destination(None, {variable: base}), path)[0] == GATEWAY + expected


@pytest.mark.parametrize(
    ("variable", "path"),
    [
        ("OPENAI_BASE_URL", "/v1/messages"),
        ("AZURE_OPENAI_ENDPOINT", "/v1/responses"),
        ("GOOGLE_GEMINI_BASE_URL", VERTEX),
    ],
)
def test_another_clients_variable_does_not_count(variable, path):
    assert not outgoing(Destination(None, {variable: GATEWAY}), path)[0].startswith(GATEWAY)


def test_the_gateway_gets_its_key_and_its_headers():
    environment = {"ANTHROPIC_BASE_URL": GATEWAY, "ANTHROPIC_API_KEY": "key", "ANTHROPIC_CUSTOM_HEADERS": "X-Team: a:b"}
    _, headers = outgoing(Destination(None, environment), "/v1/messages", **{"x-api-key": PLACEHOLDER_KEY})
    assert headers == {"x-api-key": "key", "x-team": "a:b"}


def test_a_named_upstream_comes_first():
    destination = Destination("http://127.0.0.1:1", {"OPENAI_BASE_URL": GATEWAY, "OPENAI_CUSTOM_HEADERS": "X-Key: k"})
    assert outgoing(destination, "/v1/responses") == ("http://127.0.0.1:1/v1/responses", {})


def test_a_proxy_does_not_relay_to_itself():
    destination = Destination(None, {"OPENAI_BASE_URL": "http://localhost:8123/v1"})
    assert outgoing(destination, "/v1/responses")[0] == "https://api.openai.com/v1/responses"


@pytest.mark.parametrize(
    "other", ["https://other.example/v1", "https://user:pretend-secret@gateway.example", "nonsense"]
)
def test_an_environment_that_is_in_doubt_is_refused(other):
    with pytest.raises(Unanswerable, match="OPENAI_API_BASE") as caught:
        outgoing(Destination(None, {"OPENAI_BASE_URL": GATEWAY, "OPENAI_API_BASE": other}), "/v1/responses")
    assert "pretend-secret" not in str(caught.value)


def test_a_placeholder_is_not_filled_in_for_a_host_that_the_key_is_not_for():
    destination = Destination(None, {"OPENAI_API_KEY": "key"})
    placeholder = {"authorization": f"Bearer {PLACEHOLDER_KEY}"}
    own = destination.meant_for("https://eu.api.openai.com/v1/responses")
    assert outgoing(destination, "/v1/responses", **own, **placeholder)[1] == {"authorization": "Bearer key"}
    with pytest.raises(Unanswerable, match="placeholder"):
        outgoing(destination, "/v1/responses", **destination.meant_for(f"{GATEWAY}/responses"), **placeholder)


def test_a_caller_cannot_name_a_destination_itself():
    url, _ = outgoing(Destination(None, {}), "/v1/responses", **{"x-looptape-detour": GATEWAY})
    assert url == "https://api.openai.com/v1/responses"
