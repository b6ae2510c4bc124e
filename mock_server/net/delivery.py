"""Put an answer on the socket, at its own pace and with its faults."""

from asyncio import get_running_loop, sleep
from contextlib import suppress

from aiohttp import web

from looptape.mock_server.model.http import HttpResponse


def hang_up(request: web.BaseRequest) -> None:
    """Close the connection once what has been written is sent."""
    if request.transport:
        request.transport.close()


async def deliver(request: web.BaseRequest, answer: HttpResponse) -> web.StreamResponse:
    if wait := answer.delay + (0 if answer.streamed else answer.stall + answer.duration):
        await sleep(wait)
    if answer.drop:
        hang_up(request)
        return web.Response()
    if not answer.cut and not (answer.streamed and (answer.stall or answer.duration)):
        return web.Response(status=answer.status, headers=answer.headers, body=b"".join(answer.chunks))

    response = web.StreamResponse(status=answer.status, headers=answer.headers)
    with suppress(ConnectionError):  # A client may hang up at any time.
        await response.prepare(request)
        await response.write(b"")
        clock = get_running_loop().time
        due = clock()
        for number, chunk in enumerate(answer.chunks):
            due += answer.stall * (number == 1) + answer.duration / max(1, len(answer.chunks) - 1) * (number > 0)
            if due > clock():
                await sleep(due - clock())
            await response.write(chunk)
        if answer.cut:
            hang_up(request)
    return response
