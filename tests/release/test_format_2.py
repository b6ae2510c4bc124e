"""Cassettes in format 2, which 0.2.0 recorded from a scripted server, still replay through the real SDKs."""

import base64
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
import time_machine

from looptape import Tape, loop

CASSETTES = Path(__file__).parent / "cassettes" / "format-2"
APIS = {
    "anthropic-messages": ("anthropic", "claude-sonnet-5-5"),
    "openai-chat": ("openai", "gpt-5.5"),
    "openai-responses": ("openai", "gpt-5.5"),
    "google-gemini": ("gemini", "gemini-3.6-flash"),
    "bedrock-converse": ("bedrock", "global.anthropic.claude-sonnet-4-6"),
}
IMAGE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 25).decode()
TOKEN = "ghp_" + "madeUp0123456789" * 2 + "abcd"


def close_a_ticket(tape, api, way, ticket):
    """Run a loop whose prompt holds a uuid and a secret. Returns its result, and what the tool was given."""
    given = []

    def close_ticket(ticket: str, token: str) -> str:
        """Close a ticket."""
        given.append((ticket, token))
        return "closed in Tromsø"

    client, model = APIS[api]
    prompt = f"Close ticket {ticket} with the token {TOKEN} please."
    result = loop.run(
        getattr(tape, client), prompt, api=api, model=model, tools=[close_ticket], stream=way == "streamed"
    )
    return result, given


def describe_image(tape):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}}
    messages = [{"role": "user", "content": [image, {"type": "text", "text": "What is this?"}]}]
    return tape.anthropic.messages.create(model="claude-sonnet-5-5", max_tokens=99, messages=messages)


@pytest.fixture(autouse=True)
def another_day_and_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with time_machine.travel(datetime.now(timezone.utc) + timedelta(days=400)):
        yield


@pytest.mark.parametrize("way", ["plain", "streamed"])
@pytest.mark.parametrize("api", APIS)
def test_a_loop_with_a_new_uuid_and_a_secret(api, way):
    cassette, ticket = CASSETTES / f"{api}-{way}.yaml", str(uuid.uuid4())
    assert "looptape: 2" in cassette.read_text(encoding="utf-8").splitlines()
    with Tape(cassette) as tape:
        result, given = close_a_ticket(tape, api, way, ticket)
    assert given == [(ticket, TOKEN)]
    assert (result.text, result.stop_reason) == (f"Ticket {ticket} is closed.", "end_turn")
    assert [(call.usage.input_tokens, call.usage.output_tokens) for call in tape.calls] == [(41, 17), (73, 11)]
    assert [call.stream for call in tape.calls] == [way == "streamed"] * 2
    assert tape.problems == []


def test_an_image_in_a_side_file():
    with Tape(CASSETTES / "image.yaml") as tape:
        assert describe_image(tape).content[0].text == "A test pattern."
    assert tape.problems == []
