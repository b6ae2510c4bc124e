"""Wrap the HTTP libraries where a request is about to reach a socket, and `subprocess` where a child starts.

Classes are patched, so old clients count. The wrappers sit below those of vcrpy, respx and the like, so a request that
such a tool answers never comes here.
"""

import inspect
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, wraps
from http.client import HTTPConnection
from types import ModuleType
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from aiohttp import BaseConnector, BytesPayload

from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Problem
from _looptape_server.providers.registry import refusal
from looptape.intercept import sockets
from looptape.intercept.after_import import AfterImport
from looptape.intercept.destinations import Target, address_of, target_of

_HTTPCORE = ("httpcore", "httpcore2")
_URLLIB3 = "urllib3.connection"
_CONNECTION = getattr(HTTPConnection, "_baseclass", HTTPConnection)  # vcrpy may have put its stub there.


class Detour(NamedTuple):
    """A request goes to a tape instead of its own destination."""

    url: str
    headers: dict[str, str]
    """To add to its own."""


class Guard(Protocol):
    """What the wrappers ask. `url` is given for a request that can take a detour."""

    def check(self, target: Target, url: str | None = None) -> Problem | Detour | None:
        """Return what stops a request that is about to be sent, or where it goes instead."""

    def explain_failure(self, target: Target, url: str | None = None) -> Problem | Detour | None:
        """The same for a request that got no connection."""

    def has_closed(self, target: Target) -> bool:
        """Return whether a request is for a tape that has closed, where nothing else listens now."""

    def environment_for_child(self, given: Mapping[str, str] | None) -> Mapping[str, str] | None:
        """Return the `env` to start a process with, in place of the one that was given."""


