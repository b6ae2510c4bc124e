"""Which server a request is for, where a recording of it goes, and with whose key. Only loopback is ever called."""

import json
import os

import openai
import pytest
import yaml

from _looptape_server.importing.vcr_import import import_vcr
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Unanswerable
from _looptape_server.providers.compatible import addresses, tables
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.registry import find_route, visitor_for
from _looptape_server.recording.destination import Destination
from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape import CassetteError, MockServer, Tape
from tests.support.cli import ANSWER, vcr_response
from tests.support.rules.compatible_cases import MODELS, USER, request_for

CHAT = "/chat/completions"
KEYS = {f"{name.upper()}_API_KEY": f"made-up-{name}-key-0123456789" for name in (*MODELS, "openai")}
EIGHTH = """
from _looptape_server.checks.rules import THIN, Finding, RuleTable
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import Variables

rules = RuleTable()


@rules.reject("eighth-no-seed", THIN, "Leave it out.", needs=("seed",))
def no_seed(conversation):
    yield Finding(("seed",), "No seeds here.")


TABLE = Table(
    name="eighth",
    title="Eighth",
    variables=Variables(key="EIGHTH_KEY", urls={"EIGHTH_URL": "/eighth/v1"}),
    rules=rules,
    reasoning_key="musing",
)
"""


def route(path, provider=None, key=PLACEHOLDER_KEY, **headers):
    return find_route(HttpRequest("POST", path, {"authorization": f"Bearer {key}", **headers}), provider)


@pytest.mark.parametrize(
    ("path", "provider", "expected"),
    [
        ("/v1", None, "openai"),
        ("/v1", "openai", "openai"),
        ("", "vllm", "vllm"),
        ("/api/v1", None, "openrouter"),
        ("/beta", None, "deepseek"),
        ("/v1beta/openai", None, "gemini"),
        ("/openai/v1", None, "openai"),
        ("/openai/v1", "groq", "groq"),
        ("/openai/deployments/d", "groq", "openai"),
        ("/groq/openai/v1", "deepseek", "groq"),
        ("/mistral/v1/v1", None, "mistral"),
    ],
)
def test_whose_rules_apply(path, provider, expected):
    assert route(path + CHAT, provider).api.provider.name == expected


def test_an_sdk_is_known_by_its_user_agent_and_other_apis_are_left_alone():
    assert route(f"/openai/v1{CHAT}", **{"user-agent": "Groq/Python 1.7.0"}).provider.name == "groq"
    assert route("/v1/messages", "groq").host.name == "anthropic"
    at_deepseek = route("/deepseek/anthropic/v1/messages")
    assert (at_deepseek.api.name, at_deepseek.host.name) == ("anthropic-messages", "deepseek")


@pytest.mark.parametrize(
    ("host", "port", "path", "prefix"),
    [
        ("api.groq.com", 443, "", "/groq"),
        ("openrouter.ai", 443, "/api/v1/models", "/openrouter"),
        ("openrouter.ai", 443, "/docs", None),
        ("127.0.0.1", 11434, "/v1", "/ollama"),
        ("generativelanguage.googleapis.com", 443, "/v1/models", None),
    ],
)
def test_a_host_tells_its_server(host, port, path, prefix):
    visitor = visitor_for(host, port, path)
    assert (visitor and visitor.prefix) == prefix


