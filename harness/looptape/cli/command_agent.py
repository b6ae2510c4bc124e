"""The user's command as an agent for the drills to run."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from _looptape_server.model.wording import clip
from _looptape_server.redaction.messages import without_secrets
from looptape.cli.child import CapturedRuns, Process, Starter, start_captured
from looptape.cli.terminal import say
from looptape.cli.warm import StaysCold
from looptape.cli.warm.agreement import check_same_content, check_same_ending
from looptape.cli.warm.fork_server import fork_server
from looptape.cli.warm.python_command import PythonCommand
from looptape.drills.drill import Outcome
from looptape.drills.stderr import error_line
from looptape.intercept.environment import variables

_FEWEST_WARM_RUNS = 3
"""Warming up takes as long as two cold runs."""


class CommandAgent:
    """A command as an `Agent`. Enter it on the main thread, and then call it from any number of threads at once."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self._command = command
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

    def warm_up(self, cold: Outcome, play_plain: Callable[[], Outcome], runs: int) -> None:
        """Fork the later runs from one interpreter, if that agrees with the `cold` plain run. If not, say why.

        `play_plain` runs this agent on the plain cassette again, and `runs` is about how many runs are to come.
        """
        if runs < _FEWEST_WARM_RUNS:
            return
        try:
            self._start_forking(cold, play_plain)
        except StaysCold as reason:
            self._start = partial(start_captured, self._command)
            say(without_secrets(f"looptape: each run starts cold: {reason}"), style="dim", stderr=True)

    def _start_forking(self, cold: Outcome, play_plain: Callable[[], Outcome]) -> None:
        command = PythonCommand.parse(self._command)
        if not hasattr(os, "fork"):
            raise StaysCold("this system cannot fork")
        with ExitStack() as exits, TemporaryDirectory() as folder:
            say("[warm-up] plain, to list the imports", style="dim", stderr=True)
            imports = Path(folder, "imports.json")
            self._start = partial(start_captured, command.bootstrapped("list", str(imports)))
            cold_again = play_plain()
            check_same_ending(cold, cold_again, "a second plain run")
            if not imports.exists():
                raise StaysCold("the command ends without running its exit handlers")

            say("[warm-up] plain, in a fork", style="dim", stderr=True)
            self._start = partial(
                self._fork_or_start, exits.enter_context(fork_server(command, imports, self._timeout))
            )
            warm = play_plain()
            check_same_ending(cold, warm, "a warm plain run")
            check_same_content(cold, cold_again, warm)
            self._exits.push(exits.pop_all())

    def _fork_or_start(
        self, fork: Starter, wanted: Mapping[str, str | None], stdout: IO[bytes], stderr: IO[bytes]
    ) -> Process:
        try:
            return fork(wanted, stdout, stderr)
        except ConnectionError:  # The fork server was killed, which is no failure of the agent.
            return start_captured(self._command, wanted, stdout, stderr)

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
