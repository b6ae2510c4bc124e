"""The laws that a loop keeps, whatever happens. Each check is a pure function of a trace, and of the plain run's.

    requests    Every request is one that the provider accepts.
    tools       Each whole call runs once, with its arguments, and a cut one never.
    results     Each result goes back as it was.
    answers     An answer reaches the caller once and whole, or the caller is told why not.
    sessions    What the user saw is in the next turn, and a conversation gets nothing of another's.
    endings     It ends, and it works again once the faults stop.
    interrupts  It stops when it is told to, and neither an interrupt nor a kill undoes what was finished.

`failed` is harm that no owner would choose. Where a sound program could look the same, a finding is `weak`.
"""

from msgspec.structs import replace

from looptape.drills.checks import answers, endings, interrupts, requests, results, sessions, tools
from looptape.drills.checks.finding import Check, Finding
from looptape.drills.trace import Trace

_LAWS = (requests, endings, interrupts, tools, results, answers, sessions)
CHECKS: list[Check] = [check for law in _LAWS for check in law.CHECKS]


def findings_in(trace: Trace, plain: Trace) -> list[Finding]:
    """Return what the checks find, once for each check and subject, the gravest first."""
    if trace.is_out_of_step:
        return []
    found: dict[tuple[str, str], Finding] = {}
    for check in CHECKS:
        for finding in check.run(trace, plain):
            found.setdefault(finding.key, finding)
    findings = list(found.values())
    if _may_never_happen(trace):
        findings = [replace(finding, severity="weak") for finding in findings]
    return sorted(findings, key=lambda finding: finding.severity != "failed")


def _may_never_happen(trace: Trace) -> bool:
    """True if the run did what only other servers do, or what the real tool may never do."""
    quirks = {name for served in trace.served for name in served.call.details.api.capabilities.quirks or ()}
    is_elsewhere = any(strike.drill.elsewhere and strike.drill.name not in quirks for strike in trace.plan)
    for served in trace.served:
        oddities = {drill.oddity for drill in served.drills if drill.oddity}
        if oddities and not oddities.issubset(served.call.details.api.capabilities.oddities(served.request)):
            is_elsewhere = True
    return is_elsewhere or any(tool.is_guess for turn in trace.turns for tool in turn.tools)
