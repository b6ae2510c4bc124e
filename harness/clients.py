"""Real SDK clients for one server. Each SDK is imported when its first client is asked for."""

import asyncio
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, Literal

from looptape.harness.fake_files import real_files
from looptape.mock_server.for_harness import PLACEHOLDER_KEY

Sdk = Literal["anthropic", "openai"]

_CLASS_NAMES = {"anthropic": "Anthropic", "openai": "OpenAI"}


class Clients:
    """Makes each kind of client once, and closes them all.

    Timeouts and retries stay at the SDKs' defaults, since the SDKs behave differently with others.
    """

    def __init__(self, url: str) -> None:
        self._urls = {"anthropic": url, "openai": f"{url}/v1"}
        self._clients: dict[tuple[Sdk, bool], Any] = {}
        self._closed = False
        self._pid = os.getpid()

    def get(self, sdk: Sdk, *, is_async: bool = False) -> Any:
        """Return the client, making it on first use. After `close`, it is returned closed."""
        if self._pid != os.getpid():  # A forked child must not read from its parent's connections.
            self._pid = os.getpid()
            self._clients = {}
        if (sdk, is_async) not in self._clients:
            with real_files():
                self._clients.setdefault((sdk, is_async), self._make(sdk, is_async))
            if self._closed:  # A later tape may have been given the same port.
                self.close()
        return self._clients[sdk, is_async]

    def close(self) -> None:
        self._closed = True
        for (_, is_async), client in self._clients.items():
            if not is_async:
                client.close()
        if async_clients := [client for (_, is_async), client in self._clients.items() if is_async]:
            with ThreadPoolExecutor(1) as thread:  # This thread may be running a loop of its own.
                thread.submit(asyncio.run, _close_all(async_clients)).result()

    def _make(self, sdk: Sdk, is_async: bool) -> Any:
        module = import_module(sdk)
        if is_async:
            # An idle connection would tie the client to one event loop, which may close before the tape does.
            default = module.DEFAULT_CONNECTION_LIMITS
            limits = type(default)(max_connections=default.max_connections, max_keepalive_connections=0)
            http = module.DefaultAsyncHttpxClient(verify=_no_certificates(), trust_env=False, limits=limits)
            client_class = getattr(module, f"Async{_CLASS_NAMES[sdk]}")
        else:
            http = module.DefaultHttpxClient(verify=_no_certificates(), trust_env=False)
            client_class = getattr(module, _CLASS_NAMES[sdk])
        return client_class(base_url=self._urls[sdk], api_key=PLACEHOLDER_KEY, http_client=http)


@cache
def _no_certificates() -> ssl.SSLContext:
    """Return a TLS context with no certificates. Loading them is most of a client's cost, and plain HTTP needs none."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _close_all(clients: list[Any]) -> None:
    for client in clients:
        with suppress(RuntimeError):  # A stream that was left open belongs to another loop.
            await client.close()
