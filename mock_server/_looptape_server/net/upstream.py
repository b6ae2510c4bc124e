"""Relay a request to the upstream of a recording, and its response back as it arrives."""

import asyncio
import ssl
from collections.abc import Coroutine
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from _looptape_server.model.http import MAX_BODY, Relay
from _looptape_server.model.real_time import monotonic
from _looptape_server.net.delivery import OnEnd, deliver, hang_up

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=600)
PATIENCE = 3.0
"""Once the server is stopping, the seconds of silence after which an unfinished response is given up."""
_MAX_WAITS = 20
FAILURES = (aiohttp.ClientError, OSError, ValueError, asyncio.TimeoutError)

T = TypeVar("T")


class Upstream:
    """The HTTP client of one listener, with the requests that it is still relaying."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._socket_session: aiohttp.ClientSession | None = None
        self._socket_readers: set[asyncio.Task[None]] = set()
        self.bytes_received = 0

    async def relay(self, request: web.BaseRequest, relay: Relay, on_end: OnEnd) -> web.StreamResponse:
        return await self.see_through(self._relay(request, relay, on_end))

    async def see_through(self, relaying: Coroutine[Any, Any, T]) -> T:
        """Run a relay. The response is paid for, so it is read to its end even if the client hangs up."""
        task = asyncio.create_task(relaying)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def open_socket(self, url: URL, headers: dict[str, str]) -> aiohttp.ClientWebSocketResponse:
        """Open a WebSocket at an http or https URL."""
        if self._socket_session is None:
            tracing = aiohttp.TraceConfig()  # `ws_connect` has no option that turns redirects off.
            tracing.on_request_redirect.append(_refuse_redirect)
            self._socket_session = _new_session(timeout=TIMEOUT, trace_configs=[tracing])
        return await self._socket_session.ws_connect(
            url,
            headers=headers,
            proxy=_proxy_for(url),
            ssl=self._ssl_context if url.scheme == "https" else True,
            max_msg_size=4 * MAX_BODY,
        )

    def keep(self, reading: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start to read a WebSocket, until `close` at the latest."""
        task = asyncio.create_task(reading)
        self._socket_readers.add(task)
        task.add_done_callback(self._socket_readers.discard)
        return task

    async def close(self) -> None:
        """Wait for unfinished responses while data keeps arriving, then cancel the rest and disconnect."""
        for _ in range(_MAX_WAITS):
            if not self._tasks:
                break
            before = self.bytes_received
            _, pending = await asyncio.wait(self._tasks, timeout=PATIENCE)
            if not pending or self.bytes_received == before:
                break
        for tasks in (self._tasks, self._socket_readers):
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        for session in (self._session, self._socket_session):
            if session:
                await session.close()

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def _relay(self, request: web.BaseRequest, relay: Relay, on_end: OnEnd) -> web.StreamResponse:
        """Send the request, and give the response to the observer and the client: a stream as it arrives."""
        url = URL(relay.url, encoded=True)
        observer = relay.observer
        started = monotonic()
        downstream = web.StreamResponse()
        try:
            async with await self._send(url, relay) as response:
                if 300 <= response.status < 400:
                    raise _redirected(response.status)
                headers = observer.begin(response.status, list(response.headers.items()), monotonic() - started)
                headers = headers | relay.added_headers
                if observer.streamed:
                    downstream = web.StreamResponse(status=response.status, headers=headers)
                    with suppress(ConnectionError):
                        await downstream.prepare(request)
                async for data in response.content.iter_any():
                    self.bytes_received += len(data)
                    observer.feed(data, monotonic() - started)
                    if observer.finished:
                        on_end()
                    if downstream.prepared:
                        with suppress(ConnectionError):
                            await downstream.write(data)
            body = observer.finish(monotonic() - started)
            if downstream.prepared:
                return downstream
            return web.Response(status=response.status, headers=headers, body=body)
        except (*FAILURES, asyncio.CancelledError) as error:
            if observer.finished:
                return downstream
            failure = observer.fail(why_it_failed(url, error))
            if not downstream.prepared:
                return await deliver(request, failure, on_end)
            hang_up(request)
            return downstream

    async def _send(self, url: URL, relay: Relay) -> aiohttp.ClientResponse:
        if self._session is None:
            self._session = _new_session()
        return await self._session.request(
            relay.method,
            url,
            headers=relay.headers,
            data=relay.body or None,
            allow_redirects=False,
            proxy=_proxy_for(url),
            ssl=self._ssl_context if url.scheme == "https" else True,
            timeout=TIMEOUT,
        )


def _new_session(**options: Any) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), **options)


def _redirected(status: int) -> ValueError:
    return ValueError(f"it answered {status}, and a redirect is never followed")


async def _refuse_redirect(session: object, context: object, redirect: aiohttp.TraceRequestRedirectParams) -> None:
    redirect.response.close()
    raise _redirected(redirect.response.status)


def _proxy_for(url: URL) -> str | None:
    """Return the proxy that the environment sets for a URL.

    aiohttp's own `trust_env` would also apply ~/.netrc, which clashes with the caller's credentials.
    """
    if proxy_bypass(url.host or ""):
        return None
    proxy = getproxies().get(url.scheme)
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    return proxy


def why_it_failed(url: URL, error: BaseException) -> str:
    return f"the upstream {url.origin()} gave no whole answer: {_cause(error)}"


def _cause(error: BaseException) -> str:
    """Say why a relay failed. It is cancelled only by `Upstream.close`."""
    if isinstance(error, asyncio.CancelledError):
        return "it was still silent at the end"
    if isinstance(error, asyncio.TimeoutError):
        return "it timed out"
    if isinstance(error, aiohttp.WSServerHandshakeError):
        return f"it answered the WebSocket's handshake with {error.status}"
    return str(error) or type(error).__name__
