"""What a provider charges for, in terms that no provider owns."""

from datetime import datetime

from msgspec import Struct

from _looptape_server.model.reply import Usage

BATCH = {"processing": "batch"}
HOUR_WRITES = "cache_write_1h_tokens"
HALF_DAY_WRITES = "cache_write_12h_tokens"


class Charge(Struct, frozen=True):
    """One run of a model. A call has several if the provider compacts, asks an advisor or falls back on its own side.

    Kinds of token and tiers have the names that genai-prices gives them.
    """

    model: str
    usage: Usage
    dearer: dict[str, int] = {}
    """Kinds of token within `usage` that cost more than the rest. Without a price for each, the cost is unknown."""
    kinds: dict[str, int] = {}
    """Kinds of token within `usage` that have a price of their own on some models only."""
    tier: dict[str, str] = {}
    """How it was served, if not in the standard way, such as `{"service_tier": "flex"}`."""
    markup: float = 1
    """What the price of every token is multiplied by, as for a region."""
    tools: dict[str, int] = {}
    """The uses of each server tool that has a fee, such as `web_search`."""
    listed_on: datetime | None = None
    """The day whose listed prices hold for it, if that is not today."""
    seller: str = ""
    """The provider whose prices hold, where the model's name does not tell."""


def other_tier(key: str, value: object, *standard: str) -> dict[str, str]:
    """Return a setting as a charge's `tier`. Empty if it is absent or standard."""
    return {key: value} if isinstance(value, str) and value and value not in standard else {}
