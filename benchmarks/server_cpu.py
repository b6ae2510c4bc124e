"""The CPU time that the server's process takes for a request, from one client that waits for each answer."""

from functools import partial

from benchmarks.measure import interleaved, ratio_row
from benchmarks.servers import LONG, SHORT, aimock, empty, looptape
from benchmarks.workloads import MARK, PATHS, request

QUESTION = f"Where is order {MARK}?"
WORK = [
    ("small, plain", SHORT, {}, 2000, 1 / 1.5),
    ("small, a stream of 100 deltas", LONG, {"stream": True}, 600, 1 / 1.5),
    ("200 KB, 100 turns", SHORT, {"turns": 100}, 300, 1 / 2.5),
]


def in_turn(servers, api, shape, times):
    body = request(api, QUESTION, **shape)
    if shape.get("stream"):
        assert all(server.send(PATHS[api], body, 1).count(b'" word"') == 100 for server in servers)
    return interleaved(5, {one: partial(one.cpu_a_request, PATHS[api], body, times) for one in servers}).values()


def when_fresh(start):
    """Node's compiler needs some thousands of requests to reach its best."""
    with start(SHORT) as server:
        return server.cpu_a_request(PATHS["Messages"], request("Messages", QUESTION), 1000)


def rows():
    for name, text, shape, times, target in WORK:
        with looptape(text) as ours, aimock(text) as theirs:
            for api in PATHS:
                mine, peers = in_turn((ours, theirs), api, shape, times)
                yield ratio_row(f"Server CPU: {name}, {api}", mine, {"aimock": peers}, target)
    with empty() as floor, aimock(SHORT) as theirs:
        for name, _, shape, times, _ in WORK[::2]:
            mine, peers = in_turn((floor, theirs), "Messages", shape, times)
            yield ratio_row(f"Floor: {name}, with an empty handler", mine, {"aimock": peers})
    mine, peers = interleaved(5, {start: partial(when_fresh, start) for start in (looptape, aimock)}).values()
    yield ratio_row("Server CPU: a process's first 1,000 small requests", mine, {"aimock": peers})
