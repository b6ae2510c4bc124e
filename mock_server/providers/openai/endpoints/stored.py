"""OpenAI's stored responses and conversations."""

from typing import Any

from looptape.mock_server.model.conversation import StoredHistory
from looptape.mock_server.model.http import HttpRequest
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.memory import Memory, ServedReply
from looptape.mock_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from looptape.mock_server.providers.openai.responses.read import NAME, input_items
from looptape.mock_server.providers.openai.responses.stream import stream
from looptape.mock_server.providers.openai.values import list_page
from looptape.mock_server.wire.events import Event
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text, decode, decode_or, dumps, objects

endpoints = EndpointTable()


def _served(request: EndpointRequest, id: str) -> ServedReply:
    served = request.memory.get(id)
    if not (served and served.stored and served.api == NAME and served.response.get("id") == id):
        raise EndpointError(404, f"Response with id '{id}' not found.")
    return served


@endpoints.at("GET /v1/responses/{id}")
def retrieve_response(request: EndpointRequest, id: str) -> JsonObject | list[Event]:
    response = _served(request, id).response
    if request.query.get("stream") != "true":
        return response
    return stream(response, {})


@endpoints.at("DELETE /v1/responses/{id}")
def delete_response(request: EndpointRequest, id: str) -> JsonObject:
    _served(request, id).stored = False
    return {"id": id, "object": "response", "deleted": True}


@endpoints.at("GET /v1/responses/{id}/input_items")
def response_input(request: EndpointRequest, id: str) -> JsonObject:
    return _page(request, _as_stored(id, input_items(decode(_served(request, id).request))))


def _as_stored(owner: str, items: list[Any]) -> list[JsonObject]:
    """Return items as the API lists them: each with a type and an id, and a message's content in parts."""
    stored = []
    for position, item in enumerate(objects(items)):
        if isinstance(text := item.get("content"), str):
            item = {**item, "content": [_text_part(text, item.get("role"))]}
        prefix = "msg_" if "role" in item else "fc_"
        id = Ids(f"{owner}/{position}/{dumps(item)[:200]}").hex(prefix, 50)
        stored.append({"type": "message", "id": id, "status": "completed", **item})
    return stored


def _text_part(text: str, role: Any) -> JsonObject:
    if role == "assistant":
        return {"type": "output_text", "annotations": [], "text": text}
    return {"type": "input_text", "text": text}


def _page(request: EndpointRequest, items: list[JsonObject]) -> JsonObject:
    """Return the page of items that the query's `order`, `after` and `limit` select."""
    if request.query.get("order") != "asc":
        items = items[::-1]
    ids = [item["id"] for item in items]
    after = request.query.get("after")
    if after in ids:
        items = items[ids.index(after) + 1 :]
    limit = request.query.get("limit", "")
    page = items[: int(limit)] if limit.isdecimal() and len(limit) < 9 else items
    return {**list_page(page), "has_more": 0 < len(page) < len(items)}


def _items(request: EndpointRequest, id: str) -> list[JsonObject]:
    if id not in request.memory.conversations:
        raise EndpointError(404, f"Conversation with id '{id}' not found.")
    return _as_stored(id, request.memory.conversations[id].items)


def _save(request: EndpointRequest, conversation: JsonObject, items: list[JsonObject]) -> JsonObject:
    """Store a conversation with its items, and return its description."""
    request.store.put("conversation", conversation, dumps([conversation, items]).encode())
    request.memory.conversations[conversation["id"]] = StoredHistory(items)
    return conversation


@endpoints.at("POST /v1/conversations")
def create_conversation(request: EndpointRequest) -> JsonObject:
    id = request.store.ids.hex("conv_", 48)
    metadata = as_object(request.body.get("metadata"))
    conversation = {"id": id, "object": "conversation", "created_at": request.now, "metadata": metadata}
    return _save(request, conversation, objects(request.body.get("items")))


@endpoints.at("GET /v1/conversations/{id}")
def retrieve_conversation(request: EndpointRequest, id: str) -> JsonObject:
    return request.store.get("conversation", id).json


@endpoints.at("POST /v1/conversations/{id}")
def update_conversation(request: EndpointRequest, id: str) -> JsonObject:
    conversation = {**request.store.get("conversation", id).json, "metadata": as_object(request.body.get("metadata"))}
    return _save(request, conversation, _items(request, id))


@endpoints.at("DELETE /v1/conversations/{id}")
def delete_conversation(request: EndpointRequest, id: str) -> JsonObject:
    request.store.delete("conversation", id)
    return {"id": id, "object": "conversation.deleted", "deleted": True}


@endpoints.at("GET /v1/conversations/{id}/items")
def list_items(request: EndpointRequest, id: str) -> JsonObject:
    return _page(request, _items(request, id))


@endpoints.at("POST /v1/conversations/{id}/items")
def add_items(request: EndpointRequest, id: str) -> JsonObject:
    before = _items(request, id)
    after = _as_stored(id, before + objects(request.body.get("items")))
    _save(request, request.store.get("conversation", id).json, after)
    return list_page(after[len(before) :])


@endpoints.at("GET /v1/conversations/{id}/items/{id}")
def retrieve_item(request: EndpointRequest, id: str, item_id: str) -> JsonObject:
    return _item(request, id, item_id)


@endpoints.at("DELETE /v1/conversations/{id}/items/{id}")
def delete_item(request: EndpointRequest, id: str, item_id: str) -> JsonObject:
    gone = _item(request, id, item_id)
    kept = [item for item in _items(request, id) if item != gone]
    return _save(request, request.store.get("conversation", id).json, kept)


def _item(request: EndpointRequest, id: str, item_id: str) -> JsonObject:
    for item in _items(request, id):
        if item["id"] == item_id:
            return item
    raise EndpointError(404, f"Item with id '{item_id}' not found.")


def follow_conversation(request: HttpRequest, response: Any, memory: Memory, upstream: bool) -> None:
    """Follow a conversation whose endpoints are relayed or replayed, so that calls to it can be spelled out."""
    if not request.path.startswith("/v1/conversations"):
        return
    added = objects(as_object(decode_or(request.body, None)).get("items"))
    match request.method, request.path.split("/")[3:]:
        case "POST", []:
            memory.conversations[as_text(as_object(response).get("id"))] = StoredHistory(added, upstream=upstream)
        case "POST", [id, "items"] if stored := memory.conversations.get(id):
            memory.conversations[id] = StoredHistory(stored.items + added, upstream=stored.upstream and upstream)
        case "DELETE", [id, *_]:
            memory.conversations.pop(id, None)
    memory.conversations.pop("", None)
