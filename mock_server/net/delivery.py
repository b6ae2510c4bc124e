"""Put a response on the socket, at its own pace and with its faults."""

from asyncio import get_running_loop, sleep
from contextlib import suppress

from aiohttp import web

from looptape.mock_server.model.http import HttpResponse


def hang_up(request: web.BaseRequest) -> None:
    """Close the connection once what has been written is sent."""
    if request.transport:
        request.transport.close()


async def deliver(request: web.BaseRequest, response: HttpResponse) -> web.StreamResponse:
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
        return await _deliver_in_chunks(request, response)
    return web.Response(status=response.status, headers=response.headers, body=b"".join(response.chunks))


async def _deliver_in_chunks(request: web.BaseRequest, response: HttpResponse) -> web.StreamResponse:
    """Spread the chunks evenly over the response's duration, with its stall after the first."""
    stream = web.StreamResponse(status=response.status, headers=response.headers)
    interval = response.duration / max(1, len(response.chunks) - 1)
    with suppress(ConnectionError):  # A client may hang up at any time.
        await stream.prepare(request)
        await stream.write(b"")
        clock = get_running_loop().time
        due = clock()
        for number, chunk in enumerate(response.chunks):
            if number == 1:
                due += response.stall
            if number > 0:
                due += interval
            if due > clock():
                await sleep(due - clock())
            await stream.write(chunk)
        if response.cut:
            hang_up(request)
    return stream
