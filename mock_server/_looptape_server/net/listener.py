"""The HTTP server: it reads a request whole, asks its handler, and delivers the response."""

import asyncio
import logging
import socket
from collections.abc import Callable
from concurrent.futures import Future

from aiohttp import web

from _looptape_server.model import real_time
from _looptape_server.model.http import MAX_BODY, Handler, HttpRequest, HttpResponse, Progress, Relay
from _looptape_server.net import event_loop
from _looptape_server.net.delivery import OnEnd, deliver
from _looptape_server.net.tunnel import tunnel
from _looptape_server.net.upstream import Upstream
from _looptape_server.net.websocket import SocketServer

# aiohttp would log a traceback for each client that speaks no HTTP or hangs up.
_SILENT = logging.Logger("looptape.http", logging.CRITICAL)


class Listener:
    """A listening socket that gives each request to a handler."""

    def __init__(
        self, handler: Handler, host: str = "127.0.0.1", port: int = 0, may_block: Callable[[], bool] = lambda: False
    ) -> None:
        """Start listening. Raises OSError if the address is not free.

        While `may_block` is true, the handler gets a thread for each request, so that it holds up no other.
        """
        self._handler = handler
        self._may_block = may_block
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family, backlog=1024)
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        if family == socket.AF_INET6:
            reachable = f"[{reachable}]"
        self.url = f"http://{reachable}:{listening.getsockname()[1]}"
        self._socket = listening
        self.resume()

    def pause(self) -> None:
        """Stop answering but keep the port, so that a child that is forked meanwhile can `resume` in its place."""
        kept = self._socket.dup()
        self.close()
        self._socket = kept

    def resume(self) -> None:
        """Answer requests in this process."""
        self._is_closing = False
        self._upstream = Upstream()
        self._websockets: set[SocketServer] = set()
        event_loop.run(self._open(self._socket))

    def close(self) -> None:
        """Stop listening, and cut off every response that is still on its way."""
        event_loop.run(self._close())
        self._socket.close()

    async def _open(self, listening: socket.socket) -> None:
        self._http = web.Server(self._handle, handler_cancellation=True, access_log=None, logger=_SILENT)
        self._server = await asyncio.get_running_loop().create_server(self._http, sock=listening, backlog=1024)

    async def _close(self) -> None:
        self._server.close()
        await _notice_sockets()
        self._is_closing = True
        if self._websockets:
            await asyncio.gather(*(websocket.stop() for websocket in self._websockets))
        for connection in self._http.connections:
            if connection.transport:
                connection.transport.abort()
        await _notice_sockets()
        await self._upstream.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        body = await _read(request)
        progress = Progress(catch_up=_catch_up)
        received = HttpRequest(
            request.method,
            request.path,
            request.headers,
            body or b"",
            request.rel_url.raw_query_string,
            oversized=body is None,
            received=real_time.now(),
            progress=progress,
            raw_path=request.rel_url.raw_path,
        )

        def end(*, hung_up: bool = False) -> None:
            progress.end(hung_up=hung_up and not self._is_closing)

        try:
            response = await self._ask(received)
            if isinstance(response, Relay) and received.is_handshake:
                sent = await tunnel(request, response, self._upstream, end)
            elif isinstance(response, Relay):
                sent = await self._upstream.relay(request, response, end)
            elif response.upgrade:
                websocket = SocketServer(request, received, response.upgrade, self._ask, self._upstream)
                sent = await self._serve_websocket(websocket, end)
            else:
                sent = await deliver(request, response, end)
        except asyncio.CancelledError:  # The connection was lost.
            end(hung_up=True)
            raise
        end()
        return sent

    async def _ask(self, request: HttpRequest) -> HttpResponse | Relay:
        if self._may_block():
            return await _in_a_thread(self._handler, request)
        return self._handler(request)

    async def _serve_websocket(self, websocket: SocketServer, on_handshake: OnEnd) -> web.StreamResponse:
        self._websockets.add(websocket)
        try:
            return await websocket.serve(on_handshake)
        finally:
            self._websockets.remove(websocket)


async def _in_a_thread(handler: Handler, request: HttpRequest) -> HttpResponse | Relay:
    """Run the handler in a thread of its own. A pool could fill up with handlers that wait for one another."""
    result: Future[HttpResponse | Relay] = Future()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(handler(request))
        except Exception as error:
            result.set_exception(error)

    event_loop.start_thread(work, "looptape-reply")
    return await asyncio.wrap_future(result)


async def _notice_sockets() -> None:
    """Let the loop turn until a connection that has just been opened or closed has reached its handler."""
    for _ in range(5):
        await event_loop.sleep(0)


def _catch_up() -> None:
    if not event_loop.is_server_thread():
        event_loop.run(_notice_sockets())


async def _read(request: web.BaseRequest) -> bytes | None:
    """Read a request's body. None if it is over the limit, and empty if it cannot be decompressed."""
    if (request.content_length or 0) > MAX_BODY:
        return None
    if "expect" in request.headers and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    content = request.content
    chunks = []
    size = 0
    try:
        while not content.at_eof():
            chunk = await content.readany()
            size += len(chunk)
            if size > MAX_BODY:
                return None
            chunks.append(chunk)
    except web.RequestPayloadError:
        return b""
    return b"".join(chunks)
