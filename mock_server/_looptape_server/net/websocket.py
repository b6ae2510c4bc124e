"""Serve a WebSocket. Its `Dialect` makes a request of each message, for the handler that answers HTTP."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import WebSocketError, WSCloseCode, WSMsgType, web
from msgspec.structs import replace

from _looptape_server.model import real_time
from _looptape_server.model.http import MAX_BODY, HttpRequest, HttpResponse, Progress, Relay
from _looptape_server.model.problem import own_problem
from _looptape_server.model.websocket import NO_CALL, Rejection, SocketMessage, Upgrade
from _looptape_server.net.delivery import OnEnd, deliver, hang_up, paced
from _looptape_server.net.event_loop import sleep
from _looptape_server.net.upstream import Upstream
from _looptape_server.net.upstream_socket import UpstreamSocket

_CLOSING_SECONDS = 0.25
"""How long a client has to answer a close. One whose event loop is busy stopping this server never will."""
_MAX_WAITING = 1024
"""With more messages than this unanswered, or more than `MAX_BODY` bytes of them, no more are read for now."""

Ask = Callable[[HttpRequest], Awaitable[HttpResponse | Relay]]


class SocketServer:
    """One client's WebSocket, from its handshake until it closes."""

    def __init__(
        self, request: web.BaseRequest, handshake: HttpRequest, upgrade: Upgrade, ask: Ask, upstream: Upstream
    ) -> None:
        self._request = request
        self._handshake = handshake.without_upgrade()
        self._dialect = upgrade.dialect
        self._probe = upgrade.probe
        self._ask = ask
        self._upstream = upstream
        self._socket = web.WebSocketResponse(timeout=_CLOSING_SECONDS, compress=False, max_msg_size=MAX_BODY + 1)
        self._upstream_socket = UpstreamSocket(upstream, upgrade.dialect, self._pass_on, self._close)
        self._lanes: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._running = asyncio.Semaphore(upgrade.dialect.max_running)
        self._unanswered: dict[asyncio.Task[None], int] = {}
        """The size of each message, by the task that answers it."""
        self._closing: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._closed = asyncio.Event()
        self._is_stopping = False

    async def serve(self, on_handshake: OnEnd) -> web.StreamResponse:
        """Accept the handshake, and answer messages until either side closes."""
        try:
            if self._probe and await self._upstream_socket.is_missing(self._probe):
                return await deliver(self._request, self._probe.refuse(), on_handshake)
            on_handshake()
            await self._socket.prepare(self._request)
            await self._converse()
            return self._socket
        finally:
            self._upstream_socket.release()
            self._closed.set()

    async def stop(self) -> None:
        """Tell the client that the server is going away."""
        self._is_stopping = True
        self._close(WSCloseCode.GOING_AWAY)
        with suppress(asyncio.TimeoutError):  # A client that reads nothing cannot even be told.
            await asyncio.wait_for(self._closed.wait(), 2 * _CLOSING_SECONDS)

    async def _converse(self) -> None:
        reading = asyncio.create_task(self._read())
        try:
            code = await self._closing
        finally:
            tasks = [reading, *self._unanswered]
            for task in tasks:
                task.cancel()
        await asyncio.wait(tasks)
        if code == WSCloseCode.ABNORMAL_CLOSURE:
            hang_up(self._request)
        else:
            await self._socket.close(code=code)

    def _close(self, code: int) -> None:
        """Have the socket closed with this code. `ABNORMAL_CLOSURE` cuts it, with no close frame."""
        if not self._closing.done():
            self._closing.set_result(code)

    async def _read(self) -> None:
        async for message in self._socket:
            if message.type is WSMsgType.TEXT:
                await self._take(message.data.encode())
            elif message.type is WSMsgType.BINARY:
                await self._take(message.data)
            elif isinstance(message.data, WebSocketError):
                await self._log_bad_frame(message.data)
        self._close(WSCloseCode.OK)

    async def _log_bad_frame(self, error: WebSocketError) -> None:
        """Tell the handler of a frame for which aiohttp has closed the socket."""
        hint = "Send each event as one text message, in UTF-8."
        problem = own_problem("invalid-socket-event", f"a frame cannot be read: {error}", hint)
        socket = SocketMessage(None, rejection=Rejection(problem, {}))
        oversized = error.code == WSCloseCode.MESSAGE_TOO_BIG
        request = replace(self._arrived(b""), method=NO_CALL, oversized=oversized, socket=socket)
        request.progress.end()
        await self._ask(request)

    async def _take(self, data: bytes) -> None:
        """Start to answer a message."""
        task = asyncio.create_task(self._answer_in_turn(self._dialect.read(self._arrived(data))))
        self._unanswered[task] = len(data)
        task.add_done_callback(self._forget)
        await sleep(0)  # It is logged even if a close comes right behind it.
        while len(self._unanswered) > _MAX_WAITING or sum(self._unanswered.values()) > MAX_BODY:
            await asyncio.wait(self._unanswered, return_when=asyncio.FIRST_COMPLETED)

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._unanswered[task]
        if not task.cancelled() and task.exception():  # The client must not wait for an answer that cannot come.
            self._close(WSCloseCode.INTERNAL_ERROR)

    def _arrived(self, data: bytes) -> HttpRequest:
        progress = Progress(catch_up=self._handshake.progress.catch_up)
        return replace(self._handshake, body=data, received=real_time.now(), progress=progress)

    async def _answer_in_turn(self, request: HttpRequest) -> None:
        lane = request.socket.lane if request.socket else None
        if lane is None:
            await self._answer(request)
            return
        async with self._lanes[lane], self._running:
            if not self._closing.done():
                await self._answer(replace(self._dialect.begin(request), received=real_time.now()))

    async def _answer(self, request: HttpRequest) -> None:
        progress = request.progress
        try:
            response = await self._ask(request)
            if isinstance(response, Relay):
                relaying = self._upstream_socket.relay(request, response, partial(self._send_relayed, request))
                if failure := await self._upstream.see_through(relaying):
                    await self._deliver(request, failure)
            else:
                await self._deliver(request, response)
        except (asyncio.CancelledError, ConnectionError):
            progress.end(hung_up=not self._is_stopping)
            raise
        progress.end()

    async def _deliver(self, request: HttpRequest, response: HttpResponse) -> None:
        """Send a response, at its own pace and with its faults."""
        if wait := response.delay + (0 if response.streamed else response.stall + response.duration):
            await sleep(wait)
        messages = [] if response.drop else self._dialect.write(request, response)
        goes_on = response.status == 204
        timing = response if response.streamed else replace(response, stall=0, duration=0)
        async for message, is_last in paced(messages, timing):
            if is_last:
                goes_on = self._dialect.end(request, message)
                request.progress.end()
            await self._send(message)
        if response.drop or response.cut:
            self._close(WSCloseCode.ABNORMAL_CLOSURE)
        elif not goes_on:  # Only a close can say that no more will come.
            self._close(WSCloseCode.OK)

    async def _send_relayed(self, request: HttpRequest, message: bytes, is_last: bool) -> None:
        if is_last:
            self._dialect.end(request, message)
            request.progress.end()
        await self._pass_on(message)

    async def _pass_on(self, message: bytes) -> None:
        """Send a message of the upstream's, if the client is still there."""
        if self._socket.prepared and not self._closing.done():
            with suppress(ConnectionError):
                await self._send(message)

    async def _send(self, message: bytes) -> None:
        if message:
            await self._socket.send_str(message.decode(errors="replace"))
        else:
            await self._socket.ping()
