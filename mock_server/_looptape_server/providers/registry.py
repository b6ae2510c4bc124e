"""The APIs that the server imitates, and which of them a request is for. No other module imports a provider."""

import re
from collections.abc import Collection
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.checks.rules import Rule
from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.model.ids import Ids
from _looptape_server.model.problem import OWN_PROBLEMS, Problem
from _looptape_server.model.reply import RecordedRequest
from _looptape_server.model.wording import suggest
from _looptape_server.providers.anthropic.api import MESSAGES
from _looptape_server.providers.bedrock.api import CONVERSE
from _looptape_server.providers.compatible.addresses import (
    TABLES,
    Address,
    address_in_path,
    assumed_address,
    table_at,
    table_for_base_url,
)
from _looptape_server.providers.compatible.apis import apis_of, provider_of
from _looptape_server.providers.google.api import GEMINI
from _looptape_server.providers.google.interactions.api import INTERACTIONS
from _looptape_server.providers.google.urls import from_openai_sdk
from _looptape_server.providers.interface import Api, CloudRequest, Provider
from _looptape_server.providers.openai.chat.api import CHAT
from _looptape_server.providers.openai.responses.api import RESPONSES
from _looptape_server.redaction.fields import FieldIndex
from _looptape_server.wire.events import Codec
from _looptape_server.wire.json_values import JsonObject
from _looptape_server.wire.sse import SSE

APIS: dict[str, Api] = {api.name: api for api in (MESSAGES, CHAT, RESPONSES, GEMINI, INTERACTIONS, CONVERSE)}
"""By name. To add an API, list it here."""

STAND_IN_REQUEST = RecordedRequest(
    MESSAGES.name, {"model": "script", "max_tokens": 10**9}, [{"role": "user", "content": "?"}]
)
"""What a scripted reply answers when a cassette is only being shown."""

OPENAI = CHAT.provider

_DEFAULT_PROVIDER = CHAT.provider
"""For a request that no provider claims. Its errors have the shape that most clients read."""

_VERSIONED = re.compile(r"(?:/v1){0,2}(?P<rest>/(?P<resource>[^/]+).*)")


class Route(Struct, frozen=True):
    """Where a request goes."""

    provider: Provider
    request: HttpRequest
    """As it was sent."""
    cloud: CloudRequest | None = None
    api: Api | None = None
    """None if it is no model call."""
    url_fields: JsonObject = {}
    """What the URL of a call adds to its body."""
    compatible: Address | None = None
    """Its path, if it is for a server that copies OpenAI's API."""

    @property
    def proper(self) -> HttpRequest:
        """The request as a client with the right base URL would have sent it, and with no key in its query."""
        if self.compatible and self.compatible.is_marked:
            return self.native
        request = _with_proper_path(self.request)
        if not self.key_in_query:
            return request
        kept = [one for one in request.query.split("&") if one.partition("=")[0] != self.provider.key_parameter]
        return replace(request, query="&".join(kept))

    @property
    def key_in_query(self) -> str:
        name = self.provider.key_parameter
        return dict(parse_qsl(self.request.query)).get(name, "") if name else ""

    @property
    def host(self) -> Provider:
        """The provider that the request was meant for. On a cloud, that may not be the API's own."""
        if self.compatible:
            table = self.compatible.table
            return providers()[table.owner] if table.owner else provider_of(table)
        return providers()[self.cloud.host] if self.cloud and self.cloud.host else self.provider

    @property
    def codec(self) -> Codec:
        """How a stream that answers the request is framed."""
        if self.cloud and self.cloud.codec:
            return self.cloud.codec
        if self.api:
            return self.api.other_codec(self.request) or self.api.codec
        return SSE

    @property
    def native(self) -> HttpRequest:
        """The request in the provider's own form."""
        return self.cloud.native if self.cloud else self.proper


def providers() -> dict[str, Provider]:
    """Return the providers of all APIs, by name."""
    return {api.provider.name: api.provider for api in APIS.values()}


def all_providers() -> dict[str, Provider]:
    """Return those, and the compatible servers."""
    return providers() | {name: provider_of(table) for name, table in TABLES.items()}


def provider_choices() -> list[str]:
    """Return the values of the option `provider`."""
    return [*TABLES, OPENAI.name]


def is_self_hosted(provider: str | None) -> bool:
    """True for a compatible server that its users run, often on their own machine."""
    table = TABLES.get(provider or "")
    return table is not None and not table.origin.startswith("https:")


def provider_of_base_url(url: str) -> str | None:
    """Return the value of the option `provider` that a base URL implies, if it implies one."""
    if url.startswith(f"{OPENAI.origin}/") or url == OPENAI.origin:
        return OPENAI.name
    table = table_for_base_url(url)
    # Google's host also serves its own API, and OpenAI's only at a path of its own.
    return table.name if table and (not table.owner or table.roots[0] in url) else None


