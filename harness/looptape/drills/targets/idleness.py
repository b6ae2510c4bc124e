"""Tell when a program that does not exit has nothing more to do in a turn."""

import time

from msgspec import Struct

from looptape.drills.run import Run
from looptape.drills.targets.processes import Output, Process, family, is_blocked_reading, is_computing, thread_count
from looptape.drills.trace import Turn

_QUIET_AFTER_ANSWER = 0.05
_QUIET_AFTER_OUTPUT = 0.6
_QUIET_WITHOUT_OUTPUT = 3.0


class Prompt(Struct):
    """What has been learned of how a program waits for its next turn."""

    is_visible: bool = False
    """Whether its main thread has been seen to wait on stdin. Idleness anywhere else is then a sleep."""


class Idleness:
    """Watches one turn."""

    def __init__(self, run: Run, turn: Turn, stdout: Output, prompt: Prompt) -> None:
        self._run = run
        self._turn = turn
        self._stdout = stdout
        self._prompt = prompt
        self._activity = run.progress(), 0
        self._since = self._looked_at = time.monotonic()

    def wants_input(self, process: Process, pipe: int) -> bool:
        """True once a program that reads turns from a pipe has finished this one."""
        # After an interrupt, or in a program with threads, work may go on behind the prompt.
        if not self._turn.interruption and is_blocked_reading(process.pid, pipe) and thread_count(process) == 1:
            self._prompt.is_visible = True
            return True
        if not (seconds := self._idle_seconds(process)):
            return False
        if any(is_blocked_reading(member.pid, pipe) for member in family(process)):
            self._prompt.is_visible = True
            return seconds > _QUIET_AFTER_OUTPUT or not self._turn.interruption
        return not self._prompt.is_visible and seconds > self._seconds_needed()

    def has_settled(self, service: Process) -> bool:
        return self._idle_seconds(service) > _QUIET_AFTER_OUTPUT

    def _idle_seconds(self, process: Process) -> float:
        """Return how long nothing has happened. A look at the processes is costly, so between looks this is 0."""
        activity, now = (self._run.progress(), self._stdout.size), time.monotonic()
        if activity == self._activity and not self._run.is_waiting(self._turn):
            if now - max(self._since, self._looked_at) < _QUIET_AFTER_ANSWER:
                return 0
            self._looked_at = now
            if not is_computing(family(process)):
                return now - self._since
        self._activity, self._since = activity, now
        return 0

    def _seconds_needed(self) -> float:
        """After a failed call the program may be waiting to retry, whatever it has printed."""
        last = self._turn.served[-1] if self._turn.served else None
        has_spoken = self._stdout.size > (last.output_so_far if last else 0)
        if not has_spoken or (last and not last.reply.arrives):
            return _QUIET_WITHOUT_OUTPUT
        return _QUIET_AFTER_ANSWER if self._turn.answer and not self._turn.interruption else _QUIET_AFTER_OUTPUT
