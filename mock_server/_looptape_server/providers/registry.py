"""The APIs that the server imitates, and which of them a request is for. No other module imports a provider."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.model.ids import Ids
from _looptape_server.model.problem import OWN_PROBLEMS, Problem
from _looptape_server.model.reply import RecordedRequest
from _looptape_server.model.wording import suggest
from _looptape_server.providers.anthropic.api import MESSAGES
from _looptape_server.providers.bedrock.api import CONVERSE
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

    @property
    def proper(self) -> HttpRequest:
        """The request as a client with the right base URL would have sent it, and with no key in its query."""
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


def secret_fields() -> FieldIndex:
    """Return what all providers tell the scrubber about their JSON."""
    return FieldIndex(provider.secret_fields for provider in providers().values())


def find_route(request: HttpRequest) -> Route:
    """Find the API that a request calls, or else the provider whose client sent it."""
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
    return [*(rule.id for api in APIS.values() for rule in api.rules.all), *OWN_PROBLEMS]


def check_rule_ids(ids: Iterable[str]) -> None:
    """Raise ValueError for an id that no problem has."""
    for id in ids:
        if id not in (known := rule_ids()):
            raise ValueError(f"there is no rule {id!r}. {suggest(str(id), known) or 'See docs/rules.md.'}")


def own_stop_reasons() -> dict[str, str]:
    """Return the stop reasons that only some API has, each with the common one that it becomes on the others."""
    return {own: common for api in APIS.values() for own, common in api.capabilities.stop_reasons.items()}
