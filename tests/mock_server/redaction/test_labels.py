"""A secret is found by its label in any layout, and by its value where the environment holds it."""

import json
import random

import pytest

from _looptape_server.redaction.credentials import credentials_of
from _looptape_server.redaction.patterns import FIRST_PASS, SECOND_PASS, search
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.redaction.spans import blanked, merged, redacted
from looptape import Tape
from tests.mock_server.redaction.samples import (
    HASH,
    ORDINARY,
    ORDINARY_STRUCTURES,
    PASSWORD,
    SECRETS,
    STRUCTURES,
    TOKEN,
)
from tests.support.upstream import recording, upstream
from tests.support.wire import CHAT, Raw, body_for


def is_clean(text):
    return not any(piece in text for piece in ("FAKE", "abcdef", "Fa4e", "k9Qz", "vLm"))


@pytest.mark.parametrize("text", SECRETS)
def test_a_labelled_secret_is_scrubbed_also_from_json_inside_json(text):
    assert is_clean(Scrubber().text(text))
    assert is_clean(json.loads(Scrubber().text(json.dumps(text))))
    assert is_clean(json.loads(json.loads(Scrubber().text(json.dumps(json.dumps(text))))))


@pytest.mark.parametrize("text", ORDINARY)
def test_what_only_resembles_one_stays(text):
    assert Scrubber().find(text) == Scrubber().find(json.dumps(text)) == []


@pytest.mark.parametrize("value", STRUCTURES + ORDINARY_STRUCTURES, ids=str)
def test_a_structure_is_scrubbed_as_its_json_text_is(value):
    assert Scrubber().value(value) == json.loads(Scrubber().text(json.dumps(value)))


def test_a_recording_that_only_the_patterns_scrubbed_equals_todays_request():
    chance = random.Random(2)
    for _ in range(400):
        text = chance.choice([" ", "\n", ", "]).join(chance.choices(SECRETS + ORDINARY, k=3))
        first = merged(search(FIRST_PASS, text))
        both = merged([*first, *search(SECOND_PASS, blanked(text, first))])
        scrubbed = Scrubber().text(text)
        for stored in (redacted(text, first), redacted(text, both), scrubbed):
            assert Scrubber().text(stored) == scrubbed


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        *((name, TOKEN, [TOKEN]) for name in ("TENANT_KEY", "GH_PAT", "AWS_BEARER_TOKEN_BEDROCK", "api_key_2")),
        ("PGPASSWORD", PASSWORD, [PASSWORD]),
        ("DATABASE_URL", f"postgres://app:{TOKEN}@db/orders", [TOKEN]),
        ("TOKEN_URL", f"https://x.example/{HASH}", []),
        ("GOOGLE_APPLICATION_CREDENTIALS", f"/etc/keys/{HASH}", []),
        ("API_KEY", "not-a-real-key-at-all", []),
        ("USE_AUTH", "true", []),
        *((name, HASH, []) for name in ("GITHUB_SHA", "CACHE_KEY", "GPG_KEY", "SECRET_ID", "PWD")),
    ],
)
def test_which_variables_hold_a_credential(name, value, expected):
    assert list(credentials_of({name: value})) == expected


def say(server, text):
    return Raw(server.url, CHAT, body_for(CHAT, [{"role": "user", "content": text}]))


@pytest.mark.parametrize("today", [TOKEN, "FAKEother9876543210fedcba"])
@pytest.mark.parametrize("is_set", [False, True])
def test_a_variable_set_while_recording_is_not_stored_and_any_machine_replays(path, monkeypatch, today, is_set):
    with recording(path, ["ok"]) as recorder, monkeypatch.context() as patch:
        patch.setenv("TENANT_KEY", TOKEN)
        say(recorder, f"It printed {TOKEN} twice")
    assert is_clean(path.read_text())
    if is_set:
        monkeypatch.setenv("TENANT_KEY", today)
    with Tape(path) as tape:
        assert say(tape, f"It printed {today} twice").status == 200


def test_a_variable_that_the_tape_replaces_is_not_stored(path, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", TOKEN)
    with upstream(lambda to: to.answer({"note": TOKEN})) as provider:
        with Tape(path, record="all", upstream=provider.url) as tape:
            say(tape, f"It printed {TOKEN}")
    assert is_clean(path.read_text())


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("\x1b[36mapi_key\x1b[0m=\x1b[35m{}", "FAKE3Er5Ty7Ui9Op1As2Df4Gh"),
        ("DATABASE_URL=postgres://app:{}@db:5432/shop", "fak3/r3t+Xy9Qa"),
        ("SENTRY_DSN=https://{}@errors.example/1", "fa4e0123456789abcdef0123456789ab"),
        ("password: '{}'", "f@ke w0rd#9x"),
        ("proxy_set_header X-Api-Key {};", "FAKE3Er5Ty7Ui9Op1As2Df4Gh"),
    ],
)
def test_secrets_in_logs_and_server_files(text, secret):
    assert Scrubber().text(text.format(secret)) == text.format("[redacted]")
    assert secret not in Scrubber().text(json.dumps(text.format(secret)))
