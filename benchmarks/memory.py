"""A stand-alone server through 100,000 requests, and 2,000 tapes in one process."""

import gc
import subprocess
import sys

import psutil

from benchmarks.servers import SHORT, looptape
from benchmarks.workloads import MARK, PATHS, loop, request, script
from looptape import Tape


def held():
    gc.collect()
    process = psutil.Process()
    return process.num_threads(), process.num_fds(), process.memory_info().rss / 1e6


def tapes(number):
    for _ in range(number):
        with Tape(script(2)) as tape:
            assert loop(tape.anthropic) == 2
    return held()


LONG_LOOP = """
import json, resource
from benchmarks.servers import HEADERS
from benchmarks.workloads import TOOL, script
from looptape import MockServer
from urllib.request import Request, urlopen

with MockServer(script(1001)) as server:
    messages = [{"role": "user", "content": "Go"}]
    for turn in range(1000):
        body = {"model": "m", "max_tokens": 99, "tools": [TOOL], "messages": messages}
        request = Request(server.url + "/v1/messages", json.dumps(body).encode(), HEADERS)
        content = json.load(urlopen(request))["content"]
        result = {"type": "tool_result", "tool_use_id": content[0]["id"], "content": f"{turn:09} " * 100}
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""


def rows():
    peak = float(subprocess.check_output([sys.executable, "-c", LONG_LOOP]))
    yield (
        "Peak memory of 1,000 turns with 1 KB results",
        f"{peak:.0f} MB",
        "",
        "",
        "< 150 MB",
        "yes" if peak < 150 else "**no**",
    )

    peak, question = 0, f"Where is order {MARK}?"
    with looptape(SHORT) as server:
        for number in range(20):
            api, path = list(PATHS.items())[number % 3]
            for body, times in ((request(api, question), 4900), (request(api, question, turns=100), 100)):
                server.send(path, [body], times)
                peak = max(peak, server.process.memory_info().rss / 1e6)
    work = "Resident memory through 100,000 requests, 2,000 of them 200 KB"
    yield work, f"{peak:.0f} MB", "", "", "< 200 MB", "yes" if peak < 200 else "**no**"

    before = tapes(200)
    threads, files, megabytes = (late - early for early, late in zip(before, tapes(2000), strict=True))
    met = "yes" if threads <= 0 and files <= 0 else "**no**"
    yield "Threads and sockets left by 2,000 tapes", f"{threads} and {files}", "", "", "0", met
    met = "yes" if megabytes < 0.1 else "**no**"
    yield "Resident memory added by those tapes", f"{megabytes:.1f} MB", "", "", "0", met