class LiveCallError(RuntimeError):
    """Raised in place of a request. It is no `OSError`, which libraries would retry."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"looptape: {problem.message} ({problem.rule})\n{problem.hint}")


class _Patch(NamedTuple):
    original: Any
    wrapper: Any


class Patches:
    """The wrappers around httpcore (for httpx), aiohttp, urllib3, `http.client`, WebSockets and `subprocess`."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._patches: dict[tuple[type, str], _Patch] = {}
        self._imports = AfterImport((*_HTTPCORE, _URLLIB3, *sockets.MODULES), self._patch_module)

    def install(self) -> None:
        self._imports.start()
        self._wrap(BaseConnector, "connect", self._connect_aiohttp)
        self._wrap(_CONNECTION, "connect", self._connect)
        self._wrap(_CONNECTION, "request", self._request)
        self._wrap(_CONNECTION, "putrequest", self._putrequest)
        if isinstance(subprocess.Popen, type):  # A test may have put a mock there.
            self._wrap(subprocess.Popen, "__init__", self._start_process)

    def remove(self) -> None:
        """Restore the original methods.

        A wrapper that someone else has since wrapped stays, and lets everything through until the next tape.
        """
        self._imports.stop()
        for (owner, name), (original, wrapper) in list(self._patches.items()):
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, original)
        self._patches.clear()

    def _wrap(self, owner: type, name: str, around: Callable[..., Any]) -> None:
        """Replace a method with one that calls `around(original, ...)`."""
        if (owner, name) in self._patches:
            return
        original = getattr(owner, name)
        leftover = getattr(original, "_looptape", None)
        if leftover and leftover.wrapper is original:  # An earlier `remove` had to leave it. Do not wrap twice.
            original = leftover.original

        @wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return around(original, *args, **kwargs)

        @wraps(original)
        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            return await around(original, *args, **kwargs)

        # respx builds its mock from the signature of the method that it finds, and from whether it is async.
        patch = _Patch(original, async_wrapper if inspect.iscoroutinefunction(original) else wrapper)
        vars(patch.wrapper).update(_looptape=patch, __signature__=inspect.signature(original))
        self._patches[owner, name] = patch
        setattr(owner, name, patch.wrapper)

    def _patch_module(self, module: ModuleType) -> None:
        if module.__name__ in _HTTPCORE and hasattr(module, "AsyncConnectionPool"):
            self._wrap(module.ConnectionPool, "handle_request", partial(self._send, module))
            if hasattr(module.AsyncConnectionPool, "handle_async_request"):
                self._wrap(module.AsyncConnectionPool, "handle_async_request", partial(self._send_async, module))
        elif module.__name__ == _URLLIB3 and hasattr(module, "HTTPConnection"):
            connection = getattr(module.HTTPConnection, "_baseclass", module.HTTPConnection)
            self._wrap(connection, "_new_conn", self._connect)  # It opens a TLS connection before it names a path.
            if "request" in vars(connection):
                self._wrap(connection, "request", self._request)
        elif module.__name__ in sockets.MODULES:
            for owner, name, around in sockets.wrappers(module, self._redirect_socket):
                self._wrap(owner, name, around)

    # WebSockets

    def _redirect_socket(self, url: str) -> Detour | None:
        target = target_of(url)._replace(is_socket=True)
        verdict = self._guard.check(target, url)
        if verdict is None and self._guard.has_closed(target):
            verdict = self._guard.explain_failure(target, url)
        if isinstance(verdict, Problem):
            raise LiveCallError(verdict)
        return verdict

    # httpcore

    def _send(self, httpcore: ModuleType, original: Any, pool: Any, request: Any) -> Any:
        if self._is_above_respx(type(pool), "handle_request"):
            return original(pool, request)
        target, url = _httpcore_target(request)
        verdict = self._guard.check(target, url)
        if verdict is None:
            try:
                return original(pool, request)
            except httpcore.ConnectError:
                verdict = self._guard.explain_failure(target, url)
                if verdict is None:
                    raise
        if isinstance(verdict, Detour):
            return original(httpcore.ConnectionPool(), _on_detour(httpcore, request, verdict))
        return _refused(httpcore, request, verdict)

    async def _send_async(self, httpcore: ModuleType, original: Any, pool: Any, request: Any) -> Any:
        if self._is_above_respx(type(pool), "handle_async_request"):
            return await original(pool, request)
        target, url = _httpcore_target(request)
        verdict = self._guard.check(target, url)
        if verdict is None:
            try:
                return await original(pool, request)
            except httpcore.ConnectError:
                verdict = self._guard.explain_failure(target, url)
                if verdict is None:
                    raise
        if isinstance(verdict, Detour):
            return await original(httpcore.AsyncConnectionPool(), _on_detour(httpcore, request, verdict))
        return _refused(httpcore, request, verdict)

    def _is_above_respx(self, pool: type, name: str) -> bool:
        """True if respx was mocking this method already when it was wrapped, so that respx has yet to be asked."""
        mocker = getattr(sys.modules.get("respx.mocks"), "HTTPCoreMocker", None)
        if not getattr(mocker, "routers", None) or pool.__module__.partition(".")[0] != "httpcore":
            return False
        patch = self._patches.get((pool, name))
        return patch is not None and getattr(pool, name) is patch.wrapper

    # aiohttp

    async def _connect_aiohttp(self, original: Any, connector: Any, req: Any, *args: Any, **kwargs: Any) -> Any:
        target = Target(address_of(req.url.host or "", req.url.port), req.url.raw_path)
        target = target._replace(is_socket=req.headers.get("upgrade") == "websocket")
        if req.method == "POST" and isinstance(req.body, BytesPayload):
            target = target._replace(read_body=lambda: req.body.decode(errors="replace").encode())
        self._raise_if_stopped(target)
        with self._explaining_failure(target):
            return await original(connector, req, *args, **kwargs)

    # http.client and urllib3

    def _connect(self, original: Any, connection: Any) -> Any:
        target = _connection_target(connection, "")
        self._raise_if_stopped(target)
        with self._explaining_failure(target):
            return original(connection)

    def _request(
        self, original: Any, connection: Any, method: str, url: str, body: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        if method == "POST" and isinstance(body, str | bytes):
            data = body.encode(errors="replace") if isinstance(body, str) else body
            self._raise_if_stopped(_connection_target(connection, url)._replace(read_body=lambda: data))
        return original(connection, method, url, body, *args, **kwargs)

    def _putrequest(self, original: Any, connection: Any, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        self._raise_if_stopped(_connection_target(connection, url or ""))
        original(connection, method, url, *args, **kwargs)

    def _raise_if_stopped(self, target: Target) -> None:
        if isinstance(problem := self._guard.check(target), Problem):
            raise LiveCallError(problem)

    @contextmanager
    def _explaining_failure(self, target: Target) -> Iterator[None]:
        """Replace an exception with `LiveCallError` if the guard knows why `target` could not be reached."""
        try:
            yield
        except Exception as error:
            if isinstance(problem := self._guard.explain_failure(target), Problem):
                raise LiveCallError(problem) from error
            raise

    # subprocess

    def _start_process(self, original: Any, process: Any, *args: Any, **kwargs: Any) -> None:
        if (environment := self._guard.environment_for_child(kwargs.get("env"))) is not None:
            kwargs["env"] = environment
        original(process, *args, **kwargs)


def _httpcore_target(request: Any) -> tuple[Target, str]:
    """Return where a request of httpcore's is going, and its whole URL."""
    origin = request.url.origin
    target = Target(address_of(origin.host.decode(), origin.port), request.url.target.decode().partition("?")[0])
    is_in_memory = type(request.stream).__name__ == "ByteStream"  # Any other stream can be read only once.
    if request.method == b"POST" and is_in_memory:
        target = target._replace(read_body=lambda: b"".join(request.stream))
    return target, bytes(request.url).decode()


def _on_detour(httpcore: ModuleType, request: Any, detour: Detour) -> Any:
    """Return a copy of a request for the tape. Its connection is not kept, since its pool is used only once."""
    replaced = {"host": urlsplit(detour.url).netloc, "connection": "close", **detour.headers}
    kept = [(name, value) for name, value in request.headers if name.decode().lower() not in replaced]
    headers = [*kept, *replaced.items()]
    extensions = {"timeout": request.extensions.get("timeout", {})}
    return httpcore.Request(request.method, detour.url, headers=headers, content=request.stream, extensions=extensions)


def _refused(httpcore: ModuleType, request: Any, problem: Problem) -> Any:
    """Return a response that refuses the request. An SDK would retry an exception, and then hide its text."""
    headers = {name.decode().lower(): value.decode("latin-1") for name, value in request.headers}
    path = request.url.target.decode().partition("?")[0]
    response = refusal(problem, HttpRequest(request.method.decode(), path, headers))
    return httpcore.Response(response.status, headers=response.headers, content=response.chunks[0])


def _connection_target(connection: Any, url: str) -> Target:
    """Return where a request on an `http.client` connection is going, looking through a proxy."""
    if url.startswith(("http://", "https://")):
        return target_of(url.partition("?")[0])
    path = url.partition("?")[0]
    if connection._tunnel_host:
        return Target(address_of(connection._tunnel_host, connection._tunnel_port), path)
    return Target(address_of(connection.host, connection.port), path)
