"""The tokens of an interaction, and what Google charges for it. Models count and cache as on generateContent."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from _looptape_server.model.cache import Prompt
from _looptape_server.model.charge import Charge, other_tier
from _looptape_server.model.conversation import Conversation, Stretch
from _looptape_server.model.estimator import Estimator
from _looptape_server.model.reply import Usage
from _looptape_server.providers.google import usage
from _looptape_server.providers.google.attachments import attachment_tokens
from _looptape_server.providers.google.bill import MODALITIES, billed_searches
from _looptape_server.providers.google.interactions.steps import MEDIA, normalize
from _looptape_server.providers.google.models import Model
from _looptape_server.providers.google.token_weights import WEIGHTS
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, canonical, objects

_USUAL_TYPES = {"document": "application/pdf", "audio": "audio/mp3"}
_KINDS = {
    "input_tokens_by_modality": "input_{}_tokens",
    "cached_tokens_by_modality": "cache_{}_read_tokens",
    "output_tokens_by_modality": "output_{}_tokens",
}


def estimator(model: Model) -> Estimator:
    family = model.token_family
    return Estimator(family, WEIGHTS[family], partial(_attachment_tokens, model), _shown_tools)


def _attachment_tokens(model: Model, block: JsonObject) -> int | None:
    kind = as_text(block.get("type"))
    if kind.endswith(("_call", "_result")):  # A built-in tool's tokens are reported apart from the prompt's.
        return 0
    if kind not in MEDIA:
        return None
    file = {"mimeType": block.get("mime_type") or _USUAL_TYPES.get(kind), "data": block.get("data")}
    return attachment_tokens(model, {"inlineData": file})


def _shown_tools(tools: Any) -> list[Any]:
    return [usage.shown_function(tool) for tool in objects(tools) if tool.get("type") == "function"]


def _prompt(conversation: Conversation) -> Prompt | None:
    return usage.cut_prompt(conversation, _segments)


def _segments(stretch: Stretch) -> list[bytes]:
    return [canonical(normalize(step)) for step in stretch.items]


CACHING = replace(usage.CACHING, prompt=_prompt)


def write(counts: Usage, thoughts: int = 0) -> JsonObject:
    return {
        "total_tokens": counts.total_input_tokens + counts.output_tokens,
        "total_input_tokens": counts.total_input_tokens,
        "total_cached_tokens": counts.cache_read_input_tokens,
        "total_output_tokens": counts.output_tokens - thoughts,
        "total_tool_use_tokens": 0,
        "total_thought_tokens": thoughts,
    }


def read(response: JsonObject) -> Usage:
    counts = as_object(response.get("usage"))
    cached, prompt, tools, spoken, thoughts = (
        as_count(counts.get(f"total_{kind}_tokens")) for kind in ("cached", "input", "tool_use", "output", "thought")
    )
    return Usage(prompt + tools - cached, spoken + thoughts, cached)


def itemize(response: JsonObject, whole: Charge) -> list[Charge]:
    counts = as_object(response.get("usage"))
    kinds: dict[str, int] = {}
    for key, kind in _KINDS.items():
        given = {as_text(one.get("modality")): one.get("tokens") for one in objects(counts.get(key))}
        kinds |= {kind.format(modality): as_count(given.get(modality)) for modality in MODALITIES}
    groundings = objects(counts.get("grounding_tool_count"))
    queries = sum(as_count(one.get("count")) for one in groundings if one.get("type") == "google_search")
    tier = whole.tier or other_tier("service_tier", response.get("service_tier"), "standard")
    return [replace(whole, kinds=kinds, tier=tier, tools={"web_search": billed_searches(queries, whole.model)})]
