"""Calls that are only acknowledged at first, and whose reply the client gets by polling."""

from msgspec.structs import replace

from _looptape_server.engine.log import Log
from _looptape_server.history.places import Place
from _looptape_server.matching.player import Match, Player
from _looptape_server.model.conversation import Conversation, StoredHistory
from _looptape_server.model.memory import ServedReply
from _looptape_server.model.reply import Reply
from _looptape_server.providers.interface import Api
from _looptape_server.providers.registry import APIS
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, decode_or


def acknowledgement(api: Api, conversation: Conversation, reply: Reply, response: JsonObject) -> JsonObject | None:
    """Return what stands for a scripted response until it is polled. None if the call itself delivers it."""
    if not (api.background and api.background.is_asked_for(conversation.body)) or reply.recorded or reply.error:
        return None
    if conversation.stream and reply.arrives:
        return None
    return api.background.queued(response)


def note_poll(log: Log, body: bytes) -> None:
    """If this body of another request ends a background call, count it as that call's reply."""
    for api in APIS.values():
        if api.background is None:
            continue
        response = _read(api, body)
        served = log.memory.get(as_text(response.get("id")))
        was_running = served and served.api == api.name and api.background.is_running(served.response)
        if served and was_running and api.background.has_ended(response):
            _complete(log, api, served, response)


def _read(api: Api, body: bytes) -> JsonObject:
    """Read a response that came whole or as a stream. Empty if the body is neither."""
    if body.startswith((b"event:", b"data:", b":")):
        reader = api.codec.reader()
        reader.feed(body)
        return api.fold(reader.events) or {}
    return as_object(decode_or(body, None))


def _complete(log: Log, api: Api, served: ServedReply, response: JsonObject) -> None:
    served.response = response
    served.result = None
    served.polled = log.memory.has_polled = True
    served.stop_reason = api.stop_reason(response)
    served.ids = api.response_ids(response)
    served.output = api.output(response)
    served.parts = api.parts(served.output)
    served.calls = [part for part in served.parts if part.kind == "tool_use"]
    log.memory.remember(served)
    if history := log.memory.conversations.get(served.conversation_id):
        log.memory.conversations[served.conversation_id] = replace(history, items=history.items + served.output)
    for call in log.calls:
        if call.details.served is served:
            call.response = response


def find_without_polled_output(player: Player, api: Api, conversation: Conversation, place: Place) -> Match | None:
    """Match a recording from an earlier version, whose stored histories lack what arrived by polling."""
    context = conversation.context
    if context.stored_history is None:
        return None
    if not context.memory.has_polled:
        return None
    items = []
    for item in context.stored_history.items:
        served = context.memory.get(as_text(as_object(item).get("id")))
        if not (served and served.polled):
            items.append(item)
    if len(items) == len(context.stored_history.items):
        return None
    match = player.find(api.read(conversation.body, replace(context, stored_history=StoredHistory(items))), place)
    return match if match and match.matched else None
