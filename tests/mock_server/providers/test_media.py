"""Images, speech, transcription and embeddings need no script."""

import base64
import io
import math
import wave
from urllib.parse import urlsplit

import openai
import pytest

from looptape import MockServer
from tests.support.wire import CHAT, Raw, client_for

pytestmark = pytest.mark.newest_sdks

FILE = ("a.bin", b"\xff\x00")
TRANSCRIPT = "This is a test transcript."


@pytest.fixture(scope="module")
def server():
    with MockServer() as server:
        yield server
    assert (server.calls, server.problems) == ([], [])


@pytest.fixture(scope="module")
def gpt(server):
    return client_for(CHAT, server.url, _strict_response_validation=True)


@pytest.mark.parametrize(
    ("form", "start"),
    [("png", b"\x89PNG"), ("jpeg", b"\xff\xd8"), ("webp", b"RIFF"), ("gif", b"GIF"), ("svg", b"<svg")],
)
def test_images(gpt, form, start):
    asked = {"model": "gpt-image-1", "prompt": "A cat", "n": 2, "output_format": form}
    for answer in (gpt.images.generate(**asked), gpt.images.edit(image=[FILE, FILE], **asked)):
        assert [base64.b64decode(image.b64_json)[: len(start)] for image in answer.data] == [start, start]


@pytest.mark.filterwarnings("ignore:deprecated")
def test_an_image_url_can_be_fetched(server, gpt):
    for answer in (gpt.images.generate(model="dall-e-3", prompt="A cat"), gpt.images.create_variation(image=FILE)):
        url = answer.data[0].url
        assert url.startswith(server.url)
        assert Raw(url, urlsplit(url).path, method="GET").body.startswith(b"\x89PNG")


def test_a_streamed_image(gpt):
    asked = {"model": "gpt-image-1", "prompt": "A cat", "stream": True, "partial_images": 1}
    events = [*gpt.images.generate(**asked), *gpt.images.edit(image=FILE, **asked)]
    assert [event.type for event in events] == [
        f"{kind}.{stage}" for kind in ("image_generation", "image_edit") for stage in ("partial_image", "completed")
    ]


@pytest.mark.parametrize(
    ("form", "start"), [("mp3", b"\xff\xf3"), ("opus", b"OggS"), ("aac", b"\xff\xf1"), ("flac", b"fLaC")]
)
def test_speech(gpt, form, start):
    assert gpt.audio.speech.create(model="m", voice="ash", input="Hi", response_format=form).content.startswith(start)


def test_wav_holds_the_pcm(gpt):
    wav, pcm = (gpt.audio.speech.create(model="m", voice="ash", input="Hi", response_format=f) for f in ("wav", "pcm"))
    with wave.open(io.BytesIO(wav.content)) as file:
        assert (file.getframerate(), file.readframes(10**6)) == (24_000, pcm.content)


@pytest.mark.filterwarnings("ignore:deprecated")
def test_transcription(gpt):
    def transcribe(**more):
        return gpt.audio.transcriptions.create(model="m", file=FILE, **more)

    assert transcribe().text == gpt.audio.translations.create(model="m", file=FILE).text == TRANSCRIPT
    assert transcribe(response_format="text") == f"{TRANSCRIPT}\n"
    assert transcribe(response_format="srt").startswith("1\n00:00:00,000 --> ")
    assert transcribe(response_format="vtt").startswith("WEBVTT\n")
    verbose = transcribe(response_format="verbose_json", timestamp_granularities=["word", "segment"])
    assert " ".join(word.word for word in verbose.words) == verbose.segments[0].text == TRANSCRIPT
    assert transcribe(response_format="diarized_json").segments[0].speaker == "A"
    *deltas, done = transcribe(stream=True)
    assert "".join(event.delta for event in deltas) == done.text == TRANSCRIPT


@pytest.mark.parametrize("bad", [{"prompt": ""}, {"n": 11}, {"output_format": "bmp"}])
def test_a_bad_parameter_is_named(gpt, bad):
    with pytest.raises(openai.BadRequestError, match=f"'{next(iter(bad))}'"):
        gpt.images.generate(**{"prompt": "A cat", **bad})


def embed(server, texts, size):
    answer = client_for(CHAT, server.url).embeddings.create(model="m", input=texts, dimensions=size)
    return [one.embedding for one in answer.data]


@pytest.mark.parametrize("size", [64, 256, 3072])
@pytest.mark.parametrize(
    "texts",
    [
        ["Refund my order?", "Any order: REFUND rules", "The office is closed on Sunday"],
        ["如何申请退款", "退款申请政策", "周日办公室关闭"],
        [[1, 2, 3], [3, 2, 9], [4, 5, 6]],
    ],
)
def test_texts_that_share_words_are_near(server, texts, size):
    question, near, far = embed(server, texts, size)
    assert math.dist(question, near) + 0.15 < math.dist(question, far)


@pytest.mark.parametrize("size", [1, 2, 7])
def test_every_vector_has_unit_length(server, size):
    vectors = embed(server, ["?!", "a b", "b a", "word " * 999], size)
    assert [math.hypot(*vector) for vector in vectors] == pytest.approx([1] * 4)
