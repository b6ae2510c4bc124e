"""Why a run read little from the prompt cache, and what that cost."""

from _looptape_server.history.cache_breaks import Break, break_at, cache_use, explain_nothing_cached
from _looptape_server.history.call import Call
from _looptape_server.model.wording import count
from _looptape_server.redaction.messages import without_secrets
from _looptape_server.usage.cost import dollars, total_cost
from _looptape_server.wire.json_values import show_path


def explain_misses(calls: list[Call], warm: list[Call]) -> list[str]:
    """Return lines that give the main reason why the `warm` ones among the calls missed the cache, and the fix."""
    breaks = [one for index, call in enumerate(calls) if (one := break_at(call, reversed(calls[:index])))]
    # Calls of different conversations may differ on purpose, so a break within one is the better lead.
    if breaks := [one for one in breaks if cache_use(one.call).broke] or breaks:
        return _explain_breaks(breaks)
    worst = max(warm, key=lambda call: cache_use(call).total - cache_use(call).read)
    if not cache_use(worst).kept:
        why = explain_nothing_cached(worst)
        return [why.reason, f"Fix: {why.fix}"]
    use = cache_use(worst)
    lines = [
        f"No prefix changed. Call {worst.number} missed most: it read {use.read:,} of {count(use.total, 'token')}."
    ]
    prompt = worst.details.prompt()
    if prompt and prompt.markers and use.uncached > use.written:
        place = show_path(prompt.paths[prompt.markers[-1].segment])
        return [
            *lines,
            f"{use.uncached:,} come after its last cache marker, at {place}.",
            "Fix: if later calls send those again, put a marker on the newest message too.",
        ]
    return [*lines, "No earlier call had cached the rest. A short run has a low rate: make it longer, or ask for less."]


def _explain_breaks(breaks: list[Break]) -> list[str]:
    first = breaks[0]
    why = first.explain(without_secrets)
    width = len(str(first.call.number))
    pairs = zip((first.earlier, first.call), why.texts, strict=False)
    texts = [f"  call {call.number:<{width}}: {text}" for call, text in pairs]
    loss = f"Lost: {count(sum(one.lost for one in breaks), 'cached token')} in {count(len(breaks), 'call')}"
    if cost := total_cost(one.cost() for one in breaks):
        loss += f", which cost {dollars(cost)} more than reading them"
    return [why.reason, *texts, f"{loss} (estimated).", f"Fix: {why.fix}"]
