"""What is a secret in text, and what is ordinary prose or code. Every secret here is made up."""

import json
import random

import pytest

from _looptape_server.redaction.patterns import FIRST_PASS, search
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.redaction.spans import merged, redacted

SECRET = "Zq7xWv3KmN8pLr2TyB5cHd9FgJ4sAe6Uo1iXn0MbVk"
SECRETS = [
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n{SECRET}\n[output truncated]",
    f"-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n\n{SECRET}\n-----END PGP PRIVATE KEY BLOCK-----",
    f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{SECRET}\nZq7xWv3K...",
    f"1\t-----BEGIN EC PRIVATE KEY-----\n2\t{SECRET}\n3\t{SECRET}",
    f"{SECRET}\n{SECRET}\n-----END PRIVATE KEY-----",
    f"Private-Lines: 2\n{SECRET}\n{SECRET}",
    *(f"Authorization: {scheme}{SECRET}" for scheme in ("", "Token ", "Basic ", "ApiKey ", "BEARER ", "Negotiate ")),
    *(f"https://x.example/?a=1{and_}{name}={SECRET}" for and_ in ("&", "&amp;", "\\u0026") for name in ("key", "sig")),
    *(f"https://x.example/#{name}={SECRET}" for name in ("refresh_token", "id_token", "X-Amz-Signature", "code")),
    *(f"{name}={SECRET}" for name in ("AWS_SECRET_ACCESS_KEY", "DB_PASSWORD", "AccountKey", "_authToken")),
    *(f"{prefix}{SECRET}" for prefix in ("glpat-", "npm_", "pypi-", "whsec_", "gsk_", "hvs.", "ek_")),
    f"Cookie: theme=dark;session={SECRET}",
    f"curl -u admin:{SECRET} https://x.example",
    f"https://hooks.slack.com/services/T01/B01/{SECRET}",
    "password: 'Zq7xWv3K'",
    *(f"<{name}>{SECRET}</{name}>" for name in ("password", "SecretAccessKey", "sts:SessionToken")),
    *(gap.join(["machine x.example", "login me", "password Zq7xWv3K"]) for gap in (" ", "\n  ")),
]
ORDINARY = [
    "token=next_page",
    "password: ${DB_PASSWORD}",
    "Basic understanding of authorization: recommended",
    "token = self.oauth2_token_store.get(name)",
    "secret = computeSha256Digest(body)",
    "password=form.password1",
    "api_key: YOUR_API_KEY_HERE",
    "cookie = request.cookies.get('a')",
    "Look for -----BEGIN PRIVATE KEY----- in the file",
    "<password>${env.DB_PASSWORD}</password>",
    f"<NextContinuationToken>{SECRET}</NextContinuationToken>",
    "login with password authentication",
    "npm_config_registry_fallback_url",
    f"?page_token={SECRET}&nextPageToken={SECRET}",
]


@pytest.mark.parametrize("text", SECRETS)
def test_a_secret_is_scrubbed_from_text_and_from_json_text(text):
    assert "Zq7x" not in Scrubber().text(text)
    assert "Zq7x" not in json.loads(Scrubber().text(json.dumps(text)))


def test_a_user_name_and_password_in_base64():
    assert Scrubber().text("Basic dXNlcjpwYXNz") == "Basic [redacted]"


@pytest.mark.parametrize("text", ORDINARY)
def test_prose_and_code_stay(text):
    assert Scrubber().find(text) == []


@pytest.mark.parametrize("key", ["cookie", "Cookie", "Authorization", "api_key", "password"])
def test_a_key_names_a_secret_in_an_object_as_it_does_in_json_text(key):
    input = {key: f"sid={SECRET}", "note": SECRET}
    expected = {key: "[redacted]", "note": SECRET}
    assert Scrubber().value(input) == expected == json.loads(Scrubber().text(json.dumps(input)))


def test_scrubbing_what_was_scrubbed_in_whole_or_by_the_first_pass_gives_the_same():
    chance = random.Random(1)
    pieces = [*SECRETS, *ORDINARY, f"token=ghp_{SECRET}.x", f"Bearer {SECRET}", f"secret=db://a:{SECRET}@b"]
    for _ in range(500):
        text = chance.choice([" ", "\n", ", ", '"']).join(chance.choices(pieces, k=3))
        scrubbed = Scrubber().text(text)
        assert Scrubber().text(scrubbed) == scrubbed
        assert Scrubber().text(redacted(text, merged(search(FIRST_PASS, text)))) == scrubbed


@pytest.mark.parametrize("number", [3, 1000])
def test_every_learned_value_is_scrubbed(number):
    scrubber = Scrubber()
    values = [f"a-value-of-no-shape-{n}" for n in range(number)]
    for value in values:
        scrubber.learn_value(value)
    assert scrubber.text(" ".join(values)).split() == ["[redacted]"] * number
    assert scrubber.holds_learned(values[0]) and not scrubber.holds_learned("a-value-of-no-shape-")


@pytest.mark.parametrize(
    "name", ["x-goog-user-project", "openai-organization", "idempotency-key", "x-auth-user", "x-api-key-id", "cookie"]
)
def test_a_header_that_is_no_credential_is_neither_learned_nor_shown(name):
    scrubber = Scrubber()
    scrubber.learn([(name, "team=customer-support")])
    assert scrubber.version == 0
    assert scrubber.headers({name: "customer-support"}) == {}
