"""The requests and problems so far."""

from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from _looptape_server.history.call import Call, CallDetails, Request
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.memory import Memory
from _looptape_server.model.problem import Problem, as_warning
from _looptape_server.settings import Settings

_OVERHEAD = 6000
"""Roughly the bytes that an entry takes beside its bodies."""
_MAX_PROBLEMS = 2000
_MAX_MESSAGE = 4000


class Log:
    """What a server has received, and the problems that it found.

    With a `cap` in bytes, the oldest requests are dropped, and with them what the server remembers of them.
    """

    def __init__(self, settings: Settings, cap: int | None = None) -> None:
        self.settings = settings
        self.memory = Memory()
        self.requests: deque[Request] = deque()
        self.problems: deque[Problem] = deque(maxlen=_MAX_PROBLEMS if cap else None)
        self.overflow: tuple[Problem, Call] | None = None
        """The latest call that overflowed its model's window, until a call is answered after it."""
        self.not_held: dict[int | None, list[Problem]] = {}
        """The errors for going on from a call whose reply a WebSocket did not hold, until the client recovers."""
        self.call_count = 0
        self.dropped = 0
        self.version = 0
        """Rises with every change."""
        self.on_finished: Callable[[Request, list[Problem]], None] | None = None
        self.cap = cap
        self._calls: dict[int, Call] = {}
        self._sizes: deque[int] = deque()
        self._total_size = 0
        self._warned: set[int] = set()
        self._new_problems: list[Problem] = []

    @property
    def calls(self) -> list[Call]:
        return list(self._calls.values())

    def emptied(self) -> "Log":
        """Return a new log with the same settings."""
        log = Log(self.settings, self.cap)
        log.on_finished = self.on_finished
        return log

    def add(self, request: Request) -> None:
        self.requests.append(request)
        if isinstance(request, Call):
            self._calls[request.number] = request
        self.version += 1

    def add_call(self, request: HttpRequest, details: CallDetails) -> Call:
        """Log a request to a model under the next number."""
        self.call_count += 1
        details.prices = self.settings.prices
        call = Call(request, self.call_count, details)
        self.add(call)
        return call

    def call(self, number: int | None) -> Call | None:
        """Return the call with a number, unless it has been dropped."""
        return self._calls.get(number or 0)

    def finish(self, request: Request, size: int) -> None:
        """Note that a request has its response, and about how many bytes it holds on to."""
        self.version += 1
        if self.on_finished:
            self.on_finished(request, self._new_problems)
        self._new_problems = []
        if self.cap is None:
            return
        self._sizes.append(size + _OVERHEAD)
        self._total_size += self._sizes[-1]
        while self._total_size > self.cap and len(self._sizes) > 1:
            self._total_size -= self._sizes.popleft()
            oldest = self.requests.popleft()
            self.dropped += 1
            if isinstance(oldest, Call):
                del self._calls[oldest.number]
                if oldest.details.served:
                    self.memory.forget(oldest.details.served)

    def report_overflow(self, *, cut_run_short: bool) -> None:
        """Report an overflow from which the code did not recover. It is an error if it left the cassette unplayed."""
        if self.overflow:
            problem, call = self.overflow
            self.report(problem if cut_run_short else as_warning(problem), call)

    def report(self, problem: Problem, call: Call | None = None) -> None:
        """Add a problem, unless its rule is disabled.

        A warning is added only once, since each call repeats the history and the tools of the one before.
        """
        if problem.rule in self.settings.disabled:
            return
        if self.settings.strict:
            problem = replace(problem, severity="error")
        if problem.severity == "warning":
            key = hash((problem.rule, problem.message))
            if key in self._warned:
                return
            if self.cap and len(self._warned) >= _MAX_PROBLEMS:
                self._warned.clear()
            self._warned.add(key)
        if self.cap:
            problem = replace(problem, message=problem.message[:_MAX_MESSAGE])
        problem = replace(problem, call=call.number if call else None)
        self.problems.append(problem)
        self._new_problems.append(problem)
        self.version += 1
