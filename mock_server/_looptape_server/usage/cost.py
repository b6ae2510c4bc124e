"""What calls cost, in US dollars at list prices.

The prices are the ones bundled with genai-prices, which is slow to import and so is loaded when one is first needed.

The model is the one that the request names. Bedrock's names get Bedrock's prices, and Vertex AI's get the maker's.
The tier is the one that the response reports, and `inference_geo: us` adds a tenth. Each of Anthropic's `iterations`
has its own model's rates. A user's price holds for every tier, lifetime and kind of token.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from decimal import Decimal
from functools import lru_cache
from importlib import import_module
from math import fsum
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from _looptape_server.model.charge import HALF_DAY_WRITES, Charge
from _looptape_server.model.reply import Usage
from _looptape_server.model.wording import clip

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

_Rate = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
_MILLION = 1_000_000
_MAX_NAME = 300
_BEDROCK_NAME = re.compile(r"([a-z-]+\.)?[a-z]+\.[a-z]")
"""A maker and a dot before the name, perhaps after a region: `us.anthropic.claude-...`."""
_FEES = {"web_search": "web_searches_kcount", "file_search": "storage_searches_kcount"}
"""The key of each tool's listed price, which is for a thousand uses."""


class UnknownCost(Exception):
    """Something that a call is charged for has no known price. The message says what, and how to give one."""


class Price(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A price that the user gave, in dollars a million tokens. A cache rate that is left out is the input's."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None
    tools: dict[str, _Rate] = {}
    """In dollars for one use of each server tool."""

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
                "Give `input`, `output`, and optionally `cache_read` and `cache_write`, in dollars a million tokens. "
                "`tools` maps a server tool to the dollars for one use."
            ) from None
    return prices


def cost_of(charges: Iterable[Charge], prices: Prices) -> float:
    """Return what the charges cost together. `prices` outrank the bundled ones. Raises UnknownCost."""
    amounts = []
    for charge in charges:
        given = prices.get(charge.model)
        amounts.append(given.of(charge.usage) if given else _tokens_cost(charge) * charge.markup)
        amounts += [uses * _fee(tool, charge, given) for tool, uses in charge.tools.items() if uses]
    return round(fsum(amounts), 12)


def _tokens_cost(charge: Charge) -> float:
    """Price a charge's tokens at the listed rates. A long context is told by all of its input."""
    from genai_prices import Usage as Counts
    from genai_prices.types import ModelPrice

    rates, usage = _rates(charge), charge.usage
    dearer = {kind: number for kind, number in charge.dearer.items() if number}
    half_day = min(dearer.pop(HALF_DAY_WRITES, 0), usage.cache_creation_input_tokens)
    for kind in [*dearer, *(["cache_write_tokens"] if half_day else [])]:
        if getattr(rates, kind.replace("_tokens", "_mtok")) is None:
            raise _no_price(charge, f" for its {kind}")
    counts = {
        "input_tokens": usage.total_input_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_tokens": usage.cache_read_input_tokens,
        "cache_write_tokens": usage.cache_creation_input_tokens,
    }
    try:
        total = rates.calc_price(Counts(**counts, **charge.kinds, **dearer))["total_price"]
        if half_day:  # genai-prices has no such rate. It is twice the usual one, so these writes are charged again.
            writes = ModelPrice(input_mtok=Decimal(0), cache_write_mtok=rates.cache_write_mtok)
            total += writes.calc_price(Counts(**counts | {"cache_write_tokens": half_day}))["total_price"]
    except ValueError as error:
        raise _no_price(charge, f" for these counts ({error})") from None
    return float(total)


def _rates(charge: Charge) -> ModelPrice:
    """Return the listed rates of a charge's model, in its tier."""
    if not (found := _listed(charge.model[:_MAX_NAME], charge.seller)):
        raise _no_price(charge)
    _, listing = found
    now = charge.listed_on or datetime.now(timezone.utc)
    for key, value in charge.tier.items():  # genai-prices gives the standard rates for a tier that it lacks.
        if listing.get_prices(now, {key: value}) == listing.get_prices(now):
            raise _no_price(charge, f" with {key} {clip(value, 50)!r}")
    return listing.get_prices(now, charge.tier)


def _fee(tool: str, charge: Charge, given: Price | None) -> float:
    """Return the price of one use of a server tool."""
    if given and tool in given.tools:
        return given.tools[tool]
    if tool in _FEES and (found := _listed(charge.model[:_MAX_NAME], charge.seller)):
        listed = getattr(found[1].get_prices(charge.listed_on or datetime.now(timezone.utc)), _FEES[tool])
        if isinstance(listed, Decimal):
            return float(listed / 1000)
    model, name = repr(clip(charge.model, 200)), repr(clip(tool, 50))
    option = f"prices={{{model}: {{'input': ..., 'output': ..., 'tools': {{{name}: ...}}}}}}"
    raise UnknownCost(f"the tool {name} has no known price on {model}. Give the dollars for one use: `{option}`.")


def _no_price(charge: Charge, for_what: str = "") -> UnknownCost:
    model = repr(clip(charge.model, 200))
    option = f"prices={{{model}: {{'input': ..., 'output': ...}}}}"
    return UnknownCost(
        f"the model {model} has no known price{for_what}. Give one in dollars a million tokens: `{option}`."
    )


def load_prices() -> None:
    """Load the bundled prices ahead of their first use."""
    import_module("genai_prices.data")


def context_window_of(model: str, seller: str = "") -> int | None:
    """Return how many tokens the model takes, if that is known."""
    found = _listed(model[:_MAX_NAME], seller)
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
def _listed(model: str, sold_by: str = "") -> tuple[Provider, ModelInfo] | None:
    """Look a model up in the bundled data itself: the code under test may have had genai-prices download newer."""
    from genai_prices.data import providers

    # An ARN or a gateway puts a path before the name, and Vertex puts `@` before the date.
    name = model.lower().rpartition("/")[2].replace("@", "-")
    by_id = {provider.id: provider for provider in providers}
    if sold_by:
        if sold_by not in by_id:
            return None
        seller = by_id[sold_by]
        name = model.lower().removeprefix("models/")  # Here a path is part of the name, as in `openai/gpt-oss-120b`.
    elif _BEDROCK_NAME.match(name):
        seller = by_id["aws"]
    else:
        makers = (provider for provider in providers if provider.model_match and provider.model_match.is_match(name))
        seller = next(makers, by_id["openai"])
    listing = seller.find_model(name, all_providers=providers)
    return (seller, listing) if listing else None
