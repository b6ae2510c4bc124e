"""Choose each reply as its request arrives: the script's next, with whatever the plan does to it.

Like a model, it goes by the history that it is sent. A program that has lost a step is given that step again.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from _looptape_server.history.call import Call
from _looptape_server.model.conversation import Conversation, Part
from _looptape_server.model.problem import Unanswerable
from _looptape_server.model.references import resolve_reply
from _looptape_server.model.reply import Reply
from looptape.drills.faults.drill import Drill
from looptape.drills.faults.site import Site
from looptape.drills.marks import Marks, marked, words_of
from looptape.drills.plan import Plan, Strike
from looptape.drills.script import Script, Strand, why_not_at
from looptape.drills.trace import Served, Turn

_SUMMARY = Reply((Part("text", "In short: the user asked for something, and the tools have done part of it."),))


class Director:
    """Plays one plan. `words` are for marking answers, unless the program needs their exact text."""

    def __init__(self, script: Script, plan: Plan, words: Iterator[str] | None) -> None:
        self._script = script
        self._plan = plan
        self._words = words
        self._spots = {strike: script.spots(strike) for strike in plan}
        self._inserted: Counter[tuple[Turn, int]] = Counter()
        """How many replies have been put before each step."""

    def strikes_at(self, turn: Turn, site: Site) -> list[Strike]:
        """Return the strikes for a step. A harmless variation at `every` step holds in the added turns too."""
        strikes = []
        for strike in self._plan:
            is_throughout = strike.place == "every" and strike.drill.kind in ("form", "shape")
            if (is_throughout and not why_not_at(strike, site)) or (
                turn.user == 0 and (turn.number, site.index) in self._spots[strike]
            ):
                strikes.append(strike)
        return strikes

    def serve(self, turn: Turn, call: Call, request: Conversation) -> Served:
        strands = self._script.strands(turn.number)
        place = call.details.place
        repeated = next((one for one in reversed(turn.served) if one.call.number == place.repeats), None)
        followed = next((one for one in reversed(turn.served) if one.call.number == place.follows), None)
        before = repeated or followed
        number = before.strand if before else _likest(strands, request)
        if _asks_for_summary(strands[number], request):
            return Served(call=call, request=request, reply=_SUMMARY, role="side", step=_next_step(turn.steps[-1:]))
        step = before.step if repeated and before else _next_step([followed] if followed else [])
        if number:
            reply = strands[number][min(step, len(strands[number]) - 1)].reply
            return Served(call=call, request=request, reply=reply, role="side", step=step, strand=number)

        if before is None and not _starts_over(turn, request):  # Its history has been shortened beyond recognition.
            step = _next_step(turn.steps[-1:])
        return self._main_reply(turn, strands[0], _resumed(strands[0], step, request), call, request)

    def _main_reply(self, turn: Turn, strand: Strand, step: int, call: Call, request: Conversation) -> Served:
        if step >= len(strand):
            answers = [site.reply for site in strand if site.text and not site.reply.calls]
            reply, marks = marked(answers[-1] if answers else Reply((Part("text", "Done."),)), self._words)
            return Served(call=call, request=request, reply=reply, role="spare", step=step, marks=marks, is_last=True)

        site = _with_todays_values(strand[step], request)
        reply, marks = (site.reply, Marks()) if site.calls else marked(site.reply, self._words)
        text = "".join(part.text for part in reply.parts if part.kind == "text")
        site = replace(site, text=text or site.text, request=request, streamed=call.stream, number=call.number)
        strikes = self.strikes_at(turn, strand[step])
        shapes = [strike.drill for strike in strikes if strike.drill.kind == "shape"]
        forms = [strike.drill for strike in strikes if strike.drill.kind == "form"]

        inserted: list[tuple[Reply, Drill]] = []
        for drill in shapes:
            *earlier, reply = drill.change(reply, site)
            inserted += [(one, drill) for one in earlier]
        endless = None
        for strike in strikes:
            if strike.drill.inserts:
                replies = [(one, strike.drill) for one in strike.drill.change(reply, site)]
                if strike.place == "forever":
                    endless = replies[-1]
                inserted += replies

        served = Served(call=call, request=request, reply=reply, role="script", step=step, marks=marks)
        position = self._inserted[turn, step]
        if chosen := inserted[position] if position < len(inserted) else endless:
            self._inserted[turn, step] += 1
            served.role, served.reply, served.drills = "drill", chosen[0], (*forms, chosen[1])
        else:
            served.drills = (*forms, *shapes)
            served.is_last = step == len(strand) - 1
        for drill in forms:
            [served.reply] = drill.change(served.reply, site)
        return served


def _with_todays_values(site: Site, request: Conversation) -> Site:
    """Fill a reply's `$from` anew. Where a drill has taken the value away, the plain run's stays."""
    if site.template:
        with suppress(Unanswerable):
            return replace(site, reply=resolve_reply(site.template, request))
    return site


def _next_step(last: list[Served]) -> int:
    """Return the step that comes after a reply, given in a list of one or none."""
    for served in last:
        is_done = served.role in ("script", "spare") or (served.role == "side" and served.strand > 0)
        return served.step + 1 if is_done else served.step
    return 0


def _likest(strands: list[Strand], request: Conversation) -> int:
    """Return which conversation a request opens: the one with its tools, and most of its prompt's words."""

    def likeness(number: int) -> tuple[bool, float, float]:
        if not strands[number]:
            return False, 0, 0
        known = strands[number][0].request
        same_tools = known.tools.keys() == request.tools.keys() and known.output == request.output
        same_prompt = _overlap(known.system_text, request.system_text)
        return same_tools, same_prompt, _overlap(known.user_text, request.user_text)

    return max(range(len(strands)), key=likeness)


def _overlap(one: str, other: str) -> float:
    words, others = words_of(one) | {""}, words_of(other) | {""}
    return len(words & others) / len(words | others)


def _asks_for_summary(strand: Strand, request: Conversation) -> bool:
    """True for a request that allows no tool, in a conversation that always did. It wants a summary, or a last word."""

    def allows_tools(one: Conversation) -> bool:
        return bool(one.tools or one.more_tools) and not one.tool_choice.forbidden

    return bool(strand) and not allows_tools(request) and all(allows_tools(site.request) for site in strand)


def _starts_over(turn: Turn, request: Conversation) -> bool:
    """True if a request is the turn's first one again, though the turn had gone further."""
    steps = turn.steps
    if not steps or steps[-1].step == 0:
        return False
    first = steps[0].request
    return len(request.turns) == len(first.turns) and request.user_text == first.user_text


def _resumed(strand: Strand, step: int, request: Conversation) -> int:
    """Return a later step if the program has given this one up, and gone on to its next question."""
    if step < len(strand) and strand[step].request.user_text != request.user_text:
        for site in strand[step:]:
            if site.request.user_text == request.user_text:
                return site.index
    return step
