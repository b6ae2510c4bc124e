"""Where the runs of a command take place, one after another."""

import os
import signal
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from looptape.drills.run import Run
from looptape.drills.targets import processes
from looptape.drills.targets.chat import Chat, Show
from looptape.drills.targets.fork_server import ForkServer
from looptape.drills.targets.idleness import Prompt
from looptape.drills.targets.inside._looptape_probe import PORT_VARIABLE
from looptape.drills.targets.processes import Output, Process, kill_group, signal_group, status_within
from looptape.drills.targets.program import Program, Unusable, filled
from looptape.drills.targets.python_command import PythonCommand
from looptape.drills.targets.stderr import error_line
from looptape.drills.trace import Turn

_SHUTDOWN_SECONDS = 3


class Stage:
    """Starts a program's processes under one set of variables. Closing it ends all of them."""

    def __init__(self, program: Program, variables: Mapping[str, str | None], *, has_probe: bool = False) -> None:
        self.program = program
        self.variables = {**variables, "PYTHONUNBUFFERED": "1"}
        self.fork_server: ForkServer | None = None
        self.imports: Path | None = None
        """Where a Python command is to list what it imports."""
        self._has_probe = has_probe
        self._exits = ExitStack()
        self.folder = Path(self._exits.enter_context(TemporaryDirectory(prefix="looptape-")))
        self.service_log = self._exits.enter_context(closing(Output(self.folder / "service")))
        self.service: Process | None = None
        self.prompt = Prompt()
        self.port = _free_port()
        self._lock = threading.Lock()
        self._running: list[Process] = []
        self._is_closed = False

    def play(self, run: Run, show: Show = lambda stdout, stderr: None) -> None:
        """Take the program through a run's turns. `show` is given its output as each turn ends."""
        run.trace.names_sessions = self.program.has("session")
        run.trace.is_service = bool(self.program.service)
        self._reset()
        with ExitStack() as exits:
            users = range(2 if run.has("two-users") else 1)
            chats = [exits.enter_context(closing(Chat(self, run, show))) for _ in users]
            run.interrupt = lambda turn: chats[turn.user].interrupt()
            run.kill = lambda turn: chats[turn.user].kill()
            run.output_size = lambda turn: chats[turn.user].stdout.size
            for turns in zip(*(run.turns(self.program.texts or [""], user) for user in users), strict=True):
                if not all(chat.can_go_on for chat in chats):
                    break
                if len(turns) == 1:
                    chats[0].take(turns[0])
                else:
                    self._take_together(run, chats, turns)
            for chat in chats:
                chat.finish()

    def _take_together(self, run: Run, chats: Sequence[Chat], turns: Sequence[Turn]) -> None:
        """Both may say the same, so the second user speaks only once the server holds the first one's call."""
        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(chats[0].take, turns[0])
            run.wait_for_call(turns[0])
            chats[1].take(turns[1])
            first.result()

    def start(self, words: Sequence[str], streams: Sequence[int], *, is_command: bool = False) -> Process:
        """Start a process. The client of a service is no part of the agent, and gets no probe."""
        is_client = is_command and bool(self.program.service)
        variables = {**self.variables, PORT_VARIABLE: None} if is_client else self.variables
        python = PythonCommand.parse(words) if self._has_probe and not is_client else None
        process = None
        if python and is_command and self.fork_server:
            with suppress(ConnectionError):  # The fork server was killed, which is no failure of the program.
                process = self.fork_server.fork(python, streams)
        if python and is_command and self.imports:
            words = python.bootstrapped("list", str(self.imports))
        elif python:
            words = python.bootstrapped("run")
        process = process or processes.start(words, variables, streams)
        with self._lock:
            self._running.append(process)
            if self._is_closed:
                kill_group(process)
        return process

    def end(self, process: Process) -> int:
        """Kill a process and whatever it has left running. Returns its exit status."""
        with self._lock:
            if process in self._running:
                self._running.remove(process)
                kill_group(process)
        return process.wait()

    def start_service(self) -> bool:
        """Start the service, if there is one and it is not running, and wait until it listens. True if it started."""
        if not self.program.service or (self.service and status_within(self.service, 0.001) is None):
            return False
        self.stop_service()
        self.service = self._start_logged(self.program.service)
        deadline = time.monotonic() + self.program.timeout
        while not _is_listening(self.port):
            if (status := status_within(self.service, 0.02)) is not None:
                raise Unusable(f"the service exited {status} before it listened: {error_line(self.service_log.take())}")
            if time.monotonic() > deadline:
                raise Unusable(f"the service did not listen on `{{port}}` within {self.program.timeout:g} s.")
        self.service_log.take()
        return True

    def stop_service(self, *, gently: bool = False) -> None:
        if service := self.service:
            if gently:
                signal_group(service, signal.SIGTERM)
                status_within(service, _SHUTDOWN_SECONDS)
            self.service = None
            self.end(service)

    def _reset(self) -> None:
        if self.program.reset:
            process = self._start_logged(self.program.reset)
            status_within(process, self.program.timeout)
            if status := self.end(process):
                raise Unusable(f"the --reset command exited {status}: {error_line(self.service_log.take())}")

    def _start_logged(self, words: Sequence[str]) -> Process:
        log = self.service_log.descriptor
        with Path(os.devnull).open("rb") as nothing:
            return self.start(filled(words, port=str(self.port)), (nothing.fileno(), log, log))

    def stop(self) -> None:
        """Kill the processes that are running, and any that starts later, so that the threads which wait end."""
        with self._lock:
            self._is_closed = True
            for process in self._running:
                kill_group(process)

    def close(self) -> None:
        with self._exits:
            try:
                self.stop_service(gently=True)
            finally:
                self.stop()
                if self.fork_server:
                    self.fork_server.close()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return int(listening.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0
