"""Every request is one that the provider accepts."""

from collections.abc import Iterator
from itertools import pairwise

from _looptape_server.model.problem import OWN_PROBLEMS, Problem
from looptape.drills.checks.finding import Checks, Finding, Seen

check = CHECKS = Checks()


@check("refused-request", "failed")
def refused_request(seen: Seen) -> Iterator[Finding]:
    """The provider would refuse a request."""
    refused = {call.number for call in seen.trace.calls if call.details.refused}
    for problem in seen.trace.problems:
        if problem.severity == "error" and problem.call in refused and not problem.answered:
            yield _finding(seen, problem, "the provider would refuse")
            return  # Later ones follow from it.


@check("broken-history", "failed")
def broken_history(seen: Seen) -> Iterator[Finding]:
    """After a valid reply, a request is accepted that no sound loop sends, such as one that has lost a call."""
    for problem in _problems_of(seen):
        if problem.answered and not _has_met_a_bad_reply(seen):
            yield _finding(seen, problem, "the loop is broken in")


@check("doubtful-request", "weak")
def doubtful_request(seen: Seen) -> Iterator[Finding]:
    """A request has something that a provider may refuse or misread."""
    for problem in _problems_of(seen):
        is_doubtful = problem.severity == "warning" and problem.rule not in OWN_PROBLEMS
        if is_doubtful or (problem.answered and problem.rule not in OWN_PROBLEMS and _has_met_a_bad_reply(seen)):
            yield _finding(seen, problem, "there is a doubt about")


@check("wasted-cache", "failed")
def wasted_cache(seen: Seen) -> Iterator[Finding]:
    """Time passing changes the cached part of the prompt, so that it is paid for again and never read."""
    for slow, after in pairwise(seen.turn.steps):
        cache = after.call.details.cache
        if slow.reply.delay and slow.is_whole and cache and cache.rewrites:
            harm = "after a slow reply, the cached prefix was written again, and not read"
            yield seen.finding(harm, at=after.call)


def _problems_of(seen: Seen) -> list[Problem]:
    """Return the problems of a turn's calls, without those that the plain run has too."""
    numbers = {served.call.number for served in seen.turn.served}
    usual = {problem.rule for problem in seen.plain.problems} if seen.trace is not seen.plain else set()
    return [problem for problem in seen.trace.problems if problem.call in numbers and problem.rule not in usual]


def _has_met_a_bad_reply(seen: Seen) -> bool:
    """Taking a bad or an unfinished call out of the history is one way to get over it."""
    return any(drill.kind not in ("form", "shape", "fault") for drill in seen.trace.drills_until(seen.turn))


def _finding(seen: Seen, problem: Problem, words: str) -> Finding:
    harm = f"{words} call {problem.call} ({problem.rule}): {problem.message}"
    call = next((call for call in seen.trace.calls if call.number == problem.call), None)
    return Finding(problem.rule, harm, _fix(seen, problem), call)


def _fix(seen: Seen, problem: Problem) -> str:
    """After a turn that was cut short, the history is most likely wrong because of how that turn left it."""
    for turn in seen.trace.turns:
        is_earlier = all(served.call.number < (problem.call or 0) for served in turn.served)
        for drill in turn.drills:
            if drill.kind == "interrupt" and is_earlier:
                return f"A turn was {'killed' if drill.kills else 'interrupted'}. {drill.fix} {problem.hint}"
    return problem.hint
