"""Join a client's WebSocket to an upstream's, for a test that may go live. Nothing is read or kept."""

import asyncio
from contextlib import suppress

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType, web
from yarl import URL

from _looptape_server.model.http import MAX_BODY, Relay
from _looptape_server.net.delivery import OnEnd, deliver
from _looptape_server.net.upstream import FAILURES, Upstream, why_it_failed

_Socket = web.WebSocketResponse | ClientWebSocketResponse


async def tunnel(request: web.BaseRequest, relay: Relay, upstream: Upstream, on_end: OnEnd) -> web.StreamResponse:
    """Relay a handshake, and then every message in both directions."""
    url = URL(relay.url, encoded=True)
    headers = {name: value for name, value in relay.headers.items() if not name.startswith("sec-websocket-")}
    try:
        provider = await upstream.open_socket(url, headers)
    except FAILURES as error:
        return await deliver(request, relay.observer.fail(why_it_failed(url, error)), on_end)
    client = web.WebSocketResponse(compress=False, max_msg_size=MAX_BODY + 1)
    try:
        await client.prepare(request)
        await asyncio.gather(_forward(client, provider), _forward(provider, client))
    finally:
        await provider.close()
    return client


async def _forward(source: _Socket, sink: _Socket) -> None:
    with suppress(ConnectionError):
        async for message in source:
            if message.type is WSMsgType.TEXT:
                await sink.send_str(message.data)
            elif message.type is WSMsgType.BINARY:
                await sink.send_bytes(message.data)
    is_clean = source.close_code in (WSCloseCode.OK, WSCloseCode.GOING_AWAY)
    await sink.close(code=WSCloseCode.OK if is_clean else WSCloseCode.INTERNAL_ERROR)
