"""Write an interaction, and read one."""

import json
from collections.abc import Iterator
from datetime import datetime, timezone

from msgspec.structs import replace

from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import CUT_SHORT, Reply
from _looptape_server.providers.google.interactions import usage
from _looptape_server.providers.google.interactions.request import RUNNING, shows_thoughts, thinks
from _looptape_server.providers.google.interactions.steps import BUILT_IN_STEPS, CONTENT, output
from _looptape_server.providers.google.models import model_of
from _looptape_server.providers.google.response import new_signature
from _looptape_server.providers.interface import Background, RenderContext, Slot
from _looptape_server.usage import tokens
from _looptape_server.wire.events import CutInput
from _looptape_server.wire.json_values import JsonObject, as_text, objects, without

UNSTORED = "unstored interaction"
"""What the memory knows the latest interaction by that was made with `store: false`, and so has an empty id."""

_BLOCKED = (
    *("safety", "recitation", "language", "prohibited_content", "spii", "blocklist"),
    *("image_safety", "image_prohibited_content", "image_recitation"),
)
_MALFORMED = "malformed_function_call"
STOP_REASONS = {**dict.fromkeys(_BLOCKED, "refusal"), _MALFORMED: "end_turn"}
"""The codes of a failed interaction that a cassette may give as its stop reason."""

_OUT_OF_ROOM = ("incomplete", "budget_exceeded", "requires_continuation")


def render(reply: Reply, context: RenderContext) -> JsonObject:
    conversation = context.conversation
    now = datetime.fromtimestamp(context.now, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    response: JsonObject = {
        "id": context.ids.letters("v1_", 67) if conversation.stored else "",
        "object": "interaction",
        **{key: conversation.body[key] for key in ("model", "agent") if key in conversation.body},
        "status": "completed",
        "created": now,
        "updated": now,
        "service_tier": as_text(conversation.body.get("service_tier")) or "standard",
        "steps": _steps(reply, context),
        "usage": _usage(reply, context),
    }
    if code := _failure(reply):
        return failed(response, code)
    if reply.ending in CUT_SHORT:
        return {**response, "status": "incomplete"}
    return {**response, "status": "requires_action"} if _has_calls(response) else response


def _failure(reply: Reply) -> str:
    """Return the code with which an interaction fails. Empty if it does not."""
    if reply.own_stop_reason in STOP_REASONS:
        return reply.own_stop_reason
    if reply.ending == "refusal":
        return "safety"
    breaks_off = reply.ending in CUT_SHORT or reply.fault
    return "" if breaks_off or all(map(_is_whole, reply.calls)) else _MALFORMED


def failed(response: JsonObject, code: str = "api_error") -> JsonObject:
    """Turn an interaction into one that has failed. It keeps its text, and asks for no call."""
    steps = [step for step in output(response) if step.get("type") != "function_call"]
    error = {"code": code, "message": f"The interaction failed: {code}."}
    return {**response, "status": "failed", "steps": steps, "errors": [error]}


def _is_whole(call: Part) -> bool:
    return isinstance(call.input, dict) or call.input == ""


def _steps(reply: Reply, context: RenderContext) -> list[JsonObject]:
    """Write a reply's steps. A model that signs its replies opens with a thought, whatever the script says."""
    conversation = context.conversation
    model, parts = model_of(conversation), reply.parts
    signs = model.needs_signatures or (model.signs and thinks(conversation))
    if signs and not any(part.kind == "thinking" for part in parts):
        parts = (Part("thinking", ""), *parts)
    steps: list[JsonObject] = []
    for part in parts:
        if part.kind == "thinking" and (signs or thinks(conversation)):
            steps.append(_thought(part, context))
        elif part.kind == "text" and part.value:
            steps.append({"type": "model_output", "content": [{"type": "text", "text": part.value}]})
        elif part.kind == "tool_use" and (_is_whole(part) or (reply.fault and conversation.stream)):
            steps.append(_call(part, context))
        elif part.kind == "other" and part.raw.get("type") in ("model_output", *BUILT_IN_STEPS):
            steps.append(dict(part.raw))
        elif part.kind == "other" and part.raw.get("type") in CONTENT:
            steps.append({"type": "model_output", "content": [dict(part.raw)]})
    return steps


def _thought(part: Part, context: RenderContext) -> JsonObject:
    step: JsonObject = {"type": "thought", "signature": new_signature(context.ids)}
    if part.value and shows_thoughts(context.conversation):
        step["summary"] = [{"type": "text", "text": part.value}]
    return step


def _call(part: Part, context: RenderContext) -> JsonObject:
    arguments = part.object_input
    if not _is_whole(part):
        arguments = CutInput(arguments, part.value if isinstance(part.value, str) else json.dumps(part.value))
    id = part.id or context.ids.letters("", 8).lower()
    return {"type": "function_call", "id": id, "name": part.name, "arguments": arguments}


def _usage(reply: Reply, context: RenderContext) -> JsonObject:
    counts, estimator = context.usage, context.conversation.estimator
    thinking = [part for part in reply.parts if part.kind == "thinking"]
    thoughts = min(tokens.output_tokens(thinking, estimator), counts.output_tokens) if thinking else 0
    if thinks(context.conversation):
        return usage.write(counts, thoughts)
    if "output_tokens" not in reply.usage:
        counts = replace(counts, output_tokens=counts.output_tokens - thoughts)
    return usage.write(counts)


def ids(response: JsonObject) -> list[str]:
    return [as_text(response.get("id")) or UNSTORED]


def _has_calls(response: JsonObject) -> bool:
    """True if the client has a function to run. An agent's interaction also holds the calls that it ran itself."""
    steps = output(response)
    answered = [step.get("call_id") for step in steps if step.get("type") == "function_result"]
    return any(step.get("type") == "function_call" and step.get("id", "") not in answered for step in steps)


def stop_reason(response: JsonObject) -> str:
    status = as_text(response.get("status"))
    if status in ("completed", "requires_action"):
        return "tool_use" if _has_calls(response) else "end_turn"
    if status in _OUT_OF_ROOM:
        return "max_tokens"
    codes = [error.get("code") for error in objects(response.get("errors"))]
    if any(code in (*_BLOCKED, "content_blocked") for code in codes):
        return "refusal"
    return _MALFORMED if _MALFORMED in codes else status


def slots(response: JsonObject) -> Iterator[Slot]:
    for step in output(response):
        match step:
            case {"type": "thought", "summary": blocks}:
                yield from (Slot("thinking", {"value": (block, "text")}) for block in _texts(blocks))
            case {"type": "model_output", "content": blocks}:
                yield from (Slot("text", {"value": (block, "text")}) for block in _texts(blocks))
            case {"type": "function_call", "id": str(), "name": str(), "arguments": dict()}:
                yield Slot("tool_use", {"id": (step, "id"), "name": (step, "name"), "value": (step, "arguments")})


def _texts(blocks: object) -> list[JsonObject]:
    return [block for block in objects(blocks) if isinstance(block.get("text"), str)]


def without_result(response: JsonObject, status: str) -> JsonObject:
    """Return an interaction as it looks while it has no output."""
    return {**without(response, "steps", "usage", "errors"), "status": status}


BACKGROUND = Background(
    is_asked_for=lambda request: request.get("background") is True,
    queued=lambda response: without_result(response, "in_progress"),
    is_running=lambda response: response.get("status") in RUNNING,
    has_ended=lambda response: (
        response.get("status") in ("completed", "requires_action", "failed", "cancelled", *_OUT_OF_ROOM)
    ),
)
