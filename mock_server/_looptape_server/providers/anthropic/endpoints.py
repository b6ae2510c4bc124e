"""Anthropic's other endpoints: token counts, models, files and message batches."""

import mimetypes
import re
from collections import Counter
from datetime import datetime, timezone

from _looptape_server.model.conversation import RequestContext
from _looptape_server.model.http import HttpResponse
from _looptape_server.providers.anthropic.request import read, stored_history
from _looptape_server.providers.anthropic.rules import RULES
from _looptape_server.providers.claude import MODELS
from _looptape_server.providers.endpoints import (
    PAGE_SIZE,
    EndpointError,
    EndpointRequest,
    EndpointTable,
    checked_batch,
    json_lines,
    page_after,
    whole_page,
)
from _looptape_server.usage import tokens
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, decode_or, encode, objects

endpoints = EndpointTable()

_A_DAY = 86_400
_BATCH = "message batch"
_MAX_ITEMS = 100_000
_MAX_PAGE_SIZE = 1000
_CUSTOM_ID = re.compile("^[a-zA-Z0-9_-]{1,64}$")
_NOT_FOR_COUNTING = ("max_tokens", "metadata", "stop_sequences", "stream", "temperature", "top_k", "top_p")
_RULES_FOR_COUNTING = ("anthropic-tool-result-without-use", "anthropic-tool-use-without-result")
_NO_REQUESTS = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)


def _missing(key: str) -> EndpointError:
    return EndpointError(400, f"{key}: Field required", key)


def _timestamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _page(request: EndpointRequest, items: list[JsonObject]) -> JsonObject:
    """Return the page that the query selects, by an item's id or by the cursor of the page before."""
    limit = request.query_number("limit", PAGE_SIZE, least=1, most=_MAX_PAGE_SIZE)
    if before := request.query.get("before_id"):
        backwards = page_after(items[::-1], before, limit)
        return {**whole_page(backwards["data"][::-1]), "has_more": backwards["has_more"]}
    after = request.query.get("after_id") or request.query.get("page", "").removeprefix("page_")
    return page_after(items, after, limit)


@endpoints.at("POST /v1/messages/count_tokens")
def count_tokens(request: EndpointRequest) -> JsonObject:
    body = request.body
    if "messages" not in body:
        raise _missing("messages")
    if "anthropic_version" not in body:  # Bedrock counts a whole call, whose model is in the URL.
        if "model" not in body:
            raise _missing("model")
        if extra := next((key for key in _NOT_FOR_COUNTING if key in body), None):
            raise EndpointError(400, f"{extra}: Extra inputs are not permitted")
    conversation = read(
        body, RequestContext(request.http.headers, request.memory, stored_history(body, request.memory))
    )
    for violation in RULES.violations(conversation, request.disabled):
        if violation.refuses and violation.rule.id in _RULES_FOR_COUNTING:
            raise EndpointError(400, violation.finding.message)
    return {"input_tokens": tokens.input_tokens(conversation)}


@endpoints.at("GET /v1/models")
def list_models(request: EndpointRequest) -> JsonObject:
    return _page(request, [_model(id) for id in reversed(MODELS)])


@endpoints.at("GET /v1/models/{name}")
def retrieve_model(request: EndpointRequest, id: str) -> JsonObject:
    """Describe a model. Every name exists, as it does in a call."""
    return _model(id)


def _model(id: str) -> JsonObject:
    return {"type": "model", "id": id, "display_name": id, "created_at": "2026-01-01T00:00:00Z", "lifecycle": "active"}


@endpoints.at("POST /v1/files")
def upload_file(request: EndpointRequest) -> JsonObject:
    upload = {part.name: part for part in request.http.form_parts()}.get("file")
    if upload is None:
        raise _missing("file")
    file = {
        "id": request.store.ids.letters("file_011C", 20),
        "type": "file",
        "created_at": _timestamp(request.now),
        "size_bytes": len(upload.content),
        "mime_type": mimetypes.guess_type(upload.filename)[0] or "application/octet-stream",
        "downloadable": False,
        "filename": upload.filename,
    }
    return request.store.put("file", file, upload.content)


