"""What a user of the command waits for: its start, what `run` adds to a program, and whole runs of the drills."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.drills import AGENT, CASSETTE
from benchmarks.measure import duration, interleaved, ratio_row, timed
from looptape import Tape

LOOPTAPE = Path(sys.executable).with_name("looptape")


def seconds(*command):
    return timed(partial(subprocess.run, command, check=True, capture_output=True))


def under_a_running_server(agent):
    with Tape(CASSETTE):
        return seconds(*agent)


def rows():
    os.environ["PYTHONDONTWRITEBYTECODE"] = ""
    starts = {"version": partial(seconds, LOOPTAPE, "--version"), "python": partial(seconds, sys.executable, "-c", "")}
    version, python = interleaved(15, starts).values()
    yield ratio_row("`looptape --version`", version, {"an empty Python program": python})

    agent = (sys.executable, "-c", AGENT.format(sdk="anthropic", client="Anthropic"))
    with tempfile.TemporaryDirectory() as folder:
        (cassette := Path(folder, "order.yaml")).write_text(json.dumps(CASSETTE))
        run = partial(seconds, LOOPTAPE, "run", cassette, "--", *agent)
        whole, alone = interleaved(7, {"run": run, "alone": partial(under_a_running_server, agent)}).values()
        yield ratio_row("`looptape run` on a two-call agent", whole, {"the agent alone": alone})
        for flags in ((), ("--deep",)):
            drill = seconds(LOOPTAPE, "drill", cassette, *flags, "--", *agent)
            yield f"`{' '.join(['looptape drill', *flags])}` on that agent", duration(drill), "", "", "", ""
