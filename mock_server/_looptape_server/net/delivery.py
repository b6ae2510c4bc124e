"""Put a response on the socket, at its own pace and with its faults."""

from collections.abc import AsyncIterator
from typing import Protocol

from aiohttp import web

from _looptape_server.model.http import HttpResponse
from _looptape_server.model.real_time import monotonic
from _looptape_server.net.event_loop import sleep


class OnEnd(Protocol):
    """Is told that a response has ended. It is told before the last write, since the client may go on from there."""

    def __call__(self, *, hung_up: bool = False) -> None: ...


def hang_up(request: web.BaseRequest) -> None:
    """Close the connection once what has been written is sent."""
    if request.transport:
        request.transport.close()


async def deliver(request: web.BaseRequest, response: HttpResponse, on_end: OnEnd) -> web.StreamResponse:
    """Send a response. It goes in one write unless it is to be cut, or is a stream with pauses."""
    pauses = response.stall + response.duration
    wait = response.delay
    if not response.streamed:
        wait += pauses
    if wait:
        await sleep(wait)
    if response.drop:
        hang_up(request)
        return web.Response()
    if response.cut or (response.streamed and pauses):
        return await _deliver_in_chunks(request, response, on_end)
    return web.Response(status=response.status, headers=response.headers, body=b"".join(response.chunks))


async def _deliver_in_chunks(request: web.BaseRequest, response: HttpResponse, on_end: OnEnd) -> web.StreamResponse:
    stream = web.StreamResponse(status=response.status, headers=response.headers)
    try:
        await stream.prepare(request)
        await stream.write(b"")
        async for chunk, is_last in paced(response.chunks, response):
            if is_last:
                on_end()
            await stream.write(chunk)
        if response.cut:
            hang_up(request)
    except ConnectionError:
        on_end(hung_up=True)
    return stream


async def paced(chunks: list[bytes], timing: HttpResponse) -> AsyncIterator[tuple[bytes, bool]]:
    """Yield each chunk when it is due, and whether it is the last: evenly over the duration, with any stall."""
    interval = timing.duration / max(1, len(chunks) - 1)
    due = monotonic()
    for number, chunk in enumerate(chunks):
        if number == timing.stall_at:
            due += timing.stall
            if timing.in_stall:
                await sleep(timing.stall / 2)
                timing.in_stall()
        if number > 0:
            due += interval
        if due > monotonic():
            await sleep(due - monotonic())
        yield chunk, number == len(chunks) - 1
