"""Build a Converse response from a reply."""

from looptape.mock_server.model.conversation import Part
from looptape.mock_server.model.ids import Ids
from looptape.mock_server.model.reply import Reply, Usage
from looptape.mock_server.providers.bedrock.models import family
from looptape.mock_server.providers.interface import RenderContext
from looptape.mock_server.wire.events import CutInput
from looptape.mock_server.wire.json_values import JsonObject

_OTHER_NAMES = {"refusal": "content_filtered", "pause_turn": "end_turn"}


def render(reply: Reply, context: RenderContext) -> JsonObject:
    content = [_block(part, reply, context) for part in reply.parts if _is_sent(part)]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": _OTHER_NAMES.get(reply.ending, reply.ending),
        "usage": usage(context.usage, context.long_lived),
        "metrics": {"latencyMs": round(reply.delay * 1000)},
    }


def _is_sent(part: Part) -> bool:
    """False for empty text, which the API would refuse to take back, and for a block of another API."""
    if part.kind == "other":
        return "type" not in part.raw
    return part.kind != "text" or part.value != ""


def _block(part: Part, reply: Reply, context: RenderContext) -> JsonObject:
    match part.kind:
        case "text" | "refusal":
            return {"text": part.value}
        case "thinking":
            reasoning = {"text": part.value}
            if family(context.conversation.model) in ("claude", ""):
                reasoning["signature"] = context.ids.letters("Er", 182)
            return {"reasoningContent": {"reasoningText": reasoning}}
        case "tool_use":
            given = CutInput(part.object_input, part.value) if reply.is_cut(part) else part.object_input
            id = part.id or context.ids.letters("tooluse_", 22)
            return {"toolUse": {"toolUseId": id, "name": part.name, "input": given}}
    return part.raw


def redacted_thinking(ids: Ids) -> JsonObject:
    return {"reasoningContent": {"redactedContent": ids.letters("Em", 182)}}


def usage(counts: Usage, long_lived: int = 0) -> JsonObject:
    written: JsonObject = {
        "inputTokens": counts.input_tokens,
        "outputTokens": counts.output_tokens,
        "totalTokens": counts.total_input_tokens + counts.output_tokens,
    }
    if counts.total_input_tokens > counts.input_tokens:
        written["cacheReadInputTokens"] = counts.cache_read_input_tokens
        written["cacheWriteInputTokens"] = counts.cache_creation_input_tokens
    if counts.cache_creation_input_tokens:
        by_lifetime = {"1h": long_lived, "5m": counts.cache_creation_input_tokens - long_lived}
        written["cacheDetails"] = [{"ttl": ttl, "inputTokens": n} for ttl, n in by_lifetime.items() if n]
    return written
