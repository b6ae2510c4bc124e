"""Read a generateContent request."""

from collections import Counter
from typing import Any

from _looptape_server.model.blocks import Block
from _looptape_server.model.conversation import Conversation, Part, RequestContext, Turn
from _looptape_server.model.demands import OutputFormat, Tool, ToolChoice
from _looptape_server.providers.google import usage
from _looptape_server.providers.google.cached_content import cached_content
from _looptape_server.providers.google.models import model_of
from _looptape_server.providers.google.normalize import join_chunks, plain_signature, respell
from _looptape_server.providers.google.schemas import as_json_schema
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_count,
    as_list,
    as_object,
    as_text,
    canonical,
    dumps,
    objects,
)

NAME = "google-gemini"

_ROLES = {"model": "assistant", "assistant": "assistant", "system": "system"}
_WRAPPERS = ("result", "output", "return_value")
"""A response must be an object, so SDKs and frameworks put a tool's value under one of these keys."""


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Read a request, in the one spelling that `normalize` gives it. Each content is a turn."""
    sent = body.get("contents")
    body = respell(body)
    items = body["contents"] = join_chunks(as_list(body.get("contents")))
    if type(sent) is list and len(sent) == len(items):
        # Most contents are spelled so already. Those stay the same objects, by which an earlier reading is found.
        items[:] = [given if given == respelled else respelled for given, respelled in zip(sent, items, strict=True)]
    config = generation_config(body)
    held = cached_content(body, context.memory)
    settings = body | held.settings if held else body
    is_unseen = "cachedContent" in body and not held
    instructions = objects(as_object(body.get("systemInstruction")).get("parts"))
    conversation = Conversation(
        NAME,
        body,
        context,
        items,
        system="\n".join(as_text(part.get("text")) for part in instructions) or None,
        system_path=("systemInstruction",),
        partial="cachedContent" in body,
        tool_definitions=body.get("tools"),
        more_tools=is_unseen or any("computerUse" in tool for tool in objects(settings.get("tools"))),
        tool_choice=_tool_choice(calling_config(settings)),
        max_output_tokens=as_count(config.get("maxOutputTokens")),
        stop_sequences=as_list(config.get("stopSequences")),
        output=_output_format(config),
    )
    conversation.estimator = usage.estimator(model_of(conversation))
    is_strict = calling_mode(settings) == "VALIDATED"
    for _, declaration in declarations(settings):
        schema = declaration.get("parametersJsonSchema") or as_json_schema(declaration.get("parameters"))
        conversation.offer(Tool(schema, is_strict, name=as_text(declaration.get("name"))))
    _read_contents(conversation)
    conversation.settle()
    return conversation


def generation_config(body: JsonObject) -> JsonObject:
    return as_object(body.get("generationConfig"))


def calling_config(body: JsonObject) -> JsonObject:
    return as_object(as_object(body.get("toolConfig")).get("functionCallingConfig"))


def calling_mode(body: JsonObject) -> str:
    return as_text(calling_config(body).get("mode")).upper()


def thinking_config(body: JsonObject) -> JsonObject:
    return as_object(generation_config(body).get("thinkingConfig"))


def declarations(body: JsonObject) -> list[tuple[JsonPath, JsonObject]]:
    """Return each function that a request declares, with its place."""
    return [
        (("tools", t, "functionDeclarations", d), declaration)
        for t, tool in enumerate(as_list(body.get("tools")))
        for d, declaration in enumerate(as_list(as_object(tool).get("functionDeclarations")))
        if type(declaration) is dict
    ]


def thinks(conversation: Conversation) -> bool:
    """True if the model may think before it answers this request."""
    habit, budget = model_of(conversation).thinks, thinking_config(conversation.body).get("thinkingBudget")
    if habit in ("never", "always"):
        return habit == "always"
    return habit == "by default" if budget is None else bool(budget)


def shows_thoughts(conversation: Conversation) -> bool:
    """True if the model may think, and the request asks for summaries of its thoughts."""
    return thinking_config(conversation.body).get("includeThoughts") is True and thinks(conversation)


def _output_format(config: JsonObject) -> OutputFormat | None:
    kind = config.get("responseMimeType")
    if kind not in ("application/json", "text/x.enum"):
        return None
    schema = config.get("responseJsonSchema") or as_json_schema(config.get("responseSchema"))
    return OutputFormat(schema, is_bare=kind == "text/x.enum")


def _tool_choice(config: JsonObject) -> ToolChoice:
    mode = as_text(config.get("mode")).upper()
    allowed = as_list(config.get("allowedFunctionNames"))
    name = as_text(allowed[0]) if mode == "ANY" and len(allowed) == 1 else ""
    return ToolChoice(forced=mode == "ANY", forbidden=mode == "NONE", name=name, among=tuple(map(as_text, allowed)))


def _read_contents(conversation: Conversation) -> None:
    open_calls: list[Part] = []
    answered: set[str] = set()
    start = conversation.take_over(lambda i: ("contents", i), "contents")
    for i, content in enumerate(map(as_object, conversation.items[start:]), start):
        parts = [
            _read_part(as_object(part), ("contents", i, "parts", j))
            for j, part in enumerate(as_list(content.get("parts")))
        ]
        calls = [part for part in parts if part.kind == "tool_use"]
        results = [part for part in parts if part.kind == "tool_result"]
        turn = Turn(_ROLES.get(as_text(content.get("role")), "user"), i, parts, calls, results)
        if turn.role == "assistant":
            _give_keys(calls)
            open_calls, answered = calls, set()
        for result in results:
            if call := _call_of(result, open_calls, answered):
                result.key = call.key
                answered.add(call.key)
        conversation.turns.append(turn)
        conversation.calls += calls
        conversation.results += results
        conversation.thoughts += [part for part in parts if part.kind == "thinking"]


def _read_part(raw: JsonObject, at: JsonPath) -> Part:
    if "functionCall" in raw:
        call = as_object(raw["functionCall"])
        part = Part("tool_use", call.get("args", {}), raw, at, as_text(call.get("id")), name=as_text(call.get("name")))
        part.signature = plain_signature(as_text(raw.get("thoughtSignature")))
        return part
    if "functionResponse" in raw:
        result = as_object(raw["functionResponse"])
        value = unwrapped(result.get("response"))
        return Part("tool_result", value, raw, at, as_text(result.get("id")), name=as_text(result.get("name")))
    if "text" in raw:
        return Part("thinking" if raw.get("thought") else "text", raw["text"], raw, at)
    return Part("other", None, raw, at)


def unwrapped(response: Any) -> Any:
    """Return a tool's value, out of the object that a client may have put it in."""
    match list(as_object(response).items()):
        case [(key, value)] if key in _WRAPPERS and value is not None:
            return value
    return response


