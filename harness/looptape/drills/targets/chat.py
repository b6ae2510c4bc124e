"""One user's conversation with a command: say each turn, and know when it is over."""

from __future__ import annotations

import os
import secrets
import select
import signal
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from looptape.drills.run import Run
from looptape.drills.targets.idleness import Idleness
from looptape.drills.targets.processes import (
    Output,
    Process,
    kill_group,
    signal_group,
    status_within,
)
from looptape.drills.targets.program import filled
from looptape.drills.targets.stderr import javascript_crash
from looptape.drills.trace import Turn

if TYPE_CHECKING:
    from looptape.drills.targets.stage import Stage

Show = Callable[[str, str], None]
"""Takes what a program has written to stdout and to stderr."""

_POLL_SECONDS = 0.005
_EXIT_SECONDS = 5


class Chat:
    """A process for each turn, or one that reads the turns from stdin. Either may be the client of a service."""

    def __init__(self, stage: Stage, run: Run, show: Show) -> None:
        self._session = f"looptape{secrets.token_hex(6)}"
        self.stdout = Output(stage.folder / f"{self._session}.out")
        self._stderr = Output(stage.folder / f"{self._session}.err")
        self._stage = stage
        self._program = stage.program
        self._run = run
        self._show = show
        self._process: Process | None = None
        self._stdin: list[int] = []
        """The pipe's two ends. The reading one is kept to see whether a line has been taken."""
        self._last: Turn | None = None

    @property
    def can_go_on(self) -> bool:
        """False once the program is stuck, or has ended and taken its conversation with it."""
        if self._last is None:
            return True
        if self._last.ending not in ("ended", "killed"):
            return False
        return self._process is not None or not self._program.reads_stdin or self._program.has("session")

    def take(self, turn: Turn) -> None:
        """Say a turn's text, and wait until the turn is over."""
        try:
            self._prepare(turn)
            self._run.begin(turn)
            self._last = turn
            process = self._process or self._start(turn)
            if self._program.reads_stdin:
                os.write(self._stdin[1], os.fsencode(turn.text) + b"\n")
            self._watch(process, turn)
            self._collect(turn)
        finally:
            self._run.end(turn)

    def interrupt(self) -> None:
        """Press Ctrl-C."""
        if self._process:
            signal_group(self._process, signal.SIGINT)

    def kill(self) -> None:
        for process in filter(None, (self._stage.service, self._process)):
            kill_group(process)

    def finish(self) -> None:
        """End the input of a program that is still reading, and give it time to save and to exit."""
        if self._process and self._last:
            os.close(self._stdin.pop())
            progress = None
            while progress != self._run.progress() and self._last.ending == "ended":
                progress = self._run.progress()
                if (status := status_within(self._process, _EXIT_SECONDS)) is not None:
                    self._last.status = status
                    break
            self._end_process()
            self._collect(self._last)

    def close(self) -> None:
        self._end_process()
        self.stdout.close()
        self._stderr.close()

    def _prepare(self, turn: Turn) -> None:
        """Restart the program if the plan says so, and start its service if that is not running."""
        if turn.number and self._run.has("restart"):
            self.finish()
            self._stage.stop_service(gently=True)
        is_new = self._stage.start_service() if self._program.service else self._process is None
        turn.after_restart = is_new and turn.number > 0

    def _start(self, turn: Turn) -> Process:
        self._stdin = list(os.pipe())
        if not self._program.reads_stdin:
            os.close(self._stdin.pop())
        words = filled(self._program.command, text=turn.text, session=self._session, port=str(self._stage.port))
        streams = (self._stdin[0], self.stdout.descriptor, self._stderr.descriptor)
        self._process = self._stage.start(words, streams, is_command=True)
        return self._process

    def _end_process(self) -> None:
        if process := self._process:
            self._process = None
            self._stage.end(process)
        while self._stdin:
            os.close(self._stdin.pop())

    def _watch(self, process: Process, turn: Turn) -> None:
        """Wait until the process exits, asks for the next turn, or has to be stopped."""
        progress, progressed_at = self._run.progress(), time.monotonic()
        idle = Idleness(self._run, turn, self.stdout, self._stage.prompt)
        is_heard = False
        while (status := status_within(process, _POLL_SECONDS)) is None:
            if progress != self._run.progress():
                progress, progressed_at = self._run.progress(), time.monotonic()
                self._run.stop_if_overrun(turn)
            if time.monotonic() - progressed_at > self._program.timeout:
                turn.ending = turn.ending or "hung"
            if turn.ending:
                self._stage.stop_service()
                break
            if self._program.reads_stdin and not self._has_unread_input():
                if not is_heard:
                    is_heard = True
                    self._run.on_heard(turn)
                if idle.wants_input(process, self._stdin[0]):
                    return
        turn.status = status
        self._end_process()
        if turn.ending:
            self._stage.stop_service()
        while turn.interruption and self._stage.service and not idle.has_settled(self._stage.service):
            if time.monotonic() - progressed_at > self._program.timeout:
                break
            time.sleep(_POLL_SECONDS)  # A service may well finish a turn whose client has left.

    def _has_unread_input(self) -> bool:
        return sys.platform != "win32" and bool(select.select(self._stdin[:1], [], [], 0)[0])

    def _collect(self, turn: Turn) -> None:
        stdout, stderr = self.stdout.take(), self._stderr.take()
        self._show(stdout, stderr)
        turn.stdout += stdout
        turn.stderr += stderr
        if turn.status and not turn.crash and (crash := javascript_crash(stderr)):
            self._run.note_crash(crash)
