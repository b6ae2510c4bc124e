"""The CPU time that the server's process takes for a request, from one client that waits for each answer."""

from functools import partial
from typing import NamedTuple

from benchmarks.measure import interleaved, ratio_row
from benchmarks.servers import LONG, SHORT, aimock, empty, looptape
from benchmarks.workloads import MARK, PATHS, request

QUESTION = f"Where is order {MARK}?"


class Work(NamedTuple):
    name: str
    turns: range
    """The length of each request's history, in one pass."""
    passes: int
    stream: bool = False
    target: float | None = 1


SMALL = Work("small, plain", range(1), 2000, target=None)
STREAM = Work("small, a stream of 100 deltas", range(1), 600, stream=True)
LARGE = Work("200 KB that was never seen", range(100, 101), 300)
GROWING = Work("a loop that grows to 100 turns", range(101), 4, target=0.8)


def in_turn(servers, api, work):
    bodies = [request(api, QUESTION, turns, work.stream) for turns in work.turns]
    if work.stream:
        assert all(server.send(PATHS[api], bodies, 1).count(b'" word"') == 100 for server in servers)
    contenders = {one: partial(one.cpu_a_request, PATHS[api], bodies, work.passes) for one in servers}
    return interleaved(5, contenders).values()


def when_fresh(start):
    """Node's compiler needs some thousands of requests to reach its best."""
    with start(SHORT) as server:
        return server.cpu_a_request(PATHS["Messages"], [request("Messages", QUESTION)], 1000)


def rows():
    for work in (SMALL, STREAM, LARGE, GROWING):
        text = LONG if work.stream else SHORT
        with looptape(text) as ours, aimock(text) as theirs:
            for api in PATHS:
                mine, peers = in_turn((ours, theirs), api, work)
                yield ratio_row(f"Server CPU: {work.name}, {api}", mine, {"aimock": peers}, work.target)
    with empty() as floor, aimock(SHORT) as theirs:
        for work in (SMALL, LARGE):
            mine, peers = in_turn((floor, theirs), "Messages", work)
            yield ratio_row(f"Floor: {work.name}, with an empty handler", mine, {"aimock": peers})
    mine, peers = interleaved(5, {start: partial(when_fresh, start) for start in (looptape, aimock)}).values()
    yield ratio_row("Server CPU: a process's first 1,000 small requests", mine, {"aimock": peers})
