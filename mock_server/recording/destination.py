"""Where a request is relayed to, and with which headers."""

import os
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from looptape.mock_server.model.problem import Unanswerable
from looptape.mock_server.model.wording import suggest
from looptape.mock_server.providers.interface import Outgoing, Provider
from looptape.mock_server.providers.registry import Route, proper_path, providers
from looptape.mock_server.redaction.scrubber import PLACEHOLDER_KEY
from looptape.mock_server.wire.json_values import without

_NOT_RELAYED = frozenset(
    "accept-encoding connection content-encoding content-length expect host keep-alive origin proxy-authorization "
    "proxy-connection te trailer transfer-encoding upgrade".split()
)
_NO_DEFAULT = ("a cloud client has no default upstream", "Name the origin of your cloud resource as the upstream.")


class Destination:
    """The upstream of a recording: one URL for all providers, a URL for each by name, or None for their own."""

    def __init__(self, upstream: str | Mapping[str, str] | None, environment: Mapping[str, str] = os.environ) -> None:
        """`environment` is where the real keys are. It is read now, before a tape puts its placeholders there."""
        known = providers()
        urls = dict.fromkeys(known, upstream) if isinstance(upstream, str) else dict(upstream or {})
        for name in urls:
            if name not in known:
                raise ValueError(f"`upstream` has the unknown provider {name!r}. {suggest(name, known)}")
        self._origins = {name: check_origin(url) for name, url in urls.items()}
        self._environment = dict(environment)
        self.keys: dict[str, str] = {}
        """The real credentials, by their variables."""
        for provider in known.values():
            for variable in (provider.variables.key, provider.variables.shared_key, provider.variables.token):
                if (key := environment.get(variable)) and key != PLACEHOLDER_KEY:
                    self.keys[variable] = key

    def url(self, route: Route) -> str:
        """Return the URL to send the request to. Raises `Unanswerable` if it may go nowhere."""
        provider, request, cloud = route.host, route.request, route.cloud
        if cloud and not cloud.host and provider.name not in self._origins:  # Its key must not go to another company.
            raise Unanswerable("upstream-failed", *(cloud.unrecordable or _NO_DEFAULT))
        if cloud and cloud.unrecordable:
            request = replace(route.native, raw_path="")  # Without the part of the path that a tape gave this client.
        path = quote(proper_path(request.raw_path or request.path), "/:@%", errors="replace")
        url = (self._origins.get(provider.name) or provider.regional_origin(request) or provider.origin) + path
        query = request.query
        if route.key_in_query == PLACEHOLDER_KEY and (key := self._key(provider)):
            query = query.replace(PLACEHOLDER_KEY, quote(key, ""))
        return f"{url}?{query}" if query else url

    def headers(self, route: Route) -> dict[str, str]:
        """Return the caller's own headers, with the real key in place of the placeholder, or signed anew."""
        request, provider = route.request, route.host
        is_named = provider.name in self._origins
        headers = self._with_key(route)
        return provider.sign(
            Outgoing(request.method, self.url(route), headers, request.body, is_named, self._environment)
        )

    def _key(self, provider: Provider) -> str | None:
        return self.keys.get(provider.variables.shared_key) or self.keys.get(provider.variables.key)

    def _with_key(self, route: Route) -> dict[str, str]:
        provider, variables = route.host, route.host.variables
        sent = route.request.headers.items()
        headers = {name.lower(): value for name, value in sent if name.lower() not in _NOT_RELAYED}
        holders = [name for name in provider.key_headers if PLACEHOLDER_KEY in headers.get(name, "")]
        if not holders:
            return headers
        if key := self._key(provider):
            return headers | {name: headers[name].replace(PLACEHOLDER_KEY, key) for name in holders}
        if token := self.keys.get(variables.token):
            return without(headers, *holders) | {"authorization": f"Bearer {token}"}
        if provider.name in self._origins:
            return headers
        message = f"recording from {provider.origin} needs a key, and {variables.key} was not set"
        raise Unanswerable("upstream-failed", message, f"Set {variables.key}, or name another upstream.")


def check_origin(url: str) -> str:
    """Return an upstream's URL without a final `/v1`, since requests bring their own. Raises ValueError for no URL."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
        raise ValueError("the upstream must be a URL such as http://127.0.0.1:8080, with no query and no credentials")
    return url.rstrip("/").removesuffix("/v1")
