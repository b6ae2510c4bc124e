"""Where a request is relayed to, and with which headers.

A request goes to the first of these that there is: the upstream that the user named; the URL that its client was built
with; the base URL that the user's environment had for that client; the provider's own. So a key goes only where it
would have gone without looptape, or where the user said.
"""

import os
import re
from collections.abc import Mapping
from enum import Enum, auto
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from _looptape_server.model.http import HttpRequest
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.wording import suggest
from _looptape_server.providers.interface import Outgoing, Provider
from _looptape_server.providers.registry import (
    APIS,
    OPENAI,
    Route,
    all_providers,
    proper_path,
    provider_of_base_url,
    providers,
)
from _looptape_server.redaction.scrubber import PLACEHOLDER_KEY
from _looptape_server.wire.json_values import without

_DETOUR_HEADER = "x-looptape-detour"
_NOT_RELAYED = frozenset(
    "accept-encoding connection content-encoding content-length expect host keep-alive origin proxy-authorization "
    f"proxy-connection te trailer transfer-encoding upgrade {_DETOUR_HEADER}".split()
)
_NO_DEFAULT = ("a cloud client has no default upstream", "Name the origin of your cloud resource as the upstream.")


class _ChosenBy(Enum):
    NAME = auto()
    CLIENT = auto()
    ENVIRONMENT = auto()
    DEFAULT = auto()


