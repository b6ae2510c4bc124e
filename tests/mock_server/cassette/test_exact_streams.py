"""An unchanged request gets the recorded stream, also where the provider ignored what it asked for."""

import json

import pytest

from looptape import MockServer
from tests.support.upstream import upstream
from tests.support.wire import CHAT, Raw, body_for

ENVELOPE = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "gpt-5"}
TEXT = {**ENVELOPE, "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]}
USAGE = {**ENVELOPE, "choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}}


@pytest.mark.parametrize("asks", [True, False])
@pytest.mark.parametrize("chunks", [[TEXT], [TEXT, USAGE]])
def test_no_usage_is_added_or_taken_away(tmp_path, asks, chunks):
    stream = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]")).encode()
    body = body_for(CHAT, [{"role": "user", "content": "Hi"}], stream=True, stream_options={"include_usage": asks})
    with (
        upstream(lambda handler: handler.answer(stream, content_type="text/event-stream")) as provider,
        MockServer(tmp_path / "c.yaml", record="all", upstream=provider.url) as server,
    ):
        Raw(server.url, CHAT, body)
    with MockServer(tmp_path / "c.yaml") as server:
        *replayed, done = Raw(server.url, CHAT, body).body.decode().replace("data: ", "").strip().split("\n\n")
    assert (list(map(json.loads, replayed)), done) == (chunks, "[DONE]")
