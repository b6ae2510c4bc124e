"""Where a request is relayed to, and with which headers."""

import os
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from mock_server.apis import APIS
from mock_server.apis.api import Provider
from mock_server.cassette.secrets import PLACEHOLDER_KEY
from mock_server.clouds import translate
from mock_server.messages import Incoming
from mock_server.problem import Unanswerable
from mock_server.wording import suggest

_PROVIDERS = {api.provider.name: api.provider for api in APIS.values()}
_NOT_RELAYED = frozenset(
    "accept-encoding connection content-encoding content-length expect host keep-alive origin proxy-authorization "
    "proxy-connection te trailer transfer-encoding upgrade".split()
)


class Destination:
    def __init__(self, upstream: str | Mapping[str, str] | None, environment: Mapping[str, str] = os.environ) -> None:
        """`environment` is where the real keys are. It is read now, before a tape puts its placeholders there."""
        named = dict.fromkeys(_PROVIDERS, upstream) if isinstance(upstream, str) else dict(upstream or {})
        for name in named.keys() - _PROVIDERS.keys():
            raise ValueError(f"`upstream` has the unknown provider {name!r}. {suggest(name, _PROVIDERS)}")
        self._origins = {name: check_origin(url) for name, url in named.items()}
        variables = [*(provider.key_variable for provider in _PROVIDERS.values()), "ANTHROPIC_AUTH_TOKEN"]
        self.keys = {name: key for name in variables if (key := environment.get(name)) and key != PLACEHOLDER_KEY}

    def url(self, provider: Provider, incoming: Incoming) -> str:
        if cloud := translate(incoming):
            if cloud.back:
                hint = "Record with Anthropic's own client. The cassette then answers Bedrock's too."
                raise Unanswerable("upstream-failed", "Bedrock signs its URLs, so it cannot be recorded", hint)
            if provider.name not in self._origins:  # Its credentials must not go to another company.
                message = "a cloud client has no default upstream"
                raise Unanswerable(
                    "upstream-failed", message, "Name the origin of your cloud resource as the upstream."
                )
        query = f"?{incoming.query}" if incoming.query else ""
        return self._origins.get(provider.name, provider.origin) + quote(incoming.path, "/:@", errors="replace") + query

    def headers(self, provider: Provider, incoming: Incoming) -> dict[str, str]:
        """The caller's own, with the real key in place of the placeholder."""
        headers = {name.lower(): value for name, value in incoming.headers.items() if name.lower() not in _NOT_RELAYED}
        holders = [
            name for name in ("authorization", "x-api-key", "api-key") if PLACEHOLDER_KEY in headers.get(name, "")
        ]
        if not holders:
            return headers
        if key := self.keys.get(provider.key_variable):
            return headers | {name: headers[name].replace(PLACEHOLDER_KEY, key) for name in holders}
        if provider.name == "anthropic" and (token := self.keys.get("ANTHROPIC_AUTH_TOKEN")):
            return {name: value for name, value in headers.items() if name not in holders} | {
                "authorization": f"Bearer {token}"
            }
        if provider.name in self._origins:
            return headers
        message = f"recording from {provider.origin} needs a key, and {provider.key_variable} was not set"
        raise Unanswerable("upstream-failed", message, f"Set {provider.key_variable}, or name another upstream.")


def check_origin(url: str) -> str:
    """Requests bring their own `/v1`, so one at the end of an OpenAI-style base URL is dropped."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
        raise ValueError("the upstream must be a URL such as http://127.0.0.1:8080, with no query and no credentials")
    return url.rstrip("/").removesuffix("/v1")