@pytest.mark.parametrize(
    ("path", "provider", "upstream", "environment", "url", "whose_key"),
    [
        ("/v1", "groq", None, {}, "https://api.groq.com/openai/v1", "groq"),
        ("/groq", None, None, {}, "https://api.groq.com/openai/v1", "groq"),
        ("/deepseek", None, None, {}, "https://api.deepseek.com/v1", "deepseek"),
        ("/mistral/v1", None, None, {}, "https://api.mistral.ai/v1", "mistral"),
        ("/v1", "gemini", None, {}, "https://generativelanguage.googleapis.com/v1beta/openai", "gemini"),
        ("/v1", "openrouter", "https://openrouter.ai/api/v1", {}, "https://openrouter.ai/api/v1", "openrouter"),
        ("/groq/openai/v1", None, "https://api.groq.com/openai/v1", {}, "https://api.groq.com/openai/v1", "groq"),
        ("/v1", "vllm", {"openai": "http://127.0.0.1:1"}, {}, "http://127.0.0.1:1/v1", "vllm"),
        ("/groq", None, {"openai": "http://127.0.0.1:1"}, {}, "https://api.groq.com/openai/v1", "groq"),
        ("/vllm/v1", None, None, {"VLLM_BASE_URL": "http://127.0.0.1:1/v1"}, "http://127.0.0.1:1/v1", "vllm"),
        ("/v1", "groq", None, {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}, "http://127.0.0.1:1/v1", "openai"),
        ("/v1", "groq", "https://api.openai.com", {}, "https://api.openai.com/v1", "openai"),
        (
            *("/v1", "deepseek", None),
            {"OPENAI_BASE_URL": "https://api.deepseek.com", "DEEPSEEK_API_KEY": ""},
            *("https://api.deepseek.com", "openai"),
        ),
    ],
)
def test_where_a_recording_would_go(path, provider, upstream, environment, url, whose_key):
    found, headers = Destination(upstream, KEYS | environment).outgoing(route(path + CHAT, provider))
    assert (found, headers["authorization"]) == (url + CHAT, f"Bearer made-up-{whose_key}-key-0123456789")


@pytest.mark.parametrize(
    ("request_route", "upstream", "environment"),
    [
        (route(f"/v1{CHAT}", "groq"), None, {"GROQ_API_KEY": ""}),
        (route(f"/v1{CHAT}", "groq", KEYS["OPENAI_API_KEY"]), None, {}),
        (route(f"/deepseek{CHAT}"), "https://api.groq.com", {}),
        (route(f"/deepseek{CHAT}"), "https://api.openai.com", {}),
        (route("/v1/messages"), "https://api.deepseek.com/anthropic", {"ANTHROPIC_API_KEY": "made-up-0123456789"}),
        (route(f"/v1{CHAT}", "vllm"), None, {}),
    ],
)
def test_no_key_goes_to_another_providers_host(request_route, upstream, environment):
    with pytest.raises(Unanswerable) as caught:
        Destination(upstream, KEYS | environment).outgoing(request_route)
    assert caught.value.problem.rule == "upstream-failed"


@pytest.mark.parametrize(
    ("upstream", "environment", "expected"),
    [
        ("https://openrouter.ai/api/v1", {}, "openrouter"),
        ("https://generativelanguage.googleapis.com", {}, None),
        (None, {"OPENAI_BASE_URL": "http://localhost:11434/v1"}, "ollama"),
        ("http://127.0.0.1:1", {"OPENAI_BASE_URL": "https://api.deepseek.com"}, None),
    ],
)
def test_an_upstream_tells_its_server(upstream, environment, expected):
    assert Destination(upstream, environment).provider == expected


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("stream", [False, True])
def test_a_recording_remembers_its_provider_and_not_its_key(provider, stream, tmp_path, monkeypatch):
    def ask(tape):
        reply = tape.openai.chat.completions.with_raw_response.create(**request_for(provider), stream=stream)
        return reply.http_response.read()

    key, path = KEYS[f"{provider.upper()}_API_KEY"], tmp_path / "chat.yaml"
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", key)
    with MockServer([{"thinking": "Look it up.", "text": "Shelf 9."}], provider=provider) as upstream:
        with Tape(path, record="all", upstream=upstream.url, provider=provider) as tape:
            live = ask(tape)
    assert upstream.calls[0]._headers["authorization"] == f"Bearer {key}"
    saved = yaml.safe_load(path.read_text())
    assert (saved["looptape"], saved["provider"], key in path.read_text()) == (3, provider, False)
    with Tape(path) as tape:
        assert ask(tape) == live
    assert tape.calls[0].details.api.provider.name == provider


