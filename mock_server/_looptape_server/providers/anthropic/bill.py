"""What Anthropic charges for a Messages response."""

from msgspec.structs import replace

from _looptape_server.model.charge import BATCH, HOUR_WRITES, Charge, other_tier
from _looptape_server.providers.anthropic.response import hour_cache_writes, read_usage
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_US_MARKUP = 1.1
_FREE_TOOLS = ("web_fetch_requests", "tool_search_requests")
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
"""A refusal before any output is free, unless it has one of these categories."""


def itemize(response: JsonObject, whole: Charge) -> list[Charge]:
    """Return a charge for each iteration. The counts at the top leave out compaction, advisors and other attempts."""
    usage = as_object(response.get("usage"))
    whole = replace(
        whole, tier=whole.tier | _tier(usage), markup=_US_MARKUP if usage.get("inference_geo") == "us" else 1
    )
    iterations = objects(usage.get("iterations"))
    if [one.get("type") for one in iterations] in ([], ["message"]):
        charges = [whole]
    else:
        fell_back = any(one.get("type") == "fallback_message" for one in iterations)
        # A response names the model by its own id, and the user's prices go by the request's.
        requested = None if fell_back else response.get("model")
        charges = [_iteration(one, whole, requested) for one in iterations]
    free = _free_refusals(response, whole.model)
    charges = [one for one in charges if one.usage.output_tokens or one.model not in free]
    if not charges:
        return []
    uses = as_object(usage.get("server_tool_use"))
    tools = {key.removesuffix("_requests"): as_count(uses[key]) for key in uses if key not in _FREE_TOOLS}
    return [replace(charges[0], tools=tools), *charges[1:]]


def _tier(usage: JsonObject) -> dict[str, str]:
    service = usage.get("service_tier")
    return (
        (BATCH if service == "batch" else other_tier("service_tier", service, "standard"))
        | other_tier("speed", usage.get("speed"), "standard")
        | other_tier("inference_geo", usage.get("inference_geo"), "global", "not_available", "us")
    )


def _free_refusals(response: JsonObject, model: str) -> list[str]:
    """Return the models that declined for a reason which is not billed, unless they had begun to answer."""
    blocks = [block for block in objects(response.get("content")) if block.get("type") == "fallback"]
    refusals = [([as_object(block.get("from")).get("model")], block.get("trigger")) for block in blocks]
    if response.get("stop_reason") == "refusal":
        refusals.append(([response.get("model"), *([] if blocks else [model])], response.get("stop_details")))
    free = [names for names, why in refusals if as_object(why).get("category") not in _BILLED_REFUSALS]
    return [as_text(name) for names in free for name in names]


def _iteration(counts: JsonObject, whole: Charge, requested: object) -> Charge:
    model = as_text(counts.get("model"))
    return replace(
        whole,
        model=whole.model if model in ("", requested) else model,
        usage=read_usage({"usage": counts}),
        dearer={HOUR_WRITES: hour_cache_writes({"usage": counts})},
    )
