"""A plan says what goes wrong in a run, and where. Its name spells it out, so it replays without whatever drew it."""

import re
from collections.abc import Callable, Sequence
from random import Random

from msgspec import Struct

from _looptape_server.model.wording import suggest
from looptape.drills.faults.catalog import DRILLS, QUICK_SUITE
from looptape.drills.faults.drill import Drill

RUNS = 8
"""The default number of plans that are drawn at random."""

_COMBINATION = re.compile(r"combination-[1-9][0-9]*")
_NOT_COMBINED = (
    "slow-model", "dropped-connection", "tool-slow", "tool-very-slow", "pause-turn", "commentary-first",
    "text-after-call",
)  # fmt: skip
"""These take long, or make replies that nothing may be added to or put between."""


class Strike(Struct, frozen=True):
    """A drill at a place, written `drill@place`."""

    name: str
    place: str

    def __str__(self) -> str:
        return f"{self.name}@{self.place}"

    @property
    def drill(self) -> Drill:
        return DRILLS[self.name]


Plan = tuple[Strike, ...]

STRIKES = [Strike(drill.name, place) for drill in DRILLS.values() for place in drill.places]


def name_of(plan: Plan) -> str:
    return "+".join(map(str, plan))


def parse(name: str) -> Plan:
    """Read a plan's name, or that of a drill in the quick suite. Raises ValueError if there is no such thing."""
    known = {str(strike): strike for strike in STRIKES}
    words = QUICK_SUITE.get(name, name).split("+")
    for word in words:
        if word not in known:
            raise ValueError(f"there is no drill or case {word!r}. {suggest(word, [*DRILLS, *known])}".rstrip())
    return tuple(known[word] for word in dict.fromkeys(words))


def is_drawn(name: str) -> bool:
    """True for a case whose plan is drawn at random."""
    return _COMBINATION.fullmatch(name) is not None


def case_names(only: Sequence[str], skip: Sequence[str], *, deep: bool, runs: int | None) -> list[str]:
    """Return the names of the cases to run. Raises ValueError for an unknown name."""
    if runs is None:
        runs = RUNS if deep else 0
    suite = [str(strike) for strike in STRIKES] if deep else list(QUICK_SUITE)
    suite += [f"combination-{number}" for number in range(1, runs + 1)]
    chosen = [case for name in only for case in ([name] if name in QUICK_SUITE and not deep else expanded(name))]
    skipped = {case for name in skip for case in expanded(name)}
    return [name for name in dict.fromkeys(chosen or suite) if QUICK_SUITE.get(name, name) not in skipped]


def expanded(name: str) -> list[str]:
    """Return the cases that a name stands for: for a drill, one at each of its places."""
    if name in DRILLS:
        return [f"{name}@{place}" for place in DRILLS[name].places]
    return [name if is_drawn(name) else name_of(parse(name))]


def draw(name: str, seed: int, is_usable: Callable[[Strike], bool]) -> Plan:
    """Draw a long session: some harmless variations that are on throughout, and a few faults."""
    random = Random(f"{seed}/{name}")
    usable = [strike for strike in STRIKES if _combines(strike) and is_usable(strike)]

    def some(most: int, *kinds: str, least: int = 0) -> list[Strike]:
        choices = [strike for strike in usable if strike.drill.kind in kinds]
        return random.sample(choices, min(random.randint(least, most), len(choices)))

    variations = some(3, "shape", least=1) + some(1, "form")
    length = some(1, "run") + some(1, "session")
    # One of each kind, since two failures in a row would use up an SDK's retries.
    faults = some(1, "fault", least=1) + some(1, "mistake") + some(1, "tool") + some(1, "no-answer", "interrupt")
    return (*variations, *length, *faults)


def _combines(strike: Strike) -> bool:
    drill = strike.drill
    # What only other servers do would soften the verdict on the rest.
    is_apart = drill.elsewhere or drill.oddity or drill.beside or drill.name in _NOT_COMBINED or drill.stands_alone
    return strike.place != "forever" and not is_apart
