"""Files, and the batches that are made of them."""

import codecs
import dataclasses
from typing import Any

from _looptape_server.model.http import HttpRequest, HttpResponse
from _looptape_server.providers.endpoints import (
    EndpointError,
    EndpointRequest,
    EndpointTable,
    checked_batch,
    json_lines,
)
from _looptape_server.providers.openai import errors
from _looptape_server.providers.openai.endpoints import limits, lookups
from _looptape_server.providers.openai.values import missing_parameter, requested_page
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, decode_or, encode, without

endpoints = EndpointTable()

_PAGE_SIZE = 10_000
_MAX_ITEMS = 50_000
_NO_DOWNLOAD = ("assistants", "user_data")
_A_DAY = 86_400
_MODEL_PATHS = ("/v1/chat/completions", "/v1/responses")
_LOOKUPS = {"/v1/embeddings": lookups.embeddings, "/v1/moderations": lookups.moderations}


def add_file(request: EndpointRequest, name: str, purpose: str, content: bytes) -> JsonObject:
    """Store a file, and return its description."""
    file = {
        "id": request.store.ids.letters("file-", 22),
        "object": "file",
        "created_at": request.now,
        "bytes": len(content),
        "purpose": purpose,
        "status": "processed",
        "filename": name,
    }
    return request.store.put("file", file, content)


@endpoints.at("POST /v1/files")
def upload(request: EndpointRequest) -> JsonObject:
    parts = {part.name: part for part in request.http.form_parts()}
    if "file" not in parts:
        raise missing_parameter("file")
    fields = {name: part.content.decode(errors="replace") for name, part in parts.items() if name != "file"}
    limits.check_upload(fields)
    return add_file(request, parts["file"].filename, fields["purpose"], parts["file"].content)


@endpoints.at("GET /v1/files")
def list_files(request: EndpointRequest) -> JsonObject:
    files = [file for file in request.store.newest_first("file") if file.get("object") == "file"]
    if purpose := request.query.get("purpose"):
        files = [file for file in files if file["purpose"] == purpose]
    return requested_page(request, files, _PAGE_SIZE)


@endpoints.at("GET /v1/files/{id}")
def retrieve(request: EndpointRequest, id: str) -> JsonObject:
    return request.store.get("file", id).json


@endpoints.at("GET /v1/files/{id}/content")
def download(request: EndpointRequest, id: str) -> HttpResponse:
    file = request.store.get("file", id)
    if file.json.get("purpose") in _NO_DOWNLOAD:
        raise EndpointError(400, f"Not allowed to download files of purpose: {file.json['purpose']}")
    return HttpResponse(200, {"content-type": "application/octet-stream"}, [file.content])


@endpoints.at("DELETE /v1/files/{id}")
def delete(request: EndpointRequest, id: str) -> JsonObject:
    request.store.delete("file", id)
    return {"id": id, "object": "file", "deleted": True}


@endpoints.at("POST /v1/batches")
def create_batch(request: EndpointRequest) -> JsonObject:
    file_id = as_text(request.body.get("input_file_id"))
    endpoint = as_text(request.body.get("endpoint"))
    if not file_id:
        raise missing_parameter("input_file_id")
    path = "/v1" + endpoint.removeprefix("/v1")  # Azure leaves it out.
    if path not in _MODEL_PATHS and path not in _LOOKUPS:
        raise EndpointError(400, f"looptape: a batch can be for {', '.join([*_MODEL_PATHS, *_LOOKUPS])}.", "endpoint")

    given = request.store.get("file", file_id)
    limits.check_batch(request.body, given.json)
    lines = given.content.removeprefix(codecs.BOM_UTF8).splitlines()
    items = checked_batch([decode_or(line, None) for line in lines if line.strip()], _MAX_ITEMS)
    results = [_result(request, path, item) for item in items]
    succeeded = [result for result in results if result["response"]["status_code"] == 200]
    failed = [result for result in results if result["response"]["status_code"] != 200]

    pending = {
        "id": request.store.ids.hex("batch_", 32),
        "object": "batch",
        "endpoint": endpoint,
        "input_file_id": file_id,
        "completion_window": "24h",
        "status": "validating",
        "created_at": request.now,
        "expires_at": request.now + _A_DAY,
        "request_counts": {"total": 0, "completed": 0, "failed": 0},
        "metadata": request.body.get("metadata"),
        **dict.fromkeys(("errors", "output_file_id", "error_file_id", "completed_at")),
    }
    counts = {"total": len(results), "completed": len(succeeded), "failed": len(failed)}
    completed = {**pending, "status": "completed", "completed_at": request.now, "request_counts": counts}
    for kind, listed in (("output", succeeded), ("error", failed)):
        if listed:
            file = add_file(request, f"{pending['id']}_{kind}.jsonl", "batch_output", json_lines(listed))
            completed[f"{kind}_file_id"] = file["id"]
    request.store.put("batch", completed)
    return pending


def _result(request: EndpointRequest, path: str, item: JsonObject) -> JsonObject:
    """Answer one item, as a line of a result file."""
    status, body = _answer(request, path, item.get("body"))
    response = {"status_code": status, "request_id": request.store.ids.hex("", 32), "body": body}
    id = request.store.ids.hex("batch_req_", 32)
    return {"id": id, "custom_id": item["custom_id"], "response": response, "error": None}


def _answer(request: EndpointRequest, path: str, body: Any) -> tuple[int, Any]:
    if path in _MODEL_PATHS:
        return request.call_model(path, without(as_object(body), "background"))
    try:
        return 200, _LOOKUPS[path](dataclasses.replace(request, http=HttpRequest("POST", path, {}, encode(body))))
    except EndpointError as refusal:
        return 400, errors.body(refusal.error)


@endpoints.at("GET /v1/batches")
def list_batches(request: EndpointRequest) -> JsonObject:
    return requested_page(request, request.store.newest_first("batch"))


@endpoints.at("POST /v1/batches/{id}/cancel")
@endpoints.at("GET /v1/batches/{id}")
def retrieve_batch(request: EndpointRequest, id: str) -> JsonObject:
    return request.store.get("batch", id).json
