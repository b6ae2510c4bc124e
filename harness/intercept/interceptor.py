"""Keep track of the open tapes, and decide which of this process's requests would escape them."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from looptape.harness.intercept.environment import Environment
from looptape.harness.intercept.patches import Patches, Target
from looptape.mock_server.for_harness import Core, Listener, find_route, fork_safe_lock, is_server_thread, providers
from looptape.mock_server.model.http import HttpRequest, HttpResponse, Relay
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.problem import Problem, own_problem
from looptape.mock_server.model.wording import clip

_HINT = (
    "A client keeps the base URL that it was built with. Build it inside the test, or set `looptape_offline = true` "
    "in pytest's configuration, so that one built earlier reaches each test's tape. "
    "A base URL that is written in the code must come from the environment instead."
)
_OFFLINE_HINT = (
    "`looptape_offline` is on, but this client did not take its base URL from it. The URL is written in the code, "
    "or something replaced the variable before the client was built, as `load_dotenv(override=True)` does."
)
_STRAY_HINT = (
    'Mark the test with `@pytest.mark.cassette("name.yaml")`, or use the `tape` fixture. '
    "At import, or in a fixture wider than a test, put the call inside `with Tape(...)`."
)
_FORK_HINT = "A forked test needs a tape of its own: use the `tape` fixture, or another of function scope."
# An async client outlasts each test's event loop, and would try an idle connection that belongs to a closed one.
_NO_KEEP_ALIVE = {"connection": "close"}

Address = tuple[str, int]
OnStray = Callable[[Problem], None]
"""Is told of a request that was made while no tape was open."""


class _OpenTape(NamedTuple):
    core: Core
    thread: threading.Thread
    """The one that opened it."""


@dataclass
class SharedUrl:
    """One URL that outlasts tapes. One process at a time answers at it."""

    listener: Listener
    on_stray: OnStray
    pid: int | None = field(default_factory=os.getpid)
    """The process that answers. None while it is paused."""

    def pause(self) -> None:
        """Stop answering, so that a child that is about to be forked can take over."""
        self.listener.pause()
        self.pid = None

    def resume(self) -> None:
        """Answer in this process, if the URL is paused."""
        if self.pid is None:
            self.listener.resume()
            self.pid = os.getpid()


class Interceptor:
    """Points the environment at looptape, and guards the HTTP libraries, while a tape or a shared URL is open."""

    def __init__(self) -> None:
        self.environment = Environment()
        self.request_observers: list[Callable[[], None]] = []
        """Each is called by the thread that is about to send a request to looptape, or one that will be stopped."""
        self._patches = Patches(self._check_request, self._explain_failure, _refuse)
        self._lock = fork_safe_lock()
        self._tapes: list[_OpenTape] = []
        self._shared_urls: list[SharedUrl] = []
        self._open_addresses: list[Address] = []
        self._closed_addresses: set[Address] = set()

    @contextmanager
    def tape(self, core: Core) -> Iterator[None]:
        """Make this server the innermost tape: calls are led to it, and it is told of every one that is stopped."""
        tape = _OpenTape(core, threading.current_thread())
        url = core.url
        if self._shared_urls and self._shared_urls[-1].pid == os.getpid():  # A parent's cannot lead to a child's tape.
            url = self._shared_urls[-1].listener.url
        with self._guarding(core.url), _listed_in(self._tapes, tape), self.environment.pointing_at(url):
            yield

    @contextmanager
    def shared_url(self, on_stray: OnStray) -> Iterator[SharedUrl]:
        """Open one URL that outlasts tapes and leads to the innermost, and guard between tapes too."""
        with closing(Listener(partial(self._forward, on_stray), may_block=self._may_block)) as listener:
            shared = SharedUrl(listener, on_stray)
            with self._guarding(listener.url), _listed_in(self._shared_urls, shared):
                with self.environment.pointing_at(listener.url):
                    yield shared

    def _innermost(self) -> _OpenTape | None:
        tapes = self._tapes[-1:]  # A copy, since another thread may close the tape.
        return tapes[0] if tapes else None

    def _may_block(self) -> bool:
        tape = self._innermost()
        return tape is not None and tape.core.may_block()

    def _forward(self, on_stray: OnStray, request: HttpRequest) -> HttpResponse | Relay:
        """Answer a request to the shared URL."""
        tape = self._innermost()
        if tape and not tape.core.is_inherited:
            response = tape.core.handle(request)
        else:
            what_happened = f"{request.method} {clip(request.path, 200)} came"
            problem = _stray(what_happened)
            if tape:
                problem = own_problem("no-cassette", f"{what_happened} for a tape of the parent process", _FORK_HINT)
            on_stray(problem)
            response = _refuse(problem, request)
        if isinstance(response, Relay):
            return replace(response, added_headers=_NO_KEEP_ALIVE)
        return replace(response, headers=response.headers | _NO_KEEP_ALIVE)

    @contextmanager
    def _guarding(self, url: str) -> Iterator[None]:
        """Keep the HTTP libraries patched, and let requests to this server of looptape's through."""
        address, _ = _split(url)
        try:
            with self._lock:
                self._open_addresses.append(address)
                self._patches.install()
            yield
        finally:
            with self._lock:
                self._open_addresses.remove(address)
                self._closed_addresses.add(address)
                if not self._open_addresses:
                    self._patches.remove()

    def _check_request(self, target: Target) -> Problem | None:
        """Report a request that is about to be sent, if it has to be stopped."""
        place = None if is_server_thread() else self._forbidden_place(target)
        for observer in self.request_observers:
            if place or _address(target.host, target.port) in self._open_addresses:
                observer()
        if place is None:
            return None
        if tape := self._innermost():
            return self._report(tape, f"a request to {place} was stopped")
        if not self._shared_urls:
            return None
        problem = _stray(f"a request to {place} was stopped")
        self._shared_urls[-1].on_stray(problem)
        return problem

    def _forbidden_place(self, target: Target) -> str | None:
        """Name the target, if no request may go there. The path is left out, since a gateway's may hold a token."""
        address = _address(target.host, target.port)
        if address in self._open_addresses:
            return None
        if is_provider_host(target.host, target.path):
            return target.host
        longest_first = sorted(self.environment.former_urls(), key=lambda former: -len(former[1]))
        for name, url in longest_first:
            former_address, prefix = _split(url)
            if address == former_address and f"{target.path}/".startswith(f"{prefix}/"):
                return f"{target.host}:{target.port}, where {name} pointed before,"
        return None

    def _explain_failure(self, target: Target) -> Problem | None:
        """Report a request that got no connection, if it went to a tape that has closed.

        Only the tape's own thread counts. Another may be left over from an earlier test, which is no fault of this one.
        """
        tape, address = self._innermost(), _address(target.host, target.port)
        if tape is None or tape.thread is not threading.current_thread():
            return None
        if address in self._closed_addresses and address not in self._open_addresses:
            return self._report(tape, f"a request went to {target.host}:{target.port}, an earlier tape that has closed")
        return None

    def _report(self, tape: _OpenTape, message: str) -> Problem | None:
        problem = own_problem("live-call", message, _OFFLINE_HINT if self._shared_urls else _HINT)
        return problem if tape.core.report(problem) else None


def is_provider_host(host: str, path: str = "") -> bool:
    """True if a provider, or a cloud for it, serves models there."""
    host = host.lower().removesuffix(".")
    return any(provider.serves_at(host, path) for provider in providers().values())


def _stray(what_happened: str) -> Problem:
    return own_problem("no-cassette", f"{what_happened} while no tape was open", _STRAY_HINT)


def _refuse(problem: Problem, request: HttpRequest) -> HttpResponse:
    """Build looptape's own 400, in the shape that the request's client expects."""
    provider = find_route(request).provider
    return provider.problem_response(provider.request_id(Ids(problem.rule)), problem)


@contextmanager
def _listed_in(members: list[Any], member: object) -> Iterator[None]:
    members.append(member)
    try:
        yield
    finally:
        members.remove(member)


@lru_cache(maxsize=64)
def _split(url: str) -> tuple[Address, str]:
    """Return a URL's address and path. A malformed URL has an address that no request has."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return ("", -1), ""
    return _address(parts.hostname or "", port), parts.path.rstrip("/")


def _address(host: str, port: int) -> Address:
    host = host.lower().removesuffix(".")
    return "127.0.0.1" if host == "localhost" else host, port
