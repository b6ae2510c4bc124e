"""Tell a request that would reach a real model from the rest of a program's traffic."""

import socket
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from _looptape_server.core import listening_ports
from _looptape_server.model.http import HttpRequest
from _looptape_server.net.access import is_loopback
from _looptape_server.providers.registry import APIS, all_providers, find_route, proper_path
from _looptape_server.wire.json_values import as_object, decode_or
from looptape.fake_files import real_files

_PAID_ENDPOINTS = {
    "/v1/audio/speech": "input",
    "/v1/completions": "prompt",
    "/v1/embeddings": "input",
    "/v1/images/generations": "prompt",
}
"""The endpoints beside the conversational ones that run a model, each with the key that it needs beside `model`."""


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return self.host if self.port in (80, 443) else f"{self.host}:{self.port}"


class Target(NamedTuple):
    """Where a request is going."""

    address: Address
    path: str = ""
    """As it is sent, without the query. Empty while only a connection is being opened."""
    read_body: Callable[[], bytes] | None = None
    """Returns the body of a POST, if it can be read without using it up."""
    is_socket: bool = False


def address_of(host: str, port: int) -> Address:
    """Return an address in the one spelling in which addresses are compared."""
    host = host.lower().removesuffix(".")
    return Address("127.0.0.1" if host == "localhost" else host, port)


@lru_cache(maxsize=64)
def target_of(url: str) -> Target:
    """Return a URL's address and path. A malformed URL has an address that no request has."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    except ValueError:
        return Target(Address("", -1))
    return Target(address_of(parts.hostname or "", port), parts.path.rstrip("/"))


def is_provider_host(host: str, path: str = "") -> bool:
    """True if a provider, or a cloud for it, serves models there."""
    host = host.lower().removesuffix(".")
    return any(provider.serves_at(host, path) for provider in all_providers().values())


def is_under(target: Target, base_url: str) -> bool:
    """True if the target is at a base URL, or below it."""
    base = target_of(base_url)
    return target.address == base.address and f"{target.path}/".startswith(f"{base.path}/")


def model_route(target: Target) -> str | None:
    """Return the end of the path that is a model's route, if the request has the route and the shape of a model call.

    A gateway may put any path before the route. The route alone proves nothing: many services have `/v1/messages`.
    """
    if target.is_socket:  # It has no body yet, but no other service has a WebSocket at these paths.
        return next((api.path for api in APIS.values() if api.socket and target.path.endswith(api.path)), None)
    if target.read_body is None:
        return None
    steps = target.path.split("/")
    endings = ["/".join(["", *steps[start:]]) for start in range(len(steps) - 1, 0, -1)]
    for path in endings:
        if _is_model_route(path) and _has_model_shape(HttpRequest("POST", path, {}, target.read_body())):
            return path
    return None


def _is_model_route(path: str) -> bool:
    return proper_path(path) in _PAID_ENDPOINTS or find_route(HttpRequest("POST", path, {})).api is not None


def _has_model_shape(request: HttpRequest) -> bool:
    route = find_route(request)
    body = as_object(decode_or(route.native.body, None)) | route.url_fields
    input_key = route.api.history_key if route.api else _PAID_ENDPOINTS[route.native.path]
    return isinstance(body.get("model"), str) and input_key in body


def is_own_server(address: Address) -> bool:
    """True if this process, or one that it started, listens there.

    That is a test's own fake, or the application under test. Whatever that sends on is judged when it does.
    """
    if not is_loopback(address.host) and address.host != "0.0.0.0":
        return False
    if address.port in listening_ports():
        return True
    with real_files():
        import psutil

        this_process = psutil.Process()
        for process in (this_process, *this_process.children(recursive=True)):
            with suppress(psutil.Error):  # It has ended, or it runs as another user.
                for connection in process.net_connections("tcp"):
                    if connection.status == psutil.CONN_LISTEN and connection.laddr.port == address.port:
                        return True
    return False


def is_closed_port(address: Address) -> bool:
    """True for a port of this machine at which nothing listens, as a test of a failed connection uses."""
    if not is_loopback(address.host):
        return False
    try:
        socket.create_connection(address, timeout=1).close()
    except OSError:
        return True
    return False
