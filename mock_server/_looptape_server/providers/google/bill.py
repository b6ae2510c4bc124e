"""What Google charges for a Gemini response."""

from datetime import datetime, timezone

from msgspec.structs import replace

from _looptape_server.model.charge import Charge, other_tier
from _looptape_server.wire.json_values import JsonObject, as_count, as_list, as_object, as_text, objects

_KINDS = {
    "promptTokensDetails": "input_{}_tokens",
    "cacheTokensDetails": "cache_{}_read_tokens",
    "candidatesTokensDetails": "output_{}_tokens",
}
MODALITIES = ("audio", "image", "video")
_BEFORE_REROUTING = datetime(2026, 11, 30, tzinfo=timezone.utc)
"""After this day, the Developer API serves Gemini 2.5's names with newer models and prices. Vertex AI does not."""


def itemize(response: JsonObject, whole: Charge) -> list[Charge]:
    usage = as_object(response.get("usageMetadata"))
    kinds: dict[str, int] = {}
    for key, kind in _KINDS.items():
        counts = {as_text(one.get("modality")).lower(): one.get("tokenCount") for one in objects(usage.get(key))}
        kinds |= {kind.format(modality): as_count(counts.get(modality)) for modality in MODALITIES}
    # Vertex AI names the tier in `trafficType`.
    tier = as_text(usage.get("serviceTier") or usage.get("trafficType")).lower().removeprefix("on_demand_")
    served = other_tier("service_tier", tier, "standard", "on_demand", "unspecified", "traffic_type_unspecified")
    tools = {"web_search": _searches(response, whole.model)}
    listed_on = _BEFORE_REROUTING if "trafficType" in usage and "gemini-2.5" in whole.model else None
    return [replace(whole, kinds=kinds, tier=whole.tier or served, tools=tools, listed_on=listed_on)]


def _searches(response: JsonObject, model: str) -> int:
    groundings = [as_object(candidate.get("groundingMetadata")) for candidate in objects(response.get("candidates"))]
    queries = sum(bool(query) for one in groundings for query in as_list(one.get("webSearchQueries")))
    return billed_searches(queries, model)


def billed_searches(queries: int, model: str) -> int:
    """Count the searches that are billed: each query, or before Gemini 3 the grounded prompt."""
    return min(queries, 1) if "gemini-2" in model else queries
