"""What the other endpoints refuse, each beside a near miss that they answer."""

import json
from operator import attrgetter

import anthropic
import openai
import pytest

from looptape import MockServer
from tests.support.rules.cases import ASK, assistant, result, use, user
from tests.support.wire import CHAT, MESSAGES, client_for

pytestmark = [pytest.mark.newest_sdks, pytest.mark.filterwarnings("ignore:deprecated")]

REFUSED = (openai.BadRequestError, anthropic.BadRequestError)
IMAGE = {"model": "gpt-image-1", "prompt": "A cat"}
ANY_SIZE = {**IMAGE, "model": "gpt-image-2.6-flare"}
SPEECH = {"model": "tts-1", "voice": "ash", "input": "Hi"}
HEARD = {"model": "gpt-4o-transcribe", "file": ("a.wav", b"a")}
EMBED = {"model": "text-embedding-3-small", "input": "Hi"}
UPLOAD = {"file": ("a.txt", b"a"), "purpose": "vision"}
COUNT = {"model": "claude-sonnet-4-6", "messages": [ASK]}
PNG = ("a.png", b"a")


def lasting(seconds):
    return {"anchor": "created_at", "seconds": seconds}


def batch_of(id):
    return [{"custom_id": id, "params": {**COUNT, "max_tokens": 9}}]


OPENAI = [
    ("images.generate", IMAGE, "response_format", "b64_json", None),
    ("images.generate", IMAGE, "style", "vivid", None),
    ("images.generate", {**IMAGE, "response_format": "b64_json"}, "model", "gpt-image-1.5", "flux"),
    ("images.generate", IMAGE, "quality", "hd", "high"),
    ("images.generate", {**IMAGE, "quality": "max"}, "model", "gpt-image-2", "gpt-image-2.5-flare"),
    ("images.generate", IMAGE, "size", "1792x1024", "1536x1024"),
    ("images.generate", ANY_SIZE, "size", "1920x1080", "1920x1088"),
    ("images.generate", ANY_SIZE, "size", "512x512", "auto"),
    ("images.generate", IMAGE, "prompt", "a" * 32_001, "a" * 32_000),
    ("images.generate", {**IMAGE, "background": "transparent"}, "output_format", "jpeg", "webp"),
    ("images.edit", {**IMAGE, "image": PNG, "output_format": "jpeg"}, "output_compression", 101, 100),
    ("images.edit", IMAGE, "image", [PNG] * 17, [PNG] * 16),
    ("audio.speech.create", SPEECH, "input", "a" * 4097, "a" * 4096),
    ("audio.speech.create", SPEECH, "speed", 4.1, 4),
    ("audio.speech.create", SPEECH, "voice", "bob", {"id": "voice_1"}),
    ("audio.speech.create", {**SPEECH, "stream_format": "sse"}, "model", "tts-1", "gpt-4o-mini-tts"),
    ("audio.transcriptions.create", HEARD, "response_format", "verbose_json", "text"),
    ("audio.transcriptions.create", {**HEARD, "response_format": "srt"}, "model", "gpt-transcribe", "whisper-1"),
    ("audio.transcriptions.create", HEARD, "file", b"a", ("a", b"a", "audio/wav")),
    ("audio.transcriptions.create", {**HEARD, "model": "gpt-4o-transcribe-diarize"}, "prompt", "Hi", ""),
    ("embeddings.create", EMBED, "dimensions", 1537, 1536),
    ("embeddings.create", {**EMBED, "dimensions": 8}, "model", "text-embedding-ada-002", "text-embedding-3-large"),
    ("embeddings.create", EMBED, "input", ["a", ""], ["a", " "]),
    ("embeddings.create", {**EMBED, "dimensions": 1}, "input", [1] * 8193, [1] * 8192),
    ("embeddings.create", {**EMBED, "dimensions": 1}, "input", "word " * 12_000, "word " * 8000),
    ("moderations.create", {}, "input", [{"type": "input_text", "text": "a"}], [{"type": "text", "text": "a"}]),
    ("files.create", UPLOAD, "purpose", "search", "user_data"),
    ("files.create", UPLOAD, "expires_after", lasting(3599), lasting(3600)),
    ("conversations.create", {}, "items", [ASK] * 21, [ASK] * 20),
]
ANTHROPIC = [
    ("messages.count_tokens", COUNT, "extra_body", {"max_tokens": 9}, {"system": "Be brief."}),
    ("messages.count_tokens", COUNT, "messages", [user(result())], [ASK, assistant(use()), user(result())]),
    ("messages.count_tokens", COUNT, "messages", [ASK, assistant(use()), ASK], [ASK]),
    ("messages.batches.create", {}, "requests", batch_of("doc:1"), batch_of("doc-1")),
    ("models.list", {}, "limit", 1001, 1000),
]
CASES = [(CHAT, *case) for case in OPENAI] + [(MESSAGES, *case) for case in ANTHROPIC]


@pytest.fixture(scope="module")
def clients():
    with MockServer([{"text": "ok", "times": "forever"}]) as server:
        yield {api: client_for(api, server.url) for api in (CHAT, MESSAGES)}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[1]} {case[3]}")
def test_a_limit_and_its_near_miss(clients, case):
    api, method, request, key, bad, good = case
    send = attrgetter(method)(clients[api])
    with pytest.raises(REFUSED):
        send(**{**request, key: bad})
    assert send(**{**request, key: good}) is not None


def test_counting_follows_the_rules_that_are_turned_off():
    with MockServer(disable=["anthropic-tool-result-without-use"]) as server:
        counted = client_for(MESSAGES, server.url).messages.count_tokens(**COUNT | {"messages": [user(result())]})
    assert counted.input_tokens > 0


def test_an_upload_for_the_model_cannot_be_downloaded(clients):
    gpt, claude = clients[CHAT], clients[MESSAGES]
    with pytest.raises(openai.BadRequestError, match="purpose: assistants"):
        gpt.files.content(gpt.files.create(**UPLOAD | {"purpose": "assistants"}).id)
    with pytest.raises(anthropic.BadRequestError, match="file_not_downloadable"):
        claude.beta.files.download(claude.beta.files.upload(file=PNG).id)


@pytest.mark.parametrize(
    ("purpose", "more", "param"),
    [
        ("user_data", {}, "input_file_id"),
        ("batch", {"completion_window": "1h"}, "completion_window"),
        ("batch", {"metadata": {"run": 1}}, "metadata.run"),
    ],
)
def test_a_bad_batch(clients, purpose, more, param):
    gpt = clients[CHAT]
    line = json.dumps({"custom_id": "a", "method": "POST", "url": "/v1/embeddings", "body": EMBED})
    file = gpt.files.create(file=("in.jsonl", line.encode()), purpose=purpose)
    with pytest.raises(openai.BadRequestError) as caught:
        gpt.batches.create(
            **{"input_file_id": file.id, "endpoint": "/v1/embeddings", "completion_window": "24h"} | more
        )
    assert caught.value.param == param
