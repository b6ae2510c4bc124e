"""What tokens cost, in US dollars at list prices.

The prices are the ones bundled with genai-prices, which is slow to import and so is loaded when one is first needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib import import_module
from math import fsum
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from _looptape_server.model.reply import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_Rate = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
_MILLION = 1_000_000
_MAX_NAME = 300
_BEDROCK_NAME = re.compile(r"([a-z-]+\.)?[a-z]+\.[a-z]")
"""A maker and a dot before the name, perhaps after a region: `us.anthropic.claude-...`."""


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A price that the user gave, in dollars a million tokens. A cache rate that is left out is the input's."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None

    def of(self, usage: Usage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        uncached = usage.input_tokens * self.input + usage.output_tokens * self.output
        cached = usage.cache_read_input_tokens * read + usage.cache_creation_input_tokens * write
        return (uncached + cached) / _MILLION


Prices = Mapping[str, Price]
"""By the model's name, as requests spell it."""


def read_prices(given: Any) -> dict[str, Price]:
    """Check the option `prices`. Raises ValueError."""
    if given in (None, ()):
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(model, str) for model in given):
        raise ValueError(f"`prices` maps a model's name to its `input` and `output` prices, and is not {given!r}")
    prices = {}
    for model, rates in given.items():
        try:
            prices[model] = msgspec.convert(rates, Price)
        except msgspec.ValidationError as error:
            raise ValueError(
                f"`prices` of {model!r}: {error}. "
                "Give `input`, `output`, and optionally `cache_read` and `cache_write`, in dollars a million tokens."
            ) from None
    return prices


def cost_of(model: str, usage: Usage, prices: Prices | None = None, *, hour_writes: int = 0) -> float | None:
    """Return the cost of one call, or None if the model has no known price. `prices` outrank the bundled ones.

    `hour_writes` says how many of the tokens written to the cache are kept for an hour, which costs more.
    """
    if prices and model in prices:
        return prices[model].of(usage)
    if not (found := _listed(model[:_MAX_NAME])):
        return None
    import genai_prices

    provider, listing = found
    counts = genai_prices.Usage(
        input_tokens=usage.total_input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_input_tokens,
        cache_write_tokens=usage.cache_creation_input_tokens,
        cache_write_1h_tokens=min(hour_writes, usage.cache_creation_input_tokens),
    )
    return float(listing.calc_price(counts, provider).total_price)


def load_prices() -> None:
    """Load the bundled prices ahead of their first use."""
    import_module("genai_prices.data")


def has_price(model: str, prices: Prices) -> bool:
    return cost_of(model, Usage(), prices) is not None


def context_window_of(model: str) -> int | None:
    """Return how many tokens the model takes, if that is known."""
    found = _listed(model[:_MAX_NAME])
    return found[1].context_window if found else None


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Add costs up. The total is unknown if any of them is."""
    known = []
    for cost in costs:
        if cost is None:
            return None
        known.append(cost)
    return round(fsum(known), 12)  # So that 0.1 and 0.2 fit a budget of 0.3.


def dollars(amount: float) -> str:
    """Write an amount with four decimals, or with up to eight if it is under a tenth of a cent."""
    if 0 < amount < 0.001:
        whole, _, decimals = f"{amount:.8f}".partition(".")
        return f"${whole}.{decimals.rstrip('0'):0<4}"
    return f"${amount:,.4f}"


@lru_cache(maxsize=256)
def _listed(model: str) -> tuple[Provider, ModelInfo] | None:
    """Look a model up in the bundled data itself: the code under test may have had genai-prices download newer."""
    from genai_prices.data import providers

    # An ARN or a gateway puts a path before the name, and Vertex puts `@` before the date.
    name = model.lower().rpartition("/")[2].replace("@", "-")
    by_id = {provider.id: provider for provider in providers}
    if _BEDROCK_NAME.match(name):
        seller = by_id["aws"]
    else:
        makers = (provider for provider in providers if provider.model_match and provider.model_match.is_match(name))
        seller = next(makers, by_id["openai"])
    listing = seller.find_model(name, all_providers=providers)
    return (seller, listing) if listing else None
