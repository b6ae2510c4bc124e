"""The share of input that a run read from the simulated prompt cache."""

from collections.abc import Iterable

from _looptape_server.history.call import Call
from _looptape_server.model.cache import CacheUse


def warm_calls(calls: Iterable[Call]) -> list[tuple[Call, CacheUse]]:
    """Return the answered calls after each model's first, which finds the cache cold, with what each got from it."""
    models: set[str] = set()
    warm = []
    for call in calls:
        details = call.details
        if use := details.cache:
            if details.model in models:
                warm.append((call, use))
            models.add(details.model)
    return warm


def hit_rate(calls: Iterable[Call]) -> float | None:
    """Return the share of the warm calls' input tokens that was read from the cache. None if there are none."""
    uses = [use for _, use in warm_calls(calls)]
    total = sum(use.total for use in uses)
    return sum(use.read for use in uses) / total if total else None
