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
    host: str
    port: int
    path: str = ""


class LiveCallError(RuntimeError):
    """Raised in place of a request. It is no `OSError`, which libraries would retry."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"looptape: {problem.message} ({problem.rule})\n{problem.hint}")


Check = Callable[[Target], Problem | None]
Refuse = Callable[[Problem, HttpRequest], HttpResponse]


class Patches:
    def __init__(self, before: Check, failed: Check, refuse: Refuse) -> None:
        """`before` may stop a request, and `failed` may explain why one got no connection."""
        self._before, self._failed, self._refuse = before, failed, refuse
        self._made: dict[tuple[type, str], tuple[Any, Any]] = {}
        self._imports = AfterImport(_HTTPX, self._patch_httpx)

    def install(self) -> None:
        self._imports.start()
        self._wrap(BaseConnector, "connect", self._connect)
        self._wrap(_CONNECTION, "__init__", self._aim)  # urllib3 opens a TLS connection before it names a path.
        self._wrap(_CONNECTION, "set_tunnel", self._aim)
        self._wrap(_CONNECTION, "putrequest", self._putrequest)
        self._wrap(_CONNECTION, "endheaders", self._endheaders)

    def remove(self) -> None:
        """A wrapper that someone else has since covered stays, and lets everything through until the next tape."""
        self._imports.stop()
        for (owner, name), (original, wrapper) in list(self._made.items()):
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, original)
        self._made.clear()

    def _wrap(self, owner: type, name: str, around: Callable[..., Any]) -> None:
        if (owner, name) in self._made:
            return
        original = getattr(owner, name)
        if (left := getattr(original, "_looptape", None)) and left[1] is original:
            original = left[0]

        @wraps(original)
        def wrapper(*args: Any, **keys: Any) -> Any:
            return around(original, *args, **keys)

        vars(wrapper)["_looptape"] = self._made[owner, name] = original, wrapper
        setattr(owner, name, wrapper)

    def _patch_httpx(self, httpx: ModuleType) -> None:
        if hasattr(httpx, "HTTPTransport") and hasattr(httpx, "AsyncHTTPTransport"):
            self._wrap(httpx.HTTPTransport, "handle_request", partial(self._send, httpx))
            self._wrap(httpx.AsyncHTTPTransport, "handle_async_request", partial(self._send_async, httpx))

    def _send(self, httpx: ModuleType, original: Any, transport: Any, request: Any) -> Any:
        if response := self._response(self._before, httpx, request):
            return response
        try:
            return original(transport, request)
        except httpx.ConnectError:
            if response := self._response(self._failed, httpx, request):
                return response
            raise

    async def _send_async(self, httpx: ModuleType, original: Any, transport: Any, request: Any) -> Any:
        if response := self._response(self._before, httpx, request):
            return response
        try:
            return await original(transport, request)
        except httpx.ConnectError:
            if response := self._response(self._failed, httpx, request):
                return response
            raise

    def _response(self, check: Check, httpx: ModuleType, request: Any) -> Any:
        """An SDK would retry an exception, and then hide its text."""
        url = request.url
        if _respx_answers(httpx) or not (problem := check(_target(url.scheme, url.host, url.port, url.path))):
            return None
        answer = self._refuse(problem, HttpRequest(request.method, url.path, request.headers))
        return httpx.Response(answer.status, headers=answer.headers, stream=httpx.ByteStream(answer.chunks[0]))

    async def _connect(self, original: Any, connector: Any, req: Any, *args: Any, **keys: Any) -> Any:
        target = _target(req.url.scheme, req.url.host, req.url.port, req.url.path)
        self._stop(target)
        with self._explaining(target):
            return await original(connector, req, *args, **keys)

    def _aim(self, original: Any, connection: Any, /, *args: Any, **keys: Any) -> None:
        original(connection, *args, **keys)
        self._stop(_far_end(connection))

    def _putrequest(self, original: Any, connection: Any, method: str, url: str, *args: Any, **keys: Any) -> None:
        if url and url.startswith(("http://", "https://")):  # as it is sent to a proxy
            parts = urlsplit(url)
            self._stop(_target(parts.scheme, parts.hostname, parts.port, parts.path))
        else:
            self._stop(_far_end(connection, (url or "").partition("?")[0]))
        original(connection, method, url, *args, **keys)

    def _endheaders(self, original: Any, connection: Any, *args: Any, **keys: Any) -> None:
        with self._explaining(_far_end(connection)):
            original(connection, *args, **keys)

    def _stop(self, target: Target) -> None:
        if problem := self._before(target):
            raise LiveCallError(problem)

    @contextmanager
    def _explaining(self, target: Target) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if problem := self._failed(target):
                raise LiveCallError(problem) from error
            raise


def _target(scheme: str, host: str | None, port: int | None, path: str) -> Target:
    return Target(host or "", port or (443 if scheme in ("https", "wss") else 80), path)


def _far_end(connection: Any, path: str = "") -> Target:
    if connection._tunnel_host:
        return Target(connection._tunnel_host, connection._tunnel_port, path)
    return Target(connection.host, connection.port, path)


def _respx_answers(httpx: ModuleType) -> bool:
    """respx patches the layer below httpx's transports."""
    mocker = getattr(sys.modules.get("respx.mocks"), "HTTPCoreMocker", None)
    return httpx.__name__ == "httpx" and bool(getattr(mocker, "routers", None))
