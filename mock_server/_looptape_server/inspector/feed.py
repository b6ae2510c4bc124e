"""A log as the page reads it. Each call is digested once, and again only if it changes."""

import math
import secrets
from collections import defaultdict
from pathlib import PurePath

from msgspec import Struct

from _looptape_server.engine.log import Log
from _looptape_server.engine.state import Played, State
from _looptape_server.history.cache_breaks import break_at
from _looptape_server.history.call import Call
from _looptape_server.history.readings import Readings
from _looptape_server.inspector.costs import ResultCosts
from _looptape_server.inspector.threads import Position, parts_with_roles, position_of
from _looptape_server.inspector.views import Views, without_empty
from _looptape_server.model.problem import Problem
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject

_MAX_LISTED = 50
_CALL_BYTES = 4000
"""What digesting a call costs beside its body, in bytes of body."""


class _Entry(Struct):
    """The view of one call, and the `state` of that call when the view was made."""

    position: Position
    costs: ResultCosts
    """Those of its conversation."""
    state: object = None
    revision: int = 0
    view: JsonObject = {}
    charged: bool = False
    costliest: JsonObject | None = None


class Feed:
    """The views of a log's calls, each with a revision, so that a page can fetch only what is new."""

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)
        """Tells this log from the one before a reset or a restart."""
        self.revision = 0
        self._version = -1
        self._readings = Readings()
        self._entries: dict[int, _Entry] = {}

    def since(self, revision: int) -> list[JsonObject]:
        """Return the views that have changed after a revision."""
        return [entry.view for entry in self._entries.values() if entry.revision > revision]

    def catch_up(self, log: Log, scrubber: Scrubber, budget: float = math.inf) -> bool:
        """Digest the calls that are new or changed. Returns True if it stopped early, at about `budget` bytes."""
        if log.version == self._version:
            return False
        calls = log.calls
        for number in self._entries.keys() - {call.number for call in calls}:
            del self._entries[number]
        self._readings.drop_oldest(keep=len(calls))
        problems: defaultdict[int | None, list[Problem]] = defaultdict(list)
        for problem in log.problems:
            problems[problem.call].append(problem)
        for call in calls:
            if call.number not in self._entries:
                scrubber.learn(call.details.context.headers.items())
        for call in calls:
            entry = self._entries.get(call.number)
            call_problems = problems.get(call.number, [])
            state = call.status, call.response is None, call.details.served is None, len(call_problems)
            if entry is None or entry.state != state:
                if budget <= 0:
                    return True
                budget -= _CALL_BYTES + self._digest(call, call_problems, Views(scrubber))
                self._entries[call.number].state = state
        self._version = log.version
        return False

    def _digest(self, call: Call, problems: list[Problem], views: Views) -> int:
        """Make or renew the view of a call. Returns about how many bytes that read."""
        details = call.details
        conversation = details.conversation(self._readings)
        parts = parts_with_roles(details.api, conversation.turns)
        if (entry := self._entries.get(call.number)) is None:
            before = self._entries.get(details.place.repeats or details.place.follows or 0)
            position = position_of(call, conversation, parts, before.position if before else None)
            entry = self._entries[call.number] = _Entry(position, before.costs if before else ResultCosts())
        if call.usage.total_input_tokens and not entry.charged:
            entry.charged = True
            input_tokens = call.usage.total_input_tokens
            if costliest := entry.costs.charge(parts, conversation.estimator, call.number, input_tokens):
                entry.costliest = views.costliest(costliest)
        self.revision += 1
        entry.revision = self.revision
        entry.view = views.call(call, conversation, parts, entry.position, problems)
        entry.view |= without_empty({"costliest": entry.costliest})
        older = (one.position.call for number, one in reversed(self._entries.items()) if number < call.number)
        if broken := break_at(call, older):
            entry.view["cacheBreak"] = views.cache_break(broken)
        return max(len(call.body), 100 * len(conversation.items))


def overview(state: State) -> JsonObject:
    """Return what the page shows apart from calls: the cassettes, unused replies, and problems with no call."""
    log = state.log
    views = Views(state.player.scrubber)
    first = next((request.number for request in log.requests if isinstance(request, Call)), log.call_count + 1)
    unattached = [problem for problem in log.problems if (problem.call or 0) < first]
    playing = state.playing()
    if state.recorder and state.recorder.relays:
        playing = playing._replace(unused=[])
    return {
        **_cassette(playing, views),
        "replaced": [_cassette(played, views) for played in state.replaced],
        "notice": views.text(state.notice),
        "first": first,
        "dropped": log.dropped,
        "problems": [views.problem(problem) for problem in unattached[-_MAX_LISTED:]],
        "moreProblems": max(0, len(unattached) - _MAX_LISTED),
    }


def _cassette(played: Played, views: Views) -> JsonObject:
    """Return a cassette's name, the first call that it answered or will answer, and its unused replies."""
    listed = played.unused[:_MAX_LISTED]
    return {
        "cassette": views.text(PurePath(played.name).name),
        "since": played.calls.start,
        "unused": [[views.text(PurePath(one.place).name), views.text(one.summary())] for one in listed],
        "unusedCount": len(played.unused),
    }
