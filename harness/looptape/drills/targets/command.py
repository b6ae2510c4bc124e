"""The user's command as a target for the drills."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue

from _looptape_server import MockServer
from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.net.listener import Listener
from _looptape_server.wire.json_values import decode, encode
from looptape.drills.run import Run
from looptape.drills.targets import inside
from looptape.drills.targets.fork_server import ForkServer, StaysCold
from looptape.drills.targets.inside._looptape_probe import PORT_VARIABLE
from looptape.drills.targets.program import Program
from looptape.drills.targets.python_command import PythonCommand
from looptape.drills.targets.stage import Stage
from looptape.intercept.environment import variables


class _Job:
    """A stage with its own server. The address stays, so a service or a preloaded module can keep it."""

    def __init__(self, program: Program, server: MockServer, exits: ExitStack) -> None:
        self._core = server.start().core
        exits.callback(server.stop, save=False)
        self._run: Run | None = None
        probe = Listener(self._hear_probe, may_block=lambda: True)
        exits.callback(probe.close)
        path = os.pathsep.join(filter(None, [str(Path(inside.__file__).parent), os.environ.get("PYTHONPATH")]))
        wanted = {**variables(server.url), PORT_VARIABLE: probe.url.rpartition(":")[2], "PYTHONPATH": path}
        self.stage = exits.enter_context(closing(Stage(program, wanted, has_probe=True)))

    def play(self, run: Run) -> None:
        self._core.restart(None)
        run.attach(self._core)
        self._run = run
        self.stage.play(run)
        run.finish()

    def _hear_probe(self, request: HttpRequest) -> HttpResponse:
        order = self._run.tell(decode(request.body)) if self._run else {}
        return HttpResponse(200, {}, [encode(order)])


class CommandTarget:
    """Plays runs from any number of threads at once. Closing it ends every process that it started."""

    def __init__(
        self, program: Program, make_server: Callable[[], MockServer], notify: Callable[[str], None], *, cold: bool
    ) -> None:
        self.abilities = program.abilities()
        self._program = program
        self._make_server = make_server
        self._notify = notify
        may_fork = hasattr(os, "fork") and not cold and not program.service
        self._python = PythonCommand.parse(program.command) if may_fork else None
        self._exits = ExitStack()
        self._lock = threading.Lock()
        self._jobs: list[_Job] = []
        self._idle: SimpleQueue[_Job] = SimpleQueue()
        self._imports: Path | None = None

    def play(self, run: Run) -> None:
        with self._lock:
            job = self._new_job() if self._idle.empty() else self._idle.get()
        try:
            if self._python and self._imports is None:
                self._imports = job.stage.imports = job.stage.folder / "imports.json"
            elif self._python and not job.stage.fork_server:
                self._warm_up(job.stage)
            job.play(run)
        finally:
            job.stage.imports = None
            self._idle.put(job)

    def _new_job(self) -> _Job:
        self._jobs.append(_Job(self._program, self._make_server(), self._exits))
        return self._jobs[-1]

    def _warm_up(self, stage: Stage) -> None:
        try:
            if not (self._python and self._imports and self._imports.exists()):
                raise StaysCold("the command ends without running its exit handlers")
            stage.fork_server = ForkServer(self._python, stage.variables, self._imports, self._program.timeout)
        except StaysCold as reason:
            self._python = None
            self._notify(f"each run starts cold: {reason}")

    def cool_down(self) -> bool:
        """Start a new interpreter for each run from now on. False if that is so already."""
        warm = [job.stage for job in self._jobs if job.stage.fork_server]
        for stage in warm:
            assert stage.fork_server
            stage.fork_server.close()
            stage.fork_server = self._python = None
        if warm:
            self._notify("each run starts cold: a plain run in a fork went otherwise than in a new interpreter")
        return bool(warm)

    def stop(self) -> None:
        """Kill what is running, so that the threads which wait for it end."""
        for job in self._jobs:
            job.stage.stop()

    def close(self) -> None:
        self._exits.close()
