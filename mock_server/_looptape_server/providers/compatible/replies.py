"""Turn a chat completion of OpenAI's, and its stream, into those of a compatible server."""

from msgspec.structs import replace

from _looptape_server.model.reply import Reply
from _looptape_server.providers.compatible.table import Table
from _looptape_server.providers.interface import RenderContext
from _looptape_server.providers.openai.chat.api import CHAT
from _looptape_server.providers.openai.chat.forms import FORMS
from _looptape_server.wire.events import Event, slice_words
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects, without


def render(table: Table, reply: Reply, context: RenderContext) -> JsonObject:
    response = without(CHAT.render(_in_its_terms(table, reply, context), context), "service_tier", "system_fingerprint")
    response["id"] = table.response_id(context.ids)
    del response["usage"]["prompt_tokens_details"]["audio_tokens"]
    details = response["usage"]["completion_tokens_details"]
    response["usage"]["completion_tokens_details"] = {"reasoning_tokens": details["reasoning_tokens"]}
    thoughts = [part.text for part in reply.parts if part.kind == "thinking"]
    thought = "".join(thoughts) if thoughts else None
    for choice in response["choices"]:
        # A loop sends the message back as it came, and several servers refuse these two keys.
        message = choice["message"] = without(choice["message"], "refusal", "annotations")
        if message["content"] is None:
            message["content"] = table.no_text
        if table.reasoning_key and thought is not None:
            message[table.reasoning_key] = thought
        table.finish_message(message, thought, context)
    table.finish_response(response)
    return response


def _in_its_terms(table: Table, reply: Reply, context: RenderContext) -> Reply:
    """Give a reply's calls the server's ids. A refusal becomes text, since only OpenAI has a field for one."""
    parts = []
    calls = 0
    for part in reply.parts:
        if part.kind == "refusal":
            parts.append(replace(part, kind="text"))
        elif part.kind == "tool_use":
            parts.append(replace(part, id=part.id or table.call_id(context.ids, calls)))
            calls += 1
        else:
            parts.append(part)
    return replace(reply, parts=tuple(parts))


def stream(table: Table, response: JsonObject, request: JsonObject) -> list[Event]:
    choices = objects(response.get("choices"))
    if table.streams_usage == "with-finish":
        request = without(request, "stream_options")
    elif table.streams_usage == "always":
        request = {**request, "stream_options": {"include_usage": True}}
    plain = [{**choice, "message": _without_reasoning(table, as_object(choice.get("message")))} for choice in choices]
    events = CHAT.stream({**response, "choices": plain}, request)
    if table.streams_calls:
        events = FORMS[table.streams_calls](events)
    for choice in choices:
        _insert_reasoning(table, events, choice)
    if table.streams_usage == "with-finish" and choices and response.get("usage"):
        last = {**as_object(events[-2]), "usage": response["usage"]}
        table.finish_last_chunk(last)
        events[-2] = last
    return events


def _without_reasoning(table: Table, message: JsonObject) -> JsonObject:
    """Return a message with only its text as content, and without the reasoning that is streamed before that."""
    if isinstance(message.get("content"), list):
        message = {**message, "content": "".join(as_text(part.get("text")) for part in objects(message["content"]))}
    return without(message, table.reasoning_key) if message.get(table.reasoning_key) else message


def _insert_reasoning(table: Table, events: list[Event], choice: JsonObject) -> None:
    """Put a choice's reasoning after the chunk that opens it."""
    message = as_object(choice.get("message"))
    if thought := as_text(message.get(table.reasoning_key)):
        delta: JsonObject = {table.reasoning_key: slice_words(thought)}
    elif parts := [part for part in objects(message.get("content")) if part.get("type") != "text"]:
        delta = {"content": parts}
    else:
        return
    for position, chunk in enumerate(map(as_object, events)):
        for opening in objects(chunk.get("choices")):
            if opening["index"] == choice.get("index", 0):
                events.insert(position + 1, {**chunk, "choices": [{**opening, "delta": delta}]})
                return
