"""Relay a request to the upstream of a recording, and its answer back as it arrives."""

import asyncio
import ssl
import time
from contextlib import suppress
from functools import cached_property
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from yarl import URL

from looptape.mock_server.model.http import Relay
from looptape.mock_server.net.delivery import deliver, hang_up

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=600)
PATIENCE = 3.0
"""Once the server is stopping, the seconds of silence after which an unfinished answer is given up."""
_MAX_WAITS = 20


class Upstream:
    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._tasks: set[asyncio.Task[web.StreamResponse]] = set()
        self._received = 0

    async def relay(self, request: web.BaseRequest, relay: Relay) -> web.StreamResponse:
        """The answer is paid for, so it is read to its end even if the client hangs up."""
        task = asyncio.create_task(self._relay(request, relay))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await asyncio.shield(task)

    async def close(self) -> None:
        for _ in range(_MAX_WAITS):
            before = self._received
            if (
                not self._tasks
                or not (await asyncio.wait(self._tasks, timeout=PATIENCE))[1]
                or self._received == before
            ):
                break
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._session:
            await self._session.close()

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    async def _relay(self, request: web.BaseRequest, relay: Relay) -> web.StreamResponse:
        url, observer, started = URL(relay.url, encoded=True), relay.observer, time.monotonic()
        passed_on = web.StreamResponse()
        try:
            async with await self._send(url, relay) as answer:
                if 300 <= answer.status < 400:
                    raise ValueError(f"it answered {answer.status}, and a redirect is never followed")
                headers = observer.begin(answer.status, list(answer.headers.items()), time.monotonic() - started)
                headers = headers | relay.added_headers
                if observer.streamed:
                    passed_on = web.StreamResponse(status=answer.status, headers=headers)
                    with suppress(ConnectionError):
                        await passed_on.prepare(request)
                async for data in answer.content.iter_any():
                    self._received += len(data)
                    observer.feed(data, time.monotonic() - started)
                    if passed_on.prepared:
                        with suppress(ConnectionError):
                            await passed_on.write(data)
            body = observer.finish(time.monotonic() - started)
            return passed_on if passed_on.prepared else web.Response(status=answer.status, headers=headers, body=body)
        except (aiohttp.ClientError, OSError, ValueError, asyncio.TimeoutError, asyncio.CancelledError) as error:
            if observer.finished:
                return passed_on
            why = "it was still silent at the end" if isinstance(error, asyncio.CancelledError) else _cause(error)
            failure = observer.fail(f"the upstream {url.origin()} gave no whole answer: {why}")
            if not passed_on.prepared:
                return await deliver(request, failure)
            hang_up(request)
            return passed_on

    async def _send(self, url: URL, relay: Relay) -> aiohttp.ClientResponse:
        if self._session is None:
            connector = aiohttp.TCPConnector(limit=0)
            self._session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        # aiohttp's own `trust_env` would also apply ~/.netrc, which clashes with the caller's credentials.
        proxy = None if proxy_bypass(url.host or "") else getproxies().get(url.scheme)
        return await self._session.request(
            relay.method,
            url,
            headers=relay.headers,
            data=relay.body or None,
            allow_redirects=False,
            proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
            ssl=self._trust if url.scheme == "https" else True,
            timeout=TIMEOUT,
        )


def _cause(error: BaseException) -> str:
    return "it timed out" if isinstance(error, asyncio.TimeoutError) else str(error) or type(error).__name__
