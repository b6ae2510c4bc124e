"""What a recording looks like, and that it replays exactly, also after an edit."""

import base64
import random
from pathlib import Path

import pytest
import yaml

from looptape import CassetteError, MockServer
from tests.support.upstream import recording, upstream
from tests.support.wire import (
    APIS,
    CALL,
    CHAT,
    LOOP,
    MESSAGES,
    OTHER_CALL,
    Raw,
    Talk,
    body_for,
    both_forms,
    client_for,
    every_api,
    results_for,
)

TEXT = "Dear customer,  \n\tyour order has shipped. 🎉\n"
RICH = [{"thinking": "Two orders.", "text": "Looking.", "tool_use": [CALL, OTHER_CALL]}, TEXT]


@every_api
@both_forms
def test_a_recording_reads_like_a_script_and_replays_in_both_forms(path, api, stream):
    with recording(path, RICH) as recorder:
        assert Talk(api, recorder.url, stream).loop() == TEXT
    first, second = yaml.safe_load(path.read_bytes())["replies"]
    assert [(call["name"], call["input"]) for call in first["tool_use"]] == [
        tuple(c.values()) for c in (CALL, OTHER_CALL)
    ]
    assert list(second) == ["text", *["usage"] * (api != CHAT or not stream), "request", "recorded"]
    new = results_for(api, [call["id"] for call in first["tool_use"]])
    assert (second["request"]["continues"], list(second["request"]["body"].values())) == (1, [new])
    stored = path.read_text(encoding="utf-8")
    assert stored.startswith("looptape: 2\n")
    assert '- text: "Dear customer,  \\n\\\n      \\tyour order has shipped. 🎉\\n"\n' in stored
    assert (stored.count("customer"), stored.count("Looking"), stored.count("Where is")) == (1, 1, 1)
    for form in (False, True):
        with MockServer(path) as server:
            assert Talk(api, server.url, form).loop() == TEXT
        assert [call.response for call in server.calls] == [call.response for call in recorder.calls]
        assert server.problems == []


@every_api
def test_a_stream_replays_with_the_same_events(path, api):
    with recording(path, RICH[:1]) as recorder:
        live = Raw(recorder.url, api, body_for(api, stream=True)).events
    with MockServer(path) as server:
        assert Raw(server.url, api, body_for(api, stream=True)).events == [e for e in live if e != {"type": "ping"}]


@every_api
@both_forms
def test_an_edit_changes_what_is_served_and_later_requests_still_match(path, api, stream):
    with recording(path, RICH) as recorder:
        Talk(api, recorder.url, stream).loop()
    edited = path.read_text(encoding="utf-8").replace("Looking.", "One moment, please.").replace("2342", "99")
    path.write_text(edited.replace("has shipped", "is lost"), encoding="utf-8")
    with MockServer(path) as server:
        assert "is lost" in Talk(api, server.url, stream).loop()
    assert (server.calls[0].tool_calls[1].input, server.problems) == ({"order_id": "99"}, [])


@every_api
@both_forms
def test_a_hundred_turns_take_under_400_kb(path, api, stream):
    from looptape.loop import run

    words = random.Random(7)

    def get_order_status(order_id: str) -> str:
        return " ".join(f"{words.getrandbits(32):08x}" for _ in range(189))

    script = [{"tool_use": {**CALL, "input": {"order_id": str(n)}}} for n in range(99)] + ["Done."]
    with recording(path, script) as recorder:
        client = client_for(api, recorder.url)
        limits = {"max_steps": 100, "max_input_tokens": 10_000_000}
        run(client, "Check all", model="m", api=api, tools=[get_order_status], stream=stream, **limits)
    assert len(recorder.calls) == 100
    assert 99 * 1700 < path.stat().st_size < 400_000


def test_unknown_events_and_a_stream_that_never_finishes_are_kept(path):
    sent = b'event: mystery\ndata: {"type":"mystery","$":1}\n\nevent: odd\ndata: not json\n\n'
    with upstream(lambda to: to.answer(sent, content_type="text/event-stream")) as provider:
        with MockServer(path, record="all", upstream=provider.url) as recorder:
            Raw(recorder.url, MESSAGES, body_for(MESSAGES, stream=True))
    with MockServer(path) as server:
        assert Raw(server.url, MESSAGES, body_for(MESSAGES, stream=True)).body == sent
    with MockServer(path) as server:
        assert "never finished" in Raw(server.url, MESSAGES, body_for(MESSAGES)).json["error"]["message"]


def test_a_large_base64_value_goes_to_a_side_file(path):
    image = random.Random(1).randbytes(30_000)
    part = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(image).decode()}"}}
    body = body_for(CHAT, [{"role": "user", "content": [part]}])
    with recording(path, ["A cat."]) as recorder:
        Raw(recorder.url, CHAT, body)
    [side_file] = path.with_suffix(".files").iterdir()
    assert (side_file.read_bytes(), path.stat().st_size < 2000) == (image, True)
    with MockServer(path) as server:
        assert Raw(server.url, CHAT, body).status == 200
    side_file.rename(path.with_name("moved"))
    with pytest.raises(CassetteError, match=f"its side file .*{side_file.name} is missing"):
        MockServer(path)


def test_other_endpoints_are_replayed_raw_and_an_upload_is_matched_by_its_parts(path):
    def act(to):
        if to.path.endswith("/speech"):
            return to.answer(b"\xff\x00audio", content_type="audio/mpeg")
        return to.answer({"id": "batch_1", "text": "Hello", "results_url": "https://elsewhere.example/results"})

    def use(url, sound=b"\x00\xff\r\nsound"):
        client = client_for(CHAT, url)
        return (
            client.audio.transcriptions.create(model="m", file=("a.wav", sound)).text,
            client.audio.speech.create(model="m", voice="alloy", input="Hi").content,
            client_for(MESSAGES, url).messages.batches.retrieve("batch_1").results_url,
        )

    expected = ("Hello", b"\xff\x00audio", "/v1/messages/batches/batch_1/results")
    with upstream(act) as provider, MockServer(path, record="all", upstream=provider.url) as recorder:
        assert use(recorder.url) == expected
    with MockServer(path) as server:
        assert use(server.url) == expected
        assert (server.calls, server.problems) == ([], [])
        with pytest.raises(Exception, match=r"parts\[1\].sha256"):
            use(server.url, b"\x00another")


@pytest.mark.parametrize("api", APIS)
def test_a_cassette_of_format_1_opens_whole(api):
    """These files stand for the cassettes that users have stored. Never record them again."""
    with MockServer(Path(__file__).parent / "format_1" / f"{api}.yaml") as server:
        assert Talk(api, server.url, stream=True).loop() == TEXT
    assert server.problems == []


def test_a_reply_that_another_continues_cannot_just_be_deleted(path):
    with recording(path, LOOP) as recorder:
        Talk(CHAT, recorder.url).loop()
    second = path.read_text().split("\n\n")[1]
    path.write_text(second)
    with pytest.raises(CassetteError, match="no earlier request has `call: 1`"):
        MockServer(path)
