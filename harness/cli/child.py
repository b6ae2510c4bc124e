"""Run the user's program as a shell would."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from looptape.harness.cli.failure import fail

_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128


def stop_signals() -> list[signal.Signals]:
    """Those that ask this process to end. One that it was told to ignore, as by `nohup`, is left out."""
    known = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in known if signal.getsignal(number) != signal.SIG_IGN]


def run_child(command: Sequence[str], variables: Mapping[str, str | None]) -> int:
    """Its exit status."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, frame: object) -> None:
        if child is None:
            early.append(number)
        elif number != signal.SIGINT or not _in_foreground():
            child.send_signal(number)

    before = {number: signal.signal(number, forward) for number in stop_signals()}
    try:
        child = start_child(command, variables)
        for number in early:
            child.send_signal(number)
        status = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return status if status >= 0 else _SIGNALLED - status


def start_child(command: Sequence[str], variables: Mapping[str, str | None], **options: Any) -> subprocess.Popen[bytes]:
    """A variable that is None is unset."""
    environment = {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
    try:
        return subprocess.Popen(command, env=environment, **options)
    except FileNotFoundError:
        advice = " Give the program and its arguments as separate words." if " " in command[0] else ""
        fail(f"cannot run {command[0]!r}: there is no such program.{advice}", _NOT_FOUND)
    except OSError as error:
        advice = f" Try `-- python {command[0]}`." if command[0].endswith(".py") else ""
        fail(f"cannot run {command[0]!r}: {error.strerror}.{advice}", _CANNOT_RUN)


def _in_foreground() -> bool:
    """If so, the terminal has sent Ctrl-C to the child as well, and a second one would cut its clean-up short."""
    if not hasattr(os, "tcgetpgrp"):
        return True
    return any(os.isatty(stream) and _owns(stream) for stream in range(3))


def _owns(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:
        return False
