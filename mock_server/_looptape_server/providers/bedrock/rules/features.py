"""Rules on what a request may ask of its model, cache points included. `models` says what each model has."""

from collections.abc import Iterator
from typing import Any

from _looptape_server.checks.rules import STRONG, THIN, Finding, Findings, RuleTable
from _looptape_server.model.conversation import Conversation
from _looptape_server.providers.bedrock.models import Feature, model_of
from _looptape_server.providers.bedrock.rules.places import FROM_THE_MODEL, dotted, nested_blocks
from _looptape_server.providers.claude import facts
from _looptape_server.wire.json_values import JsonObject, JsonPath, as_object, objects

rules: RuleTable = RuleTable()


def _no_field(name: str) -> str:
    return f"This model doesn't support the {name} field. Remove {name} and try again."


def _no_block(kind: str) -> str:
    return (
        f"This model doesn't support the {kind} content block that you provided. "
        "Update the content block and try again."
    )


_REFUSALS: dict[Feature, str] = {
    "system": "This model doesn't support system messages. Try again without a system message or use a model that "
    "supports system messages.",
    "tools": "This model doesn't support tool use.",
    "streamed tools": "This model doesn't support tool use in streaming mode.",
    "toolChoice.any": _no_field("toolConfig.toolChoice.any"),
    "toolChoice.tool": _no_field("toolConfig.toolChoice.tool"),
    "status": _no_field("status"),
    "temperature": _no_field("temperature"),
    "topP": _no_field("topP"),
    "stopSequences": _no_field("stopSequences"),
    "image": _no_block("image"),
    "video": _no_block("video"),
    "image in S3": _no_field("s3Uri"),
    "citations": "This model doesn't support citations.",
    "reasoning": "User messages cannot contain reasoning content.",
    "signature": _no_field("reasoningContent.reasoningText.signature"),
}
_HINTS: dict[Feature, str] = {
    "system": "Put the instructions into the first user message.",
    "tools": "Choose a model that takes tools.",
    "streamed tools": "Call `converse`, and not `converse_stream`, when you offer tools to this model.",
}


def _used_in_settings(conversation: Conversation) -> Iterator[tuple[Feature, JsonPath]]:
    body = conversation.body
    if conversation.system:
        yield "system", ("system",)
    if conversation.tools:
        yield "tools", ("toolConfig",)
    if conversation.tools and conversation.stream:
        yield "streamed tools", ("toolConfig",)
    if conversation.tool_choice.forced:
        yield "toolChoice.tool" if conversation.tool_choice.name else "toolChoice.any", ("toolConfig", "toolChoice")
    for key in ("temperature", "topP", "stopSequences"):
        if as_object(body.get("inferenceConfig")).get(key) not in (None, []):
            yield key, ("inferenceConfig", key)


def _used_in_block(block: JsonObject) -> Iterator[Feature]:
    match block:
        case {"toolResult": {"status": str()}}:
            yield "status"
        case {"reasoningContent": {"reasoningText": dict(thought)}}:
            yield "reasoning"
            if thought.get("signature"):
                yield "signature"
        case {"document": {"citations": {"enabled": True}}}:
            yield "citations"
        case {"image": dict(image)}:
            yield "image"
            if "s3Location" in as_object(image.get("source")):
                yield "image in S3"
        case {"video": _}:
            yield "video"


@rules.reject("converse-model-lacks-feature", STRONG, "Leave it out for this model, or choose a model that has it.")
def model_lacks_feature(conversation: Conversation) -> Findings:
    """The request uses what its model lacks, such as tools or a temperature. Tools in a stream only warn."""
    lacks = model_of(conversation.model).lacks
    if not lacks:
        return
    used = list(_used_in_settings(conversation))
    for at, block in nested_blocks(conversation.unchecked):
        used += [(feature, at) for feature in _used_in_block(block)]
    for feature, at in used:
        if feature in lacks:
            # Strands streams first, and takes this refusal as its cue not to. That must not fail a test.
            is_probe = feature == "streamed tools"
            yield Finding(at, _REFUSALS[feature], hint=_HINTS.get(feature, ""), doubtful=is_probe)


