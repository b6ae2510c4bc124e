"""Eight warm drill cases beside one cold run of the same agent, all on one core."""

import os
import sys
from functools import partial

from _looptape_server.cassette.load import load
from benchmarks.measure import interleaved, ratio_row, timed
from looptape.cli.command_agent import CommandAgent
from looptape.drills import DRILLS, AgentTraits
from looptape.drills.runner import attempt, play

CASSETTE = [{"tool_use": {"name": "get_order_status", "input": {"order_id": "481516"}}}, "It has shipped."]
CASES = "parallel-calls text-before-call unknown-tool bad-arguments rate-limit overloaded max-tokens refusal".split()
AGENT = """
import {sdk}
from looptape.loop import run

def get_order_status(order_id: str) -> str:
    return "shipped"

result = run({sdk}.{client}(), "Where is order 481516?", model="m", tools=[get_order_status])
print(result.stop_reason, result.text)
"""


def run_cases(plain, traits, agent):
    for name in CASES:
        assert attempt(DRILLS[name], plain, traits, agent).status == "passed"


def row(sdk, client):
    command = [sys.executable, "-c", AGENT.format(sdk=sdk, client=client)]
    plain = load(CASSETTE)
    with CommandAgent(command, 60) as cold, CommandAgent(command, 60) as warm:
        outcome = play(plain, cold)
        warm.warm_up(outcome, partial(play, plain, warm), len(CASES))
        cases = partial(run_cases, plain, AgentTraits.of(outcome.calls), warm)
        times = interleaved(5, {"warm": partial(timed, cases), "cold": partial(timed, partial(play, plain, cold))})
    return ratio_row(
        f"8 warm drill cases on one core, {client}'s SDK", times["warm"], {"one cold run": times["cold"]}, 1
    )


def rows():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["PYTHONDONTWRITEBYTECODE"] = ""  # A cold run has its bytecode, as it does for a user.
    yield row("anthropic", "Anthropic")
    yield row("openai", "OpenAI")
