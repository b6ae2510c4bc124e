"""Where a call left the cached prefix, and what that cost. The hit rate's assertion and the inspector both say it."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.history.call import Call, charges
from _looptape_server.model.cache import CacheUse, Prompt
from _looptape_server.model.charge import Charge
from _looptape_server.model.reply import Usage
from _looptape_server.model.wording import printable
from _looptape_server.redaction.spans import REDACTED
from _looptape_server.usage.cost import UnknownCost, cost_of
from _looptape_server.wire.json_values import decode, dumps, show_path

_BEFORE = 30
_AFTER = 50
"""How many characters are shown on either side of a change."""


class Explanation(Struct, frozen=True):
    """Why a call missed the cache."""

    reason: str
    fix: str
    texts: Sequence[str] = ()
    """If a text changed, the earlier call's and this call's, around their first difference."""


class Break(Struct, frozen=True):
    """A call that did not read what an earlier one had left in the cache."""

    earlier: Call
    call: Call
    lost: int

    def cost(self) -> float | None:
        """Return how much more the lost tokens cost than if they had been read."""
        details, use = self.call.details, cache_use(self.call)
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

    def explain(self, scrub: Callable[[str], str]) -> Explanation:
        """Say what changed. `scrub` takes the secrets out of a text."""
        earlier, call = self.earlier, self.call
        old, new = earlier.details.prompt(), call.details.prompt()
        if old is None or new is None:
            return explain_nothing_cached(call)
        changed = new.first_change(old)
        if changed is None:
            return _explain_out_of_reach(earlier, old, call, new)
        # Secrets go first, since one that is cut in two would not be recognised.
        texts = _around_change(scrub(_text(old.segments[changed])), scrub(_text(new.segments[changed])))
        old_place, place = show_path(old.paths[changed]), show_path(new.paths[changed])
        reason = f"The prefix of call {call.number} left that of call {earlier.number} at {place}"
        if old_place != place:
            reason += f", where that had {old_place}"
        fix = "keep this the same on every call, or move what changes to the end of the prompt"
        if new.markers:
            fix += ", after a marker on the last block that stays the same"
        if new.paths[changed] in new.settings:
            fix = "keep this setting the same on every call, since a change invalidates what comes after it"
        return Explanation(f"{reason}:", f"{fix}.", texts)


def cache_use(call: Call) -> CacheUse:
    return call.details.cache or CacheUse()


def break_at(call: Call, before: Iterable[Call]) -> Break | None:
    """Compare a call with the one that it follows, or else with its model's last. `before` has the newest first."""
    if not (use := call.details.cache):
        return None
    earlier = None
    for one in before:
        if one.number == use.follows:
            earlier = one
            break
        if earlier is None and one.details.model == call.details.model and one.details.cache:
            earlier = one
        if earlier and not (use.follows and use.follows < one.number):
            break
    if earlier and (lost := use.lost_since(cache_use(earlier))):
        return Break(earlier, call, lost)
    return None


def _explain_out_of_reach(earlier: Call, old: Prompt, call: Call, new: Prompt) -> Explanation:
    """Explain a miss where nothing that was cached has changed."""
    if not old.markers or not new.markers or not cache_use(call).kept:
        return explain_nothing_cached(call)
    end = old.markers[-1].segment
    cached = f"Call {earlier.number} cached a prefix up to {show_path(old.paths[end])}"
    if new.markers[-1].segment < end:
        return Explanation(
            f"{cached}, and call {call.number} has no marker there or later.",
            "in both calls, put a marker on the last block that they share.",
        )
    return Explanation(
        f"{cached}, which is further back than the provider looks from the markers of call {call.number}.",
        "keep a marker there, beside the one on the newest message.",
    )


def explain_nothing_cached(call: Call) -> Explanation:
    """Explain why a call left nothing in the cache."""
    details = call.details
    if details.api.caching is None:
        return Explanation(
            f"looptape does not simulate the prompt cache of {details.api.title}.", "leave this assertion out."
        )
    prompt, total = details.prompt(), cache_use(call).total
    if prompt is None:
        return Explanation(
            f"Call {call.number} has no cache marker that counts, so its {total:,} tokens are not cached.",
            details.api.caching.how_to_enable,
        )
    prefix = "The prompt"
    fix = "none is needed for a prompt this short. Test with one of the size that you use."
    if prompt.markers and total >= prompt.minimum:
        prefix = f"The prefix up to the marker at {show_path(prompt.paths[prompt.markers[-1].segment])}"
        fix = "put the marker on a later block that stays the same, so that it covers more."
    model = printable(details.model)
    return Explanation(
        f"{prefix} in call {call.number} is under the {prompt.minimum:,} tokens that {model} needs to cache it.",
        fix,
    )


def _text(segment: bytes) -> str:
    value = decode(segment)
    return value if isinstance(value, str) else dumps(value)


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
