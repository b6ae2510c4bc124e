"""Token counts, embeddings and the list of models, on the Developer API and on Vertex AI."""

import struct
from typing import Any

from _looptape_server.model.conversation import RequestContext
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.google import caches
from _looptape_server.providers.google.interactions import endpoints as interactions
from _looptape_server.providers.google.models import LISTED, facts
from _looptape_server.providers.google.normalize import respell
from _looptape_server.providers.google.request import read
from _looptape_server.providers.google.urls import VERTEX, is_for_vertex
from _looptape_server.providers.vectors import unit_vector
from _looptape_server.usage import tokens
from _looptape_server.usage.cost import context_window_of
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects

endpoints = EndpointTable(caches.endpoints, interactions.endpoints)

_MAX_DIMENSIONS = 3072
_OLDER_DIMENSIONS = 768
_MAX_REQUESTS = 100
_MAX_INSTANCES = 250


@endpoints.at("GET /v1/models")
@endpoints.at("GET /v1beta/models")
def list_models(request: EndpointRequest) -> JsonObject:
    return {"models": [get_model(request, name) for name in LISTED]}


@endpoints.at("GET /v1/models/{id}")
@endpoints.at("GET /v1beta/models/{id}")
def get_model(request: EndpointRequest, name: str) -> JsonObject:
    """Describe a model. Every name exists, as it does in a call."""
    described: JsonObject = {"name": f"models/{name}", "displayName": name}
    if "embedding" in name:
        return {**described, "supportedGenerationMethods": ["embedContent", "countTokens"]}
    model = facts(name)
    limits = {"inputTokenLimit": context_window_of(name), "outputTokenLimit": model.max_output}
    return {
        **described,
        **{key: limit for key, limit in limits.items() if limit},
        "supportedGenerationMethods": ["generateContent", "countTokens", "createCachedContent"],
        "thinking": model.thinks != "never",
    }


@endpoints.at("GET /{name}/publishers/google/models")
def list_publisher_models(request: EndpointRequest, root: str) -> JsonObject:
    return {"publisherModels": [get_publisher_model(request, root, name) for name in LISTED]}


@endpoints.at("GET /{name}/publishers/google/models/{id}")
def get_publisher_model(request: EndpointRequest, _: str, name: str) -> JsonObject:
    return {"name": f"publishers/google/models/{name}", "versionId": "default"}


@endpoints.at("POST /{name}/{id}:countTokens")
def count_tokens(request: EndpointRequest, _: str, model: str) -> JsonObject:
    body = respell(request.body)
    call = as_object(body.get("generateContentRequest")) or body
    call |= {"model": model, VERTEX: is_for_vertex(request.http)}
    conversation = read(call, RequestContext(request.http.headers, request.memory))
    return {"totalTokens": tokens.input_tokens(conversation)}


@endpoints.at("POST /{name}/{id}:embedContent")
def embed_content(request: EndpointRequest, _: str, model: str) -> JsonObject:
    return {"embedding": _embed_content(respell(request.body), model)}


@endpoints.at("POST /{name}/{id}:batchEmbedContents")
def batch_embed_contents(request: EndpointRequest, _: str, model: str) -> JsonObject:
    inputs = _inputs(request, "requests")
    if len(inputs) > _MAX_REQUESTS:
        why = f"at most {_MAX_REQUESTS} requests can be in one batch"
        raise EndpointError(400, f"* BatchEmbedContentsRequest.requests: {why}\n")
    return {"embeddings": [_embed_content(respell(one), model) for one in inputs]}


@endpoints.at("POST /{name}/{id}:predict")
def predict(request: EndpointRequest, _: str, model: str) -> JsonObject:
    """Embed texts, as Vertex AI does for the models that are not Gemini's."""
    if "embedding" not in model:
        raise EndpointError(400, f"looptape answers `predict` only for embeddings, and not for {model}. Record it.")
    size = as_object(request.body.get("parameters")).get("outputDimensionality")
    instances = _inputs(request, "instances")
    if len(instances) > _MAX_INSTANCES:
        raise EndpointError(
            400,
            f"Unable to submit request because it has a batchSize value of {len(instances)} but the supported range "
            f"is from 1 (inclusive) to {_MAX_INSTANCES + 1} (exclusive).",
        )
    predictions = []
    for instance in instances:
        text = as_text(instance.get("content"))
        statistics = {"truncated": False, "token_count": tokens.estimate(text)}
        predictions.append({"embeddings": {"values": _vector(text, model, size), "statistics": statistics}})
    return {"predictions": predictions}


def _inputs(request: EndpointRequest, key: str) -> list[JsonObject]:
    inputs = objects(request.body.get(key))
    if not inputs:
        raise EndpointError(400, f"`{key}` must not be empty.")
    return inputs


def _embed_content(body: JsonObject, model: str) -> JsonObject:
    parts = objects(as_object(body.get("content")).get("parts"))
    if not parts:
        raise EndpointError(400, "* EmbedContentRequest.content: contents is not specified\n")
    text = " ".join(as_text(part.get("text")) for part in parts)
    size = (as_object(body.get("embedContentConfig")) or body).get("outputDimensionality")
    return {"values": _vector(text, model, size)}


def _vector(text: str, model: str, size: Any) -> tuple[float, ...]:
    if size is None:
        size = _MAX_DIMENSIONS if model.startswith("gemini-") else _OLDER_DIMENSIONS
    if type(size) is not int or not 1 <= size <= _MAX_DIMENSIONS:
        raise EndpointError(400, f"`outputDimensionality` must be from 1 to {_MAX_DIMENSIONS}.")
    return struct.unpack(f"<{size}f", unit_vector(text, size))
