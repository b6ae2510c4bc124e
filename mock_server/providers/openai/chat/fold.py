"""Put the chunks of a chat completion together again."""

from looptape.mock_server.wire.events import Event
from looptape.mock_server.wire.json_values import JsonObject, as_count, as_object, copy, objects, without
from looptape.mock_server.wire.sse import DONE

_NEVER_JOINED = ("role", "type", "finish_reason", "native_finish_reason")


def ends_stream(event: Event) -> bool:
    return event == DONE


def fold(events: list[Event]) -> JsonObject | None:
    """Return the completion that the chunks spell out. None if the stream is unfinished or has an error."""
    response: JsonObject = {}
    choices: dict[int, JsonObject] = {}
    calls: dict[int, dict[int, JsonObject]] = {}
    for chunk in objects(copy(events)):
        response.update({key: value for key, value in chunk.items() if value or not response.get(key)})
        for piece in objects(chunk.get("choices")):
            index = as_count(piece.get("index"))
            delta = as_object(piece.get("delta"))
            choice = choices.setdefault(index, {"index": index, "message": {"role": "assistant", "content": None}})
            _merge(choice, {**without(piece, "delta", "message"), "message": without(delta, "tool_calls")})
            for position, call in enumerate(objects(delta.get("tool_calls"))):
                call_index = as_count(call.get("index", position))
                known = calls.setdefault(index, {}).setdefault(call_index, {})
                _merge(known, without(call, "index"))
    if "error" in response or not choices or not all(choice.get("finish_reason") for choice in choices.values()):
        return None
    for index, made in calls.items():
        choices[index]["message"]["tool_calls"] = list(made.values())
    return {**response, "object": "chat.completion", "choices": [choices[index] for index in sorted(choices)]}


def _merge(whole: JsonObject, piece: JsonObject) -> None:
    """Add a piece to what has come so far: objects merge, strings and lists join, and other values replace."""
    for key, value in piece.items():
        known = whole.get(key)
        if isinstance(known, dict) and isinstance(value, dict):
            _merge(known, value)
        elif isinstance(known, str | list) and type(value) is type(known) and key not in _NEVER_JOINED:
            whole[key] += value
        elif value is not None or key not in whole:
            whole[key] = value
