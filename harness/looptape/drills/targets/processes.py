"""Start a program in a session of its own, watch it, and leave nothing of it behind."""

import os
import platform
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import psutil

from looptape.intercept.environment import environment_with

_TAIL_BYTES = 1_000_000
_READ_SYSCALL = {"x86_64": "0", "aarch64": "63"}.get(platform.machine())


class CannotStart(Exception):
    """A program could not be started."""

    def __init__(self, program: str, error: OSError) -> None:
        self.program = program
        self.error = error


class Process(Protocol):
    """A process that leads a group of its own."""

    pid: int

    def wait(self, timeout: float | None = None) -> int:
        """Return the `returncode`. Raises `subprocess.TimeoutExpired`."""


def start(command: Sequence[str], variables: Mapping[str, str | None], streams: Sequence[int], **more: Any) -> Process:
    """Start a command on these three descriptors, with `variables` set, or unset where they are None."""
    environment = environment_with(variables)
    stdin, stdout, stderr = streams
    try:
        return subprocess.Popen(
            command, env=environment, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True, **more
        )
    except OSError as error:
        raise CannotStart(command[0], error) from None


def status_within(process: Process, seconds: float) -> int | None:
    """Return the exit status, or None if the process is still running after this time."""
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None


def signal_group(process: Process, number: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(process.pid, signal.SIGTERM)
        else:
            os.killpg(process.pid, number)


def kill_group(process: Process) -> None:
    """Kill a process and the others of its group, if any is left."""
    signal_group(process, getattr(signal, "SIGKILL", signal.SIGTERM))


def family(process: Process) -> list[psutil.Process]:
    """Return a process and its descendants, or nothing if it has ended."""
    try:
        leader = psutil.Process(process.pid)
        return [leader, *leader.children(recursive=True)]
    except psutil.Error:
        return []


def thread_count(process: Process) -> int:
    try:
        return int(psutil.Process(process.pid).num_threads())
    except psutil.Error:
        return 0


def is_computing(members: Sequence[psutil.Process]) -> bool:
    """True if any thread of these processes is running, or waits for a core or for the disk."""
    with suppress(psutil.Error):
        for member in members:
            threads = [psutil.Process(one.id) for one in member.threads()] if sys.platform == "linux" else [member]
            if any(thread.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for thread in threads):
                return True
    return False


def is_blocked_reading(pid: int, pipe: int) -> bool:
    """True if a process's main thread waits in `read` on a pipe. Only Linux can tell."""
    try:
        number, descriptor, *_ = Path(f"/proc/{pid}/syscall").read_text(encoding="ascii").split()
        return number == _READ_SYSCALL and os.path.samestat(
            Path(f"/proc/{pid}/fd/{int(descriptor, 16)}").stat(), os.fstat(pipe)
        )
    except (OSError, ValueError):
        return False


class Output:
    """A file that takes a stream. A pipe would be held open by any process that the program leaves behind."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._taken = 0
        self.descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)

    @property
    def size(self) -> int:
        """How many bytes have come since the last `take`."""
        return self._file.stat().st_size - self._taken

    def take(self) -> str:
        """Return what has come since the last time, or the end of that."""
        with self._file.open("rb") as file:
            file.seek(self._taken + max(0, self.size - _TAIL_BYTES))
            text = file.read().decode(errors="replace")
            self._taken = file.tell()
        return text

    def close(self) -> None:
        os.close(self.descriptor)
