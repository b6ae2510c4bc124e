"""A real model's recording replays through the real SDKs."""

from pathlib import Path

from _looptape_server.cassette.load import load
from looptape import Tape
from tests.local_model.session import converse
from tests.support.wire import CHAT, MESSAGES, RESPONSES

CASSETTE = Path(__file__).with_name("smollm2.yaml")


def test_the_session_replays():
    with Tape(CASSETTE) as tape:
        answers = list(converse(tape))
    expected = {(api, stream) for api in (MESSAGES, CHAT, RESPONSES) for stream in (False, True)}
    assert {(call.api, call.stream) for call in tape.calls} == expected
    for pieces, call, reply in zip(answers, tape.calls, load(CASSETTE).replies, strict=True):
        assert "".join(pieces) == reply.parts[0].text
        assert (len(pieces) > 1) == call.stream
    assert all("Paris" in pieces[0] for pieces in answers[::2])
