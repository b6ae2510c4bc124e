"""Both batch APIs. Each item is answered at once, as a call. A batch is pending when made, and done when next asked."""

from collections import Counter
from dataclasses import replace
from typing import Any

from mock_server.answers import json_of
from mock_server.apis import ANTHROPIC, CHAT, RESPONSES
from mock_server.apis.api import Api
from mock_server.endpoints import lookups
from mock_server.endpoints.files import add_file, timestamp
from mock_server.endpoints.table import Endpoints, Refusal, Visit
from mock_server.messages import Answer, Incoming
from mock_server.reply import ApiError
from mock_server.wire import Object, as_list, as_object, as_text, decode_or, encode, without

endpoints = Endpoints()

_A_DAY = 86_400
_MAX_ITEMS = 100_000
_CALLED = {CHAT.path: CHAT, RESPONSES.path: RESPONSES}
_LOOKED_UP = {"/v1/embeddings": lookups.embeddings, "/v1/moderations": lookups.moderations}


def _lines(values: list[Object]) -> bytes:
    return b"".join(encode(value) + b"\n" for value in values)


def _checked(items: list[Any]) -> list[Object]:
    ids = [as_text(as_object(item).get("custom_id")) for item in items]
    if not 0 < len(ids) <= _MAX_ITEMS or not all(ids) or len(set(ids)) < len(ids):
        raise Refusal(400, f"A batch needs 1 to {_MAX_ITEMS:,} requests, each an object with its own `custom_id`.")
    return items


def _call(visit: Visit, api: Api, body: Any) -> tuple[int, Any]:
    """A fault has no socket to happen on here, so it is a server error."""
    answer = visit.call(api, without(as_object(body), "stream"))
    if answer.status and (response := json_of(answer)) is not None:
        return answer.status, response
    return 500, api.provider.error_body(api.complete_error(ApiError(500), ""), "")


@endpoints.at("POST /v1/messages/batches")
def create_message_batch(visit: Visit) -> Object:
    results: list[Object] = []
    for item in _checked(as_list(visit.body.get("requests"))):
        status, body = _call(visit, ANTHROPIC, item.get("params"))
        result = {"type": "succeeded", "message": body} if status == 200 else {"type": "errored", "error": body}
        results.append({"custom_id": item["custom_id"], "result": result})
    id, none = visit.shelf.ids.letters("msgbatch_01", 22), ("processing", "succeeded", "errored", "canceled", "expired")
    pending = {
        "id": id,
        "type": "message_batch",
        "processing_status": "in_progress",
        "request_counts": {**dict.fromkeys(none, 0), "processing": len(results)},
        "created_at": timestamp(visit.now),
        "expires_at": timestamp(visit.now + _A_DAY),
        **dict.fromkeys(("ended_at", "archived_at", "cancel_initiated_at", "results_url")),
    }
    ended = {
        "processing_status": "ended",
        "request_counts": {**dict.fromkeys(none, 0), **Counter(one["result"]["type"] for one in results)},
        "ended_at": timestamp(visit.now),
        "results_url": f"/v1/messages/batches/{id}/results",
    }
    visit.shelf.put(pending | ended, _lines(results))
    return pending


@endpoints.at("GET /v1/messages/batches")
def list_message_batches(visit: Visit) -> Object:
    return visit.page(visit.shelf.all("message_batch"))


@endpoints.at("POST /v1/messages/batches/{id}/cancel")
@endpoints.at("GET /v1/messages/batches/{id}")
def retrieve_message_batch(visit: Visit, id: str) -> Object:
    return visit.shelf.get("message_batch", id)[0]


@endpoints.at("GET /v1/messages/batches/{id}/results")
def message_batch_results(visit: Visit, id: str) -> Answer:
    return Answer(200, {"content-type": "application/x-jsonl"}, [visit.shelf.get("message_batch", id)[1]])


@endpoints.at("DELETE /v1/messages/batches/{id}")
def delete_message_batch(visit: Visit, id: str) -> Object:
    visit.shelf.get("message_batch", id)
    visit.shelf.remove(id)
    return {"id": id, "type": "message_batch_deleted"}


@endpoints.at("POST /v1/batches")
def create_batch(visit: Visit) -> Object:
    file_id = as_text(visit.body.get("input_file_id")) or visit.missing("input_file_id")
    endpoint = as_text(visit.body.get("endpoint"))
    path = "/v1" + endpoint.removeprefix("/v1")  # Azure leaves it out
    if path not in _CALLED and path not in _LOOKED_UP:
        raise Refusal(400, f"looptape: a batch can be for {', '.join([*_CALLED, *_LOOKED_UP])}.", "endpoint")
    lines = visit.shelf.get("file", file_id)[1].removeprefix(b"\xef\xbb\xbf").splitlines()
    good: list[Object] = []
    bad: list[Object] = []
    for item in _checked([decode_or(line, None) for line in lines if line.strip()]):
        status, body = _batch_item(visit, path, item.get("body"))
        response = {"status_code": status, "request_id": visit.shelf.ids.hex("", 32), "body": body}
        line = {"id": visit.shelf.ids.hex("batch_req_", 32), "custom_id": item["custom_id"], "response": response}
        (good if status == 200 else bad).append({**line, "error": None})
    pending = {
        "id": visit.shelf.ids.hex("batch_", 32),
        "object": "batch",
        "endpoint": endpoint,
        "input_file_id": file_id,
        "completion_window": "24h",
        "status": "validating",
        "created_at": visit.now,
        "expires_at": visit.now + _A_DAY,
        "request_counts": {"total": 0, "completed": 0, "failed": 0},
        "metadata": visit.body.get("metadata"),
        **dict.fromkeys(("errors", "output_file_id", "error_file_id", "completed_at")),
    }
    counts = {"total": len(good + bad), "completed": len(good), "failed": len(bad)}
    files = {
        f"{kind}_file_id": add_file(visit, f"{pending['id']}_{kind}.jsonl", "batch_output", _lines(results))["id"]
        for kind, results in (("output", good), ("error", bad))
        if results
    }
    visit.shelf.put({**pending, "status": "completed", "completed_at": visit.now, "request_counts": counts, **files})
    return pending


def _batch_item(visit: Visit, path: str, body: Any) -> tuple[int, Any]:
    if path in _CALLED:
        return _call(visit, _CALLED[path], body)
    try:
        return 200, _LOOKED_UP[path](replace(visit, incoming=Incoming("POST", path, {}, encode(body))))
    except Refusal as refusal:
        return 400, CHAT.provider.error_body(CHAT.complete_error(refusal.error, ""), "")


@endpoints.at("GET /v1/batches")
def list_batches(visit: Visit) -> Object:
    return visit.page(visit.shelf.all("batch"))


@endpoints.at("POST /v1/batches/{id}/cancel")
@endpoints.at("GET /v1/batches/{id}")
def retrieve_batch(visit: Visit, id: str) -> Object:
    return visit.shelf.get("batch", id)[0]
