"""Who may talk to the server. Its log holds prompts, and a recorder holds a key."""

import hmac
import ipaddress
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import parse_qsl, urlsplit

from _looptape_server.model.http import HttpRequest, HttpResponse, json_response
from _looptape_server.model.wording import clip

CONTROL = "/_looptape"


def is_loopback(host: str) -> bool:
    """Return whether an address or a host name means this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost" or host.lower().endswith(".localhost")


@lru_cache(maxsize=16)
def _names_loopback(header: str) -> bool:
    """Return whether a Host header, which may have a port, names this machine."""
    try:
        return is_loopback(urlsplit(f"//{header}").hostname or "") and "@" not in header
    except ValueError:
        return False


def own_refusal(status: int, message: str) -> HttpResponse:
    """Return an error response from looptape itself, which the SDKs do not retry."""
    response = json_response(
        {"type": "error", "error": {"type": "looptape_error", "message": f"looptape: {message}"}}, status
    )
    response.headers["x-should-retry"] = "false"
    return response


def check_cors(origin: str) -> str:
    """Return an allowed origin as browsers spell it. Raises ValueError if it is neither an origin nor `*`."""
    parts = urlsplit(origin)
    if origin != "*" and not (parts.scheme and parts.netloc and parts.path in ("", "/")):
        raise ValueError(f"{origin!r} is no origin. Write one as http://localhost:5173, or * for any.")
    return origin.rstrip("/").lower()


class AccessPolicy:
    """Checks the Host, the Origin and the token of each request.

    With no `token` the server is on loopback, and the Host must say so. With one it cannot know the names that it goes
    by, so the control routes need the token. `tell` is given the reason for refusing a page, which a browser hides.
    """

    def __init__(
        self, cors: Iterable[str] = (), token: str | None = None, tell: Callable[[str], None] = lambda reason: None
    ) -> None:
        self._cors = set(map(check_cors, cors))
        self._token = token
        self._tell_once = lru_cache(maxsize=64)(tell)

    def check(self, request: HttpRequest) -> HttpResponse | None:
        """Return the response to a request that is refused or is a CORS preflight. None lets it through."""
        headers = request.headers
        host = headers.get("host", "localhost")
        origin = headers.get("origin")
        is_control = request.path.startswith(CONTROL)
        if self._token is None and not _names_loopback(host):  # A web page can make its own name point here.
            return own_refusal(403, f"the Host {clip(host)!r} is not this machine. Use 127.0.0.1 or localhost.")
        if origin is None:
            if headers.get("sec-fetch-site", "").endswith("-site") and headers.get("sec-fetch-mode") != "navigate":
                return own_refusal(403, "a page of another site may not load this.")
        elif origin != f"http://{host}":
            if not self._allows(origin, is_control):
                why = f"a page at {clip(origin)} may not call this. Allow it with `serve --cors ORIGIN`."
                self._tell_once(f"Refused: {why}")
                return own_refusal(403, why)
            if request.method == "OPTIONS":
                return _preflight(request)
        if is_control and self._token and not self._has_token(request):
            return own_refusal(401, "on this address, these routes need the token: `?token=...`, or a Bearer header.")
        return None

    def add_cors_headers(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Let an allowed page read the response."""
        if not self._cors:
            return response
        origin = request.headers.get("origin")
        if origin and self._allows(origin, request.path.startswith(CONTROL)):
            response.headers.update({"access-control-allow-origin": origin, "access-control-expose-headers": "*"})
            response.headers["vary"] = "origin"
        return response

    def _allows(self, origin: str, is_control: bool) -> bool:
        """Return whether a page at this origin may call. `*` does not cover the control routes, which show the log."""
        if not _is_plain(origin):
            return False
        if origin.lower() in self._cors - {"*"}:
            return True
        return "*" in self._cors and not is_control

    def _has_token(self, request: HttpRequest) -> bool:
        given = dict(parse_qsl(request.query)).get("token") or request.headers.get("authorization", "")
        return hmac.compare_digest(given.removeprefix("Bearer ").encode(errors="replace"), str(self._token).encode())


def _is_plain(header: str) -> bool:
    """Return whether a header's value is safe to repeat in a response."""
    return header.isascii() and header.isprintable()


def _preflight(request: HttpRequest) -> HttpResponse:
    requested = request.headers.get("access-control-request-headers", "")
    allowed = {
        "methods": "GET, POST, PUT, DELETE",
        "headers": requested if _is_plain(requested) else "",
        "private-network": "true",
    }
    return HttpResponse(204, {f"access-control-allow-{name}": value for name, value in allowed.items()}, [])
