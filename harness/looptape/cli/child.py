"""Run the user's program in the foreground, as a shell would."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from looptape.cli.terminal import fail
from looptape.intercept.environment import environment_with

# The exit statuses that a shell uses.
_CANNOT_RUN = 126
_NOT_FOUND = 127
SIGNALLED = 128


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
        return SIGNALLED - status
    return status


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Have a stop signal raise, so that the programs which run in sessions of their own are ended on the way out."""
    handlers: dict[int, Any] = {number: lambda number, frame: sys.exit(SIGNALLED + number) for number in stop_signals()}
    # A child would inherit an ignored SIGINT, and could then not be interrupted.
    handlers.setdefault(signal.SIGINT, lambda number, frame: None)
    previous_handlers = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _start(command: Sequence[str], variables: Mapping[str, str | None]) -> subprocess.Popen[bytes]:
    """Start a command with `variables` set in its environment, or unset where they are None. Exits if it cannot."""
    try:
        return subprocess.Popen(command, env=environment_with(variables))
    except OSError as error:
        fail_to_start(command[0], error)


def fail_to_start(program: str, error: OSError) -> NoReturn:
    if isinstance(error, FileNotFoundError):
        message = f"cannot run {program!r}: there is no such program."
        if " " in program:
            message += " Give the program and its arguments as separate words."
        fail(message, _NOT_FOUND)
    message = f"cannot run {program!r}: {error.strerror}."
    if program.endswith(".py"):
        message += f" Try `-- python {program}`."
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
