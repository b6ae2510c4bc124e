"""Read a Converse request."""

from _looptape_server.checks.pairing import unpaired
from _looptape_server.model.blocks import Block, blocks_of, plain_block
from _looptape_server.model.conversation import Conversation, Part, RequestContext, Turn
from _looptape_server.model.demands import OutputFormat, Tool, ToolChoice
from _looptape_server.providers.bedrock import as_messages, usage
from _looptape_server.providers.bedrock.models import model_of
from _looptape_server.providers.claude import facts
from _looptape_server.providers.interface import Oddity
from _looptape_server.wire.json_values import (
    JsonObject,
    JsonPath,
    as_count,
    as_list,
    as_object,
    as_text,
    decode_or,
    dumps,
    objects,
)

NAME = "bedrock-converse"

_THINKING_SWITCHES = ("thinking", "reasoningConfig", "reasoning_effort", "reasoning")
"""The keys of `additionalModelRequestFields` with which one maker or another turns thinking on."""
_TEXT_FORMATS = {"txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html"}
_MEDIA_TYPES = {"pdf": "application/pdf", **_TEXT_FORMATS}


def read(body: JsonObject, context: RequestContext) -> Conversation:
    """Read a request. Each message is a turn."""
    items = as_list(body.get("messages"))
    config, limits = as_object(body.get("toolConfig")), as_object(body.get("inferenceConfig"))
    specs = [spec for _, spec in tool_specs(body)]
    conversation = as_messages.ConverseRequest(
        NAME,
        body,
        context,
        items,
        system="\n".join(as_text(block["text"]) for block in objects(body.get("system")) if "text" in block) or None,
        partial=":prompt/" in as_text(body.get("model")),  # A managed prompt brings messages and tools of its own.
        tool_definitions=specs,
        tool_choice=_tool_choice(as_object(config.get("toolChoice"))),
        max_output_tokens=as_count(limits.get("maxTokens")),
        stop_sequences=as_list(limits.get("stopSequences")),
        output=_output_format(as_object(body.get("outputConfig"))),
        output_definition=as_object(body.get("outputConfig")).get("textFormat"),
        thinking=_thinking_type(body) == "enabled",
        estimator=usage.estimator(as_text(body.get("model"))),
    )
    conversation.more_tools = conversation.partial
    for spec in specs:
        schema = as_object(spec.get("inputSchema")).get("json")
        conversation.offer(Tool(schema, spec.get("strict") is True, as_text(spec.get("name"))))
    start = conversation.take_over(lambda i: ("messages", i), "messages")
    for i, message in enumerate(items[start:], start):
        _add_message(conversation, as_object(message), i)
    conversation.unpaired = unpaired([turn for turn in conversation.fresh.turns if turn.role != "system"])
    conversation.settle()
    model = model_of(conversation.model)
    if conversation.thoughts and not model.keeps_thinking:
        conversation.input_tokens = usage.tokens_without_old_thinking(conversation)
    if model.is_claude or usage.has_cache_point(conversation):
        conversation.translation = as_messages.read(conversation)
    return conversation


def tool_specs(body: JsonObject) -> list[tuple[JsonPath, JsonObject]]:
    """Return each tool that a request specifies, with its place."""
    tools = as_list(as_object(body.get("toolConfig")).get("tools"))
    return [
        (("toolConfig", "tools", t, "toolSpec"), as_object(tool["toolSpec"]))
        for t, tool in enumerate(tools)
        if "toolSpec" in as_object(tool)
    ]


def _output_format(config: JsonObject) -> OutputFormat | None:
    named = as_object(as_object(as_object(config.get("textFormat")).get("structure")).get("jsonSchema"))
    if not named:
        return None
    return OutputFormat(decode_or(as_text(named.get("schema")), {}), as_text(named.get("name")))


def _thinking_type(body: JsonObject) -> str:
    return as_text(as_object(as_object(body.get("additionalModelRequestFields")).get("thinking")).get("type"))


