"""What OpenAI charges for a response, on either API."""

import re
from collections import Counter

from msgspec.structs import replace

from _looptape_server.model.charge import HALF_DAY_WRITES, Charge, other_tier
from _looptape_server.wire.json_values import JsonObject, as_count, as_object, as_text, objects

_ALWAYS_SEARCHES = re.compile(r"gpt-.*-search-(preview|api)")
_TOOLS_WITH_FEES = ("web_search", "file_search", "code_interpreter", "image_generation")


def itemize_chat(response: JsonObject, whole: Charge) -> list[Charge]:
    usage = as_object(response.get("usage"))
    dearer = {
        f"{direction}_audio_tokens": as_count(as_object(usage.get(key)).get("audio_tokens"))
        for direction, key in (("input", "prompt_tokens_details"), ("output", "completion_tokens_details"))
    }
    tools = {"web_search": 1} if _ALWAYS_SEARCHES.match(whole.model) else {}
    return [replace(whole, dearer=dearer, tier=_tier(response, whole), tools=tools)]


def itemize_responses(response: JsonObject, whole: Charge) -> list[Charge]:
    details = as_object(as_object(response.get("usage")).get("input_tokens_details"))
    long_lived = as_count(as_object(details.get("cache_write_tokens_details")).get("ttl_12h_tokens"))
    return [replace(whole, dearer={HALF_DAY_WRITES: long_lived}, tier=_tier(response, whole), tools=_tools(response))]


def _tier(response: JsonObject, whole: Charge) -> dict[str, str]:
    """Return the tier that served the call, which need not be the one asked for. A batch has its own prices."""
    return whole.tier or other_tier("service_tier", response.get("service_tier"), "default", "auto")


def _tools(response: JsonObject) -> dict[str, int]:
    """Count the uses of tools that have a fee. Opening or reading a page that a search found has none."""
    uses: Counter[str] = Counter()
    for item in objects(response.get("output")):
        tool = as_text(item.get("type")).removesuffix("_call")
        if tool in _TOOLS_WITH_FEES and as_object(item.get("action")).get("type", "search") == "search":
            uses[tool] += 1
    searches = as_object(as_object(response.get("tool_usage")).get("web_search"))
    if "num_requests" in searches:
        uses["web_search"] = as_count(searches["num_requests"])
    return dict(uses)
