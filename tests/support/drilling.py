"""Drill a function in this process, with no pytest run and no command around it."""

from functools import partial

from looptape import MockServer
from looptape.clients import Clients
from looptape.drills.faults.catalog import QUICK_SUITE
from looptape.drills.faults.site import Abilities
from looptape.drills.run import Setup
from looptape.drills.runner import Runner
from looptape.drills.targets.function import Caller, Probes
from tests.support.agents import ORDER, client

PLAIN = [{"tool_use": {"name": "weigh", "input": {"parcel": "P7"}}}, {"text": "Parcel P7 weighs two kilos."}]
TOOLS = [{"type": "function", "function": {"name": "weigh", "parameters": {"type": "object"}}}]
MODELS = {"anthropic-messages": "claude-sonnet-5-5", "openai-chat": "gpt-4.1", "openai-responses": "gpt-5.5"}
OPTIONAL_SDKS = {"gemini": "gemini-3.6-flash", "bedrock": "global.anthropic.claude-sonnet-4-6"}


def weigh(parcel: str) -> str:
    return "2 kg"


class FunctionTarget:
    """`agent` takes a server's URL, and returns its output. With `texts`, it returns a function that takes a turn."""

    def __init__(self, agent, replies, texts, options):
        no_turns = None if texts else "no turns"
        self.abilities = Abilities(
            why_no_turns=no_turns, why_no_interrupt=no_turns, why_no_restart="one process", why_no_second_user="one"
        )
        self.agent, self.replies, self.texts, self.options = agent, replies, texts, options
        self.probes = Probes()

    def play(self, run):
        with MockServer(self.replies, **self.options) as server, self.probes.reporting_to(run):
            run.attach(server.core)
            caller, raised = Caller(run), None
            try:
                output = self.agent(server.url)
                caller.chat(output, self.texts) if self.texts else caller.observe(str(output))
            except Exception as error:
                raised = error
            caller.end(raised, fails_the_test=False)
            run.finish()

    def cool_down(self):
        return False


def runner_for(agent, replies, *, texts=(), server=None, deadline=None, **options):
    runner = Runner(FunctionTarget(agent, replies, texts, server or {}), Setup(deadline=deadline), **options)
    runner.learn()
    return runner


def runner_of(agent, api="openai-chat", replies=PLAIN, **options):
    """Return a runner for a function that takes an SDK's client."""

    def with_client(url):
        if api not in OPTIONAL_SDKS:
            return agent(client(url, api))
        clients = Clients(url)
        try:
            return agent(clients.get(api))
        finally:
            clients.close()

    return runner_for(with_client, replies, **options)


def verdicts(function, names=QUICK_SUITE, cassette=ORDER, **options):
    runner = runner_for(partial(function, **options), cassette)
    return {name: runner.result(name) for name in names}


def having(verdict, results):
    """Return the check behind each result with this verdict, or its reason if it has no finding."""
    chosen = {name: result for name, result in results.items() if result.verdict == verdict}
    return {name: result.findings[0].check if result.findings else result.reason for name, result in chosen.items()}


def outcome(result):
    """Return a result's verdict, with the check behind it."""
    return " ".join([result.verdict, *(finding.check for finding in result.findings[:1])])
