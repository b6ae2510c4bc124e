"""Why a run read little from the prompt cache, and what that cost."""

from dataclasses import dataclass

from msgspec.structs import replace

from _looptape_server.history.call import Call, charges
from _looptape_server.model.cache import CacheUse, Prompt
from _looptape_server.model.charge import Charge
from _looptape_server.model.reply import Usage
from _looptape_server.model.wording import count, printable
from _looptape_server.redaction.messages import without_secrets
from _looptape_server.redaction.spans import REDACTED
from _looptape_server.usage.cost import UnknownCost, cost_of, dollars, total_cost
from _looptape_server.wire.json_values import decode, dumps, show_path

_BEFORE = 30
_AFTER = 50
"""How many characters are shown on either side of a change."""


@dataclass
class _Break:
    """A call that did not read what an earlier one had left in the cache."""

    earlier: Call
    call: Call
    lost: int

    def cost(self) -> float | None:
        """Return how much more the lost tokens cost than if they had been read."""
        details, use = self.call.details, _use(self.call)
        written = min(self.lost, use.written)
        paid = Usage(input_tokens=self.lost - written, cache_creation_input_tokens=written)
        billed = next(iter(charges(self.call) or ()), Charge(details.model, paid))
        lifetimes = {kind: min(number, written) for kind, number in billed.dearer.items() if kind.startswith("cache_")}
        actual = Charge(details.model, paid, lifetimes, tier=billed.tier, markup=billed.markup)
        ideal = replace(actual, usage=Usage(cache_read_input_tokens=self.lost), dearer={})
        try:
            return cost_of([actual], details.prices) - cost_of([ideal], details.prices)
        except UnknownCost:
            return None


def explain_misses(calls: list[Call], warm: list[Call]) -> list[str]:
    """Return lines that give the main reason why the `warm` ones among the calls missed the cache, and the fix."""
    breaks = _breaks(calls)
    # Calls of different conversations may differ on purpose, so a break within one is the better lead.
    if breaks := [one for one in breaks if _use(one.call).broke] or breaks:
        return _explain_breaks(breaks)
    worst = max(warm, key=lambda call: _use(call).total - _use(call).read)
    if not _use(worst).kept:
        return _explain_nothing_cached(worst)
    use = _use(worst)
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


def _use(call: Call) -> CacheUse:
    return call.details.cache or CacheUse()


def _breaks(calls: list[Call]) -> list[_Break]:
    """Compare each call with the one before it in its conversation, or else with its model's last."""
    by_number = {call.number: call for call in calls}
    latest: dict[str, Call] = {}
    breaks = []
    for call in calls:
        details = call.details
        if not (use := details.cache):
            continue
        earlier = by_number.get(use.follows or 0) or latest.get(details.model)
        if earlier and (lost := use.lost_since(_use(earlier))):
            breaks.append(_Break(earlier, call, lost))
        latest[details.model] = call
    return breaks


def _explain_breaks(breaks: list[_Break]) -> list[str]:
    *cause, fix = _explain_break(breaks[0].earlier, breaks[0].call)
    loss = f"Lost: {count(sum(one.lost for one in breaks), 'cached token')} in {count(len(breaks), 'call')}"
    if cost := total_cost(one.cost() for one in breaks):
        loss += f", which cost {dollars(cost)} more than reading them"
    return [*cause, f"{loss} (estimated).", fix]


def _explain_break(earlier: Call, call: Call) -> list[str]:
    old, new = earlier.details.prompt(), call.details.prompt()
    if old is None or new is None:
        return _explain_nothing_cached(call)
    changed = new.first_change(old)
    if changed is None:
        return _explain_out_of_reach(earlier, old, call, new)
    texts = _around_change(_text(old.segments[changed]), _text(new.segments[changed]))
    old_place, place = show_path(old.paths[changed]), show_path(new.paths[changed])
    heading = f"The prefix of call {call.number} left that of call {earlier.number} at {place}"
    if old_place != place:
        heading += f", where that had {old_place}"
    fix = "Fix: keep this the same on every call, or move what changes to the end of the prompt"
    if new.markers:
        fix += ", after a marker on the last block that stays the same"
    if new.paths[changed] in new.settings:
        fix = "Fix: keep this setting the same on every call, since a change invalidates what comes after it"
    width = len(str(call.number))
    shown = [f"  call {one.number:<{width}}: {text}" for one, text in zip((earlier, call), texts, strict=True)]
    return [f"{heading}:", *shown, f"{fix}."]


def _explain_out_of_reach(earlier: Call, old: Prompt, call: Call, new: Prompt) -> list[str]:
    """Explain a miss where nothing that was cached has changed."""
    if not old.markers or not new.markers or not _use(call).kept:
        return _explain_nothing_cached(call)
    end = old.markers[-1].segment
    cached = f"Call {earlier.number} cached a prefix up to {show_path(old.paths[end])}"
    if new.markers[-1].segment < end:
        return [
            f"{cached}, and call {call.number} has no marker there or later.",
            "Fix: in both calls, put a marker on the last block that they share.",
        ]
    return [
        f"{cached}, which is further back than the provider looks from the markers of call {call.number}.",
        "Fix: keep a marker there, beside the one on the newest message.",
    ]


def _explain_nothing_cached(call: Call) -> list[str]:
    details = call.details
    if details.api.caching is None:
        return [f"looptape does not simulate the prompt cache of {details.api.title}.", "Leave this assertion out."]
    prompt = details.prompt()
    if prompt is None:
        return [
            f"Call {call.number} has no cache marker that counts, so its {_use(call).total:,} tokens are not cached.",
            f"Fix: {details.api.caching.how_to_enable}",
        ]
    prefix = "The prompt"
    fix = "Fix: none is needed for a prompt this short. Test with one of the size that you use."
    if prompt.markers and _use(call).total >= prompt.minimum:
        prefix = f"The prefix up to the marker at {show_path(prompt.paths[prompt.markers[-1].segment])}"
        fix = "Fix: put the marker on a later block that stays the same, so that it covers more."
    model = printable(details.model)
    return [
        f"{prefix} in call {call.number} is under the {prompt.minimum:,} tokens that {model} needs to cache it.",
        fix,
    ]


def _text(segment: bytes) -> str:
    """Return a segment as text. Secrets go first, since one that is cut in two would not be recognised."""
    value = decode(segment)
    return without_secrets(value if isinstance(value, str) else dumps(value))


def _around_change(old: str, new: str) -> list[str]:
    """Return the stretch of each text around their first difference, on one line."""
    pairs = enumerate(zip(old, new, strict=False))
    at = next((index for index, (one, other) in pairs if one != other), min(len(old), len(new)))
    if old == new:  # They differ in a secret.
        at = max(old.find(REDACTED), 0)
    start, end = max(at - _BEFORE, 0), at + _AFTER
    stretches = []
    for text in (old, new):
        opening = "..." if start else ""
        closing = "..." if end < len(text) else ""
        stretches.append(opening + printable(text[start:end]).replace("\n", "\\n") + closing)
    return stretches
