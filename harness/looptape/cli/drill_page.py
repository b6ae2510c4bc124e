"""`looptape drill --report`: the inspector as one file, with the findings and every case."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from _looptape_server import MockServer
from _looptape_server.inspector.sessions import calls_session, drills_page, for_page
from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject
from looptape.cli.outputs import write_page
from looptape.cli.terminal import say
from looptape.drills.output.causes import Sighting
from looptape.drills.output.page import describe_case, group_cases, outcome_of
from looptape.drills.runner import Result
from looptape.drills.targets.stderr import last_lines
from looptape.drills.trace import Trace

_PLAIN = "plain"


def write_drill_page(
    file: Path,
    server: MockServer,
    plain: Trace,
    results: Mapping[str, Result],
    sightings: Sequence[Sighting],
    rerun: Callable[[str], str],
    failure: str = "",
) -> None:
    """Write the page of all cases. `failure` says why the plain run failed, if it did."""
    texts: JsonObject = {"name": _PLAIN, "outcome": "failed" if failure else "passed"}
    if failure:
        texts["causes"] = [{"label": "Cause", "text": failure}]
        texts["failure"] = "\n".join(last_lines(plain.turns[-1].stderr))
    sessions = [_session(server, plain, **texts)]
    for name, result in results.items():
        case = describe_case(result, [one for one in sightings if one.name == name], _scrubber(server, result.trace))
        case |= {"name": name, "plain": _PLAIN, "rerun": rerun(case["case"] or name)}
        outcome = outcome_of(case, result.verdict)
        sessions.append(_session(server, result.trace, name=name, outcome=outcome, drill=case))
    group_cases(sessions)
    write_page(file, drills_page(sessions))
    say(f"looptape report: {file}", stderr=True)


def _session(server: MockServer, trace: Trace | None, **texts: Any) -> JsonObject:
    calls, problems = (trace.calls, trace.problems) if trace else ([], [])
    scrubber = _scrubber(server, trace)
    return calls_session(calls, problems, scrubber) | dict(for_page(texts, scrubber))


def _scrubber(server: MockServer, trace: Trace | None) -> Scrubber:
    """Return that of the run's own server, which has learned the credentials that it was sent."""
    calls = trace.calls if trace else []
    return next(filter(None, (call.details.scrubber for call in calls)), server.core.state.player.scrubber)