def test_a_recording_with_openai_beside_another_names_neither(tmp_path):
    with MockServer(["One", "Two"]) as upstream, Tape(tmp_path / "a.yaml", record="all", upstream=upstream.url) as tape:
        tape.openai.with_options(base_url=os.environ["DEEPSEEK_API_BASE"]).chat.completions.create(
            model="m", messages=[USER]
        )
        tape.openai.chat.completions.create(model="n", messages=[USER])
    saved = yaml.safe_load((tmp_path / "a.yaml").read_text())
    assert (saved["looptape"], "provider" in saved) == (2, False)


def test_an_unknown_provider_is_refused_and_the_option_outranks_the_cassette():
    with pytest.raises(CassetteError, match="groq"):
        MockServer(provider="grok")
    assert MockServer({"provider": "groq", "replies": []}, provider="vllm").core.cassette.provider == "vllm"


@pytest.mark.parametrize(
    ("provider", "has_variable", "is_led"), [("decoy", True, True), (None, False, True), (None, True, False)]
)
def test_a_client_built_for_a_servers_host_never_gets_there(provider, has_variable, is_led, monkeypatch):
    with MockServer() as decoy:
        table = Table(name="decoy", title="Decoy", hosts=("127.0.0.1",), sdk_has_url_variable=has_variable)
        monkeypatch.setitem(addresses.TABLES, "decoy", table)
        tape = Tape(["Shelf 9."], provider=provider).start()
        with openai.OpenAI(base_url=f"{decoy.url}/v1") as client:
            try:
                client.chat.completions.create(model="m", messages=[USER])
            except openai.BadRequestError:
                assert [problem.rule for problem in tape.problems] == ["live-call"]
            finally:
                tape.stop()
    assert decoy.requests == []
    assert [call.details.api.provider.name for call in tape.calls] == ["decoy"] * is_led


@pytest.mark.cassette(["Shelf 9."], provider="vllm")
def test_a_tape_stands_in_for_a_local_server_that_is_not_running(tape):
    with MockServer() as gone:
        url = gone.url
    with openai.OpenAI(base_url=f"{url}/v1", max_retries=0) as client:
        assert client.chat.completions.create(model="m", messages=[USER]).choices[0].message.content == "Shelf 9."


def test_an_eighth_server_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "eighth.py").write_text(EIGHTH)
    monkeypatch.setattr(tables, "__path__", [*tables.__path__, str(tmp_path)])
    monkeypatch.setitem(addresses.TABLES, "eighth", addresses.find_tables()["eighth"])
    with Tape([{"thinking": "Hm.", "text": "Shelf 9."}], provider="eighth") as tape:
        tape.allow("eighth-no-seed")
        with openai.OpenAI(base_url=os.environ["EIGHTH_URL"], api_key=os.environ["EIGHTH_KEY"]) as client:
            with pytest.raises(openai.BadRequestError, match="No seeds here"):
                client.chat.completions.create(model="m", messages=[USER], seed=1)
            assert client.chat.completions.create(model="m", messages=[USER]).choices[0].message.musing == "Hm."


def test_an_imported_recording_knows_its_provider_by_its_host(tmp_path):
    sent = {"method": "POST", "uri": f"https://api.groq.com/openai/v1{CHAT}", "body": json.dumps(request_for("groq"))}
    (tmp_path / "vcr.yaml").write_text(
        yaml.safe_dump({"interactions": [{"request": sent, "response": vcr_response(ANSWER)}]})
    )
    import_vcr(tmp_path / "vcr.yaml", tmp_path / "new.yaml")
    assert yaml.safe_load((tmp_path / "new.yaml").read_text())["provider"] == "groq"
