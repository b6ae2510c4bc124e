"""Start the interpreter that holds a command's third-party modules, and ask it for runs."""

import json
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from urllib.parse import urlsplit

from _looptape_server.model.wording import clip
from looptape.cli.child import Process, Starter, kill_group, start_captured, tail
from looptape.cli.warm import StaysCold
from looptape.cli.warm.python_command import PythonCommand
from looptape.drills.stderr import error_line
from looptape.intercept.environment import variables

_LOOPBACK = "127.0.0.1"


@contextmanager
def fork_server(command: PythonCommand, imports: Path, timeout: float) -> Iterator[Starter]:
    """Preload the modules that the file `imports` lists, and yield a way to start runs. Raises StaysCold."""
    control, theirs = socket.socketpair()
    with control, theirs, socket.socket() as reserved, TemporaryFile() as stdout, TemporaryFile() as stderr:
        reserved.bind((_LOOPBACK, 0))  # Modules are imported under a URL that nothing answers, and nothing can take.
        address = reserved.getsockname()
        arguments = command.bootstrapped("serve", str(imports), str(theirs.fileno()))
        server = start_captured(arguments, _variables_for(address), stdout, stderr, pass_fds=[theirs.fileno()])
        try:
            theirs.close()
            _await_ready(control, timeout, stderr)
            yield partial(_fork, control, address)
        finally:
            kill_group(server)
            server.wait()


def _variables_for(address: tuple[str, int]) -> Mapping[str, str | None]:
    host, port = address
    return variables(f"http://{host}:{port}")


def _await_ready(control: socket.socket, timeout: float, stderr: IO[bytes]) -> None:
    control.settimeout(timeout)
    try:
        ready = control.recv(16)
    except TimeoutError:
        raise StaysCold(f"its imports took over {timeout:g} s") from None
    if not ready:
        raise StaysCold(clip(error_line(tail(stderr)), 160) or "its imports ended the interpreter")


def _fork(
    control: socket.socket,
    address_at_import: tuple[str, int],
    wanted: Mapping[str, str | None],
    stdout: IO[bytes],
    stderr: IO[bytes],
) -> Process:
    """Start a run. Raises ConnectionError if the server has gone."""
    at_import = _variables_for(address_at_import)
    urls = {name: value for name, value in wanted.items() if value and value != at_import.get(name)}
    url = urlsplit(next(value for value in urls.values() if value.startswith("http://")))
    request = {"variables": urls, "address_at_import": address_at_import, "address": (url.hostname, url.port)}
    channel, theirs = socket.socketpair()
    try:
        with theirs:
            socket.send_fds(control, [b"."], [theirs.fileno(), stdout.fileno(), stderr.fileno()])
        channel.sendall(json.dumps(request).encode() + b"\n")
        return _ForkedRun(channel)
    except BaseException:
        channel.close()
        raise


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
