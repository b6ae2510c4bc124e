"""Where the time of a Messages request goes, with no socket and warm caches."""

import timeit
from functools import partial

from _looptape_server.model.conversation import RequestContext
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.memory import Memory
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.json_values import decode
from benchmarks.measure import duration, interleaved
from benchmarks.servers import HEADERS, SHORT
from benchmarks.workloads import PATHS, request
from looptape import MockServer

API = APIS["anthropic-messages"]
TIMES = 200


def stages(body):
    server, context = MockServer([{"text": SHORT, "times": "forever"}]), RequestContext(HEADERS, Memory())
    value = decode(body)
    work = {
        "all": lambda: server.core.handle(HttpRequest("POST", PATHS["Messages"], HEADERS, body)),
        "decoding JSON": partial(decode, body),
        "reading the history": partial(API.read, value, context),
        "rules": partial(API.rules.violations, API.read(value, context), set()),
    }
    seconds = interleaved(15, {name: partial(timeit.timeit, step, number=TIMES) for name, step in work.items()})
    return {name: duration(total / TIMES) for name, total in seconds.items()}


def rows():
    for name, turns in (("small", 0), ("200 KB", 100)):
        spent = stages(request("Messages", "Where is my order?", turns))
        whole = spent.pop("all")
        yield f"Profile: {name}, in process", whole, f"of it: {', '.join(map(' '.join, spent.items()))}", "", "", ""
