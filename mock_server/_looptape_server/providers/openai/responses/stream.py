"""Slice a Responses response into its events. The last event holds the whole of it, so folding is a look-up."""

from _looptape_server.providers.openai.values import spelling
from _looptape_server.wire import forms
from _looptape_server.wire.events import Event, Slices, slice_json, slice_words
from _looptape_server.wire.json_values import JsonObject, as_list, as_text, objects

_LAST = ("response.completed", "response.incomplete", "response.failed")


def ends_stream(event: Event) -> bool:
    return isinstance(event, dict) and event.get("type") in _LAST


def fold(events: list[Event]) -> JsonObject | None:
    responses = objects([event.get("response") for event in objects(events) if ends_stream(event)])
    return responses[-1] if responses else None


def stream(response: JsonObject, request: JsonObject) -> list[Event]:
    begun: JsonObject = {**response, "status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    if begun.get("error"):
        begun["error"] = None
    events: list[JsonObject] = [
        {"type": f"response.{stage}", "response": begun} for stage in ("created", "in_progress")
    ]
    for index, item in enumerate(objects(response.get("output"))):
        opening, inner = _slice(item, {"item_id": item.get("id"), "output_index": index})
        events.append({"type": "response.output_item.added", "output_index": index, "item": opening})
        events += inner
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    last = f"response.{response.get('status')}"
    events.append({"type": last if last in _LAST else "response.completed", "response": response})
    _number(events)
    return list(events)


def _number(events: list[JsonObject]) -> None:
    """Give each event its `sequence_number`. A delta stands for one event a slice, and takes as many numbers."""
    number = 0
    for event in events:
        if "delta" in event:
            count = len(event["delta"].values)
            event["sequence_number"] = Slices(range(number, number + count))
            number += count
        else:
            event["sequence_number"] = number
            number += 1


def _slice(item: JsonObject, place: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """Return an item as it is added, and the events that complete it."""
    events: list[JsonObject] = []
    match item:
        case {"type": "function_call", "arguments": str(text)}:
            events = _delta_and_done("function_call_arguments", "arguments", text, slice_json(text), place)
            return {**item, "status": "in_progress", "arguments": ""}, events
        case {"type": "custom_tool_call", "input": str(text)}:
            events = _delta_and_done("custom_tool_call_input", "input", text, slice_words(text), place)
            return {**item, "status": "in_progress", "input": ""}, events
        case {"type": "shell_call", "action": {"commands": list(commands)}}:
            for n, command in enumerate(map(as_text, commands)):
                at = {"output_index": place["output_index"], "command_index": n}
                events.append({"type": "response.shell_call_command.added", **at, "command": ""})
                events += _delta_and_done("shell_call_command", "command", command, slice_words(command), at)
            return {**item, "status": "in_progress", "action": {**item["action"], "commands": []}}, events
        case {"type": "local_shell_call" | "apply_patch_call" | "computer_call" | "tool_search_call"}:
            return {**item, "status": "in_progress"}, events
        case {"type": "message", "content": list(parts)}:
            for n, part in enumerate(objects(parts)):
                events += _part_events("content_part", part, {**place, "content_index": n})
            return {**item, "status": "in_progress", "content": []}, events
        case {"type": "reasoning", "summary": list(parts)}:
            for n, part in enumerate(objects(parts)):
                events += _part_events("reasoning_summary_part", part, {**place, "summary_index": n})
            return {**item, "summary": []}, events
    return item, events


def _part_events(name: str, part: JsonObject, place: JsonObject) -> list[JsonObject]:
    """Return the events that add one part of an item, fill it and close it."""
    text = as_text(part.get("text"))
    match part.get("type"):
        case "output_text":
            opening = {**part, "text": "", "annotations": []}
            delta, done = _delta_and_done("output_text", "text", text, slice_words(text), {**place, "logprobs": []})
            deltas = [delta]
            if entries := spelling(part.get("logprobs"), text):
                opening["logprobs"] = []
                deltas = [{**delta, "delta": Slices([entry["token"]]), "logprobs": [entry]} for entry in entries]
                done["logprobs"] = entries
            annotations = [
                {"type": "response.output_text.annotation.added", **place, "annotation_index": n, "annotation": one}
                for n, one in enumerate(as_list(part.get("annotations")))
            ]
            events = [*deltas, *annotations, done]
        case "summary_text":
            opening = {**part, "text": ""}
            events = _delta_and_done("reasoning_summary_text", "text", text, slice_words(text), place)
        case "refusal":
            opening = {**part, "refusal": ""}
            refusal = as_text(part.get("refusal"))
            events = _delta_and_done("refusal", "refusal", refusal, slice_words(refusal), place)
        case _:
            opening = part
            events = []
    added = {"type": f"response.{name}.added", **place, "part": opening}
    return [added, *events, {"type": f"response.{name}.done", **place, "part": part}]


def _delta_and_done(name: str, key: str, text: str, deltas: Slices, place: JsonObject) -> list[JsonObject]:
    return [
        {"type": f"response.{name}.delta", **place, "delta": deltas},
        {"type": f"response.{name}.done", **place, key: text},
    ]


def _numbered_again(form: forms.Form) -> forms.Form:
    """Return a form that numbers the events anew once it has changed how many there are."""

    def apply(events: list[Event]) -> list[Event]:
        events = form(events)
        _number(objects(events))
        return events

    return apply


FORMS: dict[str, forms.Form] = {
    "one-delta": _numbered_again(forms.one_delta),
    "tiny-deltas": _numbered_again(forms.tiny_deltas),
    "unknown-event": _numbered_again(lambda events: [*events[:2], {"type": "keepalive"}, *events[2:]]),
    "keep-alives": forms.keep_alives(forms.COMMENT),
}
