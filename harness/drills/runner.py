"""Run an agent against a cassette, given a way to start it."""

from collections.abc import Callable

from looptape.harness.drills.drill import AgentTraits, Drill, Outcome, Verdict
from looptape.mock_server import MockServer
from looptape.mock_server.for_harness import Cassette, core_of
from looptape.mock_server.model.next_steps import ON_OTHER_COMMANDS

Agent = Callable[[str], tuple[str, bool]]
"""Runs to its end against the server at a URL. Returns the `crash` and the `hung` of an `Outcome`."""


def play(cassette: Cassette, agent: Agent) -> Outcome:
    """Run an agent once against a cassette, on a server of its own."""
    with MockServer() as server:
        core_of(server).word_hints(ON_OTHER_COMMANDS)
        core_of(server).add(cassette)
        crash, hung = agent(server.url)
    return Outcome(server.calls, server.problems, crash, hung)


def attempt(drill: Drill, plain: Cassette, traits: AgentTraits | None, agent: Agent) -> Verdict:
    """Run an agent against a drill's variant of `plain` and judge it, unless the drill is skipped."""
    return drill.skipped(plain, traits) or drill.verdict(plain, play(drill.cassette(plain), agent))
