"""Run the user's program: in the foreground as a shell would, or captured and with a time limit."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Any

from looptape.harness.cli.terminal import fail

# The exit statuses that a shell uses.
_CANNOT_RUN = 126
_NOT_FOUND = 127
_SIGNALLED = 128

_TAIL_BYTES = 16_000
_TAIL_LINES = 15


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


def run_captured(
    command: Sequence[str], variables: Mapping[str, str | None], timeout: float
) -> tuple[int | None, list[str]]:
    """Run a command with no terminal, and then kill whatever it left running.

    Returns its `returncode`, or None if it timed out, and the last lines of its stderr.
    """
    # A file and not a pipe, which a process that the command leaves behind would hold open.
    with TemporaryFile() as stderr, _exiting_on_signals():
        child = _start(
            command,
            variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            status: int | None = child.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _kill_group(child)
        return status, _tail(stderr)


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


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turn the stop signals into `SystemExit`, so that clean-up runs.

    The command has a session of its own, so it would outlive a signal that ended this process outright.
    """
    numbers = [number for number in stop_signals() if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, frame: sys.exit(_SIGNALLED + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()


def _tail(file: IO[bytes]) -> list[str]:
    """Return the last lines of a file, without the blank ones."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _TAIL_BYTES))
    lines = file.read().decode(errors="replace").splitlines()
    return [line for line in lines if line.strip()][-_TAIL_LINES:]
