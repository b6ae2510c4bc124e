"""Warm drill cases beside one cold run of the same agent, all on one core."""

import os
import sys
from contextlib import closing
from functools import partial

from benchmarks.measure import interleaved, ratio_row, timed
from looptape import MockServer
from looptape.drills.plan import case_names
from looptape.drills.run import Run, Setup
from looptape.drills.runner import Runner
from looptape.drills.targets.command import CommandTarget
from looptape.drills.targets.program import Program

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


def seconds_for(names, target):
    runner = Runner(target, Setup())
    runner.learn()
    return timed(lambda: [runner.result(name) for name in names])


def rows_for(sdk, client):
    program = Program(command=[sys.executable, "-c", AGENT.format(sdk=sdk, client=client)])
    target = partial(CommandTarget, program, lambda: MockServer(CASSETTE), print)
    with closing(target(cold=True)) as cold, closing(target(cold=False)) as warm:
        cold_run = partial(timed, lambda: cold.play(Run((), None, Setup())))
        times = interleaved(5, {"warm": partial(seconds_for, CASES, warm), "cold": cold_run})
        deep = seconds_for(case_names([], [], deep=True, runs=None), warm)
    beside = {"one cold run": times["cold"]}
    yield ratio_row(f"8 warm drill cases on one core, {client}'s SDK", times["warm"], beside, 1)
    yield ratio_row(f"All of `--deep` on one core, {client}'s SDK", deep, beside, 12)


def rows():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["PYTHONDONTWRITEBYTECODE"] = ""  # A cold run has its bytecode, as it does for a user.
    yield from rows_for("anthropic", "Anthropic")
    yield from rows_for("openai", "OpenAI")
