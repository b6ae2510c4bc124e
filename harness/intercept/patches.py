"""Wrap the HTTP libraries where a request is about to reach a socket. Classes are patched, so old clients count."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from http.client import HTTPConnection
from types import ModuleType
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from aiohttp import BaseConnector

from looptape.harness.intercept.after_import import AfterImport
from looptape.mock_server.model.http import HttpRequest, HttpResponse
from looptape.mock_server.model.problem import Problem

_HTTPX = ("httpx", "httpx2")
_CONNECTION = getattr(HTTPConnection, "_baseclass", HTTPConnection)  # vcrpy may have put its stub there.


class Target(NamedTuple):
    """Where a request is going."""

    host: str
    port: int
    path: str = ""


class LiveCallError(RuntimeError):
    """Raised in place of a request. It is no `OSError`, which libraries would retry."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"looptape: {problem.message} ({problem.rule})\n{problem.hint}")


Check = Callable[[Target], Problem | None]
Refuse = Callable[[Problem, HttpRequest], HttpResponse]


class _Patch(NamedTuple):
    original: Any
    wrapper: Any


class Patches:
    """The guard's wrappers around httpx, aiohttp and `http.client`."""

    def __init__(self, before: Check, failed: Check, refuse: Refuse) -> None:
        """`before` may stop a request, and `failed` may explain why one got no connection.

        `refuse` turns the problem that either of them returns into an HTTP response.
        """
        self._before = before
        self._failed = failed
        self._refuse = refuse
        self._patches: dict[tuple[type, str], _Patch] = {}
        self._imports = AfterImport(_HTTPX, self._patch_httpx)

    def install(self) -> None:
        self._imports.start()
        self._wrap(BaseConnector, "connect", self._connect)
        self._wrap(_CONNECTION, "__init__", self._set_host)  # urllib3 opens a TLS connection before it names a path.
        self._wrap(_CONNECTION, "set_tunnel", self._set_host)
        self._wrap(_CONNECTION, "putrequest", self._putrequest)
        self._wrap(_CONNECTION, "endheaders", self._endheaders)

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

        patch = _Patch(original, wrapper)
        vars(wrapper)["_looptape"] = patch
        self._patches[owner, name] = patch
        setattr(owner, name, wrapper)

    def _patch_httpx(self, httpx: ModuleType) -> None:
        if hasattr(httpx, "HTTPTransport") and hasattr(httpx, "AsyncHTTPTransport"):
            self._wrap(httpx.HTTPTransport, "handle_request", partial(self._send, httpx))
            self._wrap(httpx.AsyncHTTPTransport, "handle_async_request", partial(self._send_async, httpx))

    def _send(self, httpx: ModuleType, original: Any, transport: Any, request: Any) -> Any:
        if response := self._refusal(self._before, httpx, request):
            return response
        try:
            return original(transport, request)
        except httpx.ConnectError:
            if response := self._refusal(self._failed, httpx, request):
                return response
            raise

    async def _send_async(self, httpx: ModuleType, original: Any, transport: Any, request: Any) -> Any:
        if response := self._refusal(self._before, httpx, request):
            return response
        try:
            return await original(transport, request)
        except httpx.ConnectError:
            if response := self._refusal(self._failed, httpx, request):
                return response
            raise

    def _refusal(self, check: Check, httpx: ModuleType, request: Any) -> Any:
        """Return an httpx response that refuses the request, if `check` finds a problem.

        It is a response because an SDK would retry an exception, and then hide its text.
        """
        url = request.url
        if _respx_answers(httpx):
            return None
        problem = check(_target(url.scheme, url.host, url.port, url.path))
        if not problem:
            return None
        refusal = self._refuse(problem, HttpRequest(request.method, url.path, request.headers))
        return httpx.Response(refusal.status, headers=refusal.headers, stream=httpx.ByteStream(refusal.chunks[0]))

    async def _connect(self, original: Any, connector: Any, req: Any, *args: Any, **kwargs: Any) -> Any:
        target = _target(req.url.scheme, req.url.host, req.url.port, req.url.path)
        self._raise_if_blocked(target)
        with self._explaining_failure(target):
            return await original(connector, req, *args, **kwargs)

    def _set_host(self, original: Any, connection: Any, /, *args: Any, **kwargs: Any) -> None:
        """Call a method that sets a connection's host, and check that host."""
        original(connection, *args, **kwargs)
        self._raise_if_blocked(_destination(connection))

    def _putrequest(self, original: Any, connection: Any, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        if url and url.startswith(("http://", "https://")):  # as it is sent to a proxy
            parts = urlsplit(url)
            self._raise_if_blocked(_target(parts.scheme, parts.hostname, parts.port, parts.path))
        else:
            self._raise_if_blocked(_destination(connection, (url or "").partition("?")[0]))
        original(connection, method, url, *args, **kwargs)

    def _endheaders(self, original: Any, connection: Any, *args: Any, **kwargs: Any) -> None:
        with self._explaining_failure(_destination(connection)):
            original(connection, *args, **kwargs)

    def _raise_if_blocked(self, target: Target) -> None:
        """Raise `LiveCallError` if a request may not go to `target`."""
        if problem := self._before(target):
            raise LiveCallError(problem)

    @contextmanager
    def _explaining_failure(self, target: Target) -> Iterator[None]:
        """Replace an exception with `LiveCallError` if the guard knows why `target` could not be reached."""
        try:
            yield
        except Exception as error:
            if problem := self._failed(target):
                raise LiveCallError(problem) from error
            raise


def _target(scheme: str, host: str | None, port: int | None, path: str) -> Target:
    default_port = 443 if scheme in ("https", "wss") else 80
    return Target(host or "", port or default_port, path)


def _destination(connection: Any, path: str = "") -> Target:
    """Return where an `http.client` connection leads, looking through a proxy's tunnel."""
    if connection._tunnel_host:
        return Target(connection._tunnel_host, connection._tunnel_port, path)
    return Target(connection.host, connection.port, path)


def _respx_answers(httpx: ModuleType) -> bool:
    """True if respx is mocking httpx. It patches the layer below the transports, so no request reaches a socket."""
    mocker = getattr(sys.modules.get("respx.mocks"), "HTTPCoreMocker", None)
    return httpx.__name__ == "httpx" and bool(getattr(mocker, "routers", None))
