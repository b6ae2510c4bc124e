"""No secret reaches a cassette, and a scrubbed request still matches."""

import pytest

from _looptape_server.providers.registry import secret_fields
from _looptape_server.redaction.scrubber import Scrubber
from looptape import MockServer
from tests.support.upstream import recording, upstream
from tests.support.wire import CALL, CHAT, Raw, Talk, body_for, both_forms, every_api

FILLER = "Zq7xWv3KmN8pLr2TyB5cHd9FgJ4sAe6Uo1iXn0MbVk"
KEY = f"sk-ant-api03-{FILLER}"


@pytest.mark.parametrize(
    "text",
    [
        *(f"{prefix}{FILLER}" for prefix in ("sk-", "sk-proj-", "org-", "proj_", "ghp_", "xoxb-", "hf_", "sk_live_")),
        f"eyJhbGciOiJI.{FILLER}.c2lnbmF0dXJl",
        f"Authorization: Bearer {FILLER}",
        f"Cookie: theme=dark; session={FILLER}",
        f"postgres://app:{FILLER}@db/orders",
        f"postgres://app:p@{FILLER}@db/orders",
        f"redis://:{FILLER}@db:6379/0",
        *(f"{before}{KEY}" for before in ("\x1b[32m", "\\u201c", "key%3D", "MY_")),
        f"https://example.com/map?q=1&api_key={FILLER}",
        f'{{"note": "line\\n{KEY}"}}',
        f"-----BEGIN RSA PRIVATE KEY-----\n{FILLER}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_what_is_a_secret(text):
    scrubbed = Scrubber().text(f"See {text} now")
    assert FILLER[:12] not in scrubbed and scrubbed.startswith("See ") and scrubbed.endswith(" now")
    assert Scrubber().find(scrubbed) == []


@pytest.mark.parametrize(
    "text",
    ["a task-oriented-approach-to-everything", "sk-learn", "the bearer of extraordinarily bad news", "Cookie: tasty"],
)
def test_what_is_none(text):
    assert Scrubber().find(text) == []


@every_api
@both_forms
def test_secrets_are_scrubbed_everywhere_and_the_recording_still_matches(path, api, stream):
    own_key = "a-key-of-no-known-shape"
    script = [{"thinking": f"It is {KEY}", "tool_use": {**CALL, "input": {"order_id": KEY}}}, f"Use {KEY} or ACME-123."]

    def run(url):
        return Talk(api, url, stream, question=f"Mine is {own_key}", key=own_key).loop(f"token {KEY} for ACME-123")

    with recording(path, script, redact=[r"ACME-\d+"]) as recorder:
        assert KEY in run(recorder.url)
    stored = path.read_text()
    assert not any(piece in stored for piece in (own_key, "ACME", *(KEY[n : n + 6] for n in range(len(KEY) - 5))))
    with MockServer(path, redact=[r"ACME-\d+"]) as server:
        assert run(server.url) == f"Use {KEY} or ACME-123."
    assert server.problems == []


def test_a_secret_split_over_the_deltas_of_an_unfinished_stream():
    events = [
        {"type": "delta", "index": n % 2, "text": text} for n, text in enumerate([f"a {KEY[:9]}", "x", KEY[9:], "y"])
    ]
    assert [event["text"] for event in Scrubber().events(events)] == ["a [redacted]", "x", "", "y"]


def test_a_message_never_shows_a_secret():
    with MockServer([{"text": "Hi", "expect": {"user": "other"}}]) as server:
        Raw(server.url, CHAT, body_for(CHAT, [{"role": "user", "content": f"Mine is {KEY}"}]))
    assert "'Mine is [redacted]'" in server.problems[0].message


def test_signatures_and_encrypted_content_stay_whole():
    sealed = [{"signature": KEY}, {"encrypted_content": f"gAAA-{KEY}"}, {"type": "redacted_thinking", "data": KEY}]
    assert Scrubber(fields=secret_fields()).value(sealed) == sealed


def test_headers_are_kept_by_allowlist(path):
    private = {"set_cookie": "visit=5f2c9a0011223344", "openai_organization": "acme-corporation", "x_other": "private"}
    with upstream(lambda to: to.answer({"note": "5f2c9a0011223344"}, x_request_id="req_1", **private)) as provider:
        with MockServer(path, record="all", upstream=provider.url) as server:
            answer = Raw(server.url, CHAT, body_for(CHAT), headers={"x-mine": "private"})
            Raw(server.url, f"/v1/files?key={FILLER}", method="GET")
    assert (answer.headers["x-request-id"], answer.headers["set-cookie"]) == ("req_1", None)
    assert "req_1" in path.read_text()
    assert not any(word in path.read_text() for word in ("private", "acme", "visit", "5f2c9a", FILLER))
    with MockServer(path) as server:
        assert Raw(server.url, f"/v1/files?key={FILLER}", method="GET").status == 200
