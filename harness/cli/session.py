"""Run the user's program once against a cassette, and report what went wrong."""

from collections.abc import Collection, Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from looptape.harness.cli.child import run_child
from looptape.harness.cli.output_cassette import OutputCassette
from looptape.harness.cli.output_file import write_output, write_page
from looptape.harness.cli.terminal import ERRORS, fail, failing_on_bad_cassette, say, say_problem
from looptape.harness.intercept.environment import variables
from looptape.harness.report.allowed import counted, excused
from looptape.harness.report.failure import report
from looptape.harness.report.spending import spending_line
from looptape.mock_server import MockServer, Problem
from looptape.mock_server.for_harness import (
    MissingCassette,
    Update,
    core_of,
    described_calls,
    remembering_secrets,
    server_session,
    summarize,
    tests_page,
)
from looptape.mock_server.model.cost import load_prices
from looptape.mock_server.model.next_steps import ON_RUN
from looptape.mock_server.wire.json_values import decode, encode


def run_session(
    cassette: str,
    command: Sequence[str],
    *,
    record: str,
    allow: Collection[str],
    report_file: Path | None = None,
    calls_file: Path | None = None,
    **options: Any,
) -> int:
    """Run a command against a cassette, saving a recording only if it passes. Returns the exit status.

    `options` are those of a `MockServer`.
    """
    output = None
    if record != "none":
        output = OutputCassette(cassette)
    with failing_on_bad_cassette(), remembering_secrets():
        server = _server(cassette, record=record, **options).start()
        updates: list[Update] = []
        core_of(server).on_update = updates.append
        Thread(target=load_prices).start()  # While the command starts, so that the line on cost waits for nothing.
        passed = False
        try:
            status = run_child(command, variables(server.url))
            passed = status == 0 and not _errors(server, allow)
        finally:
            server.stop(save=passed)
        if calls := server.calls:
            say(spending_line(calls), stderr=True)
        for problem in counted(server.problems, allow):
            if problem.severity == "warning":
                say_problem(problem)
        failure = f"The command exited {status}." if status else ""
        if errors := _errors(server, allow):
            failure = report(errors, server.calls, cassette)
            say(failure, stderr=True)
            status = status or ERRORS
        if (recorder := core_of(server).recorder) and recorder.refusal:
            status = status or ERRORS
        if output:
            output.say_outcome("The run failed" if status else "Nothing new was recorded")
        for line in summarize([{**update, "cassette": cassette} for update in updates]):
            say(line, stderr=True)
        if calls_file:
            write_output(calls_file, _calls_json(server), b'[{"number":')
        if report_file:
            write_page(report_file, _page(server, cassette, failure, allow))
    return status


def _server(cassette: str, **options: Any) -> MockServer:
    """Return a server whose hints name the flags of `run`. Exits if there is no cassette to play."""
    try:
        server = MockServer(cassette, **options)
    except MissingCassette as error:
        fail(f"{error}. Check the name, or record it with {ON_RUN.record_missing}.")
    core_of(server).word_hints(ON_RUN)
    return server


def _errors(server: MockServer, allow: Collection[str]) -> list[Problem]:
    """Return the run's errors, with unused replies, which must be known before a recording is saved."""
    core_of(server).report_unused()
    return [problem for problem in counted(server.problems, allow) if problem.severity == "error"]


def _calls_json(server: MockServer) -> bytes:
    """Return the calls as `GET calls` gives them, but scrubbed like everything else that is written to a file."""
    state = core_of(server).state
    calls = decode(encode(described_calls(state.log)))
    return encode(state.player.scrubber.value(calls))


def _page(server: MockServer, name: str, failure: str, allow: Collection[str]) -> bytes:
    """Return the inspector as one file that shows the run."""
    session = server_session(core_of(server).state, name=name, failure=failure)
    session["outcome"] = "failed" if failure else "passed"
    session["allowed"] = sorted(excused(server.problems, allow))
    return tests_page([session])
