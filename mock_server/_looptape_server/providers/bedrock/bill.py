"""What Bedrock charges for a Converse response."""

from msgspec.structs import replace

from _looptape_server.model.charge import Charge, other_tier
from _looptape_server.wire.json_values import JsonObject, as_object


def itemize(response: JsonObject, whole: Charge) -> list[Charge]:
    service = other_tier("service_tier", as_object(response.get("serviceTier")).get("type"), "default")
    latency = other_tier("latency", as_object(response.get("performanceConfig")).get("latency"), "standard")
    return [replace(whole, tier=service | latency)]
