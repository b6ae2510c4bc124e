"""Keep track of the open tapes and the offline runs, and decide where each of this process's requests may go."""

import atexit
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import thread as thread_pools
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit
from weakref import WeakSet

from _looptape_server.core import Core
from _looptape_server.model.problem import Problem, own_problem
from _looptape_server.net.event_loop import is_server_thread
from _looptape_server.net.forks import fork_safe_lock
from _looptape_server.providers.registry import Visitor, is_self_hosted, visitor_for
from looptape.intercept.destinations import (
    Address,
    Target,
    is_closed_port,
    is_own_server,
    is_provider_host,
    is_under,
    model_route,
    target_of,
)
from looptape.intercept.environment import BaseUrl, Environment, base_urls, for_child
from looptape.intercept.offline_run import OfflineRun, RunningTest, stray
from looptape.intercept.patches import Detour, Patches

T = TypeVar("T")

_HINT = (
    "A client keeps the base URL that it was built with. Build it inside the test, or set `looptape_offline = true` "
    "in pytest's configuration, so that one built earlier reaches each test's tape. "
    "If the URL is written in the code or is a setting of your own, give it `tape.url` for the test."
)
_OFFLINE_HINT = (
    "`looptape_offline` is on, but this client did not take its base URL from it. The URL is written in the code, "
    "or something replaced the variable before the client was built, as `load_dotenv(override=True)` does. "
    "If it is a setting of your own, give it `tape.url` for the test."
)
_OWN_SETTING_HINT = (
    "This URL is written in the code, or is a setting of your own. Give it `tape.url` for the test, as with "
    '`monkeypatch.setenv("YOUR_SETTING", tape.url)`. If the call is meant to leave, mark the test `@pytest.mark.live`.'
)
_LEFTOVER_HINT = "Have the test that starts this thread wait for it, while its tape is open."
_TRACE_UPLOAD = "/v1/traces/ingest"
"""The Agents SDK sends this from a thread of its own, long after the test that made the trace. It runs no model."""


class _OpenTape(NamedTuple):
    core: Core
    thread: threading.Thread
    """The one that opened it."""


class _Escape(NamedTuple):
    """A request that would leave for a model."""

    place: str
    """Its destination, for a message. The path is left out, since a gateway's may hold a token."""
    path: str
    """The path that it would have at a tape."""
    hint: str = ""
    """How to lead it to a tape, if the environment has no say in its URL."""
    visitor: Visitor | None = None
    """Set if it was for a compatible server."""


