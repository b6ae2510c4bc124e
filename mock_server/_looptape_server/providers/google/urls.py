"""Google's hosts and paths. A path says whether a call is for Vertex AI, and may name its model."""

import re

from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.interface import CloudRequest
from _looptape_server.wire.json_values import JsonObject

VERTEX = "vertex"
"""The key that a call's URL adds to its body, if it is one of Vertex AI."""

_INTERACTIONS = re.compile(r"/v1\w*(?:/projects/[^/]+/locations/[^/]+)?/interactions")
_HOSTS = re.compile(r"generativelanguage\.googleapis\.com|([a-z0-9-]+-)?aiplatform\.(.+\.)?googleapis\.com")
_CALL = re.compile(r"/(?:models|tunedModels|endpoints)/([^/]+):(generateContent|streamGenerateContent)$")
_ON_VERTEX = re.compile(r"/(publishers|projects)/|^/v1beta1/interactions")
_FOR_OPENAI_SDK = re.compile(r"/v1(?:beta/openai|(?:beta1)?/projects/[^/]+/locations/[^/]+/endpoints/openapi)(/.+)")
_LOCATION = re.compile(r"/locations/([a-z0-9-]+)/")
_MULTI_REGIONS = ("us", "eu")


def serves_at(host: str, path: str) -> bool:
    return _HOSTS.fullmatch(host) is not None


def claims(request: HttpRequest) -> bool:
    sent_by_its_sdk = "x-goog-api-key" in request.headers or "x-goog-api-client" in request.headers
    return sent_by_its_sdk or request.path.startswith(("/v1beta/", "/v1beta1/", "/v1alpha/"))


def is_for_vertex(request: HttpRequest) -> bool:
    return _ON_VERTEX.search(request.path) is not None


def from_openai_sdk(request: HttpRequest) -> CloudRequest | None:
    """Read a request to one of Google's paths for OpenAI's SDK. None for any other path."""
    found = _FOR_OPENAI_SDK.fullmatch(request.path)
    if not found:
        return None
    return CloudRequest(request.moved_to(f"/v1{found[1]}"), host="google", variable=url_variable(request) or "")


def url_fields(request: HttpRequest) -> JsonObject | None:
    found = _CALL.search(request.path)
    if not found:
        return None
    return {"model": found[1], "stream": found[2] == "streamGenerateContent", VERTEX: is_for_vertex(request)}


def interaction_fields(request: HttpRequest) -> JsonObject | None:
    return {VERTEX: is_for_vertex(request)} if _INTERACTIONS.fullmatch(request.path) else None


def vertex_origin(request: HttpRequest) -> str | None:
    """Return the origin that serves a request for Vertex AI. None for the Developer API."""
    if not is_for_vertex(request):
        return None
    found = _LOCATION.search(request.path)
    if not found or found[1] == "global":
        return "https://aiplatform.googleapis.com"
    if found[1] in _MULTI_REGIONS:
        return f"https://aiplatform.{found[1]}.rep.googleapis.com"
    return f"https://{found[1]}-aiplatform.googleapis.com"


def url_variable(request: HttpRequest) -> str | None:
    return "GOOGLE_VERTEX_BASE_URL" if is_for_vertex(request) else None


def route_hint(request: HttpRequest, usual: str) -> str | None:
    if request.path == "/" and claims(request):
        return (
            "On Vertex AI, google-genai leaves out the path if it has a base URL and takes its project from the "
            "environment. Pass `project=` and `location=`, or unset GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION."
        )
    return None
