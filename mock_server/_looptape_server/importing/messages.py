"""Read lists of messages and request bodies, in the form of any API."""

from collections import Counter
from typing import Any

from msgspec.structs import replace

from _looptape_server.importing.threads import LoggedCall, thread
from _looptape_server.importing.transcript import Message, Source, drop_greeting, transcript_of
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.providers.interface import NO_CONTEXT, Api
from _looptape_server.providers.registry import APIS
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, as_object, as_text, objects, without


def is_message(value: Any) -> bool:
    """True for an item of some API's history."""
    if not isinstance(value, dict):
        return False
    return "role" in value or "call_id" in value or value.get("type") in ("user_input", "model_output")


def with_its_steps(value: Any) -> Any:
    """Turn a Gemini interaction into a body that holds both its input and its steps. Any other value is unchanged."""
    steps = objects(as_object(value).get("steps"))
    if not any(step.get("type") in ("model_output", "function_call") for step in steps):
        return value
    has_input = steps[0].get("type") == "user_input"
    given = [] if has_input else APIS["google-interactions"].read(value, NO_CONTEXT).items
    return {**without(value, "steps"), "input": given + steps}


def is_body(value: Any) -> bool:
    """True for an object that holds a history, as a request does."""
    if not isinstance(value, dict) or is_message(value):
        return False
    return any(isinstance(value.get(api.history_key), list | str) for api in APIS.values())


def body_of(items: list[Any]) -> JsonObject:
    """Return a body in which any API finds these items as its history."""
    return {api.history_key: items for api in APIS.values()}


def read_items(items: list[Any]) -> list[Message]:
    """Read a history in the form of any API."""
    return _messages_of(_best_reading(body_of(items)))


def read_bodies(bodies: list[JsonObject], title: str, scrubber: Scrubber) -> Source:
    """Read the replies in the histories of requests. A request that goes on from an earlier one joins it."""
    calls = []
    for body in bodies:
        scrubber.learn_fields(body)
        conversation = _best_reading(body)
        transcript = transcript_of(_messages_of(conversation))
        transcript.awaits_reply = "model" in body
        if not conversation.more_tools:
            for step in transcript.steps:
                step.mark_mistake(conversation.tools)
        calls.append(LoggedCall(transcript))
    transcripts = thread(calls)
    for transcript in transcripts:
        drop_greeting(transcript)
    return Source(title, transcripts, Counter())


def _best_reading(body: JsonObject) -> Conversation:
    """Read a body with the API that understands most of it. Where several understand as much, they agree."""
    readings = [api.read(body, NO_CONTEXT) for api in APIS.values() if api.history_key in body]
    return max(readings, key=_understood)


def _understood(conversation: Conversation) -> tuple[int, ...]:
    """Count a reading's calls and results, then its other known parts, and then the tools that it finds."""
    parts = [part for turn in conversation.turns if turn.role for part in turn.parts if part.kind != "other"]
    tools = [name for name in conversation.tools if name]
    return len(conversation.calls) + len(conversation.results), len(parts), len(tools)


def _messages_of(conversation: Conversation) -> list[Message]:
    api = APIS[conversation.api]
    ends = [turn.start for turn in conversation.turns[1:]] + [len(conversation.items)]
    messages = []
    for turn, end in zip(conversation.turns, ends, strict=False):
        parts = [_named(part, api) for part in turn.parts]
        messages.append(Message(turn.role, parts, _stop_reason(conversation.items[turn.start : end])))
    return messages


def _named(part: Part, api: Api) -> Part:
    """Give a part that has no neutral meaning the name of its kind of content."""
    if part.kind != "other":
        return part
    kind = as_text(part.raw.get("type"))
    if "image" in kind:  # Each API has a word of its own, and a history of plain messages may be any API's.
        return replace(part, name="image")
    blocks = api.blocks(part)
    return replace(part, name=blocks[0].kind if blocks else kind)


def _stop_reason(items: list[Any]) -> str:
    """Return why a reply ended, if the program that logged it has kept that in its history."""
    if any(item.get("status") == "incomplete" for item in objects(items)):
        return "max_tokens"
    last = as_object(items[-1])
    return as_text(last.get("stop_reason") or last.get("finish_reason"))