def _give_keys(calls: list[Part]) -> None:
    """Know each call of a turn by its name and input. An id will not do: clients drop it, or make one up."""
    seen: Counter[str] = Counter()
    for call in calls:
        key = f"{call.name}({canonical(_with_whole_numbers(call.value)).decode()})"
        seen[key] += 1
        call.key = f"{key} {seen[key]}"


def _with_whole_numbers(value: Any) -> Any:
    """Turn `1.0` into `1`. Protobuf has one type for both, so a client may send back either."""
    if type(value) is dict:
        return {key: _with_whole_numbers(member) for key, member in value.items()}
    if type(value) is list:
        return [_with_whole_numbers(member) for member in value]
    return int(value) if type(value) is float and value.is_integer() and abs(value) < 2**53 else value


def _call_of(result: Part, calls: list[Part], answered: set[str]) -> Part | None:
    """Return the first unanswered call with a result's name, and with its id if both have one. Else an answered one."""
    fitting = [
        call for call in calls if call.name == result.name and (call.id == result.id or "" in (call.id, result.id))
    ]
    return min(fitting, key=lambda call: call.key in answered, default=None)


def blocks(part: Part) -> list[Block]:
    """A result is the tool's own JSON, whatever keys that has, and may bring files beside it."""
    if part.kind == "other":
        return [_describe(part.raw)]
    files = objects(as_object(part.raw.get("functionResponse")).get("parts"))
    text = dumps(part.value) if isinstance(part.value, list) else part.text
    return [Block("text", text=text), *map(_describe, files)]


def _describe(raw: JsonObject) -> Block:
    file = as_object(raw.get("inlineData") or raw.get("fileData"))
    if not file:
        return Block(next(iter(raw), ""), fields=raw)
    media_type = as_text(file.get("mimeType"))
    family = media_type.partition("/")[0]
    kind = family if family in ("image", "audio", "video") else "document"
    name, data, link = (as_text(file.get(key)) for key in ("displayName", "data", "fileUri"))
    return Block(kind, media_type, name, data, source=link)