class Interceptor:
    """Points the environment at looptape, and guards the HTTP libraries, while a tape or an offline run is open."""

    def __init__(self) -> None:
        self.environment = Environment()
        self.request_observers: list[Callable[[], None]] = []
        """Each is called by the thread that is about to send a request to looptape, or one that will be stopped."""
        self._patches = Patches(self)
        self._lock = fork_safe_lock()
        self._tapes: list[_OpenTape] = []
        self._runs: list[OfflineRun] = []
        self._leftovers: WeakSet[threading.Thread] = WeakSet()
        """The threads that have outlasted the tape or the run in which they started. They stay offline for good."""
        self._open_addresses: list[Address] = []
        self._closed_addresses: set[Address] = set()

    @contextmanager
    def tape(self, core: Core) -> Iterator[None]:
        """Make this server the innermost tape: calls are led to it, and it is told of every one that is stopped."""
        run = _last(self._runs)
        url = run.url if run and run.holds_environment and run.answers_here else core.url
        with ExitStack() as stack:
            stack.enter_context(self._guarding(core.url))
            if run and run.test is not RunningTest.LIVE:
                stack.enter_context(self._noting_leftovers(but_for_pools=True))
            stack.enter_context(_listed_in(self._tapes, _OpenTape(core, threading.current_thread())))
            stack.enter_context(self.environment.pointing_at(url))
            yield

    @contextmanager
    def offline_run(self, on_stray: Callable[[Problem], None], environment: dict[str, str]) -> Iterator[OfflineRun]:
        """Guard between tapes too. What the run leaves behind, in threads and in `atexit`, stays guarded after it."""
        with closing(OfflineRun(self._innermost_core, on_stray, environment)) as run:
            with self._guarding(run.url), self._noting_leftovers(but_for_pools=False), _listed_in(self._runs, run):
                yield run
        atexit.register(self._guard_exit)  # The last to be registered is the first to run.

    def check(self, target: Target, url: str | None = None) -> Problem | Detour | None:
        """Return what stops a request that is about to be sent, or where it goes instead."""
        if is_server_thread():
            return None
        if target.address in self._open_addresses:
            self._notify_observers()
            return None
        escape = self._escape(target) if self._is_guarded() else None
        if escape is None:
            return None
        self._notify_observers()
        if url and (detour := self._detour(url, escape)):
            return detour
        what_happened = f"a request to {escape.place} was stopped"
        if tape := _last(self._tapes):
            return self._report(tape, what_happened, escape.hint)
        return self._report_stray(what_happened, is_harmless=target.path == _TRACE_UPLOAD)

    def explain_failure(self, target: Target, url: str | None = None) -> Problem | Detour | None:
        """Deal with a request that got no connection, if it went to a tape that has closed.

        Only the tape's own thread counts. Another may be left over from an earlier test, which is no fault of this one.
        """
        tape = _last(self._tapes)
        if tape is None or tape.thread is not threading.current_thread():
            return None
        if target.address not in self._closed_addresses or target.address in self._open_addresses:
            return None
        if url and self._leads_to_tape():
            return Detour(tape.core.url + url.removeprefix(_origin(url)), {})
        return self._report(tape, f"a request went to {target.address}, an earlier tape that has closed")

    def has_closed(self, target: Target) -> bool:
        address = target.address
        return address in self._closed_addresses and address not in self._open_addresses and is_closed_port(address)

    def environment_for_child(self, given: Mapping[str, str] | None) -> Mapping[str, str] | None:
        """Point a process that starts outside any tape at the run's URL, since no guard reaches into it."""
        run = _last(self._runs)
        if run is None or self._tapes:
            return given
        if run.test is RunningTest.LIVE:
            # A service that outlasts the test gets the run's URL, which is live only for as long as the test is.
            if not run.in_wide_fixture:
                return given
        elif run.holds_environment:
            return given
        return for_child(given, run.url, run.variables_after_collection)

    def _is_guarded(self) -> bool:
        """True if the calling thread may not reach a real model now."""
        if threading.current_thread() in self._leftovers:
            return True
        run, tape = _last(self._runs), _last(self._tapes)
        if run and run.test is RunningTest.LIVE:
            return False
        if tape:
            return "live-call" not in tape.core.settings.disabled
        return run is not None

    def _escape(self, target: Target) -> _Escape | None:
        """Describe a request that would reach a real model. None for any other."""
        address = target.address
        visitor = visitor_for(address.host, address.port, target.path)
        prefix = visitor.prefix if visitor else ""
        if is_provider_host(address.host, target.path):
            return _Escape(address.host, prefix + target.path, visitor=visitor)
        route = model_route(target)
        for base in sorted(self._former_urls(), key=lambda base: -len(base.url)):
            if is_under(target, base.url):
                path = base.path_at_tape + target.path.removeprefix(target_of(base.url).path)
                return _Escape(f"{address}, where {base.variable} pointed,", path)
        if route is None or is_own_server(address):
            return None
        # A tape that stands in for a local gateway or a local model has to answer where that is not running.
        tape = _last(self._tapes)
        stands_in = tape and (tape.core.cassette.is_recording or is_self_hosted(tape.core.cassette.provider))
        if not stands_in and is_closed_port(address):
            return None
        place = f"{address}, with the route and the shape of a model call,"
        return _Escape(place, prefix + route, _OWN_SETTING_HINT, visitor)

    def _former_urls(self) -> list[BaseUrl]:
        """Return the base URLs that the user's environment had, before a tape or a run took it over."""
        urls = self.environment.former_urls()
        if run := _last(self._runs):
            urls += base_urls(run.environment)
        return urls

    def _leads_to_tape(self) -> bool:
        """True if the running test has asked for a tape, and so for every model call to be answered by it."""
        run, tape = _last(self._runs), _last(self._tapes)
        return bool(run and run.test is RunningTest.TAPE and tape and "live-call" not in tape.core.settings.disabled)

    def _detour(self, url: str, escape: _Escape) -> Detour | None:
        tape = _last(self._tapes)
        if tape is None:
            return None
        is_leftover = threading.current_thread() in self._leftovers
        if not self._leads_to_tape() and (is_leftover or not _is_expected(escape.visitor, tape)):
            return None
        query = urlsplit(url).query
        recorder = tape.core.recorder
        headers = recorder.destination.meant_for(url) if recorder else {}
        return Detour(tape.core.url + escape.path + (f"?{query}" if query else ""), headers)

    def _report(self, tape: _OpenTape, message: str, hint: str = "") -> Problem | None:
        run = _last(self._runs)
        usual_hint = _OFFLINE_HINT if run and run.holds_environment else _HINT
        problem = own_problem("live-call", message, hint or usual_hint)
        return problem if tape.core.report(problem) else None

    def _report_stray(self, what_happened: str, *, is_harmless: bool) -> Problem:
        thread = threading.current_thread()
        problem = stray(what_happened)
        if thread in self._leftovers:
            message = f"{what_happened}. It came from the thread {thread.name!r}, which has outlasted its test"
            problem = own_problem("no-cassette", message, _LEFTOVER_HINT)
        run = _last(self._runs)
        if run and not is_harmless:
            run.on_stray(problem)
        return problem

    def _notify_observers(self) -> None:
        for observer in self.request_observers:
            observer()

    def _innermost_core(self) -> Core | None:
        tape = _last(self._tapes)
        return tape.core if tape else None

    @contextmanager
    def _guarding(self, url: str) -> Iterator[None]:
        """Keep the HTTP libraries patched, and let requests to this server of looptape's through."""
        address = target_of(url).address
        try:
            with self._lock:
                self._open_addresses.append(address)
                self._patches.install()
            yield
        finally:
            with self._lock:
                self._open_addresses.remove(address)
                self._closed_addresses.add(address)
                if not self._open_addresses and not any(thread.is_alive() for thread in self._leftovers):
                    self._patches.remove()

    @contextmanager
    def _noting_leftovers(self, *, but_for_pools: bool) -> Iterator[None]:
        """Note the threads that start within the block and outlast it. A pool's worker may go on to any test's job."""
        before = set(threading.enumerate())
        try:
            yield
        finally:
            started = {thread for thread in threading.enumerate() if thread not in before}
            if but_for_pools:
                started.difference_update(thread_pools._threads_queues)
            self._leftovers.update(thread for thread in started if not thread.name.startswith("looptape"))

    def _guard_exit(self) -> None:
        self._leftovers.add(threading.current_thread())
        self._patches.install()


def _is_expected(visitor: Visitor | None, tape: _OpenTape) -> bool:
    """True if the tape stands for the request's server, or if that server's SDK has no other way to a tape."""
    if visitor is None:
        return False
    return visitor.provider == tape.core.cassette.provider or not visitor.has_url_variable


def _last(members: list[T]) -> T | None:
    last = members[-1:]  # A copy, since another thread may remove it.
    return last[0] if last else None


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


@contextmanager
def _listed_in(members: list[T], member: T) -> Iterator[None]:
    members.append(member)
    try:
        yield
    finally:
        members.remove(member)
