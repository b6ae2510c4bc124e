"""Run the user's program with no terminal and a time limit."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO

from looptape.harness.cli.child import start_child, stop_signals
from looptape.harness.intercept.environment import variables
from looptape.mock_server.model.wording import clip

_TAIL_BYTES, _TAIL_LINES = 16_000, 15


class Captured:
    """A command as an agent to drill."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        self._command, self._timeout = command, timeout
        self.stderr: list[str] = []
        """The last lines of the latest run."""

    def __call__(self, url: str) -> tuple[str, bool]:
        nowhere = subprocess.DEVNULL
        # A file and not a pipe, which a process that the command leaves behind would hold open.
        with TemporaryFile() as stderr, _exiting_on_signals():
            child = start_child(
                self._command, variables(url), stdin=nowhere, stdout=nowhere, stderr=stderr, start_new_session=True
            )
            try:
                status: int | None = child.wait(self._timeout)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                _end_group(child)
            self.stderr = _tail(stderr)
        last = f": {clip(self.stderr[-1], 160)}" if self.stderr else ""
        if status is None:
            return f"hung, and was ended after {self._timeout:g} s{last}", True
        how = f"exited {status}" if status > 0 else f"was ended by signal {-status}"
        return f"{how}{last}" if status else "", False


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """The command has a session of its own, so it would outlive a signal that ended this process outright."""
    numbers = [number for number in stop_signals() if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _end_group(child: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()


def _tail(file: IO[bytes]) -> list[str]:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return [line for line in file.read().decode(errors="replace").splitlines() if line.strip()][-_TAIL_LINES:]