def will_think(conversation: Conversation) -> bool:
    """Return whether the model may think: because it always does, or because the request turns that on."""
    thinks = model_of(conversation.model).thinks
    if thinks != "if asked":
        return thinks == "always"
    settings = as_messages.settings(conversation)
    for key in _THINKING_SWITCHES:
        if switch := settings.get(key):
            fields = as_object(switch)
            return (fields.get("type") or fields.get("effort") or switch) not in ("disabled", "none")
    return facts(conversation.model).thinks_by_default is True


def oddities(conversation: Conversation) -> list[Oddity]:
    """Return the shapes that a reply can have. Those of Claude's are the same behind Converse."""
    found: list[Oddity] = ["cached-budget"] if usage.has_cache_point(conversation) else []
    if model_of(conversation.model).is_claude:
        found += ["several-texts", "text-after-call", "interleaved-thinking"]
    return found


def _tool_choice(choice: JsonObject) -> ToolChoice:
    name = as_text(as_object(choice.get("tool")).get("name"))
    return ToolChoice(forced="any" in choice or "tool" in choice, name=name)


def _add_message(conversation: Conversation, message: JsonObject, index: int) -> None:
    role = as_text(message.get("role"))
    blocks = enumerate(as_list(message.get("content")))
    parts = [_read_block(as_object(block), ("messages", index, "content", j)) for j, block in blocks]
    if role == "assistant":  # A tool that Bedrock runs itself has its call and its result in one reply.
        own = {part.id for part in parts if part.kind == "tool_result"}
        parts = [Part("other", None, part.raw, part.at) if part.id and part.id in own else part for part in parts]
    calls = [part for part in parts if part.kind == "tool_use"]
    results = [part for part in parts if part.kind == "tool_result"]
    conversation.turns.append(Turn(role, index, parts, calls, results))
    conversation.calls += calls
    conversation.results += results
    conversation.thoughts += [part for part in parts if part.kind == "thinking"]
    conversation.blocks += parts
    if any("toolAddition" in part.raw for part in parts):
        conversation.more_tools = True
        conversation.never_settle(index)


def _read_block(block: JsonObject, at: JsonPath) -> Part:
    if "text" in block:
        return Part("text", block["text"], block, at)
    if "toolUse" in block:
        call = as_object(block["toolUse"])
        id = as_text(call.get("toolUseId"))
        return Part("tool_use", call.get("input"), block, at, id, id, as_text(call.get("name")))
    if "toolResult" in block:
        result = as_object(block["toolResult"])
        id = as_text(result.get("toolUseId"))
        part = Part("tool_result", [_typed(one) for one in objects(result.get("content"))], block, at, id, id)
        if "status" in result:  # Most models take no status, and read the text.
            part.error_flag = result["status"] == "error"
        return part
    if "reasoningContent" in block:
        content = as_object(block["reasoningContent"])
        reasoning = as_object(content.get("reasoningText"))
        signature = as_text(reasoning.get("signature") or content.get("redactedContent"))
        return Part("thinking", reasoning.get("text"), block, at, signature=signature)
    return Part("other", None, block, at)


def _typed(block: JsonObject) -> JsonObject:
    """Give a block of a result the `type` by which the rest of looptape reads it."""
    if "json" in block:
        return {"type": "text", "text": dumps(block["json"])}
    return {**block, "type": next(iter(block), "")}


def normalize_settings(settings: JsonObject) -> JsonObject:
    return {key: value for key, value in settings.items() if value not in ({}, [])}


def blocks(part: Part) -> list[Block]:
    if "cachePoint" in part.raw:
        return []
    return blocks_of(part, _describe)


def _describe(raw: JsonObject) -> Block:
    if "text" in raw:
        return plain_block(raw)
    kind = next(iter(raw), "")
    if kind not in ("image", "document", "video", "audio"):
        return Block(kind, fields=raw)
    file = as_object(raw[kind])
    source, form = as_object(file.get("source")), as_text(file.get("format"))
    texts = [as_text(piece.get("text")) for piece in [source, *objects(source.get("content"))]]
    return Block(
        kind,
        _MEDIA_TYPES.get(form, form),
        as_text(file.get("name")),
        as_text(source.get("bytes")),
        text="\n".join(filter(None, texts)),
        source=as_text(as_object(source.get("s3Location")).get("uri")),
    )
