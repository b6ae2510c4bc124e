"""Relay a request to the upstream of a recording, and its response back as it arrives."""

import asyncio
import ssl
from contextlib import suppress
from functools import cached_property
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from _looptape_server.model.http import Relay
from _looptape_server.model.real_time import monotonic
from _looptape_server.net.delivery import OnEnd, deliver, hang_up

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=600)
PATIENCE = 3.0
"""Once the server is stopping, the seconds of silence after which an unfinished response is given up."""
_MAX_WAITS = 20


class Upstream:
    """The HTTP client of one listener, with the requests that it is still relaying."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._tasks: set[asyncio.Task[web.StreamResponse]] = set()
        self._bytes_received = 0

    async def relay(self, request: web.BaseRequest, relay: Relay, on_end: OnEnd) -> web.StreamResponse:
        """Relay a request. The response is paid for, so it is read to its end even if the client hangs up."""
        task = asyncio.create_task(self._relay(request, relay, on_end))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def close(self) -> None:
        """Wait for unfinished responses while data keeps arriving, then cancel the rest and disconnect."""
        for _ in range(_MAX_WAITS):
            if not self._tasks:
                break
            before = self._bytes_received
            _, pending = await asyncio.wait(self._tasks, timeout=PATIENCE)
            if not pending or self._bytes_received == before:
                break
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._session:
            await self._session.close()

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
                    raise ValueError(f"it answered {response.status}, and a redirect is never followed")
                headers = observer.begin(response.status, list(response.headers.items()), monotonic() - started)
                headers = headers | relay.added_headers
                if observer.streamed:
                    downstream = web.StreamResponse(status=response.status, headers=headers)
                    with suppress(ConnectionError):
                        await downstream.prepare(request)
                async for data in response.content.iter_any():
                    self._bytes_received += len(data)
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
        except (aiohttp.ClientError, OSError, ValueError, asyncio.TimeoutError, asyncio.CancelledError) as error:
            if observer.finished:
                return downstream
            failure = observer.fail(f"the upstream {url.origin()} gave no whole answer: {_cause(error)}")
            if not downstream.prepared:
                return await deliver(request, failure, on_end)
            hang_up(request)
            return downstream

    async def _send(self, url: URL, relay: Relay) -> aiohttp.ClientResponse:
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0)
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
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


def _cause(error: BaseException) -> str:
    """Say why a relay failed. It is cancelled only by `Upstream.close`."""
    if isinstance(error, asyncio.CancelledError):
        return "it was still silent at the end"
    if isinstance(error, asyncio.TimeoutError):
        return "it timed out"
    return str(error) or type(error).__name__
