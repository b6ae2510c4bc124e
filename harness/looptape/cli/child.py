"""Run the user's program: in the foreground as a shell would, or captured and with a time limit."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any, Protocol

from looptape.cli.terminal import fail

# The exit statuses that a shell uses.
_CANNOT_RUN = 126
_NOT_FOUND = 127
_SIGNALLED = 128

_TAIL_BYTES = 1_000_000


def stop_signals() -> list[signal.Signals]:
    """Return the signals that ask this process to end, except those that it ignores, as under `nohup`."""
    available = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in available if signal.getsignal(number) != signal.SIG_IGN]


def run_child(command: Sequence[str], variables: Mapping[str, str | None]) -> int:
    """Run a command on this terminal, forwarding signals to it. Returns its exit status as a shell would give it."""
    child: subprocess.Popen[bytes] | None = None
    pending: list[int] = []

    def forward(number: int, frame: object) -> None:
        if child is None:
            pending.append(number)
        elif number != signal.SIGINT or not _in_foreground():
            child.send_signal(number)

    previous_handlers = {number: signal.signal(number, forward) for number in stop_signals()}
    try:
        child = _start(command, variables)
        for number in pending:
            child.send_signal(number)
        status = child.wait()
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
    if status < 0:  # The child was ended by signal number `-status`.
        return _SIGNALLED - status
    return status


class Process(Protocol):
    """A process that leads a group of its own."""

    pid: int

    def wait(self, timeout: float | None = None) -> int:
        """Return the `returncode`. Raises `subprocess.TimeoutExpired`."""


Starter = Callable[[Mapping[str, str | None], IO[bytes], IO[bytes]], Process]
"""Starts the user's program, given its variables, and the files for its stdout and its stderr."""


class CapturedRuns:
    """Runs a program with no terminal and with a time limit, from any number of threads at once.

    Enter it on the main thread. A stop signal then raises there, and leaving kills the runs that are under way: each
    has a session of its own, so it would outlive this process.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._running: set[Process] = set()
        self._stopped = False
        self._handled: list[signal.Signals] = []

    def __enter__(self) -> "CapturedRuns":
        self._handled = [number for number in stop_signals() if signal.getsignal(number) == signal.SIG_DFL]
        for number in self._handled:
            signal.signal(number, lambda number, frame: sys.exit(_SIGNALLED + number))
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        for number in self._handled:
            signal.signal(number, signal.SIG_DFL)

    def stop(self) -> None:
        """Kill the runs that are under way, and any that starts later."""
        with self._lock:
            self._stopped = True
            for process in self._running:
                kill_group(process)

    def run(self, start: Starter, variables: Mapping[str, str | None]) -> tuple[int | None, str, str]:
        """Run the program, and then kill whatever it left running.

        Returns its `returncode`, or None if it timed out, and the ends of its stdout and its stderr.
        """
        # Files and not pipes, which a process that the program leaves behind would hold open.
        with TemporaryFile() as stdout, TemporaryFile() as stderr:
            process = start(variables, stdout, stderr)
            try:
                with self._lock:
                    self._running.add(process)
                    if self._stopped:
                        kill_group(process)
                status: int | None = process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                status = None
            finally:
                with self._lock:
                    self._running.discard(process)
                    kill_group(process)
                process.wait()
            return status, tail(stdout), tail(stderr)


def start_captured(
    command: Sequence[str], variables: Mapping[str, str | None], stdout: IO[bytes], stderr: IO[bytes], **options: Any
) -> Process:
    """Start a command in a session of its own, with no stdin."""
    return _start(
        command, variables, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True, **options
    )


def _start(command: Sequence[str], variables: Mapping[str, str | None], **options: Any) -> subprocess.Popen[bytes]:
    """Start a command with `variables` set in its environment, or unset where they are None. Exits if it cannot."""
    environment = {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
    try:
        return subprocess.Popen(command, env=environment, **options)
    except FileNotFoundError:
        message = f"cannot run {command[0]!r}: there is no such program."
        if " " in command[0]:
            message += " Give the program and its arguments as separate words."
        fail(message, _NOT_FOUND)
    except OSError as error:
        message = f"cannot run {command[0]!r}: {error.strerror}."
        if command[0].endswith(".py"):
            message += f" Try `-- python {command[0]}`."
        fail(message, _CANNOT_RUN)


def _in_foreground() -> bool:
    """True if this process is in a terminal's foreground.

    The terminal then sends Ctrl-C to the child as well, and a second one would cut its clean-up short.
    """
    if not hasattr(os, "tcgetpgrp"):
        return True
    return any(os.isatty(stream) and _is_foreground_of(stream) for stream in range(3))


def _is_foreground_of(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:
        return False


def kill_group(process: Process) -> None:
    """Kill a process and the others of its group, if any is left."""
    if sys.platform == "win32":
        with suppress(OSError):
            os.kill(process.pid, signal.SIGTERM)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def tail(file: IO[bytes]) -> str:
    """Return the end of a file as text."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _TAIL_BYTES))
    return file.read().decode(errors="replace")