class Destination:
    """The upstream of a recording. `upstream` is one URL for all providers, or a URL for each by name."""

    def __init__(self, upstream: str | Mapping[str, str] | None, environment: Mapping[str, str] = os.environ) -> None:
        """`environment` has the real keys and URLs. It is read now, before a tape puts its own there."""
        known = all_providers()
        urls = dict.fromkeys(known, upstream) if isinstance(upstream, str) else dict(upstream or {})
        for name in urls:
            if name not in known:
                raise ValueError(f"`upstream` has the unknown provider {name!r}. {suggest(name, known)}")
        self._origins = {name: check_origin(url) for name, url in urls.items()}
        self._environment = dict(environment)
        self._detours: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        """The real credentials, by their variables."""
        for provider in known.values():
            for variable in provider.variables.credentials:
                if (key := environment.get(variable)) and key != PLACEHOLDER_KEY:
                    self.keys[variable] = key

    @property
    def provider(self) -> str | None:
        """Whose copy of OpenAI's API the calls of OpenAI's client go to, if its upstream tells."""
        urls = [self._origins.get(OPENAI.name), *map(self._environment.get, OPENAI.variables.urls)]
        url = next(filter(None, urls), None)
        return provider_of_base_url(url) if url else None

    def meant_for(self, url: str) -> dict[str, str]:
        """Return the headers that mark a request which was led here on its way to `url`.

        They hold a random name and not the URL, or any local program could have the user's key sent anywhere.
        """
        name = os.urandom(12).hex()
        self._detours[name] = url
        return {_DETOUR_HEADER: name}

    def outgoing(self, route: Route) -> tuple[str, dict[str, str]]:
        """Return the URL to send a request to, and its headers. Raises `Unanswerable` if it may go nowhere."""
        request = route.request
        url, chosen_by = self._url(route)
        provider = self._whose_key(route, url)
        headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in _NOT_RELAYED}
        holders = [name for name in provider.key_headers if PLACEHOLDER_KEY in headers.get(name, "")]
        has_placeholder_in_query = route.key_in_query == PLACEHOLDER_KEY
        if chosen_by is _ChosenBy.CLIENT and (holders or has_placeholder_in_query):
            self._check_key_belongs_at(url, provider)
        if holders:
            is_at_its_host = _is_at(url, provider)
            is_needed = is_at_its_host if route.compatible else chosen_by is _ChosenBy.DEFAULT
            headers = self._with_key(headers, holders, provider, is_needed=is_needed)
        query = request.query
        if has_placeholder_in_query and (key := self._key(provider)):
            query = query.replace(PLACEHOLDER_KEY, quote(key, ""))
        if holders or has_placeholder_in_query or chosen_by in (_ChosenBy.NAME, _ChosenBy.DEFAULT):
            self._check_no_other_key(url, [*headers.values(), query])
        if query:
            url += f"?{query}"
        if chosen_by in (_ChosenBy.ENVIRONMENT, _ChosenBy.DEFAULT):
            headers |= self._custom_headers(provider)
        is_named = chosen_by is _ChosenBy.NAME
        return url, provider.sign(Outgoing(request.method, url, headers, request.body, is_named, self._environment))

    def _url(self, route: Route) -> tuple[str, _ChosenBy]:
        """Return where a request goes, without its query."""
        provider, request, cloud = route.host, route.request, route.cloud
        if origin := self._named_origin(route):
            if route.compatible:
                return route.compatible.url_at(origin), _ChosenBy.NAME
            if cloud and cloud.unrecordable:  # Without the part of the path that a tape gave this client.
                request = replace(route.native, raw_path="")
            return origin + _quoted(proper_path(request.raw_path or request.path)), _ChosenBy.NAME
        if meant_for := self._detours.get(request.headers.get(_DETOUR_HEADER, "")):
            return meant_for.partition("?")[0], _ChosenBy.CLIENT
        if url := self._from_environment(route):
            return url, _ChosenBy.ENVIRONMENT
        if route.compatible:
            if not provider.origin:
                message = f"{provider.title} has no default upstream"
                raise Unanswerable("upstream-failed", message, "Name your server's URL as the upstream.")
            return route.compatible.url_at(provider.origin), _ChosenBy.DEFAULT
        if cloud and not cloud.host:  # Its key must not go to another company.
            raise Unanswerable("upstream-failed", *(cloud.unrecordable or _NO_DEFAULT))
        origin = provider.regional_origin(request) or provider.origin
        return origin + _quoted(proper_path(request.raw_path or request.path)), _ChosenBy.DEFAULT

    def _named_origin(self, route: Route) -> str | None:
        """Return the upstream that the user named for a request. OpenAI's serves for a copy of its API too."""
        names = [route.host.name]
        if address := route.compatible:
            names = [address.table.name, *names]
            if address.is_plain:
                names.append(OPENAI.name)
        return next(filter(None, map(self._origins.get, names)), None)

    def _whose_key(self, route: Route, url: str) -> Provider:
        """Return the provider whose key a placeholder stands for.

        OpenAI's or Anthropic's client may hold a compatible server's key in its own variable, if its base URL is set
        there too.
        """
        provider = route.host
        if not route.compatible or (_is_at(url, provider) and self._key(provider)):
            return provider
        maker = APIS[route.api.name].provider if route.api else OPENAI
        may_be_makers_client = route.compatible.is_plain or _is_at(url, provider)
        if may_be_makers_client and (_is_at(url, maker) or self._is_paired(url, maker)):
            return maker
        return provider

    def _is_paired(self, url: str, provider: Provider) -> bool:
        """True if the environment points the provider's clients at the host of this URL."""
        bases = (self._environment.get(variable, "") for variable in provider.variables.all_urls)
        return urlsplit(url).netloc in (urlsplit(base).netloc for base in bases)

    def _check_no_other_key(self, url: str, sent: list[str]) -> None:
        """Refuse to send one provider's key to another's host, where either is a compatible server."""
        known = all_providers().values()
        hosts = [provider for provider in known if _is_at(url, provider)]
        own_keys = {self.keys.get(variable) for host in hosts for variable in host.variables.credentials}
        for provider in known if hosts else ():
            if {provider.name, hosts[0].name} <= providers().keys() or self._is_paired(url, provider):
                continue
            for variable in provider.variables.credentials:
                key = self.keys.get(variable)
                if key and key not in own_keys and any(key in re.split(r"[ =&]", value) for value in sent):
                    message = f"the request has the key in {variable}, and its upstream is {hosts[0].title}'s"
                    hint = (
                        f"If that is a key of {hosts[0].title}'s, set {hosts[0].variables.key} to it too. "
                        "Otherwise name an upstream for each provider."
                    )
                    raise Unanswerable("upstream-failed", message, hint)

    def _from_environment(self, route: Route) -> str | None:
        """Return the URL that the client would have used, had a tape not replaced its base URL. None if it had none."""
        request = route.request
        paths_at_tape = OPENAI.variables.urls | route.provider.variables.all_urls | route.host.variables.all_urls
        bases = {}
        for variable in self._variables_for(route):
            base = self._environment.get(variable, "").strip().rstrip("/")
            if variable == route.provider.variables.socket_url:
                base, paths_at_tape[variable] = re.sub("^ws", "http", base), "/v1"
            if base and not _is_this_server(base, request):
                bases[variable] = base
        if not bases:
            return None
        try:
            origins = set(map(check_origin, bases.values()))
        except ValueError:
            message = f"{' or '.join(bases)} is no URL, or has a query or credentials in it"
            raise Unanswerable("upstream-failed", message, "Mend it, or name the upstream.") from None
        if len(origins) > 1:
            message = f"{' and '.join(bases)} point at different places, and either may be this client's"
            raise Unanswerable("upstream-failed", message, "Unset one of them, or name the upstream.")
        variable, base = next(iter(bases.items()))
        path = proper_path(request.raw_path or request.path)
        if base.endswith("/v1"):  # Whatever the variable's own custom, as with the AI SDK's ANTHROPIC_BASE_URL.
            return base + _quoted(path.removeprefix(paths_at_tape[variable]).removeprefix("/v1"))
        return base + _quoted(path.removeprefix(paths_at_tape[variable]))

    def _variables_for(self, route: Route) -> list[str]:
        """Return the variables from which the client of a request may have its base URL."""
        if address := route.compatible:
            if address.is_plain:
                return list(OPENAI.variables.urls)
            return list(route.host.variables.urls) if address.is_marked or address.table.owner else []
        if route.cloud:
            own = [route.cloud.variable] if route.cloud.variable else []
            is_own_set = any(self._environment.get(variable) for variable in own)
            return own if is_own_set or not route.cloud.host else list(route.host.variables.urls)
        if route.request.socket and self._environment.get(route.provider.variables.socket_url):
            return [route.provider.variables.socket_url]
        if variable := route.provider.url_variable(route.request):
            return [variable]
        return list(route.provider.variables.urls)

    def _check_key_belongs_at(self, url: str, provider: Provider) -> None:
        """Refuse to fill in the provider's key for a host that the environment does not pair with it.

        Every key has the same placeholder, so a client with a URL of its own may have read another provider's.
        """
        parts = urlsplit(url)
        if _is_at(url, provider) or self._is_paired(url, provider):
            return
        if self._key(provider) or provider.variables.token in self.keys:
            message = f"the client for {parts.hostname} has a placeholder key, which may stand for any provider's"
            hint = f"If {provider.variables.key} is meant for that host, name the host as the upstream."
            raise Unanswerable("upstream-failed", message, hint)

    def _key(self, provider: Provider) -> str | None:
        return self.keys.get(provider.variables.shared_key) or self.keys.get(provider.variables.key)

    def _with_key(
        self, headers: dict[str, str], holders: list[str], provider: Provider, *, is_needed: bool
    ) -> dict[str, str]:
        """Put the real key into the headers that hold the placeholder."""
        variables = provider.variables
        if key := self._key(provider):
            return headers | {name: headers[name].replace(PLACEHOLDER_KEY, key) for name in holders}
        if token := self.keys.get(variables.token):
            return without(headers, *holders) | {"authorization": f"Bearer {token}"}
        if is_needed:
            message = f"recording from {provider.origin} needs a key, and {variables.key} was not set"
            raise Unanswerable("upstream-failed", message, f"Set {variables.key}, or name another upstream.")
        return headers

    def _custom_headers(self, provider: Provider) -> dict[str, str]:
        """Return the headers that the SDK would have added, had a tape not unset their variable."""
        headers = {}
        for line in self._environment.get(provider.variables.headers, "").splitlines():
            name, colon, value = line.partition(":")
            if colon:
                headers[name.strip().lower()] = value.strip()
        return headers


def _is_at(url: str, provider: Provider) -> bool:
    parts = urlsplit(url)
    return provider.serves_at(parts.hostname or "", parts.path)


def _quoted(path: str) -> str:
    return quote(path, "/:@%", errors="replace")


def _is_this_server(base_url: str, request: HttpRequest) -> bool:
    """True if a base URL is the one that a request came to, as in a shell that is set up for a recording proxy."""
    own_url = f"http://{request.headers.get('host')}/"
    return f"{base_url}/".replace("localhost", "127.0.0.1").startswith(own_url.replace("localhost", "127.0.0.1"))


def check_origin(url: str) -> str:
    """Return an upstream's URL without a final `/v1`, since requests bring their own. Raises ValueError for no URL."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
        raise ValueError("the upstream must be a URL such as http://127.0.0.1:8080, with no query and no credentials")
    return url.rstrip("/").removesuffix("/v1")
