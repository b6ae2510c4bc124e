"""A replay gives the SDK the bytes and the headers that it got live, without the waits."""

import anthropic
import openai
import pytest

from looptape import MockServer
from tests.support.upstream import upstream
from tests.support.wire import CHAT, MESSAGES, RESPONSES, Raw, Talk, body_for, client_for

SECRET = "sk-ant-api03-" + "Zq7" * 20
LIMIT = {"error": {"message": "daily limit"}}


def record(path, act, use):
    with upstream(act) as live, MockServer(path, record="all", upstream=live.url) as server:
        use(server)
    return live


def download(server):
    return Raw(server.url, "/v1/files/file-1/content", method="GET").body


@pytest.mark.parametrize("content_type", ["application/octet-stream", "application/json"])
@pytest.mark.parametrize(
    "content",
    [
        b'{"a": 1.50, "a": 1e2, "b": "\\u00e9"}\n',
        b' {\r\n\t"results_url": "x" \r\n}',
        b"1.0\n\n",
        b'{"a": 1}\n{"a": 2}\n',
        "\ufeffa\x85b\u2028\x1b".encode(),
        b"\xff\x00",
        b"",
        b"[" + b"1.50, " * 9000 + b"1]",
    ],
    ids=lambda content: str(len(content)),
)
def test_a_file_replays_byte_for_byte(path, content, content_type):
    record(path, lambda it: it.answer(content, content_type=content_type), download)
    with MockServer(path) as server:
        assert download(server) == content


@pytest.mark.parametrize(
    ("content", "replayed"),
    [
        ('{"a": 1.50,  "b": "%s"}\n' % SECRET, '{"a": 1.50,  "b": "[redacted]"}\n'),  # noqa: UP031
        ('{"b": "%s", "b": 1}' % SECRET, '{"b": "[redacted]", "b": 1}'),  # noqa: UP031
        ('{"b": "\\u0073%s"}' % SECRET[1:], '{"b":"[redacted]"}'),  # noqa: UP031
    ],
    ids=["plain", "shadowed", "escaped"],
)
def test_a_file_loses_its_secrets(path, content, replayed):
    record(path, lambda it: it.answer(content.encode()), download)
    assert "Zq7Zq7" not in path.read_text()
    with MockServer(path) as server:
        assert download(server).decode() == replayed


@pytest.mark.newest_sdks
@pytest.mark.parametrize(
    "wait",
    [{"retry_after": "3600"}, {"retry_after_ms": "3600000"}, {"retry_after": "Fri, 01 Jan 2100 00:00:00 GMT"}],
    ids=["seconds", "milliseconds", "date"],
)
@pytest.mark.parametrize("is_call", [True, False])
def test_openai_gives_up_on_a_long_wait(path, is_call, wait):
    def ask(server):
        gpt = client_for(RESPONSES, server.url)
        with pytest.raises(openai.RateLimitError, match="daily limit"):
            gpt.responses.create(**body_for(RESPONSES)) if is_call else gpt.files.retrieve("file-1")

    assert len(record(path, lambda it: it.answer(LIMIT, 429, **wait), ask).seen) == 1
    with MockServer(path) as server:
        ask(server)
    assert (len(server.requests), server.problems) == (1, [])


@pytest.mark.newest_sdks
def test_the_retries_before_a_long_wait_replay(path):
    def ask(server):
        with pytest.raises(openai.RateLimitError):
            Talk(CHAT, server.url).send()

    waits = iter(["0.001", "3600"])
    record(path, lambda it: it.answer(LIMIT, 429, retry_after=next(waits)), ask)
    with MockServer(path) as server:
        ask(server)
    assert (len(server.calls), server.problems) == (2, [])


@pytest.mark.parametrize(("api", "wait", "attempts"), [(CHAT, 120, 3), (CHAT, 121, 1), (MESSAGES, 3600, 3)])
def test_a_scripted_wait(api, wait, attempts):
    with MockServer([{"error": {"status": 429, "retry_after": wait}, "times": attempts}]) as server:
        with pytest.raises((openai.RateLimitError, anthropic.RateLimitError)):
            Talk(api, server.url).send()
    assert (len(server.calls), server.problems) == (attempts, [])


@pytest.mark.parametrize(
    ("api", "limit"), [(CHAT, "x-ratelimit-remaining-tokens"), (MESSAGES, "anthropic-ratelimit-tokens-remaining")]
)
@pytest.mark.parametrize("is_call", [True, False])
def test_rate_limit_headers_replay(path, api, limit, is_call):
    def ask(server):
        client = {} if api == MESSAGES else {"anthropic-version": None}
        headers = Raw(server.url, api if is_call else "/v1/files", body_for(api), headers=client).headers
        assert headers[limit] == "7"
        return headers["retry-after-ms"]

    record(path, lambda it: it.answer(LIMIT, 429, retry_after_ms="9000", **{limit: "7"}), ask)
    with MockServer(path) as server:
        assert ask(server) == "1"


def test_polling_does_not_wait_on_replay(path):
    def pause(server):
        answer = client_for(CHAT, server.url).vector_stores.with_raw_response.retrieve("vs_1")
        return answer.headers["openai-poll-after-ms"]

    pauses = []
    record(path, lambda it: it.answer({}, openai_poll_after_ms="5000"), lambda server: pauses.append(pause(server)))
    with MockServer(path) as server:
        assert (pauses, pause(server)) == (["5000"], "1")
