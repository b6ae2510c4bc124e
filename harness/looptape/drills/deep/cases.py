"""A case is a few mutations. This names cases, chooses them, and turns one into a script."""

import re
from collections.abc import Sequence
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.cassette.load import Cassette
from _looptape_server.model.conversation import Part
from _looptape_server.model.reply import Reply
from _looptape_server.model.wording import suggest
from looptape.drills.deep.catalog import DEEP_DRILLS, MAX_CALLS, ONCE, DeepDrill
from looptape.drills.deep.site import Site
from looptape.drills.script import Script, scripted, without_result_conditions

RUNS = 8
"""The default number of combinations."""
INSERTED = "the drill's reply"
"""The `place` of a reply that a drill has put in."""

_COMBINATION = re.compile(r"combination-[1-9][0-9]*")
_NOT_COMBINED = ("slow-model", "dropped-connection", "pause-turn", "commentary-first", "text-after-call")
"""The first two take long. The others make replies that nothing may be added to or put between."""


class Mutation(Struct, frozen=True):
    """A drill at a place, written `drill@place`."""

    name: str
    place: str

    def __str__(self) -> str:
        return f"{self.name}@{self.place}"

    @property
    def drill(self) -> DeepDrill:
        return DEEP_DRILLS[self.name]

    @property
    def keeps_meaning(self) -> bool:
        """Whether a sound agent ends as it would have without this mutation."""
        return self.drill.kind in ("form", "fault") and self.place != "forever"


Case = tuple[Mutation, ...]

_MUTATIONS = [Mutation(drill.name, place) for drill in DEEP_DRILLS.values() for place in drill.places]


def name_of(case: Case) -> str:
    return "+".join(map(str, case))


def parse(name: str) -> Case:
    """Read a case's name. Raises ValueError if there is no such case."""
    known = {str(mutation): mutation for mutation in _MUTATIONS}
    for word in name.split("+"):
        if word not in known:
            raise ValueError(f"there is no drill or case {word!r}. {suggest(word, [*DEEP_DRILLS, *known])}".rstrip())
    return tuple(known[word] for word in dict.fromkeys(name.split("+")))


def case_names(only: Sequence[str], skip: Sequence[str], runs: int) -> list[str]:
    """Return the names of the cases to run. Raises ValueError for an unknown name."""
    every = [*map(str, _MUTATIONS), *(f"combination-{number}" for number in range(1, runs + 1))]
    names = _expand(only) or every
    skipped = set(_expand(skip))
    return [name for name in dict.fromkeys(names) if name not in skipped]


def _expand(names: Sequence[str]) -> list[str]:
    """Replace the name of each drill with those of its cases."""
    expanded = []
    for name in names:
        if name in DEEP_DRILLS:
            expanded += [f"{name}@{place}" for place in DEEP_DRILLS[name].places]
        elif _COMBINATION.fullmatch(name):
            expanded.append(name)
        else:
            expanded.append(name_of(parse(name)))
    return expanded


def case_for(name: str, sites: Sequence[Site], seed: int, skip: Sequence[str]) -> Case:
    """Return the mutations that a name stands for, with those that they need beside them."""
    skipped = _expand(skip)
    usable = [one for one in _MUTATIONS if str(one) not in skipped and not why_not(one, sites)]
    if _COMBINATION.fullmatch(name):
        return _combination(usable, Random(f"{seed}/{name}"))
    case = parse(name)
    needed = {mutation.drill.beside for mutation in case if mutation.place != "forever"}
    return (*(one for one in usable if str(one) in needed and one not in case), *case)


def _combination(usable: list[Mutation], random: Random) -> Case:
    """Draw two shapes or mistakes, a form and a fault. Two faults in a row would use up the SDK's retries."""
    quick = [one for one in usable if one.place != "forever" and one.name not in _NOT_COMBINED]
    quick = [one for one in quick if not one.drill.elsewhere]  # These would soften the verdict on the rest.
    drawn = []
    for kinds, number in ((("shape", "mistake"), 2), (("form",), 1), (("fault",), 1)):
        choices = [one for one in quick if one.drill.kind in kinds]
        drawn += random.sample(choices, min(number, len(choices)))
    return tuple(drawn)


