"""Cases as the inspector shows them.

A case is described as JSON where it ran, which may be a worker of xdist, and grouped where the page is written.
"""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from _looptape_server.redaction.scrubber import Scrubber
from _looptape_server.wire.json_values import JsonObject
from looptape.drills.output.causes import Cause, Sighting, causes_of
from looptape.drills.output.timeline import Timeline
from looptape.drills.plan import name_of
from looptape.drills.runner import Result


def describe_case(result: Result, sightings: Sequence[Sighting], scrubber: Scrubber) -> JsonObject:
    """Return what a case found, and its timeline.

    A session's `drill` is this with the case's `name`, its `rerun` line, the name of the `plain` run's session, and
    in pytest its `test`.
    """
    case: JsonObject = {"case": name_of(result.plan), "reason": result.reason, "findings": []}
    if result.trace:
        timeline = Timeline(result.trace, scrubber)
        case["timeline"] = timeline.events
        for finding, sighting in zip(result.findings, sightings, strict=True):
            facts = msgspec.to_builtins(sighting) | {"rank": list(sighting.rank)}
            case["findings"].append(facts | {"moment": timeline.index_of(finding.at)})
    if sightings:
        case["reason"] = sightings[0].headline
        case["background"] = [f"Seen in: {strike.drill.seen}" for strike in result.plan]
    return case


def outcome_of(case: JsonObject, otherwise: str) -> str:
    """Return the word for a case whose findings are all in the baseline, or all less than failures."""
    findings = case.get("findings", [])
    new = [finding for finding in findings if not finding["known"]]
    if findings and not new:
        return "known"
    return "weak" if new and all(finding["severity"] != "failed" for finding in new) else otherwise


def group_cases(sessions: Sequence[JsonObject]) -> None:
    """Give each finding the number of its `cause`, and mark the one that `leads` that cause.

    A case that leads none names as its `parent` the case that leads its first cause, or else the plain run.
    """
    names = {session["name"] for session in sessions}
    tests: defaultdict[str, dict[str, JsonObject]] = defaultdict(dict)
    for index, session in enumerate(sessions):
        case = session.get("drill", {})
        if case.get("findings"):
            tests[case["plain"]][str(index)] = session  # Under `--dist each`, several cases have one name.
        elif case.get("plain") in names and session["outcome"] in ("passed", "skipped"):
            session["parent"] = case["plain"]
    causes = [(cause, cases) for _, cases in sorted(tests.items()) for cause in _causes(cases)]
    causes.sort(key=lambda pair: (pair[0].first.known, pair[0].first.rank))
    for number, (cause, cases) in enumerate(causes, 1):
        lead = cases[cause.first.name]
        lead.setdefault("finding", number)
        lead.pop("parent", None)
        for one in cause.sightings:
            session = cases[one.name]
            session["drill"]["findings"][one.index] |= {"cause": number, "leads": one is cause.first}
            if "finding" not in session:
                session.setdefault("parent", lead["name"])


def _causes(cases: dict[str, JsonObject]) -> list[Cause]:
    findings = [finding | {"name": key} for key, session in cases.items() for finding in session["drill"]["findings"]]
    return causes_of(msgspec.convert(findings, list[Sighting]))