@rules.reject(
    "converse-max-tokens-above-limit", STRONG, "Lower `maxTokens` to the model's limit.", needs=("inferenceConfig",)
)
def max_tokens_above_limit(conversation: Conversation) -> Findings:
    """`maxTokens` is over the limit of a Claude model."""
    limit = facts(conversation.model).max_tokens
    if limit and conversation.max_output_tokens > limit:
        yield Finding(
            ("inferenceConfig", "maxTokens"),
            f"The maximum tokens you requested exceeds the model limit of {limit}. "
            f"Try again with a maximum tokens value that is lower than {limit}.",
        )


def _cache_points(conversation: Conversation) -> Iterator[tuple[JsonPath, JsonObject, JsonObject]]:
    """Yield each cache point with its place and the block before it, which is empty at the start of a list."""
    body = conversation.body
    lists: list[tuple[JsonPath, Any]] = [
        (("toolConfig", "tools"), as_object(body.get("toolConfig")).get("tools")),
        (("system",), body.get("system")),
    ]
    lists += [
        (("messages", i, "content"), as_object(one).get("content")) for i, one in conversation.unchecked.numbered_items
    ]
    for at, blocks in lists:
        before: JsonObject = {}
        for index, block in enumerate(objects(blocks)):
            if "cachePoint" in block:
                yield (*at, index), as_object(block["cachePoint"]), before
            before = block


@rules.reject("converse-cache-unsupported", STRONG, "Send this model no cache point.", status=403)
def cache_unsupported(conversation: Conversation) -> Findings:
    """There is a cache point, and the model has no prompt cache."""
    if model_of(conversation.model).cache_points == "nowhere":
        for at, _, _ in _cache_points(conversation):
            yield Finding(at, "You invoked an unsupported model or your request did not allow prompt caching.")


@rules.reject("converse-cache-point-misplaced", STRONG, "Put the cache point directly after a text block.")
def cache_point_misplaced(conversation: Conversation) -> Findings:
    """A cache point follows nothing or reasoning. On Nova, it follows a tool, a call, a result, an image or a PDF."""
    only_after_text = model_of(conversation.model).cache_points == "after text"
    remove = "Please remove the invalid cache point and try again."
    for at, _, before in _cache_points(conversation):
        if not before:
            yield Finding(at, f"There is nothing available to cache. {remove}", doubtful=at[0] != "messages")
        elif "reasoningContent" in before:
            yield Finding(at, f"Cache point cannot be inserted after reasoning block. {remove}")
        elif only_after_text and _is_no_text(before):
            hint = "Take it out: Nova has no cache point among its tools." if at[0] == "toolConfig" else ""
            yield Finding(at, _extraneous_key(at, "cachePoint"), hint=hint)


def _is_no_text(block: JsonObject) -> bool:
    if as_object(block.get("document")).get("format") == "pdf":
        return True
    return not block.keys().isdisjoint(("toolSpec", "toolUse", "toolResult", "image", "video"))


def _extraneous_key(at: JsonPath, key: str) -> str:
    pointer = "/".join(map(str, at))
    return (
        f"{FROM_THE_MODEL}Malformed input request: #/{pointer}: extraneous key [{key}] is not permitted, "
        "please reformat your input and try again."
    )


@rules.reject(
    "converse-cache-point-after-document", STRONG, "Put the cache point before the document, or text after it."
)
def cache_point_after_document(conversation: Conversation) -> Findings:
    """On Claude, a cache point follows a document that is no PDF and has no citations."""
    if not model_of(conversation.model).is_claude:
        return
    for at, _, before in _cache_points(conversation):
        document = as_object(before.get("document"))
        if document and document.get("format") != "pdf" and not as_object(document.get("citations")).get("enabled"):
            yield Finding(at, f"{FROM_THE_MODEL}{dotted(at)}.type: Field required")


@rules.reject("converse-cache-ttl-unsupported", THIN, "Leave `ttl` out for this model.")
def cache_ttl_unsupported(conversation: Conversation) -> Findings:
    """On Nova, a cache point has the `ttl` of an hour. One of five minutes only warns."""
    if model_of(conversation.model).cache_points == "after text":
        for at, point, _ in _cache_points(conversation):
            if ttl := point.get("ttl"):
                yield Finding(at, _extraneous_key((*at, "cachePoint"), "ttl"), doubtful=ttl != "1h")
