"""OpenAI's stored responses and conversations."""

from typing import Any

from mock_server import answers
from mock_server.apis import RESPONSES
from mock_server.apis.responses.read import input_items
from mock_server.conversation import Held
from mock_server.endpoints.table import Endpoints, Refusal, Visit
from mock_server.ids import Ids
from mock_server.memory import Memory, Served
from mock_server.messages import Answer, Incoming
from mock_server.wire import Object, as_object, as_text, decode, decode_or, dumps, objects

endpoints = Endpoints()


def _served(visit: Visit, id: str) -> Served:
    served = visit.memory.get(id)
    if not (served and served.stored and served.api == RESPONSES.name and served.response.get("id") == id):
        raise Refusal(404, f"Response with id '{id}' not found.")
    return served


@endpoints.at("GET /v1/responses/{id}")
def retrieve_response(visit: Visit, id: str) -> Object | Answer:
    response = _served(visit, id).response
    if visit.query.get("stream") != "true":
        return response
    return answers.streamed(RESPONSES, visit.shelf.ids.hex("req_", 32), RESPONSES.stream(response, {}))


@endpoints.at("DELETE /v1/responses/{id}")
def delete_response(visit: Visit, id: str) -> Object:
    _served(visit, id).stored = False
    return {"id": id, "object": "response", "deleted": True}


@endpoints.at("GET /v1/responses/{id}/input_items")
def response_input(visit: Visit, id: str) -> Object:
    return _listed(visit, _as_stored(id, input_items(decode(_served(visit, id).request))))


def _as_stored(owner: str, items: list[Any]) -> list[Object]:
    """Items as the API lists them: each with a type and an id, and a message's content in parts."""
    stored = []
    for position, item in enumerate(objects(items)):
        if isinstance(text := item.get("content"), str):
            said = (
                {"type": "output_text", "annotations": []}
                if item.get("role") == "assistant"
                else {"type": "input_text"}
            )
            item = {**item, "content": [{**said, "text": text}]}
        prefix = "msg_" if "role" in item else "fc_"
        id = Ids(f"{owner}/{position}/{dumps(item)[:200]}").hex(prefix, 50)
        stored.append({"type": "message", "id": id, "status": "completed", **item})
    return stored


def _listed(visit: Visit, items: list[Object]) -> Object:
    ordered = items if visit.query.get("order") == "asc" else items[::-1]
    limit = visit.query.get("limit", "")
    ids, after = [item["id"] for item in ordered], visit.query.get("after")
    rest = ordered[ids.index(after) + 1 :] if after in ids else ordered
    page = rest[: int(limit)] if limit.isdecimal() and len(limit) < 9 else rest
    return {**visit.page(page), "has_more": 0 < len(page) < len(rest)}


def _items(visit: Visit, id: str) -> list[Object]:
    if id not in visit.memory.conversations:
        raise Refusal(404, f"Conversation with id '{id}' not found.")
    return _as_stored(id, visit.memory.conversations[id].items)


def _keep(visit: Visit, conversation: Object, items: list[Object]) -> Object:
    visit.shelf.put(conversation, dumps([conversation, items]).encode())
    visit.memory.conversations[conversation["id"]] = Held(items)
    return conversation


@endpoints.at("POST /v1/conversations")
def create_conversation(visit: Visit) -> Object:
    id, metadata = visit.shelf.ids.hex("conv_", 48), as_object(visit.body.get("metadata"))
    conversation = {"id": id, "object": "conversation", "created_at": visit.now, "metadata": metadata}
    return _keep(visit, conversation, objects(visit.body.get("items")))


@endpoints.at("GET /v1/conversations/{id}")
def retrieve_conversation(visit: Visit, id: str) -> Object:
    return visit.shelf.get("conversation", id)[0]


@endpoints.at("POST /v1/conversations/{id}")
def update_conversation(visit: Visit, id: str) -> Object:
    conversation = {**visit.shelf.get("conversation", id)[0], "metadata": as_object(visit.body.get("metadata"))}
    return _keep(visit, conversation, _items(visit, id))


@endpoints.at("DELETE /v1/conversations/{id}")
def delete_conversation(visit: Visit, id: str) -> Object:
    visit.shelf.get("conversation", id)
    visit.shelf.remove(id)
    return {"id": id, "object": "conversation.deleted", "deleted": True}


@endpoints.at("GET /v1/conversations/{id}/items")
def list_items(visit: Visit, id: str) -> Object:
    return _listed(visit, _items(visit, id))


@endpoints.at("POST /v1/conversations/{id}/items")
def add_items(visit: Visit, id: str) -> Object:
    before = _items(visit, id)
    after = _as_stored(id, before + objects(visit.body.get("items")))
    _keep(visit, visit.shelf.get("conversation", id)[0], after)
    return visit.page(after[len(before) :])


@endpoints.at("GET /v1/conversations/{id}/items/{id}")
def retrieve_item(visit: Visit, id: str, item_id: str) -> Object:
    return _item(visit, id, item_id)


@endpoints.at("DELETE /v1/conversations/{id}/items/{id}")
def delete_item(visit: Visit, id: str, item_id: str) -> Object:
    gone = _item(visit, id, item_id)
    return _keep(visit, visit.shelf.get("conversation", id)[0], [item for item in _items(visit, id) if item != gone])


def _item(visit: Visit, id: str, item_id: str) -> Object:
    for item in _items(visit, id):
        if item["id"] == item_id:
            return item
    raise Refusal(404, f"Item with id '{item_id}' not found.")


def overhear(incoming: Incoming, response: Any, memory: Memory, *, upstream: bool) -> None:
    """Follow a conversation whose endpoints are relayed or replayed, so that calls to it can be spelled out."""
    if not incoming.path.startswith("/v1/conversations"):
        return
    added = objects(as_object(decode_or(incoming.body, None)).get("items"))
    match incoming.method, incoming.path.split("/")[3:]:
        case "POST", []:
            memory.conversations[as_text(as_object(response).get("id"))] = Held(added, upstream=upstream)
        case "POST", [id, "items"] if held := memory.conversations.get(id):
            memory.conversations[id] = Held(held.items + added, upstream=held.upstream and upstream)
        case "DELETE", [id, *_]:
            memory.conversations.pop(id, None)
    memory.conversations.pop("", None)
