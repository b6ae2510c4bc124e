"""Run an agent against a cassette, given a way to start it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from msgspec.structs import replace

from _looptape_server import MockServer
from _looptape_server.cassette.load import Cassette
from _looptape_server.model.next_steps import ON_OTHER_COMMANDS
from looptape.drills.drill import AgentTraits, Drill, Outcome, Verdict

Agent = Callable[[str], Outcome]
"""Runs to its end against the server at a URL. Returns how it ended, without the calls and the problems."""

_NOT_FOR_VARIANTS = ("record", "upstream", "match")
"""A variant is never recorded, and always plays in order."""


def variant_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options for a variant's server, given those of the plain cassette's."""
    return {name: value for name, value in options.items() if name not in _NOT_FOR_VARIANTS}


def add_variant(server: MockServer, variant: Cassette) -> None:
    """Have a server play a drill's variant. It may not fit the request, on purpose, which is no fault of the agent."""
    core = server.core
    core.state.checks_script_fit = False
    core.add(variant)


def play(cassette: Cassette, agent: Agent, *, allow: Collection[str] = (), **options: Any) -> Outcome:
    """Run an agent once against a cassette, on a server of its own that has these options."""
    server = MockServer(**options)
    server.core.add(cassette.extended(server.core.options))
    return _run(server, agent, allow)


def play_variant(variant: Cassette, agent: Agent, *, allow: Collection[str] = (), **options: Any) -> Outcome:
    """Run an agent once against a variant, given the options of the plain cassette's server."""
    server = MockServer(**variant_options(options))
    add_variant(server, variant.extended(server.core.options))
    return _run(server, agent, allow)


def attempt(
    drill: Drill,
    plain: Cassette,
    traits: AgentTraits | None,
    agent: Agent,
    *,
    allow: Collection[str] = (),
    **options: Any,
) -> Verdict:
    """Run an agent against a drill's variant of `plain` and judge it, unless the drill is skipped."""
    server = MockServer(**variant_options(options))
    plain = plain.extended(server.core.options)
    if skipped := drill.skipped(plain, traits):
        return skipped
    add_variant(server, drill.cassette(plain, traits))
    return drill.verdict(plain, _run(server, agent, allow), traits)


def _run(server: MockServer, agent: Agent, allow: Collection[str]) -> Outcome:
    server.core.word_hints(ON_OTHER_COMMANDS)
    with server:
        ending = agent(server.url)
    return replace(ending, calls=server.calls, problems=server.core.settings.allowing(*allow).counted(server.problems))
