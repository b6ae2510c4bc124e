"""Guard the WebSocket libraries, which open their own connections: websockets, and websocket-client.

aiohttp's WebSockets go through its connector, which is guarded already.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

_SYNC = "websockets.sync.client"
_WEBSOCKET_CLIENT = "websocket._core"
_CONNECTORS = {_SYNC: "reconnect", "websockets.asyncio.client": "connect", "websockets.legacy.client": "Connect"}
MODULES = (*_CONNECTORS, _WEBSOCKET_CLIENT)

_FOR_THE_OLD_ADDRESS = ("sock", "socket", "address", "host", "port", "ssl", "server_hostname", "proxy")

Redirect = Callable[[str], tuple[str, dict[str, str]] | None]
"""Takes a WebSocket's URL in its http form, and returns any other URL to use, with headers to add. It may raise."""


def wrappers(module: ModuleType, redirect: Redirect) -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    """Yield what to wrap in one of the `MODULES`: the owner, the name, and the function to put around it."""
    is_websocket_client = module.__name__ == _WEBSOCKET_CLIENT
    headers_key = "additional_headers"
    if is_websocket_client:
        headers_key = "header"
    elif "legacy" in module.__name__:
        headers_key = "extra_headers"

    def function(original: Any, *args: Any, **options: Any) -> Any:
        url = args[0] if args else options.get("url" if is_websocket_client else "uri")
        detour = redirect(re.sub("^ws", "http", url)) if isinstance(url, str) else None
        if detour is None:
            return original(*args, **options)
        new_url, headers = detour
        kept = {key: value for key, value in options.items() if key not in (*_FOR_THE_OLD_ADDRESS, "url", "uri")}
        kept[headers_key] = _with_headers(options.get(headers_key), headers, as_lines=is_websocket_client)
        return original(re.sub("^http", "ws", new_url), *args[1:], **kept)

    def method(original: Any, self: Any, *args: Any, **options: Any) -> Any:
        return function(original.__get__(self), *args, **options)

    if is_websocket_client:
        yield module.WebSocket, "connect", method
    elif connector := getattr(module, _CONNECTORS[module.__name__], None):
        yield connector, "__init__", method
    elif module.__name__ == _SYNC:  # Before websockets 17.1, it has no class.
        yield module, "connect", function
        yield module, "parse_uri", partial(_parse_uri, redirect)


def _parse_uri(redirect: Redirect, original: Any, uri: str) -> Any:
    """Catch a `connect` that was imported by name before it was wrapped. No header can be added from here."""
    detour = redirect(re.sub("^ws", "http", uri))
    if detour is None:
        return original(uri)
    new_url, headers = detour
    if headers:  # Without them, the recorder would not know whose key this is.
        raise RuntimeError("looptape: to record this WebSocket, give it `tape.url`, or install websockets 17.1")
    return original(re.sub("^http", "ws", new_url))


def _with_headers(given: Any, added: dict[str, str], *, as_lines: bool) -> Any:
    """Add headers to a library's option for them, which is a mapping, or else a list of pairs or of lines."""
    if not isinstance(given, list | tuple):
        return {**(given or {}), **added}
    return [*given, *(f"{name}: {value}" if as_lines else (name, value) for name, value in added.items())]
