"""Slice a chat completion into its chunks, and put them together again."""

from typing import Any

from _looptape_server.providers.openai.values import spelling
from _looptape_server.wire.events import Event, slice_json, slice_words
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, copy, objects, without
from _looptape_server.wire.sse import DONE

_NEVER_JOINED = ("role", "type", "finish_reason", "native_finish_reason")


def wants_usage(request: JsonObject) -> bool:
    return as_object(request.get("stream_options")).get("include_usage") is True


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    with_usage = wants_usage(request)
    envelope = {**without(response, "choices", "usage"), "object": "chat.completion.chunk"}
    if with_usage:
        envelope["usage"] = None
    events: list[Event] = []
    for choice in objects(response.get("choices")):
        events += [{**envelope, "choices": [piece]} for piece in _pieces(choice)]
    if with_usage:
        events.append({**envelope, "choices": [], "usage": response.get("usage")})
    return [*events, DONE]


def refit(events: list[Event], response: JsonObject, request: JsonObject) -> list[Event]:
    """Return recorded chunks with the usage chunk if this request asks for it, and else without."""
    chunks = objects(events)
    if not wants_usage(request):
        if not any(_is_usage_chunk(chunk) for chunk in chunks):
            return events
        kept = [event for event in events if not _is_usage_chunk(event)]
        return [without(event, "usage") if isinstance(event, dict) else event for event in kept]
    if events[-1] != DONE or not chunks or any(chunk.get("usage") for chunk in chunks):
        return events
    usage_chunk = {**chunks[-1], "choices": [], "usage": response.get("usage")}
    return [*({**chunk, "usage": None} for chunk in chunks), usage_chunk, DONE]


def _is_usage_chunk(event: Event) -> bool:
    return isinstance(event, dict) and bool(event.get("usage")) and not event.get("choices")


def _pieces(choice: JsonObject) -> list[JsonObject]:
    """Slice a choice. If it has log probabilities for its text, each token is sent with its own."""
    message = as_object(choice.get("message"))
    blank: JsonObject = {"index": choice.get("index", 0), "delta": {}, "logprobs": None, "finish_reason": None}
    last = {**without(choice, "message"), "delta": {}}
    entries = spelling(as_object(choice.get("logprobs")).get("content"), as_text(message.get("content")))
    if not entries:
        return [*({**blank, "delta": delta} for delta in _deltas(message)), last]
    opening, *rest = [{**blank, "delta": delta} for delta in _deltas({**message, "content": ""})]
    tokens = [
        {**blank, "delta": {"content": entry["token"]}, "logprobs": {"content": [entry], "refusal": None}}
        for entry in entries
    ]
    return [opening, *tokens, *rest, {**last, "logprobs": None}]


def _deltas(message: JsonObject) -> list[JsonObject]:
    """Slice a message. Clients join every string that they get twice, so a role, an id or a name is sent once."""
    texts = {key: text for key in ("content", "refusal") if isinstance(text := message.get(key), str)}
    rest = {key: value for key, value in message.items() if value != [] and key != "tool_calls"}
    deltas = [{**rest, **dict.fromkeys(texts, "")}]
    deltas += [{key: slice_words(text)} for key, text in texts.items()]
    if legacy := as_object(message.get("function_call")):
        deltas[0]["function_call"] = {**legacy, "arguments": ""}
        deltas.append({"function_call": {"arguments": slice_json(as_text(legacy.get("arguments")))}})
    for index, call in enumerate(objects(message.get("tool_calls"))):
        kind, key = ("custom", "input") if call.get("custom") else ("function", "arguments")
        tool = as_object(call.get(kind))
        opening = {**call, kind: {**tool, key: ""}} if tool else call
        deltas.append({"tool_calls": [{"index": index, **opening}]})
        deltas.append({"tool_calls": [{"index": index, kind: {key: slice_json(as_text(tool.get(key)))}}]})
    return deltas


def ends_stream(event: Event) -> bool:
    return event == DONE


def fold(events: list[Event]) -> JsonObject | None:
    """Return the completion that the chunks spell out. None if the stream is unfinished or has an error."""
    response: JsonObject = {}
    choices: dict[int, JsonObject] = {}
    calls: dict[int, list[tuple[int, JsonObject]]] = {}
    for chunk in objects(copy(events)):
        response.update({key: value for key, value in chunk.items() if value or not response.get(key)})
        for piece in objects(chunk.get("choices")):
            index = as_count(piece.get("index"))
            delta = as_object(piece.get("delta"))
            choice = choices.setdefault(index, {"index": index, "message": {"role": "assistant", "content": None}})
            _merge(choice, {**without(piece, "delta", "message"), "message": without(delta, "tool_calls")})
            for position, call in enumerate(objects(delta.get("tool_calls"))):
                _add_piece(calls.setdefault(index, []), as_count(call.get("index", position)), without(call, "index"))
    if "error" in response or not choices or not all(choice.get("finish_reason") for choice in choices.values()):
        return None
    for index, made in calls.items():
        choices[index]["message"]["tool_calls"] = [call for _, call in made]
    return {**response, "object": "chat.completion", "choices": [choices[index] for index in sorted(choices)]}


def _add_piece(calls: list[tuple[int, JsonObject]], index: int, piece: JsonObject) -> None:
    """Add a piece to the latest call with its index. With another id it opens a call, as Gemini gives no index."""
    known = next((call for its_index, call in reversed(calls) if its_index == index), None)
    if known is None or (piece.get("id") and known.get("id") and piece["id"] != known["id"] and _names_a_tool(piece)):
        calls.append((index, piece))
    else:
        _merge(known, piece)


def _names_a_tool(piece: JsonObject) -> bool:
    return bool(as_object(piece.get("function")).get("name"))


def _as_parts(content: Any) -> list[Any]:
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def _join_parts(known: list[Any], more: list[Any]) -> list[Any]:
    """Join content that comes both as parts and as text, as Mistral's does when it reasons."""
    for part in more:
        if known and as_object(part).get("type") == as_object(known[-1]).get("type") in ("text", "thinking"):
            _merge(known[-1], part)
        else:
            known.append(part)
    return known


def _merge(whole: JsonObject, piece: JsonObject) -> None:
    """Add a piece to what has come so far: objects merge, strings and lists join, and other values replace."""
    for key, value in piece.items():
        known = whole.get(key)
        if isinstance(known, dict) and isinstance(value, dict):
            _merge(known, value)
        elif key == "content" and "role" in whole and list in (type(known), type(value)):
            whole[key] = _join_parts(_as_parts(known), _as_parts(value))
        elif isinstance(known, str | list) and type(value) is type(known) and key not in _NEVER_JOINED:
            whole[key] += value
        elif value is not None or key not in whole:
            whole[key] = value
