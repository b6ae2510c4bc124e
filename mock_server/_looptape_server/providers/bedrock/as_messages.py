"""Turn a Converse request into the Messages request that Bedrock hands to Claude, and find the way back."""

from typing import Any

from _looptape_server.model.conversation import Conversation, RequestContext
from _looptape_server.providers.anthropic import request as messages
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_list, as_object, as_text, decode_or, objects

INFERENCE_KEYS = {
    "max_tokens": "maxTokens",
    "temperature": "temperature",
    "top_p": "topP",
    "stop_sequences": "stopSequences",
}
"""The keys of `inferenceConfig`, by their names in Messages."""
_MODELS_OWN = "additionalModelRequestFields"
_ANY_LIMIT = 128_000


class ConverseRequest(Conversation):
    """A Converse request, with its translation if Claude's rules or the cache will need that."""

    translation: Conversation | None = None


def translation_of(conversation: Conversation | None) -> Conversation | None:
    return conversation.translation if isinstance(conversation, ConverseRequest) else None


def settings(conversation: Conversation) -> JsonObject:
    """Return the parameters of the Messages request, apart from its tools and its prompt."""
    body = conversation.body
    # Without `maxTokens`, Bedrock asks for the most that the model can give.
    native: JsonObject = {"model": conversation.model, "max_tokens": facts(conversation.model).max_tokens or _ANY_LIMIT}
    inference = as_object(body.get("inferenceConfig"))
    native |= {key: inference[own] for key, own in INFERENCE_KEYS.items() if inference.get(own) is not None}
    for kind, choice in as_object(as_object(body.get("toolConfig")).get("toolChoice")).items():
        native["tool_choice"] = {**as_object(choice), "type": kind}
    native |= as_object(body.get(_MODELS_OWN))
    if "reasoning_config" in native:  # Bedrock's other name for it.
        native.setdefault("thinking", native.pop("reasoning_config"))
    if output := _output_config(as_object(body.get("outputConfig"))):
        native["output_config"] = output | as_object(native.get("output_config"))
    return native


def read(conversation: Conversation) -> Conversation:
    """Read a Converse request as a Messages request. Each message keeps its index."""
    body, context = conversation.body, conversation.context
    earlier = translation_of(context.earlier(conversation.items)) if conversation.taken_over.items else None
    # A reading goes on from another only if their settled messages, and the one after, are the very same objects.
    history = earlier.items[: conversation.taken_over.items + 1] if earlier else []
    history += map(_message, conversation.items[len(history) :])
    native = {**settings(conversation), "messages": history}
    if system := _translate(body.get("system")):
        native["system"] = system
    if tools := _translate(as_object(body.get("toolConfig")).get("tools")):
        native["tools"] = tools
    translated = messages.read(native, RequestContext(context.headers, context.memory, earlier=lambda items: earlier))
    translated.context = context  # Or each reading would keep all those before it alive.
    translated.partial = conversation.partial
    translated.more_tools |= conversation.more_tools
    return translated


def _output_config(config: JsonObject) -> JsonObject:
    native = {"effort": config["effort"]} if config.get("effort") else {}
    if named := as_object(as_object(as_object(config.get("textFormat")).get("structure")).get("jsonSchema")):
        native["format"] = {"type": "json_schema", "schema": decode_or(as_text(named.get("schema")), "")}
    return native


def _message(item: Any) -> JsonObject:
    message = as_object(item)
    return {"role": message.get("role"), "content": _translate(message.get("content"))}


def _translate(blocks: Any) -> list[JsonObject]:
    """Translate a list of blocks or of tools. A cache point becomes a marker on the one before it."""
    native: list[JsonObject] = []
    for block in map(as_object, as_list(blocks)):
        if "cachePoint" not in block:
            native.append(_block(block))
        elif native:
            native[-1]["cache_control"] = {"type": "ephemeral", "ttl": as_object(block["cachePoint"]).get("ttl", "5m")}
    return native


def _block(block: JsonObject) -> JsonObject:
    match block:
        case {"text": text}:
            return {"type": "text", "text": text}
        case {"toolUse": dict(call)}:
            kind = as_text(call.get("type")) or "tool_use"
            return {"type": kind, "id": call.get("toolUseId"), "name": call.get("name"), "input": call.get("input")}
        case {"toolResult": dict(result)}:
            return {
                "type": "tool_result",
                "tool_use_id": result.get("toolUseId"),
                "content": [_result_block(one) for one in objects(result.get("content"))],
                "is_error": result.get("status") == "error",
            }
        case {"reasoningContent": {"reasoningText": dict(thought)}}:
            return {"type": "thinking", "thinking": thought.get("text"), "signature": thought.get("signature")}
        case {"reasoningContent": {"redactedContent": data}}:
            return {"type": "redacted_thinking", "data": data}
        case {"toolSpec": dict(spec)}:
            schema = as_object(spec.get("inputSchema")).get("json")
            return {**{key: spec.get(key) for key in ("name", "description", "strict")}, "input_schema": schema}
    return _attachment(block)


def _result_block(block: JsonObject) -> JsonObject:
    if "text" in block or "json" in block:
        return {**block, "type": "text"}
    return _attachment(block)


def _attachment(block: JsonObject) -> JsonObject:
    """Translate an image. Anything else, which no rule of Claude's looks into, only gets a type."""
    match block:
        case {"image": {"format": str(form), "source": {"bytes": data}}}:
            return {"type": "image", "source": {"type": "base64", "media_type": f"image/{form}", "data": data}}
    return {**block, "type": next(iter(block), "")}


def place_in_converse(body: JsonObject, at: JsonPath) -> JsonPath:
    """Return the place in a Converse request that a place in its translation came from."""
    match at:
        case ("messages", int(i), "content", int(j), *_):
            content = as_object(body["messages"][i]).get("content")
            return ("messages", i, "content", _index_among_points(content, j))
        case ("system", int(j), *_):
            return ("system", _index_among_points(body.get("system"), j))
        case (str(key), *_) if key in as_object(body.get(_MODELS_OWN)):
            return (_MODELS_OWN, *at)
        case ("tools", int(j), *_):
            return ("toolConfig", "tools", _index_among_points(as_object(body.get("toolConfig")).get("tools"), j))
        case ("tools",):
            return ("toolConfig", "tools")
        case ("tool_choice", *_):
            return ("toolConfig", "toolChoice")
        case ("output_config", key, *_):
            return ("outputConfig", "textFormat" if key == "format" else key)
        case ("thinking", *_):
            return (_MODELS_OWN, *at)
        case (str(key), *rest) if key in INFERENCE_KEYS:
            return ("inferenceConfig", INFERENCE_KEYS[key], *rest)
    return at


def _index_among_points(blocks: Any, index: int) -> int:
    """Turn an index that skips the cache points of a list into one that counts them."""
    for position, block in enumerate(as_list(blocks)):
        if position > index:
            break
        index += "cachePoint" in as_object(block)
    return index
