"""The user's command as an agent for the drills to run."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from looptape.harness.cli.child import CapturedRuns, Starter, start_captured
from looptape.harness.drills.drill import Outcome
from looptape.harness.drills.stderr import error_line
from looptape.harness.intercept.environment import variables
from looptape.mock_server.model.wording import clip


class CommandAgent:
    """A command as an `Agent`. Enter it on the main thread, and then call it from any number of threads at once."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self._timeout = timeout
        self._runs = CapturedRuns(timeout)
        self._start: Starter = partial(start_captured, command)
        self._exits = ExitStack()

    def __enter__(self) -> "CommandAgent":
        self._exits.enter_context(self._runs)
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def stop(self) -> None:
        """Kill the runs that are under way, and any that starts later, so that the threads which wait for them end."""
        self._runs.stop()

    def __call__(self, url: str) -> Outcome:
        status, stdout, stderr = self._runs.run(self._start, variables(url))
        crash = self._describe_crash(status, stderr)
        return Outcome((), (), crash, hung=status is None, status=status, stdout=stdout, stderr=stderr)

    def _describe_crash(self, status: int | None, stderr: str) -> str:
        if status == 0:
            return ""
        if status is None:
            crash = f"hung, and was ended after {self._timeout:g} s"
        elif status > 0:
            crash = f"exited {status}"
        else:
            crash = f"was ended by signal {-status}"
        if line := error_line(stderr):
            crash += f": {clip(line, 160)}"
        return crash