def control_of(case: Case) -> Case:
    """Return the case with the same meaning in the plainest form."""
    return tuple(mutation for mutation in case if not mutation.keeps_meaning)


def why_not(mutation: Mutation, sites: Sequence[Site]) -> str | None:
    """Return the reason why a mutation has nowhere to strike, or only where another of its drill does."""
    drill = mutation.drill
    targets = _targets(mutation, sites)
    if not targets:
        if any(not _unmet(drill, site) for site in sites):
            return "no reply that the drill can change follows a tool result"
        return next((_unmet(drill, site) for site in sites), "the cassette has no reply that arrives")
    for place in drill.places[: drill.places.index(mutation.place)]:
        earlier = Mutation(drill.name, place)
        if mutation.place != "forever" and _targets(earlier, sites) == targets:
            return f"the same as {earlier} with this cassette"
    return None


def _unmet(drill: DeepDrill, site: Site) -> str | None:
    return next(filter(None, (need(site) for need in drill.needs)), None)


def _targets(mutation: Mutation, sites: Sequence[Site]) -> list[int]:
    """Return the indexes of the replies that a mutation strikes."""
    fitting = [site for site in sites if not _unmet(mutation.drill, site)]
    if mutation.place == "after-tool":
        fitting = [site for site in fitting if site.after_tool]
    indexes = [site.index for site in fitting]
    if mutation.place in ("last", "forever"):
        return indexes[-1:]
    return indexes[:1] if mutation.place in ONCE else indexes


def plain_script(cassette: Cassette) -> Script:
    """Return the replies that a drill can strike. Each is labelled, so that its ids are the same in every case."""
    arriving = [reply for reply in scripted(cassette) if reply.arrives and not reply.side_call]
    return [replace(reply, label=f"reply {n}", place=f"reply {n}") for n, reply in enumerate(arriving, 1)]


def cassette_for(case: Case, plain: Cassette, sites: Sequence[Site]) -> Cassette:
    """Derive a case's cassette. An agent that goes on past its end gets the last answer again."""
    script = plain_script(plain)
    replies = [reply for reply in plain.replies if reply.side_call]
    by_index = {site.index: site for site in sites}
    targets = {mutation: _targets(mutation, sites) for mutation in case}
    for index, reply in enumerate(script):
        here = [mutation for mutation in case if index in targets[mutation]]
        replies += _strike(reply, here, by_index[index]) if here else [reply]
    answers = [reply.parts for reply in script if reply.parts and reply.ending == "end_turn"]
    last_answer = answers[-1] if answers else (Part("text", "Done."),)
    replies.append(Reply(last_answer, times=MAX_CALLS, place="the drill's spare answer"))
    return replace(plain, replies=tuple(replace(reply, derived=True) for reply in replies), match="order", play="once")


def _strike(reply: Reply, mutations: list[Mutation], site: Site) -> Script:
    """Apply mutations to one reply: its shapes first, then what comes before it, and then the forms of all these."""
    inserted = []
    for mutation in mutations:
        if mutation.drill.kind == "shape":
            *before, reply = mutation.drill.change(reply, site)
            inserted += [replace(one, when=reply.when, place=INSERTED) for one in before]
    loose = without_result_conditions(reply)
    for mutation in mutations:
        if mutation.drill.inserts:
            times = MAX_CALLS if mutation.place == "forever" else 1
            for one in mutation.drill.change(loose, site):
                when = tuple(dict.fromkeys((*loose.when, *one.when)))
                inserted.append(replace(one, when=when, times=times, label="", place=INSERTED))
    replies = [*inserted, loose] if inserted else [reply]
    for mutation in mutations:
        if mutation.drill.kind == "form":
            replies = [changed for one in replies for changed in mutation.drill.change(one, site)]
    return replies
