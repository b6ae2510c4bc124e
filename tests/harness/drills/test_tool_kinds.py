"""Drills on tools that are no plain functions."""

import pytest

from tests.support.agents import ASK, client
from tests.support.drilling import having, verdicts
from tests.support.tool_kinds import KINDS, script

NAMES = ["parallel-calls", "text-before-call", "unknown-tool", "bad-arguments", "max-tokens"]
SKIPPED = {"custom": {"bad-arguments"}, "shell": {"bad-arguments", "unknown-tool"}}


def agent(url, *, kind, careful=True):
    tool, _, _, call_type, output = KINDS[kind]
    history = [ASK]
    while True:
        reply = client(url, "openai-responses").responses.create(model="m", input=history, tools=[tool]).to_dict()
        calls = [item for item in reply["output"] if item["type"] == call_type]
        if not calls or (careful and reply["status"] == "incomplete"):
            return
        history += reply["output"]
        history += [{"type": f"{call_type}_output", "call_id": call["call_id"], **output} for call in calls]


@pytest.mark.newest_sdks
@pytest.mark.parametrize("kind", SKIPPED)
def test_a_sound_loop_passes_and_one_that_runs_a_cut_call_fails(kind):
    cassette = script(*KINDS[kind][1:3])
    found = verdicts(agent, NAMES, cassette, kind=kind)
    assert (having("failed", found), having("skipped", found).keys()) == ({}, SKIPPED[kind])
    found = verdicts(agent, ["max-tokens"], cassette, kind=kind, careful=False)
    assert having("failed", found) == {"max-tokens": "cut-call-ran"}
