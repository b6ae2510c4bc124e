"""Start the interpreter that holds a command's third-party modules, and ask it for runs."""

import json
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from _looptape_server.model.wording import clip
from looptape.drills.targets.processes import Output, Process, kill_group, start
from looptape.drills.targets.python_command import PythonCommand
from looptape.drills.targets.stderr import error_line


class StaysCold(Exception):
    """A fork cannot stand in for a new process, for this reason."""


class ForkServer:
    """An interpreter that has imported the modules which the file `imports` lists."""

    def __init__(
        self, command: PythonCommand, variables: Mapping[str, str | None], imports: Path, timeout: float
    ) -> None:
        """Wait until it is ready. Raises StaysCold."""
        self._control, theirs = socket.socketpair()
        with theirs, closing(Output(imports.with_name(f"imports-{id(self)}.log"))) as log:
            words = command.bootstrapped("serve", str(imports), str(theirs.fileno()))
            streams = (subprocess.PIPE, log.descriptor, log.descriptor)
            self._process = start(words, variables, streams, pass_fds=[theirs.fileno()])
        try:
            self._await_ready(log, timeout)
        except BaseException:
            self.close()
            raise

    def _await_ready(self, log: Output, timeout: float) -> None:
        self._control.settimeout(timeout)
        try:
            ready = self._control.recv(16)
        except TimeoutError:
            raise StaysCold(f"its imports took over {timeout:g} s") from None
        if not ready:
            raise StaysCold(clip(error_line(log.take()), 160) or "its imports ended the interpreter")

    def fork(self, command: PythonCommand, streams: Sequence[int]) -> Process:
        """Start a run. Raises ConnectionError if the server has gone."""
        channel, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control, [b"."], [theirs.fileno(), *streams])
            channel.sendall(json.dumps(list(command.program)).encode() + b"\n")
            return _ForkedRun(channel)
        except BaseException:
            channel.close()
            raise

    def close(self) -> None:
        self._control.close()
        kill_group(self._process)
        self._process.wait()


class _ForkedRun:
    """A run as a `Process`. It is no child of this process, so its id and its status come over a socket."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._returncode: int | None = None
        self.pid = self._read_number(b"pid")

    def wait(self, timeout: float | None = None) -> int:
        if self._returncode is None:
            self._channel.settimeout(timeout)
            returncode: int = -signal.SIGKILL  # If the server has gone, it was killed.
            try:
                with suppress(ConnectionError):
                    returncode = self._read_number(b"returncode")
            except TimeoutError:
                raise subprocess.TimeoutExpired("a warm run", timeout or 0) from None
            self._returncode = returncode
            self._channel.close()
        return self._returncode

    def _read_number(self, label: bytes) -> int:
        line = b""
        while not line.endswith(b"\n"):
            if not (byte := self._channel.recv(1)):
                raise ConnectionError("the fork server has gone")
            line += byte
        found, number = line.split()
        if found != label:
            raise ConnectionError("the run ended before it began")
        return int(number)
