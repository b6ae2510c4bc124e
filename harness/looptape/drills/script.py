"""What a plain run shows of a program: which replies it takes, in which turn and conversation, and where to strike."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from _looptape_server.history.call import Call
from _looptape_server.history.readings import Readings
from _looptape_server.model.reply import Reply
from looptape.drills.faults.site import Abilities, Site
from looptape.drills.plan import Strike

Strand = list[Site]
"""The replies of one conversation within a turn."""
Spot = tuple[int, int]
"""A turn's number, and a step of its main conversation."""

_ONCE = ("first", "after-tool", "last")


class Script(Struct, frozen=True):
    """The replies of a plain run. Each turn has its main conversation first, and then those of its side calls."""

    turns: list[list[Strand]]

    @classmethod
    def of(cls, calls_by_turn: Sequence[Sequence[Call]], written: Sequence[Reply], abilities: Abilities) -> "Script":
        """`written` are the replies of the cassette that answered these calls."""
        readings = Readings()
        requests = {call: call.details.conversation(readings) for calls in calls_by_turn for call in calls}
        answered = {result.key for request in requests.values() for result in request.fresh.results}
        turns = []
        for calls in calls_by_turn:
            strands: defaultdict[int, Strand] = defaultdict(list)
            for call in calls:
                details = call.details
                if not (details.served and details.reply):  # The cassette's own errors and faults are left out.
                    continue
                # A program that sends no result at all reports them as text, in its next request.
                sends_text = not answered and call is not calls[-1]
                strand = strands[details.place.conversation]
                site = Site(
                    index=len(strand),
                    reply=_as_script(details.reply),
                    api=details.api,
                    request=requests[call],
                    streamed=call.stream,
                    text="".join(part.text for part in details.served.parts if part.kind == "text"),
                    calls=[part for part in details.served.calls if part.key in answered or sends_text],
                    after_tool=bool(details.new_results),
                    abilities=abilities,
                    template=_template(written[details.position or 0]),
                )
                strand.append(site)
            main, *others = _main_first(list(strands.values()))
            if later := [site for site in main[1:] if site.calls]:
                main[0] = replace(main[0], last_call=later[-1].reply)
            turns.append([main, *others])
        return cls(turns)

    def strands(self, turn: int) -> list[Strand]:
        """Return a turn's conversations. A turn that the drills add goes as the first that calls a tool."""
        if turn < len(self.turns):
            return self.turns[turn]
        with_tools = (strands for strands in self.turns if any(site.calls for site in strands[0]))
        return next(with_tools, max(self.turns, key=lambda strands: bool(strands[0])))

    def spots(self, strike: Strike) -> list[Spot]:
        """Return where a strike lands."""
        numbers = [len(self.turns)] if strike.place == "later" else range(len(self.turns))
        fitting = []
        for number in numbers:
            for site in self.strands(number)[0]:
                if not why_not_at(strike, site):
                    fitting.append((number, site.index))
        if strike.place in ("last", "forever"):
            return fitting[-1:]
        return fitting if strike.place == "every" else fitting[:1]

    def why_not(self, strike: Strike) -> str | None:
        """Say why a strike has nowhere to land."""
        if self.spots(strike):
            return None
        reasons = [why_not_at(strike, site) for strands in self.turns for site in strands[0]]
        return next(filter(None, reasons), "the program took no reply")

    def twin(self, strike: Strike) -> Strike | None:
        """Return an earlier case of the same drill that comes to the same with this cassette."""
        if strike.place in (*_ONCE, "every"):
            for place in strike.drill.places[: strike.drill.places.index(strike.place)]:
                if self.spots(earlier := Strike(strike.name, place)) == self.spots(strike):
                    return earlier
        return None


def why_not_at(strike: Strike, site: Site) -> str | None:
    if strike.place == "later" and site.abilities.why_no_turns:
        return site.abilities.why_no_turns
    if reason := strike.drill.why_not_on(site.api):
        return reason
    for need in strike.drill.needs:
        if reason := need(site):
            return reason
    if strike.place == "after-tool" and not site.after_tool:
        return "no reply that the drill can change follows a tool result"
    return None


def _as_script(reply: Reply) -> Reply:
    """Return a reply without its ids, and without what ties it to one request."""
    return replace(reply.without_ids(), when=(), expect=(), request=None, recorded=None, label="", times=1)


def _template(reply: Reply) -> Reply | None:
    return _as_script(reply) if any(part.references for part in reply.parts) else None


def _main_first(strands: list[Strand]) -> list[Strand]:
    """The main conversation is the first that runs a tool. With none, it is the last that offers one, or the last."""
    with_calls = [strand for strand in strands if any(site.calls for site in strand)]
    with_tools = [strand for strand in strands if strand[0].request.tools]
    main = (with_calls[:1] or with_tools[-1:] or strands[-1:] or [[]])[0]
    return [main, *(strand for strand in strands if strand is not main)]
