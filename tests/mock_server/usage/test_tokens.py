"""Token estimates."""

import base64
import random
import struct

import pytest

from _looptape_server.usage import tokens
from looptape import MockServer
from tests.support.wire import CHAT, MESSAGES, RESPONSES, body_for, client_for, every_api, resource_of

SENTENCE = "Check the label before you ship anything at all. "
"""Nine common words and a full stop: ten tokens."""


def count(api, content, **more):
    body = body_for(api, [{"role": "user", "content": content}], **more)
    with MockServer(["ok"]) as server:
        resource_of(api, client_for(api, server.url)).create(**body)
    return server.calls[0].usage.total_input_tokens


def image(api, width, height, **more):
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", width, height)
    data = base64.b64encode(header + bytes(30_000)).decode()
    if api == MESSAGES:
        return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    url = f"data:image/png;base64,{data}"
    if api == CHAT:
        return {"type": "image_url", "image_url": {"url": url, **more}}
    return {"type": "input_image", "image_url": url, **more}


@every_api
def test_prose_takes_about_a_token_a_word(api):
    assert count(api, SENTENCE * 500) - count(api, ".") == pytest.approx(5000, rel=0.15)


@every_api
@pytest.mark.parametrize("text", ["x", "7", "{", "語"])
def test_no_kind_of_text_is_free(api, text):
    assert count(api, text * 20_000) > 2000


def test_tools_bring_anthropics_hidden_prompt():
    model = "claude-sonnet-4-5"
    assert 450 < count(MESSAGES, "Hi", model=model) - count(MESSAGES, "Hi", model=model, tools=[]) < 650


@pytest.mark.parametrize(
    ("api", "model", "block", "expected"),
    [
        (MESSAGES, "claude-sonnet-4-5", image(MESSAGES, 200, 200), 54),
        (MESSAGES, "claude-sonnet-4-5", image(MESSAGES, 1000, 1000), 1334),
        (MESSAGES, "claude-sonnet-4-5", image(MESSAGES, 4000, 4000), 1600),
        (CHAT, "gpt-4o", image(CHAT, 1024, 1024), 765),
        (CHAT, "gpt-4o", image(CHAT, 1024, 1024, detail="low"), 85),
        (RESPONSES, "gpt-4o", image(RESPONSES, 2048, 4096), 1105),
    ],
)
def test_an_image_counts_by_its_pixels(api, model, block, expected):
    assert count(api, [block], model=model) - count(api, ".", model=model) == pytest.approx(expected, abs=2)


def test_a_sample_of_long_text_agrees_with_its_pieces_counted_whole():
    choose = random.Random(0).choices
    pieces = ["".join(choose([SENTENCE, '{"id": 481516}', "naïve ", "\n"], k=100)) for _ in range(200)]
    assert tokens.estimate("".join(pieces)) == pytest.approx(sum(map(tokens.estimate, pieces)), rel=0.03)
