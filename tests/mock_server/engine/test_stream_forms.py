"""A reply's `stream` changes what is on the wire, and not what the SDKs make of it."""

import pytest

from looptape import CassetteError, Tape, loop
from looptape.mock_server.for_harness import APIS, load
from looptape.mock_server.wire.forms import FORMS, split_bytes

MODELS = {"anthropic-messages": "claude-sonnet-4-6", "openai-chat": "gpt-4.1", "openai-responses": "gpt-4.1"}
CALLS = [{"name": "weigh", "input": {"parcel": parcel}} for parcel in ("Ü1", "P2")]
ANSWER = "Beide wiegen 2 kg 🙂"


def weigh(parcel: str) -> str:
    return f"{parcel}: 2 kg"


@pytest.mark.parametrize("api", MODELS)
def test_every_form_means_the_same(api):
    with Tape() as tape:
        client = tape.anthropic if api == "anthropic-messages" else tape.openai
        usages = set()
        for form in ([], *FORMS, list(FORMS)):
            usage = {"input_tokens": 50}
            tape.load([{**keys, "stream": form, "usage": usage} for keys in ({"tool_use": CALLS}, {"text": ANSWER})])
            result = loop.run(client, "Weigh them.", model=MODELS[api], api=api, tools=[weigh], stream=True)
            assert result.text == ANSWER
            assert [one.content for one in tape.calls[-1].tool_results] == ["Ü1: 2 kg", "P2: 2 kg"]
            usages.add(result.usage)
        assert len(usages) == 1


def test_responses_numbers_its_events_in_any_form():
    with Tape([{"text": "Two kilos.", "stream": "tiny-deltas"}]) as tape:
        events = list(tape.openai.responses.create(model="gpt-4.1", input="Hi", stream=True))
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [event.delta for event in events if event.type.endswith(".delta")] == list("Two kilos.")


def test_a_frame_is_split_inside_a_character():
    frame = "data: 完了, and then some more\n\n".encode()
    pieces = split_bytes([frame])
    assert b"".join(pieces) == frame
    assert pieces[0] == b"data: \xe5"


def test_every_form_of_an_api_can_be_written():
    assert {name for api in APIS.values() for name in api.capabilities.stream_forms} == {*FORMS} - {"split-bytes"}
    with pytest.raises(CassetteError, match="tiny-deltas"):
        load([{"text": "Hi", "stream": "tiny-delta"}])
