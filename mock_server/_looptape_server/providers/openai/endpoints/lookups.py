"""Endpoints with no state: token counts, models, embeddings and moderations."""

import base64
import struct
from typing import Any

from _looptape_server.model.conversation import RequestContext
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.openai.endpoints import limits
from _looptape_server.providers.openai.models import MODELS
from _looptape_server.providers.openai.responses.request import read, stored_history
from _looptape_server.providers.openai.values import list_page, missing_parameter
from _looptape_server.providers.vectors import unit_vector
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_text

endpoints = EndpointTable()

_MAX_INPUTS = 2048
_MAX_DIMENSIONS = 3072
_CATEGORIES = (
    "harassment harassment/threatening hate hate/threatening illicit illicit/violent self-harm self-harm/instructions "
    "self-harm/intent sexual sexual/minors violence violence/graphic".split()
)


@endpoints.at("POST /v1/responses/input_tokens")
def input_tokens(request: EndpointRequest) -> JsonObject:
    context = RequestContext(request.http.headers, request.memory, stored_history(request.body, request.memory))
    return {"object": "response.input_tokens", "input_tokens": tokens.input_tokens(read(request.body, context))}


@endpoints.at("GET /v1/models")
def list_models(request: EndpointRequest) -> JsonObject:
    return list_page([_model(id) for id in MODELS])


@endpoints.at("GET /v1/models/{name}")
def retrieve_model(request: EndpointRequest, id: str) -> JsonObject:
    """Describe a model. Every name exists, as it does in a call."""
    return _model(id)


def _model(id: str) -> JsonObject:
    return {"object": "model", "id": id, "created": 1767225600, "owned_by": "system"}


def _inputs(request: EndpointRequest, piece_type: type) -> list[Any]:
    """Return the request's inputs. A list whose members are of the type `piece_type` is a single input."""
    given = request.body.get("input")
    if not given:
        raise missing_parameter("input")
    if not isinstance(given, list) or isinstance(given[0], piece_type):
        return [given]
    if len(given) > _MAX_INPUTS:
        raise EndpointError(400, f"Invalid 'input': array length must be {_MAX_INPUTS} or less.", "input")
    return given


@endpoints.at("POST /v1/embeddings")
def embeddings(request: EndpointRequest) -> JsonObject:
    inputs = _inputs(request, piece_type=int)
    limits.check_embeddings(request.body, inputs)
    name = as_text(request.body.get("model"))
    size = request.body.get("dimensions")
    if size is None:
        size = 3072 if name.endswith("-large") else 1536
    if type(size) is not int or not 1 <= size <= _MAX_DIMENSIONS:
        raise EndpointError(400, f"Invalid value for 'dimensions': must be from 1 to {_MAX_DIMENSIONS}.", "dimensions")
    data = []
    for index, given in enumerate(inputs):
        packed = unit_vector(given, size)
        embedding: str | tuple[float, ...]
        if request.body.get("encoding_format") == "base64":
            embedding = base64.b64encode(packed).decode()
        else:
            embedding = struct.unpack(f"<{size}f", packed)
        data.append({"object": "embedding", "index": index, "embedding": embedding})
    used = sum(map(tokens.estimate, inputs))
    return {"object": "list", "data": data, "model": name, "usage": {"prompt_tokens": used, "total_tokens": used}}


@endpoints.at("POST /v1/moderations")
def moderations(request: EndpointRequest) -> JsonObject:
    limits.check_moderation(request.body)
    clean = {
        "flagged": False,
        "categories": dict.fromkeys(_CATEGORIES, False),
        "category_scores": dict.fromkeys(_CATEGORIES, 0.0),
        "category_applied_input_types": {category: ["text"] for category in _CATEGORIES},
    }
    name = as_text(request.body.get("model")) or "omni-moderation-latest"
    id = request.store.ids.hex("modr-", 8)
    return {"id": id, "model": name, "results": [clean for _ in _inputs(request, piece_type=dict)]}
