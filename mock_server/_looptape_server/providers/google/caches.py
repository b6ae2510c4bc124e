"""The endpoints of explicit caches. Nothing in them expires."""

import re
from datetime import datetime, timezone

from _looptape_server.model.conversation import RequestContext
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.google.cached_content import HELD_SETTINGS, NOT_FOUND, CachedContent, hold, key_of
from _looptape_server.providers.google.normalize import respell
from _looptape_server.providers.google.request import read
from _looptape_server.providers.google.urls import VERTEX, is_for_vertex
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_text, without

endpoints = EndpointTable()

_KIND = "cached content"
_MINIMUM = 1024
"""The fewest tokens that any model caches. Some need more, and reports disagree on which."""
_SURELY_TOO_FEW = 700
"""The count is an estimate."""
_DURATION = re.compile(r"(\d{1,10}(?:\.\d{1,9})?)s")


@endpoints.at("POST /{name}/cachedContents")
def create(request: EndpointRequest, root: str) -> JsonObject:
    body, is_vertex = respell(request.body), is_for_vertex(request.http)
    model = as_text(body.get("model")).rpartition("/")[2]
    if not model:
        raise EndpointError(400, "`model` is required.")
    conversation = read({**body, "model": model, VERTEX: is_vertex}, RequestContext({}, request.memory))
    count = tokens.input_tokens(conversation)
    has_files = any(part.kind == "other" for turn in conversation.turns for part in turn.parts)
    if count < _SURELY_TOO_FEW and not has_files:
        raise _too_small(count, is_vertex)

    key = key_of(request.store.ids.hex("", 24))
    location = root.partition("/")[2]  # On Vertex AI, the project and the location follow the version.
    cache = {
        "id": key,
        "name": f"{location}/{key}" if location else key,
        "model": body["model"],
        "displayName": as_text(body.get("displayName")),
        "createTime": _timestamp(request.now),
        **_lifetime(request),
        "usageMetadata": {"totalTokenCount": count},
    }
    settings = {name: body[name] for name in HELD_SETTINGS if name in body}
    hold(request.memory, key, CachedContent(model, count, settings))
    return without(request.store.put(_KIND, cache), "id")


@endpoints.at("GET /{name}/cachedContents")
def list_all(request: EndpointRequest, _: str) -> JsonObject:
    caches = [without(cache, "id") for cache in request.store.newest_first(_KIND)]
    return {"cachedContents": caches} if caches else {}


@endpoints.at("GET /{name}/cachedContents/{id}")
def get(request: EndpointRequest, _: str, id: str) -> JsonObject:
    return without(_find(request, id), "id")


@endpoints.at("PATCH /{name}/cachedContents/{id}")
def update(request: EndpointRequest, _: str, id: str) -> JsonObject:
    return without(request.store.put(_KIND, _find(request, id) | _lifetime(request)), "id")


@endpoints.at("DELETE /{name}/cachedContents/{id}")
def delete(request: EndpointRequest, _: str, id: str) -> JsonObject:
    """Delete a cache. Its name is remembered, since a call may name a cache that this server never made."""
    key = _find(request, id)["id"]
    request.store.put(f"deleted {_KIND}", {"id": key})
    hold(request.memory, key, CachedContent(is_deleted=True))
    return {}


def _find(request: EndpointRequest, id: str) -> JsonObject:
    try:
        return request.store.get(_KIND, key_of(id)).json
    except EndpointError:
        raise EndpointError(404 if is_for_vertex(request.http) else 403, NOT_FOUND) from None


def _too_small(count: int, is_vertex: bool) -> EndpointError:
    message = f"Cached content is too small. total_token_count={count}, min_total_token_count={_MINIMUM}"
    if is_vertex:
        message = f"The cached content is of {count} tokens. The minimum token count to start caching is {_MINIMUM}."
    return EndpointError(400, message)


def _lifetime(request: EndpointRequest) -> JsonObject:
    """Return the times of a cache that a request makes or updates."""
    body = respell(request.body)
    ttl = _DURATION.fullmatch(as_text(body.get("ttl", "3600s")))
    if not ttl:
        raise EndpointError(400, "Invalid value at 'cached_content.ttl': a duration is in seconds, such as '300s'.")
    expires = as_text(body.get("expireTime")) or _timestamp(request.now + float(ttl[1]))
    return {"updateTime": _timestamp(request.now), "expireTime": expires}


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
