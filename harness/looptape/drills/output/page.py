"""Cases as the inspector shows them.

A case is described as JSON where it ran, which may be a worker of xdist, and grouped where the page is written.
"""

from collections import defaultdict
from collections.abc import Sequence

from _looptape_server.wire.json_values import JsonObject
from looptape.drills.output.advice import fix_of
from looptape.drills.output.causes import harm_of, rank
from looptape.drills.plan import name_of
from looptape.drills.runner import Result


def describe_case(result: Result, plain: str, position: int) -> JsonObject:
    """Return a session's `drill`. `plain` names the session of the plain run, and `position` orders equal cases."""
    case: JsonObject = {"plain": plain, "case": name_of(result.plan), "status": result.verdict, "reason": result.reason}
    if result.findings:
        gravest, *others = result.findings
        case |= {"reason": harm_of(gravest), "fix": fix_of(gravest, result), "call": gravest.call}
        case |= {"cause": " ".join(gravest.key), "rank": [*rank(gravest, result), position]}
        case["remarks"] = [f"Also: {harm_of(finding)}" for finding in others]
        case["background"] = [f"Seen in: {strike.drill.seen}" for strike in result.plan]
    return case


def group_cases(sessions: Sequence[JsonObject]) -> None:
    """Group the sessions by their cause.

    The smallest case of each group gets the `finding`'s number, and the others name it as their `parent`. A case that
    found nothing has the plain run as its parent, if that is there.
    """
    names = {session["name"] for session in sessions}
    groups: defaultdict[tuple[str, str], list[JsonObject]] = defaultdict(list)
    for session in sessions:
        case = session.get("drill", {})
        if "fix" in case:
            groups[case["plain"], case["cause"]].append(session)
        elif case.get("plain") in names and session["outcome"] in ("passed", "skipped"):
            session["parent"] = case["plain"]
    ranked = sorted((sorted(group, key=_rank) for group in groups.values()), key=lambda group: _rank(group[0]))
    for number, (smallest, *others) in enumerate(ranked, 1):
        smallest["finding"] = number
        for other in others:
            other["parent"] = smallest["name"]


def _rank(session: JsonObject) -> tuple[list[int], str]:
    return session["drill"]["rank"], session["name"]
