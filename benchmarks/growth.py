"""Ten times the work should cost about ten times as much. A fifth more is allowed for noise and caches."""

import json
import time
from functools import partial

from _looptape_server.model.http import HttpRequest
from _looptape_server.redaction.scrubber import Scrubber
from benchmarks.measure import interleaved, ratio_row
from benchmarks.servers import HEADERS
from benchmarks.workloads import PATHS, request
from looptape import MockServer, Tape


def answer(server, body, times):
    for _ in range(times):
        assert server.core.handle(HttpRequest("POST", PATHS["Messages"], HEADERS, body)).status == 200


def turns(number):
    server, body = MockServer([{"text": "Hi", "times": "forever"}]), request("Messages", "Hi", number)
    started = time.process_time()
    answer(server, body, 20)
    return (time.process_time() - started) / 20


def _chained_loop(number):
    """Run a loop that names its history with `previous_response_id`, so that every request has the same size."""
    tools = [{"type": "function", "name": "look", "parameters": {"type": "object"}}]
    tape = Tape([{"tool_use": {"name": "look"}, "times": number}, "Done."])
    body = {"model": "gpt-4.1", "tools": tools, "input": "Go"}
    for turn in range(number + 1):
        request = HttpRequest("POST", PATHS["Responses"], HEADERS, json.dumps(body).encode())
        reply = tape.core.handle(request).json()
        result = {"type": "function_call_output", "call_id": reply["output"][-1].get("call_id"), "output": f"{turn}"}
        body |= {"input": [result], "previous_response_id": reply["id"]}
    return tape


def chained_turns(number):
    started = time.process_time()
    _chained_loop(number)
    return time.process_time() - started


def assertions(number):
    tape = _chained_loop(number)
    started = time.process_time()
    tape.assert_tool_ids()
    tape.assert_replay_order()
    return time.process_time() - started


def replies(number):
    started = time.process_time()
    answer(MockServer([f"Reply {n}" for n in range(number)]), request("Messages", "Hi"), number)
    return time.process_time() - started


def tapes(number):
    started = time.process_time()
    for _ in range(number):
        with Tape(["Hi"]) as tape:
            answer(tape, request("Messages", "Hi"), 1)
    return time.process_time() - started


def _scrubbing(scrubber, lines):
    log = "\n".join(lines)
    started = time.process_time()
    scrubbed = scrubber.text(log)
    seconds = time.process_time() - started
    assert scrubbed.count("[redacted]") == len(lines)
    return seconds


def secrets(number):
    return _scrubbing(Scrubber(), [f"GET /orders?refresh_token=made0up1token{n:012} 200" for n in range(number)])


def learned_secrets(number):
    scrubber = Scrubber()
    values = [f"a-key-of-no-known-shape-{n:06}" for n in range(number)]
    for value in values:
        scrubber.learn_value(value)
    return _scrubbing(scrubber, [f"signed in with {value}" for value in values])


def rows():
    for work, small, what in (
        (turns, 100, "turns in a request"),
        (chained_turns, 100, "turns with `previous_response_id`"),
        (assertions, 100, "such turns, in two assertions"),
        (replies, 2000, "replies"),
        (tapes, 100, "tapes"),
        (secrets, 1000, "log lines with a secret"),
        (learned_secrets, 1000, "learned secrets"),
    ):
        seconds = interleaved(5, {size: partial(work, size) for size in (small, 10 * small)})
        yield ratio_row(f"CPU for {10 * small:,} {what}", seconds[10 * small], {f"{small:,}:": seconds[small]}, 12)
