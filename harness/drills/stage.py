"""Run an agent against a cassette, given a way to start it."""

from collections.abc import Callable

from harness.drills.drill import Drill, Habits, Outcome, Verdict
from mock_server import MockServer
from mock_server.cassette.load import Cassette

Agent = Callable[[str], tuple[str, bool]]
"""Runs to its end against the server at a URL. Returns the `crash` and the `hung` of an `Outcome`."""


def play(cassette: Cassette, agent: Agent) -> Outcome:
    with MockServer()._add(cassette) as server:
        crash, hung = agent(server.url)
    return Outcome(server.calls, server.problems, crash, hung)


def attempt(drill: Drill, plain: Cassette, habits: Habits | None, agent: Agent) -> Verdict:
    return drill.skipped(plain, habits) or drill.verdict(plain, play(drill.cassette(plain), agent))
