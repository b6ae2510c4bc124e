"""Run the user's program once against a cassette, and report what went wrong."""

import math
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import Any

from _looptape_server import MockServer, Problem
from _looptape_server.cassette.document import MissingCassette
from _looptape_server.inspector.sessions import server_session, tests_page
from _looptape_server.model.next_steps import ON_RUN
from _looptape_server.net.control import described_calls
from _looptape_server.recording.summary import Update, summarize
from _looptape_server.redaction.messages import remembering_secrets
from _looptape_server.usage.cost import load_prices
from _looptape_server.wire.json_values import decode, encode
from looptape.cli.child import run_child
from looptape.cli.outputs import OutputCassette, write_output, write_page
from looptape.cli.terminal import ERRORS, fail, failing_on_bad_cassette, say, say_problem
from looptape.intercept.environment import variables
from looptape.report.failure import report, with_fixes_for_a_command
from looptape.report.spending import spending_line


def run_session(
    cassette: str,
    command: Sequence[str],
    *,
    record: str,
    allow: Collection[str],
    texts: Sequence[str] = (),
    service: Sequence[str] = (),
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
        server.core.settings = server.core.settings.allowing(*allow)
        updates: list[Update] = []
        server.core.on_update = updates.append
        Thread(target=load_prices).start()  # While the command starts, so that the line on cost waits for nothing.
        passed = False
        try:
            status = run_program(server, command, texts, service)
            passed = status == 0 and not errors_of(server)
        finally:
            server.stop(save=passed)
        if calls := server.calls:
            say(spending_line(calls), stderr=True)
        for problem in server.core.settings.counted(server.problems):
            if problem.severity == "warning":
                say_problem(problem)
        failure = f"The command exited {status}." if status else ""
        if errors := errors_of(server):
            errors = with_fixes_for_a_command(errors, has_failed=status != 0, has_called=bool(calls))
            failure = report(errors, server.calls, cassette)
            say(failure, stderr=True)
            status = status or ERRORS
        if (recorder := server.core.recorder) and recorder.saver.refusal:
            status = status or ERRORS
        if output:
            output.say_outcome("The run failed" if status else "Nothing new was recorded")
        for line in summarize([{**update, "cassette": cassette} for update in updates]):
            say(line, stderr=True)
        if calls_file:
            write_output(calls_file, _calls_json(server), b'[{"number":')
        if report_file:
            write_page(report_file, _page(server, cassette, failure))
    return status


def run_program(server: MockServer, command: Sequence[str], texts: Sequence[str], service: Sequence[str]) -> int:
    """Run a command against a server, with its turns if it has any. Returns the exit status."""
    if texts or service:
        return _converse(server, command, texts, service)
    return run_child(command, variables(server.url))


def _converse(server: MockServer, command: Sequence[str], texts: Sequence[str], service: Sequence[str]) -> int:
    """Take a program through its turns, and print its output. Returns the first exit status that is not 0."""
    from looptape.cli.drill_session import driving
    from looptape.drills.run import Run, Setup
    from looptape.drills.targets.program import Program
    from looptape.drills.targets.stage import Stage

    run = Run((), None, Setup())
    run.attach(server.core)
    with driving():
        program = Program(command=command, texts=texts, service=service, timeout=math.inf)
        with closing(Stage(program, variables(server.url))) as stage:
            stage.play(run, _show_output)
    if len(run.trace.turns) < len(texts):
        say(f"looptape: the command ended after {len(run.trace.turns)} of its {len(texts)} turns.", stderr=True)
    statuses = [turn.status for turn in run.trace.turns if turn.status]
    return abs(statuses[0]) if statuses else int(len(run.trace.turns) < len(texts))


def _show_output(stdout: str, stderr: str) -> None:
    if stdout:
        say(stdout.removesuffix("\n"))
    if stderr:
        say(stderr.removesuffix("\n"), stderr=True)


def _server(cassette: str, **options: Any) -> MockServer:
    """Return a server whose hints name the flags of `run`. Exits if there is no cassette to play."""
    try:
        server = MockServer(cassette, **options)
    except MissingCassette as error:
        fail(f"{error}. Check the name, or record it with {ON_RUN.record_missing}. `looptape draft` needs no key.")
    server.core.word_hints(ON_RUN)
    return server


def errors_of(server: MockServer) -> list[Problem]:
    """Return the run's errors, with unused replies, which must be known before a recording is saved."""
    server.core.report_unused()
    return [problem for problem in server.core.settings.counted(server.problems) if problem.severity == "error"]


def _calls_json(server: MockServer) -> bytes:
    """Return the calls as `GET calls` gives them, but scrubbed like everything else that is written to a file."""
    state = server.core.state
    calls = decode(encode(described_calls(state.log)))
    return encode(state.player.scrubber.value(calls))


def _page(server: MockServer, name: str, failure: str) -> bytes:
    """Return the inspector as one file that shows the run."""
    session = server_session(server.core.state, name=name, failure=failure)
    session["outcome"] = "failed" if failure else "passed"
    session["allowed"] = sorted(server.core.excused_rules())
    return tests_page([session])