@endpoints.at("GET /v1/files")
def list_files(request: EndpointRequest) -> JsonObject:
    files = [file for file in request.store.newest_first("file") if file.get("type") == "file"]
    if ids := request.query_list("ids"):
        page = whole_page([file for file in files if file["id"] in ids])
    else:
        page = _page(request, files)
    return {**page, "next_page": f"page_{page['last_id']}" if page["has_more"] else None}


@endpoints.at("GET /v1/files/{id}")
def retrieve_file(request: EndpointRequest, id: str) -> JsonObject:
    return request.store.get("file", id).json


@endpoints.at("GET /v1/files/{id}/content")
def download_file(request: EndpointRequest, id: str) -> JsonObject:
    """Refuse, since every file here was uploaded."""
    request.store.get("file", id)
    why = "Only files generated by a tool (for example, the code execution tool) can be downloaded."
    raise EndpointError(400, f"File `{id}` is not downloadable. {why}", code="file_not_downloadable")


@endpoints.at("DELETE /v1/files/{id}")
def delete_file(request: EndpointRequest, id: str) -> JsonObject:
    request.store.delete("file", id)
    return {"id": id, "type": "file_deleted"}


@endpoints.at("POST /v1/messages/batches")
def create_batch(request: EndpointRequest) -> JsonObject:
    """Answer each item at once, as a call. The batch is pending in this response, and has ended in the next."""
    items = checked_batch(as_list(request.body.get("requests")), _MAX_ITEMS)
    for index, item in enumerate(items):
        if not _CUSTOM_ID.fullmatch(item["custom_id"]):
            raise EndpointError(400, f"requests.{index}.custom_id: String should match pattern '{_CUSTOM_ID.pattern}'")
    results = []
    for item in items:
        status, body = request.call_model("/v1/messages", as_object(item.get("params")))
        result = {"type": "succeeded", "message": body} if status == 200 else {"type": "errored", "error": body}
        results.append({"custom_id": item["custom_id"], "result": result})
    id = request.store.ids.letters("msgbatch_01", 22)
    pending = {
        "id": id,
        "type": "message_batch",
        "processing_status": "in_progress",
        "request_counts": {**_NO_REQUESTS, "processing": len(results)},
        "created_at": _timestamp(request.now),
        "expires_at": _timestamp(request.now + _A_DAY),
        **dict.fromkeys(("ended_at", "archived_at", "cancel_initiated_at", "results_url")),
    }
    ended = {
        "processing_status": "ended",
        "request_counts": {**_NO_REQUESTS, **Counter(line["result"]["type"] for line in results)},
        "ended_at": _timestamp(request.now),
        "results_url": _results_url(id),
    }
    request.store.put(_BATCH, pending | ended, json_lines(results))
    return pending


@endpoints.at("GET /v1/messages/batches")
def list_batches(request: EndpointRequest) -> JsonObject:
    return _page(request, request.store.newest_first(_BATCH))


@endpoints.at("POST /v1/messages/batches/{id}/cancel")
@endpoints.at("GET /v1/messages/batches/{id}")
def retrieve_batch(request: EndpointRequest, id: str) -> JsonObject:
    return request.store.get(_BATCH, id).json


@endpoints.at("GET /v1/messages/batches/{id}/results")
def batch_results(request: EndpointRequest, id: str) -> HttpResponse:
    return HttpResponse(200, {"content-type": "application/x-jsonl"}, [request.store.get(_BATCH, id).content])


@endpoints.at("DELETE /v1/messages/batches/{id}")
def delete_batch(request: EndpointRequest, id: str) -> JsonObject:
    request.store.delete(_BATCH, id)
    return {"id": id, "type": "message_batch_deleted"}


def _results_url(batch_id: object) -> str:
    return f"/v1/messages/batches/{batch_id}/results"


def with_local_results_url(body: bytes) -> bytes:
    """Make each batch's `results_url` relative. The SDK would follow an absolute one to any host, with its key."""
    value = decode_or(body, None) if b'"results_url"' in body else None
    if not isinstance(value, dict):
        return body
    batches = objects(value["data"]) if isinstance(value.get("data"), list) else [value]
    ended = [batch for batch in batches if batch.get("results_url") and "id" in batch]
    for batch in ended:
        batch["results_url"] = _results_url(batch["id"])
    return encode(value) if ended else body
