"""Token counts and embeddings, on the Developer API and on Vertex AI."""

import struct
from typing import Any

from _looptape_server.model.conversation import RequestContext
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.google.normalize import respell
from _looptape_server.providers.google.request import read
from _looptape_server.providers.vectors import unit_vector
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects

endpoints = EndpointTable()

_MAX_DIMENSIONS = 3072
_OLDER_DIMENSIONS = 768
_MAX_INPUTS = 250


@endpoints.at("POST /{name}/{id}:countTokens")
def count_tokens(request: EndpointRequest, _: str, model: str) -> JsonObject:
    body = respell(request.body)
    call = as_object(body.get("generateContentRequest")) or body
    conversation = read({**call, "model": model}, RequestContext(request.http.headers, request.memory))
    return {"totalTokens": tokens.input_tokens(conversation)}


@endpoints.at("POST /{name}/{id}:embedContent")
def embed_content(request: EndpointRequest, _: str, model: str) -> JsonObject:
    return {"embedding": _embed_content(respell(request.body), model)}


@endpoints.at("POST /{name}/{id}:batchEmbedContents")
def batch_embed_contents(request: EndpointRequest, _: str, model: str) -> JsonObject:
    return {"embeddings": [_embed_content(respell(one), model) for one in _inputs(request, "requests")]}


@endpoints.at("POST /{name}/{id}:predict")
def predict(request: EndpointRequest, _: str, model: str) -> JsonObject:
    """Embed texts, as Vertex AI does for the models that are not Gemini's."""
    if "embedding" not in model:
        raise EndpointError(400, f"looptape answers `predict` only for embeddings, and not for {model}. Record it.")
    size = as_object(request.body.get("parameters")).get("outputDimensionality")
    predictions = []
    for instance in _inputs(request, "instances"):
        text = as_text(instance.get("content"))
        statistics = {"truncated": False, "token_count": tokens.estimate(text)}
        predictions.append({"embeddings": {"values": _vector(text, model, size), "statistics": statistics}})
    return {"predictions": predictions}


def _inputs(request: EndpointRequest, key: str) -> list[JsonObject]:
    inputs = objects(request.body.get(key))
    if not 0 < len(inputs) <= _MAX_INPUTS:
        raise EndpointError(400, f"`{key}` must have from 1 to {_MAX_INPUTS} members.")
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