class Visitor(Struct, frozen=True):
    """A request that was on its way to a compatible server."""

    provider: str
    prefix: str
    """What marks its path at a tape."""
    has_url_variable: bool
    """Whether the environment could have led the server's own SDK to a tape."""


def visitor_for(host: str, port: int, path: str) -> Visitor | None:
    """Describe a request by where it was going. None unless that is a compatible server."""
    table = table_at(host, port, path)
    if table is None or (table.owner and table.root_of(path) not in table.roots):
        return None
    return Visitor(table.name, "" if table.owner else f"/{table.name}", table.sdk_has_url_variable)


def secret_fields() -> FieldIndex:
    """Return what all providers tell the scrubber about their JSON."""
    return FieldIndex(provider.secret_fields for provider in all_providers().values())


def find_route(request: HttpRequest, provider: str | None = None) -> Route:
    """Find the API that a request calls, or else the provider whose client sent it.

    `provider` says whose copy of OpenAI's API it is, where its path does not.
    """
    if address := address_in_path(request.path):
        return _compatible_route(request, address)
    route = _own_route(request)
    if address := assumed_address(request, provider):
        is_openais = route.provider is OPENAI and not route.cloud
        if is_openais or address.root not in ("", "/v1"):
            return _compatible_route(request, address)
    return route


def _compatible_route(request: HttpRequest, address: Address) -> Route:
    cloud = CloudRequest(request.moved_to(f"/v1{address.rest}" if address.root else proper_path(address.rest)))
    route = _model_route(request, cloud)
    if route is None or route.api is None:
        return Route(provider_of(address.table), request, cloud, compatible=address)
    api = apis_of(address.table).get(route.api.name, route.api)  # Several serve Anthropic's API too.
    return replace(route, provider=api.provider, api=api, compatible=address)


def _own_route(request: HttpRequest) -> Route:
    if route := _model_route(request, None):
        return route
    if cloud := from_openai_sdk(request):
        return _model_route(request, cloud) or Route(CHAT.provider, request, cloud)
    for provider in providers().values():
        if cloud := provider.from_cloud(request):
            return _model_route(request, cloud) or Route(provider, request, cloud)
    proper = _with_proper_path(request)
    claiming = (provider for provider in providers().values() if provider.claims(proper))
    return Route(next(claiming, _DEFAULT_PROVIDER), request)


def _model_route(request: HttpRequest, cloud: CloudRequest | None) -> Route | None:
    native = cloud.native if cloud else _with_proper_path(request)
    for api in APIS.values():
        fields = api.route(native)
        if fields is not None:
            return Route(api.provider, request, cloud, api, fields)
    return None


def refusal(problem: Problem, request: HttpRequest) -> HttpResponse:
    """Build looptape's own 400 for a request that reaches no cassette, in the shape that its client expects."""
    provider = find_route(request).provider
    return provider.problem_response(provider.request_id(Ids(problem.rule)), problem)


def proper_path(path: str) -> str:
    """Return a provider's path with exactly one `/v1`, on which clients disagree. Any other path is unchanged."""
    found = _VERSIONED.fullmatch(path)
    if found and any(found["resource"] in api.provider.resources for api in APIS.values()):
        return f"/v1{found['rest']}"
    return path


def _with_proper_path(request: HttpRequest) -> HttpRequest:
    return replace(request, path=proper_path(request.path))


def rule_ids() -> list[str]:
    """Return every id that a problem can have."""
    tables = [*(api.rules.all for api in APIS.values()), *compatible_rules().values()]
    return [*(rule.id for rules in tables for rule in rules), *OWN_PROBLEMS]


def compatible_rules() -> dict[str, list[Rule]]:
    """Return the rules that each compatible server has of its own, by its name."""
    found = {}
    for name, table in TABLES.items():
        rules = [rule for api in apis_of(table).values() for rule in api.rules.all]
        found[name] = [rule for rule in rules if rule.id.startswith(f"{name}-")]
    return found


def check_rule_ids(ids: Collection[str]) -> None:
    """Raise ValueError for an id that no problem has."""
    known = rule_ids() if ids else []
    for id in ids:
        if id not in known:
            raise ValueError(f"there is no rule {id!r}. {suggest(str(id), known) or '`looptape rules` lists them.'}")


def own_stop_reasons() -> dict[str, str]:
    """Return the stop reasons that only some API has, each with the common one that it becomes on the others."""
    return {own: common for api in APIS.values() for own, common in api.capabilities.stop_reasons.items()}
