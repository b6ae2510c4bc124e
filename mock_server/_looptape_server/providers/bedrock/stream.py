"""Slice a Converse response into events, and put events together again."""

from collections import defaultdict

from _looptape_server.model.conversation import Part
from _looptape_server.providers.bedrock.response import blocks_of
from _looptape_server.wire import forms
from _looptape_server.wire.events import Event, slice_input, slice_words
from _looptape_server.wire.json_values import JsonObject, as_list, as_object, as_text, copy, objects, without

FORMS: dict[str, forms.Form] = {"one-delta": forms.one_delta, "tiny-deltas": forms.tiny_deltas}

_AT_THE_STOP = ("stopReason", "additionalModelResponseFields")


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    events: list[Event] = [{"messageStart": {"role": "assistant"}}]
    for index, block in enumerate(blocks_of(response)):
        start, deltas = _slice(block)
        if start:
            events.append({"contentBlockStart": {"contentBlockIndex": index, "start": start}})
        events += [{"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}} for delta in deltas]
        events.append({"contentBlockStop": {"contentBlockIndex": index}})
    events.append({"messageStop": {key: response[key] for key in _AT_THE_STOP if key in response}})
    events.append({"metadata": without(response, "output", *_AT_THE_STOP)})
    return events


def _slice(block: JsonObject) -> tuple[JsonObject | None, list[JsonObject]]:
    """Return what starts a block, which only those of tools have, and its deltas."""
    match block:
        case {"text": str(text)}:
            return None, [{"text": slice_words(text)}]
        case {"toolUse": {"input": dict(given)} as call}:
            return {"toolUse": without(dict(call), "input")}, [{"toolUse": {"input": slice_input(given)}}]
        case {"toolResult": dict(result)}:
            return {"toolResult": without(result, "content")}, [{"toolResult": as_list(result.get("content"))}]
        case {"reasoningContent": {"reasoningText": dict(reasoning)}}:
            deltas: list[JsonObject] = [{"reasoningContent": {"text": slice_words(as_text(reasoning.get("text")))}}]
            if "signature" in reasoning:
                deltas.append({"reasoningContent": {"signature": reasoning["signature"]}})
            return None, deltas
        case {"citationsContent": dict(cited)}:
            text = "".join(as_text(one.get("text")) for one in objects(cited.get("content")))
            return None, [{"text": slice_words(text)}, *({"citation": one} for one in as_list(cited.get("citations")))]
    return None, [block]


def ends_stream(event: Event) -> bool:
    return any(kind == "metadata" or kind.endswith("Exception") for kind in as_object(event))


def fold(events: list[Event]) -> JsonObject | None:
    """Return the response that the events spell out. None if the stream is unfinished or broken."""
    starts: dict[int, JsonObject] = {}
    deltas: defaultdict[int, list[JsonObject]] = defaultdict(list)
    ending: JsonObject = {}
    for event in objects(copy(events)):
        match event:
            case {"contentBlockStart": {"contentBlockIndex": int(index), "start": dict(start)}}:
                starts[index] = start
            case {"contentBlockDelta": {"contentBlockIndex": int(index), "delta": dict(delta)}}:
                deltas[index].append(delta)
            case {"messageStop": dict(fields)} | {"metadata": dict(fields)}:
                ending |= fields
    if "stopReason" not in ending:
        return None
    content = [_join(starts.get(index, {}), deltas[index]) for index in sorted({*starts, *deltas})]
    return {"output": {"message": {"role": "assistant", "content": content}}, **ending}


def _join(start: JsonObject, deltas: list[JsonObject]) -> JsonObject:
    """Put one block together."""
    if "toolUse" in start:
        text = "".join(as_text(as_object(delta.get("toolUse")).get("input")) for delta in deltas)
        return {"toolUse": {**as_object(start["toolUse"]), "input": Part("tool_use", text).object_input}}
    if "toolResult" in start:
        content = [block for delta in deltas for block in as_list(delta.get("toolResult"))]
        return {"toolResult": {**as_object(start["toolResult"]), "content": content}}
    if thoughts := objects([delta.get("reasoningContent") for delta in deltas]):
        keys = dict.fromkeys(key for thought in thoughts for key in thought)
        joined = {key: "".join(as_text(thought.get(key)) for thought in thoughts) for key in keys}
        return {"reasoningContent": joined if "redactedContent" in joined else {"reasoningText": {"text": ""} | joined}}
    text = "".join(as_text(delta.get("text")) for delta in deltas)
    if citations := [delta["citation"] for delta in deltas if "citation" in delta]:
        return {"citationsContent": {"content": [{"text": text}], "citations": citations}}
    return start or {"text": text}
