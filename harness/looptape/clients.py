"""Real SDK clients for one server. Each SDK is imported when its first client is asked for."""

import asyncio
import os
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape.fake_files import real_files

Sdk = Literal["anthropic", "openai", "gemini", "bedrock"]

_CLASS_NAMES = {"anthropic": "Anthropic", "openai": "OpenAI"}


class Clients:
    """Makes each kind of client once, and closes them all.

    Timeouts and retries stay at the SDKs' defaults, since the SDKs behave differently with others.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._clients: dict[tuple[Sdk, bool], Any] = {}
        self._sync_closers: list[Any] = []
        self._async_closers: list[Any] = []
        self._closed = False
        self._pid = os.getpid()

    def get(self, sdk: Sdk, *, is_async: bool = False) -> Any:
        """Return the client, making it on first use. After `close`, it is returned closed."""
        if self._pid != os.getpid():  # A forked child must not read from its parent's connections.
            self._pid = os.getpid()
            self._clients, self._sync_closers, self._async_closers = {}, [], []
        if (sdk, is_async) not in self._clients:
            with real_files():
                self._clients.setdefault((sdk, is_async), self._make(sdk, is_async))
            if self._closed:  # A later tape may have been given the same port.
                self.close()
        return self._clients[sdk, is_async]

    def close(self) -> None:
        self._closed = True
        for close in self._sync_closers:
            close()
        if self._async_closers:
            with ThreadPoolExecutor(1) as thread:  # This thread may be running a loop of its own.
                thread.submit(asyncio.run, _close_all(self._async_closers)).result()

    def _make(self, sdk: Sdk, is_async: bool) -> Any:
        if sdk == "gemini":
            return self._gemini()
        if sdk == "bedrock":
            return self._bedrock()
        module = import_module(sdk)
        url = f"{self._url}/v1" if sdk == "openai" else self._url
        if is_async:
            limits = _without_keep_alive(module.DEFAULT_CONNECTION_LIMITS)
            http = module.DefaultAsyncHttpxClient(verify=_no_certificates(), trust_env=False, limits=limits)
            client_class = getattr(module, f"Async{_CLASS_NAMES[sdk]}")
            self._async_closers.append(http.aclose)
        else:
            http = module.DefaultHttpxClient(verify=_no_certificates(), trust_env=False)
            client_class = getattr(module, _CLASS_NAMES[sdk])
            self._sync_closers.append(http.close)
        return client_class(base_url=url, api_key=PLACEHOLDER_KEY, http_client=http)

    def _gemini(self) -> Any:
        genai = _import_extra("google.genai", "gemini")
        httpx = import_module("httpx" if genai.__version__.startswith(("1.", "2.")) else "httpx2")
        options = {"verify": _no_certificates(), "trust_env": False, "timeout": None}
        http = httpx.Client(**options)
        async_http = httpx.AsyncClient(**options, limits=_without_keep_alive(httpx.Limits(max_connections=1000)))
        self._sync_closers.append(http.close)
        self._async_closers.append(async_http.aclose)
        http_options = {
            "base_url": self._url,
            "httpx_client": http,
            "httpx_async_client": async_http,
            "async_client_args": {"ssl": _no_certificates()},
        }
        return genai.Client(api_key=PLACEHOLDER_KEY, vertexai=False, http_options=http_options)

    def _bedrock(self) -> Any:
        """Make a client with credentials of its own, so that it looks for none."""
        config = _import_extra("botocore.config", "bedrock").Config(signature_version="v4", proxies={})
        client = _aws_session().create_client(
            "bedrock-runtime",
            region_name=os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1",
            endpoint_url=self._url,
            aws_access_key_id="looptape",
            aws_secret_access_key=PLACEHOLDER_KEY,
            config=config,
        )
        self._sync_closers.append(client.close)
        return client


def _import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"this client needs an SDK that is not installed: pip install 'looptape[{extra}]'") from error


@cache
def _aws_session() -> Any:
    """Return one session for all tapes. Loading the service's model into it is most of a client's cost."""
    return import_module("botocore.session").Session()


def _without_keep_alive(limits: Any) -> Any:
    """Return these limits with no idle connection, which would tie an async client to one event loop."""
    return type(limits)(max_connections=limits.max_connections, max_keepalive_connections=0)


@cache
def _no_certificates() -> ssl.SSLContext:
    """Return a TLS context with no certificates. Loading them is most of a client's cost, and plain HTTP needs none."""
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def _close_all(closers: list[Any]) -> None:
    for close in closers:
        with suppress(RuntimeError):  # A stream that was left open belongs to another loop.
            await close()
