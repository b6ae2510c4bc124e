"""One run of the user's program against a server, and its verdict."""

from collections.abc import Sequence

from harness.cli.child import run_child
from harness.cli.failure import ERRORS, failing_on_bad_cassette
from harness.cli.recording import Target
from harness.cli.terminal import say, say_problem
from harness.environment import variables
from harness.report import report
from mock_server import MockServer, Problem


class _Server(MockServer):
    def errors(self) -> list[Problem]:
        """Unused replies included, which must be known before a recording is saved."""
        self._finish()
        return [problem for problem in self.problems if problem.severity == "error"]


def run_session(cassette: str, command: Sequence[str], record: str, upstream: str | None) -> int:
    """The status to exit with."""
    target = None if record == "none" else Target(cassette)
    with failing_on_bad_cassette():
        server = _Server(cassette, record=record, upstream=upstream).start()
        passed = False
        try:
            status = run_child(command, variables(server.url))
            passed = status == 0 and not server.errors()
        finally:
            server.stop(save=passed)
        for problem in server.problems:
            if problem.severity == "warning":
                say_problem(problem)
        if errors := server.errors():
            say(report(errors, server.calls, cassette), stderr=True)
        status = status or (ERRORS if errors else 0)
        if target:
            target.say_outcome("The run failed" if status else "Nothing new was recorded")
    return status
