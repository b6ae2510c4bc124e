"""`looptape run`: run any program against a cassette."""

import click

from harness.cli.child import run_child
from harness.cli.failure import ERRORS, failing_on_bad_cassette
from harness.cli.terminal import say, say_problem


@click.command()
@click.argument("cassette")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
def run(cassette: str, command: tuple[str, ...]) -> None:
    """Run COMMAND with both SDKs pointed at CASSETTE.

    Exits with the command's status, or with 1 if that is 0 and there were errors.
    """
    from harness.environment import variables
    from harness.report import report
    from mock_server import MockServer

    with failing_on_bad_cassette():
        server = MockServer(cassette)
    with server:
        status = run_child(command, variables(server.url))
    for problem in server.problems:
        if problem.severity == "warning":
            say_problem(problem)
    if errors := [problem for problem in server.problems if problem.severity == "error"]:
        say(report(errors, server.calls, cassette), stderr=True)
    raise SystemExit(status or (ERRORS if errors else 0))
