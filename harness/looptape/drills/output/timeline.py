"""A run as the page draws it: its events in order, each in the lane of its conversation."""

import json
from pathlib import Path
from typing import Any

from _looptape_server.history.call import Call
from _looptape_server.model.wording import without_escapes
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject, decode_or
from looptape.drills.faults.drill import Drill
from looptape.drills.trace import Crash, Happening, Moment, ToolRun, Trace, Turn

_KEPT = 1000
"""How many characters are kept at each end of a long text."""


class Timeline:
    """The `events` of a trace as JSON, with their texts scrubbed and clipped. A call is given by its number."""

    def __init__(self, trace: Trace, scrubber: Scrubber) -> None:
        self.events: list[JsonObject] = []
        self._scrubber = scrubber
        self._served = {one.call.number: (turn, one) for turn in trace.turns for one in turn.served}
        self._turn_of_call = {number: turn for number, (turn, _) in self._served.items()}
        self._begun: list[Turn] = []
        self._going: list[Turn] = []
        self._indexes: dict[int, int] = {}
        unordered: list[Call | Happening] = [*trace.calls, *trace.happenings]
        for one in sorted(unordered, key=_order):
            if isinstance(one, Call):
                self._add_call(one)
            else:
                self._add_happening(one)

    def index_of(self, moment: Moment | None) -> int | None:
        """Return which event a moment is."""
        return self._indexes.get(id(moment))

    def _add(self, kind: str, turn: Turn | None, moment: Moment | None = None, **facts: Any) -> None:
        if moment is not None:
            self._indexes[id(moment)] = len(self.events)
        facts = {key: value for key, value in facts.items() if value}
        self.events.append({"kind": kind, "user": turn.user + 1 if turn else 1, **facts})

    def _add_call(self, call: Call) -> None:
        if call.number in self._served:
            turn, served = self._served[call.number]
            drills = [drill.name for drill in served.drills]
            self._add("call", turn, call, call=call.number, side=served.role == "side", drills=drills)
        else:
            self._add("call", self._turn_of_unserved(call), call, call=call.number)

    def _turn_of_unserved(self, call: Call) -> Turn | None:
        """Return the turn of a call that was refused, or that a plain cassette answered. Two users may be in one."""
        place = call.details.place
        turns = self._going or self._begun
        if before := self._turn_of_call.get(place.repeats or place.follows or 0):
            turns = [turn for turn in turns if turn.user == before.user] or turns
        if turns:
            self._turn_of_call[call.number] = turns[-1]
        return self._turn_of_call.get(call.number)

    def _add_happening(self, happening: Happening) -> None:
        turn, what = happening.turn, happening.what
        if isinstance(what, ToolRun):
            self._add_tool(turn, what)
        elif isinstance(what, Crash):
            where = what.where.removeprefix(f"{Path.cwd()}/")
            self._add("crash", turn, what, text=self._text(str(what)), where=where, caught=what.is_caught)
        elif isinstance(what, Drill):
            self._add("kill" if what.kills else "interrupt", turn, drills=[what.name])
        elif what == "began":
            self._begun.append(turn)
            self._going.append(turn)
            if turn.after_restart:
                self._add("restart", turn)
            self._add("turn", turn, number=turn.number + 1, text=self._text(turn.text))
        elif turn in self._going:
            self._going.remove(turn)
            output = {"stdout": self._text(turn.stdout), "stderr": self._text(turn.stderr)}
            self._add("end", turn, turn, number=turn.number + 1, ending=turn.ending, status=turn.status, **output)

    def _add_tool(self, turn: Turn, run: ToolRun) -> None:
        self._add(
            "tool",
            turn,
            run,
            name=run.name,
            text=self._json(decode_or(run.arguments, run.arguments)),
            result=self._json(run.result["value"]) if "value" in run.result else "",
            raised=run.raised,
            unfinished=not run.has_ended,
            drills=[run.drill.name] if run.drill and run.drill.kind != "interrupt" else [],
        )

    def _json(self, value: Any) -> str:
        value = self._scrubber.value(value)
        return self._text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))

    def _text(self, text: str) -> str:
        """Scrub a text and then cut its middle out, in that order so that no part of a secret is left at a cut."""
        text = self._scrubber.text(without_escapes(text)).strip()
        if len(text) <= 3 * _KEPT:
            return text
        return f"{text[:_KEPT]}\n… ({len(text) - 2 * _KEPT:,} more characters) …\n{text[-_KEPT:]}"


def _order(one: Call | Happening) -> tuple[int, int]:
    return (one.number, 0) if isinstance(one, Call) else (one.after_call, 1)
