"""Relay the requests of a client's WebSocket over one to the upstream, which then holds the same state."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType, WSServerHandshakeError
from yarl import URL

from _looptape_server.model.http import HttpRequest, HttpResponse, Relay, is_retried
from _looptape_server.model.real_time import monotonic
from _looptape_server.model.websocket import Dialect, Probe, UpstreamMessage
from _looptape_server.net.upstream import FAILURES, TIMEOUT, Upstream, why_it_failed

_Inbox = asyncio.Queue[tuple[bytes, UpstreamMessage] | None]
"""The messages of one response, each as it came and as it was read. None says that the socket has closed."""
_CLEAN_CODES = (WSCloseCode.OK, WSCloseCode.GOING_AWAY)


class UpstreamSocket:
    """The upstream's end of one client's WebSocket. It connects on first use."""

    def __init__(
        self,
        upstream: Upstream,
        dialect: Dialect,
        on_stray: Callable[[bytes], Awaitable[None]],
        on_close: Callable[[int], None],
    ) -> None:
        """`on_stray` gets a message that no request waits for. `on_close` is told when the upstream has closed."""
        self._upstream = upstream
        self._dialect = dialect
        self._on_stray = on_stray
        self._on_close = on_close
        self._socket: ClientWebSocketResponse | None = None
        self._connected_to: tuple[str, dict[str, str]] | None = None
        self._connecting = asyncio.Lock()
        self._reading: asyncio.Task[None] | None = None
        self._inboxes: dict[str, _Inbox] = {}
        """By lane, for the requests that are under way."""
        self._close_code: int | None = None
        self._is_released = False

    async def is_missing(self, probe: Probe) -> bool:
        """Connect, and return whether the upstream says that it has no WebSocket. A call reports any other failure."""
        try:
            await self._connect(probe.url, probe.headers)
        except WSServerHandshakeError as error:
            return error.status == 501 or not (error.status in (401, 403) or is_retried(error.status))
        except FAILURES:
            pass
        return False

    async def relay(
        self, request: HttpRequest, relay: Relay, send: Callable[[bytes, bool], Awaitable[None]]
    ) -> HttpResponse | None:
        """Give the response to the observer, and to `send` with whether each message is the last.

        Returns what to tell the client if no whole response came.
        """
        lane = (request.socket and request.socket.lane) or ""
        inbox = self._inboxes[lane] = _Inbox()
        try:
            socket = await self._connect(relay.url, relay.headers)
            await socket.send_str(self._dialect.write_upstream(request, relay.body).decode())
            await self._collect(inbox, relay, send)
        except (*FAILURES, asyncio.CancelledError) as error:
            failure = relay.observer.fail(why_it_failed(URL(relay.url, encoded=True), error))
            failure.cut = self._socket is not None  # The rest of this response must not pass for the next.
            return failure
        finally:
            del self._inboxes[lane]
            if self._is_released:
                self.release()
        while not inbox.empty() and (late := inbox.get_nowait()):
            await self._on_stray(late[0])
        if self._close_code and not self._inboxes:
            self._on_close(self._close_code)
        return None

    def release(self) -> None:
        """Disconnect, once the responses that are paid for have come."""
        self._is_released = True
        if self._reading and not self._inboxes:
            self._reading.cancel()

    async def _collect(self, inbox: _Inbox, relay: Relay, send: Callable[[bytes, bool], Awaitable[None]]) -> None:
        observer, started, has_begun = relay.observer, monotonic(), False
        while arrived := await asyncio.wait_for(inbox.get(), TIMEOUT.sock_read):
            data, message = arrived
            seconds = monotonic() - started
            if not has_begun:
                observer.begin(message.status, list(message.headers.items()), seconds)
                has_begun = True
            observer.feed(message.body, seconds)
            if message.is_last:
                observer.finish(seconds)
            await send(data, message.is_last)
            if message.is_last:
                return
        if not has_begun or self._close_code not in _CLEAN_CODES:
            raise ConnectionError("it closed the WebSocket")
        observer.finish(monotonic() - started)  # A stream that ends early is recorded as that, as it is over HTTP.

    async def _connect(self, url: str, headers: dict[str, str]) -> ClientWebSocketResponse:
        async with self._connecting:
            if self._socket is None:
                self._socket = await self._upstream.open_socket(URL(url, encoded=True), headers)
                self._connected_to = (url, headers)
                self._reading = self._upstream.keep(self._read(self._socket))
        if self._connected_to != (url, headers):
            raise ValueError("this WebSocket was opened for another recording")
        if self._close_code:
            raise ConnectionError("it closed the WebSocket")
        return self._socket

    async def _read(self, socket: ClientWebSocketResponse) -> None:
        try:
            async for received in socket:
                if received.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    await self._dispatch(received.data.encode() if received.type is WSMsgType.TEXT else received.data)
            self._close_code = socket.close_code if socket.close_code in _CLEAN_CODES else WSCloseCode.ABNORMAL_CLOSURE
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)
            if not self._inboxes:  # What the upstream remembered is gone, and the client has to know.
                self._on_close(self._close_code or WSCloseCode.OK)
        finally:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(socket.close(), 1)

    async def _dispatch(self, data: bytes) -> None:
        self._upstream.bytes_received += len(data)
        message = self._dialect.read_upstream(data)
        if inbox := self._inboxes.get(message.lane):
            inbox.put_nowait((data, message))
        else:
            await self._on_stray(data)
