"""A run of tests in which no call may go live, whether or not a tape is open."""

import os
from collections.abc import Callable
from enum import Enum, auto

from msgspec.structs import replace

from _looptape_server.core import Core
from _looptape_server.engine.relay import pass_through
from _looptape_server.model.http import HttpRequest, HttpResponse, Relay
from _looptape_server.model.problem import Problem, Unanswerable, own_problem
from _looptape_server.model.wording import clip
from _looptape_server.net.listener import Listener
from _looptape_server.providers.registry import find_route, refusal
from _looptape_server.recording.destination import Destination

_STRAY_HINT = (
    'Mark the test with `@pytest.mark.cassette("name.yaml")`, or use the `tape` fixture. '
    "At import, or in a fixture wider than a test, put the call inside `with Tape(...)`. "
    "If it is meant to reach the real provider, and may cost money, mark the test with `@pytest.mark.live`."
)
_FORK_HINT = "A forked test needs a tape of its own: use the `tape` fixture, or another of function scope."
# An async client outlasts each test's event loop, and would try an idle connection that belongs to a closed one.
_NO_KEEP_ALIVE = {"connection": "close"}


class RunningTest(Enum):
    """What the test that is running has asked for."""

    NOTHING = auto()
    TAPE = auto()
    LIVE = auto()


class OfflineRun:
    """Has one URL that outlasts tapes and leads to the innermost. One process at a time answers at it."""

    def __init__(
        self, innermost: Callable[[], Core | None], on_stray: Callable[[Problem], None], environment: dict[str, str]
    ) -> None:
        """`on_stray` is told of each request that found no tape. `environment` is what pytest was started with."""
        self.on_stray = on_stray
        self.environment = environment
        self.variables_after_collection = dict(os.environ)
        """What a test finds unless it sets a variable itself. It includes what was loaded from a `.env` file."""
        self.test = RunningTest.NOTHING
        self.in_wide_fixture = False
        """Whether a fixture is being set up that will outlast the test."""
        self.holds_environment = False
        """Whether this process's own variables point at the run's URL, and not only those of its children."""
        self._innermost = innermost
        self._listener = Listener(self._answer, may_block=self._may_block)
        self._pid: int | None = os.getpid()
        """The process that answers. None while it is paused."""
        self.url = self._listener.url

    @property
    def answers_here(self) -> bool:
        """False in a forked child that has not taken the URL over. Its parent cannot lead a call to its tapes."""
        return self._pid == os.getpid()

    def pause(self) -> None:
        """Stop answering, so that a child that is about to be forked can take over."""
        self._listener.pause()
        self._pid = None

    def resume(self) -> None:
        """Answer in this process, if the URL is paused."""
        if self._pid is None:
            self._listener.resume()
            self._pid = os.getpid()

    def close(self) -> None:
        self._listener.close()

    def _may_block(self) -> bool:
        core = self._innermost()
        return core is not None and core.may_block()

    def _answer(self, request: HttpRequest) -> HttpResponse | Relay:
        core = self._innermost()
        what_happened = f"{request.method} {clip(request.path, 200)} came"
        if core and core.is_inherited:
            problem = own_problem("no-cassette", f"{what_happened} for a tape of the parent process", _FORK_HINT)
            response = self._refuse(problem, request)
        elif core:
            response = core.handle(request)
        elif self.test is RunningTest.LIVE:
            response = self._send_live(request)
        else:
            response = self._refuse(stray(what_happened), request)
        if isinstance(response, Relay):
            return replace(response, added_headers=_NO_KEEP_ALIVE)
        return replace(response, headers=response.headers | _NO_KEEP_ALIVE)

    def _send_live(self, request: HttpRequest) -> HttpResponse | Relay:
        """Send a live test's request on. It comes from a client or a service that was given the run's URL earlier."""
        try:
            return pass_through(Destination(None, os.environ), find_route(request))
        except Unanswerable as error:
            return refusal(error.problem, request)

    def _refuse(self, problem: Problem, request: HttpRequest) -> HttpResponse | Relay:
        self.on_stray(problem)
        return refusal(problem, request)


def stray(what_happened: str) -> Problem:
    """Return the problem of a request that was made while no tape was open."""
    return own_problem("no-cassette", f"{what_happened} while no tape was open", _STRAY_HINT)
