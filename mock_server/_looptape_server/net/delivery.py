"""Put a response on the socket, at its own pace and with its faults."""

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
    """Spread the chunks evenly over the response's duration, with its stall among them."""
    stream = web.StreamResponse(status=response.status, headers=response.headers)
    interval = response.duration / max(1, len(response.chunks) - 1)
    try:
        await stream.prepare(request)
        await stream.write(b"")
        due = monotonic()
        for number, chunk in enumerate(response.chunks):
            if number == response.stall_at:
                due += response.stall
                if response.in_stall:
                    await sleep(response.stall / 2)
                    response.in_stall()
            if number > 0:
                due += interval
            if due > monotonic():
                await sleep(due - monotonic())
            if number == len(response.chunks) - 1:
                on_end()
            await stream.write(chunk)
        if response.cut:
            hang_up(request)
    except ConnectionError:
        on_end(hung_up=True)
    return stream
