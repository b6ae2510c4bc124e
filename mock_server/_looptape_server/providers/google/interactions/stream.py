"""Slice an interaction into events, and fold events into an interaction. The last event repeats no steps."""

from collections import defaultdict
from collections.abc import Iterator

from _looptape_server.wire import forms
from _looptape_server.wire.events import Event, Slices, expand, slice_input, slice_words
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, decode_or, objects, without
from _looptape_server.wire.sse import DONE, ServerSentEvents, SseReader

CLOSING_EVENTS = 2
"""`step.stop` and `interaction.completed`."""


class _Reader(SseReader):
    def feed(self, data: bytes) -> None:
        super().feed(data)
        if self.events[-1:] == [DONE]:
            self.events.pop()


class _Codec(ServerSentEvents):
    """Treats `done` as part of the last event, since a client may stop reading before it and a recording ends there."""

    def encode(self, events: list[Event]) -> list[bytes]:
        frames = super().encode(events)
        if events and as_object(events[-1]).get("event_type") == "interaction.completed":
            frames[-1] += f"event: done\n{DONE}\n\n".encode()
        return frames

    def reader(self) -> SseReader:
        return _Reader("event_type")


CODEC = _Codec(named=True, name_key="event_type")


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    """Return an interaction's events. In the background each has an id, after which a client can resume."""
    opening = {key: response[key] for key in ("id", "object", "model", "agent") if key in response}
    events: list[Event] = [
        {"interaction": {**opening, "status": "in_progress"}, "event_type": "interaction.created"},
        {"interaction_id": response.get("id", ""), "status": "in_progress", "event_type": "interaction.status_update"},
    ]
    for index, step in enumerate(objects(response.get("steps"))):
        start, *deltas = _pieces(step)
        events.append({"index": index, "step": start, "event_type": "step.start"})
        events += [{"index": index, "delta": delta, "event_type": "step.delta"} for delta in deltas]
        events.append({"index": index, "event_type": "step.stop"})
    events += [{"error": error, "event_type": "error"} for error in objects(response.get("errors"))]
    events.append({"interaction": without(response, "steps", "errors"), "event_type": "interaction.completed"})
    if request.get("background") is True:
        events = [{**as_object(event), "event_id": f"event_{n}"} for n, event in enumerate(expand(events))]
    return events


def _pieces(step: JsonObject) -> Iterator[JsonObject]:
    """Yield a step as it starts, and then its deltas."""
    match step:
        case {"type": "function_call", "arguments": dict(arguments)}:
            yield {**step, "arguments": {}}
            yield {"type": "arguments_delta", "arguments": slice_input(arguments) if arguments else Slices(["{}"])}
        case {"type": "thought"}:
            yield without(step, "summary", "signature")
            yield from ({"type": "thought_summary", "content": _sliced(one)} for one in objects(step.get("summary")))
            if "signature" in step:
                yield {"type": "thought_signature", "signature": step["signature"]}
        case {"type": "model_output"}:
            yield without(step, "content")
            for block in objects(step.get("content")):
                yield _sliced(without(block, "annotations"))
                if block.get("annotations"):
                    yield {"type": "text_annotation_delta", "annotations": block["annotations"]}
        case _:
            yield step


def _sliced(block: JsonObject) -> JsonObject:
    return {**block, "text": slice_words(block["text"])} if as_text(block.get("text")) else block


def ends_stream(event: Event) -> bool:
    return as_object(event).get("event_type") in ("interaction.completed", "error")


def fold(events: list[Event]) -> JsonObject | None:
    """Return the interaction that a stream spells out. None if it lacks its end, or its start as a resumed one does."""
    by_type: defaultdict[str, list[JsonObject]] = defaultdict(list)
    for event in objects(events):
        by_type[as_text(event.get("event_type"))].append(event)
    if not (by_type["interaction.created"] and by_type["interaction.completed"]):
        return None
    deltas: defaultdict[int, list[JsonObject]] = defaultdict(list)
    for event in by_type["step.delta"]:
        deltas[as_count(event.get("index"))].append(as_object(event.get("delta")))
    steps = [_folded(as_object(one.get("step")), deltas[as_count(one.get("index"))]) for one in by_type["step.start"]]
    first, last = (as_object(by_type[f"interaction.{end}"][-1].get("interaction")) for end in ("created", "completed"))
    response = {**first, **last, "steps": steps or objects(last.get("steps"))}
    if by_type["error"]:
        response["errors"] = [event.get("error") for event in by_type["error"]]
    return response


def _folded(start: JsonObject, deltas: list[JsonObject]) -> JsonObject:
    step, arguments = dict(start), ""
    for delta in deltas:
        match delta.get("type"):
            case "arguments_delta":
                arguments += as_text(delta.get("arguments"))
            case "thought_signature":
                step["signature"] = delta.get("signature")
            case "thought_summary":
                step["summary"] = _joined(objects(step.get("summary")), as_object(delta.get("content")))
            case "text_annotation_delta":
                *before, text = objects(step.get("content")) or [{"type": "text", "text": ""}]
                annotations = objects(text.get("annotations")) + objects(delta.get("annotations"))
                step["content"] = [*before, {**text, "annotations": annotations}]
            case _ if step.get("type") == "model_output":
                step["content"] = _joined(objects(step.get("content")), delta)
            case _:  # A built-in tool's delta holds more of its step's fields.
                step |= without(delta, "type")
    if arguments:
        step["arguments"] = decode_or(arguments, arguments)
    return step


def _joined(blocks: list[JsonObject], block: JsonObject) -> list[JsonObject]:
    """Add a block, as part of the last one if both are text."""
    match blocks, block:
        case [*before, {"text": str(text)} as last], {"text": str(more)}:
            return [*before, {**last, "text": text + more}]
    return [*blocks, block]


FORMS: dict[str, forms.Form] = {"one-delta": forms.one_delta, "tiny-deltas": forms.tiny_deltas}
