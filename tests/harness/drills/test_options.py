"""Options reach the servers that the drills run on."""

import pytest

from _looptape_server.cassette.load import load
from looptape.drills import DRILLS
from looptape.drills.drill import AgentTraits, Outcome
from looptape.drills.runner import attempt, play
from looptape.loop import run
from tests.support.wire import APIS, LOOP, Raw, body_for, client_for


def get_order_status(order_id: str) -> str:
    """Look up an order."""
    return "shipped"


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("name", DRILLS)
def test_strict_does_not_blame_a_sound_agent_for_the_variant(api, name):
    def agent(url):
        with client_for(api, url, max_retries=0) as client:
            try:
                run(client, "Where?", model="m", tools=[get_order_status], api=api)
            except Exception as error:
                return Outcome((), (), repr(error))
        return Outcome((), ())

    drill = DRILLS[name]
    plain = load(LOOP)
    traits = AgentTraits.of(play(plain, agent).calls)
    assert attempt(drill, plain, traits, agent, strict=True) == attempt(drill, plain, traits, agent)


def test_strict_and_allow_reach_the_variant():
    def keyless(url):
        Raw(url, "openai-chat", body_for("openai-chat"), headers={"authorization": None})
        return Outcome((), ())

    def reason(**options):
        return attempt(DRILLS["unknown-tool"], load(LOOP), None, keyless, **options).reason

    assert "chat-auth-missing" in reason(strict=True)
    assert "chat-auth-missing" not in reason()
    assert "chat-auth-missing" not in reason(strict=True, allow=["chat-auth-missing"])
