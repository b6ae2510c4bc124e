"""Endpoints with no state: token counts, models, embeddings and moderations."""

import base64
import math
import struct
from hashlib import shake_128
from typing import Any

from mock_server import tokens
from mock_server.apis import ANTHROPIC, RESPONSES
from mock_server.apis.anthropic import models as claude
from mock_server.apis.api import Api
from mock_server.apis.openai import models as gpt
from mock_server.conversation import Context
from mock_server.endpoints.table import Endpoints, Refusal, Visit
from mock_server.wire import Object, as_text, encode

endpoints = Endpoints()

_MAX_INPUTS, _MAX_DIMENSIONS = 2048, 3072
_CATEGORIES = (
    "harassment harassment/threatening hate hate/threatening illicit illicit/violent self-harm self-harm/instructions "
    "self-harm/intent sexual sexual/minors violence violence/graphic".split()
)


def _count(api: Api, visit: Visit) -> int:
    context = Context(visit.incoming.headers, visit.memory, api.recall(visit.body, visit.memory))
    return tokens.input_tokens(api.read(visit.body, context))


@endpoints.at("POST /v1/messages/count_tokens")
def count_tokens(visit: Visit) -> Object:
    return {"input_tokens": _count(ANTHROPIC, visit)} if "messages" in visit.body else visit.missing("messages")


@endpoints.at("POST /v1/responses/input_tokens")
def input_tokens(visit: Visit) -> Object:
    return {"object": "response.input_tokens", "input_tokens": _count(RESPONSES, visit)}


@endpoints.at("GET /v1/models")
def models(visit: Visit) -> Object:
    return visit.page([_model(visit, id) for id in (reversed(claude.MODELS) if visit.anthropic else gpt.MODELS)])


@endpoints.at("GET /v1/models/{id}")
def model(visit: Visit, id: str) -> Object:
    """Every name exists, as it does in a call."""
    return _model(visit, id)


def _model(visit: Visit, id: str) -> Object:
    if visit.anthropic:
        return {
            "type": "model",
            "id": id,
            "display_name": id,
            "created_at": "2026-01-01T00:00:00Z",
            "lifecycle": "active",
        }
    return {"object": "model", "id": id, "created": 1767225600, "owned_by": "system"}


def _inputs(visit: Visit, is_one: type) -> list[Any]:
    """A list whose members are of the type `is_one` is a single input."""
    given = visit.body.get("input") or visit.missing("input")
    if not isinstance(given, list) or isinstance(given[0], is_one):
        return [given]
    if len(given) > _MAX_INPUTS:
        raise Refusal(400, f"Invalid 'input': array length must be {_MAX_INPUTS} or less.", "input")
    return given


@endpoints.at("POST /v1/embeddings")
def embeddings(visit: Visit) -> Object:
    inputs, name = _inputs(visit, int), as_text(visit.body.get("model"))
    size = visit.body.get("dimensions")
    size = (3072 if name.endswith("-large") else 1536) if size is None else size
    if type(size) is not int or not 1 <= size <= _MAX_DIMENSIONS:
        raise Refusal(400, f"Invalid value for 'dimensions': must be from 1 to {_MAX_DIMENSIONS}.", "dimensions")
    data = []
    for index, given in enumerate(inputs):
        packed = _unit_vector(given, size)
        as_asked = base64.b64encode(packed).decode() if visit.body.get("encoding_format") == "base64" else None
        data.append(
            {"object": "embedding", "index": index, "embedding": as_asked or struct.unpack(f"<{size}f", packed)}
        )
    used = sum(map(tokens.estimate, inputs))
    return {"object": "list", "data": data, "model": name, "usage": {"prompt_tokens": used, "total_tokens": used}}


def _unit_vector(given: Any, size: int) -> bytes:
    """As float32. Equal inputs get equal vectors, and nothing else about them is meaningful."""
    numbers = [n + 0.5 for n in struct.unpack(f"<{size}h", shake_128(encode(given)).digest(2 * size))]
    length = math.hypot(*numbers)
    return struct.pack(f"<{size}f", *[n / length for n in numbers])


@endpoints.at("POST /v1/moderations")
def moderations(visit: Visit) -> Object:
    clean = {
        "flagged": False,
        "categories": dict.fromkeys(_CATEGORIES, False),
        "category_scores": dict.fromkeys(_CATEGORIES, 0.0),
        "category_applied_input_types": {category: ["text"] for category in _CATEGORIES},
    }
    name = as_text(visit.body.get("model")) or "omni-moderation-latest"
    return {"id": visit.shelf.ids.hex("modr-", 8), "model": name, "results": [clean] * len(_inputs(visit, dict))}
