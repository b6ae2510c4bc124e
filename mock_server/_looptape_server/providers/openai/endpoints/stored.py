"""OpenAI's stored responses and conversations."""

from typing import Any

from _looptape_server.model.conversation import RequestContext, StoredHistory
from _looptape_server.model.http import HttpRequest
from _looptape_server.model.ids import Ids
from _looptape_server.model.memory import Memory, ServedReply
from _looptape_server.model.reply import Usage
from _looptape_server.providers.endpoints import EndpointError, EndpointRequest, EndpointTable
from _looptape_server.providers.openai.endpoints import limits
from _looptape_server.providers.openai.responses.request import NAME, input_items, read, stored_history
from _looptape_server.providers.openai.responses.response import without_result, write_usage
from _looptape_server.providers.openai.responses.stream import stream
from _looptape_server.providers.openai.values import list_page, missing_parameter, requested_page
from _looptape_server.usage import tokens
from _looptape_server.wire.events import Event, expand
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, decode_or, dumps, objects

endpoints = EndpointTable()

_MAX_NEW_ITEMS = 20


def _served(request: EndpointRequest, id: str) -> ServedReply:
    served = request.memory.get(id)
    if not (served and served.stored and served.api == NAME and served.response.get("id") == id):
        raise EndpointError(404, f"Response with id '{id}' not found.")
    return served


@endpoints.at("GET /v1/responses/{id}")
def retrieve_response(request: EndpointRequest, id: str) -> JsonObject | list[Event]:
    """Return a response, or its events. One that runs in the background has finished when it is first asked for."""
    served = _served(request, id)
    response = served.result or served.response
    if request.query.get("stream") != "true":
        return response
    seen = request.query_number("starting_after", -1, least=-1)
    return expand(stream(response, {}))[seen + 1 :]


@endpoints.at("POST /v1/responses/{id}/cancel")
def cancel_response(request: EndpointRequest, id: str) -> JsonObject:
    served = _served(request, id)
    if not served.response.get("background"):
        raise EndpointError(400, "Only responses created with `background` set to true can be cancelled.")
    return without_result(served.response, "cancelled") if served.result else served.response


@endpoints.at("POST /v1/responses/compact")
def compact(request: EndpointRequest) -> JsonObject:
    """Return the user's messages, and one opaque item in place of the rest of the history."""
    if not request.body.get("model"):
        raise missing_parameter("model")
    context = RequestContext(request.http.headers, request.memory, stored_history(request.body, request.memory))
    conversation = read(request.body, context)
    ids = request.store.ids
    id = ids.hex("resp_", 50)
    kept = _as_stored(id, [item for item in objects(conversation.items) if item.get("role") == "user"])
    summary = {"id": ids.hex("cmp_", 50), "type": "compaction", "encrypted_content": ids.letters("gAAAAAB", 177)}
    return {
        "id": id,
        "object": "response.compaction",
        "created_at": request.now,
        "output": [*kept, summary],
        "usage": write_usage(Usage(tokens.input_tokens(conversation), tokens.estimate(summary))),
    }


@endpoints.at("DELETE /v1/responses/{id}")
def delete_response(request: EndpointRequest, id: str) -> JsonObject:
    _served(request, id).stored = False
    return {"id": id, "object": "response", "deleted": True}


@endpoints.at("GET /v1/responses/{id}/input_items")
def response_input(request: EndpointRequest, id: str) -> JsonObject:
    return requested_page(request, _as_stored(id, input_items(_served(request, id).request))[::-1])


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


def _items(request: EndpointRequest, id: str) -> list[JsonObject]:
    if id not in request.memory.conversations:
        raise EndpointError(404, f"Conversation with id '{id}' not found.")
    return _as_stored(id, request.memory.conversations[id].items)


def _new_items(request: EndpointRequest) -> list[JsonObject]:
    items = objects(request.body.get("items"))
    limits.check_count("items", items, _MAX_NEW_ITEMS)
    return items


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
    return _save(request, conversation, _new_items(request))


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
    return requested_page(request, _items(request, id)[::-1])


@endpoints.at("POST /v1/conversations/{id}/items")
def add_items(request: EndpointRequest, id: str) -> JsonObject:
    before = _items(request, id)
    after = _as_stored(id, before + _new_items(request))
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
