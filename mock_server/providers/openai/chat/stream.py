"""Slice a chat completion into its chunks."""

from looptape.mock_server.wire.events import Event, slice_json, slice_words
from looptape.mock_server.wire.json_values import JsonObject, as_object, as_text, objects, without
from looptape.mock_server.wire.sse import DONE


def wants_usage(request: JsonObject) -> bool:
    return as_object(request.get("stream_options")).get("include_usage") is True


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    with_usage = wants_usage(request)
    envelope = {**without(response, "choices", "usage"), "object": "chat.completion.chunk"}
    if with_usage:
        envelope["usage"] = None
    events: list[Event] = []
    for choice in objects(response.get("choices")):
        index = choice.get("index", 0)
        events += [
            {**envelope, "choices": [{"index": index, "delta": delta, "logprobs": None, "finish_reason": None}]}
            for delta in _deltas(as_object(choice.get("message")))
        ]
        events.append({**envelope, "choices": [{**without(choice, "message"), "delta": {}}]})
    if with_usage:
        events.append({**envelope, "choices": [], "usage": response.get("usage")})
    return [*events, DONE]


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
