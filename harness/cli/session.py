"""Run the user's program once against a cassette, and report what went wrong."""

from collections.abc import Sequence

from looptape.harness.cli.child import run_child
from looptape.harness.cli.output_cassette import OutputCassette
from looptape.harness.cli.terminal import ERRORS, failing_on_bad_cassette, say, say_problem
from looptape.harness.intercept.environment import variables
from looptape.harness.report.failure import report
from looptape.mock_server import MockServer, Problem
from looptape.mock_server.for_harness import core_of, remembering_secrets
from looptape.mock_server.model.next_steps import ON_RUN


def run_session(cassette: str, command: Sequence[str], record: str, upstream: str | None) -> int:
    """Run a command against a cassette, saving a recording only if it passes. Returns the exit status."""
    output = None
    if record != "none":
        output = OutputCassette(cassette)
    with failing_on_bad_cassette(), remembering_secrets():
        server = MockServer(cassette, record=record, upstream=upstream).start()
        core_of(server).word_hints(ON_RUN)
        passed = False
        try:
            status = run_child(command, variables(server.url))
            passed = status == 0 and not _errors(server)
        finally:
            server.stop(save=passed)
        for problem in server.problems:
            if problem.severity == "warning":
                say_problem(problem)
        if errors := _errors(server):
            say(report(errors, server.calls, cassette), stderr=True)
            status = status or ERRORS
        if output:
            output.say_outcome("The run failed" if status else "Nothing new was recorded")
    return status


def _errors(server: MockServer) -> list[Problem]:
    """Return the run's errors, with unused replies, which must be known before a recording is saved."""
    core_of(server).report_unused()
    return [problem for problem in server.problems if problem.severity == "error"]
